//! The last ply's moves by kind, as the Chess Programming Wiki tabulates them.

use chess::bitboard::several;
use chess::checks::Checks;
use chess::{Legal, MoveKind, Position, RawMove};

pub const CATEGORIES: usize = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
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

/// One position's moves, by [`Category`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MoveCounts(pub [u32; CATEGORIES]);

impl MoveCounts {
    /// By making every move.
    pub fn plainly(position: &Position) -> MoveCounts {
        let mut kinds = MoveCounts::default();
        for mv in position.raw_moves() {
            kinds.note(Category::Nodes, true);
            kinds.note(Category::Captures, position.is_capture(mv));
            kinds.examine(position, mv);
        }
        kinds
    }

    /// By making only the rare moves, and those that may give check.
    #[inline(always)]
    pub fn quickly(position: &Position) -> MoveCounts {
        let legal = Legal::new(position);
        let mut kinds = MoveCounts::default();
        kinds.0[Category::Nodes as usize] = legal.count();
        legal.each_ordinary(position.them.all(), |_| kinds.note(Category::Captures, true));
        legal.each_rare(|mv| {
            kinds.note(Category::Captures, position.is_capture(mv));
            kinds.examine(position, mv);
        });
        Checks::new(position).each_candidate(&legal, |mv| kinds.examine(position, mv));
        kinds
    }

    #[inline(always)]
    fn note(&mut self, category: Category, holds: bool) {
        self.0[category as usize] += u32::from(holds);
    }

    /// Notes all that a move is, but a node and a capture.
    fn examine(&mut self, position: &Position, mv: RawMove) {
        self.note(Category::EnPassant, mv.kind == MoveKind::EnPassant);
        self.note(Category::Castles, mv.kind == MoveKind::Castle);
        self.note(Category::Promotions, mv.promotion().is_some());
        let next = position.apply(mv);
        let checkers = next.checkers().swap_bytes();
        if checkers != 0 {
            let mate = next.count_moves() == 0;
            let moved = if mv.kind == MoveKind::Castle { mv.castled_squares().1 } else { mv.to };
            self.note(Category::Checks, true);
            self.note(Category::Mates, mate);
            self.note(Category::Double, !mate && several(checkers));
            self.note(Category::Discovered, !mate && !several(checkers) && checkers != moved.bit());
        }
    }
}
