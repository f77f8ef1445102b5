//! The sums of weight x count.

use base::error::Result;
use base::runtime::{add, add_product};
use base::simd::Cpu;
use chess::{Half, Weighted};

use super::batch::{Batcher, Counts};
use super::category::{Category, Question};
use super::loose::Loose;
use super::tile::{Dealer, MAX_ROWS, TaggedRow};
use crate::{Mover, Rows, TILE_LANES, Weight, Width};

/// The rows that are taken in between two looks at the memory.
const ROWS_AT_A_TIME: usize = 256;

/// Where the sums go.
pub trait Sums {
    /// Takes the sum over some positions in which these men are to move.
    fn add(&mut self, mover: &Half, category: Category, sum: u128) -> Result<()>;
}

/// Adds up weight x count, for each category, over whatever it is fed.
pub struct BulkCounter<N> {
    sums: N,
    batcher: Batcher,
    dealer: Dealer,
    memory: usize,
    /// The tile in hand, and those of its rows that are not yet counted.
    movers: Vec<Half>,
    rows: Vec<TaggedRow>,
    /// The weights of those rows. Once one is too wide, these are the places of all in `wide`.
    tags: Vec<u32>,
    wide: Vec<u128>,
    /// Positions that came alone, and those of tiles that were too few for a batch.
    loose: Loose,
    deferred: Loose,
}

impl<N: Sums> BulkCounter<N> {
    /// It holds about `memory` bytes of a tile's rows, to put them in its own order.
    pub fn new(cpu: Cpu, question: Question, memory: usize, sums: N) -> Self {
        BulkCounter {
            sums,
            batcher: Batcher::new(cpu, question),
            dealer: Dealer::default(),
            memory,
            movers: Vec::new(),
            rows: Vec::new(),
            tags: Vec::new(),
            wide: Vec::new(),
            loose: Loose::default(),
            deferred: Loose::of_unlike_movers(),
        }
    }

    pub fn set_tile(&mut self, movers: &[Mover]) -> Result<()> {
        self.count_rows()?;
        self.movers.clear();
        self.movers.extend(movers.iter().map(Mover::men));
        Ok(())
    }

    /// Takes rows of the current tile.
    pub fn add_rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        for some in rows.chunks(ROWS_AT_A_TIME) {
            self.batcher.cpu.scalar(
                #[inline(always)]
                || self.hold(some),
            );
            if self.is_full() {
                self.count_rows()?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn hold<W: Weight>(&mut self, rows: Rows<W>) {
        let mut start = self.tags.len() as u32;
        for row in rows.iter() {
            self.rows.push(TaggedRow { opponent: *row.opponent, lanes: row.lanes, start });
            start += row.weights.len() as u32;
        }
        if self.wide.is_empty() && Width::holding(W::union(rows.weights)) == Width::U32 {
            return self.tags.extend_from_slice(&W::converted(rows.weights));
        }
        if self.wide.is_empty() {
            self.wide.extend(self.tags.drain(..).map(u128::from));
        }
        self.wide.extend(rows.weights.iter().map(|&weight| weight.into()));
        self.tags.extend(self.tags.len() as u32..start);
    }

    fn is_full(&self) -> bool {
        let for_rows = self.rows.len() * (size_of::<TaggedRow>() + Dealer::ROW_BYTES);
        for_rows + size_of_val(&self.tags[..]) + size_of_val(&self.wide[..]) >= self.memory
            || self.rows.len() + ROWS_AT_A_TIME > MAX_ROWS
    }

    fn count_rows(&mut self) -> Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        // A mover's class takes some work, so his nodes are handed on only once.
        let mut nodes = [0; TILE_LANES];
        let put = |lane: usize, category, sum| match category {
            Category::Nodes => add(&mut nodes[lane], sum),
            _ => self.sums.add(&self.movers[lane], category, sum),
        };
        let mut sink = Weigher { wide: &self.wide, put, deferred: Some(&mut self.deferred) };
        self.dealer.count(&mut self.batcher, &self.movers, &self.rows, &self.tags, &mut sink)?;
        self.rows.clear();
        self.tags.clear();
        self.wide.clear();
        if self.deferred.is_full() {
            count_loose(&mut self.deferred, &mut self.batcher, &mut self.sums)?;
        }
        let mut by_mover = self.movers.iter().zip(nodes);
        by_mover.try_for_each(|(mover, nodes)| self.sums.add(mover, Category::Nodes, nodes))
    }

    /// Takes a position that belongs to no tile.
    #[inline(always)]
    pub fn add(&mut self, one: Weighted) -> Result<()> {
        self.loose.push(&one.position.us, &one.position.them.flipped(), one.weight);
        if self.loose.is_full() {
            count_loose(&mut self.loose, &mut self.batcher, &mut self.sums)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<N> {
        self.count_rows()?;
        for loose in [&mut self.loose, &mut self.deferred] {
            count_loose(loose, &mut self.batcher, &mut self.sums)?;
        }
        Ok(self.sums)
    }
}

fn count_loose(loose: &mut Loose, batcher: &mut Batcher, sums: &mut impl Sums) -> Result<()> {
    let put = |mover: usize, category, sum| sums.add(&loose.movers[mover], category, sum);
    loose.count(batcher, &mut Weigher { wide: &loose.weights, put, deferred: None })?;
    loose.clear();
    Ok(())
}

/// Hands each mover's sum to `put`. Tags are places in `wide`, or weights if that is empty.
struct Weigher<'a, F> {
    wide: &'a [u128],
    put: F,
    deferred: Option<&'a mut Loose>,
}

impl<F: FnMut(usize, Category, u128) -> Result<()>> Counts for Weigher<'_, F> {
    #[inline(always)]
    fn take(
        &mut self,
        mover: usize,
        category: Category,
        tags: &[u32],
        counts: &[u32],
    ) -> Result<()> {
        let pairs = tags.iter().zip(counts);
        if self.wide.is_empty() {
            // A count is below 2^18, so a batch of 32-bit weights sums to less than 2^62.
            let products = pairs.map(|(&tag, &count)| u64::from(tag) * u64::from(count));
            return (self.put)(mover, category, products.sum::<u64>().into());
        }
        let mut sum = 0;
        for (&tag, &count) in pairs.filter(|&(_, &count)| count > 0) {
            add_product(&mut sum, self.wide[tag as usize], count.into())?;
        }
        (self.put)(mover, category, sum)
    }

    fn can_defer(&self) -> bool {
        self.deferred.is_some()
    }

    #[inline(always)]
    fn defer(&mut self, mover: &Half, opponent: &Half, tag: u32) {
        let weight = if self.wide.is_empty() { tag.into() } else { self.wide[tag as usize] };
        if let Some(deferred) = &mut self.deferred {
            deferred.push(mover, opponent, weight);
        }
    }
}
