//! The last ply's moves by kind, as the Chess Programming Wiki tabulates them.

use chess::bitboard::several;
use chess::checks::Checks;
use chess::{Legal, MoveKind, Position, RawMove};

pub const COLUMNS: usize = 9;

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
