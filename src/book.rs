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

pub use book::{
    Audit, AuditSummary, BadMove, BookMaker, BookMove, BookPlayer, BookPosition, BookSummary,
    Conversion, DateRange, Exit, ExitVerdict, Finding, GameFilter, MoveFilter, Pick, Results,
    SkipReason, Standing, TimeControl, Written, is_polyglot, probe,
};
