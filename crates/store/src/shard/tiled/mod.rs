//! What formats 2 and 3 share. After its dictionary, a segment has its groups, tile by tile, and
//! blocks of rows.
//!
//! A block of rows has five streams. The last three depend on the format, and the first two are:
//! 1. for each run of one tile's rows, the step from the tile before and the number of rows;
//! 2. for each row, the gap in rank from the row before.

mod groups;
mod rows;

pub use self::rows::RowFormat;
use std::marker::PhantomData;
use std::ops::Range;

use base::error::Result;
use chess::Half;
pub use rows::BlockRows;
use serde::{Deserialize, Serialize};
use tiles::{Group, LanePlane, LaneSet, Rows, Slice, TileVisitor, Weight, first_lanes, place_in};

use self::groups::Tiles;
use super::dictionary::{self, Dictionary, HALVES_PER_BLOCK, Window};
use super::file::{Block, ShardFile, Streams, entries};
use super::segment::{Segment, overlap};

#[derive(Serialize, Deserialize)]
pub struct TileSegment<F> {
    slice: Slice,
    dictionary: Vec<Block<Group>>,
    /// All but the last are full.
    pub groups: Vec<Block<Group>>,
    /// Each with the number of its first tile.
    pub rows: Vec<Block<u32>>,
    #[serde(skip)]
    format: PhantomData<F>,
}

impl<F: RowFormat> TileSegment<F> {
    pub fn new(slice: Slice, dictionary: Vec<Block<Group>>) -> TileSegment<F> {
        TileSegment { slice, dictionary, groups: Vec::new(), rows: Vec::new(), format: PhantomData }
    }

    fn tiles<'a>(&'a self, file: &'a ShardFile) -> Tiles<'a> {
        Tiles::new(file, &self.groups, F::LANES)
    }
}

/// Where the groups of a tile leave no room for a member.
struct Obstacles {
    /// As the members see them.
    men: LanePlane,
    unused: LaneSet,
}

impl Obstacles {
    fn of(groups: &[Group]) -> Obstacles {
        let halves: Vec<Half> = groups.iter().map(|group| group.men().flipped()).collect();
        Obstacles { men: LanePlane::of(&halves, Half::all), unused: !first_lanes(groups.len()) }
    }

    fn are_hit_by<W>(&self, rows: &Rows<W>) -> bool {
        rows.ranks.iter().zip(rows.lanes).any(|(&rank, lanes)| {
            lanes & (self.unused | self.men.on(rows.dictionary[rank as usize].all())) != 0
        })
    }
}

impl<F: RowFormat> Segment for TileSegment<F> {
    const VERSION: u32 = F::VERSION;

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
        Dictionary { file, blocks: &self.dictionary, key: F::member_key }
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
        let mut decoded = BlockRows::<W>::default();
        let mut tiles = self.tiles(file);
        let mut open_tile = None;
        let mut obstacles = Obstacles::of(&[]);
        let mut places = Vec::new();
        let mut last_row = None;
        let mut end = 0;
        for block in &self.rows {
            let held = end..end + u64::from(block.count);
            end = held.end;
            let Some(wanted) = overlap(records, &held) else { continue };
            decoded.read::<F>(file, block, &mut streams)?;
            for run in &decoded.runs {
                let last_rank = decoded.ranks[run.rows.end - 1];
                let is_in_order = last_row < Some((run.tile, decoded.ranks[run.rows.start]));
                if !is_in_order || u64::from(last_rank) >= window.ranks {
                    return Err(file.malformed(block));
                }
                last_row = Some((run.tile, last_rank));

                let chosen = decoded.select(&run.rows, window.held(), &wanted);
                if chosen.is_empty() {
                    continue;
                }
                if open_tile != Some(run.tile) {
                    let groups = tiles.groups_of(run.tile)?;
                    obstacles = Obstacles::of(groups);
                    visitor.tile(groups)?;
                    open_tile = Some(run.tile);
                }
                let first_rank = window.held().start as u32;
                places.clear();
                places.extend(decoded.ranks[chosen.clone()].iter().map(|rank| rank - first_rank));
                let rows = Rows {
                    dictionary: window.halves,
                    ranks: &places,
                    weights: decoded.weights_of(&chosen),
                    lanes: &decoded.lanes[chosen],
                };
                if obstacles.are_hit_by(&rows) {
                    return Err(file.malformed(block));
                }
                visitor.rows(rows)?;
            }
        }
        Ok(())
    }

    fn weight_of(&self, file: &ShardFile, group: &Group, member: &Half) -> Result<u128> {
        let Some(rank) = self.members(file).rank_of(member)? else { return Ok(0) };
        let Some((tile, lane)) = self.tiles(file).find(group)? else { return Ok(0) };
        let before = self.rows.partition_point(|block| block.first < tile);
        let blocks = self.rows[before.saturating_sub(1)..].iter();
        let mut streams = Streams::new();
        let mut decoded = BlockRows::<u128>::default();
        for block in blocks.take_while(|block| block.first <= tile) {
            decoded.read::<F>(file, block, &mut streams)?;
            for run in decoded.runs.iter().filter(|run| run.tile == tile) {
                let row = decoded.select(&run.rows, rank..rank + 1, &(0..u64::MAX));
                if !row.is_empty() {
                    let lanes = decoded.lanes[row.start];
                    let weight = || decoded.weights_of(&row)[place_in(lanes, lane)];
                    return Ok(if lanes >> lane & 1 == 1 { weight() } else { 0 });
                }
            }
        }
        Ok(0)
    }

    fn check_distinct(&self, file: &ShardFile, memory: usize) -> Result<()> {
        self.tiles(file).check_distinct(memory)
    }
}
