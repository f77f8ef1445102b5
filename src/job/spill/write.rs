//! Writes one unit's spill.

use xxhash_rust::xxh3::xxh3_64;

use super::{Link, MAX_CHUNK_BYTES, Spill};
use crate::error::Result;
use crate::simd::prefetch;
use crate::store::codec::Packer;
use crate::store::disk::{Disk, Draft};

const UNWANTED: u32 = u32::MAX;

/// `S` is what the caller's code remembers of a bucket's last record; each chunk starts afresh.
pub struct SpillWriter<'a, S, const MAX_RECORD_BYTES: usize> {
    spill: &'a Spill,
    unit: u32,
    /// For each bucket, its place in `buckets`.
    places: Vec<u32>,
    buckets: Vec<Bucket<S>>,
    /// The buckets' open chunks, `chunk` bytes each.
    arena: Vec<u8>,
    chunk: usize,
    files: Vec<BandFile<'a>>,
    packer: Packer,
}

struct Bucket<S> {
    number: u32,
    file: u32,
    len: u32,
    last: Link,
    state: S,
}

struct BandFile<'a> {
    draft: Draft<'a>,
    pending: Vec<u8>,
}

impl<'a, S: Default, const MAX_RECORD_BYTES: usize> SpillWriter<'a, S, MAX_RECORD_BYTES> {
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
            files.push(BandFile {
                draft: disk.draft(&spill.path(band, unit))?,
                pending: Vec::new(),
            });
            for number in spill.buckets_of(band) {
                places[number as usize] = buckets.len() as u32;
                buckets.push(Bucket {
                    number,
                    file,
                    len: 0,
                    last: Link::default(),
                    state: S::default(),
                });
            }
        }
        // The odd cache line keeps the buckets' ends from all meeting in one cache set.
        let chunk =
            (memory / buckets.len().max(1)).clamp(2 * MAX_RECORD_BYTES, MAX_CHUNK_BYTES - 64);
        let arena = vec![0; chunk * buckets.len()];
        Ok(SpillWriter { spill, unit, places, buckets, arena, chunk, files, packer: Packer::new() })
    }

    /// Lets `encode` write one record and return its length, unless the bucket is for another pass.
    #[inline(always)]
    pub fn put(
        &mut self,
        bucket: u32,
        encode: impl FnOnce(&mut S, &mut [u8; MAX_RECORD_BYTES]) -> usize,
    ) -> Result<()> {
        let place = self.places[bucket as usize] as usize;
        let Some(bucket) = self.buckets.get_mut(place) else { return Ok(()) };
        let room = &mut self.arena[place * self.chunk + bucket.len as usize..];
        prefetch(room.as_ptr().wrapping_add(128));
        let room = room.first_chunk_mut();
        bucket.len +=
            encode(&mut bucket.state, room.expect("a chunk is closed while it has room")) as u32;
        if bucket.len as usize + MAX_RECORD_BYTES > self.chunk {
            self.close_chunk(place)?;
        }
        Ok(())
    }

    #[cold]
    fn close_chunk(&mut self, place: usize) -> Result<()> {
        let bucket = &mut self.buckets[place];
        if bucket.len == 0 {
            return Ok(());
        }
        let BandFile { draft, pending } = &mut self.files[bucket.file as usize];
        let start = pending.len();
        bucket.last.put(pending);
        self.packer.pack(&self.arena[place * self.chunk..][..bucket.len as usize], pending);
        bucket.last = Link {
            offset: draft.written() + start as u64,
            len: (pending.len() - start) as u32,
            checksum: xxh3_64(&pending[start..]),
        };
        (bucket.len, bucket.state) = (0, S::default());
        if pending.len() >= 1 << 14 {
            draft.append(&std::mem::take(pending))?;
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
