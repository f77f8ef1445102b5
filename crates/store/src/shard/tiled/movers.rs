//! The movers of a segment, tile by tile.

use base::error::{Error, Result};
use chess::Half;
use tiles::{Mover, is_sound};

use crate::shard::dictionary::{self, HALVES_PER_CHUNK};
use crate::shard::file::{Chunk, ShardFile, entries};

/// It holds one chunk of movers at a time.
pub struct Tiles<'a> {
    file: &'a ShardFile,
    chunks: &'a [Chunk<Mover>],
    lanes: usize,
    loaded: Option<usize>,
    movers: Vec<Mover>,
}

impl<'a> Tiles<'a> {
    pub fn new(file: &'a ShardFile, chunks: &'a [Chunk<Mover>], lanes: usize) -> Tiles<'a> {
        Tiles { file, chunks, lanes, loaded: None, movers: Vec::new() }
    }

    fn load(&mut self, index: usize) -> Result<&[Mover]> {
        if self.loaded != Some(index) {
            let mut halves = Vec::new();
            if let Some(chunk) = self.chunks.get(index) {
                dictionary::read_chunk(self.file, chunk, &mut halves)?;
                if !halves.iter().all(|&half| is_sound(&Mover(half).men())) {
                    return Err(self.file.malformed(chunk));
                }
            }
            self.movers = halves.into_iter().map(Mover).collect();
            self.loaded = Some(index);
        }
        Ok(&self.movers)
    }

    /// Empty if there is no such tile.
    pub fn movers_of(&mut self, tile: u32) -> Result<&[Mover]> {
        let lanes = self.lanes;
        let tiles_per_chunk = HALVES_PER_CHUNK / lanes;
        let movers = self.load(tile as usize / tiles_per_chunk)?;
        Ok(movers.chunks(lanes).nth(tile as usize % tiles_per_chunk).unwrap_or_default())
    }

    /// A mover's tile and lane.
    pub fn find(&mut self, mover: &Mover) -> Result<Option<(u32, usize)>> {
        for index in 0..self.chunks.len() {
            if let Some(place) = self.load(index)?.iter().position(|held| held == mover) {
                let place = index * HALVES_PER_CHUNK + place;
                return Ok(Some(((place / self.lanes) as u32, place % self.lanes)));
            }
        }
        Ok(None)
    }

    /// Movers are in no order, so they are sorted here: a share at a time, if memory is short.
    pub fn check_distinct(&mut self, memory: usize) -> Result<()> {
        let bytes = 2 * entries(self.chunks) * size_of::<Half>() as u64;
        let passes = bytes.div_ceil(memory.max(1) as u64);
        for pass in 0..passes {
            let mut share = Vec::new();
            for index in 0..self.chunks.len() {
                let is_due = |mover: &&Mover| mover.hash().rotate_left(24) % passes == pass;
                share.extend(self.load(index)?.iter().filter(is_due).map(|mover| mover.0));
            }
            share.sort_unstable();
            if share.windows(2).any(|pair| pair[0] == pair[1]) {
                return Err(Error::damaged(&self.file.path, "it holds a mover twice"));
            }
        }
        Ok(())
    }
}
