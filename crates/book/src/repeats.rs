//! Tells a game that has come before. Games are kept on disk, and compared whole.

use base::error::Result;
use base::fs::scratch::{DiskList, Scratch};
use chess::Record;
use formats::pgn::Game;
use xxhash_rust::xxh3::xxh3_64;

use super::keys;

pub struct SeenGames {
    /// Each game, after the link to the one before it in its chain.
    games: DiskList<u8>,
    /// The last game of each chain, by hash.
    chains: Vec<Link>,
}

/// The offset and the length of a game with its link. A length of zero ends a chain.
type Link = [u64; 2];

impl SeenGames {
    pub fn new(scratch: &Scratch, memory: usize) -> Result<SeenGames> {
        const MAX_CHAINS: usize = 1 << 22;
        let chains = vec![[0; 2]; (memory / size_of::<Link>()).clamp(1, MAX_CHAINS)];
        Ok(SeenGames { games: scratch.list("games")?, chains })
    }

    /// The start, the result and all moves: whatever of a game goes into a book.
    pub fn identity(game: &Game) -> Vec<u8> {
        let mut bytes = game.result.cells().map(|cell| cell as u8).to_vec();
        for (ply, (position, mv)) in game.plies.iter().enumerate() {
            if ply == 0 {
                bytes.extend(Record::from(position).as_bytes());
            }
            bytes.extend(mv.map_or(0, |mv| keys::code(position, mv)).to_le_bytes());
        }
        for side in &game.side_moves {
            bytes.extend(Record::from(&side.before).as_bytes());
            bytes.extend(keys::code(&side.before, side.mv).to_le_bytes());
        }
        bytes
    }

    /// False if the game is there already.
    pub fn insert(&mut self, identity: &[u8]) -> Result<bool> {
        let chain = xxh3_64(identity) as usize % self.chains.len();
        let mut link = self.chains[chain];
        while link[1] > 0 {
            let held = self.games.slice(link[0], link[1] as usize)?;
            let (earlier, game) = held.split_at(size_of::<Link>());
            if game == identity {
                return Ok(false);
            }
            link = bytemuck::pod_read_unaligned(earlier);
        }
        let held = [bytemuck::bytes_of(&self.chains[chain]), identity].concat();
        self.chains[chain] = [self.games.len(), held.len() as u64];
        self.games.extend(&held)?;
        Ok(true)
    }
}
