//! Orders more positions than memory holds: sorted runs in a scratch file, merged as they are read.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::{Order, Ranked};
use crate::chess::{Record};
use crate::error::{Result};
use crate::fs::scratch::{DiskList, Scratch};

/// A record and its weight.
type Entry = [u8; ENTRY_BYTES];
pub const ENTRY_BYTES: usize = size_of::<Record>() + size_of::<u128>();

pub struct SortedRuns {
    entries: DiskList<Entry>,
    runs: Vec<Range<u64>>,
}

impl SortedRuns {
    pub fn new(scratch: &Scratch, name: &str) -> Result<SortedRuns> {
        Ok(SortedRuns { entries: scratch.list(name)?, runs: Vec::new() })
    }

    /// Moves some positions, which are in order, to the disk.
    pub fn take(&mut self, run: &mut Vec<Ranked>) -> Result<()> {
        let start = self.entries.len();
        for ranked in run.drain(..) {
            let mut entry = [0; ENTRY_BYTES];
            let (record, weight) = entry.split_at_mut(size_of::<Record>());
            record.copy_from_slice(ranked.record.as_bytes());
            weight.copy_from_slice(&ranked.weight.to_ne_bytes());
            self.entries.push(entry)?;
        }
        self.runs.push(start..self.entries.len());
        Ok(())
    }

    /// Visits the first `count` of all the runs' positions, reading ahead by `memory` bytes in all.
    pub fn merge(
        mut self,
        order: Order,
        count: u64,
        memory: usize,
        visit: &mut impl FnMut(Ranked) -> Result<()>,
    ) -> Result<()> {
        let ahead = (memory / ENTRY_BYTES / self.runs.len().max(1)).max(1) as u64;
        // What has been read of each run, last first.
        let mut held = vec![Vec::new(); self.runs.len()];
        let runs = 0..held.len();
        let mut head_of = |index: usize| -> Result<_> {
            let unread = &mut self.runs[index];
            if held[index].is_empty() {
                let len = (unread.end - unread.start).min(ahead);
                held[index] = self.entries.slice(unread.start, len as usize)?;
                held[index].reverse();
                unread.start += len;
            }
            Ok(held[index].pop().map(|entry| Reverse((ranked(order, &entry), index))))
        };
        let mut heads = BinaryHeap::new();
        for index in runs {
            heads.extend(head_of(index)?);
        }
        for _ in 0..count {
            let Some(Reverse((first, index))) = heads.pop() else { break };
            visit(first)?;
            heads.extend(head_of(index)?);
        }
        Ok(())
    }
}

fn ranked(order: Order, entry: &Entry) -> Ranked {
    let (record, weight) = entry.split_at(size_of::<Record>());
    let record = Record::from_bytes(bytemuck::pod_read_unaligned(record));
    order.rank(record, bytemuck::pod_read_unaligned(weight))
}
