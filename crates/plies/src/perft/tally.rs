//! What a count, or a part of one, comes to.

use base::error::Result;
use base::fs::sealed::Decimal;
use base::runtime::add;
use chess::Half;
use serde::{Deserialize, Serialize};
use tiles::kernel::{Category, Sums};

use super::class::{CLASSES, class_of};
use super::spec::Measure;

/// The columns are the first five categories, and then these four, as [`super::Breakdown`] has them.
const CHECKS: usize = 5;
const DISCOVERED: usize = 6;
const DOUBLE: usize = 7;
const MATES: usize = 8;
pub const COLUMNS: usize = 9;
/// The categories of checks and of mates.
pub const KINDS: usize = 8;

/// It is stored as one list: the columns, and then any classes or any kinds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Decimal>", into = "Vec<Decimal>")]
pub struct Tally {
    /// A plain perft fills in only the nodes.
    pub columns: [u128; COLUMNS],
    /// The subtotals of release 3 have none.
    pub kinds: [u128; KINDS],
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
        self.columns == other.columns
            && self.kinds().zip(other.kinds()).is_none_or(|(one, other)| one == other)
            && self.nodes_by_key.iter().zip(&other.nodes_by_key).all(|(one, other)| one == other)
    }

    /// The kinds, unless some checks are of none.
    pub fn kinds(&self) -> Option<[u128; KINDS]> {
        let sum = self.kinds.into_iter().try_fold(0, u128::checked_add);
        (sum == Some(self.columns[CHECKS])).then_some(self.kinds)
    }

    pub fn nodes(&self) -> u128 {
        self.columns[Category::Nodes as usize]
    }

    /// `class` is asked only if classes are counted.
    #[inline(always)]
    pub fn add_nodes(&mut self, nodes: u128, class: impl FnOnce() -> usize) -> Result<()> {
        if !self.nodes_by_key.is_empty() {
            add(&mut self.nodes_by_key[class()], nodes)?;
        }
        add(&mut self.columns[Category::Nodes as usize], nodes)
    }

    pub fn absorb(&mut self, other: &Tally) -> Result<()> {
        self.nodes_by_key.resize(self.nodes_by_key.len().max(other.nodes_by_key.len()), 0);
        let sums = self.columns.iter_mut().chain(&mut self.kinds).chain(&mut self.nodes_by_key);
        let parts = other.columns.iter().chain(&other.kinds).chain(&other.nodes_by_key);
        sums.zip(parts).try_for_each(|(sum, &part)| add(sum, part))
    }
}

impl Sums for Tally {
    fn add(&mut self, mover: &Half, category: Category, sum: u128) -> Result<()> {
        let also = match category {
            Category::Nodes => return self.add_nodes(sum, || class_of(mover)),
            Category::Captures | Category::EnPassant | Category::Castles | Category::Promotions => {
                return add(&mut self.columns[category as usize], sum);
            }
            Category::DirectChecks => None,
            Category::SingleDiscoveredChecks => Some(DISCOVERED),
            Category::DirectDiscoveredChecks | Category::DoubleDiscoveredChecks => Some(DOUBLE),
            _ => Some(MATES),
        };
        add(&mut self.kinds[category as usize - Category::DirectChecks as usize], sum)?;
        [CHECKS].into_iter().chain(also).try_for_each(|column| add(&mut self.columns[column], sum))
    }
}

impl From<Tally> for Vec<Decimal> {
    fn from(tally: Tally) -> Vec<Decimal> {
        let kinds = (tally.kinds != [0; KINDS]).then_some(tally.kinds).into_iter().flatten();
        tally.columns.into_iter().chain(kinds).chain(tally.nodes_by_key).map(Decimal).collect()
    }
}

impl TryFrom<Vec<Decimal>> for Tally {
    type Error = &'static str;

    fn try_from(list: Vec<Decimal>) -> Result<Tally, Self::Error> {
        const WRONG: &str = "a tally has another length";
        let list: Vec<u128> = list.into_iter().map(|count| count.0).collect();
        let (&columns, rest) = list.split_first_chunk().ok_or(WRONG)?;
        match (rest.try_into(), rest.len()) {
            (Ok(kinds), _) => Ok(Tally { columns, kinds, ..Tally::default() }),
            (_, 0 | CLASSES) => {
                Ok(Tally { columns, nodes_by_key: rest.into(), ..Tally::default() })
            }
            _ => Err(WRONG),
        }
    }
}
