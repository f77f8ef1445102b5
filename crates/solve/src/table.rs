//! What is proved about positions with the attacker to move, shared by all threads without locks.
//!
//! An entry holds the whole position, so a hit is never a guess, and everything in it is a
//! theorem: losing an entry costs time and never changes an answer. Boards are held as the mover
//! sees them, so a position and its colour-reversed image rightly share one entry.

use std::sync::Mutex;
use std::sync::atomic::Ordering::*;
use std::sync::atomic::{AtomicU64, AtomicUsize, fence};

use base::error::{Error, ErrorKind, Result};
use base::message::Remedy;
use base::simd::prefetch;
use chess::{Half, Position};
use memmap2::MmapMut;

use super::Aim;

const WAYS: usize = 2;
/// Memory costs time to touch, so a table starts with this many buckets and grows as it fills.
const FIRST_LEN: usize = 1 << 14;
const GROWTH: usize = 4;

/// Bounds on the shortest mate, in moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MateBounds {
    pub none_within: u8,
    pub mate_within: u8,
    /// Whether a scout proved any of it.
    pub by_scout: bool,
}

impl MateBounds {
    pub const NOTHING: MateBounds =
        MateBounds { none_within: 0, mate_within: u8::MAX, by_scout: false };

    /// Whether there is a mate within `moves`, if that is known. For an exact aim, each bound
    /// speaks of its own length alone.
    pub fn settles(self, aim: Aim, moves: u8) -> Option<bool> {
        let (mates, fails) = if aim.is_exact() {
            (self.mate_within == moves, self.none_within == moves)
        } else {
            (self.mate_within <= moves, self.none_within >= moves)
        };
        (mates || fails).then_some(mates)
    }

    fn pack(self) -> u64 {
        u64::from_le_bytes([
            self.none_within,
            self.mate_within,
            self.by_scout.into(),
            0,
            0,
            0,
            0,
            0,
        ])
    }

    fn unpack(word: u64) -> MateBounds {
        let [none_within, mate_within, by_scout, ..] = word.to_le_bytes();
        MateBounds { none_within, mate_within, by_scout: by_scout != 0 }
    }
}

/// A sequence lock: `version` is odd during a write, and a reader that sees it change, misses.
#[repr(C, align(64))]
struct Slot {
    version: AtomicU64,
    known: AtomicU64,
    key: [AtomicU64; 6],
}

impl Slot {
    #[inline(always)]
    fn read(&self, key: &[u64; 6]) -> Option<MateBounds> {
        let version = self.version.load(Acquire);
        let same = self.key.iter().zip(key).all(|(held, word)| held.load(Relaxed) == *word);
        let known = self.known.load(Relaxed);
        fence(Acquire);
        (same && version.is_multiple_of(2) && self.version.load(Relaxed) == version)
            .then(|| MateBounds::unpack(known))
    }

    /// Empties the slot, and returns what it held.
    fn take(&self) -> Option<([u64; 6], MateBounds)> {
        let key = self.key.each_ref().map(|word| word.load(Relaxed));
        let known = self.read(&key).filter(|_| key != [0; 6])?;
        self.write(&[0; 6], MateBounds::NOTHING);
        Some((key, known))
    }

    fn write(&self, key: &[u64; 6], known: MateBounds) {
        let version = self.version.load(Relaxed) & !1;
        if self.version.compare_exchange(version, version + 1, Acquire, Relaxed).is_ok() {
            fence(Release);
            self.key.iter().zip(key).for_each(|(held, word)| held.store(*word, Relaxed));
            self.known.store(known.pack(), Relaxed);
            self.version.store(version + 2, Release);
        }
    }
}

pub struct ProofTable {
    /// Zero pages, which become resident only when touched.
    _memory: MmapMut,
    buckets: *const [Slot; WAYS],
    capacity: usize,
    /// The buckets in use. While it changes, a probe may miss.
    len: AtomicUsize,
    stored: AtomicUsize,
    growing: Mutex<()>,
}

// SAFETY: the pointer leads only to atomics, in memory that the table owns.
unsafe impl Sync for ProofTable {}
// SAFETY: as above.
unsafe impl Send for ProofTable {}

