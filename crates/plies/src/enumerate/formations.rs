//! Counts the positions and the diagrams of a shard, by formation.
//!
//! The positions of a diagram differ only in their rights. A merge that joins diagrams puts them
//! into a small rectangle: adjacent lanes for the mover's castling rights, and adjacent rows for the
//! opponent's rights. Folding the rows into one, and each run of lanes into its first, leaves one
//! bit for each diagram.

use std::collections::BTreeMap;

use base::error::{Error, Result};
use base::message::Remedy;
use base::runtime::SharedUse;
use base::simd::Cpu;
use chess::{Half, Position};
use serde::{Deserialize, Serialize};
use tiles::{BitVisitor, LaneSet, Mover, RowBits, Rows, Slice, TILE_LANES, TileVisitor, Weight};

use super::formation::Formation;
use super::merge::{Merge, Merged, Order};
use crate::verify::published::{Comparison, Published};

/// A side of one root has at most two castling rights, and so four ways to hold them.
const MOST_ALIKE: usize = 4;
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

    fn add(&mut self, formation: Formation, counts: PlyCounts, memory: u64) -> Result<()> {
        if self.0.len() as u64 > memory / BYTES_PER_FORMATION {
            let cause = format!("the ply has over {} formations", self.0.len());
            return Err(Error::input(cause).with(Remedy::MoreMemory));
        }
        self.0.entry(formation).or_default().absorb(counts)
    }

    pub fn of_merge(merge: &Merge) -> Result<(Merged, ByFormation)> {
        let mut tally = Tally {
            cpu: merge.context.cpu,
            memory: merge.context.budget.shared(SharedUse::Everything),
            by_formation: ByFormation::default(),
            joins_row_before: Vec::new(),
            formations: Vec::new(),
            places: [LaneSet::NONE; MOST_ALIKE],
            open: Reached::default(),
            open_until: 0,
            unique: LaneCounter::new(),
            diagrams: LaneCounter::new(),
            once: [[0; 2]; TILE_LANES],
        };
        let merged = merge.in_order(Order::ByDiagram).run(&mut tally)?;
        tally.close_tile()?;
        Ok((merged, tally.by_formation))
    }
}

/// Counts how many sets have each lane. Byte `i` of `recent[j]` belongs to lane `8i + j`.
struct LaneCounter {
    recent: [u64; 8],
    recent_sets: u8,
    earlier: [u64; TILE_LANES],
}

impl LaneCounter {
    fn new() -> LaneCounter {
        LaneCounter { recent: [0; 8], recent_sets: 0, earlier: [0; TILE_LANES] }
    }

    #[inline(always)]
    fn add(&mut self, lanes: LaneSet) {
        for (shift, bytes) in self.recent.iter_mut().enumerate() {
            *bytes += lanes.0 >> shift & 0x0101_0101_0101_0101;
        }
        self.recent_sets += 1;
        if self.recent_sets == u8::MAX {
            self.carry();
        }
    }

    #[cold]
    fn carry(&mut self) {
        for (lane, count) in self.earlier.iter_mut().enumerate() {
            *count += self.recent[lane % 8] >> (lane / 8 * 8) & 0xff;
        }
        self.recent = [0; 8];
        self.recent_sets = 0;
    }

    fn take(&mut self) -> [u64; TILE_LANES] {
        self.carry();
        std::mem::replace(&mut self.earlier, [0; TILE_LANES])
    }
}

/// The lanes that some sequence reaches, and those that more than one does.
#[derive(Clone, Copy, Default)]
struct Reached {
    at_all: LaneSet,
    again: LaneSet,
}

impl Reached {
    #[inline(always)]
    fn absorb(&mut self, at_all: LaneSet, again: LaneSet) {
        self.again |= at_all & (again | self.at_all);
        self.at_all |= at_all;
    }
}

