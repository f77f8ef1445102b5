//! The published counts from the start position. They check results and never produce them.

use crate::chess::Position;
use crate::store::manifest::{Root, Totals};

const TABLE: &str = include_str!("../../data/startpos.tsv");

#[derive(Clone, Copy, Debug, Default)]
pub struct Published {
    pub unique: Option<u128>,
    pub paths: Option<u128>,
    pub once: Option<u128>,
    pub diagrams: Option<u128>,
}

impl Published {
    pub fn at(root: &Root, ply: u32) -> Published {
        Published::from(root.position(), ply)
    }

    /// Nothing is known unless `root` is the start position.
    pub fn from(root: Option<Position>, ply: u32) -> Published {
        let rows = TABLE
            .lines()
            .map(|line| line.split('\t').map(|cell| cell.parse().ok()).collect::<Vec<_>>());
        let mut rows = rows.filter(|_| root == Some(Position::START));
        match rows.find(|row| row[0] == Some(ply.into())).as_deref() {
            Some(&[_, unique, paths, once, diagrams]) => {
                Published { unique, paths, once, diagrams }
            }
            _ => Published::default(),
        }
    }

    /// The name, our value and the published one, for unique, paths and once.
    pub fn beside(&self, totals: &Totals) -> [(&'static str, u128, Option<u128>); 3] {
        [
            ("unique", totals.unique.into(), self.unique),
            ("paths", totals.paths, self.paths),
            ("once", totals.once.into(), self.once),
        ]
    }
}
