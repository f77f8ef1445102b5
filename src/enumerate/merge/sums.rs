//! Adds up the rows of one tile.

use std::hint::select_unpredictable;
use std::ops::Range;

use crate::chess::bitboard::squares;
use crate::simd::{Cpu, prefetch};
use crate::store::tile::{LaneSet, Row, TILE_LANES, Weight};

/// The rows that one byte of [`Sums::regions`] stands for.
const REGION: usize = 64;

/// A row that lies in as few cache lines as it can.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct AlignedRow<W>(Row<W>);

/// The rows of one tile, by rank. A tile meets few of a dictionary's halves, so rows are taken
/// from a pool as they are first touched. All of it is zeros between tiles.
pub struct Sums<W> {
    /// Each rank's place in the pool, or 0 for none.
    places: Vec<u32>,
    /// The last row takes whatever finds no room.
    pool: Vec<AlignedRow<W>>,
    taken: u32,
    /// Whether each rank has been touched, and whether each region has. Bytes are set without
    /// being read, so that no addition waits for an earlier one.
    touched: Vec<u8>,
    regions: Vec<u8>,
}

/// One bit for each of 64 bytes that are 0 or 1. It clears them.
#[inline(always)]
fn take_flags(flags: &mut [u8; REGION]) -> u64 {
    let mut bits = 0;
    for (index, bytes) in flags.as_chunks::<8>().0.iter().enumerate() {
        let gathered = u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        bits |= gathered << (8 * index);
    }
    *flags = [0; REGION];
    bits
}

impl<W: Weight> Sums<W> {
    pub const BYTES_PER_RANK: usize = size_of::<u32>() + 1;
    /// With its entry in the list that [`Sums::take_ranks`] fills.
    pub const BYTES_PER_ROW: usize = size_of::<AlignedRow<W>>() + size_of::<u32>();

    pub fn new(ranks: usize, rows: usize) -> Sums<W> {
        let regions = ranks.div_ceil(REGION);
        Sums {
            places: vec![0; ranks],
            pool: vec![AlignedRow::default(); rows + 2],
            taken: 0,
            touched: vec![0; regions * REGION],
            regions: vec![0; regions.next_multiple_of(REGION)],
        }
    }

    /// The rows that a tile may have.
    pub fn capacity(&self) -> usize {
        self.pool.len() - 2
    }

    /// The ranks that have been touched. If they pass the capacity, the sums are wrong.
    pub fn rows_needed(&self) -> usize {
        self.taken as usize
    }

    /// Forgets everything, and makes room for this many rows.
    pub fn reset(&mut self, rows: usize) {
        let ranks = self.places.len();
        *self = Sums::new(0, 0);
        *self = Sums::new(ranks, rows);
    }

    #[inline(always)]
    pub fn fetch_place(&self, rank: u32) {
        prefetch(self.places.as_ptr().wrapping_add(rank as usize));
    }

    #[inline(always)]
    pub fn fetch_row(&self, rank: u32) {
        prefetch(self.pool.as_ptr().wrapping_add(self.places[rank as usize] as usize));
    }

    /// Ranks outside `window` are all added to the last rank.
    #[inline(always)]
    pub fn adder(&mut self, window: Range<u32>) -> Adder<'_, W> {
        Adder {
            places: &mut self.places,
            pool: &mut self.pool,
            touched: &mut self.touched,
            regions: &mut self.regions,
            window,
            taken: self.taken,
            taken_in_sums: &mut self.taken,
        }
    }

    /// Lists the ranks of the rows that have been touched, in order. Each must then be taken.
    #[inline(always)]
    pub fn take_ranks(&mut self, ranks: &mut Vec<u32>) {
        ranks.clear();
        self.taken = 0;
        let (touched, _) = self.touched.as_chunks_mut::<REGION>();
        for (high, flags) in self.regions.as_chunks_mut::<REGION>().0.iter_mut().enumerate() {
            if *flags == [0; REGION] {
                continue;
            }
            for middle in squares(take_flags(flags)) {
                let region = high * REGION + middle.index();
                let mut bits = take_flags(&mut touched[region]);
                let len = ranks.len() + bits.count_ones() as usize;
                // Eight at a time, with the surplus cut off, spares a branch that is hard to predict.
                while bits != 0 {
                    ranks.extend_from_slice(&[(); 8].map(|()| {
                        let rank = (region * REGION) as u32 + bits.trailing_zeros();
                        bits &= bits.wrapping_sub(1);
                        rank
                    }));
                }
                ranks.truncate(len);
            }
        }
    }

    #[inline(always)]
    pub fn take_row(&mut self, rank: u32) -> Row<W> {
        let place = std::mem::take(&mut self.places[rank as usize]);
        std::mem::take(&mut self.pool[place as usize]).0
    }
}

/// The tables of [`Sums`] as plain slices, which the compiler can keep in registers.
pub struct Adder<'a, W> {
    places: &'a mut [u32],
    pool: &'a mut [AlignedRow<W>],
    touched: &'a mut [u8],
    regions: &'a mut [u8],
    window: Range<u32>,
    taken: u32,
    taken_in_sums: &'a mut u32,
}

impl<W> Drop for Adder<'_, W> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.taken_in_sums = self.taken;
    }
}

impl<W: Weight> Adder<'_, W> {
    #[inline(always)]
    fn touch(&mut self, rank: u32) -> &mut Row<W> {
        let is_inside = rank.wrapping_sub(self.window.start) < self.window.end - self.window.start;
        let rank = select_unpredictable(is_inside, rank as usize, self.places.len() - 1);
        self.touched[rank] = 1;
        self.regions[rank / REGION] = 1;
        let held = self.places[rank];
        self.taken += u32::from(held == 0);
        let place = select_unpredictable(held == 0, self.taken, held);
        self.places[rank] = place;
        &mut self.pool[(place as usize).min(self.pool.len() - 1)].0
    }

    #[inline(always)]
    pub fn add_one(&mut self, rank: u32, lane: usize, weight: W) {
        let sum = &mut self.touch(rank)[lane % TILE_LANES];
        *sum = sum.wrapping_add(weight);
    }

    #[inline(always)]
    pub fn add_row(&mut self, cpu: Cpu, rank: u32, lanes: LaneSet, weights: &Row<W>) {
        W::add_lanes(cpu, self.touch(rank), lanes, weights);
    }
}
