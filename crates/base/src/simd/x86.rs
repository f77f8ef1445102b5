//! AVX2 and AVX-512.

use std::arch::x86_64::*;
use std::is_x86_feature_detected as has;

use bytemuck::{cast, pod_read_unaligned};

use super::nibbles::{Joined, Nibbles, SpreadNibbles};
use super::row::{BLOCK, BYTE_MASKS, PackedRow, Row32, Term};
use super::vector::{InstructionSet, VectorsOf, register};

/// The lowest bit of each nibble.
const LOW_BITS: u64 = 0x1111_1111_1111_1111;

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
    pub fn pack_nibbles(self, Nibbles { mask, planes }: Nibbles) -> u128 {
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

    /// Both lists of nibbles are packed already, so they only have to be interleaved.
    #[inline(always)]
    pub fn join_nibbles(
        self,
        shared: Nibbles,
        parts: &[SpreadNibbles],
        mut chosen: u64,
        joined: Joined,
    ) {
        let others = self.pack_nibbles(shared) as u64;
        for (joint_mask, nibbles) in joined.masks.iter_mut().zip(joined.nibbles) {
            let part = &parts[chosen.trailing_zeros() as usize];
            chosen &= chosen - 1;
            let mask = part.nibbles.mask | shared.mask;
            // SAFETY: the token proves the instructions.
            *nibbles = unsafe {
                let owners = _pext_u64(part.nibbles.mask, mask);
                let low_own = _pdep_u64(owners, LOW_BITS) * 15;
                let high_own = _pdep_u64(owners >> 16, LOW_BITS) * 15;
                let taken = low_own.count_ones();
                [
                    _pdep_u64(part.packed, low_own) | _pdep_u64(others, !low_own),
                    _pdep_u64(part.packed.wrapping_shr(taken), high_own)
                        | _pdep_u64(others.unbounded_shr(u64::BITS - taken), !high_own),
                ]
            };
            *joint_mask = mask;
        }
    }

    /// It reads eight numbers at a time, so each list must be as long as a full row.
    #[inline(always)]
    pub fn spread(self, rows: &[PackedRow; BLOCK], columns: &mut [u32], stride: usize) {
        for (first_row, rows) in (0..).step_by(8).zip(rows.as_chunks::<8>().0) {
            let mut places = [0; 8];
            for first in (0..64).step_by(8) {
                let mut square: [__m256i; 8] = cast([[0u32; 8]; 8]);
                for (row, &(lanes, numbers)) in rows.iter().enumerate() {
                    let byte = (lanes >> first) as u8;
                    let packed = bytemuck::cast_slice(&numbers[places[row]..][..8]);
                    places[row] += byte.count_ones() as usize;
                    square[row] =
                        self.reorder(pod_read_unaligned(packed), BYTE_PLACES[usize::from(byte)]);
                }
                for (lane, vector) in (first..).zip(self.transpose(square)) {
                    let column = &mut columns[lane * stride + first_row..][..8];
                    column.copy_from_slice(&cast::<_, [u32; 8]>(vector));
                }
            }
        }
    }

    /// Each byte of `order` says which of the numbers comes to its place.
    #[inline(always)]
    fn reorder(self, numbers: __m256i, order: u64) -> __m256i {
        // SAFETY: the token proves the instructions.
        unsafe {
            let order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(order as i64));
            _mm256_permutevar8x32_epi32(numbers, order)
        }
    }

    /// Interleaving works within each half of a register, so the halves are sorted out first.
    #[inline(always)]
    fn transpose(self, rows: [__m256i; 8]) -> [__m256i; 8] {
        let mut square = rows;
        // SAFETY: the token proves the instructions.
        unsafe {
            for row in 0..4 {
                square[row] = _mm256_permute2x128_si256::<0x20>(rows[row], rows[row + 4]);
                square[row + 4] = _mm256_permute2x128_si256::<0x31>(rows[row], rows[row + 4]);
            }
            for four in square.as_chunks_mut::<4>().0 {
                for _ in 0..2 {
                    let [a, b, c, d] = *four;
                    *four = [
                        _mm256_unpacklo_epi32(a, c),
                        _mm256_unpackhi_epi32(a, c),
                        _mm256_unpacklo_epi32(b, d),
                        _mm256_unpackhi_epi32(b, d),
                    ];
                }
            }
        }
        square
    }

    #[inline(always)]
    pub fn lanes_in_use(self, row: &Row32) -> u64 {
        let mut empty = [0; 8];
        for (mask, numbers) in empty.iter_mut().zip(cast::<_, [__m256i; 8]>(*row)) {
            // SAFETY: the token proves the instructions.
            *mask = unsafe {
                let is_zero = _mm256_cmpeq_epi32(numbers, _mm256_setzero_si256());
                _mm256_movemask_ps(_mm256_castsi256_ps(is_zero)) as u8
            };
        }
        !u64::from_le_bytes(empty)
    }

    #[inline(always)]
    pub fn words_in_use(self, words: &[u64; 64]) -> u64 {
        let mut empty = 0;
        for (index, &four) in words.as_chunks::<4>().0.iter().enumerate() {
            // SAFETY: the token proves the instructions.
            let mask = unsafe {
                let is_zero = _mm256_cmpeq_epi64(cast(four), _mm256_setzero_si256());
                _mm256_movemask_pd(_mm256_castsi256_pd(is_zero))
            };
            empty |= (mask as u64) << (4 * index);
        }
        !empty
    }

    #[inline(always)]
    pub fn add_up<'a>(self, terms: impl Iterator<Item = Term<'a>>, packed: &mut Row32) -> u64 {
        let mut sums: [__m256i; 8] = cast([0u32; 64]);
        let mut all = 0u64;
        for (lanes, row) in terms {
            all |= lanes;
            let (parts, _) = row.as_chunks::<8>();
            for ((sum, part), byte) in sums.iter_mut().zip(parts).zip(lanes.to_le_bytes()) {
                let mask = cast(BYTE_MASKS.0[usize::from(byte)]);
                // SAFETY: the token proves the instructions.
                *sum = unsafe { _mm256_add_epi32(*sum, _mm256_and_si256(cast(*part), mask)) };
            }
        }
        let mut len = 0;
        for (sum, byte) in sums.into_iter().zip(all.to_le_bytes()) {
            let kept = self.reorder(sum, BYTE_ORDERS[usize::from(byte)]);
            // SAFETY: the token proves the instruction. Each part before this one has added at
            // most 8 to the length, so 8 numbers fit.
            unsafe { _mm256_storeu_si256(packed.as_mut_ptr().add(len).cast(), kept) };
            len += byte.count_ones() as usize;
        }
        all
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

    /// Each quarter of the lanes is a square of numbers. Interleaving its upper and its lower rows,
    /// four times over, transposes it.
    #[inline(always)]
    pub fn spread(self, rows: &[PackedRow; BLOCK], columns: &mut [u32], stride: usize) {
        const ORDERS: [[u32; 16]; 2] = [
            [0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23],
            [8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31],
        ];
        assert!(rows.iter().all(|(lanes, numbers)| lanes.count_ones() as usize <= numbers.len()));
        for first in (0..64).step_by(BLOCK) {
            let mut square: [__m512i; BLOCK] = cast([[0u32; 16]; BLOCK]);
            for (vector, &(lanes, numbers)) in square.iter_mut().zip(rows) {
                let before = (lanes & !(u64::MAX << first)).count_ones() as usize;
                // SAFETY: the token proves the instructions. It reads a number for each lane of
                // the mask, and the list has them all.
                *vector = unsafe {
                    let start = numbers.as_ptr().add(before).cast();
                    _mm512_maskz_expandloadu_epi32((lanes >> first) as u16, start)
                };
            }
            for _ in 0..BLOCK.ilog2() {
                let old = square;
                for (row, vector) in square.iter_mut().enumerate() {
                    let [upper, lower] = [old[row / 2], old[row / 2 + BLOCK / 2]];
                    // SAFETY: the token proves the instructions.
                    *vector =
                        unsafe { _mm512_permutex2var_epi32(upper, cast(ORDERS[row % 2]), lower) };
                }
            }
            for (lane, vector) in (first..).zip(square) {
                columns[lane * stride..][..BLOCK].copy_from_slice(&cast::<_, [u32; BLOCK]>(vector));
            }
        }
    }

    #[inline(always)]
    pub fn add_to_each(self, row: &mut Row32, lanes: u64, number: u32) {
        for (part, mask) in row.as_chunks_mut::<16>().0.iter_mut().zip(cast::<_, [u16; 4]>(lanes)) {
            // SAFETY: the token proves the instructions.
            *part = cast(unsafe {
                _mm512_mask_add_epi32(cast(*part), mask, cast(*part), cast([number; 16]))
            });
        }
    }

    #[inline(always)]
    pub fn words_in_use(self, words: &[u64; 64]) -> u64 {
        let mut in_use = [0; 8];
        for (mask, &eight) in in_use.iter_mut().zip(words.as_chunks::<8>().0) {
            // SAFETY: the token proves the instructions.
            *mask = unsafe { _mm512_test_epi64_mask(cast(eight), cast(eight)) };
        }
        u64::from_le_bytes(in_use)
    }

    #[inline(always)]
    pub fn can_compress_bytes(self) -> bool {
        has!("avx512vbmi2")
    }

    #[inline(always)]
    pub fn join_nibbles(
        self,
        shared: Nibbles,
        parts: &[SpreadNibbles],
        chosen: u64,
        joined: Joined,
    ) {
        if !self.can_compress_bytes() {
            return self.avx2().join_nibbles(shared, parts, chosen, joined);
        }
        // SAFETY: the token proves the other instructions.
        unsafe { join_by_compressing(shared, parts, chosen, joined) }
    }

    #[inline(always)]
    pub fn add_up<'a>(self, terms: impl Iterator<Item = Term<'a>>, packed: &mut Row32) -> u64 {
        let mut sums: [__m512i; 4] = cast([0u32; 64]);
        let mut all = 0u64;
        for (lanes, row) in terms {
            all |= lanes;
            let (parts, _) = row.as_chunks::<16>();
            for ((sum, part), mask) in sums.iter_mut().zip(parts).zip(cast::<_, [u16; 4]>(lanes)) {
                // SAFETY: the token proves the instructions.
                *sum = unsafe { _mm512_mask_add_epi32(*sum, mask, *sum, cast(*part)) };
            }
        }
        let mut len = 0;
        for (sum, mask) in sums.into_iter().zip(cast::<_, [u16; 4]>(all)) {
            // SAFETY: the token proves the instructions.
            let kept: [u32; 16] = cast(unsafe { _mm512_maskz_compress_epi32(mask, sum) });
            packed[len..][..16].copy_from_slice(&kept);
            len += mask.count_ones() as usize;
        }
        all
    }
}

