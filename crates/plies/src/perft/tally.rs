//! What a count, or a part of one, comes to.

use base::error::Result;
use base::fs::sealed::Decimal;
use base::runtime::{add, add_product};
use chess::Half;
use serde::ser::Serializer;
use serde::{Deserialize, Serialize};
use tiles::kernel::Nodes;

use super::breakdown::{CATEGORIES, Category, MoveCounts};
use super::class::{CLASSES, class_of};
use super::spec::Measure;

/// It is stored as one list: the categories, and then any classes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Decimal>", into = "Vec<Decimal>")]
pub struct Tally {
    /// A count for each [`Category`]. A plain perft fills in only the nodes.
    pub categories: [u128; CATEGORIES],
    /// The nodes of each class, if they are counted. In a divided count a class is a first move.
    pub nodes_by_key: Vec<u128>,
}

impl Tally {
    pub fn empty(measure: Measure) -> Tally {
        let classes = if measure == Measure::Classes { CLASSES } else { 0 };
        Tally { nodes_by_key: vec![0; classes], ..Tally::default() }
    }

    /// From the nodes after each first move.
    pub fn divided(mut nodes_by_key: Vec<u128>) -> Result<Tally> {
        let mut tally = Tally::default();
        nodes_by_key.iter().try_for_each(|&nodes| tally.add_nodes(nodes, || 0))?;
        nodes_by_key.resize(CLASSES, 0);
        Ok(Tally { nodes_by_key, ..tally })
    }

    /// Whether the two are the same in all that both have counted.
    pub fn agrees_with(&self, other: &Tally) -> bool {
        self.categories == other.categories
            && self.nodes_by_key.iter().zip(&other.nodes_by_key).all(|(one, other)| one == other)
    }

    pub fn nodes(&self) -> u128 {
        self.categories[Category::Nodes as usize]
    }

    /// `class` is asked only if classes are counted.
    #[inline(always)]
    pub fn add_nodes(&mut self, nodes: u128, class: impl FnOnce() -> usize) -> Result<()> {
        if !self.nodes_by_key.is_empty() {
            add(&mut self.nodes_by_key[class()], nodes)?;
        }
        add(&mut self.categories[Category::Nodes as usize], nodes)
    }

    pub fn absorb(&mut self, other: &Tally) -> Result<()> {
        self.nodes_by_key.resize(self.nodes_by_key.len().max(other.nodes_by_key.len()), 0);
        let sums = self.categories.iter_mut().chain(&mut self.nodes_by_key);
        let parts = other.categories.iter().chain(&other.nodes_by_key);
        sums.zip(parts).try_for_each(|(sum, &part)| add(sum, part))
    }

    #[inline(always)]
    pub fn add_moves(&mut self, moves: &MoveCounts, weight: u128) -> Result<()> {
        let mut pairs = self.categories.iter_mut().zip(moves.0);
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
        tally.categories.into_iter().chain(tally.nodes_by_key).map(Decimal).collect()
    }
}

impl TryFrom<Vec<Decimal>> for Tally {
    type Error = &'static str;

    fn try_from(list: Vec<Decimal>) -> Result<Tally, Self::Error> {
        match list.split_first_chunk() {
            Some((categories, nodes_by_key)) if matches!(nodes_by_key.len(), 0 | CLASSES) => {
                Ok(Tally {
                    categories: categories.map(|count| count.0),
                    nodes_by_key: nodes_by_key.iter().map(|count| count.0).collect(),
                })
            }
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

impl Breakdown {
    /// Each count but the nodes, with the name of its field.
    pub fn named(&self) -> Vec<(&'static str, u128)> {
        vec![
            ("captures", self.captures),
            ("en_passant", self.en_passant),
            ("castles", self.castles),
            ("promotions", self.promotions),
            ("checks", self.checks),
            ("discovered", self.discovered),
            ("double", self.double),
            ("mates", self.mates),
        ]
    }
}

/// As an object of the [`Breakdown::named`] counts, in decimal strings.
impl Serialize for Breakdown {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.named().into_iter().map(|(name, count)| (name, Decimal(count))))
    }
}

impl From<&Tally> for Breakdown {
    fn from(tally: &Tally) -> Breakdown {
        let [nodes, captures, en_passant, castles, promotions, checks, discovered, double, mates] =
            tally.categories;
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
