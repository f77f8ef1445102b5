//! Counts the lines by which both sides reach a goal together.
//!
//! Each position is counted once for each number of plies, as far as memory allows, and one that
//! cannot reach the goal in time is dropped.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use base::error::Result;
use base::runtime::{Context, SharedUse, WorkerUse, add, lock};
use chess::hash::{QuickMap, entry_bytes};
use chess::reach::may_reach;
use chess::{Move, Position, RawMove};

use super::goal::{End, Goal};
use super::immobile::may_stop_officers;
use super::nets::NetCache;
use crate::continuation::mating_moves;
use crate::last_move::{mates_at_once, must_mate};

/// Threads seldom want the same one.
const MEMO_PARTS: usize = 64;

/// Receives a line, and says whether to go on.
pub type LineVisitor<'a> = &'a mut dyn FnMut(&[Move]) -> Result<bool>;

/// The counts that all threads have found for one goal, by position and plies.
#[derive(Debug)]
pub struct Memo {
    pub goal: Goal,
    parts: Vec<Mutex<QuickMap<(Position, u32), u128>>>,
    max_entries: usize,
}

impl Memo {
    /// It takes three quarters of the memory, and the searches the rest.
    pub fn new(context: &Context, goal: Goal) -> Memo {
        let memory =
            usize::try_from(context.budget.shared(SharedUse::Search)).unwrap_or(usize::MAX);
        // Only one part grows at a time, so the others need no room for two tables.
        let max_entries = memory / MEMO_PARTS / (entry_bytes::<(Position, u32), u128>() * 2 / 3);
        Memo { goal, parts: (0..MEMO_PARTS).map(|_| Mutex::default()).collect(), max_entries }
    }

    #[inline(always)]
    fn part(&self, position: &Position) -> &Mutex<QuickMap<(Position, u32), u128>> {
        &self.parts[(position.us.quick_hash() ^ position.them.quick_hash()) as usize % MEMO_PARTS]
    }

    /// When a part is full, the counts that were cheapest to make go.
    fn insert(&self, position: &Position, plies: u32, count: u128) {
        let mut part = lock(self.part(position));
        if part.len() >= self.max_entries {
            let mut least = 0;
            while part.len() > self.max_entries / 2 {
                least += 1;
                part.retain(|&(_, plies), _| plies > least);
            }
            part.shrink_to_fit();
        }
        part.insert((*position, plies), count);
    }
}

/// One thread's search.
pub struct LineSearch<'a> {
    context: &'a Context,
    memo: &'a Memo,
    nets: NetCache,
}

impl<'a> LineSearch<'a> {
    pub fn new(context: &'a Context, memo: &'a Memo) -> LineSearch<'a> {
        let memory = context.budget.for_worker(WorkerUse::MatingNets);
        let needs_check = !matches!(memo.goal.end, End::Stalemate);
        LineSearch { context, memo, nets: NetCache::new(memory, needs_check) }
    }

    /// The lines of exactly so many plies.
    pub fn count(&mut self, position: &Position, plies: u32) -> Result<u128> {
        self.context.cpu.scalar(
            #[inline(always)]
            || {
                if self.is_hopeless(position, plies) {
                    Ok(0)
                } else {
                    self.count_hopeful(position, plies)
                }
            },
        )
    }

    #[inline(always)]
    fn is_hopeless(&mut self, position: &Position, plies: u32) -> bool {
        let goal = &self.memo.goal;
        match &goal.end {
            End::Mate if plies == 0 => !position.is_checkmate(),
            End::Stalemate if plies == 0 => !position.is_stalemate(),
            End::Diagram(diagram) if plies == 0 => {
                position.without_rights().sides() != diagram.sides()
            }
            End::Position(target) if plies == 0 => position != target,
            End::Diagram(target) | End::Position(target) => !may_reach(position, target, plies),
            End::Selfmate if plies == 1 => !must_mate(position),
            End::Reflexmate if plies > 1 && goal.ends_early(position) => true,
            End::Mate | End::Selfmate | End::Reflexmate => {
                !self.nets.may_trap(&goal.finale(position, plies))
                    || plies == 1 && !mates_at_once(position)
            }
            End::Stalemate => {
                let finale = goal.finale(position, plies);
                !may_stop_officers(&finale) || !self.nets.may_trap(&finale)
            }
        }
    }

    fn count_hopeful(&mut self, position: &Position, plies: u32) -> Result<u128> {
        let goal = &self.memo.goal;
        if plies == goal.forced_plies() {
            return Ok(1);
        }
        let is_kept = plies > 1;
        if is_kept && let Some(&count) = lock(self.memo.part(position)).get(&(*position, plies)) {
            return Ok(count);
        }
        self.context.check()?;
        let mut count = 0;
        self.context.cpu.scalar(
            #[inline(always)]
            || -> Result<()> {
                for mv in position.raw_moves() {
                    if let Some(next) = goal.after(position, mv, plies - 1)
                        && !self.is_hopeless(&next, plies - 1)
                    {
                        add(&mut count, self.count_hopeful(&next, plies - 1)?)?;
                    }
                }
                Ok(())
            },
        )?;
        if is_kept {
            self.memo.insert(position, plies, count);
        }
        Ok(count)
    }

    /// Visits the lines that go on from `line` for `plies` more. False if `visit` returned false.
    pub fn each_line(
        &mut self,
        position: &Position,
        plies: u32,
        line: &mut Vec<Move>,
        visit: LineVisitor,
    ) -> Result<bool> {
        if self.count(position, plies)? == 0 {
            return Ok(true);
        }
        let goal = &self.memo.goal;
        if plies == goal.forced_plies() {
            let mate = mating_moves(position).into_iter().take(plies as usize);
            return visit(&line.iter().copied().chain(mate).collect::<Vec<_>>());
        }
        self.context.check()?;
        for mv in position.raw_moves() {
            let Some(next) = goal.after(position, mv, plies - 1) else { continue };
            line.push(position.to_move(mv));
            let go_on = self.each_line(&next, plies - 1, line, visit)?;
            line.pop();
            if !go_on {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The lines that start with each of some first moves, counted on all threads.
pub fn count_by_first_move(
    context: &Context,
    memo: &Memo,
    root: &Position,
    first_moves: &[RawMove],
    plies: u32,
) -> Result<Vec<u128>> {
    let goal = &memo.goal;
    let mut starts = Vec::new();
    for (index, &mv) in first_moves.iter().enumerate().filter(|_| !goal.ends_early(root)) {
        let left = plies - 1;
        let Some(next) = goal.after(root, mv, left) else { continue };
        if left == goal.forced_plies() {
            starts.push((index, next, left));
            continue;
        }
        if goal.ends_early(&next) {
            continue;
        }
        let later = next.raw_moves().into_iter().filter_map(|mv| goal.after(&next, mv, left - 1));
        starts.extend(later.map(|position| (index, position, left - 1)));
    }
    let next = AtomicUsize::new(0);
    let counts = Mutex::new(vec![0; first_moves.len()]);
    context.on_threads(if plies > 4 { context.workers() } else { 1 }, |_| {
        let mut search = LineSearch::new(context, memo);
        while let Some((index, position, left)) = starts.get(next.fetch_add(1, Relaxed)) {
            let count = search.count(position, *left)?;
            add(&mut lock(&counts)[*index], count)?;
        }
        Ok(())
    })?;
    Ok(std::mem::take(&mut *lock(&counts)))
}
