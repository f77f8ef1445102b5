//! Twin searches on one table. The anchor deepens at the root; the scout works where the user
//! points, and what it proves there is waiting when the anchor arrives.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, PoisonError};

use super::direct::{Solution, Until, solve};
use super::search::Proved;
use super::{MAX_MATE_LENGTH, Solver};
use crate::chess::{RawMove, Position};
use crate::error::Result;
use crate::runtime::{Context, lock};

pub struct Analysis<'a> {
    pub root: Position,
    /// With no limit, the anchor ends at the shortest mate.
    pub limit: Option<u8>,
    pub anchor: Solver<'a>,
    pub scout: Solver<'a>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Clone, Debug, Default)]
pub struct State {
    pub solution: Solution,
    pub anchor_done: bool,
    /// Where the user points.
    pub line: Vec<RawMove>,
    /// For the line's end: the attacker's moves searched there, and whether they mate.
    pub at_end: Option<(u8, bool)>,
    /// How far down the line the scout is now, and to how many moves it searches; `None` if idle.
    pub scouting: Option<(usize, u8)>,
    closed: bool,
}

impl<'a> Analysis<'a> {
    pub fn new(context: &'a Context, root: Position, limit: Option<u8>) -> Result<Analysis<'a>> {
        let threads = context.workers();
        let anchor = Solver::new(context, limit.unwrap_or(MAX_MATE_LENGTH), threads.div_ceil(2))?;
        let scout = anchor.scout(threads / 2)?;
        Ok(Analysis {
            root,
            limit,
            anchor,
            scout,
            state: Mutex::default(),
            changed: Condvar::new(),
        })
    }

    pub fn state(&self) -> State {
        lock(&self.state).clone()
    }

    /// Sends the scout to the end of a line.
    pub fn point(&self, line: Vec<RawMove>) {
        let mut state = lock(&self.state);
        (state.scouting, state.at_end) = ((!line.is_empty()).then_some((line.len(), 0)), None);
        state.line = line;
        self.scout.cancel.store(true, Relaxed);
        self.changed.notify_all();
    }

    /// Keeps both searches going for as long as `steer` runs.
    pub fn run<T>(&self, steer: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            scope.spawn(|| self.hold_the_root());
            scope.spawn(|| self.follow_the_user());
            let result = steer();
            let mut state = lock(&self.state);
            state.closed = true;
            [&self.anchor, &self.scout]
                .iter()
                .for_each(|solver| solver.cancel.store(true, Relaxed));
            self.changed.notify_all();
            result
        })
    }

    fn hold_the_root(&self) {
        let goal = self.limit.map_or((MAX_MATE_LENGTH, Until::Shortest), |limit| (limit, Until::AllKeys));
        let watch = |solution: &Solution| lock(&self.state).solution = solution.clone();
        let ended = solve(
            &self.anchor,
            &self.root,
            self.root.raw_moves(),
            goal,
            &mut Solution::default(),
            &watch,
        );
        lock(&self.state).anchor_done = ended.is_ok();
    }

    fn follow_the_user(&self) {
        loop {
            let waiting = self.changed.wait_while(lock(&self.state), |state| {
                !state.closed && !self.scout.cancel.load(Relaxed)
            });
            let state = waiting.unwrap_or_else(PoisonError::into_inner);
            if state.closed {
                return;
            }
            self.scout.cancel.store(false, Relaxed);
            let line = state.line.clone();
            drop(state);
            if self.walk_back(&line).is_ok() {
                self.tell(|state| state.scouting = None);
            }
        }
    }

    /// Reports, unless the user has pointed elsewhere meanwhile.
    fn tell(&self, news: impl FnOnce(&mut State)) {
        let mut state = lock(&self.state);
        if !self.scout.cancel.load(Relaxed) {
            news(&mut state);
        }
    }

    /// For each length of mate from the root in turn: from the line's end toward the root, for
    /// as long as the mate holds. Past a refutation, the line is of no use at that length.
    fn walk_back(&self, line: &[RawMove]) -> Proved<()> {
        let mut positions = vec![self.root];
        line.iter().for_each(|&mv| positions.push(positions[positions.len() - 1].apply(mv)));
        for length in 1..=self.limit.unwrap_or(MAX_MATE_LENGTH) {
            let mut holds = true;
            for ply in (1..=line.len()).rev() {
                let used = u8::try_from(ply.div_ceil(2)).unwrap_or(u8::MAX);
                let Some(left) = length.checked_sub(used).filter(|_| holds) else {
                    holds = false;
                    break;
                };
                self.tell(|state| state.scouting = Some((ply, left)));
                let position = &positions[ply];
                holds = if ply % 2 == 0 {
                    self.scout.mates(position, left)?
                } else {
                    self.scout.loses(position, left)?
                };
                if ply == line.len() {
                    self.tell(|state| {
                        state.at_end = state.at_end.filter(|end| end.1).or(Some((left, holds)))
                    });
                }
            }
            if holds {
                break;
            }
        }
        Ok(())
    }
}
