//! The side to move.

use chess::bitboard::BACK_RANKS;
use chess::{Color, Half, Position};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// The side to move: its men, as it sees them, and its colour. Positions that share it form a
/// group, whose *members* are the waiting side's halves, also as their owner sees them.
///
/// Black's `step` plane is inverted, which no 16 men could be mistaken for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[u64; 3]", into = "[u64; 3]")]
pub struct Group(pub Half);

impl Group {
    #[inline(always)]
    pub fn new(men: Half, turn: Color) -> Group {
        Group(Half { step: if turn == Color::Black { !men.step } else { men.step }, ..men })
    }

    #[inline(always)]
    pub fn turn(&self) -> Color {
        if self.0.step.count_ones() > 32 { Color::Black } else { Color::White }
    }

    #[inline(always)]
    pub fn men(&self) -> Half {
        Group::new(self.0, self.turn()).0
    }

    /// A position's group and member.
    #[inline(always)]
    pub fn of(position: &Position) -> (Group, Half) {
        (Group::new(position.us, position.turn), position.them.flipped())
    }

    /// The position that this group makes with a member.
    #[inline(always)]
    pub fn with(&self, member: &Half) -> Position {
        Position { us: self.men(), them: member.flipped(), turn: self.turn() }
    }

    #[inline(always)]
    pub fn hash(&self) -> u64 {
        xxh3_64(&self.0.to_bytes())
    }
}

impl From<[u64; 3]> for Group {
    fn from(planes: [u64; 3]) -> Group {
        Group(Half::from_planes(planes))
    }
}

impl From<Group> for [u64; 3] {
    fn from(group: Group) -> [u64; 3] {
        group.0.planes()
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
