//! What a ply, or a part of one, adds up to.

use base::error::{Error, Result};
use base::fs::sealed::decimal;
use base::runtime::add;
use serde::{Deserialize, Serialize};

use super::weight::MANY;

/// Sums over a set of weighted positions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub unique: u64,
    #[serde(with = "decimal")]
    pub paths: u128,
    pub once: u64,
    #[serde(with = "decimal")]
    pub max_weight: u128,
}

impl Totals {
    /// Of positions whose weights stop at [`MANY`].
    pub fn without_weights(unique: u64, once: u64) -> Totals {
        let many = unique - once;
        let paths = u128::from(once) + u128::from(MANY) * u128::from(many);
        let max_weight = if many > 0 { MANY.into() } else { once.min(1).into() };
        Totals { unique, paths, once, max_weight }
    }

    pub fn absorb(&mut self, other: &Totals) -> Result<()> {
        self.unique = self.unique.checked_add(other.unique).ok_or_else(Error::overflow)?;
        self.once = self.once.checked_add(other.once).ok_or_else(Error::overflow)?;
        self.max_weight = self.max_weight.max(other.max_weight);
        add(&mut self.paths, other.paths)
    }
}
