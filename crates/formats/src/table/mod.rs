//! The one reader of tables of positions: suites, roots, books and problems.
//!
//! It knows layouts: EPD, any common separator with or without a header, and JSON. It gives each
//! row as a position and cells with their names, and leaves what the names mean to its caller.

mod count;
mod json;
mod lines;
mod row;

use std::path::Path;

pub use count::parse_count;
pub use json::starts_file as starts_json;
pub use lines::{LineTable, MAX_TITLE_LINES, split as split_cells};
#[cfg(feature = "parquet")]
pub use row::FEN_NAMES;
pub use row::{Cell, Item, Row, Visit, is_fen, no_fen, plain_name};

use base::error::{Error, Result};
use chess::Castling;

use super::Lines;
use super::unpack::{Reader, peek};

#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub name: &'a Path,
    pub castling: Castling,
    /// With only spaces between them, this many numbers after a FEN are counts, and not its clocks.
    pub usual_counts: usize,
}

impl Table<'_> {
    pub fn read(self, mut text: Reader, visit: Visit) -> Result<()> {
        let head = peek(&mut text).map_err(|cause| Error::reading_input(self.name, cause))?;
        if json::starts_file(&head) {
            return json::read(self.name, text, self.castling, visit);
        }
        let mut lines = Lines::new(self.name, text);
        let mut table = LineTable::new(self.castling, self.usual_counts);
        while let Some(line) = lines.next_line()? {
            table.take(line, visit)?;
        }
        table.refuse_title(visit)
    }
}
