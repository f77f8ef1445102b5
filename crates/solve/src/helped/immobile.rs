//! Whether all of a side's officers can still be left without a move.
//!
//! In a stalemate each of them has been taken, or is pinned, or is *boxed in*: its own men stand on
//! all the squares that it could go to first.

use chess::bitboard::{Bitboard, squares};
use chess::{Role, Square, attacks};

use super::goal::Finale;

const OFFICERS: [Role; 4] = [Role::Knight, Role::Bishop, Role::Rook, Role::Queen];

#[inline(always)]
fn first_steps(role: Role, square: Square) -> Bitboard {
    attacks::piece(role, square, !0)
}

/// Whether so many moves of its side may box a man in, where it stands or after moves of its own.
#[inline(always)]
fn may_be_boxed(role: Role, from: Square, others: Bitboard, moves: u32) -> bool {
    // No square has fewer first steps than a corner.
    let fewest = first_steps(role, Square::at(0, 0)).count_ones();
    if others.count_ones() < fewest {
        return false;
    }
    let gaps = |square: Square| (first_steps(role, square) & !others).count_ones();
    if gaps(from) <= moves || moves > 2 {
        return true;
    }
    let one_move_away = attacks::piece(role, from, 0);
    let reach = [0, one_move_away, !0][moves as usize];
    squares(reach).any(|to| gaps(to) + 2 - (one_move_away >> to.index() & 1) as u32 <= moves)
}

/// False only if the other side certainly keeps an officer that can move.
#[inline(always)]
pub fn may_stop_officers(finale: &Finale) -> bool {
    let Finale { position, our_moves, their_moves } = finale;
    let them = &position.them;
    let officers = them.all() ^ them.pawns() ^ them.kings();
    if officers.count_ones() <= *our_moves || them.castling_rooks() != 0 && *their_moves > 0 {
        return true;
    }
    let mut free = 0;
    let mut pinnable = 0;
    for role in OFFICERS {
        for from in squares(them.of(role)) {
            if !may_be_boxed(role, from, them.all() ^ from.bit(), *their_moves) {
                free += 1;
                // A pinned queen can take the man that pins her.
                pinnable += u32::from(role != Role::Queen);
            }
        }
    }
    let us = &position.us;
    let is_near_promotion = |pawn: &Square| u32::from(7 - pawn.rank()).min(5) <= *our_moves;
    let promotions = squares(us.pawns()).filter(is_near_promotion).count() as u32;
    let sliders = (us.diagonal() | us.straight()).count_ones() + promotions;
    free <= our_moves + pinnable.min(sliders)
}
