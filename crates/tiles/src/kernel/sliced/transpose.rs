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

/// Transposes the 8 x 8 bits that each byte of the rows makes.
#[inline(always)]
pub fn transpose_bits<S: Simd>(simd: S, rows: &mut [Part<S>; 8]) {
    transpose_eight::<S, 1, 2, 4>(simd, rows);
}

/// Transposes the 8 x 8 bytes that each word of the rows makes.
#[inline(always)]
pub fn transpose_bytes<S: Simd>(simd: S, rows: &mut [Part<S>; 8]) {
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
