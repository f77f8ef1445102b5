//! Lines of play, in which one side may move several times in a row.

use base::error::Result;
use chess::{Color, Move, Position};

/// Some play, and the moves that go on from it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Continuation {
    /// The moves so far.
    pub line: Vec<Move>,
    /// Each move that then reaches the aim in time.
    pub moves: Vec<Move>,
}

/// The position with that side to move whose move this is.
pub fn with_turn_of(mv: Move, position: &Position) -> Position {
    let is_waiting = position.piece_at(mv.from()).is_some_and(|(color, _)| color != position.turn);
    if is_waiting && !position.is_check() { position.passed() } else { *position }
}

pub fn mating_moves(position: &Position) -> Vec<Move> {
    let mates = position.raw_moves().into_iter().filter(|&mv| position.apply(mv).is_checkmate());
    mates.map(|mv| position.to_move(mv)).collect()
}

/// Reads moves in UCI, by either side.
pub fn parse_series(start: &Position, text: &str) -> Result<Vec<Move>> {
    let mut position = *start;
    let mut line = Vec::new();
    for word in text.split(' ') {
        let mv = match position.parse_move(word) {
            Err(_) if !position.is_check() => position.passed().parse_move(word)?,
            found => found?,
        };
        position = with_turn_of(mv, &position).play(mv)?;
        line.push(mv);
    }
    Ok(line)
}

impl Continuation {
    /// The position after its line.
    pub(crate) fn end(&self, start: &Position) -> Result<Position> {
        self.line.iter().try_fold(*start, |position, &mv| with_turn_of(mv, &position).play(mv))
    }

    /// Such as `1...Bc7 2.Rxa7#/Rb6#`, where one side's moves are numbered, whatever its colour.
    pub(crate) fn spell(&self, start: &Position, numbered: Color) -> Result<String> {
        let steps = self.line.chunks(1).chain([&self.moves[..]]);
        let mut position = *start;
        let mut number = 0;
        let mut words = Vec::new();
        for moves in steps.filter(|moves| !moves.is_empty()) {
            position = with_turn_of(moves[0], &position);
            let names = moves.iter().map(|&mv| position.san(mv)).collect::<Result<Vec<_>>>()?;
            let names = names.join("/");
            if position.turn == numbered || words.is_empty() {
                number += 1;
                let dots = if position.turn == numbered { "." } else { "..." };
                words.push(format!("{number}{dots}{names}"));
            } else {
                words.push(names);
            }
            position = position.play(moves[0])?;
        }
        Ok(words.join(" "))
    }
}
