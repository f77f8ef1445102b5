//! The small files of a ply in the making: its plan, and the counts of shards that are not stored.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::plan::ShufflePlan;
use crate::block::{Totals};
use crate::error::{Error, Result};
use crate::fs::disk::{numbered};
use crate::fs::sealed::{self, Sealed, decimal};
use crate::store::{StoreFolder};
use crate::store::layout::{Layout};
use crate::store::shard::{shard_path};

pub const PLAN: &str = "plan.json";

/// Stays beside the finished ply, so that no late twin can plan it another way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlyPlan {
    #[serde(with = "decimal")]
    pub ply_id: u64,
    pub plan: ShufflePlan,
}

impl Sealed for PlyPlan {
    const KIND: &'static str = "ply plan";
    const VERSION: u32 = Layout::VERSION;

    fn fault(&self) -> Option<&'static str> {
        (!self.plan.is_valid()).then_some("its numbers are out of range")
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

impl ShardCount {
    pub fn path(folder: &Path, shard: u32) -> PathBuf {
        shard_path(folder, shard).with_extension("count")
    }

    pub fn read(folder: &Path, ply_id: u64, shard: u32) -> Result<Option<ShardCount>> {
        let path = ShardCount::path(folder, shard);
        match sealed::read::<ShardCount>(&path)? {
            Some(count) if (count.ply_id, count.shard) != (ply_id, shard) => {
                Err(Error::damaged(&path, "it belongs to another shard, ply or store"))
            }
            found => Ok(found),
        }
    }
}

pub fn is_count_name(name: &str) -> bool {
    numbered(name, "shard-", ".count").is_some()
}
