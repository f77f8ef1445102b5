//! Puts similar groups into one tile, and each tile's records together.

use std::ops::Range;

use chess::Half;
use tiles::{Class, Group, TILE_LANES, Width};

use super::interner::ranks_in;
use super::load::{Record, Summary};

/// Parents that differ only in the right to take en passant come with the same group and mover.
/// There is one for each file, and one without the right.
const TWIN_PARENTS: u128 = 9;

pub struct Tile {
    pub records: Range<usize>,
    /// The cells of its records.
    pub cells: usize,
    heaviest_parent: u64,
    ready_weight: u64,
}

impl Tile {
    /// The width that holds all its sums, if no member has more steps that lead to it than these.
    ///
    /// The widest holds any: a parent reaches a position once at most, and a ply's weights add up
    /// to less than 2^128.
    pub fn width(&self, most_steps: u32) -> Width {
        if self.heaviest_parent.max(self.ready_weight) == u64::MAX {
            return Width::U128;
        }
        let from_parents = TWIN_PARENTS * u128::from(most_steps) * u128::from(self.heaviest_parent);
        Width::holding(
            from_parents.max(self.heaviest_parent.into()) + u128::from(self.ready_weight),
        )
    }
}

pub struct Arranged {
    pub groups: Vec<Group>,
    pub tiles: Vec<Tile>,
    /// Each has its group's lane in place of its number.
    pub records: Vec<Record>,
}

impl Arranged {
    #[inline(always)]
    pub fn new(groups: Vec<Half>, summaries: Vec<Summary>, records: Vec<Record>) -> Arranged {
        let order = order_by_likeness(&groups, &summaries);
        let mut tiles: Vec<Tile> =
            order.chunks(TILE_LANES).map(|ids| empty_tile(ids, &summaries)).collect();
        drop(summaries);
        let groups = order.iter().map(|&id| Group(groups[id as usize])).collect();
        let ranks = ranks_in(order.into_iter());
        let records = sort_by_tile(records, &ranks, &mut tiles);
        Arranged { groups, tiles, records }
    }

    pub fn groups_of(&self, tile: usize) -> &[Group] {
        let rest = &self.groups[tile * TILE_LANES..];
        &rest[..rest.len().min(TILE_LANES)]
    }

    pub fn records_of(&self, tile: usize) -> &[Record] {
        &self.records[self.tiles[tile].records.clone()]
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.groups[..])
            + size_of_val(&self.tiles[..])
            + size_of_val(&self.records[..])
    }
}

/// The numbers of the groups, by class, then by minhash, and then by their most advanced men.
#[inline(always)]
fn order_by_likeness(groups: &[Half], summaries: &[Summary]) -> Vec<u32> {
    let key_and_id = |(id, (group, summary)): (usize, (&Half, &Summary))| {
        let men = Group(*group).men();
        // A minimum is mostly small, and a float keeps its leading digits however small it is.
        let [first, second] = summary.minhash.map(|hash| (hash as f32).to_bits() << 4 >> 16);
        let likeness =
            u64::from(Class::of(&men).hash() >> 16) << 32 | u64::from(first << 16 | second);
        (u128::from(likeness) << 48 | u128::from(men.all() >> 16)) << u32::BITS | id as u128
    };
    let mut order: Vec<u128> = groups.iter().zip(summaries).enumerate().map(key_and_id).collect();
    order.sort_unstable();
    order.into_iter().map(|entry| entry as u32).collect()
}

fn empty_tile(groups: &[u32], summaries: &[Summary]) -> Tile {
    let mut tile = Tile { records: 0..0, cells: 0, heaviest_parent: 0, ready_weight: 0 };
    for summary in groups.iter().map(|&id| &summaries[id as usize]) {
        tile.heaviest_parent = tile.heaviest_parent.max(summary.heaviest_parent);
        tile.ready_weight = tile.ready_weight.max(summary.ready_weight);
    }
    tile
}

/// A counting sort. It is stable, so the records of a parcel, which share a roster, stay together.
#[inline(always)]
fn sort_by_tile(mut records: Vec<Record>, ranks: &[u32], tiles: &mut [Tile]) -> Vec<Record> {
    for record in &mut records {
        record.group = ranks[record.group as usize];
        let tile = &mut tiles[record.group as usize / TILE_LANES];
        tile.records.end += 1;
        tile.cells += record.lanes.count_ones() as usize;
    }
    let mut start = 0;
    for tile in &mut *tiles {
        let count = tile.records.end;
        tile.records = start..start;
        start += count;
    }
    let mut sorted = vec![Record::default(); records.len()];
    for record in records {
        let filled = &mut tiles[record.group as usize / TILE_LANES].records;
        sorted[filled.end] = Record { group: record.group % TILE_LANES as u32, ..record };
        filled.end += 1;
    }
    sorted
}
