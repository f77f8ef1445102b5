//! perft(2) against a bare king. His replies are the squares around him that nothing attacks, so
//! a move changes only what the moving man covers, unless it blocks another.

use crate::chess::bitboard::{Bitboard, beside, squares};
use crate::chess::{Legal, Position, RawMove, Role, attacks};

/// What the mover's men do to the king.
struct Siege {
    /// The king's steps that no man attacks.
    flights: Bitboard,
    /// The squares on which a man may shut off a slider from his steps.
    lines: Bitboard,
}

impl Siege {
    /// With the men of `absent` off the board.
    #[inline(always)]
    fn new(position: &Position, absent: Bitboard) -> Siege {
        let us = position.us.without(absent);
        let steps = attacks::king(position.them.king());
        let mut covered = beside(us.pawns()) << 8 | attacks::knights(us.knights());
        for king in squares(us.kings()) {
            covered |= attacks::king(king);
        }
        let mut lines = 0;
        let mut add = |reach: Bitboard| lines |= if reach & steps != 0 { reach } else { 0 };
        // The king is no blocker, since he cannot hide behind himself.
        for from in squares(us.diagonal()) {
            if attacks::diagonals(from) & steps != 0 {
                add(attacks::bishop(from, us.all()));
            }
        }
        for from in squares(us.straight()) {
            if attacks::straights(from) & steps != 0 {
                add(attacks::rook(from, us.all()));
            }
        }
        Siege { flights: steps & !(covered | lines), lines }
    }
}

/// `to_make` is room for the moves that have to be made.
#[inline(always)]
pub fn count(position: &Position, to_make: &mut Vec<RawMove>) -> u32 {
    let legal = Legal::new(position);
    let mut count = 0;
    legal.each_piece(
        #[inline(always)]
        |from, targets| {
            let Some(role) = position.us.role_at(from).filter(|_| targets != 0) else { return };
            let siege = Siege::new(position, from.bit());
            let others = position.us.all() ^ from.bit();
            for to in squares(targets & !siege.lines) {
                count += (siege.flights & !attacks::piece(role, to, others)).count_ones();
            }
            squares(targets & siege.lines).for_each(|to| to_make.push(RawMove::ordinary(from, to)));
        },
    );
    legal.each_pawn_move(
        !0,
        #[inline(always)]
        |mv| {
            let siege = Siege::new(position, mv.from.bit());
            if siege.lines & mv.to.bit() == 0 {
                count += (siege.flights & !attacks::piece(Role::Pawn, mv.to, 0)).count_ones();
            } else {
                to_make.push(mv);
            }
        },
    );
    legal.each_rare(|mv| to_make.push(mv));
    for mv in to_make.drain(..) {
        count += position.apply(mv).count_moves();
    }
    count
}
