//! Writes a ply's positions for other tools. One thread scans and writes, in a fixed order;
//! all threads filter and encode.

mod files;

use std::num::NonZeroU64;
use std::path::PathBuf;

use self::files::Files;
use super::condition::Condition;
use super::filter::Filter;
use super::select::{Order, Selection};
use crate::chess::{Weighted};
use crate::error::{Result};
use crate::formats::{binary, parquet};
use crate::fs::output::{Replace};
use crate::runtime::{Context, SharedUse, WorkerUse};
use crate::store::{StoreFolder};

/// A position in a round: itself, its filtered copy, and its text with room to grow.
const BYTES_PER_POSITION: u64 = 512;

/// The form of an export.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A line for each position, with a `weight` operation.
    #[default]
    Epd,
    /// The columns `fen` and `weight`.
    Csv,
    /// A [`Record`](crate::Record) and a weight for each position.
    Bin,
    /// The columns `fen` and `weight`. It needs the crate's `parquet` feature.
    Parquet,
}

/// Which of a ply's positions to write, and where. The default is all, as EPD, to the stream.
///
/// ```
/// use uniqpos::{Build, Condition, Export, Options};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let dir = folder.path();
/// let options = Options::default();
/// let store = Build::to_ply(4).run(dir, &options)?;
/// let mut export = Export::default();
/// export.conditions = vec![Condition::Mate, "weight>=2".parse()?];
/// let mut text = Vec::new();
/// assert_eq!(store.export(4, &export, &mut text, &options)?.paths, 8);
/// # Ok::<(), uniqpos::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Export {
    /// Their form.
    pub format: Format,
    /// What they must all meet.
    pub conditions: Vec<Condition>,
    /// Draw this many different positions.
    pub sample: Option<u64>,
    /// The same seed draws the same sample, however the ply was built.
    pub seed: u64,
    /// Draw in proportion to weight, not uniformly.
    pub by_weight: bool,
    /// The file to write. With none, the stream is written to.
    pub out: Option<PathBuf>,
    /// Write numbered files of this many positions.
    pub split: Option<NonZeroU64>,
}

/// Some positions, ready to be written.
enum Encoded {
    Bytes(Vec<u8>),
    RowGroup(parquet::RowGroup),
}

/// What an export wrote.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Exported {
    /// The number of positions.
    pub positions: u64,
    /// The sum of their weights.
    pub paths: u128,
    /// The files, in order.
    pub files: Vec<PathBuf>,
}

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

/// Cuts positions into a part for each worker, and returns what `work` makes of each, in order.
fn in_parallel<T: Send>(
    context: &Context,
    all: &[Weighted],
    work: impl Fn(&[Weighted]) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let parts: Vec<_> = all.chunks(all.len().div_ceil(context.workers()).max(1024)).collect();
    context.on_threads(parts.len(), |part| work(parts.get(part).unwrap_or(&all)))
}

#[inline(always)]
fn encode_lines(format: Format, part: &[Weighted]) -> Vec<u8> {
    let mut out = Vec::with_capacity(part.len() * 80);
    let mut digits = itoa::Buffer::new();
    for one in part {
        match format {
            Format::Bin => binary::write(one, &mut out),
            Format::Epd => {
                one.position.write_epd(&mut out);
                out.extend_from_slice(b" weight ");
                out.extend_from_slice(digits.format(one.weight).as_bytes());
                out.extend_from_slice(b";\n");
            }
            _ => {
                one.position.write_fen(&mut out);
                out.push(b',');
                out.extend_from_slice(digits.format(one.weight).as_bytes());
                out.push(b'\n');
            }
        }
    }
    out
}
