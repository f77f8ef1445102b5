//! The published counts from the start position. They check results and never produce them.

use crate::chess::Position;
use crate::store::manifest::{Root, Totals};

const TABLE: &str = include_str!("../../data/startpos.tsv");

/// The counts that are published for one ply. Only the start position has any.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Published {
    /// Distinct positions.
    pub unique: Option<u128>,
    /// Move sequences: the perft.
    pub paths: Option<u128>,
    /// Positions that one sequence reaches.
    pub once: Option<u128>,
    /// Distinct piece placements.
    pub diagrams: Option<u128>,
}

impl Published {
    /// What is published for `ply` half-moves after `root`.
    pub fn at(root: &Position, ply: u32) -> Published {
        if *root != Position::START {
            return Published::default();
        }
        for line in TABLE.lines() {
            let cells: Vec<Option<u128>> = line.split('\t').map(|cell| cell.parse().ok()).collect();
            if let [number, unique, paths, once, diagrams] = cells[..]
                && number == Some(ply.into())
            {
                return Published { unique, paths, once, diagrams };
            }
        }
        Published::default()
    }

    pub(crate) fn for_store(root: &Root, ply: u32) -> Published {
        root.position().map(|position| Published::at(&position, ply)).unwrap_or_default()
    }

    /// The name, our value and the published one, for unique, paths and once.
    pub(crate) fn beside(&self, totals: &Totals) -> [(&'static str, u128, Option<u128>); 3] {
        [
            ("unique", totals.unique.into(), self.unique),
            ("paths", totals.paths, self.paths),
            ("once", totals.once.into(), self.once),
        ]
    }
}
