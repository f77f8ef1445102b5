//! Transposes a tile's columns, which have a cell for each of many inputs and one mover, into
//! a row for each input.

use std::ops::Range;

use base::simd::prefetch;
use tiles::{LaneSet, MANY, SumRow, TILE_LANES, Weight, transpose};

use super::input_rows::{Full, InputRows};
use super::load::Column;

/// How far ahead of their use the weights of columns are fetched.
const FETCH_AHEAD: usize = 8;
/// Fewer cells are quicker to move one by one than as a square of bits.
const CELLS_WORTH_A_SQUARE: usize = 64;

/// The columns of a tile, with all that they point into.
pub struct Gathering<'a, L> {
    pub columns: &'a [Column],
    pub input_lists: &'a [u32],
    pub weights: &'a [L],
    /// Other inputs are left out.
    pub wanted: Range<u32>,
}

impl<L: Weight> Gathering<'_, L> {
    #[inline(always)]
    pub fn by_cells<W: Weight>(
        &self,
        input_rows: &mut InputRows<W>,
        note: impl Fn(&mut W::Row, usize, u128),
    ) -> Result<(), Full> {
        for (index, column) in self.columns.iter().enumerate() {
            self.fetch(self.columns.get(index + FETCH_AHEAD));
            self.note_cells(column, input_rows, &note)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn fetch(&self, column: Option<&Column>) {
        if let Some(column) = column {
            prefetch(self.weights.as_ptr().wrapping_add(column.weights as usize));
            prefetch(self.input_lists.as_ptr().wrapping_add(column.input_list as usize));
        }
    }

    #[inline(always)]
    fn note_cells<W: Weight>(
        &self,
        column: &Column,
        input_rows: &mut InputRows<W>,
        note: &impl Fn(&mut W::Row, usize, u128),
    ) -> Result<(), Full> {
        let input_list = &self.input_lists[column.input_list as usize..];
        let weights = &self.weights[column.weights as usize..];
        for (lane, &weight) in column.lanes.iter().zip(weights) {
            if self.wanted.contains(&input_list[lane]) {
                note(input_rows.row_of(input_list[lane])?, column.lane(), weight.into());
            }
        }
        Ok(())
    }
}

impl Gathering<'_, u8> {
    /// Nearly all weights are `MANY`, and a column of only those is just a set of lanes. The
    /// columns of a parcel share an input list, so their sets make a square of bits, whose transpose
    /// has each input's columns. A mover that comes twice needs no care: its sums stay `MANY`.
    #[inline(always)]
    pub fn by_squares<W: Weight>(
        &self,
        input_rows: &mut InputRows<W>,
        note: impl Fn(&mut W::Row, usize, u128),
    ) -> Result<(), Full> {
        let mut coming = self.columns.iter().skip(FETCH_AHEAD);
        for parcel in self.columns.chunk_by(|one, next| one.input_list == next.input_list) {
            let cells: usize = parcel.iter().map(|column| column.lanes.count()).sum();
            let is_large = cells >= CELLS_WORTH_A_SQUARE;
            let mut square = [LaneSet::NONE; TILE_LANES];
            let mut used = LaneSet::NONE;
            for column in parcel {
                self.fetch(coming.next());
                let weights = &self.weights[column.weights as usize..];
                if is_large && u8::are_all_many(weights, column.lanes.count()) {
                    square[column.lane()] |= column.lanes;
                    used |= column.lanes;
                } else {
                    self.note_cells(column, input_rows, &note)?;
                }
            }
            if !used.any() {
                continue;
            }
            transpose(&mut square);
            let input_list = &self.input_lists[parcel[0].input_list as usize..];
            for lane in used.iter() {
                if self.wanted.contains(&input_list[lane]) {
                    input_rows.row_of(input_list[lane])?.add_to_each(square[lane], MANY.into());
                }
            }
        }
        Ok(())
    }
}
