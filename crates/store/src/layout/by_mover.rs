//! The layout that goes by movers alone. Formats 1 and 2 use it for every ply, and format 3 for
//! the roots.

use chess::Half;
use serde::{Deserialize, Serialize};
use tiles::Mover;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The ranks, counted from 0, from which on a mover's men make its first, second and third key.
const KEY_RANKS: [u32; 3] = [4, 3, 2];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MoverCut {
    /// The movers too large for one shard, by planes. Their opponents are spread over all shards.
    pub heavy: Vec<Mover>,
    /// If present, movers with the same advanced men share a shard. If not, all of a mover is hashed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crowded: Option<CrowdedKeys>,
}

impl MoverCut {
    pub fn is_valid(&self) -> bool {
        self.heavy.is_sorted_by_key(|mover| mover.0)
    }

    /// The hash that picks the shard of all the mover's positions, unless it is heavy.
    #[inline(always)]
    pub fn hash_of_mover(&self, mover: &Mover) -> Option<u64> {
        if self.heavy.binary_search_by_key(&mover.0, |heavy| heavy.0).is_ok() {
            return None;
        }
        Some(match &self.crowded {
            Some(crowded) => crowded.key_of(mover).into(),
            None => mover.hash(),
        })
    }

    #[inline(always)]
    pub fn hash_of(&self, mover: &Mover, opponent: &Half) -> u64 {
        let of_both = || xxh3_64_with_seed(&opponent.to_bytes(), mover.hash());
        self.hash_of_mover(mover).unwrap_or_else(of_both)
    }
}

/// A hash of the men from a rank on, of that rank, and of the number of all men.
#[inline(always)]
fn key(men: &Half, rank: u32) -> u32 {
    const FACTORS: [u64; 4] = [
        0x9e37_79b9_7f4a_7c15,
        0xc2b2_ae3d_27d4_eb4f,
        0xd6e8_feb8_6659_fd93,
        0xbf58_476d_1ce4_e5b9,
    ];
    let mut sum = u64::from(32 * rank + men.all().count_ones()) << 56;
    for (plane, factor) in men.planes().into_iter().zip(FACTORS) {
        sum = sum.wrapping_add((plane >> (8 * rank)).wrapping_mul(factor));
    }
    ((sum ^ sum >> 32).wrapping_mul(FACTORS[3]) >> 32) as u32
}

/// The keys that too many positions have for one shard, by their low 16 bits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<u16>", into = "Vec<u16>")]
pub struct CrowdedKeys(Box<[u64; 1 << 10]>);

impl CrowdedKeys {
    #[inline(always)]
    fn contains(&self, key: u16) -> bool {
        self.0[usize::from(key / 64)] >> (key % 64) & 1 == 1
    }

    /// The mover's first key that is not crowded, or else that of all its men.
    #[inline(always)]
    fn key_of(&self, mover: &Mover) -> u32 {
        let men = mover.men();
        let mut keys = KEY_RANKS.into_iter().map(|rank| key(&men, rank));
        keys.find(|&key| !self.contains(key as u16)).unwrap_or_else(|| key(&men, 0))
    }

    pub fn iter(&self) -> impl Iterator<Item = u16> {
        (0..=u16::MAX).filter(|&key| self.contains(key))
    }
}

impl From<Vec<u16>> for CrowdedKeys {
    fn from(keys: Vec<u16>) -> CrowdedKeys {
        let mut bits = Box::new([0; 1 << 10]);
        for key in keys {
            bits[usize::from(key / 64)] |= 1 << (key % 64);
        }
        CrowdedKeys(bits)
    }
}

impl From<CrowdedKeys> for Vec<u16> {
    fn from(crowded: CrowdedKeys) -> Vec<u16> {
        crowded.iter().collect()
    }
}
