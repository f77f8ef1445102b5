//! perft for each first move.

use crate::chess::{Castling, Move, Position};
use crate::enumerate::check_ply;
use crate::error::Result;
use crate::options::Options;
use crate::runtime::add;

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
    pub(crate) fn count(root: &Position, depth: u32, options: &Options) -> Result<Divide> {
        check_ply(depth)?;
        let mut divide = Divide { moves: Vec::new(), nodes: (depth == 0).into() };
        if depth > 0 {
            for (mv, count) in options.run(|it| super::divide(it, root, depth))? {
                divide.moves.push((root.to_move(mv), count));
                add(&mut divide.nodes, count)?;
            }
        }
        Ok(divide)
    }

    /// A line for each move in the order of its UCI, and the total: the form of Stockfish, which
    /// perft tools parse.
    pub fn listing(&self, castling: Castling) -> String {
        let mut lines: Vec<_> =
            self.moves.iter().map(|(mv, count)| (mv.uci(castling), count)).collect();
        lines.sort();
        let lines: String = lines.iter().map(|(uci, count)| format!("{uci}: {count}\n")).collect();
        format!("{lines}\nNodes searched: {}\n", self.nodes)
    }
}
