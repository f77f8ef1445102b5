//! Which shard a position belongs to. It is always a hash, modulo the number of shards.

mod by_block;
mod by_group;
mod id;

use std::ops::RangeInclusive;

pub use by_block::{BlockCut, LargeClass, Pieces};
pub use by_group::GroupCut;
use chess::Half;
use serde::{Deserialize, Serialize};
use tiles::{Class, Group, OrderKey};

/// The most shards that a ply can have.
pub const MAX_SHARDS: u32 = 1 << 16;

/// How a ply is cut into shards, and what they keep.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub shards: u32,
    /// Whether weights stop at [`CAP`](tiles::CAP).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub capped: bool,
    #[serde(flatten)]
    pub cut: Cut,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Cut {
    ByBlock(BlockCut),
    ByGroup(GroupCut),
}

impl Layout {
    /// The version of the files that hold a layout: 2 adds crowded keys, and 3 adds blocks.
    pub const VERSION: u32 = 3;

    pub fn is_valid(&self) -> bool {
        let is_cut_well = match &self.cut {
            Cut::ByBlock(cut) => cut.is_valid() && cut.reserved < self.shards,
            Cut::ByGroup(cut) => cut.is_valid(),
        };
        (1..=MAX_SHARDS).contains(&self.shards) && is_cut_well
    }

    /// The class that a member's shard goes by.
    #[inline(always)]
    pub fn class_of(&self, member: &Half) -> Class {
        match &self.cut {
            Cut::ByBlock(cut) => cut.class_of(member),
            Cut::ByGroup(_) => Class::of(member),
        }
    }

    /// Where the positions go whose members are of this class.
    #[inline(always)]
    pub fn route(&self, members: Class) -> Route<'_> {
        let way = match &self.cut {
            Cut::ByBlock(cut) => match cut.pieces_of(members) {
                Some(pieces) => Way::Pieces(members.hash(), pieces),
                None => Way::Whole(cut.home_of(members, self.shards)),
            },
            Cut::ByGroup(cut) => Way::Groups(cut),
        };
        Route { shards: self.shards, way }
    }

    #[inline(always)]
    pub fn shard_of(&self, group: &Group, member: &Half) -> u32 {
        self.route(self.class_of(member)).shard_of(group, member)
    }
}

/// The part of a layout that concerns one class of members.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    shards: u32,
    way: Way<'a>,
}

#[derive(Clone, Copy)]
enum Way<'a> {
    /// The shard of a small class.
    Whole(u32),
    /// The hash of a large class, and its pieces.
    Pieces(u32, &'a Pieces),
    Groups(&'a GroupCut),
}

const ALL_KEYS: RangeInclusive<u64> = 0..=u64::MAX;

/// Groups whose positions share a shard, for one class of members.
pub struct Stripe {
    pub shard: u32,
    /// Of a layout by blocks: see [`OrderKey::head`].
    keys: Option<RangeInclusive<u64>>,
}

impl Stripe {
    /// Whether another group is known to be of this stripe, which is quicker than finding its own.
    #[inline(always)]
    pub fn has(&self, group: &Group) -> bool {
        let Some(keys) = &self.keys else { return false };
        *keys == ALL_KEYS || keys.contains(&OrderKey::of(&group.men()).head())
    }
}

impl Route<'_> {
    #[inline(always)]
    fn shifted(&self, hash: u32, shift: u32) -> u32 {
        ((u64::from(hash) + u64::from(shift)) % u64::from(self.shards)) as u32
    }

    /// The stripe that has all the group's positions, unless their shard depends on the member.
    #[inline(always)]
    pub fn stripe_of(&self, group: &Group) -> Option<Stripe> {
        let (shard, keys) = match self.way {
            Way::Whole(shard) => (shard, Some(ALL_KEYS)),
            Way::Pieces(hash, pieces) => {
                let (shift, keys) = pieces.stripe_of(group)?;
                (self.shifted(hash, shift), Some(keys))
            }
            Way::Groups(cut) => ((cut.hash_of_group(group)? % u64::from(self.shards)) as u32, None),
        };
        Some(Stripe { shard, keys })
    }

    /// Ranges of [`OrderKey::head`], in order, that have every group which may go to some shards.
    pub fn keys_in(&self, is_wanted: impl Fn(u32) -> bool) -> Vec<RangeInclusive<u64>> {
        match self.way {
            Way::Whole(shard) => is_wanted(shard).then_some(ALL_KEYS).into_iter().collect(),
            Way::Pieces(hash, pieces) => {
                pieces.keys_with(|shift| is_wanted(self.shifted(hash, shift)))
            }
            Way::Groups(_) => vec![ALL_KEYS],
        }
    }

    /// The shard of all the member's positions, if the class is cut by its members.
    #[inline(always)]
    pub fn shard_of_member(&self, member: &Half) -> Option<u32> {
        let Way::Pieces(hash, pieces) = self.way else { return None };
        Some(self.shifted(hash, pieces.shift_of_member(member)?))
    }

    #[inline(always)]
    pub fn goes_by_members(&self) -> bool {
        matches!(self.way, Way::Pieces(_, Pieces::Members { .. }))
    }

    #[inline(always)]
    pub fn shard_of(&self, group: &Group, member: &Half) -> u32 {
        match self.way {
            Way::Groups(cut) => (cut.hash_of(group, member) % u64::from(self.shards)) as u32,
            Way::Whole(_) | Way::Pieces(..) => {
                let of_group = self.stripe_of(group).map(|stripe| stripe.shard);
                let shard = of_group.or_else(|| self.shard_of_member(member));
                shard.expect("a class is cut by its groups or by its members")
            }
        }
    }
}
