//! What formats 2 and 3 share. After its dictionary, a segment has its movers, tile by tile, and
//! chunks of rows.
//!
//! A chunk of rows has five streams. The last three depend on the format, and the first two are:
//! 1. for each run of one tile's rows, the step from the tile before and the number of rows;
//! 2. for each row, the gap in rank from the row before.

mod movers;
mod rows;

pub use self::rows::RowFormat;

use std::marker::PhantomData;
use std::ops::Range;

use base::error::Result;
use base::simd::prefetch;
use base::sort::cold_sort;
use chess::Half;
use serde::{Deserialize, Serialize};
use tiles::{AnyVisitor, LanePlane, LaneSet, Mover, Rows, Slice, TileVisitor, Weight};

use self::movers::Tiles;
use self::rows::SpelledRows;
use super::dictionary::{self, Dictionary, HALVES_PER_CHUNK, Window};
use super::file::{Chunk, ShardFile, Streams, entries};
use super::segment::{Segment, overlap};

pub use rows::{ChunkRows, are_in_range};

#[derive(Serialize, Deserialize)]
pub struct TileSegment<F> {
    slice: Slice,
    dictionary: Vec<Chunk<Mover>>,
    /// All but the last are full.
    #[serde(rename = "groups")]
    pub movers: Vec<Chunk<Mover>>,
    /// Each with the number of its first tile.
    pub rows: Vec<Chunk<u32>>,
    #[serde(skip)]
    format: PhantomData<F>,
}

impl<F: RowFormat> TileSegment<F> {
    pub fn new(slice: Slice, dictionary: Vec<Chunk<Mover>>) -> TileSegment<F> {
        TileSegment { slice, dictionary, movers: Vec::new(), rows: Vec::new(), format: PhantomData }
    }

    fn tiles<'a>(&'a self, file: &'a ShardFile) -> Tiles<'a> {
        Tiles::new(file, &self.movers, F::LANES)
    }

    /// Whether a visitor wants any tile that may have rows in a chunk.
    fn has_wanted_tile(
        &self,
        chunk: usize,
        tiles: &mut Tiles,
        visitor: &dyn AnyVisitor,
    ) -> Result<bool> {
        let Some(next) = self.rows.get(chunk + 1) else { return Ok(true) };
        for tile in self.rows[chunk].first..=next.first {
            if visitor.any_wants(tiles.movers_of(tile)?) {
                return Ok(true);
            }
        }
        // Tiles that are out of order are for the reader of the rows to report.
        Ok(next.first < self.rows[chunk].first)
    }
}

/// Where the movers of a tile leave no room for an opponent.
struct Obstacles {
    /// As the opponents see them.
    men: LanePlane,
    unused: LaneSet,
}

impl Obstacles {
    fn of(movers: &[Mover]) -> Obstacles {
        let halves: Vec<Half> = movers.iter().map(|mover| mover.men().flipped()).collect();
        Obstacles { men: LanePlane::of(&halves, Half::all), unused: !LaneSet::first(movers.len()) }
    }

    fn are_hit_by<W>(&self, rows: &Rows<W>) -> bool {
        const FETCH_AHEAD: usize = 16;
        rows.ranks.iter().zip(rows.lanes).enumerate().any(|(row, (&rank, &lanes))| {
            if let Some(&later) = rows.ranks.get(row + FETCH_AHEAD) {
                prefetch(&rows.dictionary[later as usize]);
            }
            (lanes & (self.unused | self.men.on(rows.dictionary[rank as usize].all()))).any()
        })
    }
}

impl<F: RowFormat> Segment for TileSegment<F> {
    const VERSION: u32 = F::VERSION;

    fn slice(&self) -> Slice {
        self.slice
    }

    fn dictionary(&self) -> &[Chunk<Mover>] {
        &self.dictionary
    }

    fn records(&self) -> u64 {
        entries(&self.rows)
    }

    /// Chunks of movers and of rows are written as each fills, so they are mixed in the file.
    fn extents(&self) -> impl Iterator<Item = Chunk<()>> {
        let halves = self.dictionary.iter().chain(&self.movers).map(Chunk::extent);
        let mut extents: Vec<_> = halves.chain(self.rows.iter().map(Chunk::extent)).collect();
        cold_sort(&mut extents, |extent| extent.offset);
        extents.into_iter()
    }

