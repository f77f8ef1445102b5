//! What has been proved of problems, kept as one small file for each.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Solver;
use super::direct::{Solution, Until, solve, solve_defence};
use super::problems::Problem;
use crate::chess::Castling;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::Context;
use crate::store::disk::{Disk, parent};
use crate::store::id::id_of_text;
use crate::store::sealed::{self, Sealed};

/// The question, in full, and what was proved of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Answer {
    question: String,
    keys: Vec<(String, u8)>,
    searched: u8,
    /// The time limit in seconds, if it ran out.
    gave_up_after: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mated_in: Option<u8>,
}

impl Sealed for Answer {
    const KIND: &'static str = "solver answer";
}

pub struct Answers<'a> {
    pub dir: &'a Path,
    /// For each problem.
    pub time: Option<Duration>,
}

fn question(problem: &Problem) -> String {
    let Problem { position, moves, .. } = problem;
    match problem.first_move {
        _ if problem.defender_moves => format!("mated within {moves} in {position}"),
        Some(mv) => {
            let first_move = position.uci(mv, Castling::Chess960);
            format!("mate within {moves} with {first_move} in {position}")
        }
        None => format!("mate within {moves} in {position}"),
    }
}

impl Answers<'_> {
    fn path(&self, question: &str) -> PathBuf {
        self.dir.join("solved").join(format!("{:016x}.json", id_of_text(question)))
    }

    /// The kept answer, unless more time might improve on it.
    pub fn recall(&self, problem: &Problem) -> Result<Option<Solution>> {
        let question = question(problem);
        let path = self.path(&question);
        let damaged = || {
            let message = format!(
                "{} is damaged; delete it, and that problem is solved again",
                path.display()
            );
            Error::new(ErrorKind::Damaged, message).about(&path)
        };
        let answer = match sealed::read::<Answer>(&path) {
            Ok(Some(answer)) if answer.question == question => answer,
            Ok(_) => return Ok(None),
            Err(error) if error.kind() == ErrorKind::Damaged => return Err(damaged()),
            Err(error) => return Err(error),
        };
        let has_more_time = |spent: f64| {
            self.time.is_none_or(|time| time > Duration::from_secs_f64(spent.clamp(0.0, 1e9)))
        };
        if answer.gave_up_after.is_some_and(has_more_time) {
            return Ok(None);
        }
        let mut solution = Solution {
            searched: answer.searched,
            mated_in: answer.mated_in,
            ..Solution::default()
        };
        for (uci, length) in answer.keys {
            match problem.position.find_raw_move(uci.as_bytes()) {
                Ok(mv) if length > 0 => solution.keys.push((mv, length)),
                _ => return Err(damaged()),
            }
        }
        Ok(Some(solution))
    }

    /// Solves a problem and keeps the answer.
    pub fn solve(&self, context: &Context, problem: &Problem) -> Result<Solution> {
        let Problem { position, moves, .. } = problem;
        let solver = Solver::new(context, *moves, context.workers())?;
        let mut solution = Solution::default();
        let finished = context.within(self.time, || {
            if problem.defender_moves {
                return Ok(solve_defence(&solver, position, *moves, &mut solution)?);
            }
            let first_moves =
                problem.first_move.map_or_else(|| position.raw_moves(), |mv| vec![mv]);
            Ok(solve(
                &solver,
                position,
                first_moves,
                (*moves, Until::AllKeys),
                &mut solution,
                &|_| (),
            )?)
        })?;
        let spell = |&(mv, length)| (position.uci(mv, Castling::Chess960), length);
        let answer = Answer {
            question: question(problem),
            keys: solution.keys.iter().map(spell).collect(),
            searched: solution.searched,
            gave_up_after: self.time.filter(|_| finished.is_none()).map(|time| time.as_secs_f64()),
            mated_in: solution.mated_in,
        };
        let disk = Disk::default();
        let path = self.path(&answer.question);
        disk.make_folder(parent(&path))?;
        sealed::replace(&disk, &path, &answer)?;
        Ok(solution)
    }
}
