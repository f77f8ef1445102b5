//! The sample that a large shard carries, so that the next ply is planned without a scan.
//!
//! It is one chunk with one stream. Each position is its mover and its opponent, each as the
//! difference from the one before, and the number of positions in its row as a byte.

use base::codec::{Cursor, push_delta};
use base::error::Result;
use chess::Half;
use tiles::{Mover, Sampled, Sampler, is_sound};

use super::file::{Chunk, ChunkWriter, ShardFile, Streams};

/// A shard with fewer positions is quick to scan, and a sample would be a large part of it.
pub const MIN_POSITIONS: u64 = 1 << 23;

pub fn write(file: &mut ChunkWriter, picks: &[Sampled]) -> Result<Chunk<()>> {
    let mut bytes = Vec::new();
    let mut mover = Half::default();
    let mut opponent = Half::default();
    for pick in picks {
        push_delta(&mut bytes, &mut mover, &pick.mover.0);
        push_delta(&mut bytes, &mut opponent, &pick.opponent);
        bytes.push(pick.fill);
    }
    file.write(&[&bytes], picks.len() as u32, ())
}

pub fn read(file: &ShardFile, chunk: &Chunk<()>) -> Result<Vec<Sampled>> {
    let mut streams = Streams::new();
    file.unpack(chunk, &mut streams)?;
    let [cursor] = streams.cursors();
    decode(cursor, chunk.count as usize).ok_or_else(|| file.malformed(chunk))
}

fn decode(mut cursor: Cursor, count: usize) -> Option<Vec<Sampled>> {
    let mut picks = Vec::new();
    let mut mover = Mover::default();
    let mut opponent = Half::default();
    for _ in 0..count.min(Sampler::MAX_PICKS) {
        mover = Mover(cursor.delta(&mover.0)?);
        opponent = cursor.delta(&opponent)?;
        let [fill] = cursor.array()?;
        let collide = mover.men().all() & opponent.flipped().all() != 0;
        if collide || fill == 0 || !is_sound(&mover.men()) || !is_sound(&opponent) {
            return None;
        }
        picks.push(Sampled { mover, opponent, fill });
    }
    cursor.is_done().then_some(picks)
}
