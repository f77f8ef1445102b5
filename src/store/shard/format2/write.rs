//! Writes a shard of format 2.

use std::path::Path;

use super::{ROW_STREAMS, TileSegment};
use crate::chess::Half;
use crate::error::Result;
use crate::simd::Cpu;
use crate::store::codec::{MAX_NUMBER_BYTES, put_number};
use crate::store::disk::Disk;
use crate::store::layout::{Group, Slice};
use crate::store::manifest::Totals;
use crate::store::sealed;
use crate::store::shard::dictionary::{self, HALVES_PER_BLOCK};
use crate::store::shard::file::{BlockWriter, MAX_STREAM_BYTES};
use crate::store::shard::{Index, Segment};
use crate::store::tile::{
    BUFFERED_ROWS, Rows, TILE_LANES, TileVisitor, Weight, put_bytes, put_rests,
};

/// A block is closed once a stream has this many bytes.
const FULL_STREAM: usize = 1 << 18;
/// What the rows of one call can add to a stream, at the most.
const SLACK: usize = (BUFFERED_ROWS + 1) * TILE_LANES * MAX_NUMBER_BYTES;

const _: () = assert!(FULL_STREAM + SLACK <= MAX_STREAM_BYTES);

/// Only the last tile of a segment may have fewer than 16 groups.
pub struct ShardWriter<'a> {
    cpu: Cpu,
    file: BlockWriter<'a>,
    index: Index<TileSegment>,
    segment: Option<TileSegment>,
    /// The tiles of the segment so far, and their groups that are not yet in a block.
    tiles: u32,
    groups: Vec<Half>,
    block: OpenBlock,
}

struct OpenBlock {
    streams: [Vec<u8>; ROW_STREAMS],
    lens: [usize; ROW_STREAMS],
    records: u32,
    first_tile: u32,
    /// The tile of the last run that was closed.
    last_tile: u32,
    /// The rows of the open run, and the least rank of its next.
    run_rows: u32,
    least_rank: u32,
}

impl OpenBlock {
    fn close_run(&mut self, tile: u32) {
        if self.run_rows > 0 {
            for number in [tile - self.last_tile, self.run_rows] {
                self.lens[0] += put_number(&mut self.streams[0][self.lens[0]..], number.into());
            }
            self.last_tile = tile;
            self.run_rows = 0;
            self.least_rank = 0;
        }
    }

    #[inline(always)]
    fn add<W: Weight>(&mut self, cpu: Cpu, rows: &Rows<W>) {
        let [_, gaps, lane_sets, bytes, wide] = self.streams.each_mut().map(Vec::as_mut_slice);
        let [runs_len, mut gaps_len, mut lanes_len, mut bytes_len, mut wide_len] = self.lens;
        let mut least_rank = self.least_rank;
        for ((&rank, lanes), weights) in rows.ranks.iter().zip(rows.lanes).zip(rows.weights) {
            gaps_len += put_number(&mut gaps[gaps_len..], (rank - least_rank).into());
            least_rank = rank + 1;
            let masks = lanes.to_le_bytes();
            lane_sets[lanes_len..][..masks.len()].copy_from_slice(&masks);
            lanes_len += masks.len();

            bytes_len += put_bytes(cpu, &mut bytes[bytes_len..], weights, *lanes);
            wide_len += put_rests(cpu, &mut wide[wide_len..], weights, *lanes);
        }
        self.lens = [runs_len, gaps_len, lanes_len, bytes_len, wide_len];
        self.least_rank = least_rank;
        self.run_rows += rows.ranks.len() as u32;
        self.records += rows.positions() as u32;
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
        Ok(ShardWriter {
            cpu,
            file: BlockWriter::new(disk.draft(path)?, TileSegment::VERSION),
            index: Index { ply_id, shard, totals: Totals::default(), segments: Vec::new() },
            segment: None,
            tiles: 0,
            groups: Vec::new(),
            block: OpenBlock {
                streams: std::array::from_fn(|_| vec![0; FULL_STREAM + SLACK]),
                lens: [0; ROW_STREAMS],
                records: 0,
                first_tile: 0,
                last_tile: 0,
                run_rows: 0,
                least_rank: 0,
            },
        })
    }

    fn open_tile(&self) -> u32 {
        self.tiles.saturating_sub(1)
    }

    fn close_rows(&mut self) -> Result<()> {
        self.block.close_run(self.open_tile());
        let block = &mut self.block;
        if let Some(segment) = self.segment.as_mut().filter(|_| block.records > 0) {
            let streams: [&[u8]; ROW_STREAMS] =
                std::array::from_fn(|index| &block.streams[index][..block.lens[index]]);
            segment.rows.push(self.file.write(&streams, block.records, block.first_tile)?);
            block.lens = [0; ROW_STREAMS];
            block.records = 0;
        }
        Ok(())
    }

    fn close_groups(&mut self) -> Result<()> {
        if let Some(segment) = self.segment.as_mut().filter(|_| !self.groups.is_empty()) {
            segment.groups.push(dictionary::write_block(&mut self.file, &self.groups)?);
            self.groups.clear();
        }
        Ok(())
    }

    fn close_segment(&mut self) -> Result<()> {
        self.close_rows()?;
        self.close_groups()?;
        self.index.segments.extend(self.segment.take());
        self.tiles = 0;
        Ok(())
    }

    /// Syncs the shard and gives it its name.
    pub fn finish(mut self, totals: Totals) -> Result<()> {
        self.close_segment()?;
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
        self.segment =
            Some(TileSegment { slice, dictionary, groups: Vec::new(), rows: Vec::new() });
        Ok(())
    }

    fn tile(&mut self, groups: &[Group]) -> Result<()> {
        self.block.close_run(self.open_tile());
        self.tiles += 1;
        self.groups.extend(groups.iter().map(|group| group.0));
        if self.groups.len() == HALVES_PER_BLOCK {
            self.close_groups()?;
        }
        Ok(())
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        if self.block.records == 0 {
            self.block.first_tile = self.open_tile();
            self.block.last_tile = self.open_tile();
        }
        self.cpu.tuned(
            #[inline(always)]
            || self.block.add(self.cpu, &rows),
        );
        if self.block.lens.iter().any(|&len| len >= FULL_STREAM) {
            self.close_rows()?;
        }
        Ok(())
    }
}
