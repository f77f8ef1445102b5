//! Questions about a store and its positions.

pub mod diagrams;
pub mod export;
pub mod filter;
pub mod lines;
pub mod report;
pub mod select;
pub mod status;
