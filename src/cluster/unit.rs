//! Runs one task of one phase.

use super::Phase;
use crate::enumerate::Goal;
use crate::enumerate::shuffle::{Job, Task};
use crate::error::{Error, ErrorKind, Result};
use crate::perft::ledger::Ledger;
use crate::perft::plan::CountSpec;
use crate::perft::stored::Count;
use crate::runtime::Context;
use crate::store::{Ply, Writer};

/// A twin that finishes a step removes its spill, perhaps under our feet. Trying again then finds
/// the step done. Real failures come back every time.
const ATTEMPTS: u32 = 8;

/// `ply` is the ply being built; with none, the unit belongs to the count or ends the build.
pub fn run_unit(
    context: &Context,
    writer: &Writer,
    (goal, question): (&Goal, Option<CountSpec>),
    (phase, ply): (Phase, Option<u32>),
    task: Task,
) -> Result<()> {
    let finished = || writer.store.plies().count();
    let (mut attempts, mut before) = (0, finished());
    loop {
        let outcome = match (ply, question) {
            (Some(ply), _) => build_unit(context, writer, goal, phase, ply, task),
            (None, Some(question)) => count_unit(context, writer, goal, question, phase, task),
            (None, None) if phase == Phase::Finish => goal.reach(context, writer).map(drop),
            (None, None) => Err(Error::input("this phase of a build needs --at PLY")),
        };
        attempts =
            if std::mem::replace(&mut before, finished()) == before { attempts + 1 } else { 0 };
        match outcome {
            Err(error)
                if matches!(error.kind(), ErrorKind::Io | ErrorKind::Damaged)
                    && attempts < ATTEMPTS =>
            {
                std::thread::sleep(std::time::Duration::from_millis(20 << attempts.min(4)));
            }
            outcome => return outcome,
        }
    }
}

fn too_early(what: &str) -> Error {
    Error::input(format!("{what}; run the units of `cluster plan` in its order, or submit again"))
}

/// Only `prepare` and `finish` may commit a ply, or build one alone.
fn source(context: &Context, writer: &Writer, goal: &Goal, phase: Phase, ply: u32) -> Result<Ply> {
    if matches!(phase, Phase::Prepare | Phase::Finish) {
        return Goal { ply, count_only: false, ..*goal }.reach(context, writer);
    }
    writer
        .store
        .ply(ply)?
        .filter(|ply| ply.manifest.stored)
        .ok_or_else(|| too_early(&format!("ply {ply} is not finished")))
}

fn build_unit(
    context: &Context,
    writer: &Writer,
    goal: &Goal,
    phase: Phase,
    ply: u32,
    task: Task,
) -> Result<()> {
    if !(1..=goal.ply).contains(&ply)
        || !matches!(phase, Phase::Prepare | Phase::Partition | Phase::Deduplicate)
    {
        return Err(Error::input(
            "--at takes a ply of the build, in the phases prepare, partition and deduplicate",
        ));
    }
    if goal.base(&writer.store)?.is_some_and(|base| base.number() >= ply) {
        return Ok(());
    }
    let parent = source(context, writer, goal, phase, ply - 1)?;
    goal.with_step(context, writer, Some(&parent), |step, _| {
        shuffle(&step.job(), writer, phase, task)
    })
}

fn count_unit(
    context: &Context,
    writer: &Writer,
    goal: &Goal,
    question: CountSpec,
    phase: Phase,
    task: Task,
) -> Result<()> {
    if Ledger::new(&writer.store, question).result()?.is_some() {
        return Ok(());
    }
    let ply = source(context, writer, goal, phase, question.from_ply)?;
    let count = Count::open(context, writer, &ply, question, goal.hints, false)?;
    match (phase, count.job()) {
        (Phase::Finish, _) if !count.pending().is_empty() => {
            Err(too_early("some units are not counted"))
        }
        (Phase::Finish, _) => count.run().map(drop),
        (Phase::Prepare | Phase::Partition | Phase::Count, Some(job)) => {
            shuffle(&job, writer, phase, task)
        }
        (Phase::Count, None) => count.count(task),
        (Phase::Prepare | Phase::Partition, None) => Ok(()),
        _ => Err(Error::input("a count has the phases prepare, partition, count and finish")),
    }
}

fn shuffle(job: &Job, writer: &Writer, phase: Phase, task: Task) -> Result<()> {
    let bands = job.pending_bands();
    match phase {
        Phase::Prepare => return Ok(()),
        Phase::Partition => job.partition(&bands, task)?,
        _ => job.merge(&bands, task)?,
    }
    // A slow twin may have written spill that nobody needs any more.
    if job.pending_bands().is_empty() { job.spill.remove_all(&writer.disk) } else { Ok(()) }
}
