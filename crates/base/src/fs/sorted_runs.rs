//! Orders more items than memory holds: sorted runs in a scratch file, merged as they are read.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use bytemuck::Pod;

use super::scratch::DiskList;
use crate::error::Result;

pub struct SortedRuns<T> {
    items: DiskList<T>,
    runs: Vec<Range<u64>>,
}

impl<T: Pod> SortedRuns<T> {
    /// `items` is an empty list.
    pub fn new(items: DiskList<T>) -> SortedRuns<T> {
        SortedRuns { items, runs: Vec::new() }
    }

    pub fn len(&self) -> u64 {
        self.items.len()
    }

    /// Adds some items, which are in order.
    pub fn add(&mut self, run: impl IntoIterator<Item = T>) -> Result<()> {
        let start = self.items.len();
        run.into_iter().try_for_each(|item| self.items.push(item))?;
        self.runs.push(start..self.items.len());
        Ok(())
    }

    /// All items as `decode` gives them, in their order. It reads ahead by `memory` bytes in all.
    pub fn merge<K: Ord, D: Fn(T) -> K>(
        self,
        memory: usize,
        decode: D,
    ) -> Result<Merging<T, K, D>> {
        let runs = self.runs.len();
        let ahead = (memory / size_of::<T>() / runs.max(1)).max(1) as u64;
        let held = vec![Vec::new(); runs];
        let mut merging = Merging { source: self, ahead, held, heads: BinaryHeap::new(), decode };
        (0..runs).try_for_each(|run| merging.advance(run))?;
        Ok(merging)
    }
}

pub struct Merging<T, K, D> {
    /// Its runs are what is not yet read.
    source: SortedRuns<T>,
    ahead: u64,
    /// What has been read of each run, last first.
    held: Vec<Vec<T>>,
    /// The first item of each run that has any left.
    heads: BinaryHeap<Reverse<(K, usize)>>,
    decode: D,
}

impl<T: Pod, K: Ord, D: Fn(T) -> K> Merging<T, K, D> {
    fn advance(&mut self, run: usize) -> Result<()> {
        let unread = &mut self.source.runs[run];
        let held = &mut self.held[run];
        if held.is_empty() {
            let len = (unread.end - unread.start).min(self.ahead);
            *held = self.source.items.slice(unread.start, len as usize)?;
            held.reverse();
            unread.start += len;
        }
        self.heads.extend(held.pop().map(|item| Reverse(((self.decode)(item), run))));
        Ok(())
    }
}

impl<T: Pod, K: Ord, D: Fn(T) -> K> Iterator for Merging<T, K, D> {
    type Item = Result<K>;

    fn next(&mut self) -> Option<Result<K>> {
        let Reverse((first, run)) = self.heads.pop()?;
        Some(self.advance(run).map(|()| first))
    }
}
