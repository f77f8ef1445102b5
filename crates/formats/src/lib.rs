//! What users bring and take: files, as editors, spreadsheets and other chess tools really save them.

pub mod binary;
pub mod columns;
pub mod epd;
pub mod input;
mod line_ends;
mod lines;
pub mod parquet;
pub mod pgn;
pub mod popeye;
pub mod scoresheet;
pub mod suite;
pub mod table;
pub mod uci;
pub mod unpack;
pub mod weights;

pub use lines::{Line, Lines};
