//! Counts the lines by which both sides reach a goal together.
//!
//! Each position is counted once for each number of plies, as far as memory allows, and one that
//! cannot reach the goal in time is dropped.

use std::sync::Mutex;

use base::error::Result;
use base::runtime::{Context, SharedUse, WorkerUse, add, lock};
use chess::hash::{QuickMap, entry_bytes};
use chess::{Move, Position, RawMove};

use super::goal::{End, Goal};
use super::immobile::may_stop_officers;
use super::nets::NetCache;
use super::pictures::{Pictures, Shortlist, Step};
use super::turns::Deadline;
use crate::continuation::mating_moves;
use crate::last_move::{mates_at_once, must_mate};

/// Threads seldom want the same one.
const MEMO_PARTS: usize = 64;
/// With fewer plies than this, a count is made sooner than it is looked up.
const KEPT_FROM: u32 = 2;

/// Receives a line, and says whether to go on.
pub type LineVisitor<'a> = &'a mut dyn FnMut(&[Move]) -> Result<bool>;

/// The counts that all threads have found for one goal, by position and plies.
#[derive(Debug)]
pub struct Memo {
    pub goal: Goal,
    /// A count stops at this many lines.
    pub most: u128,
    parts: Vec<Mutex<QuickMap<(Position, u32), u128>>>,
    max_entries: usize,
}

impl Memo {
    pub fn new(context: &Context, goal: Goal) -> Memo {
        let memory =
            usize::try_from(context.budget.shared(SharedUse::LineCounts)).unwrap_or(usize::MAX);
        // Only one part grows at a time, so the others need no room for two tables.
        let max_entries = memory / MEMO_PARTS / (entry_bytes::<(Position, u32), u128>() * 2 / 3);
        let parts = (0..MEMO_PARTS).map(|_| Mutex::default()).collect();
        Memo { goal, most: u128::MAX, parts, max_entries }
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
    shortlist: Option<Shortlist<'a>>,
    deadline: Deadline,
}

impl<'a> LineSearch<'a> {
    pub fn new(context: &'a Context, memo: &'a Memo) -> LineSearch<'a> {
        let memory = context.budget.for_worker(WorkerUse::MatingNets);
        let needs_check = !matches!(memo.goal.end, End::Stalemate);
        let nets = NetCache::new(memory, needs_check);
        LineSearch { context, memo, nets, shortlist: None, deadline: Deadline::default() }
    }

    /// With pictures, it must start from their diagram, with so many plies.
    pub(super) fn toward(self, pictures: Option<&'a Pictures>, plies: u32) -> LineSearch<'a> {
        let moves = self.memo.goal.moves_left(plies);
        LineSearch { shortlist: pictures.map(|it| Shortlist::new(it, moves)), ..self }
    }

    pub(super) fn until(self, deadline: Deadline) -> LineSearch<'a> {
        LineSearch { deadline, ..self }
    }

    /// The lines of exactly so many plies.
    pub fn count(&mut self, position: &Position, plies: u32) -> Result<u128> {
        if self.is_hopeless(position, plies) {
            return Ok(0);
        }
        self.known(position, plies).map_or_else(|| self.count_anew(position, plies), Ok)
    }

    /// The lines that start with a move, and have `left` plies after it.
    pub(super) fn count_after(
        &mut self,
        position: &Position,
        mv: RawMove,
        left: u32,
    ) -> Result<u128> {
        let mut count = 0;
        self.go_into(position, mv, left, &mut |search, next| {
            count = search.count(next, left)?;
            Ok(true)
        })?;
        Ok(count)
    }

    /// Makes a move for as long as `work` lasts, and gives its answer. True if the move is hopeless.
    pub(super) fn go_into(
        &mut self,
        position: &Position,
        mv: RawMove,
        left: u32,
        work: &mut dyn FnMut(&mut LineSearch<'a>, &Position) -> Result<bool>,
    ) -> Result<bool> {
        match self.try_move(position, mv, left) {
            Some((next, step)) => self.with_step(step, |search| work(search, &next)),
            None => Ok(true),
        }
    }

    /// The position after a move, unless it is hopeless.
    #[inline(always)]
    fn try_move(
        &mut self,
        position: &Position,
        mv: RawMove,
        left: u32,
    ) -> Option<(Position, Option<Step<'a>>)> {
        let goal = &self.memo.goal;
        let step = match &self.shortlist {
            Some(shortlist) => Some(shortlist.try_move(position, mv, goal.moves_left(left))?),
            None => None,
        };
        let next = goal.after(position, mv, left)?;
        (!self.is_hopeless(&next, left)).then_some((next, step))
    }

    #[inline(always)]
    fn with_step<T>(&mut self, step: Option<Step>, work: impl FnOnce(&mut Self) -> T) -> T {
        let made = self.shortlist.as_mut().zip(step.as_ref()).map(|(list, step)| list.make(step));
        let outcome = work(self);
        if let (Some(shortlist), Some(step), Some(before)) = (&mut self.shortlist, &step, made) {
            shortlist.take_back(step, before);
        }
        outcome
    }

    /// The test is long, and so is not copied into each caller.
    #[inline(never)]
    fn is_hopeless(&mut self, position: &Position, plies: u32) -> bool {
        self.context.cpu.scalar(
            #[inline(always)]
            || self.cannot_end_in(position, plies),
        )
    }

    #[inline(always)]
    fn cannot_end_in(&mut self, position: &Position, plies: u32) -> bool {
        let goal = &self.memo.goal;
        match &goal.end {
            End::Mate if plies == 0 => !position.is_checkmate(),
            End::Stalemate if plies == 0 => !position.is_stalemate(),
            End::Diagram(diagram) if plies == 0 => {
                position.without_rights().sides() != diagram.sides()
            }
            End::Position(target) if plies == 0 => position != target,
            End::Diagram(target) | End::Position(target) => {
                !goal.may_reach(position, target, plies)
            }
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

    /// The count of a position that is not hopeless, if it needs no search.
    #[inline(always)]
    fn known(&self, position: &Position, plies: u32) -> Option<u128> {
        match plies {
            _ if plies == self.memo.goal.forced_plies() => Some(1),
            ..KEPT_FROM => None,
            _ => lock(self.memo.part(position)).get(&(*position, plies)).copied(),
        }
    }

    fn count_anew(&mut self, position: &Position, plies: u32) -> Result<u128> {
        if plies > KEPT_FROM {
            self.deadline.check(self.context)?;
        }
        let mut count = 0;
        self.context.cpu.scalar(
            #[inline(always)]
            || -> Result<()> {
                for mv in position.raw_moves() {
                    let Some((next, step)) = self.try_move(position, mv, plies - 1) else {
                        continue;
                    };
                    let more = match self.known(&next, plies - 1) {
                        Some(known) => known,
                        None => {
                            self.with_step(step, |search| search.count_anew(&next, plies - 1))?
                        }
                    };
                    add(&mut count, more)?;
                    if count >= self.memo.most {
                        break;
                    }
                }
                Ok(())
            },
        )?;
        if plies >= KEPT_FROM {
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
            if !self.each_line_after(position, mv, plies - 1, line, visit)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The same, for the lines that start with a move, and have `left` plies after it.
    pub(super) fn each_line_after(
        &mut self,
        position: &Position,
        mv: RawMove,
        left: u32,
        line: &mut Vec<Move>,
        visit: LineVisitor,
    ) -> Result<bool> {
        line.push(position.to_move(mv));
        let go_on =
            self.go_into(position, mv, left, &mut |it, next| it.each_line(next, left, line, visit));
        line.pop();
        go_on
    }
}
