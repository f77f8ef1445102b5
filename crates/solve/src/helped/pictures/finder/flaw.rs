//! Why some men do not yet make a mate or a stalemate, and where one more could mend that.

use chess::bitboard::{Bitboard, beside, rank, squares};
use chess::{Position, Role, Square, attacks};

/// The ways to mend a flaw. A real mate that has these men has one of them too.
#[derive(Clone, Copy, Default)]
pub struct Flaw {
    /// For each side, the squares on which any of its men would be in the way.
    pub blocks: [Bitboard; 2],
    pub attack: Option<Attack>,
}

/// A man of the trapping side could attack the king on this square.
#[derive(Clone, Copy)]
pub struct Attack {
    pub king: Square,
    /// The men on the board, after the move that the attack is to forbid.
    pub occupied: Bitboard,
}

impl Attack {
    /// The squares from which a man would make it.
    #[inline(always)]
    pub fn sources(self, role: Role) -> Bitboard {
        // An enemy pawn attacks the king from where a pawn of his own would attack.
        attacks::piece(role, self.king, self.occupied) & !self.occupied
    }
}

/// The first flaw of a board on which the trapped side is to move. The other king may be missing.
#[inline(always)]
pub fn first_flaw(board: &Position, needs_check: bool) -> Option<Flaw> {
    if board.them.kings() != 0 {
        let turned = board.passed();
        if let Some(checker) = squares(turned.checkers()).next() {
            let line = attacks::between(checker, turned.us.king()).swap_bytes();
            return Some(Flaw { blocks: [line; 2], attack: None });
        }
    }
    let king = board.us.king();
    match squares(board.checkers()).next() {
        None if needs_check => {
            let attack = Attack { king, occupied: board.occupied() };
            Some(Flaw { blocks: [0; 2], attack: Some(attack) })
        }
        Some(checker) if !needs_check => {
            Some(Flaw { blocks: [attacks::between(checker, king); 2], attack: None })
        }
        _ => legal_move(board, needs_check),
    }
}

/// A move of the trapped side. Those of the king come last, since they have the most remedies.
#[inline(always)]
fn legal_move(board: &Position, is_check: bool) -> Option<Flaw> {
    let occupied = board.occupied();
    let king = board.us.king();
    let answers = match squares(board.checkers()).next() {
        Some(checker) if is_check => attacks::between(checker, king) | checker.bit(),
        _ => !0,
    };
    for role in [Role::Queen, Role::Rook, Role::Bishop, Role::Knight, Role::Pawn, Role::King] {
        for from in squares(board.us.of(role)) {
            let mut pushes = 0;
            let targets = match role {
                Role::King => attacks::king(king),
                Role::Pawn => {
                    pushes = from.bit() << 8 & !occupied;
                    pushes |= (pushes & rank(2)) << 8 & !occupied;
                    (pushes | beside(from.bit()) << 8 & board.them.all()) & answers
                }
                // Unless there is a check to answer, a man who has a move has a short one.
                _ => attacks::piece(role, from, if is_check { occupied } else { !0 }) & answers,
            };
            for to in squares(targets & !board.us.all()) {
                let king = if role == Role::King { to } else { king };
                let occupied = occupied ^ from.bit() | to.bit();
                if board.attackers(king, occupied) & !to.bit() == 0 {
                    let path = attacks::between(from, to);
                    return Some(Flaw {
                        blocks: [path | to.bit(), path | to.bit() & pushes],
                        attack: Some(Attack { king, occupied }),
                    });
                }
            }
        }
    }
    None
}
