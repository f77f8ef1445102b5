//! Operations on a row of 64 numbers that compilers do not vectorise well by themselves.
//!
//! Each is a branch on the path, which is always predicted. Call them inside [`Cpu::tuned`], where
//! the path's own version is inlined.

use super::Cpu;

pub type Row32 = [u32; 64];

/// A row, and one bit for each of its numbers that counts.
pub type Term<'a> = (u64, &'a Row32);

/// One bit for each number that a row has, and a list that starts with those numbers.
pub type PackedRow<'a> = (u64, &'a [u32]);

/// The rows that are transposed at a time.
pub const BLOCK: usize = 16;

impl Cpu {
    /// Writes the number in a lane of a row to `columns[lane * stride + row]`. Where a row has
    /// none, that place may get anything.
    #[inline(always)]
    pub fn spread(self, rows: &[PackedRow; BLOCK], columns: &mut [u32], stride: usize) {
        #[cfg(target_arch = "x86_64")]
        match self {
            Cpu::Avx512(token) => return token.spread(rows, columns, stride),
            Cpu::Avx2(token) if rows.iter().all(|(_, numbers)| numbers.len() >= 64) => {
                return token.spread(rows, columns, stride);
            }
            _ => {}
        }
        for (row, &(mut lanes, numbers)) in rows.iter().enumerate() {
            for &number in &numbers[..lanes.count_ones() as usize] {
                columns[lanes.trailing_zeros() as usize * stride + row] = number;
                lanes &= lanes - 1;
            }
        }
    }

    /// Adds a number to some lanes of a row, wrapping.
    #[inline(always)]
    pub fn add_to_each(self, row: &mut Row32, mut lanes: u64, number: u32) {
        /// Without masks in registers, fewer lanes are quicker one by one.
        const WORTH_VECTORS: u32 = 5;
        #[cfg(target_arch = "x86_64")]
        if let Cpu::Avx512(token) = self {
            return token.add_to_each(row, lanes, number);
        }
        if lanes.count_ones() >= WORTH_VECTORS {
            return add_to(row, lanes, &[number; 64]);
        }
        while lanes != 0 {
            let sum = &mut row[lanes.trailing_zeros() as usize];
            *sum = sum.wrapping_add(number);
            lanes &= lanes - 1;
        }
    }

    /// One bit for each number that is not zero.
    #[inline(always)]
    pub fn lanes_in_use(self, row: &Row32) -> u64 {
        match self {
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512(token) => token.avx2().lanes_in_use(row),
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx2(token) => token.lanes_in_use(row),
            _ => row.iter().rev().fold(0, |lanes, &number| lanes << 1 | u64::from(number != 0)),
        }
    }

    /// One bit for each word that is not zero.
    #[inline(always)]
    pub fn words_in_use(self, words: &[u64; 64]) -> u64 {
        match self {
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512(token) => token.words_in_use(words),
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx2(token) => token.words_in_use(words),
            _ => words.iter().rev().fold(0, |bits, &word| bits << 1 | u64::from(word != 0)),
        }
    }

    /// Adds up terms, wrapping, and returns the lanes that any of them has. The sums of those
    /// lanes come first in `packed`, and then anything.
    #[inline(always)]
    pub fn add_up<'a>(self, terms: impl Iterator<Item = Term<'a>>, packed: &mut Row32) -> u64 {
        match self {
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512(token) => token.add_up(terms, packed),
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx2(token) => token.add_up(terms, packed),
            _ => add_up_plainly(terms, packed),
        }
    }
}

/// Adds some lanes of a row to another, wrapping. Masks from a table let the compiler use
/// whatever vectors the target has.
#[inline(always)]
pub fn add_to(sums: &mut Row32, lanes: u64, row: &Row32) {
    let pairs = sums.as_chunks_mut::<8>().0.iter_mut().zip(row.as_chunks::<8>().0);
    for ((sum, part), byte) in pairs.zip(lanes.to_le_bytes()) {
        let mask = &BYTE_MASKS.0[usize::from(byte)];
        *sum = std::array::from_fn(|lane| sum[lane].wrapping_add(part[lane] & mask[lane]));
    }
}

