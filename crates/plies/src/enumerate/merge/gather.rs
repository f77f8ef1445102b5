//! Transposes a tile's records, which have a cell for each of many sources and one group, into
//! a row for each source.

use std::ops::Range;

use base::simd::prefetch;
use tiles::{CAP, SumRow, TILE_LANES, Weight, lanes_of, transpose};

use super::load::Record;
use super::pool::{Full, Pool};

/// How far ahead of their use the weights of records are fetched.
const FETCH_AHEAD: usize = 8;
/// Fewer cells are quicker to move one by one than as a square of bits.
const CELLS_WORTH_A_SQUARE: u32 = 64;

/// The records of a tile, with all that they point into.
pub struct Gathering<'a, L> {
    pub records: &'a [Record],
    pub rosters: &'a [u32],
    pub weights: &'a [L],
    /// Other sources are left out.
    pub wanted: Range<u32>,
}

impl<L: Weight> Gathering<'_, L> {
    #[inline(always)]
    pub fn by_cells<W: Weight>(
        &self,
        pool: &mut Pool<W>,
        note: impl Fn(&mut W::Row, usize, u128),
    ) -> Result<(), Full> {
        for (index, record) in self.records.iter().enumerate() {
            self.fetch(self.records.get(index + FETCH_AHEAD));
            self.note_cells(record, pool, &note)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn fetch(&self, record: Option<&Record>) {
        if let Some(record) = record {
            prefetch(self.weights.as_ptr().wrapping_add(record.weights as usize));
            prefetch(self.rosters.as_ptr().wrapping_add(record.roster as usize));
        }
    }

    #[inline(always)]
    fn note_cells<W: Weight>(
        &self,
        record: &Record,
        pool: &mut Pool<W>,
        note: &impl Fn(&mut W::Row, usize, u128),
    ) -> Result<(), Full> {
        let roster = &self.rosters[record.roster as usize..];
        let weights = &self.weights[record.weights as usize..];
        for (lane, &weight) in lanes_of(record.lanes).zip(weights) {
            if self.wanted.contains(&roster[lane]) {
                note(pool.row_of(roster[lane])?, record.column(), weight.into());
            }
        }
        Ok(())
    }
}

impl Gathering<'_, u8> {
    /// Nearly all weights are the cap, and a record of only those is just a set of lanes. The
    /// records of a parcel share a roster, so their sets make a square of bits, whose transpose
    /// has each source's columns. A group that comes twice needs no care: its sums stay the cap.
    #[inline(always)]
    pub fn by_squares<W: Weight>(
        &self,
        pool: &mut Pool<W>,
        note: impl Fn(&mut W::Row, usize, u128),
    ) -> Result<(), Full> {
        let mut coming = self.records.iter().skip(FETCH_AHEAD);
        for parcel in self.records.chunk_by(|one, next| one.roster == next.roster) {
            let cells: u32 = parcel.iter().map(|record| record.lanes.count_ones()).sum();
            let is_large = cells >= CELLS_WORTH_A_SQUARE;
            let mut square = [0; TILE_LANES];
            let mut used = 0;
            for record in parcel {
                self.fetch(coming.next());
                let weights = &self.weights[record.weights as usize..];
                if is_large && u8::are_all_capped(weights, record.lanes.count_ones() as usize) {
                    square[record.column()] |= record.lanes;
                    used |= record.lanes;
                } else {
                    self.note_cells(record, pool, &note)?;
                }
            }
            if used == 0 {
                continue;
            }
            transpose(&mut square);
            let roster = &self.rosters[parcel[0].roster as usize..];
            for lane in lanes_of(used) {
                if self.wanted.contains(&roster[lane]) {
                    pool.row_of(roster[lane])?.add_to_each(square[lane], CAP.into());
                }
            }
        }
        Ok(())
    }
}
