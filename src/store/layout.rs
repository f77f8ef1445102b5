//! Which shard, and which segment of it, a position belongs to.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::chess::bitboard::BACK_RANKS;
use crate::chess::{Color, Half, Position};

/// The most shards that a ply can have.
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

    /// A hash of the men from a rank on, of that rank, and of the number of all men.
    #[inline(always)]
    fn key(&self, rank: u32) -> u32 {
        const FACTORS: [u64; 4] = [
            0x9e37_79b9_7f4a_7c15,
            0xc2b2_ae3d_27d4_eb4f,
            0xd6e8_feb8_6659_fd93,
            0xbf58_476d_1ce4_e5b9,
        ];
        let (men, _) = self.split();
        let mut sum = u64::from(32 * rank + men.all().count_ones()) << 56;
        for (plane, factor) in men.planes().into_iter().zip(FACTORS) {
            sum = sum.wrapping_add((plane >> (8 * rank)).wrapping_mul(factor));
        }
        ((sum ^ sum >> 32).wrapping_mul(FACTORS[3]) >> 32) as u32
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

/// The ranks, counted from 0, from which on a group's men make its first, second and third key.
const KEY_RANKS: [u32; 3] = [4, 3, 2];

/// The keys that too many positions have for one shard, by their low 16 bits.
///
/// A group's advanced men decide what it has captured and lost, and so which members it can have.
/// Shards that keep such groups together have smaller dictionaries and fuller tiles.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<u16>", into = "Vec<u16>")]
pub struct CrowdedKeys(Box<[u64; 1 << 10]>);

impl CrowdedKeys {
    /// The keys that more than `most` of a sample of groups have.
    pub fn find(mut groups: Vec<Group>, most: usize) -> CrowdedKeys {
        let mut crowded = CrowdedKeys::from(Vec::new());
        for rank in KEY_RANKS {
            let mut keys: Vec<u32> = groups.iter().map(|group| group.key(rank)).collect();
            keys.sort_unstable();
            for same in keys.chunk_by(u32::eq).filter(|same| same.len() > most) {
                crowded.insert(same[0] as u16);
            }
            groups.retain(|group| crowded.contains(group.key(rank) as u16));
        }
        crowded
    }

    fn insert(&mut self, key: u16) {
        self.0[usize::from(key / 64)] |= 1 << (key % 64);
    }

    #[inline(always)]
    fn contains(&self, key: u16) -> bool {
        self.0[usize::from(key / 64)] >> (key % 64) & 1 == 1
    }

    /// The group's first key that is not crowded, or else that of all its men.
    #[inline(always)]
    fn key_of(&self, group: &Group) -> u32 {
        let mut chosen = group.key(0);
        for rank in KEY_RANKS.into_iter().rev() {
            let key = group.key(rank);
            chosen = std::hint::select_unpredictable(self.contains(key as u16), chosen, key);
        }
        chosen
    }

    pub fn iter(&self) -> impl Iterator<Item = u16> {
        (0..=u16::MAX).filter(|&key| self.contains(key))
    }
}

impl From<Vec<u16>> for CrowdedKeys {
    fn from(keys: Vec<u16>) -> CrowdedKeys {
        let mut crowded = CrowdedKeys(Box::new([0; 1 << 10]));
        for key in keys {
            crowded.insert(key);
        }
        crowded
    }
}

impl From<CrowdedKeys> for Vec<u16> {
    fn from(crowded: CrowdedKeys) -> Vec<u16> {
        crowded.iter().collect()
    }
}

/// How a ply is cut into shards.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub shards: u32,
    /// The groups too large for one shard, by planes. Their members are spread over all shards.
    pub heavy: Vec<Group>,
    /// If present, groups with the same advanced men share a shard. If not, all of a group is hashed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crowded: Option<CrowdedKeys>,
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
        match &self.crowded {
            _ if self.is_heavy(group) => None,
            Some(crowded) => Some(crowded.key_of(group) % self.shards),
            None => Some((group.hash() % u64::from(self.shards)) as u32),
        }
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
