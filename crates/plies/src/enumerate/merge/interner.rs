//! Numbers halves as they are first seen. Identity is the whole half; its hash only finds it.

use base::simd::prefetch;
use chess::Half;
use tiles::OrderKey;
use tiles::kernel::sort_key;

use super::portion::Order;

pub struct Interner {
    entries: Vec<Half>,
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

    #[inline(always)]
    pub fn half(&self, id: u32) -> Half {
        self.entries[id as usize]
    }

    /// The most memory that it takes, which is while it is sorted.
    pub fn bytes(&self) -> usize {
        self.len() * (2 * size_of::<Half>() + size_of::<u128>())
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
        // Some entries lie across two cache lines.
        prefetch(entry);
        prefetch(entry.wrapping_byte_add(size_of::<Half>() - 1));
    }

    /// `hash` is what [`Interner::fetch_slot`] returned for this half.
    #[inline(always)]
    pub fn id(&mut self, half: &Half, hash: u64) -> u32 {
        let mask = self.slots.len() as u32 - 1;
        let mut at = hash as u32 & mask;
        let tag = (hash >> 32) as u32 & !mask;
        loop {
            let slot = self.slots[at as usize];
            if slot == 0 {
                let id = self.entries.len() as u32;
                self.entries.push(*half);
                self.slots[at as usize] = tag | (id + 1);
                if id >= mask / 2 {
                    self.grow();
                }
                return id;
            }
            if slot & !mask == tag && self.entries[(slot & mask) as usize - 1] == *half {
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
                prefetch(&slots[(later.quick_hash() as u32 & mask) as usize]);
            }
            let hash = entry.quick_hash();
            let mut at = hash as u32 & mask;
            while slots[at as usize] != 0 {
                at = (at + 1) & mask;
            }
            slots[at as usize] = (hash >> 32) as u32 & !mask | (index as u32 + 1);
        }
        self.slots = slots;
    }

    /// The halves by number.
    pub fn into_halves(self) -> Vec<Half> {
        self.entries
    }

    /// The halves in an order, and each number's rank in it.
    pub fn into_order(self, wanted: Order) -> (Vec<Half>, Vec<u32>) {
        let halves = self.into_halves();
        if wanted == Order::Any {
            let ranks = (0..halves.len() as u32).collect();
            return (halves, ranks);
        }
        let key = |half| match wanted {
            Order::ForKernel => u128::from(sort_key(half)) << 48 | u128::from(half.pawns() >> 8),
            _ => OrderKey::of(half).0,
        };
        let key_and_id = |(id, half)| key(half) << u32::BITS | id as u128;
        let mut order: Vec<u128> = halves.iter().enumerate().map(key_and_id).collect();
        order.sort_unstable();
        let half_of = |entry: &u128| halves[*entry as u32 as usize];
        for tied in order.chunk_by_mut(|one, next| one >> u32::BITS == next >> u32::BITS) {
            tied.sort_unstable_by_key(|it| {
                ((wanted == Order::ByDiagram).then(|| half_of(it).placement()), half_of(it))
            });
        }
        let sorted = order.iter().map(half_of).collect();
        drop(halves);
        (sorted, ranks_in(order.iter().map(|&entry| entry as u32)))
    }
}

/// The place of each number in an order of them all.
pub fn ranks_in(order: impl ExactSizeIterator<Item = u32>) -> Vec<u32> {
    let mut ranks = vec![0; order.len()];
    for (rank, id) in (0..).zip(order) {
        ranks[id as usize] = rank;
    }
    ranks
}
