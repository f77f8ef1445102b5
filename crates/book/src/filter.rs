//! Which moves count.

use std::path::Path;

use base::error::{Error, Result};
use chess::Color;

use super::{Results, is_polyglot};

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
    pub(super) fn expect_usable_on(&self, book: &Path) -> Result<()> {
        if self.min_score > 0.0 && is_polyglot(book) {
            return Err(Error::input(format!(
                "{} is a Polyglot book, which holds no results, so its moves have no score; filter by games, which stand for its weights",
                book.display()
            )));
        }
        Ok(())
    }

    pub(super) fn admit(&self, results: &Results, mover: Color) -> bool {
        let has_record = results.games() >= self.min_games.max(1).into()
            && results.score(mover) >= self.min_score;
        (has_record || results.by_engine) && self.only.is_none_or(|only| only == mover)
    }
}
