//! Sets of squares, one bit each: a1 is bit 0 and h8 is bit 63.

use super::Square;

pub type Bitboard = u64;

pub const FILE_A: Bitboard = 0x0101_0101_0101_0101;
pub const FILE_H: Bitboard = FILE_A << 7;
pub const LIGHT_SQUARES: Bitboard = 0x55aa_55aa_55aa_55aa;
pub const BACK_RANKS: Bitboard = rank(0) | rank(7);

impl Square {
    #[inline(always)]
    #[doc(hidden)]
    pub const fn lowest(set: Bitboard) -> Square {
        Square::new(set.trailing_zeros() as u8)
    }

    #[inline(always)]
    #[doc(hidden)]
    pub const fn bit(self) -> Bitboard {
        1 << self.index()
    }
}

/// The rank with this index, counting from 0.
pub const fn rank(index: u8) -> Bitboard {
    0xff << (8 * index)
}

#[inline(always)]
pub const fn west(set: Bitboard) -> Bitboard {
    (set & !FILE_A) >> 1
}

#[inline(always)]
pub const fn east(set: Bitboard) -> Bitboard {
    (set & !FILE_H) << 1
}

/// The squares directly left and right of the set.
#[inline(always)]
pub const fn beside(set: Bitboard) -> Bitboard {
    west(set) | east(set)
}

#[inline(always)]
pub const fn several(set: Bitboard) -> bool {
    set & set.wrapping_sub(1) != 0
}

/// The squares of a set, from a1 upward.
#[inline(always)]
pub fn squares(set: Bitboard) -> Squares {
    Squares(set)
}

pub struct Squares(Bitboard);

impl Iterator for Squares {
    type Item = Square;

    #[inline(always)]
    fn next(&mut self) -> Option<Square> {
        if self.0 == 0 {
            return None;
        }
        let square = Square::lowest(self.0);
        self.0 &= self.0 - 1;
        Some(square)
    }
}
