//! The rows that a tile's sums are made from. A tile meets few of a shard's inputs, so an input
//! gets its row when it is first touched.

use tiles::{DenseRow, Weight};

const NO_ROW: u32 = u32::MAX;

pub struct InputRows<W: Weight> {
    /// For each input, the place of its row.
    places: Vec<u32>,
    pub rows: Vec<DenseRow<W>>,
    /// For each row, its input.
    pub inputs: Vec<u32>,
    pub capacity: usize,
}

/// There is no room for a tile's rows.
pub struct Full;

impl<W: Weight> InputRows<W> {
    pub fn new(inputs: usize, capacity: usize) -> InputRows<W> {
        let capacity = capacity.min(inputs);
        let rows = Vec::with_capacity(capacity);
        InputRows { places: vec![NO_ROW; inputs], rows, inputs: Vec::new(), capacity }
    }

    #[inline(always)]
    pub fn place_of(&self, input: u32) -> u32 {
        self.places[input as usize]
    }

    /// `None` if the input has no row now.
    #[inline(always)]
    pub fn find(&self, input: u32) -> Option<&DenseRow<W>> {
        self.rows.get(self.place_of(input) as usize)
    }

    /// Gives back all rows but the first `kept`.
    pub fn truncate(&mut self, kept: usize) {
        for input in self.inputs.drain(kept..) {
            self.places[input as usize] = NO_ROW;
        }
        self.rows.truncate(kept);
    }

    /// An input that has no row yet gets one of zeros.
    #[inline(always)]
    pub fn row_of(&mut self, input: u32) -> Result<&mut DenseRow<W>, Full> {
        let place = &mut self.places[input as usize];
        if *place == NO_ROW {
            if self.rows.len() == self.capacity {
                return Err(Full);
            }
            *place = self.rows.len() as u32;
            self.rows.push(DenseRow::ZERO);
            self.inputs.push(input);
        }
        Ok(&mut self.rows[*place as usize])
    }
}