    fn is_valid(&self) -> bool {
        let is_full = |chunk: &Chunk<Mover>| chunk.count as usize == HALVES_PER_CHUNK;
        dictionary::fits(&self.movers)
            && self.movers.iter().rev().skip(1).all(is_full)
            && self.rows.iter().all(|chunk| chunk.count > 0)
            && (self.rows.is_empty() || !self.dictionary.is_empty())
    }

    fn opponents<'a>(&'a self, file: &'a ShardFile) -> Dictionary<'a> {
        Dictionary { file, chunks: &self.dictionary, key: F::opponent_key }
    }

    /// Rows are checked to be in order of tile and rank, and so distinct.
    fn scan_window<W: Weight>(
        &self,
        file: &ShardFile,
        window: &Window,
        records: &Range<u64>,
        visitor: &mut dyn AnyVisitor,
    ) -> Result<()> {
        let mut streams = Streams::new();
        let mut decoded = ChunkRows::<W>::default();
        let mut tiles = self.tiles(file);
        let mut open_tile = None;
        let mut obstacles = Obstacles::of(&[]);
        let wanted_opponents = visitor.any_wanted_opponents(window.halves);
        let mut spelled = SpelledRows::default();
        let mut last_row = None;
        let mut end = 0;
        for (index, chunk) in self.rows.iter().enumerate() {
            let held = end..end + u64::from(chunk.count);
            end = held.end;
            let Some(wanted) = overlap(records, &held) else { continue };
            if !self.has_wanted_tile(index, &mut tiles, visitor)? {
                continue;
            }
            decoded.read::<F>(file, chunk, &mut streams)?;
            for run in &decoded.runs {
                let last_rank = decoded.ranks[run.rows.end - 1];
                let is_in_order = last_row < Some((run.tile, decoded.ranks[run.rows.start]));
                if !is_in_order || u64::from(last_rank) >= window.ranks {
                    return Err(file.malformed(chunk));
                }
                last_row = Some((run.tile, last_rank));

                let chosen = decoded.select(&run.rows, window.held(), &wanted);
                decoded.spell_out(
                    chosen,
                    window.held().start as u32,
                    &wanted_opponents,
                    &mut spelled,
                );
                if spelled.places.is_empty() {
                    continue;
                }
                if open_tile != Some(run.tile) {
                    let movers = tiles.movers_of(run.tile)?;
                    obstacles = Obstacles::of(movers);
                    visitor.tile(movers)?;
                    open_tile = Some(run.tile);
                }
                let rows = Rows {
                    dictionary: window.halves,
                    dictionary_id: window.id,
                    ranks: &spelled.places,
                    lanes: &spelled.lanes,
                    weights: &spelled.weights,
                };
                if obstacles.are_hit_by(&rows) {
                    return Err(file.malformed(chunk));
                }
                visitor.rows(rows)?;
            }
        }
        Ok(())
    }

    fn weight_of(&self, file: &ShardFile, mover: &Mover, opponent: &Half) -> Result<u128> {
        let Some(rank) = self.opponents(file).rank_of(opponent)? else { return Ok(0) };
        let Some((tile, lane)) = self.tiles(file).find(mover)? else { return Ok(0) };
        let before = self.rows.partition_point(|chunk| chunk.first < tile);
        let chunks = self.rows[before.saturating_sub(1)..].iter();
        let mut streams = Streams::new();
        let mut decoded = ChunkRows::<u128>::default();
        for chunk in chunks.take_while(|chunk| chunk.first <= tile) {
            decoded.read::<F>(file, chunk, &mut streams)?;
            for run in decoded.runs.iter().filter(|run| run.tile == tile) {
                let row = decoded.select(&run.rows, rank..rank + 1, &(0..u64::MAX));
                if !row.is_empty() {
                    let lanes = decoded.lanes[row.start];
                    let weight = || decoded.weights_of(row.start)[lanes.place_of(lane)];
                    return Ok(if lanes.has(lane) { weight() } else { 0 });
                }
            }
        }
        Ok(0)
    }

    fn check_distinct(&self, file: &ShardFile, memory: usize) -> Result<()> {
        self.tiles(file).check_distinct(memory)
    }
}
