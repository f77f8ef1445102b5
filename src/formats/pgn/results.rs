//! Games, counted by how they ended.

use crate::chess::Color;
use crate::error::{Error, Result};

/// Games by result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Results {
    /// Games that White won.
    pub white: u64,
    /// Games that Black won.
    pub black: u64,
    /// Games that were drawn.
    pub draws: u64,
}

impl Results {
    pub(crate) fn add(&mut self, other: &Results) -> Result<()> {
        for (sum, more) in [
            (&mut self.white, other.white),
            (&mut self.black, other.black),
            (&mut self.draws, other.draws),
        ] {
            *sum = sum.checked_add(more).ok_or_else(|| {
                Error::input("a position has over 2^64 games; check the counts in the book")
            })?;
        }
        Ok(())
    }

    /// All of them.
    pub fn games(&self) -> u128 {
        u128::from(self.white) + u128::from(self.black) + u128::from(self.draws)
    }

    /// Those that a side won.
    pub fn wins(&self, side: Color) -> u64 {
        if side == Color::White { self.white } else { self.black }
    }

    /// Two for a win and one for a draw.
    pub(crate) fn half_points(&self, side: Color) -> u128 {
        2 * u128::from(self.wins(side)) + u128::from(self.draws)
    }

    /// A side's share of the points, from 0 to 1.
    pub fn score(&self, side: Color) -> f64 {
        self.half_points(side) as f64 / (2 * self.games()).max(1) as f64
    }
}
