//! Puts similar movers into one tile.

use std::ops::Range;

use chess::bitboard::{beside, squares};
use chess::{Half, Slide, attacks};
use tiles::{Mover, OrderKey, Signature, TILE_LANES, Width};

use super::interner::{Interner, ranks_in};
use super::load::Columns;
use super::portion::Order;
use super::rectangles::Rectangles;
use super::summary::{Bound, Minhash, least};

/// Parents that differ only in the right to take en passant come with the same mover and parent.
/// There is one for each file, and one without the right.
const TWIN_PARENTS: u128 = 9;

pub struct Tile {
    /// The lanes in use.
    lanes: usize,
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
    pub rectangles: Rectangles,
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
            order = order_by_likeness(&movers, &minhashes, wanted);
            order.chunks(TILE_LANES).collect()
        };
        let tiles: Vec<Tile> = by_tile.iter().map(|ids| empty_tile(ids, &bounds)).collect();
        drop((minhashes, bounds));
        let mut ranks = vec![0; movers.len()];
        let mut in_lanes = vec![Mover::default(); by_tile.len() * TILE_LANES];
        for (tile, ids) in by_tile.into_iter().enumerate() {
            for (rank, &id) in (tile * TILE_LANES..).zip(ids) {
                ranks[id as usize] = rank as u32;
                in_lanes[rank] = Mover(movers[id as usize]);
            }
        }
        let rectangles = Rectangles::new(columns, &ranks, tiles.len(), room)?;
        Ok(Arranged { mover_count: movers.len(), movers: in_lanes, tiles, rectangles })
    }

    /// Those of some tiles side by side. Unused lanes in between have no men.
    pub fn movers_of(&self, tiles: Range<usize>) -> &[Mover] {
        let last = tiles.end - 1;
        &self.movers[tiles.start * TILE_LANES..last * TILE_LANES + self.tiles[last].lanes]
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.movers[..]) + size_of_val(&self.tiles[..]) + self.rectangles.bytes()
    }
}

/// The numbers of the movers, by signature and then by minhash, so that neighbours have the same rows.
///
/// Movers that will move go next by how they reach into the enemy's half, and so make the same
/// captures. The others keep the order in which parcels bring them, which makes fewer rectangles.
#[inline(always)]
fn order_by_likeness(movers: &[Half], minhashes: &[Minhash], wanted: Order) -> Vec<u32> {
    let key_and_id = |(id, mover): (usize, &Half)| {
        let men = Mover(*mover).men();
        // A minimum is mostly small, and a float keeps its leading digits however small it is.
        let [first, second] = minhashes[id].map(|hash| (hash as f32).to_bits() << 4 >> 24);
        let signature = Signature::of(&men);
        let likeness = signature.hash() & 0xffff_0000 | first << 8 | second;
        let rest = match wanted {
            Order::AsStored | Order::ForKernel => reach_of(&men),
            // The king's square, and nearly all of the occupied squares.
            Order::Any | Order::ByDiagram => {
                (OrderKey::new(signature, men.king(), men.all()).0 >> 6) as u64
            }
        };
        (u128::from(likeness) << u64::BITS | u128::from(rest)) << u32::BITS | id as u128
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
    let order = order_by_likeness(&placements.into_halves(), &minhashes, Order::ByDiagram);
    let ranks = ranks_in(order.into_iter());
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
    let mut tile = Tile { lanes: movers.len(), heaviest_parent: 0, ready_weight: 0 };
    for bound in movers.iter().filter_map(|&id| bounds.get(id as usize)) {
        tile.heaviest_parent = tile.heaviest_parent.max(bound.heaviest_parent);
        tile.ready_weight = tile.ready_weight.max(bound.ready_weight);
    }
    tile
}
