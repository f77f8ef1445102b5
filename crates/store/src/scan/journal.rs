//! The files of a scan: its plan, and the sums of each unit that is done.

use std::ops::Range;
use std::path::{Path, PathBuf};

use base::error::Result;
use base::fs::disk::{Disk, names, parent};
use base::fs::lock::{self, Lock};
use base::fs::sealed::{self, Decimal, Sealed, decimal};
use base::id::IdBuilder;
use base::job::ledger::{Receipt, UnitLedger};
use base::job::{Phase, PhaseState, UnitId};
use base::sort::cold_sort;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::question::{KeyedSums, Scan};
use crate::FinishedPly;

const FOLDER_PREFIX: &str = "scan-";
const PLAN: &str = "plan.json";
/// Seconds of one core: a unit is worth starting, and little to lose.
const UNIT_SECONDS: Range<f64> = 0.02..10.0;
/// Units that keep all cores busy.
const WANTED_UNITS: f64 = 64.0;
const MAX_UNITS: u32 = 1 << 16;

#[derive(Clone, Serialize, Deserialize)]
pub struct ScanPlan {
    title: String,
    pub units: u32,
    #[serde(with = "decimal")]
    pub seed: u64,
    /// Set by a cluster, whose tasks must go on finding it finished.
    pub stays: bool,
}

impl Sealed for ScanPlan {
    const KIND: &'static str = "scan plan";

    fn fault(&self) -> Option<&'static str> {
        (!(1..=MAX_UNITS).contains(&self.units)).then_some("its numbers are out of range")
    }
}

impl ScanPlan {
    pub fn new(scan: &dyn Scan, ply: &FinishedPly, stays: bool) -> ScanPlan {
        let seconds = scan.cost() * ply.unique() as f64;
        let units = WANTED_UNITS.min(seconds / UNIT_SECONDS.start).max(seconds / UNIT_SECONDS.end);
        let units = (units.min(ply.unique() as f64) as u32).clamp(1, MAX_UNITS);
        ScanPlan { title: scan.title(), units, seed: fastrand::u32(..).into(), stays }
    }
}

#[derive(Serialize, Deserialize)]
struct UnitSums {
    /// The name of the folder, and the seed of its plan.
    scan: (String, Decimal),
    unit: UnitId,
    sums: Vec<(u64, Decimal)>,
}

impl Sealed for UnitSums {
    const KIND: &'static str = "scan unit";
}

impl Receipt for UnitSums {
    type Job = (String, Decimal);

    fn is_for(&self, scan: &(String, Decimal), unit: UnitId) -> bool {
        self.scan == *scan && self.unit == unit
    }
}

/// The folder of one scan.
pub struct Journal {
    name: String,
    pub folder: PathBuf,
    pub disk: Disk,
}

impl Journal {
    fn named(dir: &Path, name: String) -> Journal {
        Journal { folder: dir.join(&name), name, disk: Disk::default() }
    }

    /// Units are runs of the ply's very bytes, so its checksums are in the name.
    pub fn of(scan: &dyn Scan, ply: &FinishedPly) -> Journal {
        let mut id = IdBuilder::default();
        id.number(xxh3_64(scan.question().as_bytes()));
        for shard in &ply.manifest.shards {
            id.number(shard.checksum);
        }
        Journal::named(parent(&ply.folder), format!("{FOLDER_PREFIX}{:016x}", id.finish()))
    }

    fn ledger(&self) -> UnitLedger<UnitSums> {
        UnitLedger::new(&self.folder, "unit-")
    }

    /// A plan that cannot be read is as good as none.
    pub fn plan(&self) -> Option<ScanPlan> {
        sealed::read(&self.folder.join(PLAN)).ok()?
    }

    pub fn state(&self) -> Option<(String, PhaseState)> {
        let plan = self.plan()?;
        Some((plan.title, self.ledger().state(Phase::Check, plan.units)))
    }

    /// The plan that is there, or else the one offered.
    pub fn take_plan(&self, offer: &ScanPlan) -> Result<ScanPlan> {
        let path = self.folder.join(PLAN);
        self.disk.make_folder(&self.folder)?;
        match sealed::read_or_discard(&self.disk, &path)? {
            Some(plan) => Ok(plan),
            None => sealed::publish(&self.disk, &path, offer),
        }
    }

    pub fn read_unit(&self, plan: &ScanPlan, unit: UnitId) -> Result<Option<KeyedSums>> {
        let found = self.ledger().read_or_discard(&self.disk, &self.stamp(plan), unit)?;
        Ok(found.map(|it| it.sums.into_iter().map(|(key, sum)| (key, sum.0)).collect()))
    }

    pub fn write_unit(&self, plan: &ScanPlan, unit: UnitId, sums: &KeyedSums) -> Result<()> {
        let sums = sums.iter().map(|(&key, &sum)| (key, Decimal(sum))).collect();
        let content = UnitSums { scan: self.stamp(plan), unit, sums };
        self.ledger().write(&self.disk, unit, &content)
    }

    fn stamp(&self, plan: &ScanPlan) -> (String, Decimal) {
        (self.name.clone(), Decimal(plan.seed.into()))
    }

    pub fn remove(&self) -> Result<()> {
        self.disk.remove(&self.folder.join(PLAN))?;
        self.disk.sweep_drafts(&self.folder)?;
        self.ledger().clear(&self.disk)?;
        self.disk.remove(&self.folder.join(lock::NAME))?;
        // It stays if somebody has put a file in it.
        let _ = std::fs::remove_dir(&self.folder);
        Ok(())
    }
}

/// A scan that a store has the folder of.
pub struct ScanStatus {
    pub title: String,
    pub state: PhaseState,
    pub holder: Option<String>,
}

pub fn statuses(dir: &Path) -> Vec<ScanStatus> {
    let mut found = Vec::new();
    for name in names(dir).filter(|name| name.starts_with(FOLDER_PREFIX)) {
        let journal = Journal::named(dir, name);
        if let Some((title, state)) = journal.state() {
            found.push(ScanStatus { title, state, holder: Lock::holder(&journal.folder) });
        }
    }
    cold_sort(&mut found, |scan| scan.title.clone());
    found
}
