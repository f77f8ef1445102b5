//! Writes a ply's positions for other tools. One thread scans and writes, in a fixed order;
//! all threads filter and encode.

mod encode;
mod files;
mod games;
mod request;

use self::encode::{Encoder, in_parallel};
use self::games::GameFinder;
pub use self::request::{Export, Exported, Format};
use base::error::{Error, Result};
use base::fs::output::Replace;
use base::runtime::{Context, SharedUse, WorkerUse};
use chess::Weighted;
use formats::columns::{Column, Field};
use formats::parquet;
use store::{FinishedPly, StoreFolder};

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
        let filter = Filter::new(context, &self.conditions, store, ply)?;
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
        if self.format == Format::Bin || self.by_weight {
            ply.expect_weights()?;
        }
        if self.format != Format::Parquet && !self.columns.is_empty() {
            return Err(Error::input("only Parquet has a choice of columns"));
        }
        let encoder = match self.format {
            Format::Parquet => {
                Encoder::Parquet(parquet::Schema::new(fields_of(&self.columns, ply)?)?)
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
                ply.scan_where(
                    0..ply.unique(),
                    context.budget.for_worker(WorkerUse::Scan),
                    filter.half_test(),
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

/// The fields of a table of a ply. With no columns named, they are the FEN and any weight.
pub fn fields_of(columns: &[Column], ply: &FinishedPly) -> Result<Vec<Field>> {
    let usual = &[Column::Fen, Column::Weight][..1 + usize::from(ply.has_weights())];
    if columns.contains(&Column::Weight) {
        ply.expect_weights()?;
    }
    Field::all_of(if columns.is_empty() { usual } else { columns }, ply.manifest.totals.max_weight)
}

/// The positions of a ply that meet some conditions, and the sum of their weights.
pub fn count(
    context: &Context,
    store: &StoreFolder,
    ply: u32,
    conditions: &[Condition],
) -> Result<Exported> {
    let ply = &store.stored_ply(ply)?;
    let filter = Filter::new(context, conditions, store, ply)?;
    let totals = &ply.manifest.totals;
    let mut parts = vec![(totals.unique, totals.paths)];
    if !filter.is_empty() {
        parts = ply.fold_where(
            context,
            "count",
            filter.half_test(),
            || (0, 0),
            |sums, batch| {
                for one in batch {
                    // No sum passes that of the ply.
                    if filter.passes(one)? {
                        *sums = (sums.0 + 1, sums.1 + one.weight);
                    }
                }
                Ok(())
            },
        )?;
    }
    let positions = parts.iter().map(|&(positions, _)| positions).sum();
    let paths = parts.iter().map(|&(_, paths)| paths).filter(|_| ply.has_weights()).sum();
    Ok(Exported { positions, paths, files: Vec::new() })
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
