//! What has been proved of problems, kept as one small file for each.

use std::path::{Path, PathBuf};
use std::time::Duration;

use base::error::{Error, ErrorKind, Result};
use base::fs::disk::{Disk, parent};
use base::fs::sealed::{self, Decimal, Sealed};
use base::id::id_of_text;
use base::runtime::Context;
use chess::{Castling, Move, Position};
use serde::{Deserialize, Serialize};

use super::continuation::parse_series;
use super::direct::{MateProof, Solution, solve_defence};
use super::helped::proof::HelpedProof;
use super::long::ForcedSearch;
use super::problems::Problem;
use super::{Aim, Stipulation};

/// What is proved of a problem.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Proof {
    /// Of forced play.
    Forced(MateProof),
    /// Of helped play, unless the time ran out.
    Helped(Option<HelpedProof>),
}

/// The question, in full, and what was proved of it. Moves are in the UCI of Chess960.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Answer {
    question: String,
    keys: Vec<(String, u8)>,
    searched: u8,
    /// The time limit in seconds, if it ran out.
    gave_up_after: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mated_in: Option<u8>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unshortened: Option<(String, u8)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    helped: Option<HelpedAnswer>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct HelpedAnswer {
    solutions: Decimal,
    shortest: Option<u32>,
    keys: Vec<String>,
    lines: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_partial: bool,
}

impl Sealed for Answer {
    const KIND: &'static str = "solver answer";
}

fn spell(line: &[Move]) -> String {
    line.iter().map(|mv| mv.uci(Castling::Chess960)).collect::<Vec<_>>().join(" ")
}

impl Answer {
    /// `None` if it does not fit the problem.
    fn proof(&self, problem: &Problem) -> Option<Proof> {
        let start = problem.start();
        let Stipulation::Forced(aim, moves) = problem.stipulation else {
            return match &self.helped {
                Some(helped) => Some(Proof::Helped(Some(helped.proof(&start).ok()?))),
                None => Some(Proof::Helped(None)),
            };
        };
        let key = |(uci, length): &(String, u8)| {
            Some((start.find_raw_move(uci.as_bytes()).ok().filter(|_| *length > 0)?, *length))
        };
        let solution = Solution {
            keys: self.keys.iter().map(key).collect::<Option<_>>()?,
            searched: self.searched.min(moves),
            mated_in: self.mated_in,
            unshortened: self.unshortened.as_ref().and_then(key),
            ..Solution::default()
        };
        Some(Proof::Forced(solution.proof(&start, aim, moves, problem.terms.until())))
    }
}

impl HelpedAnswer {
    fn of(proof: &HelpedProof) -> HelpedAnswer {
        HelpedAnswer {
            solutions: Decimal(proof.solutions),
            shortest: proof.shortest,
            keys: proof.keys.chunks(1).map(spell).collect(),
            lines: proof.lines.iter().map(|line| spell(line)).collect(),
            is_partial: proof.is_partial,
        }
    }

    fn proof(&self, start: &Position) -> Result<HelpedProof> {
        Ok(HelpedProof {
            solutions: self.solutions.0,
            is_partial: self.is_partial,
            shortest: self.shortest,
            keys: self.keys.iter().map(|key| start.parse_move(key)).collect::<Result<_>>()?,
            lines: self
                .lines
                .iter()
                .map(|line| parse_series(start, line))
                .collect::<Result<_>>()?,
        })
    }
}

/// Its text names the file, so it must never change for a problem that can be asked already.
fn question(problem: &Problem) -> String {
    let position = problem.position;
    let mut task = match problem.stipulation {
        Stipulation::Forced(Aim::Mate, moves) if problem.defender_moves => {
            format!("mated within {moves}")
        }
        forced if problem.defender_moves => format!("defence against {forced}"),
        Stipulation::Forced(..) if problem.terms.any => {
            format!("any key of {}", problem.stipulation)
        }
        Stipulation::Forced(Aim::Mate, moves) => format!("mate within {moves}"),
        other => other.to_string(),
    };
    if let Some(most) = problem.terms.most {
        task += &format!(" up to {most} solutions");
    }
    if problem.terms.stops_if_short {
        task += " up to a short solution";
    }
    match problem.first_move {
        Some(mv) => {
            format!("{task} with {} in {position}", problem.start().uci(mv, Castling::Chess960))
        }
        None => format!("{task} in {position}"),
    }
}

