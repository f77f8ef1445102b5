//! Positions with their weights.

use base::error::Result;

use super::{Position, Record};

/// A position, and the number of move sequences that reach it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Weighted {
    pub position: Position,
    pub weight: u128,
}

impl Weighted {
    /// What this adds to a ply's digest.
    #[inline(always)]
    pub fn digest(&self) -> u64 {
        Record::from(&self.position).digest(self.weight)
    }
}

/// Takes positions a batch at a time, so that the hot loop is on its side of the call.
pub type Visit<'a> = &'a mut dyn FnMut(&[Weighted]) -> Result<()>;
