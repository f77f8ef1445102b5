//! What quiet moves cannot change about a half, and the order that keeps similar halves together.

use chess::bitboard::{Bitboard, FILE_A, LIGHT_SQUARES};
use chess::hash::stable_hash;
use chess::{Half, Role, Square};
use serde::{Deserialize, Serialize};

/// A half's number of pawns on each file, and of each other kind of man, with bishops by colour.
/// Only a capture or a promotion changes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Signature(u64);

impl Signature {
    /// Each count has four bits.
    #[inline(always)]
    pub fn of(men: &Half) -> Signature {
        let pawns = men.pawns();
        let bishops = men.of(Role::Bishop);
        let officers = [
            men.knights(),
            bishops & LIGHT_SQUARES,
            bishops & !LIGHT_SQUARES,
            men.of(Role::Rook),
            men.of(Role::Queen),
        ];
        let mut counts = pawns_by_file(pawns);
        for (kind, set) in officers.into_iter().enumerate() {
            counts |= u64::from(set.count_ones()) * one_officer(kind);
        }
        Signature(counts)
    }

    /// A coarser signature, which only a capture changes: the number of men.
    #[inline(always)]
    pub fn coarse(men: &Half) -> Signature {
        Signature(men.all().count_ones().into())
    }

    pub fn has_pawn_on(self, file: u8) -> bool {
        self.0 & (0xf * one_pawn_on(file)) != 0
    }

    /// The signature after a pawn has captured from one file to another.
    pub fn with_pawn_moved(self, from: u8, to: u8) -> Signature {
        Signature(self.0 - one_pawn_on(from) + one_pawn_on(to))
    }

    /// The signature after one of its men has been taken.
    #[inline(always)]
    pub fn without(self, role: Role, square: Square) -> Signature {
        let one = match role {
            Role::Pawn => one_pawn_on(square.file()),
            Role::Knight => one_officer(0),
            Role::Bishop => one_officer(1 + usize::from(square.bit() & LIGHT_SQUARES == 0)),
            Role::Rook => one_officer(3),
            Role::Queen => one_officer(4),
            Role::King => 0,
        };
        Signature(self.0 - one)
    }

    /// The pawns on each file.
    #[inline(always)]
    pub fn files(self) -> u32 {
        self.0 as u32
    }

    /// The number of each kind of man. Of a side's own moves, only a promotion changes it.
    #[inline(always)]
    pub fn material(self) -> u32 {
        const LOW_HALVES: u32 = 0x0f0f_0f0f;
        let by_two_files = (self.files() & LOW_HALVES) + (self.files() >> 4 & LOW_HALVES);
        let pawns = by_two_files.wrapping_mul(0x0101_0101) >> 24;
        ((self.0 >> u32::BITS) as u32) << u8::BITS | pawns
    }

    pub fn counts(self) -> u64 {
        self.0
    }

    #[inline(always)]
    pub fn hash(self) -> u32 {
        stable_hash(self.0)
    }
}

#[inline(always)]
const fn one_officer(kind: usize) -> u64 {
    1 << (32 + 4 * kind)
}

#[inline(always)]
const fn one_pawn_on(file: u8) -> u64 {
    1 << (8 * (file % 4) + 4 * (file / 4))
}

/// Four bits for each file, in the order a, e, b, f, c, g, d, h.
#[inline(always)]
fn pawns_by_file(pawns: Bitboard) -> u64 {
    let mut counts = 0;
    for file in 0..4 {
        // The product adds the eight ranks up in its top byte, for two files at once.
        let two_files = pawns >> file & (FILE_A | FILE_A << 4);
        counts |= two_files.wrapping_mul(FILE_A) >> 56 << (8 * file);
    }
    counts
}

/// Orders halves by signature, then by king, and then by their most advanced men. Those decide what
/// a half can have met, so neighbours in this order face much the same enemies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OrderKey(pub u128);

impl OrderKey {
    /// The bits that are in use.
    pub const BITS: u32 = 82;

    #[inline(always)]
    pub fn of(men: &Half) -> OrderKey {
        OrderKey::new(Signature::of(men), men.king(), men.all())
    }

    #[inline(always)]
    pub fn new(signature: Signature, king: Square, occupied: Bitboard) -> OrderKey {
        let head = (signature.hash() >> 20) << 6 | king.index() as u32;
        OrderKey(u128::from(head) << 64 | u128::from(occupied))
    }

    /// The leading 64 bits, by which a block is cut into stripes.
    #[inline(always)]
    pub fn head(self) -> u64 {
        (self.0 >> (OrderKey::BITS - u64::BITS)) as u64
    }
}

#[cfg(test)]
mod tests {
    use chess::testing::{played, scattered};

    use super::*;

    #[test]
    fn only_promotions_and_captures_by_pawns_change_the_movers_signature() {
        for position in played(1, 2000).into_iter().chain(scattered(2, 2000, 16)) {
            for mv in position.raw_moves() {
                let is_pawn = position.us.pawns() & mv.from.bit() != 0;
                let changes = mv.promotion().is_some() || is_pawn && position.is_capture(mv);
                let after = Signature::of(&position.us.after(mv));
                assert_eq!(after != Signature::of(&position.us), changes, "{position}, {mv:?}");
            }
        }
    }
}
