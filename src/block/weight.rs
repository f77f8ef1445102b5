//! Weights, in the three widths that they are worked on in, and as bytes that stop at [`CAP`].

use std::borrow::Cow;
use std::ops::{BitOr, Shl, Shr};

use bytemuck::Pod;
use wide::u8x16;

use super::lanes::{LaneSet, TILE_LANES, first_lanes, lanes_of, place_in};
use crate::simd::{Cpu, prefetch};

/// The weight of a position that is reached more than once, in a ply without weights.
pub const CAP: u8 = 2;

/// A weight for every lane, on as few cache lines as it can be.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct DenseRow<W>(pub [W; TILE_LANES]);

impl<W: Weight> DenseRow<W> {
    pub const ZERO: DenseRow<W> = DenseRow([W::ZERO; TILE_LANES]);

    #[inline(always)]
    pub fn prefetch(row: *const DenseRow<W>) {
        for line in (0..size_of::<DenseRow<W>>()).step_by(64) {
            prefetch(row.wrapping_byte_add(line));
        }
    }
}

/// Some lanes of a row, as one term of a sum.
pub type Term<'a, W> = (LaneSet, &'a DenseRow<W>);

/// `u32`, `u64` or `u128`: whoever picks the type has shown that no sum can pass it. Or `u8`, whose
/// values and sums stop at [`CAP`].
pub trait Weight:
    Pod
    + Default
    + Ord
    + From<u8>
    + Into<u128>
    + BitOr<Output = Self>
    + Shl<usize, Output = Self>
    + Shr<usize, Output = Self>
{
    const ZERO: Self;
    const MAX: Self;
    const IS_CAPPED: bool = false;

    fn truncate(wide: u128) -> Self;

    fn wrapping_add(self, other: Self) -> Self;

    /// The weights in another width, which must hold them.
    #[inline(always)]
    fn converted<T: Weight>(weights: &[Self]) -> Cow<'_, [T]> {
        if size_of::<T>() == size_of::<Self>() {
            return bytemuck::cast_slice(weights).into();
        }
        weights.iter().map(|&weight| T::truncate(weight.into())).collect()
    }

    /// The bits that any of the weights has. It is less than twice the largest.
    #[inline(always)]
    fn union(weights: &[Self]) -> u128 {
        weights.iter().fold(Self::ZERO, |union, &weight| union | weight).into()
    }

    /// `None` past 2^128. There are fewer than 2^32 weights.
    #[inline(always)]
    fn sum(weights: &[Self]) -> Option<u128> {
        weights.iter().try_fold(0u128, |sum, &weight| sum.checked_add(weight.into()))
    }

    /// Whether the first `count` weights are seen at a glance to be [`CAP`].
    #[inline(always)]
    fn are_all_capped(_weights: &[Self], _count: usize) -> bool {
        false
    }

    /// The lanes that have a weight.
    #[inline(always)]
    fn lanes_in_use(_: Cpu, row: &DenseRow<Self>) -> LaneSet {
        row.0.iter().rev().fold(0, |lanes, &weight| lanes << 1 | u64::from(weight != Self::ZERO))
    }

    /// Adds up terms, and returns the lanes that any of them has. The sums of those lanes come
    /// first in `packed`. `spare` is all zeros before and after.
    #[inline(always)]
    fn add_up<'a>(
        _: Cpu,
        terms: impl Iterator<Item = Term<'a, Self>>,
        spare: &mut DenseRow<Self>,
        packed: &mut [Self; TILE_LANES],
    ) -> LaneSet
    where
        Self: 'a,
    {
        let mut all = 0;
        for (lanes, row) in terms {
            all |= lanes;
            for lane in lanes_of(lanes) {
                spare.0[lane] = spare.0[lane].wrapping_add(row.0[lane]);
            }
        }
        for (sum, lane) in packed.iter_mut().zip(lanes_of(all)) {
            *sum = std::mem::take(&mut spare.0[lane]);
        }
        all
    }
}

