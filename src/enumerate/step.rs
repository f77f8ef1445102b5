//! One ply in the making: its plan, its shards as they are merged, and its commit.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Source;
use super::shuffle::{Job, Sink, Unit};
use super::merge::{Merge, Merged};
use super::plan::{Plan, PlanHints};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::{Context, units};
use crate::store::disk::{names, numbered};
use crate::store::tile::Discard;
use crate::store::lock::Access;
use crate::store::manifest::{PlyManifest, Seconds, ShardEntry, Totals};
use crate::store::sealed::{self, Sealed, decimal};
use crate::store::shard::{MAGIC, Shard, ShardWriter, is_shard_name, shard_path};
use crate::store::{Ply, Store, Writer};

pub const PLAN: &str = "plan.json";

/// Stays beside the finished ply, so that no late twin can plan it another way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlyPlan {
    #[serde(with = "decimal")]
    pub ply_id: u64,
    pub plan: Plan,
}

impl Sealed for PlyPlan {
    const KIND: &'static str = "ply plan";

    fn fault(&self) -> Option<&'static str> {
        (!self.plan.is_valid()).then_some("its numbers are out of range")
    }
}

impl PlyPlan {
    pub fn read(store: &Store, ply: u32) -> Result<Option<PlyPlan>> {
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
    ply_id: u64,
    shard: u32,
    totals: Totals,
    halves: u64,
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

/// Whether a shard needs no more merging. If it is to be `stored`, a count will not do.
pub fn is_merged(folder: &Path, shard: u32, stored: bool) -> bool {
    shard_path(folder, shard).exists() || !stored && ShardCount::path(folder, shard).exists()
}

pub fn spill_name(ply: u32) -> String {
    format!("ply-{ply:02}")
}

fn is_count_name(name: &str) -> bool {
    numbered(name, "shard-", ".count").is_some()
}

pub struct Step<'a> {
    context: &'a Context,
    writer: &'a Writer,
    source: Source<'a>,
    ply: u32,
    folder: PathBuf,
    ply_id: u64,
    pub plan: Plan,
    /// False to count the ply without storing it.
    store: bool,
}

impl<'a> Step<'a> {
    /// Takes up the ply's plan, making one if there is none.
    pub fn open(
        context: &'a Context,
        writer: &'a Writer,
        source: Source<'a>,
        store: bool,
        hints: PlanHints,
    ) -> Result<Step<'a>> {
        let ply = source.ply().map_or(0, |parent| parent.number() + 1);
        let (disk, folder) = (&writer.disk, writer.store.ply_folder(ply));
        let mut planned = PlyPlan::read(&writer.store, ply)?;
        let unwanted =
            |found: &PlyPlan| hints.shards.is_some_and(|k| k != found.plan.layout.shards);
        if writer.access == Access::Exclusive && planned.as_ref().is_some_and(unwanted) {
            context.note(format!(
                "ply {ply} starts again, as --shards differs from the earlier run's"
            ));
            disk.remove(&folder.join(PLAN))?;
            planned = None;
        }
        let PlyPlan { ply_id, plan } = match planned {
            Some(planned) => planned,
            None => {
                let plan = Plan::make(context, writer, &source, hints)?;
                refuse_unless_it_fits(writer, ply, &plan, store)?;
                disk.make_folder(&folder)?;
                if writer.access == Access::Exclusive {
                    for name in names(&folder).filter(|name| is_shard_name(name)) {
                        disk.discard(&folder.join(name), MAGIC)?;
                    }
                    disk.remove_where(&folder, is_count_name)?;
                }
                let ply_id = writer.store.root().ply_id(ply, &plan.layout);
                sealed::publish(disk, &folder.join(PLAN), &PlyPlan { ply_id, plan })?
            }
        };
        Ok(Step { context, writer, source, ply, folder, ply_id, plan, store })
    }

