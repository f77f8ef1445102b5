//! The kinds of moves that a breakdown counts.

use chess::{MoveKind, Position, RawMove};

pub const CATEGORIES: usize = Category::ALL.len();

/// Each check or mate is of exactly one of the last eight, which are The Grand Chess Tree's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Category {
    Nodes,
    Captures,
    EnPassant,
    Castles,
    Promotions,
    /// By the man that has moved alone. A castling rook has moved.
    DirectChecks,
    /// By one man that has not moved.
    SingleDiscoveredChecks,
    /// By both of those.
    DirectDiscoveredChecks,
    /// By two men that have not moved, which takes a capture en passant.
    DoubleDiscoveredChecks,
    DirectMates,
    SingleDiscoveredMates,
    DirectDiscoveredMates,
    DoubleDiscoveredMates,
}

impl Category {
    pub const ALL: [Category; 13] = {
        use Category::*;
        [
            Nodes,
            Captures,
            EnPassant,
            Castles,
            Promotions,
            DirectChecks,
            SingleDiscoveredChecks,
            DirectDiscoveredChecks,
            DoubleDiscoveredChecks,
            DirectMates,
            SingleDiscoveredMates,
            DirectDiscoveredMates,
            DoubleDiscoveredMates,
        ]
    };

    /// The mate that is of the same kind as this check.
    #[inline(always)]
    pub fn as_mate(self) -> Category {
        Category::ALL
            [self as usize + Category::DirectMates as usize - Category::DirectChecks as usize]
    }

    /// Visits all that a move is, by making it.
    pub fn each_of(position: &Position, mv: RawMove, mut visit: impl FnMut(Category)) {
        let next = position.apply(mv);
        let checkers = next.checkers().swap_bytes();
        let moved = if mv.kind == MoveKind::Castle { mv.castled_squares().1 } else { mv.to };
        let check = match (checkers & moved.bit() != 0, checkers.count_ones()) {
            (true, 1) => Category::DirectChecks,
            (false, 1) => Category::SingleDiscoveredChecks,
            (true, _) => Category::DirectDiscoveredChecks,
            (false, _) => Category::DoubleDiscoveredChecks,
        };
        let is_mate = checkers != 0 && next.count_moves() == 0;
        for (category, holds) in [
            (Category::Nodes, true),
            (Category::Captures, position.is_capture(mv)),
            (Category::EnPassant, mv.kind == MoveKind::EnPassant),
            (Category::Castles, mv.kind == MoveKind::Castle),
            (Category::Promotions, mv.promotion().is_some()),
            (if is_mate { check.as_mate() } else { check }, checkers != 0),
        ] {
            if holds {
                visit(category);
            }
        }
    }
}

/// What the kernel counts in each position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// perft(2), as [`Category::Nodes`].
    TwoPlies,
    /// Its moves, by category.
    Breakdown,
}
