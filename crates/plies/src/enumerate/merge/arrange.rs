//! Puts similar movers into one tile, and each tile's columns together.

use std::ops::Range;

use chess::Half;
use tiles::{Mover, Signature, TILE_LANES, Width};

use super::interner::{Interner, ranks_in};
use super::load::{Column, Minhash, Summary, least};

/// Parents that differ only in the right to take en passant come with the same mover and parent.
/// There is one for each file, and one without the right.
const TWIN_PARENTS: u128 = 9;

pub struct Tile {
    /// The lanes in use.
    lanes: usize,
    pub columns: Range<usize>,
    /// The cells of its columns.
    pub cells: usize,
    heaviest_parent: u64,
    ready_weight: u64,
}

impl Tile {
    /// The width that holds all its sums, if no opponent has more quiet moves that lead to it than these.
    ///
    /// The widest holds any: a parent reaches a position once at most, and a ply's weights add up
    /// to less than 2^128.
    pub fn width(&self, most_quiet_moves: u32) -> Width {
        if self.heaviest_parent.max(self.ready_weight) == u64::MAX {
            return Width::U128;
        }
        let from_parents =
            TWIN_PARENTS * u128::from(most_quiet_moves) * u128::from(self.heaviest_parent);
        Width::holding(
            from_parents.max(self.heaviest_parent.into()) + u128::from(self.ready_weight),
        )
    }
}

pub struct Arranged {
    pub mover_count: usize,
    /// As many for each tile as it could have lanes.
    movers: Vec<Mover>,
    pub tiles: Vec<Tile>,
    /// Each has its mover's lane in place of its number.
    pub columns: Vec<Column>,
}

impl Arranged {
    #[inline(always)]
    pub fn new(
        movers: Vec<Half>,
        summaries: Vec<Summary>,
        columns: Vec<Column>,
        joins_diagrams: bool,
    ) -> Arranged {
        let order;
        let by_tile: Vec<&[u32]> = if joins_diagrams {
            order = order_by_placement(&movers, &summaries);
            tiles_of_whole_placements(&order, &movers)
        } else {
            order = order_by_likeness(&movers, |id| summaries[id].minhash);
            order.chunks(TILE_LANES).collect()
        };
        let mut tiles: Vec<Tile> = by_tile.iter().map(|ids| empty_tile(ids, &summaries)).collect();
        drop(summaries);
        let mut ranks = vec![0; movers.len()];
        let mut in_lanes = vec![Mover::default(); by_tile.len() * TILE_LANES];
        for (tile, ids) in by_tile.into_iter().enumerate() {
            for (rank, &id) in (tile * TILE_LANES..).zip(ids) {
                ranks[id as usize] = rank as u32;
                in_lanes[rank] = Mover(movers[id as usize]);
            }
        }
        let columns = sort_by_tile(columns, &ranks, &mut tiles);
        Arranged { mover_count: movers.len(), movers: in_lanes, tiles, columns }
    }

    pub fn movers_of(&self, tile: usize) -> &[Mover] {
        &self.movers[tile * TILE_LANES..][..self.tiles[tile].lanes]
    }

    pub fn columns_of(&self, tile: usize) -> &[Column] {
        &self.columns[self.tiles[tile].columns.clone()]
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.movers[..])
            + size_of_val(&self.tiles[..])
            + size_of_val(&self.columns[..])
    }
}

/// The numbers of the movers, by signature, then by minhash, and then by their most advanced men.
#[inline(always)]
fn order_by_likeness(movers: &[Half], minhash_of: impl Fn(usize) -> Minhash) -> Vec<u32> {
    let key_and_id = |(id, mover): (usize, &Half)| {
        let men = Mover(*mover).men();
        // A minimum is mostly small, and a float keeps its leading digits however small it is.
        let [first, second] = minhash_of(id).map(|hash| (hash as f32).to_bits() << 4 >> 16);
        let likeness =
            u64::from(Signature::of(&men).hash() >> 16) << 32 | u64::from(first << 16 | second);
        (u128::from(likeness) << 48 | u128::from(men.all() >> 16)) << u32::BITS | id as u128
    };
    let mut order: Vec<u128> = movers.iter().enumerate().map(key_and_id).collect();
    order.sort_unstable();
    order.into_iter().map(|entry| entry as u32).collect()
}

/// The same, with those together that differ only in their castling rights.
#[inline(always)]
fn order_by_placement(movers: &[Half], summaries: &[Summary]) -> Vec<u32> {
    let mut placements = Interner::new();
    let mut minhashes: Vec<Minhash> = Vec::new();
    let mut numbers = Vec::with_capacity(movers.len());
    for (&mover, summary) in movers.iter().zip(summaries) {
        let placement = Mover(mover).placement().0;
        let number = placements.id(&placement, placement.quick_hash()) as usize;
        minhashes.resize(placements.len(), summary.minhash);
        minhashes[number] = least(minhashes[number], summary.minhash);
        numbers.push(number as u32);
    }
    let ranks =
        ranks_in(order_by_likeness(&placements.into_halves(), |it| minhashes[it]).into_iter());
    let rank_and_id =
        |(id, &number): (u64, &u32)| u64::from(ranks[number as usize]) << u32::BITS | id;
    let mut order: Vec<u64> = (0..).zip(&numbers).map(rank_and_id).collect();
    order.sort_unstable();
    order.into_iter().map(|entry| entry as u32).collect()
}

fn tiles_of_whole_placements<'a>(mut order: &'a [u32], movers: &[Half]) -> Vec<&'a [u32]> {
    let placement = |id: u32| Mover(movers[id as usize]).placement();
    let mut tiles = Vec::new();
    while order.len() > TILE_LANES {
        let next = placement(order[TILE_LANES]);
        let cut_off =
            order[..TILE_LANES].iter().rev().take_while(|&&id| placement(id) == next).count();
        let tile;
        (tile, order) = order.split_at(TILE_LANES - cut_off);
        tiles.push(tile);
    }
    tiles.extend((!order.is_empty()).then_some(order));
    tiles
}

fn empty_tile(movers: &[u32], summaries: &[Summary]) -> Tile {
    let mut tile =
        Tile { lanes: movers.len(), columns: 0..0, cells: 0, heaviest_parent: 0, ready_weight: 0 };
    for summary in movers.iter().map(|&id| &summaries[id as usize]) {
        tile.heaviest_parent = tile.heaviest_parent.max(summary.heaviest_parent);
        tile.ready_weight = tile.ready_weight.max(summary.ready_weight);
    }
    tile
}

/// A counting sort. It is stable, so the columns of a parcel, which share an input list, stay together.
#[inline(always)]
fn sort_by_tile(mut columns: Vec<Column>, ranks: &[u32], tiles: &mut [Tile]) -> Vec<Column> {
    for column in &mut columns {
        column.mover = ranks[column.mover as usize];
        let tile = &mut tiles[column.mover as usize / TILE_LANES];
        tile.columns.end += 1;
        tile.cells += column.lanes.count();
    }
    let mut start = 0;
    for tile in &mut *tiles {
        let count = tile.columns.end;
        tile.columns = start..start;
        start += count;
    }
    let mut sorted = vec![Column::default(); columns.len()];
    for column in columns {
        let filled = &mut tiles[column.mover as usize / TILE_LANES].columns;
        sorted[filled.end] = Column { mover: column.mover % TILE_LANES as u32, ..column };
        filled.end += 1;
    }
    sorted
}
