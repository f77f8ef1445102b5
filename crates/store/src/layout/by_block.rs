//! The layout that keeps blocks together.
//!
//! A position's shard is the hash of its opponent's signature, plus a shift. So the blocks of a signature
//! share a shard, and its dictionary. A large signature is cut into pieces, and each piece has the
//! shift that takes it to a shard with room. All other signatures have no shift, and keep out of the
//! last shards, which can so be made small.

use std::ops::RangeInclusive;

use chess::Half;
use chess::hash::stable_hash;
use serde::{Deserialize, Serialize};
use tiles::{Mover, OrderKey, Signature};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BlockCut {
    /// Whether it goes by [`Signature::coarse`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub coarse: bool,
    /// This many shards at the end have only pieces of large signatures.
    pub reserved: u32,
    /// In the order of their signatures.
    pub large: Vec<LargeSignature>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LargeSignature {
    #[serde(rename = "class")]
    pub signature: Signature,
    pub pieces: Pieces,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pieces {
    /// *Stripes*: ranges of movers. Each bound is the least [`OrderKey::head`] of the next stripe.
    Stripes { bounds: Vec<u64>, shifts: Vec<u32> },
    /// For a signature that meets too few movers: its opponents are dealt out by a hash.
    #[serde(rename = "members")]
    Opponents { shifts: Vec<u32> },
}

impl BlockCut {
    pub fn is_valid(&self) -> bool {
        self.large.is_sorted_by(|one, next| one.signature < next.signature)
            && self.large.iter().all(|large| large.pieces.is_valid())
    }

    #[inline(always)]
    pub fn signature_of(&self, opponent: &Half) -> Signature {
        if self.coarse { Signature::coarse(opponent) } else { Signature::of(opponent) }
    }

    /// The shard of a signature that is not large.
    #[inline(always)]
    pub fn home_of(&self, signature: Signature, shards: u32) -> u32 {
        signature.hash() % (shards - self.reserved)
    }

    #[inline(always)]
    pub fn pieces_of(&self, signature: Signature) -> Option<&Pieces> {
        let place = self.large.binary_search_by_key(&signature, |large| large.signature).ok()?;
        Some(&self.large[place].pieces)
    }
}

impl Pieces {
    fn is_valid(&self) -> bool {
        match self {
            Pieces::Stripes { bounds, shifts } => {
                bounds.is_sorted() && shifts.len() == bounds.len() + 1
            }
            Pieces::Opponents { shifts } => !shifts.is_empty(),
        }
    }

    /// The shift of a mover's stripe, and the keys that the stripe has.
    #[inline(always)]
    pub fn stripe_of(&self, mover: &Mover) -> Option<(u32, RangeInclusive<u64>)> {
        let Pieces::Stripes { bounds, shifts } = self else { return None };
        let key = OrderKey::of(&mover.men()).head();
        let stripe = bounds.partition_point(|&bound| bound <= key);
        Some((shifts[stripe], keys_of(bounds, stripe)))
    }

    /// The keys of the movers in those pieces whose shift is wanted.
    pub fn keys_with(&self, is_wanted: impl Fn(u32) -> bool) -> Vec<RangeInclusive<u64>> {
        let Pieces::Stripes { bounds, shifts } = self else { return vec![0..=u64::MAX] };
        let wanted = (0..shifts.len()).filter(|&stripe| is_wanted(shifts[stripe]));
        wanted.map(|stripe| keys_of(bounds, stripe)).collect()
    }

    #[inline(always)]
    pub fn shift_of_opponent(&self, opponent: &Half) -> Option<u32> {
        let Pieces::Opponents { shifts } = self else { return None };
        let hash = u64::from(stable_hash(opponent.all()));
        Some(shifts[((hash * shifts.len() as u64) >> 32) as usize])
    }
}

#[inline(always)]
fn keys_of(bounds: &[u64], stripe: usize) -> RangeInclusive<u64> {
    let first = stripe.checked_sub(1).map_or(0, |before| bounds[before]);
    let last = bounds.get(stripe).map_or(u64::MAX, |next| next.saturating_sub(1));
    first..=last
}
