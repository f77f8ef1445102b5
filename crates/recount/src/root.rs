//! The position that a count starts from.

use crate::board::{Squares, each};
use crate::side::Side;

/// The board is turned over if need be, so that the side to move at the last ply plays upward.
pub struct Root {
    pub ours: Side,
    pub theirs: Side,
    pub is_turned: bool,
}

impl Root {
    /// Reads a sound FEN, whose en passant square is one that can be used. Its castling rights are
    /// files, or `KQkq` for the outermost rooks.
    pub fn new(fen: &str, ply: u32) -> Option<Root> {
        let [placement, turn, castling, passant, ..] = fen.split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let is_turned = (turn == "b") == ply.is_multiple_of(2);
        let side_of = |letter: u8| usize::from(letter.is_ascii_lowercase() != is_turned);
        let mut sides = [Side::default(); 2];
        for (row, text) in placement.split('/').enumerate() {
            let mut square = 8 * if is_turned { row } else { 7usize.checked_sub(row)? };
            for letter in text.bytes() {
                if letter.is_ascii_digit() {
                    square += usize::from(letter - b'0');
                } else {
                    sides[side_of(letter)].put(letter.to_ascii_lowercase(), square % 64);
                    square += 1;
                }
            }
        }
        for letter in castling.bytes().filter(u8::is_ascii_alphabetic) {
            let side = &mut sides[side_of(letter)];
            let rooks: Squares = (side.straight & !side.diagonal) >> (side.king & !7) & 0xff;
            let file = match letter.to_ascii_lowercase() {
                b'k' => each(rooks).last()?,
                b'q' => each(rooks).next()?,
                file => usize::from(file - b'a') % 8,
            };
            side.castling |= 1 << file;
        }
        if let Some(file @ b'a'..=b'h') = passant.bytes().next() {
            sides[usize::from(ply.is_multiple_of(2))].passant = 1 << (file - b'a');
        }
        Some(Root { ours: sides[0], theirs: sides[1], is_turned })
    }

    /// From the real board to ours, and back.
    pub fn turned(&self, squares: Squares) -> Squares {
        if self.is_turned { squares.swap_bytes() } else { squares }
    }
}
