//! The quiet moves that a half could make if the enemy let it.

use chess::bitboard::{Bitboard, rank, squares};
use chess::{Half, Role, Slide, Square, attacks};

/// Visits the squares of each quiet move that neither the half's own men nor `blocked` prevent. The
/// king's quiet moves come last. Promotions and castling are not among them.
#[inline(always)]
pub fn each_quiet_move(half: &Half, blocked: Bitboard, mut visit: impl FnMut(Square, Square)) {
    let occupied = half.all() | blocked;
    let single = half.pawns() << 8 & !occupied & !rank(7);
    for to in squares(single) {
        visit(to.back(8), to);
    }
    for to in squares((single & rank(2)) << 8 & !occupied) {
        visit(to.back(16), to);
    }
    let officers = half.all() & !half.pawns() & !half.kings();
    for from in squares(officers).chain([half.king()]) {
        for to in squares(reach(half, from, occupied) & !occupied) {
            visit(from, to);
        }
    }
}

#[inline(always)]
fn reach(half: &Half, from: Square, occupied: Bitboard) -> Bitboard {
    let is_among = |men: Bitboard| men & from.bit() != 0;
    if is_among(half.kings()) {
        return attacks::king(from);
    }
    let mut reach = if is_among(half.of(Role::Knight)) { attacks::knight(from) } else { 0 };
    for slide in Slide::BOTH {
        if is_among(slide.men(half)) {
            reach |= slide.attacks(from, occupied);
        }
    }
    reach
}
