//! Which shard a position belongs to. It is always a hash, modulo the number of shards.

mod by_block;
mod by_mover;
mod id;

use std::ops::RangeInclusive;

pub use by_block::{BlockCut, LargeSignature, Pieces};
pub use by_mover::MoverCut;
use chess::Half;
use serde::{Deserialize, Serialize};
use tiles::{Mover, OrderKey, Restriction, Signature};

/// The most shards that a ply can have.
pub const MAX_SHARDS: u32 = 1 << 20;

/// How a ply is cut into shards, and what they keep.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub shards: u32,
    /// Whether weights stop at [`MANY`](tiles::MANY).
    #[serde(rename = "capped", default, skip_serializing_if = "std::ops::Not::not")]
    pub no_weights: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restriction: Option<Restriction>,
    #[serde(flatten)]
    pub cut: Cut,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Cut {
    ByBlock(BlockCut),
    ByMover(MoverCut),
}

impl Layout {
    /// Of a whole ply with weights.
    pub fn new(shards: u32, cut: Cut) -> Layout {
        Layout { shards, no_weights: false, restriction: None, cut }
    }

    /// The version of the files that hold a layout: 2 adds crowded keys, and 3 adds blocks.
    pub const VERSION: u32 = 3;

    pub fn is_valid(&self) -> bool {
        let is_cut_well = match &self.cut {
            // A restriction goes by whole signatures.
            Cut::ByBlock(cut) if cut.coarse && self.restriction.is_some() => false,
            Cut::ByBlock(cut) => cut.is_valid() && cut.reserved < self.shards,
            Cut::ByMover(cut) => cut.is_valid(),
        };
        (1..=MAX_SHARDS).contains(&self.shards) && is_cut_well
    }

    /// Whether a position is within its restriction.
    pub fn has(&self, mover: &Mover, opponent: &Half) -> bool {
        self.restriction.as_ref().is_none_or(|it| it.has(mover, opponent))
    }

    #[inline(always)]
    pub fn has_mover(&self, mover: &Mover, opponents: Signature) -> bool {
        self.restriction.as_ref().is_none_or(|it| it.has_mover(&mover.men(), opponents))
    }

    #[inline(always)]
    pub fn has_signature(&self, opponents: Signature) -> bool {
        self.restriction.as_ref().is_none_or(|it| it.has_signature(opponents))
    }

    #[inline(always)]
    pub fn has_opponent(&self, opponent: &Half) -> bool {
        self.restriction.as_ref().is_none_or(|it| it.has_opponent(opponent))
    }

    /// The signature that an opponent's shard goes by.
    #[inline(always)]
    pub fn signature_of(&self, opponent: &Half) -> Signature {
        match &self.cut {
            Cut::ByBlock(cut) => cut.signature_of(opponent),
            Cut::ByMover(_) => Signature::of(opponent),
        }
    }

    /// Where the positions go whose opponents are of this signature.
    #[inline(always)]
    pub fn route(&self, opponents: Signature) -> Route<'_> {
        let way = match &self.cut {
            Cut::ByBlock(cut) => match cut.pieces_of(opponents) {
                Some(pieces) => Way::Pieces(opponents.hash(), pieces),
                None => Way::Whole(cut.home_of(opponents, self.shards)),
            },
            Cut::ByMover(cut) => Way::Movers(cut),
        };
        Route { shards: self.shards, way }
    }

    #[inline(always)]
    pub fn shard_of(&self, mover: &Mover, opponent: &Half) -> u32 {
        self.route(self.signature_of(opponent)).shard_of(mover, opponent)
    }
}

/// The part of a layout that concerns one signature of opponents.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    shards: u32,
    way: Way<'a>,
}

#[derive(Clone, Copy)]
enum Way<'a> {
    /// The shard of a small signature.
    Whole(u32),
    /// The hash of a large signature, and its pieces.
    Pieces(u32, &'a Pieces),
    Movers(&'a MoverCut),
}

const ALL_KEYS: RangeInclusive<u64> = 0..=u64::MAX;

/// Movers whose positions share a shard, for one signature of opponents.
pub struct Stripe {
    pub shard: u32,
    /// Of a layout by blocks: see [`OrderKey::head`].
    keys: Option<RangeInclusive<u64>>,
}

impl Stripe {
    /// Whether another mover is known to be of this stripe, which is quicker than finding its own.
    #[inline(always)]
    pub fn has(&self, mover: &Mover) -> bool {
        let Some(keys) = &self.keys else { return false };
        *keys == ALL_KEYS || keys.contains(&OrderKey::of(&mover.men()).head())
    }
}

impl Route<'_> {
    #[inline(always)]
    fn shifted(&self, hash: u32, shift: u32) -> u32 {
        ((u64::from(hash) + u64::from(shift)) % u64::from(self.shards)) as u32
    }

    /// The stripe that has all the mover's positions, unless their shard depends on the opponent.
    #[inline(always)]
    pub fn stripe_of(&self, mover: &Mover) -> Option<Stripe> {
        let (shard, keys) = match self.way {
            Way::Whole(shard) => (shard, Some(ALL_KEYS)),
            Way::Pieces(hash, pieces) => {
                let (shift, keys) = pieces.stripe_of(mover)?;
                (self.shifted(hash, shift), Some(keys))
            }
            Way::Movers(cut) => ((cut.hash_of_mover(mover)? % u64::from(self.shards)) as u32, None),
        };
        Some(Stripe { shard, keys })
    }

    /// Ranges of [`OrderKey::head`], in order, that have every mover which may go to some shards.
    pub fn keys_in(&self, is_wanted: impl Fn(u32) -> bool) -> Vec<RangeInclusive<u64>> {
        match self.way {
            Way::Whole(shard) => is_wanted(shard).then_some(ALL_KEYS).into_iter().collect(),
            Way::Pieces(hash, pieces) => {
                pieces.keys_with(|shift| is_wanted(self.shifted(hash, shift)))
            }
            Way::Movers(_) => vec![ALL_KEYS],
        }
    }

    /// The shard of all the opponent's positions, if the signature is cut by its opponents.
    #[inline(always)]
    pub fn shard_of_opponent(&self, opponent: &Half) -> Option<u32> {
        let Way::Pieces(hash, pieces) = self.way else { return None };
        Some(self.shifted(hash, pieces.shift_of_opponent(opponent)?))
    }

    #[inline(always)]
    pub fn goes_by_opponents(&self) -> bool {
        matches!(self.way, Way::Pieces(_, Pieces::Opponents { .. }))
    }

    #[inline(always)]
    pub fn shard_of(&self, mover: &Mover, opponent: &Half) -> u32 {
        match self.way {
            Way::Movers(cut) => (cut.hash_of(mover, opponent) % u64::from(self.shards)) as u32,
            Way::Whole(_) | Way::Pieces(..) => {
                let of_mover = self.stripe_of(mover).map(|stripe| stripe.shard);
                let shard = of_mover.or_else(|| self.shard_of_opponent(opponent));
                shard.expect("a signature is cut by its movers or by its opponents")
            }
        }
    }
}
