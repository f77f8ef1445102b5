//! Sets of squares, one for each column, turned into sets of columns, one for each square.

use crate::board::{Squares, each};
use crate::side::Side;

/// For each square, the columns that have some man there.
pub struct Planes {
    bits: Vec<u64>,
    /// For each word, the squares that have any of its columns.
    squares: Vec<Squares>,
    /// The squares that have any column at all.
    pub used: Squares,
}

impl Planes {
    pub fn new(columns: &[Side], mut squares_of: impl FnMut(&Side) -> Squares) -> Planes {
        let words = columns.len().div_ceil(64);
        let mut planes = Planes { bits: vec![0; 64 * words], squares: vec![0; words], used: 0 };
        for (word, columns) in columns.chunks(64).enumerate() {
            let mut block = [0; 64];
            for (squares, column) in block.iter_mut().zip(columns) {
                *squares = squares_of(column);
                planes.squares[word] |= *squares;
            }
            transpose(&mut block);
            for square in each(planes.squares[word]) {
                planes.bits[square * words + word] = block[square];
            }
            planes.used |= planes.squares[word];
        }
        planes
    }

    #[inline(always)]
    pub fn squares_of(&self, word: u32) -> Squares {
        self.squares[word as usize]
    }

    #[inline(always)]
    pub fn at(&self, square: usize, word: u32) -> u64 {
        self.bits[square * self.squares.len() + word as usize]
    }

    #[inline(always)]
    pub fn of_square(&self, square: usize) -> &[u64] {
        &self.bits[square * self.squares.len()..][..self.squares.len()]
    }

    /// As [`Planes::on`], for one or two squares and any word. It takes no branch.
    #[inline(always)]
    pub fn on_two(&self, squares: Squares) -> impl Fn(u32) -> u64 {
        let first = self.of_square(squares.trailing_zeros() as usize);
        let last = self.of_square(squares.ilog2() as usize);
        move |word| first[word as usize] | last[word as usize]
    }

    #[inline(always)]
    pub fn on(&self, squares: Squares, word: u32) -> u64 {
        let squares = each(squares & self.squares_of(word));
        squares.fold(0, |columns, square| columns | self.at(square, word))
    }
}

/// Swaps the upper right and the lower left quarter of the block, then those of each quarter, and
/// so on.
fn transpose(block: &mut [u64; 64]) {
    for size in [32, 16, 8, 4, 2, 1] {
        let low_bits = u64::MAX / ((1 << size) + 1);
        for rows in block.chunks_exact_mut(2 * size) {
            let (upper, lower) = rows.split_at_mut(size);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let change = (*upper >> size ^ *lower) & low_bits;
                *upper ^= change << size;
                *lower ^= change;
            }
        }
    }
}
