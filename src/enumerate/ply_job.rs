//! One ply in the making: its plan, its shards as they are merged, and its commit.

use std::path::{Path, PathBuf};

use super::goal::Goal;
use super::merge::{Merge, Merged};
use super::plan::ShufflePlan;
use super::ply_files::{PLAN, PlyPlan, ShardCount};
use super::shuffle::{Shuffle, ShuffleUnits, Sink, spill_of};
use super::source::Source;
use crate::block::{Discard, Totals};
use crate::chess::Weighted;
use crate::error::{Error, ErrorKind, Result};
use crate::fs::disk::names;
use crate::fs::lock::Access;
use crate::fs::sealed;
use crate::job::{Job, JobState, Phase, Place, PlannedJob, Subject, UnitId};
use crate::message::Remedy;
use crate::runtime::{Context, units};
use crate::store::layout::Layout;
use crate::store::manifest::{PlyManifest, Seconds, ShardEntry};
use crate::store::shard::{MAGIC, Shard, ShardWriter, is_shard_name, shard_path};
use crate::store::{FinishedPly, StoreFolder, Writer};

/// Plies below this are quicker to build than to schedule.
const FIRST_SHARED_PLY: u32 = 4;

#[derive(Clone, Copy)]
pub struct PlyJob<'a> {
    pub goal: Goal<'a>,
    pub ply: u32,
}

impl<'a> PlyJob<'a> {
    fn is_stored(&self) -> bool {
        self.goal.stores(self.ply)
    }

    fn source(&self, store: &StoreFolder) -> Result<Source<'a>> {
        if let Some(parent) = self.ply.checked_sub(1) {
            let borrowed = self.goal.borrowed.filter(|ply| ply.number() == parent).cloned();
            let parent = borrowed.map_or_else(|| store.source_ply(parent), Ok)?;
            return Ok(Source::Children(vec![parent]));
        }
        match (self.goal.roots, store.root().position()) {
            (Some(roots), _) => Ok(Source::Roots(Box::new(roots))),
            (None, Some(position)) => Ok(Source::Roots(Box::new(Weighted { position, weight: 1 }))),
            (None, None) => Err(Error::input("ply 0 comes from a file").with(Remedy::SameRoots)),
        }
    }

    fn units(
        &self,
        store: &StoreFolder,
        spill: &Path,
        parent: Option<&FinishedPly>,
        plan: &ShufflePlan,
    ) -> ShuffleUnits<'static> {
        let folder = store.ply_folder(self.ply);
        let is_stored = self.is_stored();
        // If the shard is to be stored, its count will not do.
        let is_merged = move |UnitId(shard)| {
            shard_path(&folder, shard).exists()
                || !is_stored && ShardCount::ledger(&folder).has(UnitId(shard))
        };
        ShuffleUnits {
            spill: spill_of(spill, &format!("ply-{:02}", self.ply), parent, plan),
            merging: Phase::Deduplicate,
            parts: 1,
            is_merged: Box::new(is_merged),
        }
    }

    /// The plan that is there, unless it has other shards than are now asked for.
    fn earlier_plan(&self, context: &Context, writer: &Writer) -> Result<Option<PlyPlan>> {
        let Some(found) = PlyPlan::read(&writer.store, self.ply)? else { return Ok(None) };
        let fits = self.goal.hints.shards.is_none_or(|shards| shards == found.plan.layout.shards);
        if fits || writer.access == Access::Shared {
            return Ok(Some(found));
        }
        let ply = self.ply;
        context.note(format!("ply {ply} starts again, as the earlier run had other shards"));
        writer.disk.remove(&writer.store.ply_folder(ply).join(PLAN))?;
        Ok(None)
    }

    fn publish_plan(&self, context: &Context, writer: &Writer, source: &Source) -> Result<PlyPlan> {
        let disk = &writer.disk;
        let folder = writer.store.ply_folder(self.ply);
        let plan = ShufflePlan::make(context, writer, source, self.goal.hints)?;
        self.refuse_unless_it_fits(writer, &plan)?;
        disk.make_folder(&folder)?;
        if writer.access == Access::Exclusive {
            for name in names(&folder).filter(|name| is_shard_name(name)) {
                disk.discard(&folder.join(name), MAGIC)?;
            }
            ShardCount::ledger(&folder).clear(disk)?;
        }
        let ply_id = writer.store.root().ply_id(self.ply, &plan.layout);
        sealed::publish(disk, &folder.join(PLAN), &PlyPlan { ply_id, plan })
    }

    /// Refuses a ply that would not fit even if it came out half as large as estimated.
    fn refuse_unless_it_fits(&self, writer: &Writer, plan: &ShufflePlan) -> Result<()> {
        let band = plan.estimate.spill / u64::from(plan.bands);
        let shards = if self.is_stored() { plan.estimate.bytes } else { 0 };
        let needs = [("shards", shards, &writer.store.dir), ("spill", band, &writer.spill)];
        for (what, needed, folder) in needs {
            let room = writer.disk.room(folder);
            if needed / 2 > room {
                let cause = format!(
                    "ply {} (about {} positions) needs about {} for its {what}, but there is room for only {} in {}",
                    self.ply,
                    units::roughly(plan.estimate.unique as f64),
                    units::bytes(needed),
                    units::bytes(room),
                    folder.display()
                );
                return Err(Error::new(ErrorKind::Space, cause).with(Remedy::MoreDisk));
            }
        }
        Ok(())
    }
}

