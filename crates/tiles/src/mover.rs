//! The side to move.

use chess::bitboard::BACK_RANKS;
use chess::{Color, Half, Position};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// The side to move: its men, as it sees them, and its colour. Its *opponent* is the other half of
/// a position, also as its owner sees it.
///
/// Black's `leap` plane is inverted, which no 16 men could be mistaken for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[u64; 3]", into = "[u64; 3]")]
pub struct Mover(pub Half);

impl Mover {
    #[inline(always)]
    pub fn new(men: Half, turn: Color) -> Mover {
        Mover(Half { leap: if turn == Color::Black { !men.leap } else { men.leap }, ..men })
    }

    #[inline(always)]
    pub fn turn(&self) -> Color {
        if self.0.leap.count_ones() > 32 { Color::Black } else { Color::White }
    }

    #[inline(always)]
    pub fn men(&self) -> Half {
        Mover::new(self.0, self.turn()).0
    }

    #[inline(always)]
    pub fn placement(&self) -> Mover {
        Mover::new(self.men().placement(), self.turn())
    }

    /// A position's mover and opponent.
    #[inline(always)]
    pub fn of(position: &Position) -> (Mover, Half) {
        (Mover::new(position.us, position.turn), position.them.flipped())
    }

    /// The position that this mover makes with an opponent.
    #[inline(always)]
    pub fn with(&self, opponent: &Half) -> Position {
        Position { us: self.men(), them: opponent.flipped(), turn: self.turn() }
    }

    #[inline(always)]
    pub fn hash(&self) -> u64 {
        xxh3_64(&self.0.to_bytes())
    }
}

impl From<[u64; 3]> for Mover {
    fn from(planes: [u64; 3]) -> Mover {
        Mover(Half::from_planes(planes))
    }
}

impl From<Mover> for [u64; 3] {
    fn from(mover: Mover) -> [u64; 3] {
        mover.0.planes()
    }
}

/// Whether the move generator is defined for these men. Readers check it, whatever checksums say.
#[inline(always)]
pub fn is_sound(men: &Half) -> bool {
    men.kings().is_power_of_two()
        && men.all().count_ones() <= 16
        && men.pawns() & BACK_RANKS == 0
        && men.marked() & !0xff00_00ff == 0
}
