//! For each lane of a tile, the positions that have been dealt to it and are not yet counted.

use base::simd::Cpu;
use base::simd::row::BLOCK;

use super::batch::Cells;
use super::sliced::MAX_LANES;
use crate::{LaneSet, TILE_LANES};

/// The rows that may be dealt between two looks for full batches.
pub const ROUND: usize = 48;
/// The room for the cells of one lane. It is no multiple of a page, which would crowd the ends of
/// all hands into the same few sets of the cache.
const HAND: usize = MAX_LANES + ROUND;

type ByLane = Box<[u32; TILE_LANES * HAND]>;

/// A row, apart from its opponent.
#[derive(Clone, Copy)]
pub struct RowCells {
    pub lanes: LaneSet,
    /// Those of them that no window has counted.
    pub left: LaneSet,
    /// Where their tags start.
    pub start: u32,
}

pub struct Hands {
    opponents: ByLane,
    tags: ByLane,
    ends: [u32; TILE_LANES],
}

impl Hands {
    pub fn new() -> Hands {
        let ends = std::array::from_fn(|lane| (lane * HAND) as u32);
        Hands { opponents: bytemuck::zeroed_box(), tags: bytemuck::zeroed_box(), ends }
    }

    /// Deals what is left of a row.
    #[inline(always)]
    pub fn deal(&mut self, opponent: u32, row: &RowCells, tags: &[u32]) {
        for lane in row.left.iter() {
            let end = self.ends[lane];
            self.opponents[end as usize] = opponent;
            self.tags[end as usize] = tags[row.start as usize + row.lanes.place_of(lane)];
            self.ends[lane] = end + 1;
        }
    }

    /// Gives each lane a tag for each row of a window, which is any where it has no position. The
    /// hands must be empty, and stay so.
    #[inline(never)]
    pub fn spread(&mut self, cpu: Cpu, rows: &[RowCells], window: &[u32], tags: &[u32]) {
        cpu.tuned(
            #[inline(always)]
            || {
                for (first, places) in (0..).step_by(BLOCK).zip(window.chunks(BLOCK)) {
                    let mut block = [(0, tags); BLOCK];
                    for (packed, &place) in block.iter_mut().zip(places) {
                        let row = rows[place as usize];
                        *packed = (row.lanes.0, &tags[row.start as usize..]);
                    }
                    cpu.spread(&block, &mut self.tags[first..], HAND);
                }
            },
        );
    }

    #[inline(always)]
    pub fn len(&self, lane: usize) -> usize {
        self.ends[lane] as usize - lane * HAND
    }

    #[inline(always)]
    pub fn first(&self, lane: usize, count: usize) -> Cells<'_> {
        let cells = lane * HAND..lane * HAND + count;
        Cells { opponents: &self.opponents[cells.clone()], tags: &self.tags[cells] }
    }

    /// Forgets the first cells of a lane.
    #[inline(always)]
    pub fn discard(&mut self, lane: usize, count: usize) {
        let kept = lane * HAND + count..self.ends[lane] as usize;
        if !kept.is_empty() {
            self.opponents.copy_within(kept.clone(), lane * HAND);
            self.tags.copy_within(kept, lane * HAND);
        }
        self.ends[lane] -= count as u32;
    }
}
