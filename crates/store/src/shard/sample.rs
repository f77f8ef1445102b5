//! The sample that a large shard carries, so that the next ply is planned without a scan.
//!
//! It is one block with one stream. Each position is its group and its member, each as the
//! difference from the one before, and the number of positions in its row as a byte.

use base::codec::{Cursor, push_delta};
use base::error::Result;
use chess::Half;
use tiles::{Group, Sampled, Sampler, is_sound};

use super::file::{Block, BlockWriter, ShardFile, Streams};

/// A shard with fewer positions is quick to scan, and a sample would be a large part of it.
pub const MIN_POSITIONS: u64 = 1 << 23;

pub fn write(file: &mut BlockWriter, picks: &[Sampled]) -> Result<Block<()>> {
    let mut bytes = Vec::new();
    let mut group = Half::default();
    let mut member = Half::default();
    for pick in picks {
        push_delta(&mut bytes, &mut group, &pick.group.0);
        push_delta(&mut bytes, &mut member, &pick.member);
        bytes.push(pick.fill);
    }
    file.write(&[&bytes], picks.len() as u32, ())
}

pub fn read(file: &ShardFile, block: &Block<()>) -> Result<Vec<Sampled>> {
    let mut streams = Streams::new();
    file.unpack(block, &mut streams)?;
    let [cursor] = streams.cursors();
    decode(cursor, block.count as usize).ok_or_else(|| file.malformed(block))
}

fn decode(mut cursor: Cursor, count: usize) -> Option<Vec<Sampled>> {
    let mut picks = Vec::new();
    let mut group = Group::default();
    let mut member = Half::default();
    for _ in 0..count.min(Sampler::MAX_PICKS) {
        group = Group(cursor.delta(&group.0)?);
        member = cursor.delta(&member)?;
        let [fill] = cursor.array()?;
        let collide = group.men().all() & member.flipped().all() != 0;
        if collide || fill == 0 || !is_sound(&group.men()) || !is_sound(&member) {
            return None;
        }
        picks.push(Sampled { group, member, fill });
    }
    cursor.is_done().then_some(picks)
}
