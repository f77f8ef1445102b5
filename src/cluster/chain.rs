//! Any chain of jobs, as stages of tasks.

use std::time::Duration;

use base::error::{Error, ErrorKind, Result};
use base::job::{self, Effort, Job, JobState, Phase, PhaseState, Place, Subject, Task};
use base::message::Remedy;
use base::runtime::Context;

/// A worker that finishes a job removes its spill, perhaps under our feet. Trying again then finds
/// the job done. Real failures come back every time.
const MAX_ATTEMPTS: u32 = 8;

/// Jobs of which each needs the one before.
pub type Chain<'a, Site> = Vec<Box<dyn Job<Site> + 'a>>;

/// One phase of one job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// The phase.
    pub phase: Phase,
    /// The job.
    pub subject: Subject,
}

/// A step, and those of its tasks that still have work. They can all run at once.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stage {
    /// What the tasks run.
    pub step: Step,
    /// The tasks, in order. There is at least one.
    pub tasks: Vec<Task>,
}

/// All that is left to do, in order. Tasks own units by number, so the stages of a job can be
/// submitted before it is planned.
pub fn stages<Site: ?Sized>(chain: &Chain<Site>, place: Place, tasks: u32) -> Result<Vec<Stage>> {
    let alone = |phase, subject| Stage { step: Step { phase, subject }, tasks: vec![Task::ALL] };
    let mut stages = Vec::new();
    let mut is_waiting = false;
    for job in chain {
        let state = if is_waiting { JobState::Unplanned } else { job.state(place)? };
        let planned = match state {
            JobState::Finished => continue,
            JobState::Planned(phases) => Some(phases),
            JobState::Unplanned => None,
        };
        is_waiting = true;
        if !job.is_worth_sharing() {
            continue;
        }
        if planned.is_none() {
            stages.push(alone(Phase::Prepare, job.subject()));
        }
        for &phase in job.phases() {
            let is_busy =
                |&task: &Task| planned.as_ref().is_none_or(|it| has_work(it, phase, task));
            let tasks: Vec<Task> = Task::all(tasks).filter(is_busy).collect();
            if !tasks.is_empty() {
                stages.push(Stage { step: Step { phase, subject: job.subject() }, tasks });
            }
        }
    }
    if is_waiting {
        stages.push(alone(Phase::Finish, Subject::Whole));
    }
    Ok(stages)
}

fn has_work(phases: &[PhaseState], phase: Phase, task: Task) -> bool {
    let mut states = phases.iter().filter(|state| state.phase == phase);
    states.any(|state| state.missing.iter().any(|&unit| task.has(unit)))
}

/// One task of one step. `chain` lists the jobs that are not finished, afresh for each attempt.
pub fn run_task<'a, Site: ?Sized>(
    context: &Context,
    site: &Site,
    chain: impl Fn() -> Result<Chain<'a, Site>>,
    step: Step,
    task: Task,
) -> Result<()> {
    let mut attempts = 0;
    let mut jobs = chain()?;
    loop {
        let error = match attempt(context, site, &jobs, step, task) {
            Err(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::Damaged) => error,
            outcome => return outcome,
        };
        let before = std::mem::replace(&mut jobs, chain()?);
        attempts = if jobs.len() == before.len() { attempts + 1 } else { 0 };
        if attempts == MAX_ATTEMPTS {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(20 << attempts.min(4)));
    }
}

fn attempt<Site: ?Sized>(
    context: &Context,
    site: &Site,
    jobs: &Chain<Site>,
    step: Step,
    task: Task,
) -> Result<()> {
    if step.phase == Phase::Finish {
        return jobs.iter().try_for_each(|job| finish(context, site, &**job));
    }
    let Some(index) = jobs.iter().position(|job| job.subject() == step.subject) else {
        return Ok(());
    };
    let job = &jobs[index];
    if step.phase == Phase::Prepare {
        jobs[..index].iter().try_for_each(|earlier| job::run(context, &**earlier, site))?;
        return job.plan(context, site).map(drop);
    }
    if !job.phases().contains(&step.phase) {
        return Err(Error::input(format!("{} has no phase {}", job.title(), step.phase.name())));
    }
    if let Some(earlier) = jobs[..index].last() {
        let cause = format!("{} is not finished", earlier.title());
        return Err(Error::input(cause).with(Remedy::PhasesInOrder));
    }
    let planned = job.plan(context, site)?;
    if planned.phases().contains(&step.phase) {
        job::run_phase(context, &*planned, step.phase, task)?;
    }
    planned.tidy()
}

fn finish<Site: ?Sized>(context: &Context, site: &Site, job: &dyn Job<Site>) -> Result<()> {
    let planned = job.plan(context, site)?;
    if !job.may_finish_alone()
        && let Some(&last) = planned.phases().last()
        && !planned.missing(last)?.is_empty()
    {
        let cause = format!("some units of {} are not done", job.title());
        return Err(Error::input(cause).with(Remedy::PhasesInOrder));
    }
    job::run_planned(context, &*planned, Effort::default())
}