struct Tally {
    cpu: Cpu,
    memory: u64,
    by_formation: ByFormation,
    /// For each rank of the dictionary, whether it has the placement of the rank before.
    joins_row_before: Vec<bool>,
    /// Of the tile: each lane's formation, and the lanes that are first, second and so on among
    /// those of their placement.
    formations: Vec<Formation>,
    places: [LaneSet; MOST_ALIKE],
    /// The rows of the last placement, folded, and the first rank past it.
    open: Reached,
    open_until: usize,
    unique: LaneCounter,
    diagrams: LaneCounter,
    /// For each lane, its positions and its diagrams that are reached once.
    once: [[u64; 2]; TILE_LANES],
}

impl Tally {
    #[inline(always)]
    fn add<W: Weight>(&mut self, rows: Rows<W>) {
        let mut weights = rows.weights;
        for (&rank, &lanes) in rows.ranks.iter().zip(rows.lanes) {
            self.add_row((rank, lanes, lanes & !W::lanes_reached_once(weights, lanes)));
            weights = &weights[lanes.count()..];
        }
    }

    #[inline(always)]
    fn add_row(&mut self, (rank, lanes, again): RowBits) {
        if rank as usize >= self.open_until {
            self.close_rows();
            self.open_until = rank as usize + 1;
            while self.joins_row_before[self.open_until] {
                self.open_until += 1;
            }
        }
        (lanes & !again).iter().for_each(|lane| self.once[lane][0] += 1);
        self.unique.add(lanes);
        self.open.absorb(lanes, again);
    }

    #[inline(always)]
    fn close_rows(&mut self) {
        let rows = std::mem::take(&mut self.open);
        let mut folded = Reached::default();
        for (place, &lanes) in self.places.iter().enumerate() {
            folded
                .absorb(LaneSet((rows.at_all & lanes).0 >> place), LaneSet(rows.again.0 >> place));
        }
        self.diagrams.add(folded.at_all);
        (folded.at_all & !folded.again).iter().for_each(|lane| self.once[lane][1] += 1);
    }

    fn close_tile(&mut self) -> Result<()> {
        self.close_rows();
        self.open_until = 0;
        let unique = self.unique.take();
        let diagrams = self.diagrams.take();
        for (lane, formation) in self.formations.drain(..).enumerate() {
            let [once, diagrams_once] = std::mem::take(&mut self.once[lane]);
            // A first lane has the diagrams of its whole run, even with no position of its own.
            if unique[lane] + diagrams[lane] > 0 {
                let counts = [unique[lane], once, diagrams[lane], diagrams_once].into();
                self.by_formation.add(formation, counts, self.memory)?;
            }
        }
        Ok(())
    }
}

impl TileVisitor for Tally {
    fn segment(&mut self, _: Slice, dictionary: &[Half]) -> Result<()> {
        let joins = dictionary.windows(2).map(|pair| pair[0].placement() == pair[1].placement());
        self.joins_row_before = [false].into_iter().chain(joins).chain([false]).collect();
        Ok(())
    }

    fn tile(&mut self, movers: &[Mover]) -> Result<()> {
        self.close_tile()?;
        self.places = [LaneSet::NONE; MOST_ALIKE];
        for alike in movers.chunk_by(|one, next| one.placement() == next.placement()) {
            for (place, mover) in alike.iter().enumerate() {
                self.places[place] |= LaneSet::of(self.formations.len());
                self.formations.push(Formation::of_men(&mover.men(), mover.turn()));
            }
        }
        Ok(())
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        self.cpu.scalar(
            #[inline(always)]
            || self.add(rows),
        );
        Ok(())
    }

    fn as_bit_visitor(&mut self) -> Option<&mut dyn BitVisitor> {
        Some(self)
    }
}

impl BitVisitor for Tally {
    fn bit_rows(&mut self, rows: &[RowBits]) {
        self.cpu.scalar(
            #[inline(always)]
            || {
                for &row in rows {
                    self.add_row(row);
                }
            },
        );
    }
}
