//! Writes a ply's positions for other tools. One thread scans and writes, in a fixed order;
//! all threads filter and encode.

mod files;

use crate::chess::{Weighted};
use std::path::PathBuf;

use self::files::Files;
use super::filter::Filter;
use super::select::{self, Order};
use crate::formats::{binary, parquet};
use crate::error::Result;
use crate::runtime::Context;
use crate::store::{Ply};

/// A position in a round: itself, its filtered copy, and its text with room to grow.
const BYTES_PER_POSITION: u64 = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Epd,
    Csv,
    Bin,
    Parquet,
}

pub struct Export {
    pub format: Format,
    pub filter: Filter,
    pub sample: Option<(u64, Order)>,
    /// With none, the stream is written to.
    pub out: Option<PathBuf>,
    /// Positions to a file.
    pub split: Option<u64>,
}

/// Some positions, ready to be written.
enum Encoded {
    Bytes(Vec<u8>),
    RowGroup(parquet::RowGroup),
}

#[derive(Default)]
pub struct Exported {
    pub positions: u64,
    pub paths: u128,
    pub files: Vec<PathBuf>,
}

impl Export {
    pub fn run(
        &self,
        context: &Context,
        ply: &Ply,
        stream: &mut (dyn std::io::Write + Send),
    ) -> Result<Exported> {
        // Text is quickest in pieces that stay in the cache; Parquet wants few, large row groups.
        let piece = if self.format == Format::Parquet { 1 << 19 } else { 1 << 13 };
        let round = (context.usable_memory() / 3 / BYTES_PER_POSITION)
            .min(piece * context.workers() as u64) as usize;
        let schema = (self.format == Format::Parquet)
            .then(|| parquet::Schema::new(ply.manifest.totals.max_weight))
            .transpose()?;
        let mut files = Files::new(context, self, schema, stream);
        let mut pending: Vec<Weighted> = Vec::new();
        let mut flush = |pending: &mut Vec<Weighted>| {
            if self.sample.is_none() && !self.filter.is_empty() {
                *pending = in_parallel(context, pending, |part| self.passing(part))?.concat();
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
            Some((count, order)) => {
                select::first(context, ply, &self.filter, order, count, &mut take)?
            }
            None => {
                context.progress.begin(
                    format!("ply {}", ply.number()),
                    ply.unique() as f64,
                    "positions",
                );
                context.progress.phase("export", 0.0);
                ply.scan(0..ply.unique(), context.worker_memory() / 2, &mut |batch| {
                    context.progress.advance(batch.len() as f64 / ply.unique() as f64);
                    take(batch)
                })?;
            }
        }
        flush(&mut pending)?;
        files.finish()
    }

    fn passing(&self, part: &[Weighted]) -> Result<Vec<Weighted>> {
        part.iter()
            .filter_map(|one| {
                self.filter.passes(one).map(|passes| passes.then_some(*one)).transpose()
            })
            .collect()
    }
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
    let (mut out, mut digits) = (Vec::with_capacity(part.len() * 80), itoa::Buffer::new());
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
