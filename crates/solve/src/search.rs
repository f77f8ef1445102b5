//! The exhaustive AND/OR search behind forced play.
//!
//! Nothing is pruned by guesswork. The speed comes from the test of the last move, and from order:
//! the attacker tries forcing moves first, and the defender tries what has held before, then checks
//! and captures, which leave the attacker least.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use base::error::{Error, Result};
use base::runtime::{Context, SharedUse, no_threads};
use chess::bitboard::Bitboard;
use chess::checks::Checks;
use chess::{Legal, MoveKind, Position, RawMove};
use rayon::prelude::*;

use super::last_move::mates_at_once;
use super::table::{MateBounds, ProofTable};
use super::{Aim, MAX_MATE_LENGTH};

/// Sub-problems of at least this many moves are offered to idle threads.
const SHARED_FROM: u8 = 3;
/// With at least this many of the attacker's moves left, a defence is made before it is ranked.
const WEIGHED_FROM: u8 = 3;
const STACK_BYTES: usize = 16 << 20;
/// Moves a defence that the table settles to the very front or back of the order.
const SETTLED: i32 = 10_000;
/// A thread adds its counts to the shared ones after this many nodes.
const REPORT_AFTER: u64 = 1 << 12;

/// The search was called off, and has proved nothing.
#[derive(Clone, Copy, Debug)]
pub struct Cancelled;

impl From<Cancelled> for Error {
    fn from(_: Cancelled) -> Error {
        Error::stopped()
    }
}

pub type Proved<T = bool> = Result<T, Cancelled>;

#[derive(Default)]
pub struct Counters {
    pub nodes: AtomicU64,
    /// Probes that the table settled, and those of them that a scout's work did.
    pub hits: AtomicU64,
    pub scout_hits: AtomicU64,
}

/// A team of threads on a table.
pub struct Solver<'a> {
    pub context: &'a Context,
    /// Mate, unless it is changed before the first search.
    pub aim: Aim,
    deadline: Option<Instant>,
    table: Arc<ProofTable>,
    pool: Option<rayon::ThreadPool>,
    is_scout: bool,
    pub counters: Counters,
    /// Set to call off this team's search alone.
    pub cancel: AtomicBool,
    /// The search is cancelled once it has about this many nodes.
    pub max_nodes: u64,
}

impl<'a> Solver<'a> {
    /// The table may grow to what mates of up to `moves` can use.
    pub fn new(context: &'a Context, moves: u8, threads: usize) -> Result<Solver<'a>> {
        Solver::leaving(0, context, moves, threads)
    }

    /// As [`Solver::new`], with some bytes of the memory cap left for other uses.
    pub fn leaving(
        bytes: u64,
        context: &'a Context,
        moves: u8,
        threads: usize,
    ) -> Result<Solver<'a>> {
        let wanted = 1u64 << (7 + 4 * u32::from(moves)).min(50);
        let room = context
            .budget
            .shared(SharedUse::Everything)
            .saturating_sub(bytes + ((context.workers() as u64) << 20));
        Solver::on(context, Arc::new(ProofTable::new(wanted.min(room - room / 8))?), threads, false)
    }

    /// Searches for a while, or with no limit. False if that time has run out.
    pub fn for_at_most(
        &mut self,
        time: Option<Duration>,
        work: impl FnOnce(&Solver) -> Proved<()>,
    ) -> Proved {
        self.deadline = time.map(|time| Instant::now() + time);
        let outcome = work(self);
        self.deadline = None;
        let was_late = self.cancel.swap(false, Relaxed);
        if was_late { Ok(outcome.is_ok()) } else { outcome.map(|()| true) }
    }

