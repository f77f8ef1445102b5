//! Chunks of halves, each coded as its difference from the one before.

use std::ops::Range;

use base::codec::{MAX_DELTA_BYTES, push_delta};
use base::error::Result;
use chess::Half;
use tiles::{DictionaryId, Mover, is_sound};

use super::file::{Chunk, ChunkWriter, MAX_STREAM_BYTES, ShardFile, Streams, entries};

pub const HALVES_PER_CHUNK: usize = 1 << 14;
/// With the note of whether a scan wants it.
const BYTES_PER_HALF: usize = size_of::<Half>() + size_of::<bool>();

const _: () = assert!(HALVES_PER_CHUNK * MAX_DELTA_BYTES <= MAX_STREAM_BYTES);

pub fn fits(chunks: &[Chunk<Mover>]) -> bool {
    chunks.iter().all(|chunk| (1..=HALVES_PER_CHUNK).contains(&(chunk.count as usize)))
}

/// Writes one chunk. `halves` is not empty.
pub fn write_chunk(file: &mut ChunkWriter, halves: &[Half]) -> Result<Chunk<Mover>> {
    let mut bytes = Vec::new();
    let mut before = Half::default();
    for half in halves {
        push_delta(&mut bytes, &mut before, half);
    }
    file.write(&[&bytes], halves.len() as u32, Mover(halves[0]))
}

/// Appends a chunk's halves, which are not checked to be men.
pub fn read_chunk(file: &ShardFile, chunk: &Chunk<Mover>, halves: &mut Vec<Half>) -> Result<()> {
    let mut streams = Streams::new();
    file.unpack(chunk, &mut streams)?;
    let [mut cursor] = streams.cursors();
    let start = halves.len();
    let mut half = Half::default();
    for _ in 0..chunk.count {
        half = cursor.delta(&half).ok_or_else(|| file.malformed(chunk))?;
        halves.push(half);
    }
    if cursor.is_done() && halves.get(start) == Some(&chunk.first.0) {
        Ok(())
    } else {
        Err(file.malformed(chunk))
    }
}

/// A segment's opponents, in the order of `key` and then of their planes.
pub struct Dictionary<'a> {
    pub file: &'a ShardFile,
    pub chunks: &'a [Chunk<Mover>],
    pub key: fn(&Half) -> u128,
}

/// The part of a dictionary that is in memory.
pub struct Window<'a> {
    pub halves: &'a [Half],
    pub id: DictionaryId,
    first_rank: u64,
    /// The length of the whole dictionary.
    pub ranks: u64,
}

impl Window<'_> {
    /// The ranks that it holds.
    pub fn held(&self) -> Range<u64> {
        self.first_rank..self.first_rank + self.halves.len() as u64
    }

    /// The place of a rank in this window, if it has one.
    #[inline(always)]
    pub fn place_of(&self, rank: u64) -> Option<u32> {
        let place = rank.wrapping_sub(self.first_rank);
        (place < self.halves.len() as u64).then_some(place as u32)
    }
}

impl Dictionary<'_> {
    /// Visits windows of up to `memory` bytes, checking that the opponents are sound and in order.
    pub fn each_window(
        &self,
        memory: usize,
        mut visit: impl FnMut(&Window) -> Result<()>,
    ) -> Result<()> {
        let per_window = (memory / (HALVES_PER_CHUNK * BYTES_PER_HALF)).max(1);
        let ranks = entries(self.chunks);
        let mut first_rank = 0;
        let mut last = None;
        for chunks in self.chunks.chunks(per_window) {
            let mut halves = Vec::with_capacity(entries(chunks) as usize);
            for chunk in chunks {
                let start = halves.len();
                read_chunk(self.file, chunk, &mut halves)?;
                for half in &halves[start..] {
                    let place = Some(((self.key)(half), *half));
                    if !is_sound(half) || place <= last {
                        return Err(self.file.malformed(chunk));
                    }
                    last = place;
                }
            }
            visit(&Window { halves: &halves, id: DictionaryId::new(), first_rank, ranks })?;
            first_rank += halves.len() as u64;
        }
        Ok(())
    }

    /// Reads the one chunk that may hold an opponent.
    pub fn rank_of(&self, opponent: &Half) -> Result<Option<u64>> {
        let place = |half: &Half| ((self.key)(half), *half);
        let after = self.chunks.partition_point(|chunk| place(&chunk.first.0) <= place(opponent));
        let Some((chunk, earlier)) = self.chunks[..after].split_last() else { return Ok(None) };
        let mut halves = Vec::new();
        read_chunk(self.file, chunk, &mut halves)?;
        let found = halves.iter().position(|half| half == opponent);
        Ok(found.map(|place| entries(earlier) + place as u64))
    }
}
