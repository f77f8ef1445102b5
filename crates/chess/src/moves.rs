//! One move as the generator makes it: unchecked, with its squares as the mover sees them.

use super::bitboard::Bitboard;
use super::{Role, Square};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RawMove {
    pub from: Square,
    /// For castling, the rook's square.
    pub to: Square,
    pub kind: MoveKind,
}

/// All kinds but `Ordinary` are *rare*: the fast paths leave them to the general code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MoveKind {
    /// One man goes from square to square, taking what stands there.
    Ordinary,
    /// A double step that ends beside an enemy pawn, so en passant may become possible.
    Passing,
    EnPassant,
    Castle,
    Promotion(Role),
}

impl RawMove {
    #[inline(always)]
    pub const fn ordinary(from: Square, to: Square) -> RawMove {
        RawMove { from, to, kind: MoveKind::Ordinary }
    }

    /// Where king and rook end up if this move castles.
    #[inline(always)]
    pub fn castled_squares(self) -> (Square, Square) {
        let (king, rook) = if self.to > self.from { (6, 5) } else { (2, 3) };
        (Square::new(king), Square::new(rook))
    }

    /// The pawn that FEN and Polyglot count as open to en passant after this move, on the new
    /// board. Unlike us, they do not ask whether the capture is legal.
    pub fn double_stepper(self) -> Bitboard {
        if self.kind == MoveKind::Passing { self.to.bit().swap_bytes() } else { 0 }
    }

    pub fn promotion(self) -> Option<Role> {
        match self.kind {
            MoveKind::Promotion(role) => Some(role),
            _ => None,
        }
    }
}