macro_rules! plain_arithmetic {
    ($type:ty) => {
        const ZERO: $type = 0;
        const MAX: $type = <$type>::MAX;

        #[inline(always)]
        fn truncate(wide: u128) -> $type {
            wide as $type
        }

        #[inline(always)]
        fn wrapping_add(self, other: $type) -> $type {
            <$type>::wrapping_add(self, other)
        }
    };
}

impl Weight for u32 {
    plain_arithmetic!(u32);

    #[inline(always)]
    fn sum(weights: &[u32]) -> Option<u128> {
        Some(weights.iter().map(|&weight| u64::from(weight)).sum::<u64>().into())
    }

    #[inline(always)]
    fn lanes_in_use(cpu: Cpu, row: &DenseRow<u32>) -> LaneSet {
        cpu.lanes_in_use(&row.0)
    }

    #[inline(always)]
    fn add_up<'a>(
        cpu: Cpu,
        terms: impl Iterator<Item = Term<'a, u32>>,
        _: &mut DenseRow<u32>,
        packed: &mut [u32; TILE_LANES],
    ) -> LaneSet {
        cpu.add_up(terms.map(|(lanes, row)| (lanes, &row.0)), packed)
    }
}

impl Weight for u64 {
    plain_arithmetic!(u64);
}

impl Weight for u128 {
    plain_arithmetic!(u128);
}

/// The lanes of a row that hold a value.
#[inline(always)]
fn lanes_with(value: u8, row: &[u8; TILE_LANES]) -> LaneSet {
    let parts: [u8x16; 4] = bytemuck::cast(*row);
    let masks = parts.map(|part| part.simd_eq(u8x16::splat(value)).to_bitmask());
    masks.into_iter().rev().fold(0, |lanes, mask| lanes << 16 | LaneSet::from(mask))
}

impl Weight for u8 {
    const ZERO: u8 = 0;
    const MAX: u8 = CAP;
    const IS_CAPPED: bool = true;

    #[inline(always)]
    fn truncate(wide: u128) -> u8 {
        wide.min(CAP.into()) as u8
    }

    #[inline(always)]
    fn wrapping_add(self, other: u8) -> u8 {
        (self + other).min(CAP)
    }

    #[inline(always)]
    fn sum(weights: &[u8]) -> Option<u128> {
        Some(weights.iter().map(|&weight| u32::from(weight)).sum::<u32>().into())
    }

    #[inline(always)]
    fn are_all_capped(weights: &[u8], count: usize) -> bool {
        weights.first_chunk().is_some_and(|row| lanes_with(1, row) & first_lanes(count) == 0)
    }

    #[inline(always)]
    fn lanes_in_use(_: Cpu, row: &DenseRow<u8>) -> LaneSet {
        !lanes_with(0, &row.0)
    }

    /// A sum is two sets of lanes: those that are reached, and those that are reached again.
    #[inline(always)]
    fn add_up<'a>(
        _: Cpu,
        terms: impl Iterator<Item = Term<'a, u8>>,
        _: &mut DenseRow<u8>,
        packed: &mut [u8; TILE_LANES],
    ) -> LaneSet {
        let mut all = 0;
        let mut again = 0;
        for (lanes, row) in terms {
            again |= lanes & (all | lanes_with(CAP, &row.0));
            all |= lanes;
        }
        *packed = [CAP; TILE_LANES];
        for lane in lanes_of(all & !again) {
            packed[place_in(all, lane)] = 1;
        }
        all
    }
}

/// Which [`Weight`] to work with, if they are exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    U32,
    U64,
    U128,
}

impl Width {
    pub fn holding(weight: u128) -> Width {
        match u128::BITS - weight.leading_zeros() {
            ..=u32::BITS => Width::U32,
            33..=u64::BITS => Width::U64,
            _ => Width::U128,
        }
    }

    pub fn bytes(self) -> usize {
        size_of::<u32>() << self as usize
    }
}
