//! The figures of a ply that its certificate has, for each formation.

use std::collections::BTreeMap;

use base::error::{Error, Result};
use base::message::Remedy;
use chess::Position;
use serde::{Deserialize, Serialize};

use super::formation::Formation;
use crate::verify::published::{Comparison, Published};

/// The memory that a formation takes, in a table and as text.
pub const BYTES_PER_FORMATION: u64 = 256;

/// The four figures of a ply, or of some of its positions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[u64; 4]", into = "[u64; 4]")]
pub struct PlyCounts {
    /// Distinct positions.
    pub unique: u64,
    /// Those that exactly one sequence of moves reaches.
    pub once: u64,
    /// Distinct piece placements.
    pub diagrams: u64,
    /// Those that exactly one sequence reaches.
    pub diagrams_once: u64,
}

impl From<[u64; 4]> for PlyCounts {
    fn from([unique, once, diagrams, diagrams_once]: [u64; 4]) -> PlyCounts {
        PlyCounts { unique, once, diagrams, diagrams_once }
    }
}

impl From<PlyCounts> for [u64; 4] {
    fn from(counts: PlyCounts) -> [u64; 4] {
        [counts.unique, counts.once, counts.diagrams, counts.diagrams_once]
    }
}

impl PlyCounts {
    /// Each figure beside the published one.
    pub fn comparisons(&self, published: &Published) -> [Comparison; 4] {
        [
            Comparison::new("unique", self.unique, published.unique),
            Comparison::new("once", self.once, published.once),
            Comparison::new("diagrams", self.diagrams, published.diagrams),
            Comparison::new("diagrams_once", self.diagrams_once, published.diagrams_once),
        ]
    }

    /// Whether any positions could have these figures.
    #[doc(hidden)]
    pub fn is_possible(&self) -> bool {
        self.once <= self.unique
            && (self.unique.min(1)..=self.unique).contains(&self.diagrams)
            && self.diagrams_once <= self.once.min(self.diagrams)
    }

    #[doc(hidden)]
    pub fn absorb(&mut self, other: PlyCounts) -> Result<()> {
        let mut sums: [u64; 4] = (*self).into();
        for (sum, more) in sums.iter_mut().zip(<[u64; 4]>::from(other)) {
            *sum = sum.checked_add(more).ok_or_else(Error::overflow)?;
        }
        *self = sums.into();
        Ok(())
    }
}

/// The counts of each formation that has any position.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ByFormation(pub BTreeMap<Formation, PlyCounts>);

impl ByFormation {
    /// Of ply 0.
    pub fn of_root(root: &Position) -> ByFormation {
        ByFormation([(Formation::of(root), [1; 4].into())].into())
    }

    pub fn total(&self) -> Result<PlyCounts> {
        let mut total = PlyCounts::default();
        self.0.values().try_for_each(|&counts| total.absorb(counts))?;
        Ok(total)
    }

    /// Fails once the formations take more than `memory` bytes.
    pub fn absorb(&mut self, other: &ByFormation, memory: u64) -> Result<()> {
        other.0.iter().try_for_each(|(&formation, &counts)| self.add(formation, counts, memory))
    }

    pub(super) fn add(
        &mut self,
        formation: Formation,
        counts: PlyCounts,
        memory: u64,
    ) -> Result<()> {
        if self.0.len() as u64 > memory / BYTES_PER_FORMATION {
            let cause = format!("the ply has over {} formations", self.0.len());
            return Err(Error::input(cause).with(Remedy::MoreMemory));
        }
        self.0.entry(formation).or_default().absorb(counts)
    }
}
