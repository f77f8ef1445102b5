//! Puts similar movers into one tile, and cuts the columns of each pattern into a rectangle for each tile.

use std::ops::Range;

use base::simd::prefetch;
use chess::bitboard::{beside, squares};
use chess::{Half, Slide, attacks};
use tiles::{LaneSet, Mover, Signature, TILE_LANES, Width};

use super::interner::{Interner, ranks_in};
use super::load::{Columns, Pattern};
use super::portion::Order;
use super::summary::{Bound, Minhash, least};
use crate::enumerate::parcel::MAX_COLUMNS;

/// Parents that differ only in the right to take en passant come with the same mover and parent.
/// There is one for each file, and one without the right.
const TWIN_PARENTS: u128 = 9;

/// The cells that some lanes of a tile have, which all follow one pattern.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub struct Rectangle {
    pub movers: LaneSet,
    pub pattern: u32,
}

pub struct Tile {
    /// The lanes in use.
    lanes: usize,
    rectangles: Range<usize>,
    /// At least the number of inputs that it meets.
    pub inputs: usize,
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
    rectangles: Vec<Rectangle>,
    pub patterns: Vec<Pattern>,
}

impl Arranged {
    /// If the rectangles would take more than `room` bytes, it gives about what they need.
    #[inline(always)]
    pub fn new(
        movers: Vec<Half>,
        minhashes: Vec<Minhash>,
        bounds: Vec<Bound>,
        columns: Columns,
        wanted: Order,
        room: usize,
    ) -> Result<Arranged, usize> {
        let order;
        let by_tile: Vec<&[u32]> = if wanted == Order::ByDiagram {
            order = order_by_placement(&movers, &minhashes);
            tiles_of_whole_placements(&order, &movers)
        } else {
            order = order_by_likeness(&movers, |id| minhashes[id]);
            order.chunks(TILE_LANES).collect()
        };
        let mut tiles: Vec<Tile> = by_tile.iter().map(|ids| empty_tile(ids, &bounds)).collect();
        drop((minhashes, bounds));
        let mut ranks = vec![0; movers.len()];
        let mut in_lanes = vec![Mover::default(); by_tile.len() * TILE_LANES];
        for (tile, ids) in by_tile.into_iter().enumerate() {
            for (rank, &id) in (tile * TILE_LANES..).zip(ids) {
                ranks[id as usize] = rank as u32;
                in_lanes[rank] = Mover(movers[id as usize]);
            }
        }
        let Columns { patterns, movers: numbers, ends } = columns;
        let unsorted = cut_by_tile(&numbers, &ends, &ranks, tiles.len(), room)?;
        drop((numbers, ends));
        let rectangles = sort_by_tile(unsorted, &patterns, &mut tiles);
        Ok(Arranged { mover_count: movers.len(), movers: in_lanes, tiles, rectangles, patterns })
    }

    /// Those of some tiles side by side. Unused lanes in between have no men.
    pub fn movers_of(&self, tiles: Range<usize>) -> &[Mover] {
        let last = tiles.end - 1;
        &self.movers[tiles.start * TILE_LANES..last * TILE_LANES + self.tiles[last].lanes]
    }

    /// Visits the lanes and the pattern of each rectangle of a tile. `fetch` is shown a pattern a
    /// little before its turn.
    #[inline(always)]
    pub fn each_rectangle<E>(
        &self,
        tile: usize,
        fetch: impl Fn(&Pattern),
        mut visit: impl FnMut(LaneSet, &Pattern) -> Result<(), E>,
    ) -> Result<(), E> {
        const AHEAD: usize = 6;
        let rectangles = &self.rectangles[self.tiles[tile].rectangles.clone()];
        for (index, rectangle) in rectangles.iter().enumerate() {
            if let Some(later) = rectangles.get(index + 2 * AHEAD) {
                prefetch(self.patterns.as_ptr().wrapping_add(later.pattern as usize));
                fetch(&self.patterns[rectangles[index + AHEAD].pattern as usize]);
            }
            visit(rectangle.movers, &self.patterns[rectangle.pattern as usize])?;
        }
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.movers[..])
            + size_of_val(&self.tiles[..])
            + size_of_val(&self.rectangles[..])
            + size_of_val(&self.patterns[..])
    }
}

/// The numbers of the movers, by signature, then by minhash, and then by how they reach into the
/// enemy's half. Movers that are alike in that have the same rows, and make the same captures.
#[inline(always)]
fn order_by_likeness(movers: &[Half], minhash_of: impl Fn(usize) -> Minhash) -> Vec<u32> {
    let key_and_id = |(id, mover): (usize, &Half)| {
        let men = Mover(*mover).men();
        // A minimum is mostly small, and a float keeps its leading digits however small it is.
        let [first, second] = minhash_of(id).map(|hash| (hash as f32).to_bits() << 4 >> 24);
        let likeness = Signature::of(&men).hash() & 0xffff_0000 | first << 8 | second;
        (u128::from(likeness) << u64::BITS | u128::from(reach_of(&men))) << u32::BITS | id as u128
    };
    let mut order: Vec<u128> = movers.iter().enumerate().map(key_and_id).collect();
    order.sort_unstable();
    order.into_iter().map(|entry| entry as u32).collect()
}

