//! The rows that a tile's sums are made from.
//!
//! A *source* is a mover, or a member that came ready. A tile meets few of a shard's sources, so
//! their rows are taken from a pool as they are first touched.

use tiles::{SumRow, Weight};

const NO_ROW: u32 = u32::MAX;

pub struct Pool<W: Weight> {
    /// For each source, the place of its row.
    places: Vec<u32>,
    pub rows: Vec<W::Row>,
    /// For each row, its source.
    pub sources: Vec<u32>,
    pub capacity: usize,
}

/// The pool has no room for a tile's rows.
pub struct Full;

impl<W: Weight> Pool<W> {
    pub fn new(sources: usize, capacity: usize) -> Pool<W> {
        let capacity = capacity.min(sources);
        let rows = Vec::with_capacity(capacity);
        Pool { places: vec![NO_ROW; sources], rows, sources: Vec::new(), capacity }
    }

    #[inline(always)]
    pub fn place_of(&self, source: u32) -> u32 {
        self.places[source as usize]
    }

    /// `None` if the source has no row now.
    #[inline(always)]
    pub fn find(&self, source: u32) -> Option<&W::Row> {
        self.rows.get(self.place_of(source) as usize)
    }

    /// Gives back all rows but the first `kept`.
    pub fn truncate(&mut self, kept: usize) {
        for source in self.sources.drain(kept..) {
            self.places[source as usize] = NO_ROW;
        }
        self.rows.truncate(kept);
    }

    /// A source that has no row yet gets one of zeros.
    #[inline(always)]
    pub fn row_of(&mut self, source: u32) -> Result<&mut W::Row, Full> {
        let place = &mut self.places[source as usize];
        if *place == NO_ROW {
            if self.rows.len() == self.capacity {
                return Err(Full);
            }
            *place = self.rows.len() as u32;
            self.rows.push(W::Row::ZERO);
            self.sources.push(source);
        }
        Ok(&mut self.rows[*place as usize])
    }
}
