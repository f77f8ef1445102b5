//! A position, and what a move does to it.

use super::bitboard::{Bitboard, beside, squares};
use super::{Color, Half, MoveKind, RawMove, Role, Square, attacks};

/// A legal chess position: placement, side to move, castling rights, and the en passant file
/// only if a legal capture exists. Clocks and history are no part of it.
///
/// It parses from FEN and displays as FEN.
///
/// ```
/// # mod uniqpos { pub use {uniqpos_chess::*, base::error::Error}; }
/// use uniqpos::Position;
///
/// let one = Position::START.after("d4 Nf6 c4")?;
/// let other = Position::START.after("c2c4 g8f6 d2d4")?;
/// assert_eq!(one, other);
/// assert_eq!(one.to_string().parse::<Position>()?, one);
/// # Ok::<(), uniqpos::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Position {
    /// The side to move, with its home on the first rank.
    #[doc(hidden)]
    pub us: Half,
    /// The waiting side, with its home on the eighth rank.
    #[doc(hidden)]
    pub them: Half,
    #[doc(hidden)]
    pub turn: Color,
}

impl Position {
    /// The start position of standard chess.
    pub const START: Position = {
        let home = Half::from_planes([0xff00, 0, 0])
            .with(Role::Knight, 0x42)
            .with(Role::Bishop, 0x24)
            .with(Role::Queen, 0x08)
            .with(Role::King, 0x10)
            .with_marks(0x81);
        Position { us: home, them: home.flipped(), turn: Color::White }
    };

    /// Joins White's and Black's men, both on their real squares.
    #[doc(hidden)]
    pub fn from_sides([white, black]: [Half; 2], turn: Color) -> Position {
        match turn {
            Color::White => Position { us: white, them: black, turn },
            Color::Black => Position { us: black.flipped(), them: white.flipped(), turn },
        }
    }

    /// White's and Black's men, on their real squares.
    #[inline(always)]
    #[doc(hidden)]
    pub fn sides(&self) -> [Half; 2] {
        match self.turn {
            Color::White => [self.us, self.them],
            Color::Black => [self.them.flipped(), self.us.flipped()],
        }
    }

    #[inline(always)]
    #[doc(hidden)]
    pub fn occupied(&self) -> Bitboard {
        self.us.all() | self.them.all()
    }

    /// The same placement with the other side to move.
    #[inline(always)]
    #[doc(hidden)]
    pub fn passed(&self) -> Position {
        let us = self.them.without_passant().flipped();
        Position { us, them: self.us.flipped(), turn: !self.turn }
    }

    /// The same placement and turn, with no right to castle or to take en passant.
    #[inline(always)]
    #[doc(hidden)]
    pub fn without_rights(&self) -> Position {
        let them = self.them.without_passant().without_castling(!0);
        Position { us: self.us.without_castling(!0), them, turn: self.turn }
    }

    /// The waiting side's men that attack a square, given these blockers.
    #[inline(always)]
    #[doc(hidden)]
    pub fn attackers(&self, square: Square, occupied: Bitboard) -> Bitboard {
        let them = &self.them;
        attacks::bishop(square, occupied) & them.diagonal()
            | attacks::rook(square, occupied) & them.straight()
            | attacks::knight(square) & them.knights()
            | attacks::king(square) & them.kings()
            | beside(square.bit()) << 8 & them.pawns()
    }

    #[inline(always)]
    #[doc(hidden)]
    pub fn checkers(&self) -> Bitboard {
        self.attackers(self.us.king(), self.occupied())
    }

    /// Whether the side to move is in check.
    pub fn is_check(&self) -> bool {
        self.checkers() != 0
    }

    /// The pawns that can legally take `victim`, a pawn that has just made a double step.
    #[inline]
    #[doc(hidden)]
    pub fn passant_capturers(&self, victim: Bitboard) -> Bitboard {
        // Two men leave the rank at once, which no pin mask foresees, so try each capture.
        let mut capturers = 0;
        for pawn in squares(beside(victim) & self.us.pawns()) {
            let occupied = self.occupied() ^ pawn.bit() ^ victim ^ victim << 8;
            if self.attackers(self.us.king(), occupied) & !victim == 0 {
                capturers |= pawn.bit();
            }
        }
        capturers
    }

    /// Marks `victim` as open to en passant if a legal capture exists.
    #[inline]
    #[doc(hidden)]
    pub fn with_passant(mut self, victim: Bitboard) -> Position {
        if self.passant_capturers(victim) != 0 {
            self.them = self.them.with_marks(victim);
        }
        self
    }

    /// The position after a legal move.
    #[inline(always)]
    #[doc(hidden)]
    pub fn apply(&self, mv: RawMove) -> Position {
        let us = self.us.after(mv);
        let to = mv.to.bit();
        let taken = if mv.kind == MoveKind::EnPassant { to >> 8 } else { to };
        let next = Position { us, them: self.them.without(taken), turn: self.turn }.passed();
        if mv.kind == MoveKind::Passing { next.with_passant(to.swap_bytes()) } else { next }
    }

    #[doc(hidden)]
    pub fn is_capture(&self, mv: RawMove) -> bool {
        mv.kind == MoveKind::EnPassant || self.them.all() & mv.to.bit() != 0
    }

    /// The man on each real square, as FEN letters; 0 where there is none.
    #[inline]
    #[doc(hidden)]
    pub fn letters(&self) -> [u8; 64] {
        let mut board = [0; 64];
        for (half, color) in self.sides().iter().zip(Color::BOTH) {
            for role in Role::ALL {
                for square in squares(half.of(role)) {
                    board[square.index()] = role.letter(color);
                }
            }
        }
        board
    }
}
