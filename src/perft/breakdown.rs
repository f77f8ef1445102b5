//! The last ply's moves by kind, as the Chess Programming Wiki tabulates them.

use serde::{Deserialize, Serialize};

use crate::chess::bitboard::several;
use crate::chess::checks::Checks;
use crate::chess::{Legal, MoveKind, Position, RawMove};
use crate::error::Result;
use crate::runtime::{add, add_product};
use crate::store::sealed::decimal;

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

impl From<Tally> for Breakdown {
    fn from(tally: Tally) -> Breakdown {
        let [nodes, captures, en_passant, castles, promotions, checks, discovered, double, mates] =
            tally.0.map(|count| count.0);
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decimal(#[serde(with = "decimal")] pub u128);

/// A count for each [`Column`]. A plain perft fills in only the nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally(pub [Decimal; 9]);

impl Tally {
    pub fn get(&self, column: Column) -> u128 {
        self.0[column as usize].0
    }

    pub fn nodes(&self) -> u128 {
        self.get(Column::Nodes)
    }

    pub fn nodes_mut(&mut self) -> &mut u128 {
        &mut self.0[Column::Nodes as usize].0
    }

    pub fn absorb(&mut self, other: &Tally) -> Result<()> {
        self.0.iter_mut().zip(other.0).try_for_each(|(sum, more)| add(&mut sum.0, more.0))
    }

    #[inline(always)]
    pub fn add_moves(&mut self, moves: &MoveCounts, weight: u128) -> Result<()> {
        self.0
            .iter_mut()
            .zip(moves.0)
            .try_for_each(|(sum, count)| add_product(&mut sum.0, weight, count.into()))
    }
}

/// One position's moves, by [`Column`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MoveCounts([u32; 9]);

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
