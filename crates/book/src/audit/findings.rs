//! What an audit reports.

use chess::{Move, Position};
use formats::uci::Score;

use crate::Standing;

/// What an exit is like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExitVerdict {
    /// It is neither bad nor sharp.
    Sound,
    /// The side that has moved there, or whose book it is, stands worse than the threshold.
    Bad,
    /// Only one move keeps the side to move within the threshold.
    Sharp,
}

/// A book position with no book move.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exit {
    /// The position.
    pub position: Position,
    /// The start position, unless no line of the book leads here from there.
    pub start: Position,
    /// A shortest line from `start`.
    pub line: Vec<Move>,
    /// The games that reach it.
    pub games: u128,
    /// The engine's judgement, for the side to move.
    pub score: Score,
    /// The engine's move, if there is a legal one.
    pub best: Option<Move>,
    /// What that means.
    pub verdict: ExitVerdict,
}

/// A move that loses more than the threshold against the engine's best.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BadMove {
    /// The position that it is made in.
    pub position: Position,
    /// The start position, unless no line of the book leads here from there.
    pub start: Position,
    /// A shortest line from `start` to `position`.
    pub line: Vec<Move>,
    /// The move.
    pub mv: Move,
    /// Whether it was played.
    pub standing: Standing,
    /// The games that reach the position after it.
    pub games: u128,
    /// The centipawns that it loses.
    pub loss: u32,
    /// The engine's move.
    pub best: Move,
}

/// What an [`Audit`] reports: first each exit, and then each bad move.
#[derive(Clone, Debug)]
pub enum Finding {
    /// An exit, whatever its verdict.
    Exit(Exit),
    /// A move that is not sound.
    BadMove(BadMove),
}

/// What an [`Audit`] has done, besides its findings.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct AuditSummary {
    /// The moves that were judged.
    pub moves: u64,
    /// The positions that were pruned.
    pub removed: usize,
    /// The engine's moves that were added.
    pub added: usize,
    /// The moves that only transpose, and that the books it wrote may play.
    pub passed: usize,
}
