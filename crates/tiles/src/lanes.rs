//! Sets of a tile's lanes.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not};

use chess::bitboard::{Bitboard, squares};
use chess::{Half, Square};

pub const TILE_LANES: usize = 64;

/// A set of a tile's lanes, one bit each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct LaneSet(pub u64);

impl LaneSet {
    pub const NONE: LaneSet = LaneSet(0);
    pub const ALL: LaneSet = LaneSet(u64::MAX);

    #[inline(always)]
    pub fn of(lane: usize) -> LaneSet {
        LaneSet(1 << lane)
    }

    #[inline(always)]
    pub fn first(count: usize) -> LaneSet {
        LaneSet(!u64::MAX.unbounded_shl(count as u32))
    }

    #[inline(always)]
    pub fn union(sets: impl IntoIterator<Item = LaneSet>) -> LaneSet {
        sets.into_iter().fold(LaneSet::NONE, BitOr::bitor)
    }

    /// The lanes whose items pass a test.
    #[inline(always)]
    pub fn having<T>(items: &[T], test: impl Fn(&T) -> bool) -> LaneSet {
        LaneSet::union(
            items.iter().enumerate().map(|(lane, item)| LaneSet::of(lane).when(test(item))),
        )
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        self.0 != 0
    }

    #[inline(always)]
    pub fn has(self, lane: usize) -> bool {
        self.0 >> lane & 1 == 1
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    #[inline(always)]
    pub fn lowest(self) -> usize {
        self.0.trailing_zeros() as usize
    }

    /// How many of the lanes come before this one.
    #[inline(always)]
    pub fn place_of(self, lane: usize) -> usize {
        (self.0 & ((1 << lane) - 1)).count_ones() as usize
    }

    /// These lanes or none, without a branch.
    #[inline(always)]
    pub fn when(self, condition: bool) -> LaneSet {
        LaneSet(self.0 * u64::from(condition))
    }

    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = usize> {
        squares(self.0).map(Square::index)
    }
}

macro_rules! operator {
    ($name:ident $method:ident, $assigning:ident $assign:ident) => {
        impl $name for LaneSet {
            type Output = LaneSet;

            #[inline(always)]
            fn $method(self, other: LaneSet) -> LaneSet {
                LaneSet(self.0.$method(other.0))
            }
        }

        impl $assigning for LaneSet {
            #[inline(always)]
            fn $assign(&mut self, other: LaneSet) {
                self.0.$assign(other.0);
            }
        }
    };
}

operator!(BitAnd bitand, BitAndAssign bitand_assign);
operator!(BitOr bitor, BitOrAssign bitor_assign);

impl Not for LaneSet {
    type Output = LaneSet;

    #[inline(always)]
    fn not(self) -> LaneSet {
        LaneSet(!self.0)
    }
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
    let low_halves = u64::MAX / ((1 << SIDE) + 1);
    for square in sets.chunks_exact_mut(2 * SIDE) {
        let (upper, lower) = square.split_at_mut(SIDE);
        for (upper, lower) in upper.iter_mut().zip(lower) {
            let differing = (upper.0 >> SIDE ^ lower.0) & low_halves;
            upper.0 ^= differing << SIDE;
            lower.0 ^= differing;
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
    pub const EMPTY: LanePlane = LanePlane { lanes: [LaneSet::NONE; 64], used: 0 };

    /// With a half to a lane. Lanes beyond the last half hold anything.
    #[inline(always)]
    pub fn of(halves: &[Half], men: impl Fn(&Half) -> Bitboard) -> LanePlane {
        let mut plane = LanePlane::EMPTY;
        let shared = halves.iter().fold(!0, |shared, half| shared & men(half));
        for square in squares(shared) {
            plane.lanes[square.index()] = LaneSet::ALL;
        }
        for (lane, half) in halves.iter().enumerate() {
            plane.used |= men(half);
            for square in squares(men(half) & !shared) {
                plane.lanes[square.index()] |= LaneSet::of(lane);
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
        squares(set & self.used).fold(LaneSet::NONE, |lanes, square| lanes | self.at(square))
    }

    /// The lanes that have such men on more than one of the squares.
    #[inline(always)]
    pub fn on_several(&self, set: Bitboard) -> LaneSet {
        let mut any = LaneSet::NONE;
        let mut several = LaneSet::NONE;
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
        let sets = [0; TILE_LANES].map(|_| LaneSet(rng.u64(..)));
        let mut transposed = sets;
        transpose(&mut transposed);
        for (place, set) in sets.into_iter().enumerate() {
            assert!((0..TILE_LANES).all(|lane| set.has(lane) == transposed[lane].has(place)));
        }
    }
}
