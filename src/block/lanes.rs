//! Sets of a tile's lanes.

use crate::chess::bitboard::{Bitboard, squares};
use crate::chess::{Half, Square};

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
