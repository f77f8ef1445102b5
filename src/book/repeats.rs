//! Tells a game that has come before. Games are kept on disk, and compared whole.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::polyglot;
use crate::chess::Record;
use crate::error::{Error, Result};
use crate::formats::pgn::Game;
use crate::fs::disk::read_at;

/// The file holds each game after the link to the one before it in its chain.
pub struct SeenGames {
    path: PathBuf,
    file: File,
    len: u64,
    /// The last game of each chain, by hash.
    chains: Vec<Link>,
}

/// The offset and the length of a game with its link. A length of zero ends a chain.
type Link = [u64; 2];

impl SeenGames {
    pub fn new(folder: &Path, memory: usize) -> Result<SeenGames> {
        const MAX_CHAINS: usize = 1 << 22;
        let path = folder.join("games");
        let file = File::options().create_new(true).read(true).append(true).open(&path);
        let file = file.map_err(|cause| Error::io("create", &path, cause))?;
        let chains = vec![[0; 2]; (memory / size_of::<Link>()).clamp(1, MAX_CHAINS)];
        Ok(SeenGames { path, file, len: 0, chains })
    }

    /// The start, the result and all moves: whatever of a game goes into a book.
    pub fn identity(game: &Game) -> Vec<u8> {
        let mut bytes = game.result.cells().map(|cell| cell as u8).to_vec();
        for (ply, (position, mv)) in game.plies.iter().enumerate() {
            if ply == 0 {
                bytes.extend(Record::from(position).as_bytes());
            }
            bytes.extend(mv.map_or(0, |mv| polyglot::code(position, mv)).to_le_bytes());
        }
        for side in &game.side_moves {
            bytes.extend(Record::from(&side.before).as_bytes());
            bytes.extend(polyglot::code(&side.before, side.mv).to_le_bytes());
        }
        bytes
    }

    /// False if the game is there already.
    pub fn insert(&mut self, identity: &[u8]) -> Result<bool> {
        self.find_or_append(identity).map_err(|cause| Error::io("use", &self.path, cause))
    }

    fn find_or_append(&mut self, identity: &[u8]) -> io::Result<bool> {
        let chain = xxh3_64(identity) as usize % self.chains.len();
        let mut link = self.chains[chain];
        while link[1] > 0 {
            let mut held = vec![0; link[1] as usize];
            read_at(&self.file, link[0], &mut held)?;
            let (earlier, game) = held.split_at(size_of::<Link>());
            if game == identity {
                return Ok(false);
            }
            link = bytemuck::pod_read_unaligned(earlier);
        }
        let held = [bytemuck::bytes_of(&self.chains[chain]), identity].concat();
        self.file.write_all(&held)?;
        self.chains[chain] = [self.len, held.len() as u64];
        self.len += held.len() as u64;
        Ok(true)
    }
}
