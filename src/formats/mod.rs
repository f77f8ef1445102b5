//! Users' text files, as editors, spreadsheets and other chess tools really save them.

pub mod binary;
pub mod epd;
pub mod parquet;
pub mod pgn;
mod lines;
pub mod table;

pub use lines::{Line, Lines, open};
