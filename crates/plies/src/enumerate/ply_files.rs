//! The small files of a ply in the making: its plan, and the counts of shards that are not stored.

use std::path::Path;

use base::error::{Error, Result};
use base::fs::sealed::{self, Sealed, decimal};
use base::job::UnitId;
use base::job::ledger::{Receipt, UnitLedger};
use serde::{Deserialize, Serialize};
use store::layout::Layout;
use store::manifest::Root;
use store::{FinishedPly, StoreFolder, Writer, dispute};
use tiles::Totals;

use super::formations::{ByFormation, PlyCounts};
use super::plan::ShufflePlan;

pub const PLAN: &str = "plan.json";

/// Stays beside the finished ply, so that no late worker can plan it another way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlyPlan {
    #[serde(with = "decimal")]
    pub ply_id: u64,
    pub plan: ShufflePlan,
    /// For a ply whose parents are not stored: how they are made again. Their shards are the units
    /// of `plan`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_step: Option<ShufflePlan>,
}

impl Sealed for PlyPlan {
    const KIND: &'static str = "ply plan";
    const VERSION: u32 = Layout::VERSION;

    fn fault(&self) -> Option<&'static str> {
        let fits = |first: &ShufflePlan| first.is_valid() && first.layout.shards == self.plan.units;
        let is_valid = self.plan.is_valid() && self.first_step.as_ref().is_none_or(fits);
        (!is_valid).then_some("its numbers are out of range")
    }
}

impl PlyPlan {
    pub fn read(store: &StoreFolder, ply: u32) -> Result<Option<PlyPlan>> {
        let path = store.ply_folder(ply).join(PLAN);
        match sealed::read::<PlyPlan>(&path)? {
            Some(found) if found.ply_id != store.root().ply_id(ply, &found.plan.layout) => {
                Err(Error::damaged(&path, "it belongs to another ply or store"))
            }
            found => Ok(found),
        }
    }
}

/// What stands in for a shard that is only counted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShardCount {
    #[serde(with = "decimal")]
    pub ply_id: u64,
    pub shard: u32,
    pub totals: Totals,
    pub halves: u64,
}

impl Sealed for ShardCount {
    const KIND: &'static str = "shard count";
}

impl Receipt for ShardCount {
    /// The id of its ply.
    type Job = u64;
    const DIGITS: usize = 5;
    const ENDING: &'static str = ".count";

    fn is_for(&self, &ply_id: &u64, UnitId(shard): UnitId) -> bool {
        (self.ply_id, self.shard) == (ply_id, shard)
    }
}

impl ShardCount {
    pub fn ledger(folder: &Path) -> UnitLedger<ShardCount> {
        UnitLedger::new(folder, "shard-")
    }
}

/// What stands in for a shard that is counted by formation.
#[derive(Serialize, Deserialize)]
pub struct ShardFormations {
    pub count: ShardCount,
    pub formations: ByFormation,
}

impl Sealed for ShardFormations {
    const KIND: &'static str = "shard formations";
}

impl Receipt for ShardFormations {
    type Job = u64;
    const DIGITS: usize = 5;
    const ENDING: &'static str = ".formations";

    fn is_for(&self, ply_id: &u64, unit: UnitId) -> bool {
        self.count.is_for(ply_id, unit)
    }
}

impl ShardFormations {
    pub fn ledger(folder: &Path) -> UnitLedger<ShardFormations> {
        UnitLedger::new(folder, "shard-")
    }
}

pub const FORMATIONS: &str = "formations.json";

/// The counts of a finished ply by formation.
#[derive(Serialize, Deserialize)]
pub struct PlyFormations {
    pub root: Root,
    pub ply: u32,
    pub formations: ByFormation,
}

impl Sealed for PlyFormations {
    const KIND: &'static str = "ply formations";
}

impl PlyFormations {
    /// Those of a finished ply, if they have been counted. They must add up to its totals.
    pub fn read(store: &StoreFolder, ply: u32) -> Result<Option<ByFormation>> {
        let folder = store.ply_folder(ply);
        let path = folder.join(FORMATIONS);
        let finished = store.ply(ply)?.filter(|_| !dispute::is_marked(&folder));
        let Some(finished) = finished else { return Ok(None) };
        let Some(found) = sealed::read::<PlyFormations>(&path)? else { return Ok(None) };
        if found.ply != ply || !found.root.same_as(store.root()) {
            return Err(Error::damaged(&path, "it belongs to another ply or store"));
        }
        expect_same_totals(store, &finished, found.formations.total()?)?;
        Ok(Some(found.formations))
    }

    pub fn write(writer: &Writer, ply: u32, formations: ByFormation) -> Result<()> {
        let content = PlyFormations { root: writer.store.root().clone(), ply, formations };
        sealed::replace(&writer.disk, &writer.store.ply_folder(ply).join(FORMATIONS), &content)
    }
}

/// Marks a ply unless another count of it has the same totals.
pub fn expect_same_totals(store: &StoreFolder, ply: &FinishedPly, other: PlyCounts) -> Result<()> {
    let Totals { unique, once, .. } = ply.manifest.totals;
    if (unique, once) == (other.unique, other.once) {
        return Ok(());
    }
    let cause = format!(
        "it has {unique} positions and {once} reached once, but another count has {} and {}",
        other.unique, other.once
    );
    Err(store.dispute(ply.number(), &cause))
}
