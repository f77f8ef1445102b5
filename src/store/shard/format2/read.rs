//! Reads a segment of format 2.

use std::ops::Range;

use super::{ROW_STREAMS, TILES_PER_BLOCK, TileSegment};
use crate::chess::Half;
use crate::chess::bitboard::Bitboard;
use crate::error::{Error, Result};
use crate::store::codec::Cursor;
use crate::store::layout::{Group, Slice, is_sound, member_key};
use crate::store::shard::dictionary::{self, Dictionary, HALVES_PER_BLOCK, Window};
use crate::store::shard::file::{Block, ShardFile, Streams, entries};
use crate::store::shard::{Segment, overlap};
use crate::store::tile::{
    LaneSet, Row, RowBuffer, TILE_LANES, TileVisitor, Weight, lanes_of, take_weight,
};

struct StoredRow<W> {
    tile: u32,
    rank: u64,
    lanes: LaneSet,
    weights: Row<W>,
}

/// Reads an unpacked block of rows. `None` means that it is malformed.
struct RowReader<'a> {
    runs: Cursor<'a>,
    gaps: Cursor<'a>,
    lanes: Cursor<'a>,
    bytes: Cursor<'a>,
    wide: Cursor<'a>,
    tile: u32,
    /// The rows that are left of the run, and the least rank of the next.
    left: u32,
    least_rank: u64,
}

impl<'a> RowReader<'a> {
    fn new(streams: &'a Streams<ROW_STREAMS>, tile: u32) -> RowReader<'a> {
        let [runs, gaps, lanes, bytes, wide] = streams.cursors();
        RowReader { runs, gaps, lanes, bytes, wide, tile, left: 0, least_rank: 0 }
    }

    fn has_more(&self) -> bool {
        self.lanes.has_more()
    }

    #[inline(always)]
    fn next<W: Weight>(&mut self) -> Option<StoredRow<W>> {
        if self.left == 0 {
            self.tile = self.tile.checked_add(self.runs.small_number()?)?;
            self.left = self.runs.small_number()?;
            self.least_rank = 0;
        }
        self.left = self.left.checked_sub(1)?;
        let rank = self.least_rank + u64::from(self.gaps.small_number()?);
        self.least_rank = rank + 1;

        let lanes = LaneSet::from_le_bytes(self.lanes.array()?);
        let bytes: [u8; TILE_LANES] = self.bytes.first_of(lanes.count_ones() as usize)?;
        let mut weights = Row::default();
        let mut is_valid = lanes != 0;
        for (lane, byte) in lanes_of(lanes).zip(bytes) {
            let weight = take_weight(byte, &mut self.wide)?;
            is_valid &= (1..=W::MAX.into()).contains(&weight);
            weights[lane] = W::truncate(weight);
        }
        is_valid.then_some(StoredRow { tile: self.tile, rank, lanes, weights })
    }

    fn is_done(&self) -> bool {
        let streams = [&self.runs, &self.gaps, &self.lanes, &self.bytes, &self.wide];
        self.left == 0 && streams.into_iter().all(Cursor::is_done)
    }
}

/// The groups of one tile after another. It holds one block of them.
struct Tiles<'a> {
    file: &'a ShardFile,
    blocks: &'a [Block<Group>],
    loaded: Option<usize>,
    groups: Vec<Group>,
}

impl Tiles<'_> {
    fn load(&mut self, index: usize) -> Result<&[Group]> {
        if self.loaded != Some(index) {
            let mut halves = Vec::new();
            if let Some(block) = self.blocks.get(index) {
                dictionary::read_block(self.file, block, &mut halves)?;
                if !halves.iter().all(|&half| is_sound(&Group(half).split().0)) {
                    return Err(self.file.malformed(block));
                }
            }
            self.groups = halves.into_iter().map(Group).collect();
            self.loaded = Some(index);
        }
        Ok(&self.groups)
    }

    /// Empty if there is no such tile.
    fn groups_of(&mut self, tile: u32) -> Result<&[Group]> {
        let groups = self.load(tile as usize / TILES_PER_BLOCK)?;
        Ok(groups.chunks(TILE_LANES).nth(tile as usize % TILES_PER_BLOCK).unwrap_or_default())
    }

    /// A group's tile and lane.
    fn find(&mut self, group: &Group) -> Result<Option<(u32, usize)>> {
        for index in 0..self.blocks.len() {
            if let Some(place) = self.load(index)?.iter().position(|held| held == group) {
                let tile = index * TILES_PER_BLOCK + place / TILE_LANES;
                return Ok(Some((tile as u32, place % TILE_LANES)));
            }
        }
        Ok(None)
    }
}

/// The squares that each lane's group occupies, as its members see them. No member fits a lane
/// that has no group.
fn occupancy(groups: &[Group]) -> [Bitboard; TILE_LANES] {
    let occupied = |group: &Group| group.split().0.all().swap_bytes();
    std::array::from_fn(|lane| groups.get(lane).map_or(!0, occupied))
}

impl TileSegment {
    fn tiles<'a>(&'a self, file: &'a ShardFile) -> Tiles<'a> {
        Tiles { file, blocks: &self.groups, loaded: None, groups: Vec::new() }
    }
}

