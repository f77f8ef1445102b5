//! What a count, or a part of one, comes to.

use base::error::Result;
use base::fs::sealed::Decimal;
use base::runtime::{add, add_product};
use chess::Half;
use serde::{Deserialize, Serialize};
use tiles::kernel::Nodes;

use super::breakdown::{COLUMNS, Column, MoveCounts};
use super::class::{CLASSES, class_of};
use super::spec::Measure;

/// It is stored as one list: the columns, and then any classes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Decimal>", into = "Vec<Decimal>")]
pub struct Tally {
    /// A count for each [`Column`]. A plain perft fills in only the nodes.
    pub columns: [u128; COLUMNS],
    /// The nodes of each class, if they are counted. In a divided count a class is a first move.
    pub classes: Vec<u128>,
}

impl Tally {
    pub fn empty(measure: Measure) -> Tally {
        let classes = if measure == Measure::Classes { CLASSES } else { 0 };
        Tally { classes: vec![0; classes], ..Tally::default() }
    }

    /// From the nodes after each first move.
    pub fn divided(mut classes: Vec<u128>) -> Result<Tally> {
        let mut tally = Tally::default();
        classes.iter().try_for_each(|&nodes| tally.add_nodes(nodes, || 0))?;
        classes.resize(CLASSES, 0);
        Ok(Tally { classes, ..tally })
    }

    /// Whether the two are the same in all that both have counted.
    pub fn agrees_with(&self, other: &Tally) -> bool {
        self.columns == other.columns
            && self.classes.iter().zip(&other.classes).all(|(one, other)| one == other)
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

impl Nodes for Tally {
    #[inline(always)]
    fn add(&mut self, mover: &Half, nodes: u128) -> Result<()> {
        self.add_nodes(nodes, || class_of(mover))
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

/// The move sequences of one length, by what their last move is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Breakdown {
    /// All of them: the perft.
    pub nodes: u128,
    /// Captures, en passant included.
    pub captures: u128,
    /// Captures en passant.
    pub en_passant: u128,
    /// Castling moves.
    pub castles: u128,
    /// Promotions.
    pub promotions: u128,
    /// Checks, mates included.
    pub checks: u128,
    /// Checks by one man that did not move, and that are no mate.
    pub discovered: u128,
    /// Checks by two men that are no mate.
    pub double: u128,
    /// Checkmates.
    pub mates: u128,
}

impl From<&Tally> for Breakdown {
    fn from(tally: &Tally) -> Breakdown {
        let [nodes, captures, en_passant, castles, promotions, checks, discovered, double, mates] =
            tally.columns;
        Breakdown {
            nodes,
            captures,
            en_passant,
            castles,
            promotions,
            checks,
            discovered,
            double,
            mates,
        }
    }
}
