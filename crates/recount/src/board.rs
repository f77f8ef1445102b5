//! Squares, and the lines between them.

/// A bit for each square, from a1 = 0 and h1 = 7 to h8 = 63.
pub type Squares = u64;

pub const FILE_A: Squares = 0x0101_0101_0101_0101;
pub const FIRST_RANK: Squares = 0xff;
pub const END_RANKS: Squares = 0xff00_0000_0000_00ff;

pub fn each(mut set: Squares) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let square = (set != 0).then(|| set.trailing_zeros() as usize % 64)?;
        set &= set - 1;
        Some(square)
    })
}

/// The squares to the left and to the right of some squares.
pub fn beside(set: Squares) -> Squares {
    (set & !FILE_A) >> 1 | (set << 1) & !FILE_A
}

/// Some squares, and all that touch them.
pub fn around(set: Squares) -> Squares {
    let row = set | beside(set);
    row | row << 8 | row >> 8
}

/// Which way a side's pawns go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Facing {
    Up,
    Down,
}

impl Facing {
    pub fn ahead(self, set: Squares) -> Squares {
        if self == Facing::Up { set << 8 } else { set >> 8 }
    }

    /// The side's own rank of this number, from 0.
    pub fn rank(self, number: usize) -> Squares {
        FIRST_RANK << (8 * if self == Facing::Up { number } else { 7 - number })
    }
}

/// The directions of a bishop and then of a rook, as steps of file and rank. Every other one goes
/// toward higher squares.
const DIRECTIONS: [(i32, i32); 8] =
    [(1, 1), (-1, -1), (-1, 1), (1, -1), (0, 1), (0, -1), (1, 0), (-1, 0)];

pub struct Lines {
    rays: [[Squares; 8]; 64],
    /// Empty for squares that share no line.
    pub between: [[Squares; 64]; 64],
    pub knight: [Squares; 64],
}

pub static LINES: Lines = {
    let mut lines = Lines { rays: [[0; 8]; 64], between: [[0; 64]; 64], knight: [0; 64] };
    let mut pair = 0;
    while pair < 64 * 64 {
        let (from, to) = (pair / 64, pair % 64);
        let files = (to % 8) as i32 - (from % 8) as i32;
        let ranks = (to / 8) as i32 - (from / 8) as i32;
        if (files * ranks).abs() == 2 {
            lines.knight[from] |= 1 << to;
        }
        // The same loop serves to walk each ray once.
        if to < DIRECTIONS.len() {
            let (right, up) = DIRECTIONS[to];
            let mut file = (from % 8) as i32 + right;
            let mut rank = (from / 8) as i32 + up;
            while 0 <= file && file < 8 && 0 <= rank && rank < 8 {
                let square = (8 * rank + file) as usize;
                lines.between[from][square] = lines.rays[from][to];
                lines.rays[from][to] |= 1 << square;
                file += right;
                rank += up;
            }
        }
        pair += 1;
    }
    lines
};

/// What a bishop attacks, up to and with the first of `men` in each direction.
#[inline(always)]
pub fn diagonals(from: usize, men: Squares) -> Squares {
    line(from, 0, men) | line(from, 2, men)
}

/// The same for a rook.
#[inline(always)]
pub fn straights(from: usize, men: Squares) -> Squares {
    line(from, 4, men) | line(from, 6, men)
}

#[inline(always)]
fn line(from: usize, direction: usize, men: Squares) -> Squares {
    let up = LINES.rays[from][direction];
    let down = LINES.rays[from][direction + 1];
    let to_lowest_above = (up & men) ^ (up & men).wrapping_sub(1);
    let from_highest_below = Squares::MAX << (down & men | 1).ilog2();
    up & to_lowest_above | down & from_highest_below
}
