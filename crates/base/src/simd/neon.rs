//! NEON.

use std::arch::aarch64::*;

use super::vector::{InstructionSet, VectorsOf, register};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Neon(());

#[derive(Clone, Copy)]
pub struct Quad(uint64x2_t);

impl Neon {
    /// NEON is part of the baseline of every common target, so the compiler knows.
    pub fn detect() -> Option<Neon> {
        cfg!(target_feature = "neon").then_some(Neon(()))
    }
}

impl InstructionSet for Neon {
    type Register = Quad;
    type Narrow = VectorsOf<Neon, 2>;
    type Wide = VectorsOf<Neon, 4>;
    type Widest = Self::Wide;

    #[inline(always)]
    fn load(self, words: &[u64]) -> Quad {
        Quad(bytemuck::cast([words[0], words[1]]))
    }

    #[inline(always)]
    fn tuned<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }
}

register!(Quad, 2, |one, other, bits| {
    and: vandq_u64(one, other),
    or: vorrq_u64(one, other),
    xor: veorq_u64(one, other),
    not: veorq_u64(one, vdupq_n_u64(u64::MAX)),
    any: vmaxvq_u32(vreinterpretq_u32_u64(one)) != 0,
    shift_up: vshlq_u64(one, vdupq_n_s64(i64::from(bits))),
    shift_down: vshlq_u64(one, vdupq_n_s64(-i64::from(bits))),
});
