//! Counting in bit planes, and turning planes into numbers.

use base::simd::{Simd, Vector};
use chess::bitboard::squares;

use super::number::full_add;
use super::transpose::transpose_sixteen;

/// A side has fewer than 2^9 moves, since it has 16 men at most.
const MOVE_BITS: usize = 9;
/// So perft(2) fits these planes, and the sums that lead to it may wrap.
pub const PLANES: usize = 2 * MOVE_BITS;
/// Masks are added up this many at a time, by a tree of carry-save adders.
const TREE_LEVELS: usize = 5;
const TREE: usize = 1 << TREE_LEVELS;

/// Takes one mask of lanes for each move.
pub trait Tally<V> {
    fn add(&mut self, lanes: V);
}

/// The lanes that have any move.
pub struct Union<V>(pub V);

impl<V: Vector> Tally<V> for Union<V> {
    #[inline(always)]
    fn add(&mut self, lanes: V) {
        self.0 |= lanes;
    }
}

/// A count for each lane, raised by one mask of lanes at a time.
pub struct LaneTally<S: Simd> {
    simd: S,
    /// The first `pending` masks are not yet in the planes.
    masks: [S::Vector; TREE],
    pending: usize,
    /// Plane `p` holds bit `p` of each lane's count of `added` masks.
    planes: [S::Vector; PLANES],
    added: usize,
    /// A mask is subtracted by adding its complement, which leaves every lane too high by one.
    surplus: usize,
}

/// Takes from a tally what it is given.
pub struct Lowering<'a, S: Simd>(&'a mut LaneTally<S>);

impl<S: Simd> Tally<S::Vector> for Lowering<'_, S> {
    #[inline(always)]
    fn add(&mut self, lanes: S::Vector) {
        self.0.subtract(lanes);
    }
}

impl<S: Simd> Tally<S::Vector> for LaneTally<S> {
    #[inline(always)]
    fn add(&mut self, lanes: S::Vector) {
        self.masks[self.pending % TREE] = lanes;
        self.pending += 1;
        if self.pending == TREE {
            self.add_pending();
        }
    }
}

impl<S: Simd> LaneTally<S> {
    pub fn new(simd: S) -> Self {
        let zero = simd.splat(0);
        LaneTally {
            simd,
            masks: [zero; TREE],
            pending: 0,
            planes: [zero; PLANES],
            added: 0,
            surplus: 0,
        }
    }

    #[inline(always)]
    pub fn subtract(&mut self, lanes: S::Vector) {
        self.surplus += 1;
        self.add(!lanes);
    }

