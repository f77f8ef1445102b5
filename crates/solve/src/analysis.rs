//! Two searches on one table. The anchor deepens at the root; the scout works where the user
//! points, and what it proves there is waiting when the anchor arrives.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use base::error::Result;
use base::options::Options;
use base::runtime::{Context, MIB, lock};
use chess::{Color, Move, Position, RawMove};

use crate::direct::{MateProof, Solution, Until, solve};
use crate::search::Proved;
use crate::{Aim, MAX_MATE_LENGTH, Solver, check_length};

/// Mates this short are looked for as soon as the scout is pointed.
const AT_A_GLANCE: u8 = 3;

/// Two searches for forced mate that share what they prove. The anchor deepens at the root, and
/// the scout works where it is pointed.
pub struct MateAnalysis<'a> {
    context: &'a Context,
    root: Position,
    /// With no limit, the anchor ends at the shortest mate.
    limit: Option<u8>,
    anchor: Solver<'a>,
    scout: Solver<'a>,
    /// For whoever points the scout.
    glance: Solver<'a>,
    state: Mutex<Shared>,
    changed: Condvar,
}

#[derive(Default)]
struct Shared {
    solution: Solution,
    anchor_done: bool,
    line: Vec<RawMove>,
    at_end: Option<ScoutResult>,
    scouting: Option<(usize, u8)>,
    closed: bool,
}

/// What the scout has proved at the end of its line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScoutResult {
    /// The side that moves at the root mates in this many more moves.
    MateIn(u8),
    /// It is mated in this many more moves.
    MatedIn(u8),
    /// It does not mate within this many more moves.
    NoMateWithin(u8),
}

/// An [`MateAnalysis`] at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MateAnalysisState {
    /// What the anchor has proved. It is complete once the anchor is done.
    pub proof: MateProof,
    /// The length to which the anchor has searched every first move.
    pub searched: u8,
    /// Where the scout is pointed.
    pub line: Vec<Move>,
    /// What is proved at the end of that line.
    pub at_end: Option<ScoutResult>,
    /// How far down the line the scout is now, and to how many moves it searches; `None` if idle.
    pub scouting: Option<(usize, u8)>,
    /// The positions that the anchor has searched.
    pub anchor_nodes: u64,
    /// Those that the scout has.
    pub scout_nodes: u64,
    /// The anchor's nodes when it found its first key.
    pub nodes_to_first_key: Option<u64>,
    /// The anchor's positions that the table settled.
    pub hits: u64,
    /// Those of them that the scout's work settled.
    pub hits_from_scout: u64,
}

