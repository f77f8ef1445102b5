//! The edges into the rows of one new bucket, listed by row.

use std::hash::BuildHasher;

use base::error::Result;
use base::simd::prefetch;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::memory::{Lease, Memory};
use crate::side::Side;

/// The edges of one row form a chain, from its last to its first.
pub struct Edges<'a, E> {
    /// Each row with its last edge, and a table of their places.
    lasts: Vec<(Side, u32)>,
    places: HashTable<u32>,
    /// Each edge with the one before it.
    all: Vec<(E, u32)>,
    lease: Lease<'a>,
}

impl<'a, E> Edges<'a, E> {
    pub fn new(memory: &'a Memory) -> Result<Self> {
        let lease = memory.lease(0)?;
        Ok(Edges { lasts: Vec::new(), places: HashTable::new(), all: Vec::new(), lease })
    }

    #[inline(always)]
    pub fn push(&mut self, row: Side, edge: E) {
        let Edges { lasts, places, all, .. } = self;
        let hash = FxBuildHasher.hash_one(row);
        let earlier = match places.find(hash, |&place| lasts[place as usize].0 == row) {
            Some(&place) => std::mem::replace(&mut lasts[place as usize].1, all.len() as u32),
            None => {
                let hash_of = |&place: &u32| FxBuildHasher.hash_one(lasts[place as usize].0);
                places.insert_unique(hash, lasts.len() as u32, hash_of);
                lasts.push((row, all.len() as u32));
                u32::MAX
            }
        };
        all.push((edge, earlier));
    }

    #[inline(always)]
    pub fn pay(&mut self) -> Result<()> {
        let for_rows =
            self.lasts.capacity() * size_of::<(Side, u32)>() + self.places.allocation_size();
        self.lease.grow_to(for_rows + self.all.capacity() * size_of::<(E, u32)>())
    }

    /// Each row with its edges.
    #[inline(always)]
    pub fn by_row(&self) -> impl Iterator<Item = (&Side, impl Iterator<Item = &E>)> {
        self.lasts.iter().enumerate().map(|(place, (row, last))| {
            if let Some(&(_, next)) = self.lasts.get(place + 1) {
                prefetch(&self.all[next as usize]);
            }
            (row, self.chain(*last))
        })
    }

    #[inline(always)]
    fn chain(&self, last: u32) -> impl Iterator<Item = &E> {
        let at = |number: u32| self.all.get(number as usize);
        std::iter::successors(at(last), move |&&(_, earlier)| at(earlier)).map(|(edge, earlier)| {
            prefetch(self.all.as_ptr().wrapping_add(*earlier as usize));
            edge
        })
    }

    /// Forgets the rows, and expects about so many new ones.
    pub fn make_room(&mut self, rows: usize) {
        self.lasts.clear();
        self.places = HashTable::with_capacity(rows);
    }

    /// Forgets the edges, so that their memory can serve those that borrow from other rows.
    pub fn recycled<F>(self) -> Edges<'a, F> {
        let Edges { lasts, places, mut all, lease } = self;
        all.clear();
        let all = all.into_iter().map(|_| unreachable!("it is empty")).collect();
        Edges { lasts, places, all, lease }
    }
}
