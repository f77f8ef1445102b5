//! What an audit is asked to do.

use std::path::PathBuf;
use std::time::Duration;

use chess::Color;
use formats::uci::EngineSetup;

/// An engine's look at each exit and each move of a book, most played first.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Audit {
    /// A text or Polyglot book. Its castling rights are read as the engine's are spelled.
    pub book: PathBuf,
    /// The engine. One runs for each thread.
    pub engine: EngineSetup,
    /// The time for each position; a quarter of a second, unless this or a depth is set.
    pub time: Option<Duration>,
    /// The depth for each position.
    pub depth: Option<u32>,
    /// A move may lose this many centipawns, and a side stand worse by them; 100 unless changed.
    pub threshold: u32,
    /// The side whose book it is. Without it, each move is judged for the side that plays it.
    pub color: Option<Color>,
    /// Leave out the exits and moves with fewer games.
    pub min_games: u64,
    /// Judge only this many exits, and this many moves.
    pub limit: Option<usize>,
    /// A book to write, without the bad moves and exits.
    pub prune: Option<PathBuf>,
    /// A book to write, with the only move of each sharp exit. It may be the same as `prune`.
    pub extend: Option<PathBuf>,
}

impl Audit {
    /// An audit of the whole book, which writes no book.
    pub fn new(book: impl Into<PathBuf>, engine: EngineSetup) -> Audit {
        Audit {
            book: book.into(),
            engine,
            time: None,
            depth: None,
            threshold: 100,
            color: None,
            min_games: 0,
            limit: None,
            prune: None,
            extend: None,
        }
    }
}
