//! Jobs: phases of resumable units.
//!
//! All of a job's state is in which files exist. So it can be stopped anywhere, a unit may run
//! twice, and a local run and cluster tasks can take over from each other. The local runner,
//! `status` and the cluster know a job only by the two traits here.

pub mod ledger;
mod run;
mod seconds;
pub mod spill;

use std::fmt;
use std::path::Path;
use std::time::Instant;

use crate::error::{Error, Result};
use crate::runtime::Context;

pub use run::{run, run_phase, run_planned};
pub use seconds::Seconds;

/// A part of a job. Its units can run in any order, once the phase before is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// Finishes the jobs before, and plans this one.
    Prepare,
    /// Sends positions toward their shards.
    Partition,
    /// Merges each shard of a ply that is not stored, and sends its children toward theirs.
    Expand,
    /// Merges the positions of each shard.
    Deduplicate,
    /// Counts move sequences.
    Count,
    /// Goes through a stored ply, to confirm a result.
    Check,
    /// Solves problems.
    Solve,
    /// Commits a ply, or sums up the units.
    Finish,
}

impl Phase {
    /// Every phase, in order.
    pub const ALL: &[Phase] = &[
        Phase::Prepare,
        Phase::Partition,
        Phase::Expand,
        Phase::Deduplicate,
        Phase::Count,
        Phase::Check,
        Phase::Solve,
        Phase::Finish,
    ];

    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Phase::Prepare => "prepare",
            Phase::Partition => "partition",
            Phase::Expand => "expand",
            Phase::Deduplicate => "deduplicate",
            Phase::Count => "count",
            Phase::Check => "check",
            Phase::Solve => "solve",
            Phase::Finish => "finish",
        }
    }
}

/// A unit's number within its phase.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(transparent)]
pub struct UnitId(pub u32);

impl UnitId {
    /// The first `count` units.
    #[doc(hidden)]
    pub fn all(count: u32) -> impl DoubleEndedIterator<Item = UnitId> + Clone {
        (0..count).map(UnitId)
    }
}

impl fmt::Display for UnitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Which of a phase's units one process takes: those whose number is its index, modulo the
/// number of tasks. It displays and parses as `I/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Task {
    pub(crate) index: u32,
    pub(crate) of: u32,
}

impl Task {
    /// Every unit.
    pub const ALL: Task = Task { index: 0, of: 1 };

    /// The tasks of a phase that is split `of` ways.
    pub fn all(of: u32) -> impl Iterator<Item = Task> {
        (0..of).map(move |index| Task { index, of })
    }

    /// Which task this is, from 0.
    pub fn index(self) -> u32 {
        self.index
    }

    /// The number of tasks.
    pub fn of(self) -> u32 {
        self.of
    }

    #[doc(hidden)]
    pub fn has(self, unit: UnitId) -> bool {
        unit.0 % self.of == self.index
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.of)
    }
}

impl serde::Serialize for Task {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Task {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Task, D::Error> {
        crate::fs::sealed::decimal::deserialize(deserializer)
    }
}

impl std::str::FromStr for Task {
    type Err = Error;

    fn from_str(text: &str) -> Result<Task> {
        match text.split_once('/').map(|(index, of)| (index.parse(), of.parse())) {
            Some((Ok(index), Ok(of))) if index < of => Ok(Task { index, of }),
            _ => Err(Error::input("expected I/N with I from 0 to N - 1")),
        }
    }
}

/// How far one phase of a job is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PhaseState {
    /// Which phase.
    pub phase: Phase,
    /// The number of its units.
    pub units: u32,
    /// Those that are not done, in order.
    pub missing: Vec<UnitId>,
    /// In a run of several passes: those of them that the current pass still lacks.
    #[doc(hidden)]
    pub missing_in_pass: Option<Vec<UnitId>>,
}

