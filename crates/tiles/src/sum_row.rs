//! Rows with a weight for every lane, which are the terms of a merge's sums.

use std::hint::select_unpredictable;
use std::ops::AddAssign;

use base::simd::{Cpu, prefetch};

use super::lanes::{LaneSet, TILE_LANES};
use super::weight::Weight;

/// Some lanes of a row, as one term of a sum.
pub type Term<'a, W> = (LaneSet, &'a DenseRow<W>);

/// Exact weights, on as few cache lines as they can be.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct DenseRow<W>(pub [W; TILE_LANES]);

impl<W: Weight> DenseRow<W> {
    pub const ZERO: Self = DenseRow([W::ZERO; TILE_LANES]);

    #[inline(always)]
    pub fn prefetch(row: *const Self) {
        for line in (0..size_of::<Self>()).step_by(64) {
            prefetch(row.wrapping_byte_add(line));
        }
    }
}

/// Exact weights. Wide ones are added a lane at a time, and narrow ones as vectors.
pub trait Summable: Weight + AddAssign {
    #[inline(always)]
    fn add_to_each(_: Cpu, row: &mut DenseRow<Self>, lanes: LaneSet, weight: Self) {
        lanes.iter().for_each(|lane| row.0[lane] += weight);
    }

    /// The lanes that have a weight.
    #[inline(always)]
    fn lanes_in_use(_: Cpu, row: &DenseRow<Self>) -> LaneSet {
        LaneSet::having(&row.0, |&weight| weight != Self::ZERO)
    }

    /// Adds up terms, and returns the lanes that any of them has. The sums of those lanes come
    /// first in `packed`, and then anything.
    #[inline(always)]
    fn add_up<'a>(
        _: Cpu,
        terms: impl Iterator<Item = Term<'a, Self>>,
        packed: &mut [Self; TILE_LANES],
    ) -> LaneSet {
        let mut all = LaneSet::NONE;
        // Each sum stands at its lane until the gaps are closed.
        for (lanes, row) in terms {
            for lane in lanes.iter() {
                let mut sum = select_unpredictable(all.has(lane), packed[lane], Self::ZERO);
                sum += row.0[lane];
                packed[lane] = sum;
            }
            all |= lanes;
        }
        for (place, lane) in all.iter().enumerate() {
            packed[place] = packed[lane];
        }
        all
    }
}

impl Summable for u64 {}
impl Summable for u128 {}

impl Summable for u32 {
    #[inline(always)]
    fn add_to_each(cpu: Cpu, row: &mut DenseRow<u32>, lanes: LaneSet, weight: u32) {
        cpu.add_to_each(&mut row.0, lanes.0, weight);
    }

    #[inline(always)]
    fn lanes_in_use(cpu: Cpu, row: &DenseRow<u32>) -> LaneSet {
        LaneSet(cpu.lanes_in_use(&row.0))
    }

    #[inline(always)]
    fn add_up<'a>(
        cpu: Cpu,
        terms: impl Iterator<Item = Term<'a, u32>>,
        packed: &mut [u32; TILE_LANES],
    ) -> LaneSet {
        LaneSet(cpu.add_up(terms.map(|(lanes, row)| (lanes.0, &row.0)), packed))
    }
}