impl Segment for TileSegment {
    const VERSION: u32 = 2;

    fn slice(&self) -> Slice {
        self.slice
    }

    fn dictionary(&self) -> &[Block<Group>] {
        &self.dictionary
    }

    fn records(&self) -> u64 {
        entries(&self.rows)
    }

    /// Blocks of groups and of rows are written as each fills, so they are mixed in the file.
    fn extents(&self) -> impl Iterator<Item = Range<u64>> {
        let halves = self.dictionary.iter().chain(&self.groups).map(Block::extent);
        let mut extents: Vec<_> = halves.chain(self.rows.iter().map(Block::extent)).collect();
        extents.sort_unstable_by_key(|extent| extent.start);
        extents.into_iter()
    }

    fn is_valid(&self) -> bool {
        let is_full = |block: &Block<Group>| block.count as usize == HALVES_PER_BLOCK;
        dictionary::fits(&self.groups)
            && self.groups.iter().rev().skip(1).all(is_full)
            && self.rows.iter().all(|block| block.count > 0)
            && (self.rows.is_empty() || !self.dictionary.is_empty())
    }

    fn members<'a>(&'a self, file: &'a ShardFile) -> Dictionary<'a> {
        Dictionary { file, blocks: &self.dictionary, key: member_key }
    }

    /// Rows are checked to be in order of tile and rank, and so distinct.
    fn scan_window<W: Weight>(
        &self,
        file: &ShardFile,
        window: &Window,
        records: &Range<u64>,
        visitor: &mut impl TileVisitor,
    ) -> Result<()> {
        let mut streams = Streams::new();
        let mut tiles = self.tiles(file);
        let mut buffer = RowBuffer::<W>::new();
        let mut occupied = occupancy(&[]);
        let mut last = None;
        let mut open_tile = None;
        let mut end = 0;
        for block in &self.rows {
            let mut number = end;
            end += u64::from(block.count);
            if overlap(records, &(number..end)).is_none() {
                continue;
            }
            file.unpack(block, &mut streams)?;
            let mut reader = RowReader::new(&streams, block.first);
            while reader.has_more() {
                let row = reader.next::<W>().ok_or_else(|| file.malformed(block))?;
                if Some((row.tile, row.rank)) <= last || row.rank >= window.ranks {
                    return Err(file.malformed(block));
                }
                last = Some((row.tile, row.rank));
                let is_wanted = records.contains(&number);
                number += u64::from(row.lanes.count_ones());
                let Some(place) = window.place_of(row.rank).filter(|_| is_wanted) else { continue };

                if open_tile != Some(row.tile) || buffer.is_full() {
                    visitor.rows(buffer.take(window.halves))?;
                }
                if open_tile != Some(row.tile) {
                    let groups = tiles.groups_of(row.tile)?;
                    occupied = occupancy(groups);
                    visitor.tile(groups)?;
                    open_tile = Some(row.tile);
                }
                let men = window.halves[place as usize].all();
                if lanes_of(row.lanes).fold(0, |all, lane| all | occupied[lane]) & men != 0 {
                    return Err(file.malformed(block));
                }
                buffer.push(place, row.lanes, row.weights);
            }
            if number != end || !reader.is_done() {
                return Err(file.malformed(block));
            }
        }
        visitor.rows(buffer.take(window.halves))
    }

    fn weight_of(&self, file: &ShardFile, group: &Group, member: &Half) -> Result<u128> {
        let Some(rank) = self.members(file).rank_of(member)? else { return Ok(0) };
        let Some((tile, lane)) = self.tiles(file).find(group)? else { return Ok(0) };
        let before = self.rows.partition_point(|block| block.first < tile);
        let blocks = self.rows[before.saturating_sub(1)..].iter();
        let mut streams = Streams::new();
        for block in blocks.take_while(|block| block.first <= tile) {
            file.unpack(block, &mut streams)?;
            let mut reader = RowReader::new(&streams, block.first);
            while reader.has_more() {
                let row = reader.next::<u128>().ok_or_else(|| file.malformed(block))?;
                if (row.tile, row.rank) == (tile, rank) {
                    return Ok(row.weights[lane]);
                }
                if (row.tile, row.rank) > (tile, rank) {
                    return Ok(0);
                }
            }
        }
        Ok(0)
    }

    /// Groups are in no order, so they are sorted here: a share at a time, if memory is short.
    fn check_distinct(&self, file: &ShardFile, memory: usize) -> Result<()> {
        let bytes = 2 * entries(&self.groups) * size_of::<Half>() as u64;
        let passes = bytes.div_ceil(memory.max(1) as u64);
        let mut tiles = self.tiles(file);
        for pass in 0..passes {
            let mut share = Vec::new();
            for index in 0..self.groups.len() {
                let is_due = |group: &&Group| group.hash().rotate_left(24) % passes == pass;
                share.extend(tiles.load(index)?.iter().filter(is_due).map(|group| group.0));
            }
            share.sort_unstable();
            if share.windows(2).any(|pair| pair[0] == pair[1]) {
                return Err(Error::damaged(&file.path, "it holds a group twice"));
            }
        }
        Ok(())
    }
}