pub struct Answers<'a> {
    pub dir: &'a Path,
}

impl Answers<'_> {
    fn path(&self, problem: &Problem) -> PathBuf {
        self.dir.join("solved").join(format!("{:016x}.json", id_of_text(&question(problem))))
    }

    fn damaged(&self, problem: &Problem) -> Error {
        let path = self.path(problem);
        let cause =
            format!("{} is damaged; delete it, and that problem is solved again", path.display());
        Error::new(ErrorKind::Damaged, cause).about(&path)
    }

    /// The kept answer, unless more time might improve on it.
    pub fn recall(&self, problem: &Problem) -> Result<Option<Proof>> {
        let answer = match sealed::read::<Answer>(&self.path(problem)) {
            Ok(Some(answer)) if answer.question == question(problem) => answer,
            Ok(_) => return Ok(None),
            Err(error) if error.kind() == ErrorKind::Damaged => return Err(self.damaged(problem)),
            Err(error) => return Err(error),
        };
        let has_more_time = |spent: f64| {
            problem
                .terms
                .time
                .is_none_or(|time| time > Duration::from_secs_f64(spent.clamp(0.0, 1e9)))
        };
        if answer.gave_up_after.is_some_and(has_more_time) {
            return Ok(None);
        }
        answer.proof(problem).map(Some).ok_or_else(|| self.damaged(problem))
    }

    /// Solves a problem and keeps the answer.
    pub fn solve(&self, context: &Context, problem: &Problem) -> Result<Proof> {
        let mut answer = Answer { question: question(problem), ..Answer::default() };
        let time = problem.terms.time;
        let is_finished = match (problem.stipulation, problem.helped_search()) {
            (Stipulation::Forced(aim, moves), _) => {
                solve_forced(context, problem, aim, moves, &mut answer)?
            }
            (_, None) => false,
            (_, Some(search)) => {
                let solve = || search.solve(context, &problem.position, &problem.first_moves());
                answer.helped =
                    context.within(time, solve)?.map(|play| HelpedAnswer::of(&play.proof));
                answer.helped.is_some()
            }
        };
        answer.gave_up_after = time.filter(|_| !is_finished).map(|time| time.as_secs_f64());
        let disk = Disk::default();
        let path = self.path(problem);
        disk.make_folder(parent(&path))?;
        sealed::replace(&disk, &path, &answer)?;
        answer.proof(problem).ok_or_else(|| self.damaged(problem))
    }
}

/// False if the time ran out.
fn solve_forced(
    context: &Context,
    problem: &Problem,
    aim: Aim,
    moves: u8,
    answer: &mut Answer,
) -> Result<bool> {
    let root = problem.position;
    let time = problem.terms.time;
    let until = problem.terms.until();
    let search = ForcedSearch { root, first_moves: problem.first_moves(), aim, moves, until, time };
    let mut solver = search.solver(context)?;
    let mut solution = Solution::default();
    let finished = context.within(time, || {
        if problem.defender_moves {
            Ok(solve_defence(&solver, &root, moves, &mut solution)?)
        } else {
            Ok(search.run(&mut solver, &mut solution)?)
        }
    })?;
    let spell = |(mv, length)| (root.uci(mv, Castling::Chess960), length);
    answer.keys = solution.keys.into_iter().map(spell).collect();
    answer.unshortened = solution.unshortened.map(spell);
    answer.searched = solution.searched;
    answer.mated_in = solution.mated_in;
    Ok(finished.is_some())
}
