//! The kinds of noisy moves, and the entries that wait under each.

use chess::bitboard::Bitboard;
use chess::{MoveKind, RawMove, Square};

use super::batch::Entry;
use super::lists::{Key, Lists};

/// Moves that make one new mover of a waiting half, with at most one of them in each lane.
#[derive(Clone, Copy)]
pub enum Action {
    /// It is `Passing` only where en passant can answer it.
    Move(RawMove),
    /// The captures on a square by one tier of the officers that attack it.
    Captures { on: Square, tier: u8 },
}

impl Action {
    pub const CODES: usize = 9 << 12;

    /// The square on which it takes whatever stands there.
    #[inline(always)]
    pub fn victim(self) -> Bitboard {
        match self {
            Action::Captures { on, .. } => on.bit(),
            Action::Move(mv) if mv.kind == MoveKind::EnPassant => mv.to.bit() >> 8,
            Action::Move(mv) => mv.to.bit(),
        }
    }
}

impl Key for Action {
    #[inline(always)]
    fn code(self) -> usize {
        let (kind, square, detail) = match self {
            Action::Captures { on, tier } => (8, on, tier.into()),
            Action::Move(RawMove { from, to, kind }) => {
                let kind = match kind {
                    MoveKind::Ordinary => 0,
                    MoveKind::Passing => 1,
                    MoveKind::EnPassant => 2,
                    MoveKind::Castle => 3,
                    MoveKind::Promotion(role) => 3 + role as usize,
                };
                (kind, to, from.index())
            }
        };
        kind << 12 | detail << 6 | square.index()
    }
}

pub type ByAction = Lists<Action, Entry>;
