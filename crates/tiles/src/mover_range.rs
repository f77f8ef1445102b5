//! Ranges of movers, in an order that goes by their formation first. Pawns move rarely and never
//! back, so few halves of the plies before can lead into a given range.

use chess::bitboard::{Bitboard, FILE_A, beside, rank, squares};
use chess::{Half, Square};

/// The pawns that have left their home rank, as their owner sees them.
#[inline(always)]
pub fn formation_of(men: &Half) -> Bitboard {
    men.pawns() & !rank(1)
}

/// Orders formations by their a-file, then by their b-file, and so on. A range of them then agrees
/// on the first files, which rules out most ancestors.
#[inline(always)]
fn file_by_file(formation: Bitboard) -> u64 {
    // The product gathers the squares of the a-file in its top byte, with the first rank lowest.
    let ranks_on =
        |file: u32| (formation >> file & FILE_A).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    (0..8).fold(0, |key, file| key << 8 | ranks_on(file))
}

/// What one pawn adds to that.
#[inline(always)]
fn key_of_pawn(pawn: Square) -> u64 {
    1 << (56 - 8 * pawn.file() + pawn.rank())
}

/// The movers whose keys run from `start` up to `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MoverRange {
    pub start: u128,
    pub end: u128,
}

impl MoverRange {
    pub const ALL: MoverRange = MoverRange { start: 0, end: u128::MAX };
    pub const NONE: MoverRange = MoverRange { start: u128::MAX, end: 0 };

    /// It leaves out the rights, so that a diagram lies in one part.
    #[inline(always)]
    pub fn key_of(men: &Half) -> u128 {
        u128::from(file_by_file(formation_of(men))) << u64::BITS | u128::from(men.all())
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.start >= self.end
    }

    #[inline(always)]
    pub fn has(&self, men: &Half) -> bool {
        *self == MoverRange::ALL || (self.start..self.end).contains(&MoverRange::key_of(men))
    }

    /// A range that has both.
    pub fn joined(self, other: MoverRange) -> MoverRange {
        MoverRange { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// Whether any mover of the range has the formation of this key.
    #[inline(always)]
    fn meets(&self, key: u64) -> bool {
        let key = u128::from(key);
        (self.start >> u64::BITS..=self.end >> u64::BITS).contains(&key)
    }

    /// The men whose loss may leave a mover of the range. It is all squares if the men may be one as
    /// they are.
    #[inline(always)]
    pub fn victims_among(&self, men: &Half) -> Bitboard {
        match *self {
            MoverRange::ALL => Bitboard::MAX,
            MoverRange::NONE => 0,
            _ => self.victims_for(formation_of(men)),
        }
    }

    #[inline(never)]
    fn victims_for(&self, formation: Bitboard) -> Bitboard {
        let key = file_by_file(formation);
        if self.meets(key) {
            return Bitboard::MAX;
        }
        let victims = squares(formation).filter(|pawn| self.meets(key ^ key_of_pawn(*pawn)));
        victims.fold(0, |all, pawn| all | pawn.bit())
    }

    /// Whether some men, after a move of theirs and the reply, may be a mover of the range.
    pub fn is_within_a_move(&self, men: &Half) -> bool {
        let formation = formation_of(men);
        let may_lead = |formation: Bitboard| self.victims_for(formation & !rank(7)) != 0;
        may_lead(formation)
            || squares(men.pawns()).any(|from| {
                let ahead = from.bit() << 8;
                let targets = ahead | beside(ahead) | (ahead & rank(2)) << 8;
                squares(targets).any(|to| may_lead(formation & !from.bit() | to.bit()))
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_of_a_formation_is_made_of_those_of_its_pawns() {
        let mut rng = fastrand::Rng::with_seed(1);
        for formation in std::iter::repeat_with(|| rng.u64(..) & rng.u64(..)).take(1000) {
            assert_eq!(file_by_file(formation), squares(formation).map(key_of_pawn).sum::<u64>());
        }
    }
}
