//! Files of direct mates: EPD with `bm #N` or `dm N`, or PGN with a `FEN` tag.

use super::MAX_MATE_LENGTH;
use crate::chess::{Castling, Position, RawMove};
use crate::error::{Error, Result};
use crate::formats::input::{self, Reader, Rereadable};
use crate::formats::pgn::{Game, GameBatch, GameFilter, Parser, Splitter};
use crate::formats::{Line, Lines, epd};
use crate::message::{Message, Remedy};

#[derive(Clone, Debug)]
pub struct Problem {
    pub line: u64,
    pub position: Position,
    /// The attacker's moves to search within.
    pub moves: u8,
    /// Whether the side to move is the one to be mated.
    pub defender_moves: bool,
    /// The length that the file gives, and the keys.
    pub claimed: Option<u8>,
    pub claimed_keys: Vec<String>,
    /// Set for a part of a problem: only this first move is searched.
    pub first_move: Option<RawMove>,
    pub warnings: Vec<Message>,
}

impl Problem {
    pub fn new(position: Position, moves: u8) -> Problem {
        Problem {
            line: 0,
            position,
            moves,
            defender_moves: false,
            claimed: None,
            claimed_keys: Vec::new(),
            first_move: None,
            warnings: Vec::new(),
        }
    }

    /// `stated` is 0 or negative if the side to move is mated. `moves` is searched within instead.
    fn stated(
        position: Position,
        stated: Option<i64>,
        moves: Option<u8>,
    ) -> Result<Problem, Message> {
        let claimed = stated.map(|length| u8::try_from(length.unsigned_abs()).unwrap_or(u8::MAX));
        if claimed > Some(MAX_MATE_LENGTH) {
            return Err(
                format!("the longest mate that can be asked for is {MAX_MATE_LENGTH}").into()
            );
        }
        let unstated = || Message::from("there is no `bm #N` or `dm N`").with(Remedy::MateLength);
        let moves = moves.or(claimed).ok_or_else(unstated)?;
        let defender_moves = stated.is_some_and(|length| length <= 0);
        Ok(Problem { claimed, defender_moves, ..Problem::new(position, moves) })
    }
}

/// A problem, or what is wrong with its line. The outer error ends the file.
pub type Problems = Box<dyn Iterator<Item = Result<Result<Problem>>> + Send>;

pub struct ProblemFile {
    pub file: Rereadable,
    pub castling: Castling,
    /// If set, every problem is searched within this many moves.
    pub moves: Option<u8>,
    pub memory: u64,
}

impl ProblemFile {
    pub fn open(&self) -> Result<Problems> {
        let name = &self.file.name;
        let mut reader = input::open_text(&self.file.path, self.memory)?.reader;
        let head = input::peek(&mut reader).map_err(|cause| Error::reading_input(name, cause))?;
        let is_tag = |line: &str| line.trim_start_matches(['\u{feff}', ' ']).starts_with('[');
        if String::from_utf8_lossy(&head).lines().any(is_tag) {
            return Ok(self.read_pgn(reader));
        }
        let mut lines = Lines::new(name, reader);
        let castling = self.castling;
        let moves = self.moves;
        Ok(Box::new(std::iter::from_fn(move || {
            loop {
                match lines.next_line().transpose()? {
                    Ok(line) if line.is_comment() => {}
                    line => return Some(line.map(|line| read_epd(&line, castling, moves))),
                }
            }
        })))
    }

    fn read_pgn(&self, reader: Reader) -> Problems {
        let name = self.file.name.clone();
        let moves = self.moves;
        let filter = GameFilter { castling: self.castling, ..GameFilter::default() };
        let mut splitter = Splitter::new(reader);
        let batches = std::iter::from_fn(move || {
            let mut batch = GameBatch::default();
            match splitter.next_batch(&mut batch) {
                Ok(true) => {}
                Ok(false) if !splitter.is_cut_short() => return None,
                Ok(false) => {
                    return Some(vec![Err(Error::input(format!(
                        "{} is cut short",
                        name.display()
                    )))]);
                }
                Err(cause) => return Some(vec![Err(Error::reading_input(&name, cause))]),
            }
            let mut problems = Vec::new();
            for text in &batch.games {
                let line = Line { path: &name, number: text.line, text: "" };
                if let Some(fault) = &text.fault {
                    problems.push(Ok(Err(line.error(fault.detail.as_str()))));
                    continue;
                }
                let mut parser =
                    Parser::new(&batch.text[text.range.clone()], &filter).with_open_games();
                let mut game = Game::default();
                while let Some(outcome) = parser.next_game(&mut game) {
                    let problem = outcome.map_err(|skip| skip.detail.into());
                    let problem = problem.and_then(|()| from_game(&line, &game, moves));
                    problems.push(Ok(problem.map_err(|cause| line.error(cause))));
                }
            }
            Some(problems)
        });
        Box::new(batches.flatten())
    }
}

fn read_epd(line: &Line, castling: Castling, moves: Option<u8>) -> Result<Problem> {
    let parsed = epd::position(line, line.text, castling)?;
    let length = |text: &str| {
        text.parse().map_err(|_| line.error("a mate's length is a whole number, such as `bm #3`"))
    };
    let mut stated = None;
    let mut claimed_keys = Vec::new();
    for (opcode, operands) in epd::operations(parsed.rest) {
        let mut words = operands
            .trim_start_matches('#')
            .split([' ', '\t', ','])
            .filter(|word| !word.is_empty());
        match opcode.as_str() {
            "dm" => stated = Some(length(words.next().unwrap_or_default())?),
            "bm" if operands.starts_with('#') => {
                stated = Some(length(words.next().unwrap_or_default())?)
            }
            "bm" => claimed_keys.extend(words.map(String::from)),
            _ => {}
        }
    }
    let problem =
        Problem::stated(parsed.position, stated, moves).map_err(|cause| line.error(cause))?;
    Ok(Problem { line: line.number, claimed_keys, warnings: parsed.warnings, ..problem })
}

/// The length is the one that a tag gives, or else that of a main line that ends in mate.
fn from_game(line: &Line, game: &Game, moves: Option<u8>) -> Result<Problem, Message> {
    let [(position, first_move), ..] = game.plies[..] else {
        return Err("it has no position".into());
    };
    let plies = game.plies.len() as i64 - 1;
    let ends_in_mate = game.plies.last().is_some_and(|(last, _)| last.is_checkmate());
    let played = if plies % 2 == 1 { (plies + 1) / 2 } else { -plies / 2 };
    let stated = game.stipulation.map(i64::from).or(ends_in_mate.then_some(played));
    if stated.is_none() && moves.is_none() {
        let cause = "no tag gives a length such as #2, and the moves end in no mate";
        return Err(Message::from(cause).with(Remedy::MateLength));
    }
    let mut problem = Problem::stated(position, stated, moves)?;
    problem.line = line.number;
    problem.claimed_keys.extend(first_move.map(|mv| position.raw_san(mv)));
    problem.warnings.extend(game.warnings.iter().map(|warning| line.locate(warning.clone())));
    Ok(problem)
}
