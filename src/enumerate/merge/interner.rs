//! Numbers halves as they are first seen. Identity is the whole half; its hash only finds it.

use crate::chess::Half;
use crate::simd::prefetch;
use crate::store::layout::member_key;

#[derive(Clone, Copy)]
struct Numbered {
    half: Half,
    id: u32,
    /// Half of the key, while the entries are sorted.
    key: u32,
}

pub struct Interner {
    entries: Vec<Numbered>,
    /// Zero if free. Otherwise the id plus one, under the hash bits that the index does not use.
    slots: Vec<u32>,
}

impl Interner {
    pub fn new() -> Interner {
        Interner { entries: Vec::new(), slots: vec![0; 256] }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The memory in use, once some more halves have come.
    pub fn bytes(&self) -> usize {
        let len = self.len() + self.len() / 64;
        len * size_of::<Numbered>() + (2 * len).next_power_of_two() * size_of::<u32>()
    }

    /// Starts fetching the slot of a half that is about to be looked up, and returns its hash.
    #[inline(always)]
    pub fn fetch_slot(&self, half: &Half) -> u64 {
        let hash = half.quick_hash();
        prefetch(self.slots.as_ptr().wrapping_add(hash as usize & (self.slots.len() - 1)));
        hash
    }

    /// Once the slot has arrived, starts fetching the entry that it most likely leads to.
    #[inline(always)]
    pub fn fetch_entry(&self, hash: u64) {
        let mask = self.slots.len() - 1;
        let [first, second] =
            [0, 1].map(|probe| self.slots[(hash as usize).wrapping_add(probe) & mask] as usize);
        let is_other = (first ^ (hash >> 32) as usize) & !mask != 0;
        let slot = std::hint::select_unpredictable(is_other, second, first);
        let entry = self.entries.as_ptr().wrapping_add(slot & mask).wrapping_sub(1);
        // Every other entry lies across two cache lines.
        prefetch(entry);
        prefetch(entry.wrapping_byte_add(size_of::<Numbered>() - 1));
    }

    #[inline(always)]
    pub fn id(&mut self, half: &Half) -> u32 {
        self.id_by(half, half.quick_hash())
    }

    /// `hash` is what [`Interner::fetch_slot`] returned for this half.
    #[inline(always)]
    pub fn id_by(&mut self, half: &Half, hash: u64) -> u32 {
        let mask = self.slots.len() as u32 - 1;
        let mut at = hash as u32 & mask;
        let tag = (hash >> 32) as u32 & !mask;
        loop {
            let slot = self.slots[at as usize];
            if slot == 0 {
                let id = self.entries.len() as u32;
                self.entries.push(Numbered { half: *half, id, key: 0 });
                self.slots[at as usize] = tag | (id + 1);
                if id >= mask / 2 {
                    self.grow();
                }
                return id;
            }
            if slot & !mask == tag && self.entries[(slot & mask) as usize - 1].half == *half {
                return (slot & mask) - 1;
            }
            at = (at + 1) & mask;
        }
    }

    #[cold]
    fn grow(&mut self) {
        let len = 2 * std::mem::take(&mut self.slots).len();
        let mut slots = vec![0; len];
        let mask = len as u32 - 1;
        for (index, entry) in self.entries.iter().enumerate() {
            if let Some(later) = self.entries.get(index + 16) {
                prefetch(&slots[(later.half.quick_hash() as u32 & mask) as usize]);
            }
            let hash = entry.half.quick_hash();
            let mut at = hash as u32 & mask;
            while slots[at as usize] != 0 {
                at = (at + 1) & mask;
            }
            slots[at as usize] = (hash >> 32) as u32 & !mask | (entry.id + 1);
        }
        self.slots = slots;
    }

    /// The halves by number.
    pub fn into_halves(self) -> Vec<Half> {
        self.entries.into_iter().map(|entry| entry.half).collect()
    }

    /// The halves in the order of a dictionary, in which similar ones stand together, and each
    /// number's rank in it. Sorting in place needs no more memory than numbering did.
    pub fn into_sorted(self) -> (Vec<Half>, Vec<u32>) {
        let Interner { mut entries, slots } = self;
        drop(slots);
        for entry in &mut entries {
            entry.key = (member_key(&entry.half) >> 32) as u32;
        }
        entries.sort_unstable_by_key(|entry| entry.key);
        for same in entries.chunk_by_mut(|one, next| one.key == next.key) {
            for entry in &mut *same {
                entry.key = member_key(&entry.half) as u32;
            }
            same.sort_unstable_by_key(|entry| entry.key);
            for same in same.chunk_by_mut(|one, next| one.key == next.key) {
                same.sort_unstable_by_key(|entry| entry.half);
            }
        }
        let mut ranks = vec![0; entries.len()];
        for (rank, entry) in (0..).zip(&entries) {
            ranks[entry.id as usize] = rank;
        }
        (entries.into_iter().map(|entry| entry.half).collect(), ranks)
    }
}
