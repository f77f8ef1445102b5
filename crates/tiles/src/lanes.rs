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

/// What a set of lanes can do, however many there are.
pub trait Lanes:
    Copy
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + Not<Output = Self>
    + BitAndAssign
    + BitOrAssign
{
    const NONE: Self;
    const ALL: Self;

    fn insert(&mut self, lane: usize);
    fn any(self) -> bool;
    /// These lanes or none, without a branch.
    fn when(self, condition: bool) -> Self;
}

impl Lanes for LaneSet {
    const NONE: LaneSet = LaneSet::NONE;
    const ALL: LaneSet = LaneSet::ALL;

    #[inline(always)]
    fn insert(&mut self, lane: usize) {
        *self |= LaneSet::of(lane);
    }

    #[inline(always)]
    fn any(self) -> bool {
        LaneSet::any(self)
    }

    #[inline(always)]
    fn when(self, condition: bool) -> LaneSet {
        LaneSet::when(self, condition)
    }
}

/// The lanes that have a kind of man on each square.
#[derive(Clone, Copy)]
pub struct LanePlane<L = LaneSet> {
    lanes: [L; 64],
    /// The squares on which any lane has one.
    pub used: Bitboard,
}

impl<L: Lanes> LanePlane<L> {
    pub const EMPTY: Self = LanePlane { lanes: [L::NONE; 64], used: 0 };

    /// With a half to a lane. Lanes beyond the last half hold anything.
    #[inline(always)]
    pub fn of(halves: &[Half], men: impl Fn(&Half) -> Bitboard) -> Self {
        let mut plane = Self::EMPTY;
        let shared = halves.iter().fold(!0, |shared, half| shared & men(half));
        for square in squares(shared) {
            plane.lanes[square.index()] = L::ALL;
        }
        for (lane, half) in halves.iter().enumerate() {
            plane.used |= men(half);
            for square in squares(men(half) & !shared) {
                plane.lanes[square.index()].insert(lane);
            }
        }
        plane
    }

    #[inline(always)]
    pub fn at(&self, square: Square) -> L {
        self.lanes[square.index()]
    }

    /// The lanes that have such a man on any of the squares.
    #[inline(always)]
    pub fn on(&self, set: Bitboard) -> L {
        squares(set & self.used).fold(L::NONE, |lanes, square| lanes | self.at(square))
    }

    /// The lanes that have such men on more than one of the squares.
    #[inline(always)]
    pub fn on_several(&self, set: Bitboard) -> L {
        let mut any = L::NONE;
        let mut several = L::NONE;
        for square in squares(set & self.used) {
            several |= any & self.at(square);
            any |= self.at(square);
        }
        several
    }
}
