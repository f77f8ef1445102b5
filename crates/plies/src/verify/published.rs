//! The published counts from the start position. They check results and never produce them.

use chess::Position;
use store::manifest::Root;

const TOTALS: &str = include_str!("../../data/startpos.tsv");
const CENSUS: &str = include_str!("../../data/census.tsv");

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
    /// Placements that one sequence reaches.
    pub diagrams_once: Option<u128>,
    /// Placements that no shorter sequence reaches.
    pub diagrams_new: Option<u128>,
    /// Placements that are both.
    pub diagrams_new_once: Option<u128>,
    /// Sequences that end in mate.
    pub mating_games: Option<u128>,
}

/// One of our counts, beside the published one.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// What is counted, as the field of [`Published`] is called.
    pub name: &'static str,
    /// Our count.
    pub ours: u128,
    /// The published count, if there is one.
    pub published: Option<u128>,
}

impl Comparison {
    /// A count beside the published one.
    pub fn new(name: &'static str, ours: impl Into<u128>, published: Option<u128>) -> Comparison {
        Comparison { name, ours: ours.into(), published }
    }

    /// Whether the counts agree, if one is published.
    pub fn agrees(&self) -> Option<bool> {
        self.published.map(|published| published == self.ours)
    }
}

/// The four cells after a ply's number in a table.
fn row(table: &str, ply: u32) -> [Option<u128>; 4] {
    for line in table.lines() {
        let cells: Vec<Option<u128>> = line.split('\t').map(|cell| cell.parse().ok()).collect();
        if let Some((_, rest)) =
            cells.split_first().filter(|(first, _)| **first == Some(ply.into()))
        {
            return rest.try_into().unwrap_or_default();
        }
    }
    [None; 4]
}

impl Published {
    /// What is published for `ply` half-moves after `root`.
    pub fn at(root: &Position, ply: u32) -> Published {
        if *root != Position::START {
            return Published::default();
        }
        let [unique, paths, once, diagrams] = row(TOTALS, ply);
        let [diagrams_once, diagrams_new, diagrams_new_once, mating_games] = row(CENSUS, ply);
        Published {
            unique,
            paths,
            once,
            diagrams,
            diagrams_once,
            diagrams_new,
            diagrams_new_once,
            mating_games,
        }
    }

    #[doc(hidden)]
    pub fn for_store(root: &Root, ply: u32) -> Published {
        root.position().map(|position| Published::at(&position, ply)).unwrap_or_default()
    }
}
