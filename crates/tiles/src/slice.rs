//! The parts that a shard is cut into when it does not fit memory.

use chess::Half;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::mover::Mover;

/// The part of a shard that one segment holds: inclusive ranges of the high 32 bits of the
/// mover's and the opponent's hash. A shard that fits in memory has one slice, [`Slice::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slice {
    #[serde(rename = "groups")]
    pub movers: [u32; 2],
    #[serde(rename = "members")]
    pub opponents: [u32; 2],
}

const FULL: [u32; 2] = [0, u32::MAX];

#[inline(always)]
fn within(range: [u32; 2], half: &Half) -> bool {
    range == FULL || (range[0]..=range[1]).contains(&((xxh3_64(&half.to_bytes()) >> 32) as u32))
}

impl Slice {
    pub const ALL: Slice = Slice { movers: FULL, opponents: FULL };

    #[inline(always)]
    pub fn has_mover(&self, mover: &Mover) -> bool {
        within(self.movers, &mover.0)
    }

    #[inline(always)]
    pub fn has_opponent(&self, opponent: &Half) -> bool {
        within(self.opponents, opponent)
    }

    pub fn has_several_movers(&self) -> bool {
        self.movers[0] < self.movers[1]
    }

    pub fn overlaps(&self, other: &Slice) -> bool {
        let meet = |a: [u32; 2], b: [u32; 2]| a[0] <= b[1] && b[0] <= a[1];
        meet(self.movers, other.movers) && meet(self.opponents, other.opponents)
    }

    /// Cuts the slice in up to `pieces`, between movers or between opponents.
    pub fn cut(&self, pieces: u64, by_mover: bool) -> Vec<Slice> {
        let [low, high] = if by_mover { self.movers } else { self.opponents }.map(u64::from);
        let width = high - low + 1;
        let pieces = pieces.min(width);
        let edge = |piece: u64| low + width * piece / pieces;
        (0..pieces)
            .map(|piece| [edge(piece) as u32, (edge(piece + 1) - 1) as u32])
            .map(|range| {
                if by_mover {
                    Slice { movers: range, ..*self }
                } else {
                    Slice { opponents: range, ..*self }
                }
            })
            .collect()
    }
}
