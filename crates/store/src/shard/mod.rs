//! A shard file: a header, checksummed chunks, and an index.
//!
//! A shard is one or more *segments*, each with a sorted dictionary of opponents. The rest depends
//! on the version in the header. Each version has a module, and a variant of [`Segments`]; the
//! newest is the one that is written.

mod dictionary;
mod file;
mod format1;
mod format2;
mod format3;
mod sample;
mod segment;
mod tiled;
mod write;

pub use self::file::MAGIC;
pub use self::segment::overlap;

use std::ops::Range;
use std::path::{Path, PathBuf};

use base::error::{Error, Result};
use base::fs::disk::numbered;
use base::fs::sealed::{self, Sealed, decimal};
use chess::Half;
use serde::{Deserialize, Serialize};
use tiles::{AnyVisitor, Mover, Sampled, Sampler, Slice, Totals};

use self::file::{Chunk, ShardFile, entries};
use self::format1::MoverSegment;
use self::format2::Format2;
use self::format3::Format3;
use self::segment::{Scan, Segment};
use self::tiled::{RowFormat, TileSegment};
use super::manifest::ShardEntry;

pub use write::ShardWriter;

pub fn shard_path(folder: &Path, index: u32) -> PathBuf {
    folder.join(format!("shard-{index:05}.ups"))
}

pub fn is_shard_name(name: &str) -> bool {
    numbered(name, "shard-", ".ups").is_some()
}

enum Segments {
    Format1(Vec<MoverSegment>),
    Format2(Vec<TileSegment<Format2>>),
    Format3(Vec<TileSegment<Format3>>),
}

macro_rules! in_any_format {
    ($segments:expr, |$name:ident| $body:expr) => {
        match $segments {
            Segments::Format1($name) => $body,
            Segments::Format2($name) => $body,
            Segments::Format3($name) => $body,
        }
    };
}

#[derive(Serialize, Deserialize)]
struct Index<S> {
    #[serde(with = "decimal")]
    ply_id: u64,
    shard: u32,
    totals: Totals,
    segments: Vec<S>,
    /// The last chunk of a large shard of format 3.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sample: Option<Chunk<()>>,
}

impl<S: Segment> Sealed for Index<S> {
    const KIND: &'static str = "shard index";
    const VERSION: u32 = S::VERSION;

    fn fault(&self) -> Option<&'static str> {
        let records: u64 = self.segments.iter().map(S::records).sum();
        let is_valid = |segment: &S| segment.is_valid() && dictionary::fits(segment.dictionary());
        let adds_up = records == self.totals.unique && self.segments.iter().all(is_valid);
        (!adds_up).then_some("its index does not add up")
    }
}

/// One shard, open for reading. Nothing in it is used before its checksum has held.
pub struct Shard {
    pub number: u32,
    pub totals: Totals,
    pub entry: ShardEntry,
    file: ShardFile,
    segments: Segments,
    sample: Option<Chunk<()>>,
}

impl Shard {
    /// Reads the index, and checks that the file is this shard of this ply.
    pub fn open(path: &Path, ply_id: u64, number: u32) -> Result<Shard> {
        let file = ShardFile::open(path)?;
        match file.version {
            MoverSegment::VERSION => Shard::read(file, ply_id, number, Segments::Format1),
            Format2::VERSION => Shard::read(file, ply_id, number, Segments::Format2),
            Format3::VERSION => Shard::read(file, ply_id, number, Segments::Format3),
            0 => Err(Error::damaged(path, "it is not a shard")),
            newer => Err(sealed::newer(path, newer, Format3::VERSION)),
        }
    }

    fn read<S: Segment>(
        file: ShardFile,
        ply_id: u64,
        number: u32,
        wrap: fn(Vec<S>) -> Segments,
    ) -> Result<Shard> {
        let text = file.index_text()?;
        let index: Index<S> = sealed::decode(&text, &file.path)?;
        if index.ply_id != ply_id || index.shard != number {
            return Err(Error::damaged(&file.path, "it belongs to another shard, ply or store"));
        }
        let extents = index.segments.iter().flat_map(S::extents);
        if !file.is_made_of(extents.chain(index.sample.iter().map(Chunk::extent)), text.len()) {
            return Err(Error::damaged(&file.path, "its length does not match its index"));
        }
        let checksum = xxhash_rust::xxh3::xxh3_64(&text);
        let entry = ShardEntry { records: index.totals.unique, bytes: file.len, checksum };
        let Index { totals, segments, sample, .. } = index;
        Ok(Shard { number, totals, entry, file, segments: wrap(segments), sample })
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }

    pub fn bytes_read(&self) -> u64 {
        self.file.bytes_read.get()
    }

    /// The entries of all dictionaries.
    pub fn halves(&self) -> u64 {
        in_any_format!(&self.segments, |all| all.iter().map(|it| entries(it.dictionary())).sum())
    }

    /// Each segment's slice, and the numbers of its records.
    pub fn slices(&self) -> Vec<(Slice, Range<u64>)> {
        let mut slices = Vec::new();
        let mut start = 0;
        in_any_format!(&self.segments, |all| for segment in all {
            let end = start + segment.records();
            slices.push((segment.slice(), start..end));
            start = end;
        });
        slices
    }

    /// Visits the rows whose first record has one of these numbers, within `memory` bytes.
    pub fn scan(
        &self,
        records: Range<u64>,
        memory: usize,
        visitor: &mut dyn AnyVisitor,
    ) -> Result<()> {
        for (index, (_, held)) in self.slices().into_iter().enumerate() {
            if let Some(records) = overlap(&records, &held) {
                let scan = Scan { records, memory, max_weight: self.totals.max_weight };
                in_any_format!(&self.segments, |all| all[index].scan(&self.file, &scan, visitor))?;
            }
        }
        Ok(())
    }

    /// Some positions, spread evenly over the shard. If it holds no sample, it is scanned for one.
    pub fn sample(&self, memory: usize) -> Result<Vec<Sampled>> {
        if let Some(chunk) = &self.sample {
            return sample::read(&self.file, chunk);
        }
        let mut sampler = Sampler::expecting(self.totals.unique.min(sample::MIN_POSITIONS));
        self.scan(0..u64::MAX, memory, &mut sampler)?;
        Ok(sampler.picks)
    }

    /// A position's weight, or zero. It reads only the chunks that may hold it.
    pub fn weight_of(&self, mover: &Mover, opponent: &Half) -> Result<u128> {
        let holds = |slice: Slice| slice.has_mover(mover) && slice.has_opponent(opponent);
        in_any_format!(&self.segments, |all| match all.iter().find(|it| holds(it.slice())) {
            Some(segment) => segment.weight_of(&self.file, mover, opponent),
            None => Ok(0),
        })
    }

    /// Reads every byte, and unpacks nothing.
    pub fn check_checksums(&self) -> Result<()> {
        let chunks: Vec<Chunk<()>> =
            in_any_format!(&self.segments, |all| all.iter().flat_map(Segment::extents).collect());
        chunks
            .iter()
            .chain(&self.sample)
            .try_for_each(|chunk| self.file.read_checked(chunk).map(drop))
    }

    /// Together with a scan, shows that no segment holds a position twice.
    pub fn check_distinct(&self, memory: usize) -> Result<()> {
        in_any_format!(&self.segments, |all| {
            all.iter().try_for_each(|segment| segment.check_distinct(&self.file, memory))
        })
    }
}
