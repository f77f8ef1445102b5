//! perft for each first move.

use base::sort::cold_sort;
use chess::{Castling, Move, Position, RawMove};

use super::Tally;

/// The moves in the order of a divided count's classes, which is that of their UCI in Chess960.
pub fn first_moves(root: &Position) -> Vec<RawMove> {
    let mut moves = root.raw_moves();
    cold_sort(&mut moves, |&mv| root.to_move(mv).uci(Castling::Chess960));
    moves
}

/// A perft count, by first move.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Divide {
    /// Each legal move, with the sequences that start with it. At depth 0 there are none.
    pub moves: Vec<(Move, u128)>,
    /// All sequences.
    pub nodes: u128,
}

impl Divide {
    #[doc(hidden)]
    pub fn new(root: &Position, tally: &Tally) -> Divide {
        let moves = first_moves(root).into_iter().map(|mv| root.to_move(mv));
        Divide {
            moves: moves.zip(tally.nodes_by_key.iter().copied()).collect(),
            nodes: tally.nodes(),
        }
    }

    /// A line for each move in the order of its UCI, and the total: the form of Stockfish, which
    /// perft tools parse.
    pub fn listing(&self, castling: Castling) -> String {
        let mut lines: Vec<_> =
            self.moves.iter().map(|(mv, count)| (mv.uci(castling), count)).collect();
        cold_sort(&mut lines, Clone::clone);
        let lines: String = lines.iter().map(|(uci, count)| format!("{uci}: {count}\n")).collect();
        format!("{lines}\nNodes searched: {}\n", self.nodes)
    }
}
