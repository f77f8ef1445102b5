//! Counts a ply's distinct piece placements, by deduplicating it once more without its rights.

use std::sync::OnceLock;

use crate::enumerate::Source;
use crate::enumerate::merge::Merge;
use crate::enumerate::plan::{PlanHints, ShufflePlan};
use crate::enumerate::shuffle::{Shuffle, ShuffleUnits, Sink, spill_of};
use crate::error::Result;
use crate::job::{self, Phase, UnitId};
use crate::runtime::Context;
use crate::store::disk::parent;
use crate::store::manifest::Seconds;
use crate::store::tile::Discard;
use crate::store::{DiskOptions, FinishedPly, Writer};

/// Each shard's count, once it is known.
struct DiagramCounts<'a>(&'a [OnceLock<u64>]);

impl Sink for DiagramCounts<'_> {
    fn consume(&self, unit: UnitId, merge: &Merge) -> Result<()> {
        let merged = merge.run(&mut Discard)?;
        self.0[unit.0 as usize].get_or_init(|| merged.totals.unique);
        Ok(())
    }

    fn finish(&self, _: Seconds) -> Result<()> {
        Ok(())
    }
}

pub fn count_diagrams(context: &Context, ply: &FinishedPly, options: &DiskOptions) -> Result<u64> {
    let writer = Writer::scratch(&ply.manifest.root, parent(&ply.folder), options)?;
    let source = Source::Placements(ply.clone());
    let plan = ShufflePlan::make(context, &writer, &source, PlanHints::default())?;
    let counts = vec![OnceLock::new(); plan.layout.shards as usize];
    let units = ShuffleUnits {
        spill: spill_of(&writer.spill, "diagrams", Some(ply), &plan),
        merging: Phase::Deduplicate,
        parts: 1,
        is_merged: Box::new(|unit| counts[unit.0 as usize].get().is_some()),
    };
    let title = format!("diagrams of ply {}", ply.number());
    context.progress.begin(title, ply.unique() as f64, "positions");
    let shuffle = Shuffle::new(context, &writer, source, plan, units, DiagramCounts(&counts));
    job::run_planned(context, &shuffle, Seconds::default())?;
    Ok(counts.iter().filter_map(OnceLock::get).sum())
}