#[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512vbmi2,bmi1,bmi2")]
fn join_by_compressing(shared: Nibbles, parts: &[SpreadNibbles], mut chosen: u64, joined: Joined) {
    let mut shared_bytes = _mm512_setzero_si512();
    for (bit, plane) in shared.planes.into_iter().enumerate() {
        shared_bytes = _mm512_or_si512(shared_bytes, _mm512_maskz_set1_epi8(plane, 1 << bit));
    }
    let place_values = _mm256_set1_epi16(i16::from_le_bytes([1, 16]));
    for (joint_mask, nibbles) in joined.masks.iter_mut().zip(joined.nibbles) {
        let part = &parts[chosen.trailing_zeros() as usize];
        chosen &= chosen - 1;
        let mask = part.nibbles.mask | shared.mask;
        let bytes = _mm512_or_si512(cast(part.bytes), shared_bytes);
        let gapless = _mm512_castsi512_si256(_mm512_maskz_compress_epi8(mask, bytes));
        let pairs = _mm256_maddubs_epi16(gapless, place_values);
        *nibbles = cast(_mm256_cvtepi16_epi8(pairs));
        *joint_mask = mask;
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

/// For each byte and each of its bits, how many of the lower bits are set, a byte each.
static BYTE_PLACES: [u64; 256] = {
    let mut table = [0; 256];
    let mut byte: usize = 1;
    while byte < 256 {
        table[byte] =
            table[byte & (byte - 1)] + (0x0101_0101_0101_0100 << (8 * byte.trailing_zeros()));
        byte += 1;
    }
    table
};

impl InstructionSet for Avx2 {
    type Register = Ymm;
    type Narrow = VectorsOf<Avx2, 2>;
    type Wide = VectorsOf<Avx2, 4>;
    type Widest = Self::Wide;

    #[inline(always)]
    fn load(self, words: &[u64]) -> Ymm {
        Ymm(pod_read_unaligned(bytemuck::cast_slice(&words[..4])))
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
    type Widest = VectorsOf<Avx512, 4>;

    #[inline(always)]
    fn load(self, words: &[u64]) -> Zmm {
        Zmm(pod_read_unaligned(bytemuck::cast_slice(&words[..8])))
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
    // Left to itself, the compiler takes four instructions for these two.
    ternary parity: _mm512_ternarylogic_epi64::<0x96>,
    ternary majority: _mm512_ternarylogic_epi64::<0xe8>,
});
