//! The parts that a shard is cut into when it does not fit memory.

use chess::Half;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::group::Group;

/// The part of a shard that one segment holds: inclusive ranges of the high 32 bits of the
/// group's and the member's hash. A shard that fits in memory has one slice, [`Slice::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slice {
    pub groups: [u32; 2],
    pub members: [u32; 2],
}

const FULL: [u32; 2] = [0, u32::MAX];

#[inline(always)]
fn within(range: [u32; 2], half: &Half) -> bool {
    range == FULL || (range[0]..=range[1]).contains(&((xxh3_64(&half.to_bytes()) >> 32) as u32))
}

impl Slice {
    pub const ALL: Slice = Slice { groups: FULL, members: FULL };

    #[inline(always)]
    pub fn has_group(&self, group: &Group) -> bool {
        within(self.groups, &group.0)
    }

    #[inline(always)]
    pub fn has_member(&self, member: &Half) -> bool {
        within(self.members, member)
    }

    pub fn has_several_groups(&self) -> bool {
        self.groups[0] < self.groups[1]
    }

    pub fn overlaps(&self, other: &Slice) -> bool {
        let meet = |a: [u32; 2], b: [u32; 2]| a[0] <= b[1] && b[0] <= a[1];
        meet(self.groups, other.groups) && meet(self.members, other.members)
    }

    /// Cuts the slice in up to `pieces`, between groups or between members.
    pub fn cut(&self, pieces: u64, by_group: bool) -> Vec<Slice> {
        let [low, high] = if by_group { self.groups } else { self.members }.map(u64::from);
        let width = high - low + 1;
        let pieces = pieces.min(width);
        let edge = |piece: u64| low + width * piece / pieces;
        (0..pieces)
            .map(|piece| [edge(piece) as u32, (edge(piece + 1) - 1) as u32])
            .map(|range| {
                if by_group {
                    Slice { groups: range, ..*self }
                } else {
                    Slice { members: range, ..*self }
                }
            })
            .collect()
    }
}
