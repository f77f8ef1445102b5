//! The files of one count: its plan, a checksummed subtotal for each unit, and the result.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Tally;
use super::plan::{CountPlan, CountSpec};
use crate::error::{Error, ErrorKind, Result};
use crate::store::Store;
use crate::store::disk::{Disk, names, numbered};
use crate::store::manifest::Root;
use crate::store::sealed::{self, Sealed, decimal};

/// One unit's result: the small file that a machine without the shared disk sends back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subtotal {
    #[serde(with = "decimal")]
    pub plan_id: u64,
    pub round: u32,
    pub unit: u32,
    pub tally: Tally,
}

impl Sealed for Subtotal {
    const KIND: &'static str = "perft subtotal";
}

/// A finished count. Its subtotals stay in their own files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CountResult {
    pub root: Root,
    pub question: CountSpec,
    pub round: u32,
    pub units: u32,
    pub tally: Tally,
}

impl Sealed for CountResult {
    const KIND: &'static str = "perft result";
}

pub struct Ledger<'a> {
    store: &'a Store,
    question: CountSpec,
    pub folder: PathBuf,
}

pub fn subtotal_name(unit: u32) -> String {
    format!("unit-{unit:07}.json")
}

pub fn subtotal_number(name: &str) -> Option<u32> {
    numbered(name, "unit-", ".json")
}

impl<'a> Ledger<'a> {
    pub fn new(store: &'a Store, question: CountSpec) -> Ledger<'a> {
        Ledger { store, question, folder: store.dir.join(question.name()) }
    }

    /// Every count that the store has begun.
    pub fn all(store: &'a Store) -> Vec<Ledger<'a>> {
        let names = names(&store.dir);
        let mut questions: Vec<_> = names.filter_map(|name| CountSpec::from_name(&name)).collect();
        questions.sort_by_key(|question| (question.from_ply, question.depth, question.name()));
        questions.into_iter().map(|question| Ledger::new(store, question)).collect()
    }

    pub fn question(&self) -> CountSpec {
        self.question
    }

    pub fn plan_path(&self) -> PathBuf {
        self.folder.join("plan.json")
    }

    pub fn result_path(&self) -> PathBuf {
        self.folder.join("result.json")
    }

    pub fn subtotal_path(&self, unit: u32) -> PathBuf {
        self.folder.join(subtotal_name(unit))
    }

    /// The plan, unless there is none for the ply as it is now cut.
    pub fn plan(&self) -> Result<Option<CountPlan>> {
        let Some(plan) = sealed::read::<CountPlan>(&self.plan_path())? else { return Ok(None) };
        if plan.question != self.question {
            return Err(foreign(&self.plan_path()));
        }
        let ply = self.store.ply(self.question.from_ply)?;
        Ok(ply.filter(|ply| ply.manifest.id() == plan.ply_id).map(|_| plan))
    }

    pub fn result(&self) -> Result<Option<CountResult>> {
        match sealed::read::<CountResult>(&self.result_path())? {
            Some(found)
                if found.question != self.question || !found.root.same_as(self.store.root()) =>
            {
                Err(foreign(&self.result_path()))
            }
            found => Ok(found),
        }
    }

    pub fn subtotal(&self, plan: &CountPlan, unit: u32) -> Result<Tally> {
        let path = self.subtotal_path(unit);
        let found: Subtotal = sealed::require(&path)?;
        if (found.plan_id, found.round, found.unit) != (plan.id(), plan.round, unit) {
            return Err(foreign(&path));
        }
        Ok(found.tally)
    }

    pub fn sum(&self, plan: &CountPlan) -> Result<Tally> {
        let mut tally = Tally::default();
        (0..plan.units()).try_for_each(|unit| tally.absorb(&self.subtotal(plan, unit)?))?;
        Ok(tally)
    }

    pub fn forget_subtotals(&self, disk: &Disk) -> Result<()> {
        let names = names(&self.folder).filter(|name| subtotal_number(name).is_some());
        names
            .into_iter()
            .try_for_each(|name| disk.discard(&self.folder.join(name), sealed::START))?;
        disk.sync_folder(&self.folder)
    }

    /// Adds up the subtotals, all of which must be there, and records the result.
    pub fn close(&self, disk: &Disk, plan: &CountPlan) -> Result<CountResult> {
        let (root, tally) = (self.store.root().clone(), self.sum(plan)?);
        if let Some(earlier) = self.result()?.filter(|earlier| earlier.tally != tally) {
            let message = format!(
                "the recount gives {} nodes, but {} says {}; suspect this machine's memory, and count on another",
                tally.nodes(),
                self.result_path().display(),
                earlier.tally.nodes()
            );
            return Err(Error::new(ErrorKind::Disagreement, message));
        }
        let finished = CountResult {
            root,
            question: self.question,
            round: plan.round,
            units: plan.units(),
            tally,
        };
        disk.sync_folder(&self.folder)?;
        sealed::replace(disk, &self.result_path(), &finished)?;
        Ok(finished)
    }
}

fn foreign(path: &Path) -> Error {
    Error::damaged(path, "it belongs to another count, unit or store")
}