    /// A search on this thread. Mates of up to two moves are never shared with others.
    pub fn searcher(&self) -> Search<'_> {
        Search::new(self, None, [[None; 2]; MAX_MATE_LENGTH as usize + 1])
    }

    /// A second team on the same table.
    pub fn scout(&self, threads: usize) -> Result<Solver<'a>> {
        Solver::on(self.context, Arc::clone(&self.table), threads, true)
    }

    fn on(
        context: &'a Context,
        table: Arc<ProofTable>,
        threads: usize,
        is_scout: bool,
    ) -> Result<Solver<'a>> {
        let pool = (threads > 1).then(|| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build()
        });
        let pool = pool.transpose().map_err(no_threads)?;
        Ok(Solver {
            context,
            aim: Aim::Mate,
            deadline: None,
            table,
            pool,
            is_scout,
            counters: Counters::default(),
            cancel: AtomicBool::new(false),
            max_nodes: u64::MAX,
        })
    }

    fn run<T: Send>(&self, work: impl FnOnce(&mut Search) -> T + Send) -> T {
        let search = || work(&mut self.searcher());
        match &self.pool {
            Some(pool) => pool.install(search),
            None => search(),
        }
    }

    /// Whether the side to move mates within `moves`.
    pub fn mates(&self, position: &Position, moves: u8) -> Proved {
        self.run(|search| search.attack(position, moves))
    }

    /// Whether the side to move is mated now, or within `moves` more of the attacker's.
    pub fn loses(&self, position: &Position, moves: u8) -> Proved {
        self.run(|search| search.loses(position, moves))
    }

    /// The length of the shortest mate, if there is one within `moves`.
    pub fn shortest(&self, position: &Position, moves: u8) -> Proved<Option<u8>> {
        for length in self.aim.lengths(0..=moves) {
            if self.mates(position, length)? {
                return Ok(Some(length));
            }
        }
        Ok(None)
    }

    /// Whether the table alone shows that the side to move loses.
    pub fn is_known_to_lose(&self, position: &Position, moves: u8) -> bool {
        let replies = position.raw_moves();
        let settled = |&mv: &RawMove| self.table.probe(&position.apply(mv)).mate_within <= moves;
        !replies.is_empty()
            && replies
                .iter()
                .all(|mv| settled(mv) || moves > 0 && mates_at_once(&position.apply(*mv)))
    }

    pub fn nodes(&self) -> u64 {
        self.counters.nodes.load(Relaxed)
    }
}

/// Calls off the sub-problems of a node once one of them has decided it.
struct Decided<'a> {
    flag: AtomicBool,
    parent: Option<&'a Decided<'a>>,
}

/// The two defences that last worked, by the attacker's moves left.
type Killers = [[Option<RawMove>; 2]; MAX_MATE_LENGTH as usize + 1];

/// One thread's search of one sub-problem.
pub struct Search<'a> {
    solver: &'a Solver<'a>,
    decided: Option<&'a Decided<'a>>,
    killers: Killers,
    /// The moves of all open nodes, each with its place in the order.
    stack: Vec<(i32, RawMove)>,
    /// Not yet added to the solver's counters.
    nodes: u64,
    hits: u64,
    scout_hits: u64,
    stored: usize,
}

impl Drop for Search<'_> {
    fn drop(&mut self) {
        self.report();
    }
}

