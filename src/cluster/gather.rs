//! For machines with no shared disk: units that yield a result file, and summing those files.

use std::path::{Path, PathBuf};

use crate::enumerate::shuffle::Task;
use crate::error::{Error, ErrorKind, Result};
use crate::perft::Tally;
use crate::perft::ledger::{CountResult, Ledger, Subtotal, subtotal_name, subtotal_number};
use crate::perft::plan::{CountPlan, CountSpec};
use crate::perft::stored::count_alone;
use crate::runtime::Context;
use crate::store::disk::{Disk, names};
use crate::store::shard::shard_path;
use crate::store::{MANIFEST, Store, Writer, sealed};

fn plan_of(ledger: &Ledger) -> Result<CountPlan> {
    ledger.plan()?.ok_or_else(|| {
        let path = ledger.plan_path();
        Error::input(format!(
            "there is no {}; run the `prepare` unit, and copy what `cluster files` lists",
            path.display()
        ))
    })
}

fn own_units(ledger: &Ledger, task: Task) -> Result<(CountPlan, Vec<u32>)> {
    let plan = plan_of(ledger)?;
    if plan.ahead.is_some() {
        return Err(Error::input(
            "these units need the shared spill; plan the count with --standalone",
        ));
    }
    let units = (0..plan.units()).filter(|&unit| task.has(unit)).collect();
    Ok((plan, units))
}

/// The files that a task reads, relative to the store.
pub fn files(store: &Store, question: CountSpec, task: Task) -> Result<Vec<PathBuf>> {
    let (ledger, folder) = (Ledger::new(store, question), store.ply_folder(question.from_ply));
    let (plan, units) = own_units(&ledger, task)?;
    let mut files = vec![store.dir.join(MANIFEST), folder.join(MANIFEST), ledger.plan_path()];
    files.extend(units.iter().map(|&unit| shard_path(&folder, plan.unit(unit).shard)));
    files.dedup();
    Ok(files.iter().map(|file| file.strip_prefix(&store.dir).unwrap_or(file).to_owned()).collect())
}

/// Counts a task's units into `out`, and writes nothing to the store.
pub fn count_into(
    context: &Context,
    store: &Store,
    question: CountSpec,
    task: Task,
    out: &Path,
) -> Result<()> {
    let (plan, units) = own_units(&Ledger::new(store, question), task)?;
    let (ply, disk) = (store.stored_ply(question.from_ply)?, Disk::default());
    disk.make_folder(out)?;
    context.each(&units, |&number| {
        let (unit, path) = (plan.unit(number), out.join(subtotal_name(number)));
        match sealed::read::<Subtotal>(&path)? {
            Some(found) if found == Subtotal::new(&plan, unit, found.tally) => Ok(()),
            Some(_) => Err(Error::input(format!(
                "{} is another count's result; use another --out",
                path.display()
            ))),
            None => sealed::draft(
                &disk,
                &path,
                &Subtotal::new(&plan, unit, count_alone(context, &ply, &plan, unit)?),
            )?
            .publish(),
        }
    })?;
    disk.sync_folder(out)
}

pub struct Sum {
    pub finished: CountResult,
    /// Units that came more than once, with the same subtotal.
    pub duplicates: Vec<u32>,
}

/// Adds up the store's subtotals and those in `paths`, which are files or folders. Nothing is
/// taken into the store unless every unit is there, and all copies agree.
pub fn sum(writer: &Writer, question: CountSpec, paths: &[PathBuf]) -> Result<Sum> {
    let ledger = Ledger::new(&writer.store, question);
    let plan = plan_of(&ledger)?;
    let mut files = Vec::new();
    for path in [&ledger.folder].into_iter().chain(paths) {
        if path.is_dir() {
            files.extend(
                names(path)
                    .filter(|name| subtotal_number(name).is_some())
                    .map(|name| path.join(name)),
            );
        } else {
            files.push(path.clone());
        }
    }

    let mut first: Vec<Option<&Path>> = vec![None; plan.units() as usize];
    let mut duplicates = Vec::new();
    for file in &files {
        let (unit, tally) = read_result(&plan, file)?;
        let Some(earlier) = first[unit as usize] else {
            first[unit as usize] = Some(file);
            continue;
        };
        if read_result(&plan, earlier)?.1 != tally {
            let message = format!(
                "{} and {} disagree on unit {unit}; count it again on a third machine",
                earlier.display(),
                file.display()
            );
            return Err(Error::new(ErrorKind::Disagreement, message));
        }
        duplicates.push(unit);
    }
    let missing: Vec<usize> = (0..first.len()).filter(|&unit| first[unit].is_none()).collect();
    if !missing.is_empty() {
        let (count, some) = (missing.len(), &missing[..missing.len().min(16)]);
        let message = format!(
            "{count} of {} units are missing, among them {some:?}; run those and sum again",
            first.len()
        );
        return Err(Error::new(ErrorKind::Disagreement, message));
    }
    for file in first.into_iter().flatten().filter(|file| !file.starts_with(&ledger.folder)) {
        let (unit, tally) = read_result(&plan, file)?;
        sealed::draft(
            &writer.disk,
            &ledger.subtotal_path(unit),
            &Subtotal::new(&plan, plan.unit(unit), tally),
        )?
        .publish()?;
    }
    duplicates.sort_unstable();
    duplicates.dedup();
    Ok(Sum { finished: ledger.close(&writer.disk, &plan)?, duplicates })
}

fn read_result(plan: &CountPlan, file: &Path) -> Result<(u32, Tally)> {
    let refuse = |cause: &str| {
        Error::new(ErrorKind::Damaged, format!("{} {cause}", file.display())).about(file)
    };
    match sealed::read::<Subtotal>(file) {
        Ok(Some(found)) if found.plan_id == plan.id() && found.unit < plan.units() => {
            Ok((found.unit, found.tally))
        }
        Ok(Some(_)) => Err(refuse("is the result of another count; leave it out")),
        Ok(None) => Err(Error::input(format!("there is no file {}", file.display()))),
        Err(error) if error.kind() == ErrorKind::Damaged => {
            Err(refuse("is damaged or is no result; copy or count it again"))
        }
        Err(error) => Err(error),
    }
}
