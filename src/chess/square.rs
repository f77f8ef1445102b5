//! One square of the board.

use std::fmt;

use super::Color;
use super::bitboard::Bitboard;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Square(u8);

impl Square {
    /// The square with the low six bits of `index`.
    #[inline(always)]
    pub const fn new(index: u8) -> Square {
        Square(index & 63)
    }

    #[inline(always)]
    pub const fn at(file: u8, rank: u8) -> Square {
        Square::new(rank * 8 + file)
    }

    #[inline(always)]
    pub const fn lowest(set: Bitboard) -> Square {
        Square::new(set.trailing_zeros() as u8)
    }

    /// The set must not be empty.
    #[inline(always)]
    pub const fn highest(set: Bitboard) -> Square {
        Square::new(63u8.wrapping_sub(set.leading_zeros() as u8))
    }

    pub fn parse(text: &[u8]) -> Option<Square> {
        match *text {
            [file @ b'a'..=b'h', rank @ b'1'..=b'8'] => Some(Square::at(file - b'a', rank - b'1')),
            _ => None,
        }
    }

    /// Masked again, so that tables of 64 need no bounds check.
    #[inline(always)]
    pub const fn index(self) -> usize {
        (self.0 & 63) as usize
    }

    #[inline(always)]
    pub const fn bit(self) -> Bitboard {
        1 << self.index()
    }

    #[inline(always)]
    pub const fn file(self) -> u8 {
        self.0 & 7
    }

    #[inline(always)]
    pub const fn rank(self) -> u8 {
        self.0 >> 3
    }

    #[inline(always)]
    pub const fn back(self, steps: u8) -> Square {
        Square::new(self.0.wrapping_sub(steps))
    }

    #[inline(always)]
    pub const fn ahead(self, steps: u8) -> Square {
        Square::new(self.0.wrapping_add(steps))
    }

    /// Converts between the real square and the one `color` sees, in either direction.
    #[inline(always)]
    pub const fn seen_by(self, color: Color) -> Square {
        match color {
            Color::White => self,
            Color::Black => Square(self.0 ^ 56),
        }
    }

    pub const fn file_char(self) -> char {
        (b'a' + self.file()) as char
    }

    pub const fn rank_char(self) -> char {
        (b'1' + self.rank()) as char
    }
}

impl fmt::Display for Square {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.file_char(), self.rank_char())
    }
}
