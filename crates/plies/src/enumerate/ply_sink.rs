//! Where the merged shards of a ply go: to files or only to their counts, and then to a manifest.

use std::path::PathBuf;

use base::error::{Error, ErrorKind, Result};
use base::job::{Effort, UnitId};
use base::message::Remedy;
use base::runtime::Context;
use store::Writer;
use store::layout::Layout;
use store::manifest::{Machine, PlyManifest, ShardEntry};
use store::shard::{Shard, ShardWriter, shard_path};
use tiles::{Discard, Totals};

use super::merge::{Merge, Merged};
use super::ply_files::ShardCount;
use super::ply_step::{Output, PlyStep};
use super::shuffle::Sink;

pub struct PlySink<'a> {
    pub step: PlyStep<'a>,
    pub context: &'a Context,
    pub writer: &'a Writer,
    pub folder: PathBuf,
    pub ply_id: u64,
    pub layout: Layout,
}

impl PlySink<'_> {
    fn is_stored(&self) -> bool {
        self.step.output == Output::Shards
    }

    fn summary(&self, shard: u32) -> Result<(ShardEntry, Merged)> {
        let unstored = |totals: Totals| ShardEntry { records: totals.unique, ..Default::default() };
        if !self.is_stored()
            && let Some(count) =
                ShardCount::ledger(&self.folder).read(&self.ply_id, UnitId(shard))?
        {
            return Ok((
                unstored(count.totals),
                Merged { totals: count.totals, halves: count.halves },
            ));
        }
        let file = Shard::open(&shard_path(&self.folder, shard), self.ply_id, shard)?;
        let entry = if self.is_stored() { file.entry } else { unstored(file.totals) };
        Ok((entry, Merged { totals: file.totals, halves: file.halves() }))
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
            return file.finish(merged.totals);
        }
        let Merged { totals, halves } = merge.run(&mut Discard)?;
        let count = ShardCount { ply_id: self.ply_id, shard, totals, halves };
        ShardCount::ledger(&self.folder).write(disk, UnitId(shard), &count)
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
            machine: Some(Machine::of(self.context)),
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
        if earlier.is_some_and(|earlier| !earlier.manifest.agrees_with(&manifest)) {
            let cause = format!(
                "ply {number} came out differently than before; suspect this machine's memory"
            );
            return Err(Error::new(ErrorKind::Disagreement, cause).with(Remedy::OtherFolder));
        }
        self.writer.commit(&manifest)?;
        ShardCount::ledger(&self.folder).clear(&self.writer.disk)?;
        if self.step.drops_earlier {
            self.writer.drop_all_but_last(number)?;
        }
        Ok(())
    }
}
