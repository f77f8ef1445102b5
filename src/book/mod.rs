//! Opening books: distinct positions whose weight is three numbers.
//!
//! Entries are partitioned by the top bits of a 64-bit key and merged bucket by bucket, so they
//! come out in the order that both book formats are searched in. The key only orders them:
//! identity is the whole record.

pub mod make;
mod merge;
pub mod polyglot;
pub mod probe;
pub mod text;

use crate::chess::{Color, Record};
use crate::formats::pgn::Results;



/// Which moves a book keeps, or a probe may choose. A position stands for the move into it.
#[derive(Clone, Copy, Debug, Default)]
pub struct MoveFilter {
    pub min_games: u64,
    /// For the side that made the move.
    pub min_score: f64,
    pub only: Option<Color>,
}

impl MoveFilter {
    pub fn admit(&self, results: &Results, mover: Color) -> bool {
        results.games() >= self.min_games.max(1).into()
            && results.score(mover) >= self.min_score
            && self.only.is_none_or(|only| only == mover)
    }
}

/// What the pipeline moves.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub key: u64,
    pub record: Record,
    /// The move played from the position as Polyglot codes it, or 0 for none.
    pub mv: u16,
    /// False if these games are counted for the position by another entry.
    pub counts_position: bool,
    pub results: Results,
}

impl Entry {
    /// A position of a text book.
    pub fn position(record: Record, results: Results) -> Entry {
        Entry { key: record.hash(), record, mv: 0, counts_position: true, results }
    }
}
