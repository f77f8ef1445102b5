//! Opening books, as text or in the Polyglot format.
//!
//! ```
//! use uniqpos::book::{self, BookMaker};
//! use uniqpos::{Castling, Options, Position};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let games = folder.path().join("games.pgn");
//! # let out = folder.path().join("book.txt");
//! # std::fs::write(&games, "1. e4 e5 1-0\n\n1. e4 c5 0-1\n").unwrap();
//! let options = Options::default();
//! BookMaker::of_games([games]).write(&out, &options)?;
//!
//! let moves = book::probe(&out, &Position::START.into(), Castling::Standard, &options)?;
//! assert_eq!((moves[0].mv.to_string().as_str(), moves[0].weight), ("e2e4", 2));
//! # Ok::<(), uniqpos::Error>(())
//! ```

mod arrival;
mod audit;
mod convert;
mod entry;
mod games;
mod graph;
mod index;
mod lock;
mod make;
mod merge;
mod player;
pub(crate) mod polyglot;
mod probe;
mod repeats;
mod sorted;
pub(crate) mod text;
mod write;

pub use arrival::Standing;
pub use audit::{Audit, AuditSummary, BadMove, Exit, ExitVerdict, Finding};
pub use convert::Conversion;
pub use make::{BookMaker, BookSummary};
pub use player::BookPlayer;
pub use probe::{BookMove, BookPosition, Pick, is_polyglot, probe};
pub use write::Written;

use self::arrival::Arrival;
use self::entry::{Entry, Known};
use crate::chess::Color;
pub use crate::formats::pgn::{DateRange, GameFilter, Results, SkipReason, TimeControl};

/// Which moves a book keeps, or a probe may choose. A position stands for the move into it. An
/// engine's move needs no games and no score.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct MoveFilter {
    /// The games that a move needs.
    pub min_games: u64,
    /// The score that it needs, from 0 to 1, for the side that makes it.
    pub min_score: f64,
    /// Only this side's moves.
    pub only: Option<Color>,
}

impl MoveFilter {
    fn admit(&self, results: &Results, mover: Color) -> bool {
        let has_record = results.games() >= self.min_games.max(1).into()
            && results.score(mover) >= self.min_score;
        (has_record || results.by_engine) && self.only.is_none_or(|only| only == mover)
    }
}
