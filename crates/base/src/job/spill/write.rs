//! Writes one unit's spill.

use xxhash_rust::xxh3::xxh3_64;

use super::{Link, MAX_CHUNK_BYTES, MAX_RECORD_BYTES, Outbox, Spill};
use crate::codec::Packer;
use crate::error::Result;
use crate::fs::disk::{Disk, Draft};

const UNWANTED: u32 = u32::MAX;
/// A chunk is closed at this size, which leaves room for one more record.
const FULL_CHUNK_BYTES: usize = MAX_CHUNK_BYTES - MAX_RECORD_BYTES;
/// Closed chunks are collected up to this size before they are written.
const WRITE_BYTES: usize = 1 << 14;

pub struct SpillWriter<'a, S> {
    spill: &'a Spill,
    unit: u32,
    /// For each bucket, its place in `buckets`.
    places: Vec<u32>,
    buckets: Vec<Bucket<S>>,
    /// The memory that the open chunks take, and may take.
    held: usize,
    memory: usize,
    files: Vec<BandFile<'a>>,
    packer: Packer,
}

#[derive(Default)]
struct Bucket<S> {
    number: u32,
    file: u32,
    last: Link,
    chunk: Vec<u8>,
    state: S,
}

struct BandFile<'a> {
    draft: Draft<'a>,
    pending: Vec<u8>,
}

impl<'a, S: Default> SpillWriter<'a, S> {
    /// Takes records for the buckets of `bands`, buffering about `memory` bytes.
    pub fn new(
        spill: &'a Spill,
        disk: &'a Disk,
        unit: u32,
        bands: &[u32],
        memory: usize,
    ) -> Result<Self> {
        disk.make_folder(&spill.folder)?;
        let mut places = vec![UNWANTED; spill.buckets as usize];
        let mut buckets = Vec::new();
        let mut files = Vec::new();
        for (file, &band) in (0..).zip(bands) {
            let draft = disk.draft(&spill.path(band, unit))?;
            files.push(BandFile { draft, pending: Vec::new() });
            for number in spill.held_in(band) {
                places[number as usize] = buckets.len() as u32;
                buckets.push(Bucket { number, file, ..Bucket::default() });
            }
        }
        let packer = Packer::default();
        Ok(SpillWriter { spill, unit, places, buckets, held: 0, memory, files, packer })
    }

    #[cold]
    fn close_chunk(&mut self, place: usize) -> Result<()> {
        let bucket = &mut self.buckets[place];
        if bucket.chunk.is_empty() {
            return Ok(());
        }
        let BandFile { draft, pending } = &mut self.files[bucket.file as usize];
        let start = pending.len();
        bucket.last.put(pending);
        self.packer.pack(&bucket.chunk, pending);
        bucket.last = Link {
            offset: draft.written() + start as u64,
            len: (pending.len() - start) as u32,
            checksum: xxh3_64(&pending[start..]),
        };
        bucket.chunk.clear();
        bucket.state = S::default();
        if pending.len() >= WRITE_BYTES {
            draft.append(&std::mem::take(pending))?;
        }
        Ok(())
    }

    /// Frees at least half of the memory, and spares the smallest chunks, which would pack badly.
    #[cold]
    fn close_large_chunks(&mut self) -> Result<()> {
        let least = self.held / (2 * self.buckets.len());
        for place in 0..self.buckets.len() {
            if self.buckets[place].chunk.capacity() >= least {
                self.close_chunk(place)?;
                self.held -= std::mem::take(&mut self.buckets[place].chunk).capacity();
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        (0..self.buckets.len()).try_for_each(|place| self.close_chunk(place))?;
        for bucket in &self.buckets {
            let pending = &mut self.files[bucket.file as usize].pending;
            let start = pending.len();
            bucket.last.put(pending);
            let seal = self.spill.seal(&pending[start..], self.unit, bucket.number);
            pending.extend_from_slice(&seal);
        }
        for BandFile { mut draft, pending } in self.files {
            draft.append(&pending)?;
            draft.publish()?;
        }
        Ok(())
    }
}

impl<S: Default> Outbox<S> for SpillWriter<'_, S> {
    #[inline(always)]
    fn wants(&self, bucket: u32) -> bool {
        self.places[bucket as usize] != UNWANTED
    }

    #[inline(always)]
    fn append(&mut self, bucket: u32, write: impl FnOnce(&mut S, &mut Vec<u8>)) -> Result<()> {
        let place = self.places[bucket as usize] as usize;
        let Some(Bucket { state, chunk, .. }) = self.buckets.get_mut(place) else { return Ok(()) };
        self.held -= chunk.capacity();
        write(state, chunk);
        self.held += chunk.capacity();
        if chunk.len() >= FULL_CHUNK_BYTES {
            self.close_chunk(place)?;
        }
        if self.held > self.memory {
            self.close_large_chunks()?;
        }
        Ok(())
    }
}
