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
mod filter;
mod games;
mod graph;
mod index;
mod keys;
mod lock;
mod make;
mod merge;
mod player;
pub(crate) mod polyglot;
mod probe;
mod recipe;
mod repeats;
mod sorted;
pub(crate) mod text;
mod write;

pub use self::filter::MoveFilter;
pub use arrival::Standing;
pub use audit::{Audit, AuditSummary, BadMove, Exit, ExitVerdict, Finding};
pub use convert::Conversion;
pub use player::BookPlayer;
pub use probe::{BookMove, BookPosition, Pick, is_polyglot, probe};
pub use recipe::BookMaker;
pub use recipe::BookSummary;
pub use write::Written;

use self::arrival::Arrival;
use self::entry::{Entry, Known};
pub use crate::formats::pgn::{DateRange, GameFilter, Results, SkipReason, TimeControl};
