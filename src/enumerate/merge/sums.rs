//! Adds up the rows of one tile.

use crate::chess::bitboard::squares;
use crate::simd::{Cpu, prefetch};
use crate::store::tile::{LaneSet, Row, TILE_LANES, Weight};

/// The rows that one byte of [`Sums::regions`] stands for.
const REGION: usize = 64;

/// A row that lies in as few cache lines as it can.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct AlignedRow<W>(Row<W>);

/// A row of weights for each rank. It is all zeros between tiles.
pub struct Sums<W> {
    rows: Vec<AlignedRow<W>>,
    /// Whether each row has been touched, and whether each region has. Bytes are set without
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
    /// With the list that [`Sums::take_ranks`] may fill.
    pub const BYTES_PER_ROW: usize = size_of::<AlignedRow<W>>() + 1 + size_of::<u32>();

    pub fn new(len: usize) -> Sums<W> {
        let regions = len.div_ceil(REGION);
        Sums {
            rows: vec![AlignedRow::default(); len],
            touched: vec![0; regions * REGION],
            regions: vec![0; regions.next_multiple_of(REGION)],
        }
    }

    #[inline(always)]
    pub fn fetch(&self, rank: u32) {
        prefetch(self.rows.as_ptr().wrapping_add(rank as usize));
    }

    #[inline(always)]
    pub fn adder(&mut self) -> Adder<'_, W> {
        Adder { rows: &mut self.rows, touched: &mut self.touched, regions: &mut self.regions }
    }

    /// Lists the ranks of the rows that have been touched, in order. Each must then be taken.
    #[inline(always)]
    pub fn take_ranks(&mut self, ranks: &mut Vec<u32>) {
        ranks.clear();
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
        std::mem::take(&mut self.rows[rank as usize]).0
    }
}

/// The tables of [`Sums`] as plain slices, which the compiler can keep in registers.
pub struct Adder<'a, W> {
    rows: &'a mut [AlignedRow<W>],
    touched: &'a mut [u8],
    regions: &'a mut [u8],
}

impl<W: Weight> Adder<'_, W> {
    #[inline(always)]
    fn touch(&mut self, rank: u32) -> &mut Row<W> {
        self.touched[rank as usize] = 1;
        self.regions[rank as usize / REGION] = 1;
        &mut self.rows[rank as usize].0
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