    #[inline(always)]
    pub fn lowering(&mut self) -> Lowering<'_, S> {
        Lowering(self)
    }

    /// The masks that it has been given.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.added + self.pending
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// For adding any numbers to its counts.
    #[inline(always)]
    pub fn all_planes(&mut self) -> &mut [S::Vector; PLANES] {
        self.added |= 1 << PLANES;
        &mut self.planes
    }

    /// Writes each lane's count, and forgets it.
    #[inline(always)]
    pub fn take(&mut self, counts: &mut [u32]) {
        self.settle();
        self.write_planes(counts);
    }

    #[inline(never)]
    fn write_planes(&mut self, counts: &mut [u32]) {
        self.simd.tuned(
            #[inline(always)]
            || {
                write_numbers(self.simd, &mut self.planes, counts);
                self.planes.fill(self.simd.splat(0));
                self.added = 0;
            },
        );
    }

    /// The planes that may have a bit set.
    #[inline(always)]
    fn width(&self) -> usize {
        PLANES.min((usize::BITS - self.added.leading_zeros()) as usize)
    }

    #[cold]
    #[inline(never)]
    fn add_pending(&mut self) {
        self.simd.tuned(
            #[inline(always)]
            || {
                self.added += std::mem::take(&mut self.pending);
                let width = self.width();
                for part in 0..S::Vector::PARTS {
                    let mut tree = Tree::new(&self.planes, &self.masks, part);
                    let mut carry = tree.add_32();
                    for (plane, sum) in self.planes.iter_mut().zip(tree.sums) {
                        plane.set_part(part, sum);
                    }
                    for plane in self.planes.iter_mut().take(width).skip(TREE_LEVELS) {
                        let before = plane.part(part);
                        plane.set_part(part, before ^ carry);
                        carry &= before;
                    }
                }
            },
        );
    }

    /// Brings the planes up to date, and returns those that may have a bit set.
    #[inline(always)]
    fn settle(&mut self) -> &[S::Vector] {
        if self.pending > 0 {
            self.masks[self.pending..].fill(self.simd.splat(0));
            self.add_pending();
        }
        &self.planes[..self.width()]
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.pending = 0;
        let width = self.width();
        self.planes[..width].fill(self.simd.splat(0));
        self.added = 0;
    }

    #[inline(always)]
    pub fn start_from(&mut self, other: &mut Self) {
        self.clear();
        let planes = other.settle();
        self.planes[..planes.len()].copy_from_slice(planes);
        self.added = other.added;
    }

    /// Leaves the count in the first planes, modulo their range.
    #[inline(always)]
    fn balance(&mut self, planes: usize) {
        self.settle();
        let correction = std::mem::take(&mut self.surplus).wrapping_neg();
        let mut carry = self.simd.splat(0);
        for (bit, plane) in self.planes[..planes].iter_mut().enumerate() {
            let term = self.simd.splat((correction as u64 >> bit & 1).wrapping_neg());
            carry = full_add(plane, [term, carry]);
        }
        self.added = self.added.max((1 << planes) - 1);
    }
}

/// One part of a tally's masks, and of its lowest planes. Each method adds some of the masks to
/// those planes, and returns the carry out of them.
struct Tree<'a, V: Vector> {
    sums: [V::Part; TREE_LEVELS],
    masks: &'a [V; TREE],
    part: usize,
}

impl<'a, V: Vector> Tree<'a, V> {
    #[inline(always)]
    fn new(planes: &[V; PLANES], masks: &'a [V; TREE], part: usize) -> Self {
        let mut sums = [planes[0].part(part); TREE_LEVELS];
        for (sum, plane) in sums.iter_mut().zip(planes) {
            *sum = plane.part(part);
        }
        Tree { sums, masks, part }
    }

    #[inline(always)]
    fn add_2(&mut self, first: usize) -> V::Part {
        let pair = [self.masks[first].part(self.part), self.masks[first + 1].part(self.part)];
        full_add(&mut self.sums[0], pair)
    }

    #[inline(always)]
    fn add_4(&mut self, first: usize) -> V::Part {
        let carries = [self.add_2(first), self.add_2(first + 2)];
        full_add(&mut self.sums[1], carries)
    }

    #[inline(always)]
    fn add_8(&mut self, first: usize) -> V::Part {
        let carries = [self.add_4(first), self.add_4(first + 4)];
        full_add(&mut self.sums[2], carries)
    }

    #[inline(always)]
    fn add_16(&mut self, first: usize) -> V::Part {
        let carries = [self.add_8(first), self.add_8(first + 8)];
        full_add(&mut self.sums[3], carries)
    }

    #[inline(always)]
    fn add_32(&mut self) -> V::Part {
        let carries = [self.add_16(0), self.add_16(16)];
        full_add(&mut self.sums[4], carries)
    }
}

/// Writes `moves` x `replies` + `changes` for each lane, and clears all three.
#[inline(always)]
pub fn add_up<S: Simd>(
    moves: &mut LaneTally<S>,
    replies: &mut LaneTally<S>,
    changes: &mut LaneTally<S>,
    counts: &mut [u32],
) {
    let simd = moves.simd;
    replies.balance(MOVE_BITS);
    changes.balance(PLANES);
    let sum = &mut changes.planes;
    let factor = without_leading_zeros(&replies.planes[..MOVE_BITS]);
    for (shift, &bit) in without_leading_zeros(moves.settle()).iter().enumerate() {
        let (overlap, above) = sum[shift..].split_at_mut(factor.len());
        let mut carry = simd.splat(0);
        for (plane, &term) in overlap.iter_mut().zip(factor) {
            carry = full_add(plane, [term & bit, carry]);
        }
        for plane in above {
            let before = *plane;
            *plane = before ^ carry;
            carry &= before;
        }
    }
    changes.write_planes(counts);
    moves.clear();
    replies.clear();
}

