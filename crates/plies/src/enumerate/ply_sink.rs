//! Where the merged shards of a ply go: to files or only to their counts, and then to a manifest.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Mutex;

use base::error::{Error, ErrorKind, Result};
use base::fs::sealed;
use base::job::{Effort, UnitId};
use base::runtime::{Context, SharedUse, lock};
use store::layout::Layout;
use store::manifest::{Machine, PlyManifest, ShardEntry};
use store::shard::{MAGIC, Shard, ShardWriter, is_shard_name, shard_path};
use store::{Writer, dispute};
use tiles::Totals;

use super::formations::ByFormation;
use super::merge::{Merge, Merged};
use super::ply_files::{FORMATIONS, PlyFormations, ShardCount, ShardFormations};
use super::ply_step::{Output, PlyStep};
use super::shuffle::Sink;
use super::tally::count_by_formation;

pub struct PlySink<'a> {
    pub step: PlyStep<'a>,
    pub context: &'a Context,
    pub writer: &'a Writer,
    pub folder: PathBuf,
    pub ply_id: u64,
    pub layout: Layout,
    /// The shards that this run has written. Any other may have been damaged since it was.
    pub written: Mutex<HashSet<u32>>,
}

impl PlySink<'_> {
    fn is_stored(&self) -> bool {
        self.step.output == Output::Shards
    }

    fn summary(&self, shard: u32, formations: &Mutex<ByFormation>) -> Result<(ShardEntry, Merged)> {
        let unit = UnitId(shard);
        let count = match self.step.output {
            Output::Shards => None,
            Output::Counts => ShardCount::ledger(&self.folder).read(&self.ply_id, unit)?,
            Output::Formations => {
                let ledger = ShardFormations::ledger(&self.folder);
                let missing = || Error::damaged(&ledger.path(unit), "it is missing");
                let found = ledger.read(&self.ply_id, unit)?.ok_or_else(missing)?;
                lock(formations)
                    .absorb(&found.formations, self.context.budget.shared(SharedUse::Everything))?;
                Some(found.count)
            }
        };
        let unstored = |totals: Totals| ShardEntry { records: totals.unique, ..Default::default() };
        if let Some(ShardCount { totals, halves, .. }) = count {
            return Ok((unstored(totals), Merged { totals, halves }));
        }
        let file = Shard::open(&shard_path(&self.folder, shard), self.ply_id, shard)?;
        if !lock(&self.written).contains(&shard) {
            file.check_checksums()?;
        }
        let entry = if self.is_stored() { file.entry } else { unstored(file.totals) };
        Ok((entry, Merged { totals: file.totals, halves: file.halves() }))
    }

    /// Clears a damaged file away, so that its shard is made again.
    fn discard(&self, error: &Error) -> Result<()> {
        let Some(file) = error.file().filter(|_| error.kind() == ErrorKind::Damaged) else {
            return Ok(());
        };
        let is_shard = file.extension().is_some_and(|ending| ending == "ups");
        self.writer.disk.discard(file, if is_shard { MAGIC } else { sealed::START })
    }
}

impl Sink for PlySink<'_> {
    fn consume(&self, UnitId(shard): UnitId, merge: &Merge) -> Result<()> {
        let disk = &self.writer.disk;
        if self.is_stored() {
            let path = shard_path(&self.folder, shard);
            let mut file = ShardWriter::new(self.context.cpu, disk, &path, self.ply_id, shard)?;
            if self.layout.no_weights {
                file = file.no_weights();
            }
            let merged = merge.run(&mut file)?;
            lock(&self.written).insert(shard);
            return file.finish(merged.totals);
        }
        let count =
            |Merged { totals, halves }| ShardCount { ply_id: self.ply_id, shard, totals, halves };
        if self.step.output == Output::Counts {
            let count = count(merge.count()?);
            return ShardCount::ledger(&self.folder).write(disk, UnitId(shard), &count);
        }
        let (merged, formations) = count_by_formation(merge)?;
        let receipt = ShardFormations { count: count(merged), formations };
        ShardFormations::ledger(&self.folder).write(disk, UnitId(shard), &receipt)
    }

    /// Sums up the shards, and makes the ply visible.
    fn finish(&self, effort: Effort) -> Result<()> {
        let number = self.step.ply;
        let mut manifest = PlyManifest {
            root: self.writer.store.root().clone(),
            ply: number,
            stored: self.is_stored(),
            totals: Totals::default(),
            halves: 0,
            seconds: effort.seconds,
            passes: Some(effort.passes),
            resumed: effort.is_resumed,
            machine: Some(Machine::of(self.context)),
            layout: self.layout.clone(),
            shards: Vec::new(),
        };
        let shards: Vec<u32> = (0..self.layout.shards).collect();
        let formations = Mutex::default();
        let summaries = self.context.map(&shards, |&shard| {
            let summary = self.summary(shard, &formations);
            summary.as_ref().err().map_or(Ok(()), |error| self.discard(error))?;
            Ok(summary)
        })?;
        for summary in summaries {
            let (entry, merged) = summary?;
            manifest.totals.absorb(&merged.totals)?;
            manifest.halves = manifest.halves.saturating_add(merged.halves);
            manifest.shards.push(entry);
        }
        let Writer { store, disk, .. } = self.writer;
        let is_disputed = dispute::is_marked(&self.folder);
        let earlier = store.ply(number).ok().flatten().filter(|_| !is_disputed);
        if earlier.is_some_and(|earlier| !earlier.manifest.agrees_with(&manifest)) {
            let error = store.dispute(
                number,
                "it came out differently than before, so suspect this machine's memory",
            );
            disk.remove_where(&self.folder, is_shard_name)?;
            return Err(error);
        }
        if self.step.output == Output::Formations {
            PlyFormations::write(self.writer, number, std::mem::take(&mut lock(&formations)))?;
        } else if is_disputed {
            disk.remove(&self.folder.join(FORMATIONS))?;
        }
        self.writer.commit(&manifest)?;
        ShardCount::ledger(&self.folder).clear(disk)?;
        ShardFormations::ledger(&self.folder).clear(disk)?;
        dispute::clear(disk, &self.folder)?;
        if self.step.drops_earlier {
            self.writer.drop_all_but_last(number)?;
        }
        Ok(())
    }
}