#[inline(always)]
fn add_up_plainly<'a>(terms: impl Iterator<Item = Term<'a>>, packed: &mut Row32) -> u64 {
    let mut sums = [0; 64];
    let mut all = 0u64;
    for term in terms {
        all |= term.0;
        add_to(&mut sums, term.0, term.1);
    }
    let mut left = all;
    for sum in &mut packed[..all.count_ones() as usize] {
        *sum = sums[left.trailing_zeros() as usize % 64];
        left &= left - 1;
    }
    all
}

#[repr(align(32))]
pub struct ByteMasks(pub [[u32; 8]; 256]);

/// For each byte, its bits as numbers that are all ones or all zeros.
pub static BYTE_MASKS: ByteMasks = {
    let mut table = [[0; 8]; 256];
    let mut index = 0;
    while index < 256 * 8 {
        if (index / 8) >> (index % 8) & 1 == 1 {
            table[index / 8][index % 8] = u32::MAX;
        }
        index += 1;
    }
    ByteMasks(table)
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_agrees_with_the_definitions() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let rows: [Row32; 3] = [0; 3].map(|_| [0; 64].map(|_| rng.u32(..) >> rng.u32(..32)));
            let terms = rows.each_ref().map(|row| (rng.u64(..) & rng.u64(..), row));
            let all = terms.iter().fold(0, |all, term| all | term.0);
            let sum_of = |lane: usize| {
                let counted = terms.iter().filter(|term| term.0 >> lane & 1 == 1);
                counted.fold(0u32, |sum, term| sum.wrapping_add(term.1[lane]))
            };
            let sums: Vec<u32> = (0..64).filter(|lane| all >> lane & 1 == 1).map(sum_of).collect();
            for cpu in Cpu::available() {
                let mut packed = [0; 64];
                assert_eq!(cpu.add_up(terms.into_iter(), &mut packed), all);
                assert_eq!(packed[..sums.len()], sums);
                let in_use = cpu.lanes_in_use(&rows[0]);
                assert!((0..64).all(|lane| (in_use >> lane & 1 == 1) == (rows[0][lane] != 0)));
                let words = rows[0].map(|number| u64::from(number) << (number % 33));
                assert_eq!(cpu.words_in_use(&words), in_use);
                let lanes = all >> rng.u32(..64);
                let mut raised = rows[0];
                cpu.add_to_each(&mut raised, lanes, 7);
                let rise = |lane: usize| raised[lane].wrapping_sub(rows[0][lane]);
                assert!((0..64).all(|lane| u64::from(rise(lane)) == 7 * (lanes >> lane & 1)));
            }
        }
    }

    #[test]
    fn every_path_spreads_rows_into_columns() {
        const STRIDE: usize = BLOCK + 3;
        let mut rng = fastrand::Rng::with_seed(2);
        for spare in 0..100 {
            let lanes = [0; BLOCK].map(|_| (rng.u64(..) | rng.u64(..)) >> rng.u32(..64));
            let lanes_of = |row: usize| (0..64).filter(move |lane| lanes[row] >> lane & 1 == 1);
            let places_of = |row| lanes_of(row).map(move |lane| (lane * STRIDE + row) as u32);
            let places: [Vec<u32>; BLOCK] = std::array::from_fn(|row| places_of(row).collect());
            let lists = places.each_ref().map(|places| [places, &[0; 100][..spare]].concat());
            let rows = std::array::from_fn(|row| (lanes[row], &lists[row][..]));
            for cpu in Cpu::available() {
                let mut columns = [u32::MAX; 64 * STRIDE];
                cpu.spread(&rows, &mut columns, STRIDE);
                assert!(places.iter().flatten().all(|&place| columns[place as usize] == place));
            }
        }
    }
}
