//! Runs a job in this process.

use std::time::Instant;

use super::{Effort, Job, Phase, PlannedJob, Task};
use crate::error::Result;
use crate::runtime::Context;

/// A job with less than this done is as good as new.
const NEGLIGIBLE_SHARE: f64 = 0.01;

/// Runs whatever is missing of a job, and finishes it.
pub fn run<Site: ?Sized>(context: &Context, job: &dyn Job<Site>, site: &Site) -> Result<()> {
    let start = Instant::now();
    let planned = job.plan(context, site)?;
    let mut effort = Effort::default();
    effort.seconds.plan = start.elapsed().as_secs_f64();
    run_planned(context, &*planned, effort)
}

/// Runs a planned job to its end.
pub fn run_planned(context: &Context, job: &dyn PlannedJob, mut effort: Effort) -> Result<()> {
    effort.is_resumed = job.share_done() > NEGLIGIBLE_SHARE;
    job.run_alone(context, &mut effort)?;
    job.tidy()?;
    job.finish(effort)
}

/// Runs a task's missing units of one phase.
pub fn run_phase(
    context: &Context,
    job: &(impl PlannedJob + ?Sized),
    phase: Phase,
    task: Task,
) -> Result<()> {
    let mut units = job.missing(phase)?;
    units.retain(|&unit| task.has(unit));
    context.progress.phase(phase.name(), job.share_done());
    if job.has_parallel_units() {
        context.each(&units, |&unit| job.run_unit(phase, unit))
    } else {
        units.into_iter().try_for_each(|unit| job.run_unit(phase, unit))
    }
}
