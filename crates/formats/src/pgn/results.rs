//! Games, counted by how they ended.

use base::error::{Error, Result};
use chess::Color;

/// Games by result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Results {
    /// Games that White won.
    pub white: u64,
    /// Games that Black won.
    pub black: u64,
    /// Games that were drawn.
    pub draws: u64,
    /// Games with no result, and side lines.
    pub unfinished: u64,
    /// Whether an engine has put the position in the book.
    pub by_engine: bool,
}

/// The normal quantile for a confidence of 95%, on both sides.
const CONFIDENCE: f64 = 1.96;

impl Results {
    #[doc(hidden)]
    pub const UNFINISHED: Results =
        Results { white: 0, black: 0, draws: 0, unfinished: 1, by_engine: false };
    #[doc(hidden)]
    pub const BY_ENGINE: Results =
        Results { unfinished: 0, by_engine: true, ..Results::UNFINISHED };

    /// In the order of a book's columns.
    #[doc(hidden)]
    pub fn cells(&self) -> [u64; 5] {
        [self.white, self.black, self.draws, self.unfinished, self.by_engine.into()]
    }

    #[doc(hidden)]
    pub fn from_cells([white, black, draws, unfinished, engine]: [u64; 5]) -> Results {
        Results { white, black, draws, unfinished, by_engine: engine > 0 }
    }

    /// What a choice by popularity goes by: the games, with an engine's mark as one.
    #[doc(hidden)]
    pub fn weight(&self) -> u128 {
        self.games().max(self.by_engine.into())
    }

    #[doc(hidden)]
    pub fn add(&mut self, other: &Results) -> Result<()> {
        for (sum, more) in [
            (&mut self.white, other.white),
            (&mut self.black, other.black),
            (&mut self.draws, other.draws),
            (&mut self.unfinished, other.unfinished),
        ] {
            *sum = sum.checked_add(more).ok_or_else(|| {
                Error::input("a position has over 2^64 games; check the counts in the book")
            })?;
        }
        self.by_engine |= other.by_engine;
        Ok(())
    }

    /// All of them.
    pub fn games(&self) -> u128 {
        self.finished() + u128::from(self.unfinished)
    }

    /// Those with a result.
    pub fn finished(&self) -> u128 {
        u128::from(self.white) + u128::from(self.black) + u128::from(self.draws)
    }

    /// Those that a side won.
    pub fn wins(&self, side: Color) -> u64 {
        if side == Color::White { self.white } else { self.black }
    }

    /// Whether a side has lost every game, and no engine vouches for it.
    pub fn has_only_lost(&self, side: Color) -> bool {
        self.games() > 0 && self.games() == self.wins(!side).into() && !self.by_engine
    }

    /// Two for a win and one for a draw.
    #[doc(hidden)]
    pub fn half_points(&self, side: Color) -> u128 {
        2 * u128::from(self.wins(side)) + u128::from(self.draws)
    }

    /// A side's share of the points, from 0 to 1. With no finished game it is a half.
    pub fn score(&self, side: Color) -> f64 {
        match self.finished() {
            0 => 0.5,
            games => self.half_points(side) as f64 / (2 * games) as f64,
        }
    }

    /// The score that a side is 97.5% sure to have at least: the lower end of Wilson's interval.
    pub fn lower_bound(&self, side: Color) -> f64 {
        let games = self.finished() as f64;
        let score = self.score(side);
        let squared = CONFIDENCE * CONFIDENCE;
        let spread = CONFIDENCE * (games * score * (1.0 - score) + squared / 4.0).sqrt();
        ((games * score + squared / 2.0 - spread) / (games + squared)).max(0.0)
    }
}
