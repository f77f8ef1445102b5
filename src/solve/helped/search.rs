//! Counts the lines by which both sides reach a target together.
//!
//! Each position is counted once for each number of plies, as far as memory allows, and one that
//! cannot reach the target in time is dropped.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::nets::NetCache;
use super::reach::may_reach;
use crate::chess::hash::{QuickMap, entry_bytes};
use crate::chess::{Position, RawMove};
use crate::error::{Result};
use crate::runtime::{Context, SharedUse, WorkerUse, add, lock};
use crate::solve::last_move::{mates_at_once};

/// Threads seldom want the same one.
const MEMO_PARTS: usize = 64;

/// Receives a line, and says whether to go on.
pub type LineVisitor<'a> = &'a mut dyn FnMut(&[RawMove]) -> Result<bool>;

#[derive(Clone, Copy, Debug)]
pub enum Target {
    Mate,
    Stalemate,
    /// This placement, with any rights.
    Diagram(Position),
    Position(Position),
}

impl Target {
    #[inline(always)]
    fn is_reached(&self, position: &Position) -> bool {
        match self {
            Target::Mate => position.is_checkmate(),
            Target::Stalemate => position.is_stalemate(),
            Target::Diagram(diagram) => position.without_rights().sides() == diagram.sides(),
            Target::Position(target) => position == target,
        }
    }
}

/// The counts that all threads have found for one target, by position and plies.
#[derive(Debug)]
pub struct Memo {
    target: Target,
    parts: Vec<Mutex<QuickMap<(Position, u32), u128>>>,
    max_entries: usize,
}

impl Memo {
    /// It takes three quarters of the memory, and the searches the rest.
    pub fn new(context: &Context, target: Target) -> Memo {
        let memory =
            usize::try_from(context.budget.shared(SharedUse::Search)).unwrap_or(usize::MAX);
        // Only one part grows at a time, so the others need no room for two tables.
        let max_entries = memory / MEMO_PARTS / (entry_bytes::<(Position, u32), u128>() * 2 / 3);
        Memo { target, parts: (0..MEMO_PARTS).map(|_| Mutex::default()).collect(), max_entries }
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
        LineSearch {
            context,
            memo,
            nets: NetCache::new(context.budget.for_worker(WorkerUse::MatingNets)),
        }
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
        match &self.memo.target {
            target if plies == 0 => !target.is_reached(position),
            Target::Mate if plies == 1 => {
                !self.nets.may_mate(position, 1) || !mates_at_once(position)
            }
            Target::Mate => !self.nets.may_mate(position, plies),
            Target::Stalemate => false,
            Target::Diagram(target) | Target::Position(target) => {
                !may_reach(position, target, plies)
            }
        }
    }

    fn count_hopeful(&mut self, position: &Position, plies: u32) -> Result<u128> {
        if plies == 0 {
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
                    let next = position.apply(mv);
                    if !self.is_hopeless(&next, plies - 1) {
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
        line: &mut Vec<RawMove>,
        visit: LineVisitor,
    ) -> Result<bool> {
        if self.count(position, plies)? == 0 {
            return Ok(true);
        }
        if plies == 0 {
            return visit(line);
        }
        self.context.check()?;
        for mv in position.raw_moves() {
            line.push(mv);
            let go_on = self.each_line(&position.apply(mv), plies - 1, line, visit)?;
            line.pop();
            if !go_on {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The lines that start with each of some first moves, counted on all threads. `plies` is not 0.
pub fn count_by_first_move(
    context: &Context,
    memo: &Memo,
    (root, first_moves): (&Position, &[RawMove]),
    plies: u32,
) -> Result<Vec<u128>> {
    let mut starts = Vec::new();
    for (index, &mv) in first_moves.iter().enumerate() {
        let next = root.apply(mv);
        match plies {
            1 => starts.push((index, next)),
            _ => {
                starts.extend(next.raw_moves().into_iter().map(|reply| (index, next.apply(reply))))
            }
        }
    }
    let next = AtomicUsize::new(0);
    let counts = Mutex::new(vec![0; first_moves.len()]);
    context.on_threads(if plies > 4 { context.workers() } else { 1 }, |_| {
        let mut search = LineSearch::new(context, memo);
        while let Some((index, position)) = starts.get(next.fetch_add(1, Relaxed)) {
            let count = search.count(position, plies.saturating_sub(2))?;
            add(&mut lock(&counts)[*index], count)?;
        }
        Ok(())
    })?;
    Ok(std::mem::take(&mut *lock(&counts)))
}