impl PhaseState {
    #[doc(hidden)]
    pub fn new(phase: Phase, units: u32, is_done: impl Fn(UnitId) -> bool) -> PhaseState {
        let missing = UnitId::all(units).filter(|&unit| !is_done(unit)).collect();
        PhaseState { phase, units, missing, missing_in_pass: None }
    }

    /// The number of units that are done.
    pub fn done(&self) -> u32 {
        self.units - self.missing.len() as u32
    }
}

/// Which job of a chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// The one that builds this ply.
    Builds(u32),
    /// The one that examines this ply.
    Examines(u32),
    /// The one that gives the result.
    Whole,
}

impl Subject {
    /// The ply that the job builds or examines.
    pub fn ply(self) -> Option<u32> {
        match self {
            Subject::Builds(ply) | Subject::Examines(ply) => Some(ply),
            Subject::Whole => None,
        }
    }
}

pub enum JobState {
    Unplanned,
    Planned(Vec<PhaseState>),
    Finished,
}

/// Where a job's files are.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub dir: &'a Path,
    pub tmp: Option<&'a Path>,
    /// For a forecast: see [`Options::assume_max_disk`](crate::options::Options::assume_max_disk).
    pub assumes_max_disk: bool,
}

/// What is to be done. `Site` is what the job needs in order to write: a store's writer, say.
pub trait Job<Site: ?Sized> {
    fn title(&self) -> String;

    /// What cluster units tell it by, from the other jobs of a chain.
    fn subject(&self) -> Subject {
        Subject::Whole
    }

    /// The phases with units that it may turn out to have.
    fn phases(&self) -> &'static [Phase];

    /// False if it is quicker to run than to schedule.
    fn is_worth_sharing(&self) -> bool {
        true
    }

    /// False if a cluster's `finish` should refuse to run units that the tasks have left out.
    fn may_finish_alone(&self) -> bool {
        true
    }

    /// What the files say. It writes nothing and takes no lock.
    fn state(&self, place: Place) -> Result<JobState>;

    /// Takes up the job's plan, making one if there is none.
    fn plan<'a>(&'a self, context: &'a Context, site: &'a Site)
    -> Result<Box<dyn PlannedJob + 'a>>;
}

/// What a job has taken in the run that finishes it.
#[derive(Clone, Copy, Default)]
pub struct Effort {
    pub seconds: Seconds,
    pub passes: u32,
    /// Whether an earlier run has done some of the work.
    pub is_resumed: bool,
}

impl Effort {
    /// Does some work of a phase, and notes its time.
    pub fn time<T>(&mut self, phase: Phase, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let outcome = work();
        let seconds = match phase {
            Phase::Partition | Phase::Expand => &mut self.seconds.partition,
            _ => &mut self.seconds.deduplicate,
        };
        *seconds += start.elapsed().as_secs_f64();
        outcome
    }
}

/// A job whose units are fixed.
pub trait PlannedJob: Sync {
    fn phases(&self) -> Vec<Phase>;

    /// The units of a phase that have yet to run.
    fn missing(&self, phase: Phase) -> Result<Vec<UnitId>>;

    /// The share of the whole job that is done.
    fn share_done(&self) -> f64;

    fn run_unit(&self, phase: Phase, unit: UnitId) -> Result<()>;

    /// Makes the result visible, once no unit is missing.
    fn finish(&self, effort: Effort) -> Result<()>;

    /// False if a unit uses all threads by itself.
    fn has_parallel_units(&self) -> bool {
        true
    }

    /// Runs all missing units in this process. A job with spill takes them in passes.
    fn run_alone(&self, context: &Context, effort: &mut Effort) -> Result<()> {
        effort.passes += 1;
        let mut phases = self.phases().into_iter();
        phases
            .try_for_each(|phase| effort.time(phase, || run_phase(context, self, phase, Task::ALL)))
    }

    /// Frees what no unit needs any more.
    fn tidy(&self) -> Result<()> {
        Ok(())
    }
}