#[inline(always)]
fn without_leading_zeros<V: Vector>(mut planes: &[V]) -> &[V] {
    while let [lower @ .., highest] = planes
        && !highest.any()
    {
        planes = lower;
    }
    planes
}

#[inline(always)]
fn write_numbers<S: Simd>(simd: S, planes: &mut [S::Vector; PLANES], counts: &mut [u32]) {
    let counts = &mut counts[..64 * S::WORDS];
    for part in 0..S::Vector::PARTS {
        let mut rows = [planes[0].part(part); 16];
        for (row, plane) in rows.iter_mut().zip(&*planes) {
            *row = plane.part(part);
        }
        transpose_sixteen(simd, &mut rows);
        for (plane, row) in planes.iter_mut().zip(rows) {
            plane.set_part(part, row);
        }
    }
    // Each word now holds four counts, of lanes whose bits were 16 apart.
    for (quarter, counts) in (0..).zip(counts.chunks_exact_mut(16 * S::WORDS)) {
        for (row, counts) in planes.iter().zip(counts.chunks_exact_mut(S::WORDS)) {
            for (count, word) in counts.iter_mut().zip(row.shift_down(16 * quarter).words()) {
                *count = word as u32 & 0xffff;
            }
        }
    }
    for (bit, plane) in planes.iter().enumerate().skip(16) {
        each_lane::<S>(*plane, |lane| counts[lane] += 1 << bit);
    }
}

#[inline(always)]
pub fn each_lane<S: Simd>(lanes: S::Vector, mut visit: impl FnMut(usize)) {
    if lanes.any() {
        for (word, &bits) in lanes.words()[..S::WORDS].iter().enumerate() {
            for bit in squares(bits) {
                visit(bit.index() * S::WORDS + word);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use base::simd::{InstructionSet, Portable};

    use super::*;

    type Wide = <Portable as InstructionSet>::Wide;
    const WORDS: usize = Wide::WORDS;
    const LANES: usize = 64 * WORDS;

    fn add_some(
        rng: &mut fastrand::Rng,
        tally: &mut impl Tally<<Wide as Simd>::Vector>,
        masks: usize,
    ) -> [u32; LANES] {
        let mut counts = [0; LANES];
        for _ in 0..masks {
            let words = [0; WORDS].map(|_| rng.u64(..) | rng.u64(..) | 1);
            for (lane, count) in counts.iter_mut().enumerate() {
                *count += (words[lane % WORDS] >> (lane / WORDS) & 1) as u32;
            }
            tally.add(Wide::from(Portable).load(&words));
        }
        counts
    }

    #[test]
    fn planes_agree_with_plain_arithmetic_up_to_the_largest_counts() {
        let mut rng = fastrand::Rng::with_seed(1);
        let simd = Wide::from(Portable);
        let mut moves = LaneTally::new(simd);
        let mut replies = LaneTally::new(simd);
        let mut changes = LaneTally::new(simd);
        for (many, gains, losses) in [(450, 5, 20_000), (30, 64, 0), (415, 40_000, 33), (8, 0, 1)] {
            let moved = add_some(&mut rng, &mut moves, many);
            let allowed = add_some(&mut rng, &mut replies, many + 20);
            let forbidden = add_some(&mut rng, &mut replies.lowering(), 3);
            let gained = add_some(&mut rng, &mut changes, gains);
            let lost = add_some(&mut rng, &mut changes.lowering(), losses);
            let mut counts = [0; LANES];
            add_up(&mut moves, &mut replies, &mut changes, &mut counts);
            for (lane, count) in counts.into_iter().enumerate() {
                let product = moved[lane] * (allowed[lane] - forbidden[lane]);
                assert_eq!(count, product + gained[lane] - lost[lane]);
            }
        }
    }
}
