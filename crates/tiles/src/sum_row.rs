//! Rows with a weight for every lane, which are the terms of a merge's sums.

use std::hint::select_unpredictable;
use std::ops::AddAssign;

use base::simd::{Cpu, prefetch};

use super::lanes::{LaneSet, TILE_LANES};
use super::weight::{MANY, Weight};

/// Some lanes of a row, as one term of a sum.
pub type Term<'a, R> = (LaneSet, &'a R);

pub trait SumRow<W: Copy>: Copy + 'static {
    const ZERO: Self;

    fn add(&mut self, lane: usize, weight: W);

    #[inline(always)]
    fn add_to_each(&mut self, lanes: LaneSet, weight: W) {
        lanes.iter().for_each(|lane| self.add(lane, weight));
    }

    /// The lanes that have a weight.
    fn lanes_in_use(&self, cpu: Cpu) -> LaneSet;

    /// Adds up terms, and returns the lanes that any of them has. The sums of those lanes come
    /// first in `packed`, and then anything.
    fn add_up<'a>(
        cpu: Cpu,
        terms: impl Iterator<Item = Term<'a, Self>>,
        packed: &mut [W; TILE_LANES],
    ) -> LaneSet;

    #[inline(always)]
    fn prefetch(row: *const Self) {
        for line in (0..size_of::<Self>()).step_by(64) {
            prefetch(row.wrapping_byte_add(line));
        }
    }
}

/// Exact weights, on as few cache lines as they can be.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct DenseRow<W>(pub [W; TILE_LANES]);

impl SumRow<u32> for DenseRow<u32> {
    const ZERO: Self = DenseRow([0; TILE_LANES]);

    #[inline(always)]
    fn add(&mut self, lane: usize, weight: u32) {
        self.0[lane] += weight;
    }

    #[inline(always)]
    fn lanes_in_use(&self, cpu: Cpu) -> LaneSet {
        LaneSet(cpu.lanes_in_use(&self.0))
    }

    #[inline(always)]
    fn add_up<'a>(
        cpu: Cpu,
        terms: impl Iterator<Item = Term<'a, Self>>,
        packed: &mut [u32; TILE_LANES],
    ) -> LaneSet {
        LaneSet(cpu.add_up(terms.map(|(lanes, row)| (lanes.0, &row.0)), packed))
    }
}

/// Weights that are added a lane at a time.
pub trait WideWeight: Weight + AddAssign {}

impl WideWeight for u64 {}
impl WideWeight for u128 {}

impl<W: WideWeight> SumRow<W> for DenseRow<W> {
    const ZERO: Self = DenseRow([W::ZERO; TILE_LANES]);

    #[inline(always)]
    fn add(&mut self, lane: usize, weight: W) {
        self.0[lane] += weight;
    }

    #[inline(always)]
    fn lanes_in_use(&self, _: Cpu) -> LaneSet {
        LaneSet::having(&self.0, |&weight| weight != W::ZERO)
    }

    #[inline(always)]
    fn add_up<'a>(
        _: Cpu,
        terms: impl Iterator<Item = Term<'a, Self>>,
        packed: &mut [W; TILE_LANES],
    ) -> LaneSet {
        let mut all = LaneSet::NONE;
        // Each sum stands at its lane until the gaps are closed.
        for (lanes, row) in terms {
            for lane in lanes.iter() {
                let mut sum = select_unpredictable(all.has(lane), packed[lane], W::ZERO);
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

/// Weights that stop at [`MANY`], as two sets of lanes.
#[derive(Clone, Copy)]
#[repr(align(16))]
pub struct BitRow {
    reached: LaneSet,
    again: LaneSet,
}

impl BitRow {
    #[inline(always)]
    fn absorb(&mut self, reached: LaneSet, again: LaneSet) {
        self.again |= reached & (self.reached | again);
        self.reached |= reached;
    }
}

impl SumRow<u8> for BitRow {
    const ZERO: Self = BitRow { reached: LaneSet::NONE, again: LaneSet::NONE };

    #[inline(always)]
    fn add(&mut self, lane: usize, weight: u8) {
        self.add_to_each(LaneSet::of(lane), weight);
    }

    #[inline(always)]
    fn add_to_each(&mut self, lanes: LaneSet, weight: u8) {
        self.absorb(lanes, LaneSet::ALL.when(weight == MANY));
    }

    #[inline(always)]
    fn lanes_in_use(&self, _: Cpu) -> LaneSet {
        self.reached
    }

    #[inline(always)]
    fn add_up<'a>(
        _: Cpu,
        terms: impl Iterator<Item = Term<'a, Self>>,
        packed: &mut [u8; TILE_LANES],
    ) -> LaneSet {
        let mut sum = BitRow::ZERO;
        for (lanes, row) in terms {
            sum.absorb(lanes, row.again);
        }
        *packed = [MANY; TILE_LANES];
        for lane in (sum.reached & !sum.again).iter() {
            packed[sum.reached.place_of(lane)] = 1;
        }
        sum.reached
    }
}
