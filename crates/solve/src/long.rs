//! Forced play under a limit of time, or for any key: a proof first, and a shorter one afterwards.

use std::time::Duration;

use base::error::Result;
use base::runtime::{Context, SharedUse};
use chess::{Position, RawMove};

use super::direct::{Solution, Until, solve};
use super::proof_number::ProofSearch;
use super::replay::Replay;
use super::search::Proved;
use super::{Aim, Solver};

/// What the exhaustive search gets first, over all threads, if any key will do. It settles short mates.
const HEAD_START: Duration = Duration::from_millis(20);
/// Otherwise it gets this part of the time first, and the search for a proof as much after it.
const TIME_SHARE: u32 = 12;

/// One search of forced play.
pub struct ForcedSearch {
    pub root: Position,
    pub first_moves: Vec<RawMove>,
    pub aim: Aim,
    pub moves: u8,
    pub until: Until,
    /// What the caller will allow in all.
    pub time: Option<Duration>,
}

impl ForcedSearch {
    /// The memory that the search for a proof gets, if there is one.
    fn proof_memory(&self, context: &Context) -> u64 {
        match self.until {
            _ if self.aim != Aim::Mate => 0,
            Until::AnyKey => context.budget.shared(SharedUse::Search),
            _ if self.time.is_some() => context.budget.shared(SharedUse::SecondSearch),
            _ => 0,
        }
    }

    pub fn solver<'a>(&self, context: &'a Context) -> Result<Solver<'a>> {
        let left = self.proof_memory(context);
        let mut solver = Solver::leaving(left, context, self.moves, context.workers())?;
        solver.aim = self.aim;
        Ok(solver)
    }

    pub fn run(&self, solver: &mut Solver, solution: &mut Solution) -> Proved<()> {
        if self.proof_memory(solver.context) > 0 {
            let share =
                self.time.map(|time| time / TIME_SHARE).filter(|_| self.until != Until::AnyKey);
            let first = share.unwrap_or(HEAD_START / solver.context.workers() as u32);
            if solver.for_at_most(Some(first), |it| self.exhaust(it, solution))? {
                return Ok(());
            }
            if solution.keys.is_empty() {
                solver.for_at_most(share, |it| self.prove(it, solution))?;
            }
            if self.until == Until::AnyKey && solution.unshortened.is_some() {
                return Ok(());
            }
        }
        self.exhaust(solver, solution)
    }

    fn exhaust(&self, solver: &Solver, solution: &mut Solution) -> Proved<()> {
        solve(
            solver,
            &self.root,
            self.first_moves.clone(),
            self.moves,
            self.until,
            solution,
            &|_| (),
        )
    }

    /// Finds a mate, and unless any will do, ever shorter ones.
    fn prove(&self, solver: &Solver, solution: &mut Solution) -> Proved<()> {
        let memory = usize::try_from(self.proof_memory(solver.context)).unwrap_or(usize::MAX);
        let search = ProofSearch::new(solver, memory / 8 * 7);
        let mut moves = self.moves;
        while moves > solution.searched.max(2) {
            let Some(key) = search.find_key(&self.root, moves, &self.first_moves)? else { break };
            let mut prover = search.prover();
            let mut advisor = |position: &Position, left| prover.advise(position, left);
            let mut replay = Replay::new(&mut advisor, memory / 8);
            let Some(length) = replay.after(&self.root, key, moves)? else { break };
            solution.unshortened = Some((key, length));
            solution.line = vec![key];
            solution.line = replay.main_line(&self.root, key, length)?;
            if self.until == Until::AnyKey {
                break;
            }
            moves = length - 1;
        }
        Ok(())
    }
}
