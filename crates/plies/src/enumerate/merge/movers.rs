//! The movers of a slice, as its parcels name them.

use chess::Half;
use tiles::Slice;

use super::interner::Interner;
use super::portion::Merge;
use crate::enumerate::parcel::{Alias, Received};

/// The number of a mover of another slice.
pub const OUTSIDE: u32 = u32::MAX;
const PER_PAGE: usize = Alias::PER_PAGE as usize;

pub struct Movers {
    pub interner: Interner,
    /// For each page of aliases, where its numbers start. Pages without any share the first room.
    starts: Vec<u32>,
    numbers: Vec<u32>,
    hashes: Vec<u64>,
}

impl Movers {
    pub fn new() -> Movers {
        let numbers = vec![OUTSIDE; PER_PAGE];
        Movers { interner: Interner::new(), starts: Vec::new(), numbers, hashes: Vec::new() }
    }

    pub fn into_halves(self) -> Vec<Half> {
        self.interner.into_halves()
    }

    pub fn bytes(&self) -> usize {
        self.interner.bytes() + size_of_val(&self.starts[..]) + size_of_val(&self.numbers[..])
    }

    /// Numbers the movers that a parcel spells out. They are looked up in stages, each for them all,
    /// so that the cache misses overlap.
    #[inline(always)]
    pub fn learn(&mut self, parcel: &Received, merge: &Merge, slice: Slice) {
        self.hashes.clear();
        for mover in parcel.movers {
            self.hashes.push(self.interner.fetch_slot(&mover.0));
        }
        for &hash in &self.hashes {
            self.interner.fetch_entry(hash);
        }
        for (index, (mover, &alias)) in parcel.movers.iter().zip(parcel.new_aliases).enumerate() {
            let is_inside = merge.has_mover(slice, mover);
            if !is_inside && self.number_of(alias) == OUTSIDE {
                continue;
            }
            let start = match self.starts.get(alias.page() as usize) {
                Some(&start) if start != 0 => start,
                _ => self.add_page(alias.page() as usize),
            };
            self.numbers[(start + alias.line()) as usize] =
                if is_inside { self.interner.id(&mover.0, self.hashes[index]) } else { OUTSIDE };
        }
    }

    #[inline(never)]
    fn add_page(&mut self, page: usize) -> u32 {
        self.starts.resize(self.starts.len().max(page + 1), 0);
        self.starts[page] = self.numbers.len() as u32;
        self.numbers.extend_from_slice(&[OUTSIDE; PER_PAGE]);
        self.starts[page]
    }

    #[inline(always)]
    pub fn number_of(&self, alias: Alias) -> u32 {
        let start = self.starts.get(alias.page() as usize).copied().unwrap_or(0);
        self.numbers[(start + alias.line()) as usize]
    }
}
