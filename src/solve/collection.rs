//! Problems as units of work whose answers are kept on disk, so that a collection resumes and
//! can be shared out.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::direct::{Solution, Until, solve};
use super::{MAX_MATE_LENGTH, Solver};
use crate::chess::{Castling, RawMove, Position};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::Context;
use crate::store::disk::{Disk, parent};
use crate::store::sealed::{self, Sealed};
use crate::formats::epd;

#[derive(Clone, Debug)]
pub struct Problem {
    pub line: u64,
    pub position: Position,
    /// The moves to search within.
    pub moves: u8,
    /// The length that the file gives.
    pub claimed: Option<u8>,
    /// Set for a part of a problem: only this first move is searched.
    pub first_move: Option<RawMove>,
}

/// Reads lines with `bm #N` or `dm N`. With `moves`, that is searched within instead.
pub fn read(
    context: &Context,
    path: &Path,
    castling: Castling,
    moves: Option<u8>,
) -> Result<Vec<Problem>> {
    epd::read(context, path, castling, |line, position, rest| {
        let stated = epd::operations(rest).find_map(|(opcode, operand)| {
            match opcode.to_lowercase().as_str() {
                "bm" => operand.strip_prefix('#').map(str::trim),
                "dm" => Some(operand),
                _ => None,
            }
        });
        let length = |text: &str| {
            let length = text.split_whitespace().next().and_then(|word| word.parse().ok());
            length.filter(|length| (1..=MAX_MATE_LENGTH).contains(length)).ok_or_else(|| {
                line.error(format!(
                    "a mate's length is from 1 to {MAX_MATE_LENGTH}, with the attacker to move"
                ))
            })
        };
        let claimed = stated.map(length).transpose()?;
        let moves = moves
            .or(claimed)
            .ok_or_else(|| line.error("there is no `bm #N` or `dm N`; add one, or pass --mate"))?;
        Ok(Problem { line: line.number, position, moves, claimed, first_move: None })
    })
}

/// The question, in full, and what was proved of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Answer {
    question: String,
    keys: Vec<(String, u8)>,
    searched: u8,
    /// The time limit, if it ran out.
    gave_up_after: Option<f64>,
}

impl Sealed for Answer {
    const KIND: &'static str = "solver answer";
}

impl Problem {
    /// One part for each first move.
    pub fn split(position: &Position, moves: u8) -> Vec<Problem> {
        let part = |mv| Problem {
            line: 0,
            position: *position,
            moves,
            claimed: None,
            first_move: Some(mv),
        };
        position.raw_moves().into_iter().map(part).collect()
    }

    fn question(&self) -> String {
        let after = self
            .first_move
            .map(|mv| format!(" with {}", self.position.uci(mv, Castling::Chess960)));
        format!("mate within {}{} in {}", self.moves, after.unwrap_or_default(), self.position)
    }

    fn path(&self, dir: &Path) -> PathBuf {
        dir.join("solved").join(format!("{:016x}.json", sealed::fingerprint(&self.question())))
    }

    /// The kept answer, unless more `seconds` might improve on it.
    pub fn recall(&self, dir: &Path, seconds: Option<f64>) -> Result<Option<Solution>> {
        let path = self.path(dir);
        let damaged = || {
            let message = format!(
                "{} is damaged; delete it, and that problem is solved again",
                path.display()
            );
            Error::new(ErrorKind::Damaged, message).about(&path)
        };
        let answer = sealed::read::<Answer>(&path)
            .map_err(|error| if error.kind() == ErrorKind::Damaged { damaged() } else { error })?;
        let is_final = |answer: &Answer| {
            answer.gave_up_after.is_none_or(|spent| seconds.is_some_and(|seconds| seconds <= spent))
        };
        let Some(answer) =
            answer.filter(|answer| answer.question == self.question() && is_final(answer))
        else {
            return Ok(None);
        };
        let key = |(uci, length): &(String, u8)| {
            self.position
                .find_raw_move(uci.as_bytes())
                .ok()
                .filter(|_| *length > 0)
                .map(|mv| (mv, *length))
                .ok_or_else(damaged)
        };
        let keys = answer.keys.iter().map(key).collect::<Result<_>>()?;
        Ok(Some(Solution { keys, searched: answer.searched, nodes_to_first_key: None }))
    }

    /// Solves the problem and keeps the answer.
    pub fn solve(&self, context: &Context, dir: &Path, seconds: Option<f64>) -> Result<Solution> {
        let (solver, mut solution) =
            (Solver::new(context, self.moves, context.workers())?, Solution::default());
        let first_moves =
            self.first_move.map_or_else(|| self.position.raw_moves(), |mv| vec![mv]);
        let finished = context.within(seconds, || {
            Ok(solve(
                &solver,
                &self.position,
                first_moves,
                (self.moves, Until::AllKeys),
                &mut solution,
                &|_| (),
            )?)
        })?;
        let answer = Answer {
            question: self.question(),
            keys: solution
                .keys
                .iter()
                .map(|&(mv, length)| (self.position.uci(mv, Castling::Chess960), length))
                .collect(),
            searched: solution.searched,
            gave_up_after: seconds.filter(|_| finished.is_none()),
        };
        let (disk, path) = (Disk::default(), self.path(dir));
        disk.make_folder(parent(&path))?;
        sealed::replace(&disk, &path, &answer)?;
        Ok(solution)
    }
}

/// The whole problem's solution, from those of its parts.
pub fn join(parts: &[Solution], moves: u8) -> Solution {
    let searched = parts.iter().map(|part| part.searched).min().unwrap_or(moves);
    let mut keys: Vec<_> = parts.iter().flat_map(|part| part.keys.iter().copied()).collect();
    keys.sort_by_key(|&(_, length)| length);
    // A longer key is not yet known to be the shortest.
    keys.retain(|&(_, length)| length <= searched.saturating_add(1));
    Solution { keys, searched, nodes_to_first_key: None }
}
