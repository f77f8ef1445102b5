//! A set of numbers that is quick to list in order, however few of them it holds.

use chess::bitboard::squares;

/// The numbers that one flag stands for.
const REGION: usize = 512;

pub struct Marks {
    bits: Vec<[u64; REGION / 64]>,
    /// Whether each region may have any. Flags are set without being read, which is quicker.
    flags: Vec<u8>,
}

impl Marks {
    /// For the numbers below `len`.
    pub fn new(len: usize) -> Marks {
        let regions = len.div_ceil(REGION).next_multiple_of(8);
        Marks { bits: vec![Default::default(); regions], flags: vec![0; regions] }
    }

    #[inline(always)]
    pub fn add_if(&mut self, number: u32, condition: bool) {
        let number = number as usize;
        self.bits[number / REGION][number % REGION / 64] |= u64::from(condition) << (number % 64);
        self.flags[number / REGION] = 1;
    }

    /// Moves the numbers below a limit to a list, in order.
    #[inline(always)]
    pub fn take_below(&mut self, limit: u32, list: &mut Vec<u32>) {
        for region in 0..(limit as usize).div_ceil(REGION) {
            if std::mem::take(&mut self.flags[region]) != 0 {
                list_region(std::mem::take(&mut self.bits[region]), region * REGION, list);
            }
        }
        while let Some(beyond) = list.pop_if(|number| *number >= limit) {
            self.add_if(beyond, true);
        }
    }

    /// Moves numbers to a list, in order, until that has at least `enough`. It starts at a region,
    /// and returns the one to go on from, or `None` once the set is empty.
    #[inline(always)]
    pub fn take(&mut self, start: usize, enough: usize, list: &mut Vec<u32>) -> Option<usize> {
        let (eights, _) = self.flags.as_chunks_mut::<8>();
        for (eight, flags) in eights.iter_mut().enumerate().skip(start / 8) {
            for bit in squares(u64::from_le_bytes(*flags)) {
                let region = 8 * eight + bit.index() / 8;
                if list.len() >= enough {
                    return Some(region);
                }
                flags[region % 8] = 0;
                list_region(std::mem::take(&mut self.bits[region]), region * REGION, list);
            }
        }
        None
    }
}

#[inline(always)]
fn list_region(words: [u64; REGION / 64], first: usize, list: &mut Vec<u32>) {
    let in_use = words.iter().rev().fold(0, |in_use, &word| in_use << 1 | u64::from(word != 0));
    for word in squares(in_use) {
        let mut bits = words[word.index() % words.len()];
        let base = (first + 64 * word.index()) as u32;
        let len = list.len() + bits.count_ones() as usize;
        // Eight at a time, with the surplus cut off, spares a branch that is hard to predict.
        while bits != 0 {
            let mut eight = [base; 8];
            for number in &mut eight {
                *number += bits.trailing_zeros();
                bits &= bits.wrapping_sub(1);
            }
            list.extend_from_slice(&eight);
        }
        list.truncate(len);
    }
}
