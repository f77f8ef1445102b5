//! The files of one count: its plan, a checksummed subtotal for each unit, and the result.

use std::path::{Path, PathBuf};

use base::error::{Error, Result};
use base::fs::disk::{Disk, names};
use base::fs::sealed::{self, Sealed, decimal};
use base::job::UnitId;
use base::job::ledger::{Receipt, UnitLedger};
use base::sort::cold_sort;
use serde::{Deserialize, Serialize};
use store::manifest::{Machine, Root};
use store::{StoreFolder, dispute};

use super::Tally;
use super::plan::CountPlan;
use super::spec::{CountSpec, Measure};

/// One unit's result: the small file that a machine without the shared disk sends back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subtotal {
    #[serde(with = "decimal")]
    pub plan_id: u64,
    pub round: u32,
    pub unit: UnitId,
    pub tally: Tally,
}

impl Subtotal {
    pub fn new(plan: &CountPlan, unit: UnitId, tally: Tally) -> Subtotal {
        Subtotal { plan_id: plan.id(), round: plan.round, unit, tally }
    }

    pub fn ledger(folder: &Path) -> UnitLedger<Subtotal> {
        UnitLedger::new(folder, "unit-")
    }
}

impl Receipt for Subtotal {
    type Job = CountPlan;

    fn is_for(&self, plan: &CountPlan, unit: UnitId) -> bool {
        (self.plan_id, self.round, self.unit) == (plan.id(), plan.round, unit)
    }
}

impl Sealed for Subtotal {
    const KIND: &'static str = "perft subtotal";
    /// Version 2 adds the kinds of checks.
    const VERSION: u32 = 2;
}

/// A finished count. Its subtotals stay in their own files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CountResult {
    pub root: Root,
    #[serde(rename = "question")]
    pub spec: CountSpec,
    pub round: u32,
    pub units: u32,
    pub tally: Tally,
    /// The wall time of the run that finished it, and where that was.
    #[serde(default)]
    pub run: Option<(f64, Machine)>,
}

impl Sealed for CountResult {
    const KIND: &'static str = "perft result";
    const VERSION: u32 = Subtotal::VERSION;
}

#[derive(Clone)]
pub struct CountFiles {
    store: StoreFolder,
    pub spec: CountSpec,
    pub folder: PathBuf,
}

impl CountFiles {
    pub fn new(store: &StoreFolder, spec: CountSpec) -> CountFiles {
        CountFiles { store: store.clone(), spec, folder: store.dir.join(spec.name()) }
    }

    /// The count that answers a question. It may have been begun with a certificate or without,
    /// whichever is asked now.
    pub fn answering(store: &StoreFolder, spec: CountSpec) -> Result<CountFiles> {
        let own = CountFiles::new(store, spec);
        let other = match spec.measure {
            Measure::Nodes => CountFiles::new(store, spec.with_classes()),
            Measure::Classes => CountFiles::new(store, spec.without_classes()),
            Measure::Breakdown | Measure::Divide => return Ok(own),
        };
        if !other.folder.exists() || own.result()?.is_some() {
            return Ok(own);
        }
        let will_do = |has_classes: bool| has_classes || spec.measure == Measure::Nodes;
        let is_better = match other.result()? {
            Some(result) => will_do(!result.tally.nodes_by_key.is_empty()),
            None => {
                own.plan()?.is_none()
                    && other.plan()?.is_some_and(|plan| will_do(plan.adds_classes))
            }
        };
        Ok(if is_better { other } else { own })
    }

    /// Every count that the store has begun.
    pub fn all(store: &StoreFolder) -> Vec<CountFiles> {
        let names = names(&store.dir);
        let mut specs: Vec<_> = names.filter_map(|name| CountSpec::from_name(&name)).collect();
        cold_sort(&mut specs, |spec| (spec.from_ply, spec.depth, spec.name()));
        specs.into_iter().map(|spec| CountFiles::new(store, spec)).collect()
    }

    /// Those of them that are no parts.
    pub fn whole(store: &StoreFolder) -> impl Iterator<Item = CountFiles> + use<> {
        CountFiles::all(store).into_iter().filter(|files| files.spec.part.is_none())
    }

    pub fn plan_path(&self) -> PathBuf {
        self.folder.join("plan.json")
    }

    pub fn result_path(&self) -> PathBuf {
        self.folder.join("result.json")
    }

    pub fn subtotals(&self) -> UnitLedger<Subtotal> {
        Subtotal::ledger(&self.folder)
    }

    /// The plan, unless there is none for the ply as it is now cut.
    pub fn plan(&self) -> Result<Option<CountPlan>> {
        let Some(plan) = sealed::read::<CountPlan>(&self.plan_path())? else { return Ok(None) };
        if plan.spec != self.spec {
            return Err(foreign(&self.plan_path()));
        }
        let ply = self.store.ply(self.spec.from_ply)?;
        Ok(ply.filter(|ply| ply.manifest.id() == plan.ply_id).map(|_| plan))
    }

    /// A result that is in doubt is as good as none.
    pub fn result(&self) -> Result<Option<CountResult>> {
        if dispute::is_marked(&self.folder) {
            return Ok(None);
        }
        match sealed::read::<CountResult>(&self.result_path())? {
            Some(found) if found.spec != self.spec || !found.root.same_as(self.store.root()) => {
                Err(foreign(&self.result_path()))
            }
            found => Ok(found),
        }
    }

    pub fn subtotal(&self, plan: &CountPlan, unit: UnitId) -> Result<Tally> {
        let subtotals = self.subtotals();
        let missing = || Error::damaged(&subtotals.path(unit), "it is missing");
        Ok(subtotals.read(plan, unit)?.ok_or_else(missing)?.tally)
    }

    pub fn sum(&self, plan: &CountPlan) -> Result<Tally> {
        let mut tally = Tally::default();
        for unit in UnitId::all(plan.units()) {
            tally.absorb(&self.subtotal(plan, unit)?)?;
        }
        Ok(tally)
    }

    pub fn forget_subtotals(&self, disk: &Disk) -> Result<()> {
        self.subtotals().clear(disk)?;
        disk.sync_folder(&self.folder)
    }

    pub fn forget_all(&self, disk: &Disk) -> Result<()> {
        disk.remove(&self.result_path())?;
        disk.remove(&self.plan_path())?;
        self.forget_subtotals(disk)?;
        dispute::clear(disk, &self.folder)
    }

    /// Adds up the subtotals, all of which must be there, and records the result.
    pub fn close(
        &self,
        disk: &Disk,
        plan: &CountPlan,
        run: Option<(f64, Machine)>,
    ) -> Result<CountResult> {
        dispute::expect_none(&self.folder)?;
        let root = self.store.root().clone();
        let tally = self.sum(plan)?;
        if let Some(earlier) = self.result()?.filter(|earlier| !earlier.tally.agrees_with(&tally)) {
            let cause = format!(
                "one count gives {} nodes and another {}, so suspect this machine's memory",
                earlier.tally.nodes(),
                tally.nodes()
            );
            return Err(dispute::mark(&self.folder, &cause));
        }
        let finished = CountResult {
            root,
            spec: self.spec,
            round: plan.round,
            units: plan.units(),
            tally,
            run,
        };
        disk.sync_folder(&self.folder)?;
        sealed::replace(disk, &self.result_path(), &finished)?;
        Ok(finished)
    }
}

fn foreign(path: &Path) -> Error {
    Error::damaged(path, "it belongs to another count or store")
}
