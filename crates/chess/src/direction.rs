//! The eight directions in which sliders and kings move.

use super::bitboard::Bitboard;
use super::{Half, Square, attacks};

/// The first four lead to higher squares, and the others are their opposites, in the same order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    North,
    East,
    NorthEast,
    NorthWest,
    South,
    West,
    SouthWest,
    SouthEast,
}

/// The two ways to slide. A queen has both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slide {
    Straight,
    Diagonal,
}

/// The files and ranks that one step in each direction advances by.
const STEPS: [(i32, i32); 8] =
    [(0, 1), (1, 0), (1, 1), (-1, 1), (0, -1), (-1, 0), (-1, -1), (1, -1)];

static RAYS: [[Bitboard; 64]; 8] = attacks::table!(8, [0; 64], |direction| {
    attacks::table!(64, 0, |from| attacks::ray(from, STEPS[direction].0, STEPS[direction].1, 0))
});

impl Direction {
    pub const ALL: [Direction; 8] = [
        Direction::North,
        Direction::East,
        Direction::NorthEast,
        Direction::NorthWest,
        Direction::South,
        Direction::West,
        Direction::SouthWest,
        Direction::SouthEast,
    ];

    #[inline(always)]
    pub fn opposite(self) -> Direction {
        Direction::ALL[self as usize ^ 4]
    }

    #[inline(always)]
    pub fn slide(self) -> Slide {
        if self as usize & 2 == 0 { Slide::Straight } else { Slide::Diagonal }
    }

    #[inline(always)]
    pub fn is_ascending(self) -> bool {
        (self as usize) < 4
    }

    /// The next square, which the caller knows to be on the board.
    #[inline(always)]
    pub fn next(self, square: Square) -> Square {
        let offset = [8i8, 1, 9, 7, -8, -1, -9, -7][self as usize];
        Square::new((square.index() as u8).wrapping_add_signed(offset))
    }

    /// The squares from `from` to the edge of the board, without it.
    #[inline(always)]
    pub fn to_edge(self, from: Square) -> Bitboard {
        RAYS[self as usize][from.index()]
    }

    /// The squares from `from` up to and with the first blocker.
    #[inline(always)]
    pub fn ray(self, from: Square, blockers: Bitboard) -> Bitboard {
        let whole = self.to_edge(from);
        // No ascending ray leaves h8 and no descending one a1, so they stand in for no blocker.
        let lowest = (whole & blockers | 1 << 63).trailing_zeros();
        let highest = (whole & blockers | 1).ilog2();
        let first = if self.is_ascending() { lowest } else { highest };
        whole & !self.to_edge(Square::new(first as u8))
    }
}

impl Slide {
    pub const BOTH: [Slide; 2] = [Slide::Straight, Slide::Diagonal];

    #[inline(always)]
    pub fn directions(self) -> [Direction; 4] {
        use Direction::*;
        match self {
            Slide::Straight => [North, East, South, West],
            Slide::Diagonal => [NorthEast, NorthWest, SouthWest, SouthEast],
        }
    }

    #[inline(always)]
    pub fn attacks(self, from: Square, occupied: Bitboard) -> Bitboard {
        match self {
            Slide::Straight => attacks::rook(from, occupied),
            Slide::Diagonal => attacks::bishop(from, occupied),
        }
    }

    /// The men of a half that slide this way.
    #[inline(always)]
    pub fn men(self, half: &Half) -> Bitboard {
        match self {
            Slide::Straight => half.straight(),
            Slide::Diagonal => half.diagonal(),
        }
    }
}
