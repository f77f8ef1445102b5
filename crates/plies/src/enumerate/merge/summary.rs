//! What decides the tile of a mover, and the width of its sums.

use tiles::Weight;

use crate::enumerate::parcel::Kind;

/// What bounds the weights of some movers. Both numbers saturate.
#[derive(Clone, Copy, Default)]
pub struct Bound {
    /// At least the weight of any parent.
    pub heaviest_parent: u64,
    /// The sum over the ready opponents of any one mover.
    pub ready_weight: u64,
}

impl Bound {
    /// Of a column with these weights.
    #[inline(always)]
    pub fn of<W: Weight>(kind: Kind, weights: &[W]) -> Bound {
        let saturated = |weight: u128| u64::try_from(weight).unwrap_or(u64::MAX);
        match kind {
            Kind::Parents => {
                Bound { heaviest_parent: saturated(W::union(weights)), ready_weight: 0 }
            }
            Kind::Children => Bound {
                heaviest_parent: 0,
                ready_weight: W::sum(weights).map_or(u64::MAX, saturated),
            },
        }
    }

    /// Adds another column of the same mover.
    #[inline(always)]
    pub fn absorb(&mut self, other: &Bound) {
        self.heaviest_parent = self.heaviest_parent.max(other.heaviest_parent);
        self.ready_weight = self.ready_weight.saturating_add(other.ready_weight);
    }
}

/// The least of a set's values under each of two hashes. Sets that agree in them have much in common.
pub type Minhash = [u32; 2];

pub const NO_MINHASH: Minhash = [u32::MAX; 2];

#[inline(always)]
pub fn least(one: Minhash, other: Minhash) -> Minhash {
    std::array::from_fn(|index| one[index].min(other[index]))
}

#[inline(always)]
pub fn minhash_of(hash: u64) -> Minhash {
    [hash as u32, (hash >> 32) as u32]
}
