//! Writes a ply's positions for other tools. One thread scans and writes, in a fixed order;
//! all threads filter and encode.

mod encode;
mod files;
mod request;

use self::encode::in_parallel;
pub use self::request::Export;
pub use self::request::Exported;
pub use self::request::Format;

use self::files::Files;
use super::filter::Filter;
use super::select::{Order, Selection};
use crate::chess::Weighted;
use crate::error::Result;
use crate::formats::parquet;
use crate::fs::output::Replace;
use crate::runtime::{Context, SharedUse, WorkerUse};
use crate::store::StoreFolder;

/// A position in a round: itself, its filtered copy, and its text with room to grow.
const BYTES_PER_POSITION: u64 = 512;

impl Export {
    pub(crate) fn run(
        &self,
        context: &Context,
        store: &StoreFolder,
        ply: u32,
        stream: &mut (dyn std::io::Write + Send),
        replace: Replace,
    ) -> Result<Exported> {
        let ply = &store.stored_ply(ply)?;
        let filter = Filter::new(&self.conditions, store, ply.number())?;
        // Text is quickest in pieces that stay in the cache; Parquet wants few, large row groups.
        let piece = if self.format == Format::Parquet { 1 << 19 } else { 1 << 13 };
        let round = (context.budget.shared(SharedUse::ExportRound) / BYTES_PER_POSITION)
            .min(piece * context.workers() as u64) as usize;
        let schema = (self.format == Format::Parquet)
            .then(|| parquet::Schema::new(ply.manifest.totals.max_weight))
            .transpose()?;
        let mut files = Files::new(context, self, schema, stream, replace)?;
        let mut pending: Vec<Weighted> = Vec::new();
        let mut flush = |pending: &mut Vec<Weighted>| {
            if self.sample.is_none() && !filter.is_empty() {
                *pending = in_parallel(context, pending, |part| passing(&filter, part))?.concat();
            }
            // A record has no room for a capture that is illegal.
            if self.format != Format::Bin {
                filter.mark_denied_captures(pending)?;
            }
            files.write(pending)?;
            pending.clear();
            Ok(())
        };
        let mut take = |batch: &[Weighted]| {
            pending.extend_from_slice(batch);
            if pending.len() >= round { flush(&mut pending) } else { context.check() }
        };
        match self.sample {
            Some(count) => {
                let selection = Selection { ply, filter: &filter, order: self.order(), count };
                selection.each(context, &mut take)?;
            }
            None => {
                context.progress.begin(
                    format!("ply {}", ply.number()),
                    ply.unique() as f64,
                    "positions",
                );
                context.progress.phase("export", 0.0);
                ply.scan(
                    0..ply.unique(),
                    context.budget.for_worker(WorkerUse::Scan),
                    &mut |batch| {
                        context.progress.advance(batch.len() as f64 / ply.unique() as f64);
                        take(batch)
                    },
                )?;
            }
        }
        flush(&mut pending)?;
        files.finish()
    }

    fn order(&self) -> Order {
        let seed = self.seed;
        if self.by_weight { Order::ShuffledByWeight { seed } } else { Order::Shuffled { seed } }
    }
}

fn passing(filter: &Filter, part: &[Weighted]) -> Result<Vec<Weighted>> {
    let mut kept = Vec::new();
    for one in part {
        if filter.passes(one)? {
            kept.push(*one);
        }
    }
    Ok(kept)
}
