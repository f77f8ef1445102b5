//! Counts the rows of the last ply, column by column.

use base::error::Result;

use crate::Counts;
use crate::board::each;
use crate::hope::Hope;
use crate::matrix::{Rows, Word};
use crate::memory::{Lease, Memory};
use crate::side::Side;

/// The counts of one word's columns. Byte `i` of `bytes[j]` is that of column `8i + j`.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Recent {
    bytes: [u64; 8],
}

pub struct Tally<'a> {
    /// For each column, its place in `counts`.
    formations: &'a [u32],
    recent: Vec<Recent>,
    /// For each word, the rows that those counts are of.
    rows: Vec<u8>,
    counts: Vec<Counts>,
    _lease: Lease<'a>,
}

impl<'a> Tally<'a> {
    pub fn new(memory: &'a Memory, formations: &'a [u32], count: usize) -> Result<Tally<'a>> {
        let words = formations.len().div_ceil(64);
        let _lease =
            memory.lease(words * (size_of::<Recent>() + 1) + count * size_of::<Counts>())?;
        let recent = vec![Recent::default(); words];
        Ok(Tally {
            formations,
            recent,
            rows: vec![0; words],
            counts: vec![Counts::default(); count],
            _lease,
        })
    }

    #[cold]
    fn flush(&mut self, word: usize) {
        self.rows[word] = 0;
        let Recent { bytes } = std::mem::take(&mut self.recent[word]);
        for (bit, &formation) in self.formations[64 * word..].iter().take(64).enumerate() {
            self.counts[formation as usize].unique += bytes[bit % 8] >> (bit / 8 * 8) & 0xff;
        }
    }

    pub fn finish(mut self) -> Vec<Counts> {
        (0..self.recent.len()).for_each(|word| self.flush(word));
        self.counts
    }
}

impl Rows for Tally<'_> {
    #[inline(always)]
    fn add(&mut self, _: Side, words: &[Word], _: &Hope) -> Result<()> {
        for word in words {
            let index = word.index as usize;
            let recent = &mut self.recent[index];
            for (shift, bytes) in recent.bytes.iter_mut().enumerate() {
                *bytes += word.reached >> shift & 0x0101_0101_0101_0101;
            }
            self.rows[index] += 1;
            if self.rows[index] == u8::MAX {
                self.flush(index);
            }
            for bit in each(if word.is_once { word.reached } else { 0 }) {
                self.counts[self.formations[64 * index + bit] as usize].once += 1;
            }
        }
        Ok(())
    }
}
