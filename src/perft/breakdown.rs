//! The last ply's moves by kind, as the Chess Programming Wiki tabulates them.

use super::tally::{COLUMNS, Tally};
use crate::chess::bitboard::several;
use crate::chess::checks::Checks;
use crate::chess::{Legal, MoveKind, Position, RawMove};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Nodes,
    Captures,
    EnPassant,
    Castles,
    Promotions,
    /// Mates included.
    Checks,
    /// By one man that did not move, and no mate.
    Discovered,
    /// By two men, and no mate.
    Double,
    Mates,
}

/// The move sequences of one length, by what their last move is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Breakdown {
    /// All of them: the perft.
    pub nodes: u128,
    /// Captures, en passant included.
    pub captures: u128,
    /// Captures en passant.
    pub en_passant: u128,
    /// Castling moves.
    pub castles: u128,
    /// Promotions.
    pub promotions: u128,
    /// Checks, mates included.
    pub checks: u128,
    /// Checks by one man that did not move, and that are no mate.
    pub discovered: u128,
    /// Checks by two men that are no mate.
    pub double: u128,
    /// Checkmates.
    pub mates: u128,
}

impl From<&Tally> for Breakdown {
    fn from(tally: &Tally) -> Breakdown {
        let [nodes, captures, en_passant, castles, promotions, checks, discovered, double, mates] =
            tally.columns;
        Breakdown {
            nodes,
            captures,
            en_passant,
            castles,
            promotions,
            checks,
            discovered,
            double,
            mates,
        }
    }
}

/// One position's moves, by [`Column`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MoveCounts(pub [u32; COLUMNS]);

impl MoveCounts {
    /// By making every move.
    pub fn plainly(position: &Position) -> MoveCounts {
        let mut kinds = MoveCounts::default();
        for mv in position.raw_moves() {
            kinds.note(Column::Nodes, true);
            kinds.note(Column::Captures, position.is_capture(mv));
            kinds.examine(position, mv);
        }
        kinds
    }

    /// By making only the rare moves, and those that may give check.
    #[inline(always)]
    pub fn quickly(position: &Position) -> MoveCounts {
        let legal = Legal::new(position);
        let mut kinds = MoveCounts::default();
        kinds.0[Column::Nodes as usize] = legal.count();
        legal.each_ordinary(position.them.all(), |_| kinds.note(Column::Captures, true));
        legal.each_rare(|mv| {
            kinds.note(Column::Captures, position.is_capture(mv));
            kinds.examine(position, mv);
        });
        Checks::new(position).each_candidate(&legal, |mv| kinds.examine(position, mv));
        kinds
    }

    #[inline(always)]
    fn note(&mut self, column: Column, holds: bool) {
        self.0[column as usize] += u32::from(holds);
    }

    /// Notes all that a move is, but a node and a capture.
    fn examine(&mut self, position: &Position, mv: RawMove) {
        self.note(Column::EnPassant, mv.kind == MoveKind::EnPassant);
        self.note(Column::Castles, mv.kind == MoveKind::Castle);
        self.note(Column::Promotions, mv.promotion().is_some());
        let next = position.apply(mv);
        let checkers = next.checkers().swap_bytes();
        if checkers != 0 {
            let mate = next.count_moves() == 0;
            let moved = if mv.kind == MoveKind::Castle { mv.castled_squares().1 } else { mv.to };
            self.note(Column::Checks, true);
            self.note(Column::Mates, mate);
            self.note(Column::Double, !mate && several(checkers));
            self.note(Column::Discovered, !mate && !several(checkers) && checkers != moved.bit());
        }
    }
}