impl Job<Writer> for PlyJob<'_> {
    fn title(&self) -> String {
        format!("ply {}", self.ply)
    }

    fn subject(&self) -> Subject {
        Subject::Builds(self.ply)
    }

    fn phases(&self) -> &'static [Phase] {
        &[Phase::Partition, Phase::Deduplicate]
    }

    fn is_worth_sharing(&self) -> bool {
        self.ply >= FIRST_SHARED_PLY
    }

    fn state(&self, place: Place) -> Result<JobState> {
        let Some(store) = StoreFolder::find(place.dir)? else { return Ok(JobState::Unplanned) };
        if store.ply(self.ply)?.is_some_and(|ply| ply.manifest.stored || !self.is_stored()) {
            return Ok(JobState::Finished);
        }
        let parent = self.ply.checked_sub(1).map(|ply| store.ply(ply)).transpose()?.flatten();
        let Some(PlyPlan { plan, .. }) = PlyPlan::read(&store, self.ply)? else {
            return Ok(JobState::Unplanned);
        };
        let spill = store.spill_folder(place.tmp);
        Ok(JobState::Planned(self.units(&store, &spill, parent.as_ref(), &plan).state()))
    }

    fn plan<'a>(
        &'a self,
        context: &'a Context,
        writer: &'a Writer,
    ) -> Result<Box<dyn PlannedJob + 'a>> {
        let source = self.source(&writer.store)?;
        writer.mark_as_current_format()?;
        let PlyPlan { ply_id, plan } = match self.earlier_plan(context, writer)? {
            Some(planned) => planned,
            None => self.publish_plan(context, writer, &source)?,
        };
        context.progress.begin(self.title(), plan.estimate.unique as f64, "positions");
        let units = self.units(&writer.store, &writer.spill, source.plies().pop(), &plan);
        let sink = PlySink {
            job: *self,
            context,
            writer,
            folder: writer.store.ply_folder(self.ply),
            ply_id,
            layout: plan.layout.clone(),
        };
        let output = if self.is_stored() { plan.estimate.bytes } else { 0 };
        let mut shuffle = Shuffle::new(context, writer, source, plan, units, sink);
        shuffle.expected.output = output;
        Ok(Box::new(shuffle))
    }
}

struct PlySink<'a> {
    job: PlyJob<'a>,
    context: &'a Context,
    writer: &'a Writer,
    folder: PathBuf,
    ply_id: u64,
    layout: Layout,
}

impl PlySink<'_> {
    fn summary(&self, shard: u32) -> Result<(ShardEntry, Merged)> {
        let unstored = |totals: Totals| ShardEntry { records: totals.unique, ..Default::default() };
        if !self.job.is_stored()
            && let Some(count) =
                ShardCount::ledger(&self.folder).read(&self.ply_id, UnitId(shard))?
        {
            return Ok((
                unstored(count.totals),
                Merged { totals: count.totals, halves: count.halves },
            ));
        }
        let file = Shard::open(&shard_path(&self.folder, shard), self.ply_id, shard)?;
        let entry = if self.job.is_stored() { file.entry } else { unstored(file.totals) };
        Ok((entry, Merged { totals: file.totals, halves: file.halves() }))
    }
}

impl Sink for PlySink<'_> {
    fn consume(&self, UnitId(shard): UnitId, merge: &Merge) -> Result<()> {
        let disk = &self.writer.disk;
        if self.job.is_stored() {
            let path = shard_path(&self.folder, shard);
            let mut file = ShardWriter::new(self.context.cpu, disk, &path, self.ply_id, shard)?;
            let merged = merge.run(&mut file)?;
            return file.finish(merged.totals);
        }
        let Merged { totals, halves } = merge.run(&mut Discard)?;
        let count = ShardCount { ply_id: self.ply_id, shard, totals, halves };
        ShardCount::ledger(&self.folder).write(disk, UnitId(shard), &count)
    }

    /// Sums up the shards, and makes the ply visible.
    fn finish(&self, seconds: Seconds) -> Result<()> {
        let number = self.job.ply;
        let mut manifest = PlyManifest {
            root: self.writer.store.root().clone(),
            ply: number,
            stored: self.job.is_stored(),
            totals: Totals::default(),
            halves: 0,
            seconds,
            layout: self.layout.clone(),
            shards: Vec::new(),
        };
        let shards: Vec<u32> = (0..self.layout.shards).collect();
        for (entry, merged) in self.context.map(&shards, |&shard| self.summary(shard))? {
            manifest.totals.absorb(&merged.totals)?;
            manifest.halves = manifest.halves.saturating_add(merged.halves);
            manifest.shards.push(entry);
        }
        let earlier = self.writer.store.ply(number).ok().flatten();
        if earlier.is_some_and(|earlier| earlier.manifest.totals != manifest.totals) {
            let cause = format!(
                "ply {number} came out differently than before; suspect this machine's memory"
            );
            return Err(Error::new(ErrorKind::Disagreement, cause).with(Remedy::OtherFolder));
        }
        let ply = self.writer.commit(&manifest)?;
        ShardCount::ledger(&self.folder).clear(&self.writer.disk)?;
        self.job.goal.drop_earlier(self.writer, &ply)
    }
}
