//! Counts the positions and the diagrams of a shard, by formation.
//!
//! The positions of a diagram differ only in their rights. A merge that joins diagrams puts them
//! into a small rectangle: adjacent lanes for the mover's castling rights, and adjacent rows for the
//! opponent's rights. Folding the rows into one, and each run of lanes into its first, leaves one
//! bit for each diagram.

use base::error::Result;
use base::runtime::SharedUse;
use base::simd::Cpu;
use chess::Half;
use tiles::{
    BitVisitor, LaneSet, Mover, RowBits, Rows, Slice, TILE_LANES, TileVisitor, Weight, WideLanes,
};

use super::formation::Formation;
use super::formations::ByFormation;
use super::merge::{Merge, Merged, Order};

/// A side of one root has at most two castling rights, and so four ways to hold them.
const MOST_ALIKE: usize = 4;

pub fn count_by_formation(merge: &Merge) -> Result<(Merged, ByFormation)> {
    let mut tally = Tally {
        cpu: merge.context.cpu,
        memory: merge.context.budget.shared(SharedUse::Everything),
        by_formation: ByFormation::default(),
        joins_row_before: Vec::new(),
        tiles: std::array::from_fn(|_| TileTally::new(&[])),
    };
    let merged = merge.in_order(Order::ByDiagram).run(&mut tally)?;
    (0..WideLanes::TILES).try_for_each(|part| tally.bit_tile(part, &[]))?;
    Ok((merged, tally.by_formation))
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

struct TileTally {
    /// Each lane's formation, and the lanes that are first, second and so on among those of their
    /// placement.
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

impl TileTally {
    fn new(movers: &[Mover]) -> TileTally {
        let mut formations = Vec::with_capacity(movers.len());
        let mut places = [LaneSet::NONE; MOST_ALIKE];
        for alike in movers.chunk_by(|one, next| one.placement() == next.placement()) {
            for (place, mover) in alike.iter().enumerate() {
                places[place] |= LaneSet::of(formations.len());
                formations.push(Formation::of_men(&mover.men(), mover.turn()));
            }
        }
        TileTally {
            formations,
            places,
            open: Reached::default(),
            open_until: 0,
            unique: LaneCounter::new(),
            diagrams: LaneCounter::new(),
            once: [[0; 2]; TILE_LANES],
        }
    }

    #[inline(always)]
    fn add_row(&mut self, (rank, lanes, again): RowBits, joins_row_before: &[bool]) {
        if rank as usize >= self.open_until {
            self.close_rows();
            self.open_until = rank as usize + 1;
            while joins_row_before[self.open_until] {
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

    fn add_to(mut self, by_formation: &mut ByFormation, memory: u64) -> Result<()> {
        self.close_rows();
        let unique = self.unique.take();
        let diagrams = self.diagrams.take();
        for (lane, formation) in self.formations.into_iter().enumerate() {
            let [once, diagrams_once] = self.once[lane];
            // A first lane has the diagrams of its whole run, even with no position of its own.
            if unique[lane] + diagrams[lane] > 0 {
                let counts = [unique[lane], once, diagrams[lane], diagrams_once].into();
                by_formation.add(formation, counts, memory)?;
            }
        }
        Ok(())
    }
}

struct Tally {
    cpu: Cpu,
    memory: u64,
    by_formation: ByFormation,
    /// For each rank of the dictionary, whether it has the placement of the rank before.
    joins_row_before: Vec<bool>,
    /// Tiles with weights come one at a time, and take only the first.
    tiles: [TileTally; WideLanes::TILES],
}

impl TileVisitor for Tally {
    fn segment(&mut self, _: Slice, dictionary: &[Half]) -> Result<()> {
        let joins = dictionary.windows(2).map(|pair| pair[0].placement() == pair[1].placement());
        self.joins_row_before = [false].into_iter().chain(joins).chain([false]).collect();
        Ok(())
    }

    fn tile(&mut self, movers: &[Mover]) -> Result<()> {
        self.bit_tile(0, movers)
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        self.cpu.scalar(
            #[inline(always)]
            || {
                let mut weights = rows.weights;
                for (&rank, &lanes) in rows.ranks.iter().zip(rows.lanes) {
                    let again = lanes & !W::lanes_reached_once(weights, lanes);
                    self.tiles[0].add_row((rank, lanes, again), &self.joins_row_before);
                    weights = &weights[lanes.count()..];
                }
            },
        );
        Ok(())
    }

    fn as_bit_visitor(&mut self) -> Option<&mut dyn BitVisitor> {
        Some(self)
    }
}

impl BitVisitor for Tally {
    fn bit_tile(&mut self, part: usize, movers: &[Mover]) -> Result<()> {
        let ended = std::mem::replace(&mut self.tiles[part], TileTally::new(movers));
        ended.add_to(&mut self.by_formation, self.memory)
    }

    fn bit_rows(&mut self, part: usize, rows: &[RowBits]) {
        let tile = &mut self.tiles[part];
        self.cpu.scalar(
            #[inline(always)]
            || {
                for &row in rows {
                    tile.add_row(row, &self.joins_row_before);
                }
            },
        );
    }
}
