//! Transposes square blocks of bits, in every word of some vectors at once.
//!
//! A block of 2N x 2N bits is transposed by swapping its two quarters that are off the diagonal,
//! and then transposing all four. The swaps of different sizes can be done in any order.

use base::simd::{Part, Simd, Vector};

/// Swaps the quarters whose side is `SIDE` bits. The two rows are that far apart in their block.
#[inline(always)]
fn swap_quarters<S: Simd, const SIDE: u32>(
    simd: S,
    rows: &mut [Part<S>],
    [upper, lower]: [usize; 2],
) {
    let low_bits = simd.splat(u64::MAX / ((1 << SIDE) + 1)).part(0);
    let change = (rows[upper].shift_down(SIDE) ^ rows[lower]) & low_bits;
    rows[lower] = rows[lower] ^ change;
    rows[upper] = rows[upper] ^ change.shift_up(SIDE);
}

/// From a word for each lane to a vector for each bit of a word. It returns the union of the words.
#[inline(never)]
pub fn transpose_words<S: Simd>(simd: S, words: &[u64], rows: &mut [S::Vector; 64]) -> u64 {
    simd.tuned(
        #[inline(always)]
        || {
            let in_use = split_bytes(simd, words, rows);
            for (rows, byte) in rows.as_chunks_mut().0.iter_mut().zip(in_use.to_le_bytes()) {
                if byte != 0 {
                    split_bits(simd, rows);
                }
            }
            in_use
        },
    )
}

/// The first half of that, which leaves each byte in eight rows of its own.
#[inline(always)]
fn split_bytes<S: Simd>(simd: S, words: &[u64], rows: &mut [S::Vector; 64]) -> u64 {
    let mut union = simd.splat(0).part(0);
    for first in 0..8 {
        for part in 0..S::Vector::PARTS {
            let mut eight = [union; 8];
            for (index, row) in eight.iter_mut().enumerate() {
                *row = simd.load_part(&words[(first + 8 * index) * S::WORDS..], part);
                union |= *row;
            }
            transpose_bytes(simd, &mut eight);
            for (index, row) in eight.into_iter().enumerate() {
                rows[first + 8 * index].set_part(part, row);
            }
        }
    }
    union.words().into_iter().fold(0, |all, word| all | word)
}

/// The second half, for one byte. It leaves each bit in a row of its own.
#[inline(always)]
fn split_bits<S: Simd>(simd: S, rows: &mut [S::Vector; 8]) {
    for part in 0..S::Vector::PARTS {
        let mut eight = [rows[0].part(part); 8];
        for (index, row) in eight.iter_mut().enumerate() {
            *row = rows[index].part(part);
        }
        transpose_bits(simd, &mut eight);
        for (index, row) in eight.into_iter().enumerate() {
            rows[index].set_part(part, row);
        }
    }
}

/// Transposes the 8 x 8 bits that each byte of the rows makes.
#[inline(always)]
fn transpose_bits<S: Simd>(simd: S, rows: &mut [Part<S>; 8]) {
    transpose_eight::<S, 1, 2, 4>(simd, rows);
}

/// Transposes the 8 x 8 bytes that each word of the rows makes.
#[inline(always)]
fn transpose_bytes<S: Simd>(simd: S, rows: &mut [Part<S>; 8]) {
    transpose_eight::<S, 8, 16, 32>(simd, rows);
}

#[inline(always)]
fn transpose_eight<S: Simd, const ONE: u32, const TWO: u32, const FOUR: u32>(
    simd: S,
    rows: &mut [Part<S>; 8],
) {
    for pair in [[0, 1], [2, 3], [4, 5], [6, 7]] {
        swap_quarters::<S, ONE>(simd, rows, pair);
    }
    for pair in [[0, 2], [1, 3], [4, 6], [5, 7]] {
        swap_quarters::<S, TWO>(simd, rows, pair);
    }
    for pair in [[0, 4], [1, 5], [2, 6], [3, 7]] {
        swap_quarters::<S, FOUR>(simd, rows, pair);
    }
}

/// Transposes the 16 x 16 bits that each quarter of a word of the rows makes.
#[inline(always)]
pub fn transpose_sixteen<S: Simd>(simd: S, rows: &mut [Part<S>; 16]) {
    for half in rows.as_chunks_mut().0 {
        transpose_bits(simd, half);
    }
    for upper in 0..8 {
        swap_quarters::<S, 8>(simd, rows, [upper, upper + 8]);
    }
}
