//! Which shard, and which segment of it, a position belongs to.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::chess::bitboard::BACK_RANKS;
use crate::chess::{Color, Half, Position};

pub const MAX_SHARDS: u32 = 1 << 16;

/// The side to move: its men, as it sees them, and its colour. Positions that share it form a
/// group, whose *members* are the waiting side's halves, also as their owner sees them.
///
/// Black's `step` plane is inverted, which no 16 men could be mistaken for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[u64; 3]", into = "[u64; 3]")]
pub struct Group(pub Half);

impl Group {
    #[inline(always)]
    pub fn new(men: Half, turn: Color) -> Group {
        Group(Half { step: if turn == Color::Black { !men.step } else { men.step }, ..men })
    }

    #[inline(always)]
    pub fn split(&self) -> (Half, Color) {
        let turn = if self.0.step.count_ones() > 32 { Color::Black } else { Color::White };
        (Group::new(self.0, turn).0, turn)
    }


    /// A position's group and member.
    #[inline(always)]
    pub fn of(position: &Position) -> (Group, Half) {
        (Group::new(position.us, position.turn), position.them.flipped())
    }

    /// The group that this position's children fall in, unless they capture.
    #[inline(always)]
    pub fn waiting_in(position: &Position) -> Group {
        Group::new(position.them.without_passant().flipped(), !position.turn)
    }

    #[inline(always)]
    pub fn hash(&self) -> u64 {
        xxh3_64(&self.0.to_bytes())
    }
}



impl From<[u64; 3]> for Group {
    fn from(planes: [u64; 3]) -> Group {
        Group(Half::from_planes(planes))
    }
}

impl From<Group> for [u64; 3] {
    fn from(group: Group) -> [u64; 3] {
        group.0.planes()
    }
}

/// Whether the move generator is defined for these men. Readers check it, whatever checksums say.
#[inline]
pub fn is_sound(men: &Half) -> bool {
    men.kings().is_power_of_two()
        && men.all().count_ones() <= 16
        && men.pawns() & BACK_RANKS == 0
        && men.marked() & !0xff00_00ff == 0
}

/// Dictionaries are in the order of this key, and then of the planes. Counting needs the members
/// of one king's square together, and merging gains if a half's children lie near each other.
#[inline(always)]
pub fn member_key(member: &Half) -> u64 {
    let men = u64::from(member.all().count_ones());
    (member.king().index() as u64) << 56 | men << 48 | (member.pawns() & !BACK_RANKS) >> 8
}

/// How a ply is cut into shards.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub shards: u32,
    /// The groups too large for one shard, by planes. Their members are spread over all shards.
    pub heavy: Vec<Group>,
}

impl Layout {
    pub fn is_valid(&self) -> bool {
        (1..=MAX_SHARDS).contains(&self.shards) && self.heavy.is_sorted_by_key(|group| group.0)
    }

    #[inline(always)]
    pub fn is_heavy(&self, group: &Group) -> bool {
        !self.heavy.is_empty() && self.heavy.binary_search_by_key(&group.0, |heavy| heavy.0).is_ok()
    }

    /// The shard of all the group's positions, unless it is heavy.
    #[inline(always)]
    pub fn shard_of_group(&self, group: &Group) -> Option<u32> {
        (!self.is_heavy(group)).then(|| (group.hash() % u64::from(self.shards)) as u32)
    }

    #[inline(always)]
    pub fn shard_of(&self, group: &Group, member: &Half) -> u32 {
        self.shard_of_group(group).unwrap_or_else(|| {
            (xxh3_64_with_seed(&member.to_bytes(), group.hash()) % u64::from(self.shards)) as u32
        })
    }
}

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

    pub fn has_all_members(&self) -> bool {
        self.members == FULL
    }

    pub fn overlaps(&self, other: &Slice) -> bool {
        let meet = |a: [u32; 2], b: [u32; 2]| a[0] <= b[1] && b[0] <= a[1];
        meet(self.groups, other.groups) && meet(self.members, other.members)
    }

    /// Cuts the slice in up to `pieces`: between groups if that can help, else between members.
    pub fn cut(&self, pieces: u64, several_groups: bool) -> Vec<Slice> {
        let by_group = several_groups && self.groups[0] < self.groups[1];
        let [low, high] = if by_group { self.groups } else { self.members }.map(u64::from);
        let width = high - low + 1;
        let pieces = pieces.min(width);
        let edge = |piece: u64| low + width * piece / pieces;
        (0..pieces)
            .map(|piece| [edge(piece) as u32, (edge(piece + 1) - 1) as u32])
            .map(|range| match by_group {
                true => Slice { groups: range, ..*self },
                false => Slice { members: range, ..*self },
            })
            .collect()
    }
}