impl MateAnalysis<'_> {
    /// Keeps both searches going for as long as `steer` runs, or until `time` is up, and returns
    /// the last state. The scout starts on `line`. With no `limit` of moves, the anchor ends at
    /// the shortest mate.
    ///
    /// # Errors
    ///
    /// `Input`, if the length is out of range. Any other error of `steer`.
    pub fn run(
        root: &Position,
        line: &[Move],
        limit: Option<u8>,
        time: Option<Duration>,
        options: &Options,
        steer: impl FnOnce(&MateAnalysis) -> Result<()>,
    ) -> Result<MateAnalysisState> {
        limit.map_or(Ok(()), check_length)?;
        let context = &options.context()?;
        let threads = context.workers();
        let moves = limit.unwrap_or(MAX_MATE_LENGTH);
        let anchor = Solver::leaving(MIB, context, moves, threads.div_ceil(2))?;
        let analysis = MateAnalysis {
            context,
            root: *root,
            limit,
            scout: anchor.scout(threads / 2)?,
            glance: Solver::new(context, AT_A_GLANCE, 1)?,
            anchor,
            state: Mutex::default(),
            changed: Condvar::new(),
        };
        analysis.point(line)?;
        context.within(time, || {
            std::thread::scope(|scope| {
                scope.spawn(|| analysis.hold_the_root());
                scope.spawn(|| analysis.follow_the_user());
                let steered = steer(&analysis);
                analysis.close();
                steered
            })
        })?;
        Ok(analysis.state())
    }

    /// Fails once the time is up, or the work is to stop. Whoever steers should then return that.
    ///
    /// # Errors
    ///
    /// `Stopped`, in both cases.
    pub fn check(&self) -> Result<()> {
        self.context.check()
    }

    /// What is known now.
    pub fn state(&self) -> MateAnalysisState {
        let state = lock(&self.state);
        let proof = state.solution.proof(&self.root, Aim::Mate, MAX_MATE_LENGTH, Until::AllKeys);
        MateAnalysisState {
            proof: MateProof {
                is_complete: state.anchor_done,
                has_all_keys: state.anchor_done,
                ..proof
            },
            searched: state.solution.searched,
            line: self.root.to_line(&state.line),
            at_end: state.at_end,
            scouting: state.scouting,
            anchor_nodes: self.anchor.nodes(),
            scout_nodes: self.scout.nodes(),
            nodes_to_first_key: state.solution.nodes_to_first_key,
            hits: self.anchor.counters.hits.load(Relaxed),
            hits_from_scout: self.anchor.counters.scout_hits.load(Relaxed),
        }
    }

    /// Sends the scout to the end of a line from the root.
    ///
    /// # Errors
    ///
    /// `Input`, if a move is not legal.
    pub fn point(&self, line: &[Move]) -> Result<()> {
        let line = self.root.to_raw_line(line)?;
        let end = line.iter().fold(self.root, |position, &mv| position.apply(mv));
        let mut at_end = None;
        for moves in (0..=AT_A_GLANCE).rev() {
            if wins(&self.glance, self.root.turn, &end, moves)? {
                at_end = Some(ScoutResult::MateIn(moves));
            } else if wins(&self.glance, !self.root.turn, &end, moves)? {
                at_end = Some(ScoutResult::MatedIn(moves));
            }
        }
        let mut state = lock(&self.state);
        state.scouting = (!line.is_empty()).then_some((line.len(), 0));
        state.at_end = at_end;
        state.line = line;
        self.scout.cancel.store(true, Relaxed);
        self.changed.notify_all();
        Ok(())
    }

    fn close(&self) {
        let mut state = lock(&self.state);
        state.closed = true;
        self.anchor.cancel.store(true, Relaxed);
        self.scout.cancel.store(true, Relaxed);
        self.changed.notify_all();
    }

    fn hold_the_root(&self) {
        let (limit, until) =
            self.limit.map_or((MAX_MATE_LENGTH, Until::Shortest), |limit| (limit, Until::AllKeys));
        let watch = |solution: &Solution| lock(&self.state).solution = solution.clone();
        let ended = solve(
            &self.anchor,
            &self.root,
            self.root.raw_moves(),
            limit,
            until,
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
    fn tell(&self, news: impl FnOnce(&mut Shared)) {
        let mut state = lock(&self.state);
        if !self.scout.cancel.load(Relaxed) {
            news(&mut state);
        }
    }

    /// For each length of mate from the root in turn: from the line's end toward the root, for
    /// as long as the mate holds. Past a refutation, the line is of no use at that length.
    fn walk_back(&self, line: &[RawMove]) -> Proved<()> {
        let mut positions = vec![self.root];
        for (ply, &mv) in line.iter().enumerate() {
            positions.push(positions[ply].apply(mv));
        }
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
                holds = wins(&self.scout, self.root.turn, position, left)?;
                if ply == line.len() {
                    self.tell(|state| {
                        if !matches!(
                            state.at_end,
                            Some(ScoutResult::MateIn(_) | ScoutResult::MatedIn(_))
                        ) {
                            let result =
                                if holds { ScoutResult::MateIn } else { ScoutResult::NoMateWithin };
                            state.at_end = Some(result(left));
                        }
                    });
                }
            }
            if holds || self.is_lost(&positions[line.len()], length, line.len())? {
                break;
            }
        }
        Ok(())
    }

    /// Whether the root's side is mated at the end of the line. That search stays a move behind
    /// the other, and so takes little from it.
    fn is_lost(&self, end: &Position, length: u8, plies: usize) -> Proved {
        let moves = usize::from(length).saturating_sub(plies.div_ceil(2) + 1) as u8;
        let is_lost = wins(&self.scout, !self.root.turn, end, moves)?;
        if is_lost {
            self.tell(|state| state.at_end = Some(ScoutResult::MatedIn(moves)));
        }
        Ok(is_lost)
    }
}

/// Whether a side mates within so many more of its moves, whoever is to move.
fn wins(solver: &Solver, side: Color, position: &Position, moves: u8) -> Proved {
    if position.turn == side {
        solver.mates(position, moves)
    } else {
        solver.loses(position, moves)
    }
}
