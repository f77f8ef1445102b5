//! What a book is made from, and what came of that.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::filter::MoveFilter;
use super::{GameFilter, SkipReason};

/// What went into a book.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BookSummary {
    /// The games that were taken.
    pub used: u64,
    /// The others, by reason.
    pub skipped: BTreeMap<SkipReason, u64>,
    /// The positions in the book. If there are none, an older file of its name is left as it is.
    pub positions: u64,
}

/// What goes into a book.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BookMaker {
    /// PGN files, packed or not. `-` is the standard input.
    pub games: Vec<PathBuf>,
    /// Books, whose counts are added. A Polyglot weight counts as that many unfinished games.
    pub books: Vec<PathBuf>,
    /// Which games are taken, and how far.
    pub game_filter: GameFilter,
    /// Which moves are kept.
    pub move_filter: MoveFilter,
    /// Count a game once, however often its moves and result come. All its moves are then checked.
    pub unique_games: bool,
    /// Stop at the first bad game, and write nothing.
    pub strict: bool,
    /// Write the book even if a file is cut short, or many of its games are bad.
    pub lenient: bool,
}