    pub fn job(&self) -> Job<'_> {
        self.context.progress.begin(
            format!("ply {}", self.ply),
            self.plan.estimate.unique as f64,
            "positions",
        );
        let name = spill_name(self.ply);
        let mut job = Job::new(self.context, self.writer, &name, self.source, &self.plan, self);
        job.output = if self.store { self.plan.estimate.bytes } else { 0 };
        job
    }

    /// Sums up the shards, all of which must be done, and makes the ply visible.
    pub fn commit(&self, seconds: Seconds) -> Result<Ply> {
        let mut manifest = PlyManifest {
            root: self.writer.store.root().clone(),
            ply: self.ply,
            stored: self.store,
            totals: Totals::default(),
            halves: 0,
            seconds,
            layout: self.plan.layout.clone(),
            shards: Vec::new(),
        };
        for shard in 0..self.plan.layout.shards {
            let (entry, totals, halves) = self.summary(shard)?;
            manifest.totals.absorb(&totals)?;
            manifest.halves = manifest.halves.saturating_add(halves);
            manifest.shards.push(entry);
        }
        let earlier = self.writer.store.ply(self.ply).ok().flatten();
        if earlier.is_some_and(|earlier| earlier.manifest.totals != manifest.totals) {
            let message = format!(
                "ply {} came out differently than before; suspect this machine's memory, and build in another --dir",
                self.ply
            );
            return Err(Error::new(ErrorKind::Disagreement, message));
        }
        let ply = self.writer.commit(&manifest)?;
        self.writer.disk.remove_where(&self.folder, is_count_name)?;
        Ok(ply)
    }

    fn summary(&self, shard: u32) -> Result<(ShardEntry, Totals, u64)> {
        let count =
            if self.store { None } else { ShardCount::read(&self.folder, self.ply_id, shard)? };
        let (totals, halves) = match count {
            Some(count) => (count.totals, count.halves),
            None => {
                let file = Shard::open(&shard_path(&self.folder, shard), self.ply_id, shard)?;
                if self.store {
                    return Ok((file.entry, file.totals, file.halves()));
                }
                (file.totals, file.halves())
            }
        };
        Ok((ShardEntry { records: totals.unique, ..ShardEntry::default() }, totals, halves))
    }
}

impl Sink for Step<'_> {
    fn is_done(&self, Unit { shard, .. }: Unit) -> bool {
        is_merged(&self.folder, shard, self.store)
    }

    fn consume(&self, Unit { shard, .. }: Unit, merge: &Merge) -> Result<()> {
        let disk = &self.writer.disk;
        if self.store {
            let mut file =
                ShardWriter::new(self.context.cpu, disk, &shard_path(&self.folder, shard), self.ply_id, shard)?;
            let merged = merge.run(&mut file)?;
return file.finish(merged.totals);
        }
        let Merged { totals, halves } = merge.run(&mut Discard)?;
        let count = ShardCount { ply_id: self.ply_id, shard, totals, halves };
        sealed::draft(disk, &ShardCount::path(&self.folder, shard), &count)?.publish()
    }
}


/// Refuses a ply that would not fit even if it came out half as large as estimated.
fn refuse_unless_it_fits(writer: &Writer, ply: u32, plan: &Plan, store: bool) -> Result<()> {
    let band = plan.estimate.spill / u64::from(plan.bands);
    let shards = if store { plan.estimate.bytes } else { 0 };
    for (what, needed, folder) in
        [("shards", shards, &writer.store.dir), ("spill", band, &writer.spill)]
    {
        let room = writer.disk.room(folder);
        if needed / 2 > room {
            let message = format!(
                "ply {ply} (about {} positions) needs about {} for its {what}, but there is room for only {} in {}; \
                 make room or raise --max-disk, or use --count-only, --keep last, or --tmp on another disk",
                units::roughly(plan.estimate.unique as f64),
                units::bytes(needed),
                units::bytes(room),
                folder.display()
            );
            return Err(Error::new(ErrorKind::Space, message));
        }
    }
    Ok(())
}
