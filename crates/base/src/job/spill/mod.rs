//! Spill: bytes routed to numbered buckets on disk within a memory budget. Plies and books both
//! partition through it, then merge one bucket at a time.
//!
//! Each *unit* of the input writes one file per *band* of buckets, so files number units x bands
//! however many buckets there are, and a band's files can go as soon as its buckets are merged.
//! A file ends with a link to each bucket's last chunk, and a chunk may start with links to
//! earlier ones. They are read in the order in which they were written.
//! Spill is never synced: every byte is checked when read, and a bad file is simply made again.

mod read;
mod write;

use std::ops::{ControlFlow, Range};
use std::path::PathBuf;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::codec::Cursor;
use crate::error::Result;
use crate::fs::disk::{Disk, parent};
use crate::runtime::Context;

pub use write::SpillWriter;

/// Part of every name and checksum, so spill of another version is not found, and is made again.
const VERSION: u64 = 4;
pub const MAX_BANDS: u32 = 256;
const MAX_CHUNK_BYTES: usize = 1 << 18;
/// The most bytes that one call of [`Outbox::append`] may add.
pub const MAX_ITEM_BYTES: usize = MAX_CHUNK_BYTES / 2;
/// Chunks smaller than this would cost more in overhead than another pass does.
pub const MIN_CHUNK_BYTES: usize = 1 << 12;

/// Takes items for numbered buckets.
///
/// `S` is what the caller's code remembers of a bucket's last item; each chunk starts afresh.
pub trait Outbox<S> {
    /// False for a bucket that is for another pass.
    fn wants(&self, bucket: u32) -> bool;

    /// Lets `write` append to a bucket's open chunk, if the bucket is wanted.
    fn append(&mut self, bucket: u32, write: &mut dyn FnMut(&mut S, &mut Vec<u8>)) -> Result<()>;
}

/// Takes a chunk. It returns `None` if that is malformed, and may break off.
pub type ChunkVisitor<'a> = &'a mut dyn FnMut(Cursor) -> Option<ControlFlow<()>>;

/// Gives back what an [`Outbox`] took.
pub trait Inbox {
    /// Visits a bucket's chunks. After a break, it tells roughly what share of them was seen.
    fn read(&self, context: &Context, bucket: u32, visit: ChunkVisitor)
    -> Result<ControlFlow<f64>>;
}

/// The spill of one job.
#[derive(Clone, Debug)]
pub struct Spill {
    pub folder: PathBuf,
    /// Tells this job's files from any other's.
    pub job: u64,
    pub buckets: u32,
    pub bands: u32,
    pub units: u32,
    /// If set, all other buckets are left out. It is in order.
    pub only: Option<Arc<[u32]>>,
}

/// Where a chunk is, and its checksum. A length of zero stands for none.
#[derive(Clone, Copy, Default)]
struct Link {
    offset: u64,
    len: u32,
    checksum: u64,
}

impl Link {
    const BYTES: usize = 20;

    fn put(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.offset.to_le_bytes());
        out.extend_from_slice(&self.len.to_le_bytes());
        out.extend_from_slice(&self.checksum.to_le_bytes());
    }

    fn take(bytes: &mut &[u8]) -> Option<Link> {
        let (offset, rest) = bytes.split_first_chunk()?;
        let (len, rest) = rest.split_first_chunk()?;
        let (checksum, rest) = rest.split_first_chunk()?;
        *bytes = rest;
        Some(Link {
            offset: u64::from_le_bytes(*offset),
            len: u32::from_le_bytes(*len),
            checksum: u64::from_le_bytes(*checksum),
        })
    }
}

impl Spill {
    pub fn buckets_of(&self, band: u32) -> Range<u32> {
        let edge =
            |band: u32| (u64::from(band) * u64::from(self.buckets)).div_ceil(self.bands.into());
        edge(band) as u32..edge(band + 1) as u32
    }

    pub fn holds(&self, bucket: u32) -> bool {
        self.only.as_ref().is_none_or(|only| only.binary_search(&bucket).is_ok())
    }

    /// The buckets that a band's files have.
    pub fn held_in(&self, band: u32) -> impl Iterator<Item = u32> {
        self.buckets_of(band).filter(|&bucket| self.holds(bucket))
    }

    pub fn band_of(&self, bucket: u32) -> u32 {
        (u64::from(bucket) * u64::from(self.bands) / u64::from(self.buckets)) as u32
    }

    pub fn path(&self, band: u32, unit: u32) -> PathBuf {
        self.folder.join(format!("{}-band-{band}-unit-{unit}.spill", self.prefix()))
    }

    fn prefix(&self) -> String {
        format!("{:016x}", self.job.wrapping_add(VERSION))
    }

    /// Those of `bands` that a unit has yet to write.
    pub fn missing(&self, unit: u32, bands: &[u32]) -> Vec<u32> {
        bands.iter().copied().filter(|&band| !self.path(band, unit).is_file()).collect()
    }

    /// The bytes of each unit's file for a band; 0 if it has none.
    pub fn sizes(&self, band: u32) -> impl Iterator<Item = u64> {
        (0..self.units).map(move |unit| self.path(band, unit).metadata().map_or(0, |it| it.len()))
    }

    pub fn bytes(&self) -> u64 {
        (0..self.bands).flat_map(|band| self.sizes(band)).sum()
    }

    pub fn remove_band(&self, disk: &Disk, band: u32) -> Result<()> {
        (0..self.units).try_for_each(|unit| disk.remove(&self.path(band, unit)))
    }

    /// Removes the spill of earlier attempts, which had other plans or were of other versions.
    pub fn remove_stale(&self, disk: &Disk) -> Result<()> {
        let prefix = self.prefix();
        disk.remove_where(&self.folder, |name| is_spill_name(name) && !name.starts_with(&prefix))
    }

    /// Removes this and any earlier attempt's spill, and the folders if nothing else is in them.
    pub fn remove_all(&self, disk: &Disk) -> Result<()> {
        disk.remove_where(&self.folder, is_spill_name)?;
        disk.remove_if_empty(&self.folder);
        disk.remove_if_empty(parent(&self.folder));
        Ok(())
    }

    /// The checksum of the link to a last chunk, which also says whose chunk that is.
    fn seal(&self, link: &[u8], unit: u32, bucket: u32) -> [u8; 8] {
        let place = u64::from(unit) << 32 | u64::from(bucket);
        let seed = xxh3_64_with_seed(&place.to_le_bytes(), self.job.wrapping_add(VERSION));
        xxh3_64_with_seed(link, seed).to_le_bytes()
    }
}

pub fn is_spill_name(name: &str) -> bool {
    name.get(16..).is_some_and(|rest| rest.starts_with("-band-") && rest.ends_with(".spill"))
}
