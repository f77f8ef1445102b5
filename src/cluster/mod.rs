//! The phases of a local run, as work units that any scheduler can run on a shared store.
//!
//! A unit only adds files, each under a private name first and then by an atomic link or rename.
//! So it may be killed anywhere, or run twice at once, and needs no lock.

pub mod gather;
pub mod slurm;
mod unit;

use std::path::Path;

pub use unit::run_unit;

use crate::enumerate::Goal;
use crate::enumerate::shuffle::Task;
use crate::error::Result;
use crate::query::status::{Phase as Units, count_phases, ply_phases};
use crate::perft::ledger::Ledger;
use crate::perft::plan::CountSpec;
use crate::solve::collection::Problem;
use crate::store::Store;

/// Plies below this are quicker to build than to schedule, so `prepare` builds them itself.
const FIRST_SHARED_PLY: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Phase {
    /// Commit the ply before, and plan the next step
    Prepare,
    Partition,
    Deduplicate,
    Count,
    Solve,
    /// Commit the last ply or sum the units, and print the result
    Finish,
}

impl Phase {
    pub fn name(self) -> &'static str {
        ["prepare", "partition", "deduplicate", "count", "solve", "finish"][self as usize]
    }
}

pub enum Work {
    /// A build, and then perhaps a count from its last ply.
    Plies {
        goal: Goal<'static>,
        question: Option<CountSpec>,
    },
    Problems {
        problems: Vec<Problem>,
        seconds: Option<f64>,
    },
}

/// A phase, and those of its tasks that still have work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stage {
    pub phase: Phase,
    /// The ply being built; none for the count.
    pub ply: Option<u32>,
    pub tasks: Vec<Task>,
}

struct Stages {
    list: Vec<Stage>,
    tasks: u32,
}

impl Stages {
    fn single(&mut self, phase: Phase, ply: Option<u32>) {
        self.list.push(Stage { phase, ply, tasks: vec![Task::ALL] });
    }

    /// The tasks that own the missing units; all of them if the units are not planned yet.
    fn shared(&mut self, phase: Phase, ply: Option<u32>, missing: Option<&[u32]>) {
        let all = (0..self.tasks).map(|index| Task { index, of: self.tasks });
        let tasks: Vec<Task> = all
            .filter(|task| missing.is_none_or(|units| units.iter().any(|&unit| task.has(unit))))
            .collect();
        self.list.extend((!tasks.is_empty()).then_some(Stage { phase, ply, tasks }));
    }

    /// A step's phases. Tasks own units by number, so they can be submitted before K is known.
    fn step(&mut self, ply: Option<u32>, phases: &[Phase], planned: Option<Vec<Units>>) {
        if planned.is_none() {
            self.single(Phase::Prepare, ply);
        }
        for &phase in phases {
            let missing = |planned: &[Units]| {
                planned.iter().find(|it| it.phase == phase.name()).map(|it| it.missing.clone())
            };
            self.shared(
                phase,
                ply,
                planned.as_deref().map(|planned| missing(planned).unwrap_or_default()).as_deref(),
            );
        }
    }
}

impl Work {
    /// All that is left to do, in order. Empty once the work is finished.
    pub fn stages(&self, dir: &Path, tmp: Option<&Path>, tasks: u32) -> Result<Vec<Stage>> {
        let mut stages = Stages { list: Vec::new(), tasks };
        match self {
            Work::Problems { problems, seconds } => {
                let mut missing = Vec::new();
                for (number, problem) in (0..).zip(problems) {
                    missing.extend(problem.recall(dir, *seconds)?.is_none().then_some(number));
                }
                stages.shared(Phase::Solve, None, Some(&missing));
                if missing.is_empty() {
                    return Ok(Vec::new());
                }
            }
            Work::Plies { goal, question } => {
                let store = Store::find(dir)?;
                let ledger = store
                    .as_ref()
                    .zip(*question)
                    .map(|(store, question)| Ledger::new(store, question));
                let base = store.as_ref().map(|store| goal.base(store)).transpose()?.flatten();
                let next = base.as_ref().map_or(0, |ply| ply.number() + 1);
                let finished = match &ledger {
                    Some(ledger) => ledger.result()?.is_some(),
                    None => next > goal.ply,
                };
                if finished {
                    return Ok(Vec::new());
                }
                for ply in next.max(FIRST_SHARED_PLY)..=goal.ply {
                    let current = store.as_ref().zip(base.as_ref()).filter(|_| ply == next);
                    let planned = current
                        .map(|(store, base)| ply_phases(store, tmp, Some(base), goal.stores(ply)))
                        .transpose()?;
                    stages.step(
                        Some(ply),
                        &[Phase::Partition, Phase::Deduplicate],
                        planned.flatten(),
                    );
                }
                if let Some(question) = question {
                    let current = store.as_ref().zip(ledger.as_ref()).filter(|_| next > goal.ply);
                    let planned = current
                        .map(|(store, ledger)| count_phases(store, tmp, ledger))
                        .transpose()?;
                    let phases = [Phase::Partition, Phase::Count];
                    stages.step(
                        None,
                        &phases[usize::from(!question.may_shuffle())..],
                        planned.flatten(),
                    );
                }
            }
        }
        stages.single(Phase::Finish, None);
        Ok(stages.list)
    }
}
