//! AVX2 and AVX-512.

use std::arch::x86_64::*;
use std::is_x86_feature_detected as has;

use bytemuck::cast;

use super::row::Row32;
use super::vector::{InstructionSet, VectorsOf, register};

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

    /// PEXT is slow on AMD's cores before Zen 3, which was their first with VAES.
    #[inline(always)]
    pub fn has_quick_pext(self) -> bool {
        has!("vaes")
    }

    #[inline(always)]
    pub fn gather_nibbles(self, mask: u64, planes: [u64; 4]) -> u128 {
        const LOW_BITS: u64 = 0x1111_1111_1111_1111;
        let mut low = 0;
        let mut high = 0;
        for (bit, plane) in planes.into_iter().enumerate() {
            // SAFETY: the token proves the instructions.
            unsafe {
                let bits = _pext_u64(plane, mask);
                low |= _pdep_u64(bits, LOW_BITS << bit);
                high |= _pdep_u64(bits >> 16, LOW_BITS << bit);
            }
        }
        u128::from(high) << 64 | u128::from(low)
    }

    #[inline(always)]
    pub fn lanes_at_least(self, row: &Row32, least: u32) -> u16 {
        let mut masks = [0; 2];
        for (mask, half) in masks.iter_mut().zip(cast::<_, [__m256i; 2]>(*row)) {
            // SAFETY: the token proves the instructions.
            *mask = unsafe {
                let larger = _mm256_max_epu32(half, _mm256_set1_epi32(least as i32));
                _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(larger, half))) as u8
            };
        }
        u16::from_le_bytes(masks)
    }

    #[inline(always)]
    pub fn pack_lanes(self, row: &Row32, lanes: u16) -> [u8; 16] {
        let [low, high]: [__m256i; 2] = cast(*row);
        let [low_lanes, high_lanes] = lanes.to_le_bytes();
        let low_order = u128::from(BYTE_ORDERS[usize::from(low_lanes)]);
        let high_order = u128::from(BYTE_ORDERS[usize::from(high_lanes)] | 0x0808_0808_0808_0808);
        let order = low_order | high_order << (8 * low_lanes.count_ones());
        // SAFETY: the token proves the instructions.
        unsafe {
            let limit = _mm256_set1_epi32(u8::MAX.into());
            let mixed =
                _mm256_packus_epi32(_mm256_min_epu32(low, limit), _mm256_min_epu32(high, limit));
            let words = _mm256_permute4x64_epi64::<0b11_01_10_00>(mixed);
            let [first, second]: [__m128i; 2] = cast(words);
            cast(_mm_shuffle_epi8(_mm_packus_epi16(first, second), cast(order)))
        }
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

    #[inline(always)]
    pub fn lanes_at_least(self, row: &Row32, least: u32) -> u16 {
        // SAFETY: the token proves the instructions.
        unsafe { _mm512_cmpge_epu32_mask(cast(*row), _mm512_set1_epi32(least as i32)) }
    }

    #[inline(always)]
    pub fn add_lanes(self, sums: &mut Row32, lanes: u16, row: &Row32) {
        // SAFETY: the token proves the instructions.
        *sums = cast(unsafe { _mm512_mask_add_epi32(cast(*sums), lanes, cast(*sums), cast(*row)) });
    }

    #[inline(always)]
    pub fn pack_lanes(self, row: &Row32, lanes: u16) -> [u8; 16] {
        // SAFETY: the token proves the instructions.
        cast(unsafe { _mm512_cvtusepi32_epi8(_mm512_maskz_compress_epi32(lanes, cast(*row))) })
    }
}

/// For each byte, the numbers of its set bits, a byte each, and then zeros.
static BYTE_ORDERS: [u64; 256] = {
    let mut table = [0; 256];
    let mut byte: usize = 1;
    while byte < 256 {
        table[byte] = table[byte & (byte - 1)] << 8 | byte.trailing_zeros() as u64;
        byte += 1;
    }
    table
};

impl InstructionSet for Avx2 {
    type Register = Ymm;
    type Narrow = VectorsOf<Avx2, 1>;
    type Wide = VectorsOf<Avx2, 4>;

    #[inline(always)]
    fn load(self, words: &[u64]) -> Ymm {
        Ymm(bytemuck::pod_read_unaligned(bytemuck::cast_slice(&words[..4])))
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

impl InstructionSet for Avx512 {
    type Register = Zmm;
    type Narrow = VectorsOf<Avx512, 1>;
    type Wide = VectorsOf<Avx512, 2>;

    #[inline(always)]
    fn load(self, words: &[u64]) -> Zmm {
        Zmm(bytemuck::pod_read_unaligned(bytemuck::cast_slice(&words[..8])))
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
