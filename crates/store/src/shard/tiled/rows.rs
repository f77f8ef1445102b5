//! A chunk of rows, decoded.

use std::ops::Range;

use base::codec::Cursor;
use base::error::Result;
use chess::Half;
use tiles::{LaneSet, Weight};

use crate::shard::file::{Chunk, ShardFile, Streams};

/// The rows that a chunk has of one tile.
pub struct Run {
    pub tile: u32,
    pub rows: Range<usize>,
}

/// No row is empty, no weight is zero, and the ranks of a run ascend.
#[derive(Default)]
pub struct ChunkRows<W> {
    pub runs: Vec<Run>,
    pub ranks: Vec<u32>,
    pub lanes: Vec<LaneSet>,
    pub weights: Vec<W>,
    /// Where each row's weights start, and where the last one's end.
    pub starts: Vec<u32>,
}

impl<W: Weight> ChunkRows<W> {
    #[inline(always)]
    pub fn read<F: RowFormat>(
        &mut self,
        file: &ShardFile,
        chunk: &Chunk<u32>,
        streams: &mut Streams<ROW_STREAMS>,
    ) -> Result<()> {
        file.unpack(chunk, streams)?;
        self.decode::<F>(chunk, streams.cursors()).ok_or_else(|| file.malformed(chunk))
    }

    #[inline(always)]
    fn decode<F: RowFormat>(
        &mut self,
        chunk: &Chunk<u32>,
        [runs, gaps, cells @ ..]: [Cursor; ROW_STREAMS],
    ) -> Option<()> {
        self.read_ranks(chunk.first, runs, gaps)?;
        self.lanes.clear();
        self.weights.clear();
        F::read_cells(cells, self)?;

        self.starts.clear();
        self.starts.push(0);
        let mut end = 0;
        for lanes in &self.lanes {
            end += lanes.count() as u32;
            self.starts.push(end);
        }
        let adds_up = end == chunk.count && end as usize == self.weights.len();
        (adds_up && !self.lanes.contains(&LaneSet::NONE)).then_some(())
    }

    #[inline(always)]
    fn read_ranks(&mut self, mut tile: u32, mut runs: Cursor, mut gaps: Cursor) -> Option<()> {
        self.runs.clear();
        self.ranks.clear();
        while runs.has_more() {
            tile = tile.checked_add(runs.small_number()?)?;
            let first = self.ranks.len();
            let mut least_rank = 0u32;
            for _ in 0..runs.small_number().filter(|&rows| rows > 0)? {
                let rank = least_rank.checked_add(gaps.small_number()?)?;
                self.ranks.push(rank);
                least_rank = rank.checked_add(1)?;
            }
            self.runs.push(Run { tile, rows: first..self.ranks.len() });
        }
        (runs.is_done() && gaps.is_done()).then_some(())
    }

    /// Those of `rows` whose ranks are in one range, and whose first weights are in another.
    pub fn select(
        &self,
        rows: &Range<usize>,
        ranks: Range<u64>,
        cells: &Range<u64>,
    ) -> Range<usize> {
        let below = |list: &[u32], bound: u64| {
            rows.start + list[rows.clone()].partition_point(|&number| u64::from(number) < bound)
        };
        let start = below(&self.ranks, ranks.start).max(below(&self.starts, cells.start));
        let end = below(&self.ranks, ranks.end).min(below(&self.starts, cells.end));
        start..end
    }

    pub fn weights_of(&self, rows: &Range<usize>) -> &[W] {
        &self.weights[self.starts[rows.start] as usize..self.starts[rows.end] as usize]
    }
}

/// Whether none is zero, or too large for its type.
#[inline(always)]
pub fn are_in_range<W: Weight>(weights: &[W]) -> bool {
    weights.iter().fold(true, |all, &weight| all & (weight != W::ZERO) & (weight <= W::MAX))
}

pub const ROW_STREAMS: usize = 5;

/// What the two formats differ in.
pub trait RowFormat {
    const VERSION: u32;
    const LANES: usize;

    /// Opponents are in the order of this, and then of their planes.
    fn opponent_key(opponent: &Half) -> u128;

    /// Appends the lanes and the weights of rows whose ranks are known. `None` if they are malformed,
    /// or fail [`are_in_range`].
    fn read_cells<W: Weight>(streams: [Cursor; 3], rows: &mut ChunkRows<W>) -> Option<()>;
}
