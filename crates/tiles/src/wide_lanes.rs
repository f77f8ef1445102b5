//! The lanes of several tiles side by side. Where a position is only a bit or two, one vector
//! instruction serves them all.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not};

use super::lanes::{LaneSet, Lanes, TILE_LANES};

#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct WideLanes(pub [LaneSet; WideLanes::TILES]);

impl WideLanes {
    pub const TILES: usize = 4;

    #[inline(always)]
    pub fn count(self) -> usize {
        let mut count = 0;
        for lanes in self.0 {
            count += lanes.count();
        }
        count
    }

    /// A bit for each tile that has any lane.
    #[inline(always)]
    pub fn tiles(self) -> u8 {
        self.0.iter().rev().fold(0, |tiles, lanes| tiles << 1 | u8::from(lanes.any()))
    }
}

impl Lanes for WideLanes {
    const NONE: WideLanes = WideLanes([LaneSet::NONE; WideLanes::TILES]);
    const ALL: WideLanes = WideLanes([LaneSet::ALL; WideLanes::TILES]);

    #[inline(always)]
    fn insert(&mut self, lane: usize) {
        self.0[lane / TILE_LANES] |= LaneSet::of(lane % TILE_LANES);
    }

    #[inline(always)]
    fn any(self) -> bool {
        let mut union = LaneSet::NONE;
        for lanes in self.0 {
            union |= lanes;
        }
        union.any()
    }

    #[inline(always)]
    fn when(self, condition: bool) -> WideLanes {
        self & WideLanes([LaneSet(u64::from(condition).wrapping_neg()); WideLanes::TILES])
    }
}

macro_rules! operator {
    ($name:ident $method:ident, $assigning:ident $assign:ident) => {
        impl $name for WideLanes {
            type Output = WideLanes;

            #[inline(always)]
            fn $method(mut self, other: WideLanes) -> WideLanes {
                for tile in 0..WideLanes::TILES {
                    self.0[tile].$assign(other.0[tile]);
                }
                self
            }
        }

        impl $assigning for WideLanes {
            #[inline(always)]
            fn $assign(&mut self, other: WideLanes) {
                *self = self.$method(other);
            }
        }
    };
}

operator!(BitAnd bitand, BitAndAssign bitand_assign);
operator!(BitOr bitor, BitOrAssign bitor_assign);

impl Not for WideLanes {
    type Output = WideLanes;

    #[inline(always)]
    fn not(mut self) -> WideLanes {
        for lanes in &mut self.0 {
            *lanes = !*lanes;
        }
        self
    }
}