impl ProofTable {
    pub fn new(bytes: u64) -> Result<ProofTable> {
        let capacity =
            (usize::try_from(bytes).unwrap_or(usize::MAX / 4) / size_of::<[Slot; WAYS]>()).max(1);
        let mut memory =
            MmapMut::map_anon(capacity * size_of::<[Slot; WAYS]>()).map_err(|cause| {
                Error::new(ErrorKind::Io, format!("cannot reserve the table: {cause}"))
                    .with(Remedy::LessMemory)
            })?;
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        Ok(ProofTable {
            buckets: memory.as_mut_ptr().cast(),
            _memory: memory,
            capacity,
            len: capacity.min(FIRST_LEN).into(),
            stored: 0.into(),
            growing: Mutex::default(),
        })
    }

    /// Counts some stores, and spreads the entries over more buckets if these are getting full.
    pub fn grow_for(&self, stores: usize) {
        let stored = self.stored.fetch_add(stores, Relaxed) + stores;
        let len = self.len.load(Relaxed);
        if stored < len || len == self.capacity {
            return;
        }
        let Ok(_alone) = self.growing.try_lock() else { return };
        self.len.fetch_max(self.capacity.min(len * GROWTH), Relaxed);
        // An entry moves only up, into buckets that have been emptied already.
        for index in (0..len).rev() {
            for (key, known) in self.bucket(index).each_ref().map(Slot::take).into_iter().flatten()
            {
                self.store_key(&key, known);
            }
        }
    }

    #[inline(always)]
    fn bucket(&self, index: usize) -> &[Slot; WAYS] {
        assert!(index < self.capacity);
        // SAFETY: the index is within the map, which is page-aligned, and zeros are valid atomics.
        unsafe { &*self.buckets.add(index) }
    }

    #[inline(always)]
    fn bucket_of(&self, key: &[u64; 6]) -> &[Slot; WAYS] {
        let hash_of = |leap, diag, orth| Half { leap, diag, orth }.quick_hash();
        let hash =
            hash_of(key[0], key[1], key[2]) ^ hash_of(key[3], key[4], key[5]).rotate_left(21);
        self.bucket(((u128::from(hash) * self.len.load(Relaxed) as u128) >> 64) as usize)
    }

    /// Starts loading what a probe will need.
    #[inline(always)]
    pub fn fetch(&self, position: &Position) {
        for slot in self.bucket_of(&key_of(position)) {
            prefetch(slot);
        }
    }

    #[inline(always)]
    pub fn probe(&self, position: &Position) -> MateBounds {
        let key = key_of(position);
        self.bucket_of(&key)
            .iter()
            .find_map(|entry| entry.read(&key))
            .unwrap_or(MateBounds::NOTHING)
    }

    /// Adds to what is known, in place of the bucket's cheapest proof if the position is new.
    pub fn store(&self, position: &Position, known: MateBounds) {
        self.store_key(&key_of(position), known);
    }

    fn store_key(&self, key: &[u64; 6], mut known: MateBounds) {
        let bucket = self.bucket_of(key);
        if let Some((entry, old)) = bucket.iter().find_map(|entry| Some((entry, entry.read(key)?)))
        {
            known.none_within = known.none_within.max(old.none_within);
            known.mate_within = known.mate_within.min(old.mate_within);
            return entry.write(key, known);
        }
        let worth = |entry: &Slot| MateBounds::unpack(entry.known.load(Relaxed)).none_within;
        bucket[usize::from(worth(&bucket[1]) < worth(&bucket[0]))].write(key, known);
    }
}

#[inline(always)]
fn key_of(Position { us, them, .. }: &Position) -> [u64; 6] {
    [us.leap, us.diag, us.orth, them.leap, them.diag, them.orth]
}

#[cfg(test)]
mod tests {
    use chess::testing::scattered;

    use super::*;

    #[test]
    fn growing_loses_no_entry() {
        let table = ProofTable::new(64 << 20).unwrap();
        let positions = scattered(74, 3000, 8);
        let known = MateBounds { none_within: 2, ..MateBounds::NOTHING };
        positions.iter().for_each(|position| table.store(position, known));
        let held = || positions.iter().filter(|position| table.probe(position) == known).count();
        let before = held();
        table.grow_for(FIRST_LEN);
        assert_eq!(table.len.load(Relaxed), GROWTH * FIRST_LEN);
        assert!(before > 2900);
        assert_eq!(held(), before);
    }
}
