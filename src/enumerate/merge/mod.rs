//! Deduplicates one shard: loads its spill, then expands it tile by tile.
//!
//! Halves get small numbers, and each parent half's moves are worked out once. The children of a
//! move in up to 16 positions then cost one addition of a row: no hashing and no sorting.

mod expand;
mod interner;
mod load;
mod quiet;
mod steps;
mod sums;

use self::expand::Expansion;
use self::load::Loaded;
use crate::error::{Error, Result};
use crate::job::spill::Spill;
use crate::message::Remedy;
use crate::runtime::Context;
use crate::store::layout::Slice;
use crate::store::manifest::Totals;
use crate::store::tile::{TileVisitor, Weight, Width};

/// Keeps every number and offset below 2^31.
pub const MAX_MEMORY: usize = 1 << 31;

/// The number of every member that is not in the slice.
const OUTSIDE: u32 = (1 << 31) - 1;

/// A slice, and how it is read.
#[derive(Clone, Copy)]
struct Part {
    slice: Slice,
    /// For a group whose parents alone overflow memory: they are expanded as they stream by.
    streams_parents: bool,
}

/// Why a slice cannot be merged as it is.
enum Misfit {
    /// Its records, or the moves of their parents, need more memory. `seen` is roughly the share
    /// of them that fitted.
    RecordsOverflow { seen: f64, several_groups: bool },
    /// Its dictionary needs about this many times the memory that is left for it.
    DictionaryOverflows(f64),
    /// Its weights need more bits, to hold this.
    WeightsOverflow(u128),
}

pub struct Merge<'a> {
    pub context: &'a Context,
    pub spill: &'a Spill,
    pub shard: u32,
    /// The width to try first.
    pub width: Width,
    pub memory: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Merged {
    pub totals: Totals,
    /// The entries of all dictionaries.
    pub halves: u64,
}

impl Merge<'_> {
    pub fn run(&self, visitor: &mut impl TileVisitor) -> Result<Merged> {
        let mut merged = Merged::default();
        let mut width = self.width;
        let mut parts = vec![Part { slice: Slice::ALL, streams_parents: false }];
        while let Some(part) = parts.pop() {
            let outcome = match width {
                Width::U32 => self.run_part::<u32>(part, visitor)?,
                Width::U64 => self.run_part::<u64>(part, visitor)?,
                Width::U128 => self.run_part::<u128>(part, visitor)?,
            };
            match outcome {
                Ok(done) => {
                    merged.totals.absorb(&done.totals)?;
                    merged.halves += done.halves;
                }
                Err(Misfit::WeightsOverflow(weight)) => {
                    width = Width::holding(weight);
                    parts.push(part);
                }
                Err(Misfit::DictionaryOverflows(excess)) => parts.extend(part.cut(excess, false)?),
                Err(Misfit::RecordsOverflow { seen, several_groups }) => {
                    let by_group = several_groups && part.slice.has_several_groups();
                    let streams_parents = part.streams_parents || !by_group;
                    parts.extend(Part { streams_parents, ..part }.cut(1.2 / seen, by_group)?);
                }
            }
        }
        Ok(merged)
    }

    fn run_part<W: Weight>(
        &self,
        part: Part,
        visitor: &mut impl TileVisitor,
    ) -> Result<Result<Merged, Misfit>> {
        let prepared = match Loaded::<W>::read(self, part)? {
            Ok(loaded) => Expansion::prepare(self, loaded, &part.slice)?,
            Err(misfit) => Err(misfit),
        };
        let expansion = match prepared {
            Ok(expansion) => expansion,
            Err(misfit) => return Ok(Err(misfit)),
        };
        visitor.segment(part.slice, &expansion.dictionary)?;
        let totals = expansion.run(self.context, visitor)?;
        Ok(Ok(Merged { totals, halves: expansion.dictionary.len() as u64 }))
    }
}

impl Part {
    /// About `count` smaller parts, last first.
    fn cut(self, count: f64, by_group: bool) -> Result<impl Iterator<Item = Part>> {
        let slices = self.slice.cut(count.ceil().clamp(2.0, 8.0) as u64, by_group);
        if slices.len() == 1 {
            let error = Error::input("one position is repeated too often to merge");
            return Err(error.with(Remedy::MoreMemory));
        }
        Ok(slices.into_iter().rev().map(move |slice| Part { slice, ..self }))
    }
}
