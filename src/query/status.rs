//! What a store is in the middle of. It is read from the files, so it needs no running process.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::enumerate::Source;
use crate::enumerate::shuffle::spill_of;
use crate::enumerate::plan::Plan;
use crate::enumerate::step::{PlyPlan, is_merged, spill_name};
use crate::error::Result;
use crate::perft::ledger::Ledger;
use crate::runtime::Snapshot;
use crate::store::disk::Disk;
use crate::store::lock::Lock;
use crate::store::sealed::{self, Sealed};
use crate::store::{Ply, Store};

const HEARTBEAT: &str = "progress.json";

/// What a local run last said of itself. It is advice only, and is ignored if damaged.
#[derive(Serialize, Deserialize)]
struct Heartbeat(Snapshot);

impl Sealed for Heartbeat {
    const KIND: &'static str = "progress report";
}

/// Records a run's progress, or with `None` that it is over. Failing to is harmless.
pub fn beat(dir: &Path, snapshot: Option<Snapshot>) {
    let (disk, path) = (Disk::scratch(), dir.join(HEARTBEAT));
    if sealed::read::<Heartbeat>(&path).is_ok() {
        let _ = match snapshot {
            Some(snapshot) => sealed::replace(&disk, &path, &Heartbeat(snapshot)),
            None => disk.remove(&path),
        };
    }
}

pub struct Status {
    /// The process that is writing, if one is.
    pub holder: Option<String>,
    pub finished_plies: u32,
    pub unfinished: Vec<Unfinished>,
    /// The depth and nodes of each finished count.
    pub counts: Vec<(u32, u128)>,
    pub last_report: Option<Snapshot>,
}

pub struct Unfinished {
    pub title: String,
    pub phases: Vec<Phase>,
}

#[derive(Serialize)]
pub struct Phase {
    pub phase: &'static str,
    pub units: u32,
    pub done: u32,
    pub missing: Vec<u32>,
}

impl Phase {
    fn new(phase: &'static str, units: u32, is_done: impl Fn(u32) -> bool) -> Phase {
        let missing: Vec<u32> = (0..units).filter(|&unit| !is_done(unit)).collect();
        Phase { phase, units, done: units - missing.len() as u32, missing }
    }
}

impl Unfinished {
    pub fn phase(&self) -> &'static str {
        self.phases
            .iter()
            .find(|phase| !phase.missing.is_empty())
            .map_or("commit", |phase| phase.phase)
    }

    pub fn share(&self) -> f64 {
        let shares = self.phases.iter().map(|phase| f64::from(phase.done) / f64::from(phase.units));
        shares.sum::<f64>() / self.phases.len() as f64
    }
}

/// Partitioning is done for a unit once each band has its spill, or no longer needs it.
fn partition(
    store: &Store,
    tmp: Option<&Path>,
    name: &str,
    parent: &Ply,
    plan: &Plan,
    merged: &Phase,
) -> Phase {
    let spill = spill_of(store, &store.spill_folder(tmp), name, &Source::Children(parent), plan);
    let parts = merged.units / plan.layout.shards;
    let mut bands: Vec<u32> =
        merged.missing.iter().map(|unit| spill.band_of(unit / parts)).collect();
    bands.dedup();
    Phase::new("partition", plan.units, |unit| spill.missing(unit, &bands).is_empty())
}

/// The phases of the ply after `parent`, if it is planned. To be `stored`, a count will not do.
pub fn ply_phases(
    store: &Store,
    tmp: Option<&Path>,
    parent: Option<&Ply>,
    stored: bool,
) -> Result<Option<Vec<Phase>>> {
    let ply = parent.map_or(0, |parent| parent.number() + 1);
    let Some(PlyPlan { plan, .. }) = PlyPlan::read(store, ply)? else { return Ok(None) };
    let folder = store.ply_folder(ply);
    let merged =
        Phase::new("deduplicate", plan.layout.shards, |shard| is_merged(&folder, shard, stored));
    let spilled =
        parent.map(|parent| partition(store, tmp, &spill_name(ply), parent, &plan, &merged));
    Ok(Some(spilled.into_iter().chain([merged]).collect()))
}

/// The phases of a count, if it is planned and its current round is not finished.
pub fn count_phases(
    store: &Store,
    tmp: Option<&Path>,
    ledger: &Ledger,
) -> Result<Option<Vec<Phase>>> {
    let (question, result) = (ledger.question(), ledger.result()?);
    let Some(plan) = ledger.plan()?.filter(|plan| result.is_none_or(|it| it.round != plan.round))
    else {
        return Ok(None);
    };
    let (parent, counted) = (
        store.finished_ply(question.from_ply)?,
        Phase::new("count", plan.units(), |unit| ledger.subtotal_path(unit).exists()),
    );
    let spilled =
        plan.ahead.map(|ahead| partition(store, tmp, &question.name(), &parent, &ahead, &counted));
    Ok(Some(spilled.into_iter().chain([counted]).collect()))
}

pub fn status(store: &Store, tmp: Option<&Path>) -> Result<Status> {
    let last = store.plies().try_fold(None, |_, ply| ply.map(Some))?;
    let next = last.as_ref().map_or(0, |ply| ply.number() + 1);
    let building = ply_phases(store, tmp, last.as_ref(), false)?;
    let mut unfinished =
        Vec::from_iter(building.map(|phases| Unfinished { title: format!("ply {next}"), phases }));
    let mut counts = Vec::new();
    for ledger in Ledger::all(store) {
        let depth = ledger.question().from_ply.saturating_add(ledger.question().depth);
        counts.extend(ledger.result()?.map(|result| (depth, result.tally.nodes())));
        let counting = count_phases(store, tmp, &ledger)?;
        unfinished
            .extend(counting.map(|phases| Unfinished { title: format!("perft({depth})"), phases }));
    }

    let holder = Lock::holder(&store.dir);
    let report =
        sealed::read::<Heartbeat>(&store.dir.join(HEARTBEAT)).ok().flatten().map(|beat| beat.0);
    let last_report = report.filter(|report| {
        holder.is_some() || unfinished.iter().any(|job| job.title == report.title)
    });
    Ok(Status { holder, finished_plies: next, unfinished, counts, last_report })
}
