//! Spills entries by key, and merges them back in order within the memory cap.

use std::cmp::Ordering;
use std::ops::ControlFlow;
use std::path::Path;

use base::codec::{Cursor, push_number};
use base::error::{Error, Result};
use base::fs::disk::Disk;
use base::job::spill::{Inbox, Outbox, Spill, SpillWriter};
use base::message::Remedy;
use base::runtime::{Context, WorkerUse};
use chess::{Position, Record};

use super::{Entry, Known, Results};

/// Each level of partitioning takes this many bits of the key.
const BITS: u32 = 8;
/// An entry in memory, with the line that it may become.
const BYTES_PER_ENTRY: usize = size_of::<Entry>() + 112;

/// Enough for the common openings, and few enough for a processor's cache.
const MAX_RECENT: usize = 1 << 15;

/// Entries on disk whose keys share their first `level` digits, in buckets by the next one.
pub struct Buckets<'a> {
    context: &'a Context,
    disk: &'a Disk,
    spill: Spill,
    level: u32,
}

pub struct Feeder<'a> {
    writer: SpillWriter<'a, ()>,
    level: u32,
    /// Games share their openings, so an entry waits here for its like until another needs the place.
    recent: Vec<Option<Entry>>,
    /// The entries that have been put in.
    pub fed: u64,
}

impl Feeder<'_> {
    #[inline(always)]
    pub fn put(&mut self, entry: &Entry) -> Result<()> {
        self.fed += 1;
        let place = (entry.key as usize ^ entry.mv as usize) & (self.recent.len() - 1);
        if let Some(waiting) = &mut self.recent[place]
            && waiting.is_same_as(entry)
        {
            return waiting.results.add(&entry.results);
        }
        match self.recent[place].replace(*entry) {
            Some(older) => self.spill(&older),
            None => Ok(()),
        }
    }

    pub fn put_known(&mut self, position: &Position, known: &Known) -> Result<()> {
        known.entries(position).try_for_each(|entry| self.put(&entry))
    }

    fn finish(mut self) -> Result<()> {
        for entry in std::mem::take(&mut self.recent).iter().flatten() {
            self.spill(entry)?;
        }
        self.writer.finish()
    }

    #[inline(always)]
    fn spill(&mut self, entry: &Entry) -> Result<()> {
        let bucket = (entry.key << (BITS * self.level) >> (64 - BITS)) as u32;
        let tag = u64::from(entry.mv) << 1 | u64::from(entry.counts_position);
        self.writer.append(bucket, &mut |(), out| {
            out.extend_from_slice(&entry.key.to_le_bytes());
            out.extend_from_slice(entry.record.as_bytes());
            push_number(out, tag);
            entry.results.cells().into_iter().for_each(|count| push_number(out, count));
        })
    }
}

fn decode(chunk: &mut Cursor) -> Option<Entry> {
    let key = u64::from_le_bytes(chunk.array()?);
    let record = Record::from_bytes(chunk.array()?);
    let tag = chunk.number()?;
    let mut count = || u64::try_from(chunk.number()?).ok();
    let results = Results::from_cells([count()?, count()?, count()?, count()?, count()?]);
    Some(Entry { key, record, mv: (tag >> 1) as u32, counts_position: tag & 1 == 1, results })
}

/// Sorts entries and adds up the equal ones.
fn compact(entries: &mut Vec<Entry>) -> Result<()> {
    let rest = |entry: &Entry| (entry.mv, entry.counts_position);
    entries.sort_unstable_by(|one, other| match one.key.cmp(&other.key) {
        // Equal records are the rule here, and are told far sooner than they are ordered.
        Ordering::Equal if one.record == other.record => rest(one).cmp(&rest(other)),
        Ordering::Equal => one.record.cmp(&other.record),
        order => order,
    });
    let mut outcome = Ok(());
    entries.dedup_by(|next, kept| {
        let same = next.is_same_as(kept);
        if same && let Err(error) = kept.results.add(&next.results) {
            outcome = Err(error);
        }
        same
    });
    outcome
}

impl<'a> Buckets<'a> {
    /// Has `units` threads call `feed` with their number, each within `memory` bytes.
    pub fn fill<T: Send>(
        context: &'a Context,
        disk: &'a Disk,
        folder: &Path,
        units: usize,
        memory: usize,
        feed: impl Fn(usize, &mut Feeder) -> Result<T> + Sync,
    ) -> Result<(Buckets<'a>, Vec<T>)> {
        let filled = Buckets::new(context, disk, folder, units as u32, 0);
        let fed = context.on_threads(units, |unit| {
            filled.feed(unit as u32, memory, |feeder| feed(unit, feeder))
        })?;
        Ok((filled, fed))
    }