/// The ranks that a half occupies or attacks, in the order in which they matter to its enemies.
#[inline(always)]
fn reach_of(men: &Half) -> u64 {
    let mut attacked = beside(men.pawns()) << 8 | attacks::knights(men.knights());
    for slide in Slide::BOTH {
        squares(slide.men(men)).for_each(|from| attacked |= slide.attacks(from, men.all()));
    }
    let [.., on_4, on_5, on_6, on_7, on_8] = men.all().to_le_bytes();
    let [.., at_5, at_6, at_7, _] = attacked.to_le_bytes();
    u64::from_be_bytes([on_8, on_7, on_6, on_5, at_7, at_6, on_4, at_5])
}

/// As [`order_by_likeness`], with those together that differ only in their castling rights.
#[inline(always)]
fn order_by_placement(movers: &[Half], of_movers: &[Minhash]) -> Vec<u32> {
    let mut placements = Interner::new();
    let mut minhashes: Vec<Minhash> = Vec::new();
    let mut numbers = Vec::with_capacity(movers.len());
    for (&mover, &minhash) in movers.iter().zip(of_movers) {
        let placement = Mover(mover).placement().0;
        let number = placements.id(&placement, placement.quick_hash()) as usize;
        minhashes.resize(placements.len(), minhash);
        minhashes[number] = least(minhashes[number], minhash);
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

fn empty_tile(movers: &[u32], bounds: &[Bound]) -> Tile {
    let mut tile = Tile {
        lanes: movers.len(),
        rectangles: 0..0,
        inputs: 0,
        heaviest_parent: 0,
        ready_weight: 0,
    };
    for bound in movers.iter().filter_map(|&id| bounds.get(id as usize)) {
        tile.heaviest_parent = tile.heaviest_parent.max(bound.heaviest_parent);
        tile.ready_weight = tile.ready_weight.max(bound.ready_weight);
    }
    tile
}

/// A rectangle, and its tile.
type Unsorted = (Rectangle, u32);

/// The memory that rectangles take while they are sorted. By then, that of their columns is free.
pub fn bytes_to_arrange(rectangles: usize, columns: usize) -> usize {
    let sorted = rectangles * size_of::<Rectangle>();
    rectangles * size_of::<Unsorted>() + sorted.saturating_sub(columns * size_of::<u32>())
}

/// The movers of each pattern set their lanes in the masks of their tiles, and each mask that is in
/// use then makes a rectangle. A mover that comes twice starts another.
#[inline(always)]
fn cut_by_tile(
    movers: &[u32],
    ends: &[u32],
    ranks: &[u32],
    tiles: usize,
    room: usize,
) -> Result<Vec<Unsorted>, usize> {
    let mut rectangles = Vec::new();
    let mut masks = vec![LaneSet::NONE; tiles];
    let mut in_use = [0; MAX_COLUMNS];
    let mut start = 0;
    for (pattern, &end) in (0..).zip(ends) {
        let mut count = 0;
        for &mover in &movers[start..end as usize] {
            let rank = ranks[mover as usize];
            let tile = rank / TILE_LANES as u32;
            let lane = LaneSet::of(rank as usize % TILE_LANES);
            let mask = &mut masks[tile as usize];
            if (*mask & lane).any() {
                rectangles.push((Rectangle { movers: lane, pattern }, tile));
            }
            in_use[count % MAX_COLUMNS] = tile;
            count += usize::from(!mask.any());
            *mask |= lane;
        }
        rectangles.extend(in_use[..count].iter().map(|&tile| {
            (Rectangle { movers: std::mem::take(&mut masks[tile as usize]), pattern }, tile)
        }));
        start = end as usize;
        let bytes = bytes_to_arrange(rectangles.len(), movers.len());
        if bytes > room {
            return Err(bytes * movers.len() / start);
        }
    }
    Ok(rectangles)
}

/// A counting sort. It is stable, so the rectangles of a parcel, which share an input list, stay together.
#[inline(always)]
fn sort_by_tile(
    unsorted: Vec<Unsorted>,
    patterns: &[Pattern],
    tiles: &mut [Tile],
) -> Vec<Rectangle> {
    for &(rectangle, tile) in &unsorted {
        let tile = &mut tiles[tile as usize];
        tile.rectangles.end += 1;
        tile.inputs += patterns[rectangle.pattern as usize].lanes.count();
    }
    let mut start = 0;
    for tile in &mut *tiles {
        let count = tile.rectangles.end;
        tile.rectangles = start..start;
        start += count;
    }
    let mut sorted = vec![Rectangle::default(); unsorted.len()];
    for (rectangle, tile) in unsorted {
        let filled = &mut tiles[tile as usize].rectangles;
        sorted[filled.end] = rectangle;
        filled.end += 1;
    }
    sorted
}
