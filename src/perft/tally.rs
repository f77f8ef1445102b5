//! What a count, or a part of one, comes to.

use serde::{Deserialize, Serialize};

use super::breakdown::{Column, MoveCounts};
use super::class::CLASSES;
use crate::error::Result;
use crate::fs::sealed::Decimal;
use crate::runtime::{add, add_product};

pub const COLUMNS: usize = 9;

/// It is stored as one list: the columns, and then any classes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Decimal>", into = "Vec<Decimal>")]
pub struct Tally {
    /// A count for each [`Column`]. A plain perft fills in only the nodes.
    pub columns: [u128; COLUMNS],
    /// The nodes of each class, if they are counted.
    pub classes: Vec<u128>,
}

impl Tally {
    pub fn with_classes() -> Tally {
        Tally { classes: vec![0; CLASSES], ..Tally::default() }
    }

    pub fn nodes(&self) -> u128 {
        self.columns[Column::Nodes as usize]
    }

    /// `class` is asked only if classes are counted.
    #[inline(always)]
    pub fn add_nodes(&mut self, nodes: u128, class: impl FnOnce() -> usize) -> Result<()> {
        if !self.classes.is_empty() {
            add(&mut self.classes[class()], nodes)?;
        }
        add(&mut self.columns[Column::Nodes as usize], nodes)
    }

    pub fn absorb(&mut self, other: &Tally) -> Result<()> {
        self.classes.resize(self.classes.len().max(other.classes.len()), 0);
        let sums = self.columns.iter_mut().chain(&mut self.classes);
        let parts = other.columns.iter().chain(&other.classes);
        sums.zip(parts).try_for_each(|(sum, &part)| add(sum, part))
    }

    #[inline(always)]
    pub fn add_moves(&mut self, moves: &MoveCounts, weight: u128) -> Result<()> {
        let mut pairs = self.columns.iter_mut().zip(moves.0);
        pairs.try_for_each(|(sum, count)| add_product(sum, weight, count.into()))
    }
}

impl From<Tally> for Vec<Decimal> {
    fn from(tally: Tally) -> Vec<Decimal> {
        tally.columns.into_iter().chain(tally.classes).map(Decimal).collect()
    }
}

impl TryFrom<Vec<Decimal>> for Tally {
    type Error = &'static str;

    fn try_from(list: Vec<Decimal>) -> Result<Tally, Self::Error> {
        match list.split_first_chunk() {
            Some((columns, classes)) if matches!(classes.len(), 0 | CLASSES) => Ok(Tally {
                columns: columns.map(|count| count.0),
                classes: classes.iter().map(|count| count.0).collect(),
            }),
            _ => Err("a tally has another length"),
        }
    }
}
