//! Polyglot's keys of positions, and its codes of moves.

use std::sync::LazyLock;

use chess::bitboard::{Bitboard, beside, squares};
use chess::{Color, Half, Position, RawMove, Role, Square};

const CASTLING: usize = 768;

const PASSANT: usize = 772;

const WHITE_TO_MOVE: usize = 780;

static RANDOM: LazyLock<Vec<u64>> = LazyLock::new(|| {
    let lines = include_str!("../data/polyglot-random64.txt").lines();
    lines.filter_map(|line| u64::from_str_radix(line, 16).ok()).collect()
});

/// The key, given the pawn that has just made a double step, if one has.
pub fn key(position: &Position, passed: Bitboard) -> u64 {
    Keys::default().of(position, passed)
}

/// Gives keys, and quickly if each position is much like the last.
#[derive(Default)]
pub struct Keys {
    sides: [Half; 2],
    /// The part of the key that those men make.
    men: u64,
}

impl Keys {
    /// As [`key`].
    #[inline(always)]
    pub fn of(&mut self, position: &Position, passed: Bitboard) -> u64 {
        let random = &RANDOM[..];
        let mut key = 0;
        for (side, half) in position.sides().into_iter().enumerate() {
            let last = std::mem::replace(&mut self.sides[side], half);
            let mut changes = [0; Role::ALL.len()];
            let mut roles = 0;
            for (role, changed) in Role::ALL.into_iter().zip(&mut changes) {
                *changed = half.of(role) ^ last.of(role);
                roles |= Bitboard::from(*changed != 0) << role as u32;
            }
            for role in squares(roles).map(Square::index) {
                let numbers = &random[64 * (2 * role + 1 - side)..];
                squares(changes[role]).for_each(|square| self.men ^= numbers[square.index()]);
            }
            for rook in squares(half.castling_rooks()) {
                key ^= random[CASTLING + 2 * side + usize::from(rook < half.king())];
            }
        }
        let open = (passed | position.them.passant_pawn()) & beside(position.us.pawns());
        squares(open).for_each(|pawn| key ^= random[PASSANT + usize::from(pawn.file())]);
        if position.turn == Color::White {
            key ^= random[WHITE_TO_MOVE];
        }
        key ^ self.men
    }
}

/// Castling is the king taking his rook, as it is for us.
pub fn code(position: &Position, mv: RawMove) -> u16 {
    let [from, to] = [mv.from, mv.to].map(|square| square.seen_by(position.turn).index() as u16);
    mv.promotion().map_or(0, |role| role as u16) << 12 | from << 6 | to
}
