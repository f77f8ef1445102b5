//! Writes a shard of the newest format.

use std::path::Path;

use base::codec::push_number;
use base::error::Result;
use base::fs::disk::Disk;
use base::fs::sealed;
use base::simd::Cpu;
use chess::Half;
use tiles::{Mover, Rows, Sampler, Slice, TileVisitor, Totals, Weight};

use super::dictionary::{self, HALVES_PER_CHUNK};
use super::file::ChunkWriter;
use super::format3::{CellWriter, Format3, ROWS_AT_A_TIME};
use super::tiled::{RowFormat, TileSegment};
use super::{Index, sample};

/// Only the last tile of a segment may have unused lanes.
pub struct ShardWriter<'a> {
    cpu: Cpu,
    file: ChunkWriter<'a>,
    index: Index<TileSegment<Format3>>,
    /// The tiles of the segment so far, and their movers that are not yet in a chunk.
    tiles: u32,
    movers: Vec<Half>,
    chunk: OpenChunk,
    cells: CellWriter,
    /// Room for the streams that `cells` makes.
    streams: [Vec<u8>; 3],
    sampler: Sampler,
}

/// The runs and gaps of a chunk of rows in the making.
#[derive(Default)]
struct OpenChunk {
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

impl OpenChunk {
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
            file: ChunkWriter::new(disk.draft(path)?, Format3::VERSION),
            index: Index { ply_id, shard, totals, segments: Vec::new(), sample: None },
            tiles: 0,
            movers: Vec::new(),
            chunk: OpenChunk::default(),
            cells: CellWriter::new(),
            streams: Default::default(),
            sampler: Sampler::expecting(sample::MIN_POSITIONS),
        })
    }

    pub fn no_weights(self) -> ShardWriter<'a> {
        ShardWriter { cells: CellWriter::no_weights(), ..self }
    }

    fn open_tile(&self) -> u32 {
        self.tiles.saturating_sub(1)
    }

    #[inline(never)]
    fn close_rows(&mut self) -> Result<()> {
        self.chunk.close_run(self.open_tile());
        let chunk = std::mem::take(&mut self.chunk);
        if let Some(segment) = self.index.segments.last_mut().filter(|_| chunk.records > 0) {
            self.cpu.tuned(
                #[inline(always)]
                || self.cells.take(&mut self.streams),
            );
            let [numbers, lanes, planes] = &self.streams;
            let streams = [&chunk.runs, &chunk.gaps, numbers, lanes, planes].map(Vec::as_slice);
            segment.rows.push(self.file.write(&streams, chunk.records, chunk.first_tile)?);
        }
        Ok(())
    }

    fn close_movers(&mut self) -> Result<()> {
        if let Some(segment) = self.index.segments.last_mut().filter(|_| !self.movers.is_empty()) {
            segment.movers.push(dictionary::write_chunk(&mut self.file, &self.movers)?);
            self.movers.clear();
        }
        Ok(())
    }

    fn close_segment(&mut self) -> Result<()> {
        self.close_rows()?;
        self.close_movers()?;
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
    fn segment(&mut self, slice: Slice, opponents: &[Half]) -> Result<()> {
        self.close_segment()?;
        let mut dictionary = Vec::new();
        for halves in opponents.chunks(HALVES_PER_CHUNK) {
            dictionary.push(dictionary::write_chunk(&mut self.file, halves)?);
        }
        self.index.segments.push(TileSegment::new(slice, dictionary));
        Ok(())
    }

    fn tile(&mut self, movers: &[Mover]) -> Result<()> {
        self.chunk.close_run(self.open_tile());
        self.tiles += 1;
        self.movers.extend(movers.iter().map(|mover| mover.0));
        if self.movers.len() == HALVES_PER_CHUNK {
            self.close_movers()?;
        }
        self.sampler.tile(movers)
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
                    self.chunk.add(self.open_tile(), &some);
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