    fn new(
        context: &'a Context,
        disk: &'a Disk,
        folder: &Path,
        units: u32,
        level: u32,
    ) -> Buckets<'a> {
        let spill = Spill {
            folder: folder.into(),
            job: level.into(),
            buckets: 1 << BITS,
            bands: 8,
            units,
            only: None,
        };
        Buckets { context, disk, spill, level }
    }

    fn feed<T>(
        &self,
        unit: u32,
        memory: usize,
        feed: impl FnOnce(&mut Feeder) -> Result<T>,
    ) -> Result<T> {
        let bands: Vec<u32> = (0..self.spill.bands).collect();
        let places = (memory / 4 / size_of::<Option<Entry>>()).clamp(1, MAX_RECENT);
        let recent = vec![None; 1 << places.ilog2()];
        let for_writer = (memory - size_of_val(&recent[..])).min(16 << 20);
        let writer = SpillWriter::new(&self.spill, self.disk, unit, &bands, for_writer)?;
        let mut feeder = Feeder { writer, recent, level: self.level, fed: 0 };
        let fed = feed(&mut feeder)?;
        feeder.finish().map(|()| fed)
    }

    /// Visits a bucket's entries until `visit` returns false, and tells whether it never did.
    fn each(&self, bucket: u32, mut visit: impl FnMut(Entry) -> Result<bool>) -> Result<bool> {
        let mut outcome = Ok(true);
        let flow = self.spill.read(self.context, bucket, &mut |mut chunk| {
            while chunk.has_more() {
                outcome = visit(decode(&mut chunk)?);
                if !matches!(outcome, Ok(true)) {
                    return Some(ControlFlow::Break(()));
                }
            }
            Some(ControlFlow::Continue(()))
        })?;
        outcome.map(|_| flow.is_continue())
    }

    /// A bucket's distinct entries in order, unless there are too many.
    fn load(&self, bucket: u32) -> Result<Option<Vec<Entry>>> {
        let most = self.context.budget.for_worker(WorkerUse::Everything) / BYTES_PER_ENTRY;
        let mut entries = Vec::new();
        let fits = self.each(bucket, |entry| {
            entries.push(entry);
            Ok(entries.len() < most
                || compact(&mut entries).map(|()| entries.len() < most / 4 * 3)?)
        })?;
        fits.then(|| compact(&mut entries).map(|()| entries)).transpose()
    }

    /// Merges buckets on all threads, renders each with `render`, and hands those to `emit` in order.
    pub fn drain<T: Send>(
        &self,
        render: &(impl Fn(&[Entry]) -> Result<T> + Sync),
        emit: &mut impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let buckets: Vec<u32> = (0..self.spill.buckets).collect();
        for wave in buckets.chunks(self.context.workers()) {
            let merge =
                |index: usize| self.load(wave[index])?.map(|entries| render(&entries)).transpose();
            let mut rendered = self.context.on_threads(wave.len(), merge)?;
            // An oversize bucket needs all the memory, so what waits behind it is merged again.
            let ready = rendered.iter().take_while(|part| part.is_some()).count();
            rendered.truncate(ready);
            rendered.into_iter().flatten().try_for_each(&mut *emit)?;
            for &bucket in &wave[ready..] {
                self.split(bucket)?.drain(render, emit)?;
            }
            for band in self.spill.band_of(wave[0])..self.spill.band_of(wave[wave.len() - 1] + 1) {
                self.spill.remove_band(self.disk, band)?;
            }
            if self.level == 0 {
                self.context.progress.advance(wave.len() as f64 / buckets.len() as f64);
            }
        }
        Ok(())
    }

    /// Partitions one bucket again, by the key's next digit.
    fn split(&self, bucket: u32) -> Result<Buckets<'a>> {
        if BITS * (self.level + 1) == 64 {
            return Err(Error::input("too many positions share one key").with(Remedy::MoreMemory));
        }
        let filled = Buckets::new(self.context, self.disk, &self.spill.folder, 1, self.level + 1);
        filled.feed(0, self.context.budget.for_worker(WorkerUse::Everything), |feeder| {
            self.each(bucket, |entry| feeder.put(&entry).map(|()| true))
        })?;
        Ok(filled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_oversize_bucket_is_split_and_still_comes_out_in_order() {
        let context = Context::for_tests(40 << 20, 2);
        let disk = Disk::scratch();
        let folder = tempfile::tempdir().unwrap();
        let record = Record::from_bytes([0; 24]);
        let results = Results::from_cells([1, 0, 2, 0, 0]);
        let feed = |_, feeder: &mut Feeder| {
            (0..100_000).try_for_each(|n| {
                feeder.put(&Entry {
                    key: n << 38,
                    ..Entry::position(record, crate::Arrival::NONE, results)
                })
            })
        };
        let (filled, _) = Buckets::fill(&context, &disk, folder.path(), 2, 1 << 20, feed).unwrap();
        let mut all = Vec::new();
        let mut keep = |part: Vec<Entry>| {
            all.extend(part.iter().map(|entry| (entry.key >> 38, entry.results.games())));
            Ok(())
        };
        filled.drain(&|entries| Ok(entries.to_vec()), &mut keep).unwrap();
        assert!(all.into_iter().eq((0..100_000).map(|n| (n, 6))));
    }
}
