//! The frame that all formats of shards share: a header, chunks of zstd streams, and an index.

use std::cell::Cell;
use std::fs::File;
use std::path::{Path, PathBuf};

use base::codec::{Cursor, Packer, unpack};
use base::error::{Error, Result};
use base::fs::disk::{Draft, read_at};
use base::fs::sealed::{self, decimal};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// The header is these bytes, then the version as a little-endian `u32`.
pub const MAGIC: &[u8; 8] = b"UNIQPOS\x1a";
const HEADER_BYTES: u64 = 12;
/// The index's length, as a little-endian `u64`.
const TRAILER_BYTES: u64 = 8;
/// The most raw bytes in one stream of a chunk.
pub const MAX_STREAM_BYTES: usize = 1 << 19;
const MAX_CHUNK_BYTES: u64 = 4 * MAX_STREAM_BYTES as u64;
/// Chunks are collected up to this size before they are written.
const WRITE_BYTES: usize = 1 << 17;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Chunk<K> {
    pub offset: u64,
    pub len: u32,
    #[serde(with = "decimal")]
    pub checksum: u64,
    /// Halves in a chunk of halves, and records in a chunk of rows.
    pub count: u32,
    /// What the chunk starts with, for searching.
    pub first: K,
}

impl<K> Chunk<K> {
    /// Its place and its checksum alone.
    pub fn extent(&self) -> Chunk<()> {
        Chunk {
            offset: self.offset,
            len: self.len,
            checksum: self.checksum,
            count: self.count,
            first: (),
        }
    }
}

pub fn entries<K>(chunks: &[Chunk<K>]) -> u64 {
    chunks.iter().map(|chunk| u64::from(chunk.count)).sum()
}

/// The unpacked streams of one chunk after another.
pub struct Streams<const N: usize> {
    raw: [Vec<u8>; N],
}

impl<const N: usize> Streams<N> {
    pub fn new() -> Self {
        Streams { raw: [const { Vec::new() }; N] }
    }

    pub fn cursors(&self) -> [Cursor<'_>; N] {
        self.raw.each_ref().map(|raw| Cursor::new(raw))
    }

    fn unpack(&mut self, mut packed: &[u8]) -> Option<()> {
        for raw in &mut self.raw {
            unpack(&mut packed, MAX_STREAM_BYTES, raw)?;
        }
        packed.is_empty().then_some(())
    }
}

pub struct ShardFile {
    pub path: PathBuf,
    pub version: u32,
    pub len: u64,
    pub bytes_read: Cell<u64>,
    file: File,
}

impl ShardFile {
    pub fn open(path: &Path) -> Result<ShardFile> {
        let failed = |cause| Error::reading_store(path, cause);
        let file = File::open(path).map_err(failed)?;
        let len = file.metadata().map_err(failed)?.len();
        let mut header = [0; HEADER_BYTES as usize];
        read_at(&file, 0, &mut header).map_err(failed)?;
        let [magic @ .., a, b, c, d] = header;
        if magic != *MAGIC {
            return Err(Error::damaged(path, "it is not a shard"));
        }
        let version = u32::from_le_bytes([a, b, c, d]);
        Ok(ShardFile { path: path.into(), version, len, bytes_read: HEADER_BYTES.into(), file })
    }

    fn read(&self, offset: u64, len: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        read_at(&self.file, offset, &mut bytes)
            .map_err(|cause| Error::reading_store(&self.path, cause))?;
        self.bytes_read.update(|read| read + len as u64);
        Ok(bytes)
    }

    pub fn index_text(&self) -> Result<Vec<u8>> {
        let cut_off = || Error::damaged(&self.path, "its end is cut off or changed");
        let end = self.len - TRAILER_BYTES;
        let trailer = self.read(end, TRAILER_BYTES as usize)?;
        let len = u64::from_le_bytes(trailer.try_into().map_err(|_| cut_off())?);
        let plausible = (sealed::START.len() as u64..=sealed::MAX_BYTES).contains(&len);
        let start = end.checked_sub(len).filter(|_| plausible).ok_or_else(cut_off)?;
        // A wrong length must not load a large part of the file just to be refused.
        if self.read(start, sealed::START.len())? != sealed::START {
            return Err(cut_off());
        }
        self.read(start, len as usize)
    }

    /// Whether these chunks and an index of this length fill the file, without a gap.
    pub fn is_made_of(&self, chunks: impl Iterator<Item = Chunk<()>>, index_len: usize) -> bool {
        let mut end = HEADER_BYTES;
        for chunk in chunks {
            if chunk.offset != end || !(1..=MAX_CHUNK_BYTES).contains(&chunk.len.into()) {
                return false;
            }
            end += u64::from(chunk.len);
        }
        end + index_len as u64 + TRAILER_BYTES == self.len
    }

    pub fn malformed<K>(&self, chunk: &Chunk<K>) -> Error {
        let cause = format!("the chunk at byte {} is malformed or out of order", chunk.offset);
        Error::damaged(&self.path, cause)
    }

    pub fn read_checked<K>(&self, chunk: &Chunk<K>) -> Result<Vec<u8>> {
        let packed = self.read(chunk.offset, chunk.len as usize)?;
        if xxh3_64(&packed) != chunk.checksum {
            let cause = format!("the chunk at byte {} fails its checksum", chunk.offset);
            return Err(Error::damaged(&self.path, cause));
        }
        Ok(packed)
    }

    pub fn unpack<K, const N: usize>(&self, chunk: &Chunk<K>, into: &mut Streams<N>) -> Result<()> {
        let packed = self.read_checked(chunk)?;
        into.unpack(&packed).ok_or_else(|| self.malformed(chunk))
    }
}

pub struct ChunkWriter<'a> {
    draft: Draft<'a>,
    packer: Packer,
    /// Bytes not yet appended to the draft.
    pending: Vec<u8>,
}

impl<'a> ChunkWriter<'a> {
    pub fn new(draft: Draft<'a>, version: u32) -> ChunkWriter<'a> {
        let pending = [&MAGIC[..], &version.to_le_bytes()].concat();
        ChunkWriter { draft, packer: Packer::default(), pending }
    }

    pub fn write<K>(&mut self, streams: &[&[u8]], count: u32, first: K) -> Result<Chunk<K>> {
        let start = self.pending.len();
        for stream in streams {
            self.packer.pack(stream, &mut self.pending);
        }
        let packed = &self.pending[start..];
        let offset = self.draft.written() + start as u64;
        let chunk =
            Chunk { offset, len: packed.len() as u32, checksum: xxh3_64(packed), count, first };
        if self.pending.len() >= WRITE_BYTES {
            self.draft.append(&self.pending)?;
            self.pending.clear();
        }
        Ok(chunk)
    }

    /// Ends the file with its index, syncs it, and gives it its name.
    pub fn finish(mut self, index: &[u8]) -> Result<()> {
        self.pending.extend_from_slice(index);
        self.pending.extend_from_slice(&(index.len() as u64).to_le_bytes());
        self.draft.append(&self.pending)?;
        self.draft.sync()?.publish()
    }
}
