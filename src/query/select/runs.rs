//! Orders more positions than memory holds: sorted runs in a scratch file, merged as they are read.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;

use tempfile::TempDir;

use super::{Order, Ranked};
use crate::chess::Record;
use crate::error::{Error, Result};
use crate::fs::disk::read_at;
use crate::runtime::lock;

/// A record and its weight.
const ENTRY_BYTES: usize = size_of::<Record>() + size_of::<u128>();

pub struct SortedRuns {
    written: Mutex<Written>,
    path: PathBuf,
    _folder: TempDir,
}

struct Written {
    file: File,
    /// The bytes of each run.
    runs: Vec<Range<u64>>,
}

impl SortedRuns {
    pub fn new(folder: TempDir) -> Result<SortedRuns> {
        let path = folder.path().join("runs");
        let file = File::create_new(&path).map_err(|cause| Error::io("create", &path, cause))?;
        let written = Mutex::new(Written { file, runs: Vec::new() });
        Ok(SortedRuns { written, path, _folder: folder })
    }

    /// Sorts some positions, and moves them to the disk.
    pub fn take(&self, run: &mut Vec<Ranked>) -> Result<()> {
        run.sort_unstable();
        lock(&self.written).append(run).map_err(|cause| Error::io("write", &self.path, cause))?;
        run.clear();
        Ok(())
    }

    /// Visits the first `count` of all the runs' positions, reading ahead by `memory` bytes in all.
    pub fn merge(
        &self,
        order: Order,
        count: u64,
        memory: usize,
        visit: &mut impl FnMut(Ranked) -> Result<()>,
    ) -> Result<()> {
        let Written { file, runs } = &*lock(&self.written);
        let ahead = (memory / ENTRY_BYTES / runs.len().max(1)).max(1) * ENTRY_BYTES;
        let reader =
            |run: &Range<u64>| RunReader { file, unread: run.clone(), ahead, held: vec![], at: 0 };
        let mut readers: Vec<RunReader> = runs.iter().map(reader).collect();
        let mut head_of = |index: usize| match readers[index].next(order) {
            Ok(head) => Ok(head.map(|head| Reverse((head, index)))),
            Err(cause) => Err(Error::io("read", &self.path, cause)),
        };
        let mut heads = BinaryHeap::new();
        for index in 0..runs.len() {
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

impl Written {
    fn append(&mut self, run: &[Ranked]) -> io::Result<()> {
        let mut out = BufWriter::new(&self.file);
        for ranked in run {
            out.write_all(ranked.record.as_bytes())?;
            out.write_all(&ranked.weight.to_ne_bytes())?;
        }
        let start = self.runs.last().map_or(0, |last| last.end);
        self.runs.push(start..start + (run.len() * ENTRY_BYTES) as u64);
        out.flush()
    }
}

struct RunReader<'a> {
    file: &'a File,
    unread: Range<u64>,
    ahead: usize,
    held: Vec<u8>,
    at: usize,
}

impl RunReader<'_> {
    fn next(&mut self, order: Order) -> io::Result<Option<Ranked>> {
        if self.at == self.held.len() {
            if self.unread.is_empty() {
                return Ok(None);
            }
            let len = (self.unread.end - self.unread.start).min(self.ahead as u64);
            self.held.resize(len as usize, 0);
            read_at(self.file, self.unread.start, &mut self.held)?;
            self.unread.start += len;
            self.at = 0;
        }
        let (record, weight) = self.held[self.at..][..ENTRY_BYTES].split_at(size_of::<Record>());
        self.at += ENTRY_BYTES;
        let record = Record::from_bytes(bytemuck::pod_read_unaligned(record));
        Ok(Some(order.rank(record, bytemuck::pod_read_unaligned(weight))))
    }
}
