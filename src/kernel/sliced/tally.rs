//! Counting in bit planes, and turning planes into numbers.

use super::MAX_LANES;
use crate::simd::{Simd, Vector};

const PLANES: usize = 16;
/// Masks are added up this many at a time, by a tree of carry-save adders.
const TREE_LEVELS: usize = 5;
const TREE: usize = 1 << TREE_LEVELS;
/// Half of what the planes hold; the other half is far more than one move adds.
const MAX_ADDED: usize = 1 << (PLANES - 1);

/// A count for each lane, raised by one mask of lanes at a time.
pub struct LaneTally<S: Simd> {
    simd: S,
    pending: Vec<S::Vector>,
    /// Plane `p` holds bit `p` of each lane's count of the last `added` masks.
    planes: [S::Vector; PLANES],
    added: usize,
    /// The counts of the masks before those.
    totals: [u32; MAX_LANES],
}

impl<S: Simd> LaneTally<S> {
    pub fn new(simd: S) -> Self {
        let planes = [simd.splat(0); PLANES];
        LaneTally { simd, pending: Vec::new(), planes, added: 0, totals: [0; MAX_LANES] }
    }

    #[inline(always)]
    pub fn add(&mut self, lanes: S::Vector) {
        self.pending.push(lanes);
    }

    /// Adds up what is pending, if there is enough. Calling it often keeps the masks in the cache.
    #[inline(always)]
    pub fn settle(&mut self) {
        if self.pending.len() >= TREE {
            self.add_pending();
        }
    }

    #[inline(never)]
    fn add_pending(&mut self) {
        self.simd.tuned(
            #[inline(always)]
            || {
                while let Some(masks) = self.pending.last_chunk::<TREE>() {
                    self.added += TREE;
                    let mut carry = carry_save(&mut self.planes, masks);
                    for plane in &mut self.planes[TREE_LEVELS..=self.added.ilog2() as usize] {
                        let before = *plane;
                        *plane = before ^ carry;
                        carry &= before;
                    }
                    self.pending.truncate(self.pending.len() - TREE);
                    if self.added == MAX_ADDED {
                        self.empty_planes();
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn empty_planes(&mut self) {
        transpose(self.simd, &mut self.planes);
        // Each word now holds four counts, of lanes whose bits were 16 apart.
        for (bit, totals) in self.totals[..64 * S::WORDS].chunks_exact_mut(S::WORDS).enumerate() {
            let counts = self.planes[bit % PLANES].shift_down((bit / PLANES * PLANES) as u32);
            for (total, word) in totals.iter_mut().zip(counts.words()) {
                *total += word as u32 & 0xffff;
            }
        }
        self.planes = [self.simd.splat(0); PLANES];
        self.added = 0;
    }

    /// Each lane's count. They stand until [`LaneTally::clear`].
    #[inline(never)]
    pub fn totals(&mut self) -> &[u32; MAX_LANES] {
        self.simd.tuned(
            #[inline(always)]
            || {
                self.pending.resize(self.pending.len().next_multiple_of(TREE), self.simd.splat(0));
                self.add_pending();
                self.empty_planes();
            },
        );
        &self.totals
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.totals[..64 * S::WORDS].fill(0);
    }
}

/// Adds the masks to the lowest planes, and returns the carry out of them.
#[inline(always)]
fn carry_save<V: Vector>(planes: &mut [V; PLANES], masks: &[V; TREE]) -> V {
    let mut carries = [masks[0]; TREE / 2];
    for pair in 0..TREE / 2 {
        carries[pair] = full_add(&mut planes[0], masks[2 * pair], masks[2 * pair + 1]);
    }
    for (level, plane) in planes.iter_mut().enumerate().take(TREE_LEVELS).skip(1) {
        for pair in 0..TREE >> (level + 1) {
            carries[pair] = full_add(plane, carries[2 * pair], carries[2 * pair + 1]);
        }
    }
    carries[0]
}

#[inline(always)]
fn full_add<V: Vector>(sum: &mut V, one: V, other: V) -> V {
    let odd = one ^ other;
    let carry = one & other | odd & *sum;
    *sum = *sum ^ odd;
    carry
}

/// Transposes every square block of `N` rows by `N` bits.
#[inline(always)]
pub fn transpose<S: Simd, const N: usize>(simd: S, rows: &mut [S::Vector; N]) {
    swap_quarters::<S, N, 1>(simd, rows);
    swap_quarters::<S, N, 2>(simd, rows);
    swap_quarters::<S, N, 4>(simd, rows);
    swap_quarters::<S, N, 8>(simd, rows);
    swap_quarters::<S, N, 16>(simd, rows);
    swap_quarters::<S, N, 32>(simd, rows);
}

/// In each block of twice `SIDE`, swaps the two quarters that are off the diagonal.
#[inline(always)]
fn swap_quarters<S: Simd, const N: usize, const SIDE: usize>(simd: S, rows: &mut [S::Vector; N]) {
    let low_bits = simd.splat(u64::MAX / ((1 << SIDE) + 1));
    for block in rows.chunks_exact_mut(2 * SIDE) {
        let (upper, lower) = block.split_at_mut(SIDE);
        for (upper, lower) in upper.iter_mut().zip(lower) {
            let change = (upper.shift_down(SIDE as u32) ^ *lower) & low_bits;
            *lower = *lower ^ change;
            *upper = *upper ^ change.shift_up(SIDE as u32);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{InstructionSet, Portable};

    type Wide = <Portable as InstructionSet>::Wide;
    const WORDS: usize = Wide::WORDS;

    #[test]
    fn counts_pass_what_the_planes_hold() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut tally = LaneTally::new(Wide::from(Portable));
        let mut expected = [0; 64 * WORDS];
        for _ in 0..100_001 {
            let words = [0; WORDS].map(|_| rng.u64(..) | rng.u64(..) | 1);
            for (lane, count) in expected.iter_mut().enumerate() {
                *count += (words[lane % WORDS] >> (lane / WORDS) & 1) as u32;
            }
            tally.add(Wide::from(Portable).load(&words));
            tally.settle();
        }
        assert_eq!(tally.totals()[..expected.len()], expected);
    }
}
