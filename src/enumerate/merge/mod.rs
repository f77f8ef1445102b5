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

/// Why a slice cannot be merged as it is.
enum Misfit {
    /// It needs more memory. `seen` is roughly the share of it that fitted.
    TooLarge { seen: f64, several_groups: bool },
    /// Its weights need more bits, to hold this.
    TooHeavy(u128),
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
        let mut slices = vec![Slice::ALL];
        while let Some(slice) = slices.pop() {
            let outcome = match width {
                Width::U32 => self.run_slice::<u32>(slice, visitor)?,
                Width::U64 => self.run_slice::<u64>(slice, visitor)?,
                Width::U128 => self.run_slice::<u128>(slice, visitor)?,
            };
            match outcome {
                Ok(part) => {
                    merged.totals.absorb(&part.totals)?;
                    merged.halves += part.halves;
                }
                Err(Misfit::TooHeavy(weight)) => {
                    width = Width::holding(weight);
                    slices.push(slice);
                }
                Err(Misfit::TooLarge { seen, several_groups }) => {
                    let count = (1.2 / seen).ceil().clamp(2.0, 8.0) as u64;
                    let pieces = slice.cut(count, several_groups);
                    if pieces.len() == 1 {
                        return Err(Error::input("one position is repeated too often to merge")
                            .with(Remedy::MoreMemory));
                    }
                    slices.extend(pieces.into_iter().rev());
                }
            }
        }
        Ok(merged)
    }

    fn run_slice<W: Weight>(
        &self,
        slice: Slice,
        visitor: &mut impl TileVisitor,
    ) -> Result<Result<Merged, Misfit>> {
        let prepared = match Loaded::<W>::read(self, slice)? {
            Ok(loaded) => Expansion::prepare(self, loaded)?,
            Err(misfit) => Err(misfit),
        };
        let expansion = match prepared {
            Ok(expansion) => expansion,
            Err(misfit) => return Ok(Err(misfit)),
        };
        visitor.segment(slice, &expansion.dictionary)?;
        let totals = expansion.run(self.context, visitor)?;
        Ok(Ok(Merged { totals, halves: expansion.dictionary.len() as u64 }))
    }
}
