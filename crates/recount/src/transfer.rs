//! Takes bits of a row to other columns, many at a time.
//!
//! Columns are sorted, and one move or one capture mostly keeps their order. So the columns of a
//! word that have the same move go to a few other words, in the order that they had. That is one
//! extraction of bits and one deposit.

use base::error::Result;
use base::simd::{Cpu, prefetch};

use crate::matrix::{Sum, Word};
use crate::memory::{Lease, Memory};
use crate::side::Kind;

/// The move of ours that a transfer stands for, if it stands for one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Tag {
    pub from: u8,
    pub to: u8,
    pub kind: Kind,
}

/// The n-th bit of `from` goes to the n-th bit of `to`, in another word.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub from: u64,
    to: u64,
    word: u32,
    pub tag: Tag,
}

impl Transfer {
    #[inline(always)]
    pub fn apply(&self, cpu: Cpu, columns: u64, is_once: bool, sum: &mut Sum) {
        sum.add(self.word, cpu.move_bits(columns, self.from, self.to), is_once);
    }
}

/// Where single columns go, before the new columns have their order.
pub struct Draft<'a> {
    /// The list, the tag, the old column, and the number of the new one.
    entries: Vec<(u8, Tag, u32, u32)>,
    lease: Lease<'a>,
}

/// For each word of the old columns, `LISTS` lists of transfers.
pub struct Transfers<'a, const LISTS: usize> {
    starts: Vec<u32>,
    all: Vec<Transfer>,
    /// For each word, which of its first 64 lists have any.
    filled: Vec<u64>,
    _lease: Lease<'a>,
}

impl<'a> Draft<'a> {
    pub fn new(memory: &'a Memory) -> Result<Self> {
        Ok(Draft { entries: Vec::new(), lease: memory.lease(0)? })
    }

    /// The old columns must come in order.
    pub fn add(&mut self, list: usize, tag: Tag, old: usize, number: u32) -> Result<()> {
        self.entries.push((list as u8, tag, old as u32, number));
        self.lease.grow_to(size_of_val(&self.entries[..]).next_multiple_of(1 << 12))
    }

    pub fn finish<const LISTS: usize>(
        mut self,
        memory: &'a Memory,
        old_columns: usize,
        places: &[u32],
    ) -> Result<Transfers<'a, LISTS>> {
        let lists = old_columns.div_ceil(64) * LISTS;
        let mut filled = vec![0; old_columns.div_ceil(64)];
        let for_lists = lists * size_of::<u32>() + size_of_val(&filled[..]);
        let mut lease = memory.lease(for_lists)?;
        let mut starts = Vec::with_capacity(lists + 1);
        let mut all: Vec<Transfer> = Vec::new();
        self.entries.iter_mut().for_each(|(.., new)| *new = places[*new as usize]);
        for entries in self.entries.chunk_by_mut(|one, next| one.2 / 64 == next.2 / 64) {
            entries.sort_unstable_by_key(|&(list, Tag { from, to, kind }, old, new)| {
                let first = u32::from_be_bytes([list, from, to, kind as u8]);
                u64::from(first) << 32 | u64::from(new / 64 * 64 + old % 64)
            });
            for &(list, tag, old, new) in &*entries {
                let begins_list = starts.len() <= old as usize / 64 * LISTS + usize::from(list);
                starts.resize(old as usize / 64 * LISTS + usize::from(list) + 1, all.len() as u32);
                filled[old as usize / 64] |= 1u64.unbounded_shl(list.into());
                let next =
                    Transfer { from: 1 << (old % 64), to: 1 << (new % 64), word: new / 64, tag };
                match all.last_mut().filter(|_| !begins_list) {
                    Some(last)
                        if (last.tag, last.word) == (tag, next.word)
                            && last.from < next.from
                            && last.to < next.to =>
                    {
                        last.from |= next.from;
                        last.to |= next.to;
                    }
                    _ => all.push(next),
                }
            }
            lease.grow_to(for_lists + size_of_val(&all[..]))?;
        }
        starts.resize(lists + 1, all.len() as u32);
        Ok(Transfers { starts, all, filled, _lease: lease })
    }
}

impl<const LISTS: usize> Transfers<'_, LISTS> {
    #[inline(always)]
    pub fn lists_of(&self, word: u32) -> u64 {
        self.filled[word as usize]
    }

    #[inline(always)]
    pub fn fetch(&self, word: &Word, list: usize) {
        prefetch(self.of(word, list).as_ptr());
    }

    #[inline(always)]
    pub fn of(&self, word: &Word, list: usize) -> &[Transfer] {
        let place = word.index as usize * LISTS + list;
        &self.all[self.starts[place] as usize..self.starts[place + 1] as usize]
    }
}
