//! A chunk of rows, decoded.

use std::ops::Range;

use base::codec::Cursor;
use base::error::Result;
use chess::Half;
use tiles::{LaneSet, TILE_LANES, Weight};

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
    /// For each row, where its weights are in `weights`. Rows may share them.
    pub cells: Vec<Range<u32>>,
    pub weights: Vec<W>,
    /// The number of each row's first position.
    starts: Vec<u32>,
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
        self.cells.clear();
        self.weights.clear();
        F::read_cells(cells, self)?;

        self.starts.clear();
        let mut end = 0u32;
        for cells in &self.cells {
            self.starts.push(end);
            end = end.checked_add(cells.end - cells.start)?;
        }
        self.weights.extend([W::ZERO; TILE_LANES]);
        (end == chunk.count && !self.lanes.contains(&LaneSet::NONE)).then_some(())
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

    pub fn weights_of(&self, row: usize) -> &[W] {
        &self.weights[self.cells[row].start as usize..self.cells[row].end as usize]
    }

    /// Spells out those of some rows whose opponents are wanted. `wanted` begins at `first_rank`.
    pub fn spell_out(
        &self,
        rows: Range<usize>,
        first_rank: u32,
        wanted: &[bool],
        out: &mut SpelledRows<W>,
    ) {
        // Whether a row is kept is hard to predict, so that is settled first, without a branch.
        let mut count = 0;
        out.rows.resize(rows.len(), 0);
        for row in rows {
            out.rows[count] = row as u32;
            count += usize::from(wanted[(self.ranks[row] - first_rank) as usize]);
        }
        out.places.clear();
        out.lanes.clear();
        out.weights.clear();
        for row in out.rows[..count].iter().map(|&row| row as usize) {
            out.places.push(self.ranks[row] - first_rank);
            out.lanes.push(self.lanes[row]);
            let cells = &self.cells[row];
            // A short copy of a fixed length needs no call.
            let len = if size_of::<W>() == 1 { TILE_LANES } else { cells.len() };
            let end = out.weights.len() + cells.len();
            out.weights.extend_from_slice(&self.weights[cells.start as usize..][..len]);
            out.weights.truncate(end);
        }
    }
}

/// Rows as a visitor takes them.
#[derive(Default)]
pub struct SpelledRows<W> {
    rows: Vec<u32>,
    pub places: Vec<u32>,
    pub lanes: Vec<LaneSet>,
    pub weights: Vec<W>,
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

    /// Appends the lanes, the cells and the weights of rows whose ranks are known. `None` if they are malformed,
    /// or fail [`are_in_range`].
    fn read_cells<W: Weight>(streams: [Cursor; 3], rows: &mut ChunkRows<W>) -> Option<()>;
}