impl<'a> Search<'a> {
    fn new(
        solver: &'a Solver<'a>,
        decided: Option<&'a Decided<'a>>,
        killers: Killers,
    ) -> Search<'a> {
        Search {
            solver,
            decided,
            killers,
            stack: Vec::with_capacity(256),
            nodes: 0,
            hits: 0,
            scout_hits: 0,
            stored: 0,
        }
    }

    fn report(&mut self) {
        let Counters { nodes, hits, scout_hits } = &self.solver.counters;
        nodes.fetch_add(std::mem::take(&mut self.nodes), Relaxed);
        hits.fetch_add(std::mem::take(&mut self.hits), Relaxed);
        scout_hits.fetch_add(std::mem::take(&mut self.scout_hits), Relaxed);
        self.solver.table.grow_for(std::mem::take(&mut self.stored));
        if self.solver.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            self.solver.cancel.store(true, Relaxed);
        }
    }

    /// For a caller that has looked at positions by itself.
    pub fn count_nodes(&mut self, nodes: usize) -> Proved<()> {
        self.nodes += nodes as u64;
        self.go_on()
    }

    fn go_on(&mut self) -> Proved<()> {
        if self.nodes > REPORT_AFTER {
            self.report();
        }
        let mut chain = std::iter::successors(self.decided, |decided| decided.parent);
        let halted = self.solver.context.check().is_err()
            || self.solver.cancel.load(Relaxed)
            || self.solver.nodes() + self.nodes > self.solver.max_nodes;
        if halted || chain.any(|decided| decided.flag.load(Relaxed)) {
            Err(Cancelled)
        } else {
            Ok(())
        }
    }

    /// Whether the side to move mates within `moves`. Shorter mates are cheap, and are tried first.
    pub fn attack(&mut self, position: &Position, moves: u8) -> Proved {
        self.nodes += 1;
        let table = &self.solver.table;
        let aim = self.solver.aim;
        let cpu = self.solver.context.cpu;
        let at_once = || {
            cpu.scalar(
                #[inline(always)]
                || aim.is_one_move_away(position),
            )
        };
        if aim.ends_with_defence() {
            if position.is_checkmate() {
                return Ok(moves == 0 || !aim.is_exact());
            }
            if aim.compels_attacker(position) {
                return Ok(false);
            }
        }
        if moves <= 1 {
            return Ok(moves == 1 && at_once());
        }
        if aim == Aim::Mate && position.us.all() == position.us.kings() {
            return Ok(false);
        }
        let known = table.probe(position);
        if let Some(mates) = known.settles(aim, moves) {
            self.hits += 1;
            self.scout_hits += u64::from(known.by_scout);
            return Ok(mates);
        }
        self.go_on()?;
        let mut proved = MateBounds { by_scout: self.solver.is_scout, ..known };
        let least = if aim.is_exact() { moves } else { known.none_within + 1 };
        for length in least..=moves {
            let mates = if length == 1 { at_once() } else { self.try_attacks(position, length)? };
            if mates {
                proved.mate_within = length;
                break;
            }
            proved.none_within = length;
        }
        table.store(position, proved);
        self.stored += 1;
        Ok(proved.settles(aim, moves) == Some(true))
    }

    fn try_attacks(&mut self, position: &Position, moves: u8) -> Proved {
        let start = self.stack.len();
        self.solver.context.cpu.scalar(
            #[inline(always)]
            || {
                let checks = Checks::new(position);
                Legal::new(position).each(
                    #[inline(always)]
                    |mv| {
                        let quiet = checks.targets(mv.from) & mv.to.bit() == 0;
                        let place = if moves == 2 {
                            quiet.into()
                        } else {
                            position.apply(mv).count_moves() as i32
                        };
                        self.stack.push((place, mv));
                    },
                );
            },
        );
        let found = self.any(start, moves > SHARED_FROM, 1, |search, mv| {
            search.loses(&position.apply(mv), moves - 1)
        })?;
        Ok(found.is_some())
    }

    /// Whether the side to move is mated now, or within `moves` more of the attacker's.
    pub fn loses(&mut self, position: &Position, moves: u8) -> Proved {
        self.nodes += 1;
        let aim = self.solver.aim;
        if moves == 0 {
            return Ok(aim.is_reached(position));
        }
        if aim.compels_defender(position) {
            return Ok(true);
        }
        let cpu = self.solver.context.cpu;
        let saves =
            |search: &mut Search, mv: RawMove| Ok(!search.attack(&position.apply(mv), moves)?);
        let killers = self.killers[usize::from(moves)];
        let mut tried = [None; 2];
        // Further from the end, a cheap defence is worth more than a quick one.
        for (index, killer) in killers.into_iter().enumerate().filter(|_| moves == 1) {
            let is_playable = |&mv: &RawMove| {
                cpu.scalar(
                    #[inline(always)]
                    || mv.kind == MoveKind::Ordinary && Legal::has_ordinary(position, mv),
                )
            };
            tried[index] = killer.filter(is_playable);
            if tried[index].map_or(Ok(false), |mv| saves(self, mv))? {
                self.killers[usize::from(moves)].swap(0, index);
                return Ok(false);
            }
        }
        let start = self.stack.len();
        cpu.scalar(
            #[inline(always)]
            || self.order_defences(position, moves),
        );
        if self.stack.len() == start {
            return Ok(!aim.is_exact() && aim.is_reached(position));
        }
        let defence = self.any(start, moves >= SHARED_FROM, 2, |search, mv| {
            Ok(!tried.contains(&Some(mv)) && saves(search, mv)?)
        })?;
        if defence.is_some() && defence != killers[0] {
            self.killers[usize::from(moves)] = [defence, killers[0]];
        }
        Ok(defence.is_none())
    }

    #[inline(always)]
    fn order_defences(&mut self, position: &Position, moves: u8) {
        let checks = Checks::new(position);
        let [killer, _] = self.killers[usize::from(moves)];
        let them = &position.them;
        let table = &self.solver.table;
        let start = self.stack.len();
        Legal::new(position).each(
            #[inline(always)]
            |mv| {
                let on = |men: Bitboard, worth: i32| if men & mv.to.bit() != 0 { worth } else { 0 };
                let taken = on(them.all(), 6)
                    + on(them.diagonal(), 8)
                    + on(them.straight(), 12)
                    + on(them.knights(), 7);
                let promise =
                    taken + on(checks.targets(mv.from), 14) + 16 * i32::from(Some(mv) == killer);
                let flees = mv.from == position.us.king();
                self.stack.push((-promise - 3 * i32::from(flees || mv.promotion().is_some()), mv));
            },
        );
        if moves < WEIGHED_FROM {
            return;
        }
        for &(_, mv) in &self.stack[start..] {
            table.fetch(&position.apply(mv));
        }
        for (place, mv) in &mut self.stack[start..] {
            let next = position.apply(*mv);
            let known = table.probe(&next);
            match known.settles(self.solver.aim, moves) {
                Some(true) => *place += SETTLED,
                Some(false) => {
                    *place -= SETTLED;
                    break;
                }
                // The attacker's freedom is the cost of proving a defence; the king's, its chance.
                None => {
                    let has_held = known.none_within + 1 == moves;
                    *place +=
                        next.count_moves() as i32 - 4 * flights(&next) - 30 * i32::from(has_held);
                }
            }
        }
    }

    /// Takes the moves from `start` off the stack, and returns one for which `holds`. If `shared`,
    /// all but the first `alone` are sub-problems that idle threads may take over.
    fn any(
        &mut self,
        start: usize,
        shared: bool,
        alone: usize,
        holds: impl Fn(&mut Search, RawMove) -> Proved + Sync,
    ) -> Proved<Option<RawMove>> {
        self.stack[start..].sort_by_key(|&(place, _)| place);
        let end = self.stack.len();
        let split = if shared && self.solver.pool.is_some() { end.min(start + alone) } else { end };
        let mut found = Ok(None);
        for index in start..split {
            let mv = self.stack[index].1;
            found = holds(self, mv).map(|holds| holds.then_some(mv));
            if !matches!(found, Ok(None)) {
                break;
            }
        }
        if matches!(found, Ok(None)) && split < end {
            let decided = Decided { flag: AtomicBool::new(false), parent: self.decided };
            let solver = self.solver;
            let killers = self.killers;
            let halted = AtomicBool::new(false);
            let begin = || Search::new(solver, Some(&decided), killers);
            let tried = self.stack[split..].par_iter().with_max_len(4).map_init(
                begin,
                |search, &(_, mv)| {
                    let outcome = holds(search, mv).inspect_err(|_| halted.store(true, Relaxed));
                    decided.flag.fetch_or(!matches!(outcome, Ok(false)), Relaxed);
                    matches!(outcome, Ok(true)).then_some(mv)
                },
            );
            found = match tried.find_map_any(|found| found) {
                None if halted.load(Relaxed) => Err(Cancelled),
                found => Ok(found),
            };
        }
        self.stack.truncate(start);
        found
    }
}

/// The squares that the waiting king could step to, were it his turn.
#[inline(always)]
fn flights(position: &Position) -> i32 {
    Legal::new(&position.passed()).king_targets.count_ones() as i32
}
