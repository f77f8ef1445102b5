//! Opening books, as text or in the Polyglot format.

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
mod openings;
mod player;
pub mod polyglot;
mod probe;
mod recipe;
mod repeats;
mod sorted;
pub mod text;
mod to_polyglot;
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
pub use formats::pgn::DateRange;
pub use formats::pgn::GameFilter;
pub use formats::pgn::Results;
pub use formats::pgn::SkipReason;
pub use formats::pgn::TimeControl;
