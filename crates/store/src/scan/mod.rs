//! Scans: jobs that go through a stored ply, a run of records at a time, and add up what they find.
//!
//! A long scan keeps each unit's sums in a folder of the store, so that it resumes and shows in
//! `status`. A local run then removes that folder: a check that is asked for again is made again.

mod journal;
mod question;

pub use self::question::KeyedSums;
pub use self::question::Scan;
pub use self::question::ScanRun;
use std::sync::Mutex;

pub use journal::statuses;

use base::error::Result;
use base::fs::lock::{Access, Lock};
use base::job::{Effort, Job, JobState, Phase, Place, PlannedJob, Subject, UnitId, run_planned};
use base::runtime::{Context, add, lock};

use self::journal::{Journal, ScanPlan};
use crate::{FinishedPly, StoreFolder, Writer};

/// A scan of fewer seconds writes nothing.
const WORTH_RESUMING: f64 = 1.0;

/// What a scan has found.
pub struct Scanned {
    pub sums: KeyedSums,
    pub seed: u64,
    journal: Option<(Journal, Lock)>,
}

impl Scanned {
    pub fn get(&self, key: u64) -> u128 {
        self.sums.get(&key).copied().unwrap_or(0)
    }

    /// Removes the scan's files. Until then, the same scan is answered from them.
    pub fn close(self) -> Result<()> {
        let Some((journal, lock)) = self.journal else { return Ok(()) };
        drop(lock);
        journal.remove()
    }
}

/// Runs a scan in this process, and writes nothing.
pub fn run_in_memory(context: &Context, scan: &dyn Scan, ply: &FinishedPly) -> Result<Scanned> {
    let plan = ScanPlan::new(scan, ply, false);
    PlannedScan::new(context, scan, ply.clone(), plan, None)?.run(None)
}

/// Whether the store has a scan that was begun and not finished.
pub fn is_stopped(scan: &dyn Scan, ply: &FinishedPly) -> bool {
    Journal::of(scan, ply).state().is_some_and(|(_, state)| !state.missing.is_empty())
}

/// Runs a scan in this process, going on from what a stopped run or a cluster has done.
pub fn run_resumably(context: &Context, scan: &dyn Scan, ply: &FinishedPly) -> Result<Scanned> {
    let journal = Journal::of(scan, ply);
    if scan.cost() * (ply.unique() as f64) < WORTH_RESUMING && !journal.folder.exists() {
        return run_in_memory(context, scan, ply);
    }
    let open = || -> Result<(ScanPlan, Option<Lock>)> {
        // A cluster's files are only ever added to. They need no lock, which its disk may not have.
        if let Some(plan) = journal.plan().filter(|plan| plan.stays) {
            return Ok((plan, None));
        }
        journal.disk.make_folder(&journal.folder)?;
        let lock = Lock::acquire(&journal.folder, Access::Exclusive)?;
        let plan = journal.take_plan(&ScanPlan::new(scan, ply, false))?;
        let lock = (!plan.stays).then_some(lock);
        Ok((plan, lock))
    };
    match open() {
        Ok((plan, lock)) => {
            PlannedScan::new(context, scan, ply.clone(), plan, Some(journal))?.run(lock)
        }
        // A store can be checked when it is read-only, or being checked already.
        Err(error) => {
            context.note(format!("{} will not resume: {}", scan.title(), error.message().text()));
            run_in_memory(context, scan, ply)
        }
    }
}

/// A scan as a cluster runs it.
pub struct ScanJob<'a> {
    pub scan: Box<dyn Scan + 'a>,
    pub ply: u32,
}

impl Job<Writer> for ScanJob<'_> {
    fn title(&self) -> String {
        self.scan.title()
    }

    fn subject(&self) -> Subject {
        Subject::Examines(self.ply)
    }

    fn phases(&self) -> &'static [Phase] {
        &[Phase::Check]
    }

    fn state(&self, place: Place) -> Result<JobState> {
        let Some(store) = StoreFolder::find(place.dir)? else { return Ok(JobState::Unplanned) };
        let ply = store.ply(self.ply)?;
        Ok(match ply.and_then(|ply| Journal::of(&*self.scan, &ply).state()) {
            None => JobState::Unplanned,
            Some((_, state)) if state.missing.is_empty() => JobState::Finished,
            Some((_, state)) => JobState::Planned(vec![state]),
        })
    }

    fn plan<'a>(
        &'a self,
        context: &'a Context,
        writer: &'a Writer,
    ) -> Result<Box<dyn PlannedJob + 'a>> {
        let ply = writer.store.source_ply(self.ply)?;
        ply.expect_weights()?;
        let journal = Journal::of(&*self.scan, &ply);
        let plan = journal.take_plan(&ScanPlan::new(&*self.scan, &ply, true))?;
        Ok(Box::new(PlannedScan::new(context, &*self.scan, ply, plan, Some(journal))?))
    }
}

struct PlannedScan<'a> {
    context: &'a Context,
    scan: &'a dyn Scan,
    ply: FinishedPly,
    plan: ScanPlan,
    journal: Option<Journal>,
    /// As they were when the scan was taken up.
    missing: Vec<UnitId>,
    sums: Mutex<KeyedSums>,
}

impl<'a> PlannedScan<'a> {
    fn new(
        context: &'a Context,
        scan: &'a dyn Scan,
        ply: FinishedPly,
        plan: ScanPlan,
        journal: Option<Journal>,
    ) -> Result<PlannedScan<'a>> {
        context.progress.begin(scan.title(), ply.unique() as f64, "positions");
        let mut sums = KeyedSums::new();
        let mut missing = Vec::new();
        for unit in UnitId::all(plan.units) {
            match journal.as_ref().map_or(Ok(None), |journal| journal.read_unit(&plan, unit))? {
                Some(more) => absorb(&mut sums, &more)?,
                None => missing.push(unit),
            }
        }
        Ok(PlannedScan { context, scan, ply, plan, journal, missing, sums: Mutex::new(sums) })
    }

    /// With a lock, the result has the right to remove the journal.
    fn run(self, journal_lock: Option<Lock>) -> Result<Scanned> {
        run_planned(self.context, &self, Effort::default())?;
        let sums = std::mem::take(&mut *lock(&self.sums));
        Ok(Scanned { sums, seed: self.plan.seed, journal: self.journal.zip(journal_lock) })
    }
}

fn absorb(sums: &mut KeyedSums, more: &KeyedSums) -> Result<()> {
    more.iter().try_for_each(|(&key, &part)| add(sums.entry(key).or_default(), part))
}

impl PlannedJob for PlannedScan<'_> {
    fn phases(&self) -> Vec<Phase> {
        vec![Phase::Check]
    }

    fn missing(&self, _: Phase) -> Result<Vec<UnitId>> {
        Ok(self.missing.clone())
    }

    fn share_done(&self) -> f64 {
        1.0 - self.missing.len() as f64 / f64::from(self.plan.units)
    }

    fn run_unit(&self, _: Phase, unit: UnitId) -> Result<()> {
        let records = self.ply.run(unit.0, self.plan.units);
        let run = ScanRun { context: self.context, seed: self.plan.seed, ply: &self.ply, records };
        let sums = self.scan.sum(&run)?;
        if let Some(journal) = &self.journal {
            journal.write_unit(&self.plan, unit, &sums)?;
        }
        absorb(&mut lock(&self.sums), &sums)
    }

    fn finish(&self, _: Effort) -> Result<()> {
        Ok(())
    }
}
