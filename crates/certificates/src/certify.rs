//! Counts a ply, or a part of one, by formation.
//!
//! A ply that the store has yet to count is counted there. A finished ply, or a part, is made in a
//! working store, which borrows the last stored ply before it and is then removed.

use base::error::{Error, ErrorKind, Result};
use base::job::Task;
use base::runtime::Context;
use chess::Position;
use store::manifest::Root;
use store::{FinishedPly, StoreFolder, Writer, dispute};

use crate::PlyCertificate;
use plies::enumerate::formations::ByFormation;
use plies::enumerate::part::Part;
use plies::enumerate::ply_files::{PlyFormations, expect_same_totals};
use plies::enumerate::{Ending, Goal, PlanHints};
use plies::perft::working::Working;

pub fn single_root(root: &Root) -> Result<Position> {
    root.position()
        .ok_or_else(|| Error::input("a ply's certificate or part needs a store with one root"))
}

/// The certificate of a ply, if the store has counted it by formation.
pub fn stored(store: &StoreFolder, ply: u32) -> Result<Option<PlyCertificate>> {
    let Some(root) = store.root().position() else { return Ok(None) };
    let formations = match ply {
        0 => Some(ByFormation::of_root(&root)),
        _ => PlyFormations::read(store, ply)?,
    };
    formations.map(|formations| PlyCertificate::new(root, ply, formations)).transpose()
}

/// Reaches a goal, and gives the certificate of its ply.
pub fn certify(context: &Context, writer: &Writer, goal: Goal) -> Result<PlyCertificate> {
    let store = &writer.store;
    single_root(store.root())?;
    if store.ply(goal.ply)?.is_none() || dispute::is_marked(&store.ply_folder(goal.ply)) {
        let ending = if goal.ending == Ending::Stored { Ending::Counted } else { goal.ending };
        Goal { ending, by_formation: true, ..goal }.reach(context, writer)?;
    }
    let ply = goal.reach(context, writer)?;
    certify_finished(context, writer, &ply, goal)
}

/// `goal` says only how the work is done.
pub fn certify_finished(
    context: &Context,
    writer: &Writer,
    ply: &FinishedPly,
    goal: Goal,
) -> Result<PlyCertificate> {
    let store = &writer.store;
    let root = single_root(store.root())?;
    let number = ply.number();
    match stored(store, number) {
        Ok(Some(certificate)) => return Ok(certificate),
        Err(error) if error.kind() != ErrorKind::Damaged => return Err(error),
        _ => {}
    }
    let working = Working::for_ply(number, Task::ALL, &writer.spill);
    let formations = count_in(context, writer, &working, Goal { ply: number, ..goal })?;
    working.remove(&writer.disk)?;
    expect_same_totals(store, ply, formations.total()?)?;
    PlyFormations::write(writer, number, formations.clone())?;
    PlyCertificate::new(root, number, formations)
}

/// The goal of the store itself, for a part of the goal's ply: the ply two before, unless the
/// parent is there.
pub fn goal_before_part<'a>(store: Option<&StoreFolder>, goal: Goal<'a>) -> Result<Goal<'a>> {
    let parent = goal.ply.saturating_sub(1);
    let found = store.map(|store| store.ply(parent)).transpose()?.flatten();
    let ply =
        if found.is_some_and(|it| is_usable(&it)) { parent } else { parent.saturating_sub(1) };
    Ok(Goal { ply, ending: Ending::Stored, ..goal })
}

/// Counts a part of the goal's ply. Its working store stays until the caller has kept the result.
pub fn count_part(
    context: &Context,
    writer: &Writer,
    working: &Working,
    goal: Goal,
    part: &Part,
) -> Result<ByFormation> {
    let root = single_root(writer.store.root())?;
    goal_before_part(Some(&writer.store), goal)?.reach(context, writer)?;
    match goal.ply {
        0 if part.range.has(&root) => Ok(ByFormation::of_root(&root)),
        0 => Ok(ByFormation::default()),
        _ => count_in(context, writer, working, Goal { part: Some(part), ..goal }),
    }
}

/// The goal of a working store. No figure of a certificate needs weights.
pub fn working_goal(goal: Goal) -> Goal {
    Goal {
        ending: if goal.ending == Ending::Stored { Ending::Counted } else { goal.ending },
        keep_last: true,
        by_formation: true,
        hints: PlanHints { no_weights: true, ..goal.hints },
        ..goal
    }
}

fn is_usable(ply: &FinishedPly) -> bool {
    ply.manifest.stored && !dispute::is_marked(&ply.folder)
}

fn count_in(
    context: &Context,
    writer: &Writer,
    working: &Working,
    goal: Goal,
) -> Result<ByFormation> {
    let plies: Vec<FinishedPly> =
        writer.store.plies().take(goal.ply as usize).collect::<Result<_>>()?;
    let base = plies.iter().rfind(|ply| is_usable(ply));
    let base = base.map_or_else(|| writer.store.stored_ply(0), |ply| Ok(ply.clone()))?;
    let count = || {
        let own = Writer::borrowing(&working.branch_folder(0), &base, writer.access, &writer.disk)?;
        working_goal(goal).reach(context, &own)?;
        let lost = || Error::damaged(&own.store.ply_folder(goal.ply), "its formations are missing");
        PlyFormations::read(&own.store, goal.ply)?.ok_or_else(lost)
    };
    count().or_else(|error| working.recover(context, &writer.disk, error).and_then(|()| count()))
}
