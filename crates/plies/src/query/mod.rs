//! Questions about a store and its positions.

pub mod census;
pub mod condition;
pub mod diagrams;
mod earlier;
pub mod export;
pub mod filter;
pub mod histogram;
pub mod lookup;
pub mod material;
pub mod rare;
pub mod select;
pub mod stats;
pub mod status;
