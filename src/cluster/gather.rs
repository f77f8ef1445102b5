//! For machines with no shared disk: units that yield a result file, and summing those files.

use std::path::{Path, PathBuf};

use base::error::{Error, ErrorKind, Result};
use base::fs::disk::Disk;
use base::fs::lock::Access;
use base::fs::sealed;
use base::job::{Task, UnitId};
use base::message::Remedy;
use base::options::Options;
use plies::perft::files::{CountFiles, Subtotal};
use plies::perft::plan::CountPlan;
use plies::perft::unit::count_alone;
use plies::perft::{Measure, Tally};
use store::shard::shard_path;
use store::{MANIFEST, StoreFolder, Writer};

use crate::api::{Count, Counted};

fn plan_of(counted: &CountFiles) -> Result<CountPlan> {
    counted.plan()?.ok_or_else(|| {
        let path = counted.plan_path();
        Error::input(format!(
            "there is no {}; run the `prepare` unit, and copy the files that its tasks read",
            path.display()
        ))
    })
}

fn own_units(counted: &CountFiles, task: Task) -> Result<(CountPlan, Vec<UnitId>)> {
    let plan = plan_of(counted)?;
    if plan.ahead.is_some() || plan.merges_every_ply || plan.spec.measure == Measure::Divide {
        return Err(Error::input("these units need the shared spill").with(Remedy::Standalone));
    }
    let units = UnitId::all(plan.units()).filter(|&unit| task.has(unit)).collect();
    Ok((plan, units))
}

fn open_store(count: &Count, dir: &Path, options: &Options) -> Result<StoreFolder> {
    count.origin.open(&options.context()?)?.open_store(dir)
}

/// The files that a task of a standalone count reads, relative to the store.
///
/// # Errors
///
/// `Input`, if the count is not planned, or is not standalone.
pub fn files(
    count: &Count,
    dir: impl AsRef<Path>,
    task: Task,
    options: &Options,
) -> Result<Vec<PathBuf>> {
    let store = &open_store(count, dir.as_ref(), options)?;
    let counted = CountFiles::answering(store, count.spec()?)?;
    let folder = store.ply_folder(counted.spec.from_ply);
    let (plan, units) = own_units(&counted, task)?;
    let mut files = vec![store.dir.join(MANIFEST), folder.join(MANIFEST), counted.plan_path()];
    files.extend(units.iter().map(|&unit| shard_path(&folder, plan.shard_of(unit))));
    files.dedup();
    Ok(files.iter().map(|file| file.strip_prefix(&store.dir).unwrap_or(file).to_owned()).collect())
}

/// Counts a task of a standalone count into the folder `out`, and writes nothing to the store.
///
/// # Errors
///
/// `Input`, if the count is not planned or not standalone, or `out` holds another count's results.
/// `Damaged` or `Newer`, for a file of the store.
pub fn count_into(
    count: &Count,
    dir: impl AsRef<Path>,
    task: Task,
    out: impl AsRef<Path>,
    options: &Options,
) -> Result<()> {
    let out = out.as_ref();
    let store = open_store(count, dir.as_ref(), options)?;
    let (plan, units) = own_units(&CountFiles::answering(&store, count.spec()?)?, task)?;
    let ply = store.stored_ply(plan.spec.from_ply)?;
    let context = options.context()?;
    let disk = Disk::default();
    disk.make_folder(out)?;
    context.each(&units, |&unit| {
        let path = Subtotal::ledger(out).path(unit);
        match sealed::read::<Subtotal>(&path)? {
            Some(found) if found == Subtotal::new(&plan, unit, found.tally.clone()) => Ok(()),
            Some(_) => {
                let cause = format!("{} is another count's result", path.display());
                Err(Error::input(cause).with(Remedy::OtherFolder))
            }
            None => {
                let tally = count_alone(&context, &ply, &plan, unit)?;
                sealed::draft(&disk, &path, &Subtotal::new(&plan, unit, tally))?.publish()
            }
        }
    })?;
    disk.sync_folder(out)
}

/// A count that was put together from result files.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sum {
    /// The result.
    pub counted: Counted,
    /// Units that came more than once, with the same subtotal.
    pub duplicates: Vec<UnitId>,
}

/// Adds up the store's subtotals and those in `paths`, which are files or folders. Nothing is
/// taken into the store unless every unit is there, and all copies agree.
///
/// # Errors
///
/// `Disagreement`, if a unit is missing or two copies differ. `Damaged`, for a file that is no
/// result of this count.
pub fn sum(
    count: &Count,
    dir: impl AsRef<Path>,
    paths: &[PathBuf],
    options: &Options,
) -> Result<Sum> {
    let store = open_store(count, dir.as_ref(), options)?;
    let writer =
        Writer::open(&store.dir, Some(store.root()), &options.budget()?, Access::Exclusive)?;
    let counted = CountFiles::answering(&writer.store, count.spec()?)?;
    let plan = plan_of(&counted)?;
    let mut files = Vec::new();
    for path in [&counted.folder].into_iter().chain(paths) {
        if path.is_dir() {
            files.extend(Subtotal::ledger(path).files());
        } else {
            files.push(path.clone());
        }
    }

    let mut first: Vec<Option<&Path>> = vec![None; plan.units() as usize];
    let mut duplicates = Vec::new();
    for file in &files {
        let (unit, tally) = read_result(&plan, file)?;
        let Some(earlier) = first[unit.0 as usize] else {
            first[unit.0 as usize] = Some(file);
            continue;
        };
        if !read_result(&plan, earlier)?.1.agrees_with(&tally) {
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
        let count = missing.len();
        let some = &missing[..missing.len().min(16)];
        let message = format!(
            "{count} of {} units are missing, among them {some:?}; run those and sum again",
            first.len()
        );
        return Err(Error::new(ErrorKind::Disagreement, message));
    }
    for file in first.into_iter().flatten().filter(|file| !file.starts_with(&counted.folder)) {
        let (unit, tally) = read_result(&plan, file)?;
        sealed::draft(
            &writer.disk,
            &counted.subtotals().path(unit),
            &Subtotal::new(&plan, unit, tally),
        )?
        .publish()?;
    }
    duplicates.sort_unstable();
    duplicates.dedup();
    let result = counted.close(&writer.disk, &plan, None)?;
    Ok(Sum { counted: Counted::new(count.spec()?, &result, false), duplicates })
}

fn read_result(plan: &CountPlan, file: &Path) -> Result<(UnitId, Tally)> {
    let refuse = |cause: &str| {
        Error::new(ErrorKind::Damaged, format!("{} {cause}", file.display())).about(file)
    };
    match sealed::read::<Subtotal>(file) {
        Ok(Some(found)) if found.plan_id == plan.id() && found.unit.0 < plan.units() => {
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
