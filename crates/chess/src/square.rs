//! One square of the board.

use std::fmt;

use base::error::{Error, Result};
use base::message::excerpt;

use super::Color;

/// A square of the board. It parses from and displays as its name, such as `e4`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Square(u8);

impl Square {
    /// The square on a file and a rank, both counted from 0, unless that is off the board.
    pub const fn from_coordinates(file: u8, rank: u8) -> Option<Square> {
        if file < 8 && rank < 8 { Some(Square::at(file, rank)) } else { None }
    }

    /// The square with the low six bits of `index`.
    #[inline(always)]
    #[doc(hidden)]
    pub const fn new(index: u8) -> Square {
        Square(index & 63)
    }

    #[inline(always)]
    #[doc(hidden)]
    pub const fn at(file: u8, rank: u8) -> Square {
        Square::new(rank * 8 + file)
    }

    #[doc(hidden)]
    pub fn parse(text: &[u8]) -> Option<Square> {
        match *text {
            [file @ b'a'..=b'h', rank @ b'1'..=b'8'] => Some(Square::at(file - b'a', rank - b'1')),
            _ => None,
        }
    }

    /// Masked again, so that tables of 64 need no bounds check.
    #[inline(always)]
    #[doc(hidden)]
    pub const fn index(self) -> usize {
        (self.0 & 63) as usize
    }

    /// The file, from 0 for a to 7 for h.
    #[inline(always)]
    pub const fn file(self) -> u8 {
        self.0 & 7
    }

    /// The rank, from 0 for the first to 7 for the eighth.
    #[inline(always)]
    pub const fn rank(self) -> u8 {
        self.0 >> 3
    }

    #[inline(always)]
    #[doc(hidden)]
    pub const fn back(self, steps: u8) -> Square {
        Square::new(self.0.wrapping_sub(steps))
    }

    #[inline(always)]
    #[doc(hidden)]
    pub const fn ahead(self, steps: u8) -> Square {
        Square::new(self.0.wrapping_add(steps))
    }

    /// Converts between the real square and the one `color` sees, in either direction.
    #[inline(always)]
    #[doc(hidden)]
    pub const fn seen_by(self, color: Color) -> Square {
        match color {
            Color::White => self,
            Color::Black => Square(self.0 ^ 56),
        }
    }

    #[doc(hidden)]
    pub const fn file_char(self) -> char {
        (b'a' + self.file()) as char
    }

    #[doc(hidden)]
    pub const fn rank_char(self) -> char {
        (b'1' + self.rank()) as char
    }
}

impl fmt::Display for Square {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.file_char(), self.rank_char())
    }
}

impl std::str::FromStr for Square {
    type Err = Error;

    fn from_str(text: &str) -> Result<Square> {
        let unknown = || Error::input(format!("\"{}\" is no square from a1 to h8", excerpt(text)));
        Square::parse(text.as_bytes()).ok_or_else(unknown)
    }
}
