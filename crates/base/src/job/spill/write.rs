//! Writes one unit's spill.

use xxhash_rust::xxh3::xxh3_64;

use super::{Link, MAX_CHUNK_BYTES, MAX_ITEM_BYTES, Outbox, Spill};
use crate::codec::{Cursor, PADDING, Packer};
use crate::error::Result;
use crate::fs::disk::{Disk, Draft};

const UNWANTED: u32 = u32::MAX;
/// A chunk is closed at this size, which leaves room for one more item.
const FULL_CHUNK_BYTES: usize = MAX_CHUNK_BYTES - MAX_ITEM_BYTES;
/// Closed chunks are collected up to this size before they are written.
const WRITE_BYTES: usize = 1 << 14;
/// A bucket keeps no more links in memory. A chunk that has any is read twice.
const MOST_LINKS: usize = 16;

pub struct SpillWriter<'a, S> {
    /// For each bucket, its place in `buckets`.
    places: Vec<u32>,
    buckets: Vec<Bucket<S>>,
    /// The memory that the open chunks take, and may take.
    held: usize,
    memory: usize,
    destination: Destination<'a>,
}

enum Destination<'a> {
    Files { spill: &'a Spill, unit: u32, files: Vec<BandFile<'a>>, packer: Packer },
    Reader(&'a mut dyn FnMut(Cursor) -> Result<()>),
}

#[derive(Default)]
struct Bucket<S> {
    number: u32,
    file: u32,
    /// The links to its closed chunks that no chunk has yet.
    closed: Vec<u8>,
    chunk: Vec<u8>,
    state: S,
}

struct BandFile<'a> {
    draft: Draft<'a>,
    pending: Vec<u8>,
}

impl BandFile<'_> {
    /// Appends a chunk after some links, and returns the link to both.
    fn add(&mut self, packer: &mut Packer, links: &[u8], chunk: &[u8]) -> Result<Link> {
        let BandFile { draft, pending } = self;
        let start = pending.len();
        pending.extend_from_slice(&(links.len() as u32).to_le_bytes());
        pending.extend_from_slice(links);
        packer.pack(chunk, pending);
        let link = Link {
            offset: draft.written() + start as u64,
            len: (pending.len() - start) as u32,
            checksum: xxh3_64(&pending[start..]),
        };
        if pending.len() >= WRITE_BYTES {
            draft.append(&std::mem::take(pending))?;
        }
        Ok(link)
    }
}

impl<'a, S: Default> SpillWriter<'a, S> {
    /// Takes items for the buckets of `bands`, buffering about `memory` bytes.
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
        let destination = Destination::Files { spill, unit, files, packer: Packer::default() };
        Ok(SpillWriter { places, buckets, held: 0, memory, destination })
    }

    /// Takes items for one of some buckets, and hands each chunk straight to its reader.
    pub fn without_disk(
        bucket: u32,
        buckets: u32,
        read: &'a mut dyn FnMut(Cursor) -> Result<()>,
    ) -> Self {
        let mut places = vec![UNWANTED; buckets as usize];
        places[bucket as usize] = 0;
        let destination = Destination::Reader(read);
        let buckets = vec![Bucket::default()];
        SpillWriter { places, buckets, held: 0, memory: usize::MAX, destination }
    }

    #[cold]
    fn close_chunk(&mut self, place: usize) -> Result<()> {
        let bucket = &mut self.buckets[place];
        if bucket.chunk.is_empty() {
            return Ok(());
        }
        match &mut self.destination {
            Destination::Files { files, packer, .. } => {
                let has_many = bucket.closed.len() >= MOST_LINKS * Link::BYTES;
                let links = if has_many { std::mem::take(&mut bucket.closed) } else { Vec::new() };
                let link = files[bucket.file as usize].add(packer, &links, &bucket.chunk)?;
                link.put(&mut bucket.closed);
            }
            Destination::Reader(read) => {
                bucket.chunk.extend_from_slice(&[0; PADDING]);
                read(Cursor::new(&bucket.chunk))?;
            }
        }
        bucket.chunk.clear();
        bucket.state = S::default();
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
        let Destination::Files { spill, unit, mut files, mut packer } = self.destination else {
            return self.close_chunk(0);
        };
        let mut lasts = vec![Link::default(); self.buckets.len()];
        for (last, Bucket { file, closed, chunk, .. }) in lasts.iter_mut().zip(&self.buckets) {
            if !closed.is_empty() || !chunk.is_empty() {
                *last = files[*file as usize].add(&mut packer, closed, chunk)?;
            }
        }
        for (last, bucket) in lasts.iter().zip(&self.buckets) {
            let pending = &mut files[bucket.file as usize].pending;
            let start = pending.len();
            last.put(pending);
            let seal = spill.seal(&pending[start..], unit, bucket.number);
            pending.extend_from_slice(&seal);
        }
        for BandFile { mut draft, pending } in files {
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
    fn append(&mut self, bucket: u32, write: &mut dyn FnMut(&mut S, &mut Vec<u8>)) -> Result<()> {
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
