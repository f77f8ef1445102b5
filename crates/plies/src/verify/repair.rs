//! Rebuilds the files that verifying found damaged, and nothing else.

use std::path::Path;

use base::error::{Error, ErrorKind, Result};
use base::fs::disk::{Disk, names, parent};
use base::fs::lock::{Access, Lock};
use base::fs::sealed;
use base::message::{Message, Remedy};
use base::runtime::{Budget, Context};
use base::{MAX_PLY, job};
use store::shard::{MAGIC, is_shard_name};
use store::{FinishedPly, MANIFEST, Writer};

use super::check::{Verification, open_for_checking};
use crate::enumerate::overlay::Overlay;
use crate::enumerate::plan::ShufflePlan;
use crate::enumerate::ply_files::{FORMATIONS, PLAN, PlyPlan};
use crate::enumerate::ply_step::{Output, PlyStep};
use crate::enumerate::{Goal, PlanHints, Roots, Source};
use crate::perft::files::CountFiles;

/// Takes the store for writing, first restoring its manifest from the plies' if need be.
pub fn open_for_repair(dir: &Path, budget: &Budget) -> Result<Writer> {
    let mut findings = Verification::default();
    let store = open_for_checking(dir, &mut findings)?;
    if !findings.damage.is_empty() {
        let path = dir.join(MANIFEST);
        let store = store.ok_or_else(|| {
            let message =
                format!("{} is damaged and no ply is left to restore it from", path.display());
            Error::new(ErrorKind::Damaged, message).with(Remedy::OtherFolder).about(&path)
        })?;
        let _lock = Lock::acquire(dir, Access::Exclusive)?;
        let disk = Disk::default();
        disk.discard(&path, sealed::START)?;
        sealed::replace(&disk, &path, &store.manifest)?;
    }
    let writer = Writer::open(dir, None, budget, Access::Exclusive)?;
    if let Some(last) = writer.store.plies().map_while(Result::ok).last() {
        writer.record_finished(last.number())?;
    }
    Ok(writer)
}

pub fn repair(
    context: &Context,
    writer: &Writer,
    findings: &Verification,
    roots: Option<&dyn Roots>,
) -> Result<()> {
    let files: Vec<&Path> = findings.damage.iter().filter_map(Error::file).collect();
    let within = |folder: &Path| {
        files.iter().copied().filter(|file| parent(file) == folder).collect::<Vec<_>>()
    };
    for ply in 0..=MAX_PLY {
        let damaged = within(&writer.store.ply_folder(ply));
        if !damaged.is_empty() {
            repair_ply(context, writer, ply, &damaged, roots)?;
        }
    }
    for files in CountFiles::all(&writer.store) {
        let damaged = within(&files.folder);
        discard(writer, &damaged)?;
        // Without its plan a result cannot be rechecked, but it is still right, and stays.
        if damaged.iter().any(|file| *file != files.plan_path()) {
            discard(writer, &[&files.result_path()])?;
            let lost = format!("{} has lost units", files.folder.display());
            context.note(Message::from(lost).with(files.spec.remedy()));
        }
    }
    Ok(())
}

fn discard(writer: &Writer, files: &[&Path]) -> Result<()> {
    files.iter().try_for_each(|file| {
        let is_shard = file.extension().is_some_and(|extension| extension == "ups");
        writer.disk.discard(file, if is_shard { MAGIC } else { sealed::START })
    })
}

fn repair_ply(
    context: &Context,
    writer: &Writer,
    number: u32,
    damaged: &[&Path],
    roots: Option<&dyn Roots>,
) -> Result<()> {
    let store = &writer.store;
    let folder = writer.store.ply_folder(number);
    // The formations are counted again when a certificate is next asked for.
    if damaged == [folder.join(FORMATIONS)] {
        return discard(writer, damaged);
    }
    let ply = match store.ply(number) {
        Ok(Some(ply)) if ply.manifest.stored => Some(ply),
        Err(_) => None,
        // Nothing finished rests on these files; the next build makes them again.
        Ok(_) => return discard(writer, damaged),
    };
    if number == 0 && roots.is_none() && store.root().fen.is_none() {
        return Err(Error::input("ply 0 is damaged and came from a file").with(Remedy::SameRoots));
    }
    // A dropped parent has to be built again for the while.
    let dropped: Vec<FinishedPly> =
        store.plies().take(number as usize).flatten().filter(|ply| !ply.manifest.stored).collect();
    let no_weights = match (&ply, PlyPlan::read(store, number)) {
        (Some(ply), _) => !ply.has_weights(),
        (None, Ok(Some(planned))) => planned.plan.layout.no_weights,
        (None, _) => store.plies().take(number as usize).flatten().any(|ply| !ply.has_weights()),
    };
    let goal =
        Goal { roots, hints: PlanHints { no_weights, ..PlanHints::default() }, ..Goal::default() };
    let reach = |ply| Goal { ply, ..goal }.reach(context, writer);
    let parent = number.checked_sub(1).map(reach).transpose()?;

    let was_stored = ply.is_some() || names(&folder).any(|name| is_shard_name(&name));
    let output = if was_stored || number == 0 { Output::Shards } else { Output::Counts };
    discard(writer, damaged)?;
    if let Some(ply) = ply.filter(|_| !folder.join(PLAN).exists()) {
        // The sound shards are kept, so the plan must cut the ply as they do.
        let source = match &parent {
            Some(parent) => Source::Children(vec![parent.clone()]),
            None => Source::Overlay(Overlay::diagrams_of(&ply)),
        };
        let hints = PlanHints { shards: Some(ply.manifest.layout.shards), ..PlanHints::default() };
        let plan = ShufflePlan::make(context, writer, &source, hints)?;
        let units = if parent.is_some() { plan.units } else { 1 };
        let plan = ShufflePlan { layout: ply.manifest.layout.clone(), units, ..plan };
        sealed::replace(
            &writer.disk,
            &folder.join(PLAN),
            &PlyPlan { ply_id: ply.manifest.id(), plan, first_step: None },
        )?;
    }
    job::run(context, &PlyStep { output, ..Goal { ply: number, ..goal }.step(number) }, writer)?;
    dropped.iter().try_for_each(|ply| writer.drop_shards(&store.finished_ply(ply.number())?))
}
