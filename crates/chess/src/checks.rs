//! Finds the moves that may give check, without making any.

use super::bitboard::{Bitboard, beside, squares};
use super::{Position, Square, attacks};

pub struct Checks<'a> {
    position: &'a Position,
    /// The squares from which each kind of man attacks the waiting king.
    pub pawn: Bitboard,
    pub knight: Bitboard,
    pub diagonal: Bitboard,
    pub straight: Bitboard,
    /// Our men that alone stand between the king and one of our sliders.
    pub discoverers: Bitboard,
}

impl<'a> Checks<'a> {
    #[inline(always)]
    pub fn new(position: &'a Position) -> Checks<'a> {
        let us = &position.us;
        let king = position.them.king();
        let occupied = position.occupied();
        let aligned =
            attacks::diagonals(king) & us.diagonal() | attacks::straights(king) & us.straight();
        let gaps = squares(aligned).map(|slider| attacks::between(king, slider) & occupied);
        Checks {
            position,
            pawn: beside(king.bit()) >> 8,
            knight: attacks::knight(king),
            diagonal: attacks::bishop(king, occupied),
            straight: attacks::rook(king, occupied),
            discoverers: gaps.filter(|gap| gap.is_power_of_two()).fold(0, |all, gap| all | gap)
                & us.all(),
        }
    }

    /// The destinations on which an ordinary move from a square may give check.
    #[inline(always)]
    pub fn targets(&self, from: Square) -> Bitboard {
        let us = &self.position.us;
        let all_if = |men: Bitboard| (men >> from.index() & 1).wrapping_neg();
        all_if(us.pawns()) & self.pawn
            | all_if(us.knights()) & self.knight
            | all_if(us.diagonal()) & self.diagonal
            | all_if(us.straight()) & self.straight
            | all_if(self.discoverers)
    }
}
