//! AVX2 and AVX-512.

use std::arch::x86_64::*;
use std::is_x86_feature_detected as has;

use bytemuck::cast;

use super::vector::{Registers, Simd, WORDS, register};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Avx2(());

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Avx512(Avx2);

#[derive(Clone, Copy)]
pub struct Ymm(__m256i);

#[derive(Clone, Copy)]
pub struct Zmm(__m512i);

impl Avx2 {
    pub fn detect() -> Option<Avx2> {
        let bits = has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt");
        (has!("avx2") && bits).then_some(Avx2(()))
    }
}

impl Avx512 {
    pub fn detect() -> Option<Avx512> {
        let wide = has!("avx512f") && has!("avx512vl") && has!("avx512bw") && has!("avx512dq");
        Avx2::detect().filter(|_| wide).map(Avx512)
    }

    pub fn avx2(self) -> Avx2 {
        self.0
    }
}

impl Simd for Avx2 {
    type Vector = Registers<Ymm, 2>;

    #[inline(always)]
    fn load(self, words: &[u64; WORDS]) -> Self::Vector {
        let [low, high] = cast(*words);
        Registers([Ymm(low), Ymm(high)])
    }

    #[inline(always)]
    fn tuned<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: `detect` has seen every feature.
        unsafe { with_avx2(work) }
    }
}

impl Simd for Avx512 {
    type Vector = Registers<Zmm, 1>;

    #[inline(always)]
    fn load(self, words: &[u64; WORDS]) -> Self::Vector {
        Registers([Zmm(cast(*words))])
    }

    #[inline(always)]
    fn tuned<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt,avx512f,avx512vl,avx512bw,avx512dq")]
        fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: `detect` has seen every feature.
        unsafe { with_avx512(work) }
    }
}

/// Other architectures count bits in their baseline; x86-64 has to be told.
#[inline(always)]
pub fn with_popcnt_if_present<T>(work: impl FnOnce() -> T) -> T {
    #[target_feature(enable = "popcnt")]
    fn with_popcnt<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    // SAFETY: the condition has just seen the instruction.
    if has!("popcnt") { unsafe { with_popcnt(work) } } else { work() }
}

register!(Ymm, 4, |one, other, bits| {
    and: _mm256_and_si256(one, other),
    or: _mm256_or_si256(one, other),
    xor: _mm256_xor_si256(one, other),
    not: _mm256_xor_si256(one, _mm256_set1_epi64x(-1)),
    any: _mm256_testz_si256(one, one) == 0,
    shift_up: _mm256_sll_epi64(one, _mm_cvtsi32_si128(bits as i32)),
    shift_down: _mm256_srl_epi64(one, _mm_cvtsi32_si128(bits as i32)),
});

register!(Zmm, 8, |one, other, bits| {
    and: _mm512_and_si512(one, other),
    or: _mm512_or_si512(one, other),
    xor: _mm512_xor_si512(one, other),
    not: _mm512_xor_si512(one, _mm512_set1_epi64(-1)),
    any: _mm512_test_epi64_mask(one, one) != 0,
    shift_up: _mm512_sll_epi64(one, _mm_cvtsi32_si128(bits as i32)),
    shift_down: _mm512_srl_epi64(one, _mm_cvtsi32_si128(bits as i32)),
});
