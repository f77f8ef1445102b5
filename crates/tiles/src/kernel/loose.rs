//! Weighted positions that are collected until enough of them may share a batch.

use base::error::Result;
use chess::Half;

use super::batch::{Batcher, Cells, Counts, MOST_DEFERRED, Sides};
use super::tile::{KEY_OFFICER_BITS, sort_key};

const FULL: usize = 1 << 14;
/// A position's number takes the lowest bits of its sort key. The waiting king takes the highest.
/// In between come a hash of the mover and the officers of the waiting side, or else the mover's.
const NUMBER_BITS: u32 = 15;
const OFFICER_BITS: u32 = 24;
const HASH_BITS: u32 = 19;
// One tile can add its deferred positions before anybody looks whether the list is full.
const _: () = assert!(FULL + 64 * MOST_DEFERRED <= 1 << NUMBER_BITS);

#[derive(Default)]
pub struct Loose {
    /// Whether few positions share a mover, so that similar movers matter more than equal ones.
    has_unlike_movers: bool,
    pub movers: Vec<Half>,
    opponents: Vec<Half>,
    pub weights: Vec<u128>,
}

impl Loose {
    pub fn of_unlike_movers() -> Loose {
        Loose { has_unlike_movers: true, ..Loose::default() }
    }

    /// Each half is as its owner sees it.
    #[inline(always)]
    pub fn push(&mut self, mover: &Half, opponent: &Half, weight: u128) {
        self.movers.push(*mover);
        self.opponents.push(*opponent);
        self.weights.push(weight);
    }

    pub fn is_full(&self) -> bool {
        self.movers.len() >= FULL
    }

    pub fn clear(&mut self) {
        self.movers.clear();
        self.opponents.clear();
        self.weights.clear();
    }

    /// A position's tag is its number. A hash brings equal movers together, and whether they are
    /// equal is decided in full.
    #[inline(never)]
    pub fn count(&self, batcher: &mut Batcher, sink: &mut impl Counts) -> Result<()> {
        let sides = Sides { movers: &self.movers, opponents: &self.opponents };
        let king_of = |number: u32| self.opponents[number as usize].kings();
        let same_king = |&one: &u32, &next: &u32| king_of(one) == king_of(next);
        let same_mover =
            |&one: &u32, &next: &u32| self.movers[one as usize] == self.movers[next as usize];
        batcher.cpu.scalar(
            #[inline(always)]
            || {
                for numbers in self.sorted().chunk_by(same_king) {
                    for numbers in numbers.chunk_by(same_mover) {
                        let cells = Cells { opponents: numbers, tags: numbers };
                        batcher.add(sides, numbers[0] as usize, cells, sink)?;
                    }
                    batcher.flush(sides, sink)?;
                }
                Ok(())
            },
        )
    }

    #[inline(always)]
    fn sorted(&self) -> Vec<u32> {
        let mut order = Vec::with_capacity(self.movers.len());
        for (number, (mover, opponent)) in (0..).zip(self.movers.iter().zip(&self.opponents)) {
            let likeness = if self.has_unlike_movers {
                sort_key(mover) % (1 << KEY_OFFICER_BITS)
            } else {
                let officers = sort_key(opponent) >> (KEY_OFFICER_BITS - OFFICER_BITS);
                let hash = mover.quick_hash() >> (u64::BITS - HASH_BITS);
                hash << OFFICER_BITS | (officers % (1 << OFFICER_BITS))
            };
            let king = opponent.king().index() as u64;
            order.push((king << (HASH_BITS + OFFICER_BITS) | likeness) << NUMBER_BITS | number);
        }
        order.sort_unstable();
        order.into_iter().map(|key: u64| key as u32 % (1 << NUMBER_BITS)).collect()
    }
}
