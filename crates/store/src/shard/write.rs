//! Writes a shard of the newest format.

use std::path::Path;

use base::codec::push_number;
use base::error::Result;
use base::fs::disk::Disk;
use base::fs::sealed;
use base::simd::Cpu;
use chess::Half;
use tiles::{Group, Rows, Sampler, Slice, TileVisitor, Totals, Weight};

use super::dictionary::{self, HALVES_PER_BLOCK};
use super::file::BlockWriter;
use super::format3::{CellWriter, Format3, ROWS_AT_A_TIME};
use super::tiled::{RowFormat, TileSegment};
use super::{Index, sample};

/// Only the last tile of a segment may have unused lanes.
pub struct ShardWriter<'a> {
    cpu: Cpu,
    file: BlockWriter<'a>,
    index: Index<TileSegment<Format3>>,
    /// The tiles of the segment so far, and their groups that are not yet in a block.
    tiles: u32,
    groups: Vec<Half>,
    block: OpenBlock,
    cells: CellWriter,
    /// Room for the streams that `cells` makes.
    streams: [Vec<u8>; 3],
    sampler: Sampler,
}

/// The runs and gaps of a block of rows in the making.
#[derive(Default)]
struct OpenBlock {
    runs: Vec<u8>,
    gaps: Vec<u8>,
    records: u32,
    first_tile: u32,
    /// The tile of the last run that was closed.
    last_tile: u32,
    /// The rows of the open run, and the least rank of its next.
    run_rows: u32,
    least_rank: u32,
}

impl OpenBlock {
    #[inline(always)]
    fn add<W: Weight>(&mut self, tile: u32, rows: &Rows<W>) {
        if self.records == 0 {
            self.first_tile = tile;
            self.last_tile = tile;
        }
        for &rank in rows.ranks {
            push_number(&mut self.gaps, rank - self.least_rank);
            self.least_rank = rank + 1;
        }
        self.run_rows += rows.ranks.len() as u32;
        self.records += rows.positions() as u32;
    }

    fn close_run(&mut self, tile: u32) {
        if self.run_rows > 0 {
            push_number(&mut self.runs, tile - self.last_tile);
            push_number(&mut self.runs, self.run_rows);
            self.last_tile = tile;
            self.run_rows = 0;
            self.least_rank = 0;
        }
    }
}

impl<'a> ShardWriter<'a> {
    pub fn new(
        cpu: Cpu,
        disk: &'a Disk,
        path: &Path,
        ply_id: u64,
        shard: u32,
    ) -> Result<ShardWriter<'a>> {
        let totals = Totals::default();
        Ok(ShardWriter {
            cpu,
            file: BlockWriter::new(disk.draft(path)?, Format3::VERSION),
            index: Index { ply_id, shard, totals, segments: Vec::new(), sample: None },
            tiles: 0,
            groups: Vec::new(),
            block: OpenBlock::default(),
            cells: CellWriter::new(),
            streams: Default::default(),
            sampler: Sampler::expecting(sample::MIN_POSITIONS),
        })
    }

    pub fn without_weights(self) -> ShardWriter<'a> {
        ShardWriter { cells: CellWriter::without_weights(), ..self }
    }

    fn open_tile(&self) -> u32 {
        self.tiles.saturating_sub(1)
    }

    #[inline(never)]
    fn close_rows(&mut self) -> Result<()> {
        self.block.close_run(self.open_tile());
        let block = std::mem::take(&mut self.block);
        if let Some(segment) = self.index.segments.last_mut().filter(|_| block.records > 0) {
            self.cpu.tuned(
                #[inline(always)]
                || self.cells.take(&mut self.streams),
            );
            let [numbers, lanes, planes] = &self.streams;
            let streams = [&block.runs, &block.gaps, numbers, lanes, planes].map(Vec::as_slice);
            segment.rows.push(self.file.write(&streams, block.records, block.first_tile)?);
        }
        Ok(())
    }

    fn close_groups(&mut self) -> Result<()> {
        if let Some(segment) = self.index.segments.last_mut().filter(|_| !self.groups.is_empty()) {
            segment.groups.push(dictionary::write_block(&mut self.file, &self.groups)?);
            self.groups.clear();
        }
        Ok(())
    }

    fn close_segment(&mut self) -> Result<()> {
        self.close_rows()?;
        self.close_groups()?;
        self.tiles = 0;
        Ok(())
    }

    /// Syncs the shard and gives it its name.
    pub fn finish(mut self, totals: Totals) -> Result<()> {
        self.close_segment()?;
        if totals.unique >= sample::MIN_POSITIONS {
            self.index.sample = Some(sample::write(&mut self.file, &self.sampler.picks)?);
        }
        self.index.totals = totals;
        self.file.finish(&sealed::encode(&self.index))
    }
}

impl TileVisitor for ShardWriter<'_> {
    fn segment(&mut self, slice: Slice, members: &[Half]) -> Result<()> {
        self.close_segment()?;
        let mut dictionary = Vec::new();
        for halves in members.chunks(HALVES_PER_BLOCK) {
            dictionary.push(dictionary::write_block(&mut self.file, halves)?);
        }
        self.index.segments.push(TileSegment::new(slice, dictionary));
        Ok(())
    }

    fn tile(&mut self, groups: &[Group]) -> Result<()> {
        self.block.close_run(self.open_tile());
        self.tiles += 1;
        self.groups.extend(groups.iter().map(|group| group.0));
        if self.groups.len() == HALVES_PER_BLOCK {
            self.close_groups()?;
        }
        self.sampler.tile(groups)
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        if self.cells.is_too_narrow_for(rows.weights) {
            self.close_rows()?;
            self.cells.widen();
        }
        self.cpu.scalar(
            #[inline(always)]
            || {
                for some in rows.chunks(ROWS_AT_A_TIME) {
                    self.block.add(self.open_tile(), &some);
                    self.cells.add(some.lanes, some.weights);
                    if self.cells.is_full() {
                        self.close_rows()?;
                    }
                }
                self.sampler.rows(rows)
            },
        )
    }
}
