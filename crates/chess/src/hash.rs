//! Hashes of positions and their parts. They only tell where to look: keys are compared whole.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

pub type QuickMap<K, V> = HashMap<K, V, BuildHasherDefault<QuickHasher>>;

/// What an entry of a [`QuickMap`] costs at worst: while the map grows, both tables are there.
pub const fn entry_bytes<K, V>() -> usize {
    (size_of::<(K, V)>() + 1) * 7 / 2
}

/// Stored layouts and orders depend on it, so it must never change.
#[inline(always)]
pub fn stable_hash(word: u64) -> u32 {
    let mixed = word.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 32).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}

/// One multiplication for each word.
#[derive(Clone, Copy, Default)]
pub struct QuickHasher(u64);

impl Hasher for QuickHasher {
    #[inline(always)]
    fn write_u64(&mut self, word: u64) {
        let product = u128::from(self.0 ^ word ^ 0x9e37_79b9_7f4a_7c15) * 0xd6e8_feb8_6659_fd93;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        self.write_u64(bytes.iter().fold(0, |word, &byte| word.rotate_left(8) ^ u64::from(byte)));
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        self.0
    }
}
