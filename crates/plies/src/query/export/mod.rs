//! Writes a ply's positions for other tools. One thread scans and writes, in a fixed order;
//! all threads filter and encode.

mod encode;
mod files;
mod games;
mod request;

use self::encode::{Encoder, in_parallel};
use self::games::GameFinder;
pub use self::request::{Export, Exported, Format};
use base::error::Result;
use base::fs::output::Replace;
use base::runtime::{Context, SharedUse, WorkerUse};
use chess::Weighted;
use formats::parquet;
use store::StoreFolder;

use self::files::Files;
use super::condition::Condition;
use super::filter::Filter;
use super::select::{Order, Selection};

/// A position in a round: itself, its filtered copy, and its text with room to grow.
const BYTES_PER_POSITION: u64 = 512;
const BYTES_PER_PLY: u64 = 24;

impl Export {
    #[doc(hidden)]
    pub fn run(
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
        let for_moves = if self.format == Format::Pgn {
            BYTES_PER_PLY * u64::from(ply.number() + 16)
        } else {
            0
        };
        let round = (context.budget.shared(SharedUse::ExportRound)
            / (BYTES_PER_POSITION + for_moves))
            .min(piece * context.workers() as u64) as usize;
        let is_plain = matches!(self.format, Format::Epd | Format::Csv | Format::Pgn);
        if !is_plain || self.by_weight || self.conditions.iter().any(needs_weights) {
            ply.expect_weights()?;
        }
        let encoder = match self.format {
            Format::Parquet => {
                Encoder::Parquet(parquet::Schema::new(ply.manifest.totals.max_weight)?)
            }
            Format::Pgn => Encoder::Games(GameFinder::new(context, store, ply)?),
            format => Encoder::Lines(format, ply.has_weights()),
        };
        let mut files = Files::new(context, self, encoder, stream, replace)?;
        let mut pending: Vec<Weighted> = Vec::new();
        let mut flush = |pending: &mut Vec<Weighted>| {
            if self.sample.is_none() && !filter.is_empty() {
                *pending = in_parallel(context, pending, |part| passing(&filter, part))?.concat();
            }
            // Only a FEN has room for a capture that is illegal.
            if !matches!(self.format, Format::Bin | Format::Pgn) {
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
        let done = files.finish()?;
        Ok(Exported { paths: if ply.has_weights() { done.paths } else { 0 }, ..done })
    }

    fn order(&self) -> Order {
        let seed = self.seed;
        if self.by_weight { Order::ShuffledByWeight { seed } } else { Order::Shuffled { seed } }
    }
}

/// Whether it tells apart any weights over 1.
fn needs_weights(condition: &Condition) -> bool {
    match condition {
        Condition::Not(inner) => needs_weights(inner),
        Condition::Weight(range) => *range.start() > 2 || (2..u128::MAX).contains(range.end()),
        _ => false,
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
