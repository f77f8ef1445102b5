//! Counts a ply's distinct piece placements, by deduplicating it once more without its rights.

use crate::store::tile::Discard;
use std::sync::OnceLock;

use crate::enumerate::Source;
use crate::enumerate::shuffle::{Job, Sink, Unit};
use crate::enumerate::merge::Merge;
use crate::enumerate::plan::{Plan, PlanHints};
use crate::error::Result;
use crate::runtime::Context;
use crate::store::disk::parent;
use crate::store::{DiskOptions, Ply, Writer};

/// Each shard's count, once it is known.
struct Counts(Vec<OnceLock<u64>>);

impl Sink for Counts {
    fn is_done(&self, unit: Unit) -> bool {
        self.0[unit.shard as usize].get().is_some()
    }

    fn consume(&self, unit: Unit, merge: &Merge) -> Result<()> {
        let totals = merge.run(&mut Discard)?.totals;
        self.0[unit.shard as usize].get_or_init(|| totals.unique);
        Ok(())
    }
}

pub fn count_diagrams(context: &Context, ply: &Ply, options: &DiskOptions) -> Result<u64> {
    let writer = Writer::scratch(&ply.manifest.root, parent(&ply.folder), options)?;
    let source = Source::Placements(ply);
    let plan = Plan::make(context, &writer, &source, PlanHints::default())?;
    let counts = Counts(vec![OnceLock::new(); plan.layout.shards as usize]);
    context.progress.begin(
        format!("diagrams of ply {}", ply.number()),
        ply.unique() as f64,
        "positions",
    );
    Job::new(context, &writer, "diagrams", source, &plan, &counts).run()?;
    Ok(counts.0.iter().filter_map(OnceLock::get).sum())
}
