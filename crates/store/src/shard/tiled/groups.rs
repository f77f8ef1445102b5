//! The groups of a segment, tile by tile.

use base::error::{Error, Result};
use chess::Half;
use tiles::{Group, is_sound};

use crate::shard::dictionary::{self, HALVES_PER_BLOCK};
use crate::shard::file::{Block, ShardFile, entries};

/// It holds one block of groups at a time.
pub struct Tiles<'a> {
    file: &'a ShardFile,
    blocks: &'a [Block<Group>],
    lanes: usize,
    loaded: Option<usize>,
    groups: Vec<Group>,
}

impl<'a> Tiles<'a> {
    pub fn new(file: &'a ShardFile, blocks: &'a [Block<Group>], lanes: usize) -> Tiles<'a> {
        Tiles { file, blocks, lanes, loaded: None, groups: Vec::new() }
    }

    fn load(&mut self, index: usize) -> Result<&[Group]> {
        if self.loaded != Some(index) {
            let mut halves = Vec::new();
            if let Some(block) = self.blocks.get(index) {
                dictionary::read_block(self.file, block, &mut halves)?;
                if !halves.iter().all(|&half| is_sound(&Group(half).men())) {
                    return Err(self.file.malformed(block));
                }
            }
            self.groups = halves.into_iter().map(Group).collect();
            self.loaded = Some(index);
        }
        Ok(&self.groups)
    }

    /// Empty if there is no such tile.
    pub fn groups_of(&mut self, tile: u32) -> Result<&[Group]> {
        let lanes = self.lanes;
        let tiles_per_block = HALVES_PER_BLOCK / lanes;
        let groups = self.load(tile as usize / tiles_per_block)?;
        Ok(groups.chunks(lanes).nth(tile as usize % tiles_per_block).unwrap_or_default())
    }

    /// A group's tile and lane.
    pub fn find(&mut self, group: &Group) -> Result<Option<(u32, usize)>> {
        for index in 0..self.blocks.len() {
            if let Some(place) = self.load(index)?.iter().position(|held| held == group) {
                let place = index * HALVES_PER_BLOCK + place;
                return Ok(Some(((place / self.lanes) as u32, place % self.lanes)));
            }
        }
        Ok(None)
    }

    /// Groups are in no order, so they are sorted here: a share at a time, if memory is short.
    pub fn check_distinct(&mut self, memory: usize) -> Result<()> {
        let bytes = 2 * entries(self.blocks) * size_of::<Half>() as u64;
        let passes = bytes.div_ceil(memory.max(1) as u64);
        for pass in 0..passes {
            let mut share = Vec::new();
            for index in 0..self.blocks.len() {
                let is_due = |group: &&Group| group.hash().rotate_left(24) % passes == pass;
                share.extend(self.load(index)?.iter().filter(is_due).map(|group| group.0));
            }
            share.sort_unstable();
            if share.windows(2).any(|pair| pair[0] == pair[1]) {
                return Err(Error::damaged(&self.file.path, "it holds a group twice"));
            }
        }
        Ok(())
    }
}
