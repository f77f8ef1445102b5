//! Sets of a tile's lanes.

use chess::bitboard::{Bitboard, squares};
use chess::{Half, Square};

pub const TILE_LANES: usize = 64;

/// A set of a tile's lanes, one bit each.
pub type LaneSet = u64;

#[inline(always)]
pub fn lanes_of(set: LaneSet) -> impl Iterator<Item = usize> {
    squares(set).map(Square::index)
}

/// The first `count` lanes.
#[inline(always)]
pub fn first_lanes(count: usize) -> LaneSet {
    !LaneSet::MAX.unbounded_shl(count as u32)
}

/// How many lanes of a set come before this one.
#[inline(always)]
pub fn place_in(set: LaneSet, lane: usize) -> usize {
    (set & ((1 << lane) - 1)).count_ones() as usize
}

/// Transposes 64 x 64 bits, by swapping the off-diagonal quarters of ever smaller squares.
#[inline(always)]
pub fn transpose(sets: &mut [LaneSet; TILE_LANES]) {
    swap_quarters::<32>(sets);
    swap_quarters::<16>(sets);
    swap_quarters::<8>(sets);
    swap_quarters::<4>(sets);
    swap_quarters::<2>(sets);
    swap_quarters::<1>(sets);
}

#[inline(always)]
fn swap_quarters<const SIDE: usize>(sets: &mut [LaneSet; TILE_LANES]) {
    // Runs of `SIDE` ones and `SIDE` zeros.
    let low_halves = LaneSet::MAX / ((1 << SIDE) + 1);
    for square in sets.chunks_exact_mut(2 * SIDE) {
        let (upper, lower) = square.split_at_mut(SIDE);
        for (upper, lower) in upper.iter_mut().zip(lower) {
            let differing = (*upper >> SIDE ^ *lower) & low_halves;
            *upper ^= differing << SIDE;
            *lower ^= differing;
        }
    }
}

/// The lanes that have a kind of man on each square.
#[derive(Clone, Copy)]
pub struct LanePlane {
    lanes: [LaneSet; 64],
    /// The squares on which any lane has one.
    pub used: Bitboard,
}

impl LanePlane {
    pub const EMPTY: LanePlane = LanePlane { lanes: [0; 64], used: 0 };

    /// With a half to a lane. Lanes beyond the last half hold anything.
    #[inline(always)]
    pub fn of(halves: &[Half], men: impl Fn(&Half) -> Bitboard) -> LanePlane {
        let mut plane = LanePlane::EMPTY;
        let shared = halves.iter().fold(!0, |shared, half| shared & men(half));
        for square in squares(shared) {
            plane.lanes[square.index()] = LaneSet::MAX;
        }
        for (lane, half) in halves.iter().enumerate() {
            plane.used |= men(half);
            for square in squares(men(half) & !shared) {
                plane.lanes[square.index()] |= 1 << lane;
            }
        }
        plane
    }

    #[inline(always)]
    pub fn at(&self, square: Square) -> LaneSet {
        self.lanes[square.index()]
    }

    /// The lanes that have such a man on any of the squares.
    #[inline(always)]
    pub fn on(&self, set: Bitboard) -> LaneSet {
        squares(set & self.used).fold(0, |lanes, square| lanes | self.at(square))
    }

    /// The lanes that have such men on more than one of the squares.
    #[inline(always)]
    pub fn on_several(&self, set: Bitboard) -> LaneSet {
        let mut any = 0;
        let mut several = 0;
        for square in squares(set & self.used) {
            several |= any & self.at(square);
            any |= self.at(square);
        }
        several
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn transposing_swaps_each_bits_set_and_lane() {
        let mut rng = fastrand::Rng::with_seed(1);
        let sets = [0; TILE_LANES].map(|_| rng.u64(..));
        let mut transposed = sets;
        transpose(&mut transposed);
        for (place, set) in sets.into_iter().enumerate() {
            assert!((0..TILE_LANES).all(|lane| set >> lane & 1 == transposed[lane] >> place & 1));
        }
    }
}
