//! perft(2) of each position of a tile.

use base::error::Result;
use base::simd::Cpu;
use chess::Half;

use super::batch::{Batcher, Counts};
use super::category::{Category, Question};
use super::tile::{Dealer, MAX_ROWS, TaggedRow};
use crate::{Appraiser, Mover, Outline};

pub struct EachCount {
    batcher: Batcher,
    dealer: Dealer,
    rows: Vec<TaggedRow>,
    /// Each position's tag is its number.
    tags: Vec<u32>,
}

impl EachCount {
    pub fn new(cpu: Cpu) -> EachCount {
        EachCount {
            batcher: Batcher::new(cpu, Question::TwoPlies),
            dealer: Dealer::default(),
            rows: Vec::new(),
            tags: Vec::new(),
        }
    }
}

impl Appraiser for EachCount {
    const ROW_BYTES: usize = size_of::<TaggedRow>() + Dealer::ROW_BYTES;
    const POSITION_BYTES: usize = size_of::<u32>();

    fn appraise(&mut self, movers: &[Mover], rows: Outline, values: &mut [u32]) -> Result<()> {
        self.rows.clear();
        let mut start = 0;
        for (&rank, &lanes) in rows.ranks.iter().zip(rows.lanes) {
            self.rows.push(TaggedRow { opponent: rows.dictionary[rank as usize], lanes, start });
            start += lanes.count() as u32;
        }
        self.tags.extend(self.tags.len() as u32..start);
        let movers: Vec<Half> = movers.iter().map(Mover::men).collect();
        values[..start as usize].fill(0);
        for rows in self.rows.chunks(MAX_ROWS) {
            self.dealer.count(&mut self.batcher, &movers, rows, &self.tags, &mut ByTag(values))?;
        }
        Ok(())
    }
}

struct ByTag<'a>(&'a mut [u32]);

impl Counts for ByTag<'_> {
    #[inline(always)]
    fn take(&mut self, _: usize, _: Category, tags: &[u32], counts: &[u32]) -> Result<()> {
        for (&tag, &count) in tags.iter().zip(counts).filter(|&(_, &count)| count > 0) {
            self.0[tag as usize] = count;
        }
        Ok(())
    }
}
