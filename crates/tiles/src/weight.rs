//! Weights, in the three widths that they are worked on in, and as bytes that stop at [`MANY`].

use std::borrow::Cow;
use std::ops::{BitOr, Shl, Shr};

use bytemuck::Pod;
use wide::u8x16;

use super::lanes::{LaneSet, TILE_LANES};
use super::totals::Totals;

/// The weight of a position that is reached more than once, in a ply without weights.
pub const MANY: u8 = 2;

/// `u32`, `u64` or `u128`: whoever picks the type has shown that no sum can pass it. Or `u8`, whose
/// values and sums stop at [`MANY`].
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

    fn truncate(wide: u128) -> Self;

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

    /// Whether the first `count` weights are seen at a glance to be [`MANY`].
    #[inline(always)]
    fn are_all_many(_weights: &[Self], _count: usize) -> bool {
        false
    }

    /// Those of a row's lanes whose weight is 1. `weights` starts with those of the row.
    #[inline(always)]
    fn lanes_reached_once(weights: &[Self], lanes: LaneSet) -> LaneSet {
        let mut once = LaneSet::NONE;
        if !Self::are_all_many(weights, lanes.count()) {
            for (lane, &weight) in lanes.iter().zip(weights) {
                once |= LaneSet::of(lane).when(weight == Self::from(1));
            }
        }
        once
    }

    /// `None` where [`Weight::sum`] is.
    #[inline(always)]
    fn totals(weights: &[Self]) -> Option<Totals> {
        let once: u32 = weights.iter().map(|&weight| u32::from(weight == Self::from(1))).sum();
        let max_weight = weights.iter().fold(Self::ZERO, |most, &weight| most.max(weight));
        Some(Totals {
            unique: weights.len() as u64,
            paths: Self::sum(weights)?,
            once: once.into(),
            max_weight: max_weight.into(),
        })
    }
}

macro_rules! exact_weight {
    ($type:ty) => {
        const ZERO: $type = 0;
        const MAX: $type = <$type>::MAX;

        #[inline(always)]
        fn truncate(wide: u128) -> $type {
            wide as $type
        }
    };
}

impl Weight for u32 {
    exact_weight!(u32);

    #[inline(always)]
    fn sum(weights: &[u32]) -> Option<u128> {
        Some(weights.iter().map(|&weight| u64::from(weight)).sum::<u64>().into())
    }
}

impl Weight for u64 {
    exact_weight!(u64);
}

impl Weight for u128 {
    exact_weight!(u128);
}

/// The lanes of a row that hold a value.
#[inline(always)]
fn lanes_with(value: u8, row: &[u8; TILE_LANES]) -> LaneSet {
    let parts: [u8x16; 4] = bytemuck::cast(*row);
    let masks = parts.map(|part| part.simd_eq(u8x16::splat(value)).to_bitmask());
    LaneSet(masks.into_iter().rev().fold(0, |bits, mask| bits << 16 | u64::from(mask)))
}

impl Weight for u8 {
    const ZERO: u8 = 0;
    const MAX: u8 = MANY;

    #[inline(always)]
    fn truncate(wide: u128) -> u8 {
        wide.min(MANY.into()) as u8
    }

    #[inline(always)]
    fn are_all_many(weights: &[u8], count: usize) -> bool {
        weights.first_chunk().is_some_and(|row| !(lanes_with(1, row) & LaneSet::first(count)).any())
    }

    /// Every weight is 1 or `MANY`, so all follows from the number of ones.
    #[inline(always)]
    fn totals(weights: &[u8]) -> Option<Totals> {
        let (rows, rest) = weights.as_chunks();
        let in_rows: u32 = rows.iter().map(|row| lanes_with(1, row).count() as u32).sum();
        let once = u64::from(in_rows) + rest.iter().filter(|&&weight| weight == 1).count() as u64;
        Some(Totals::without_weights(weights.len() as u64, once))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn capped_weights_have_the_totals_of_exact_ones() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in 0..200 {
            for range in [1..=1, 1..=MANY, MANY..=MANY] {
                let many: Vec<u8> = (0..len).map(|_| rng.u8(range.clone())).collect();
                assert_eq!(u8::totals(&many), u32::totals(&u8::converted(&many)));
            }
        }
    }
}
