//! Deduplicates one shard: loads its parcels, then expands them tile by tile.
//!
//! Halves get small numbers, and each mover's steps are worked out once. The children of a step
//! in up to 64 positions then cost one addition of a row: no hashing and no sorting.

mod arrange;
mod credit;
mod edges;
mod enemies;
mod expand;
mod gather;
mod interner;
mod load;
mod marks;
mod part;
mod pool;
mod prepare;
mod sift;
mod steps;
mod sum;

use self::expand::Expansion;
use self::load::Loaded;
pub use self::part::Merge;
use base::error::Result;
use tiles::{Appraiser, Slice, TileVisitor, Totals};

use self::part::{Misfit, Part};

/// Keeps every number and offset below 2^31.
pub const MAX_MEMORY: usize = 1 << 31;

#[derive(Clone, Copy, Default)]
pub struct Merged {
    pub totals: Totals,
    /// The entries of all dictionaries.
    pub halves: u64,
}

impl Merge<'_> {
    /// Visits the distinct positions, with the weights of all layers added up.
    pub fn run(&self, visitor: &mut impl TileVisitor) -> Result<Merged> {
        let mut merged = Merged::default();
        self.each_slice(|slice, mut expansion| {
            visitor.segment(slice, &expansion.dictionary)?;
            merged.halves += expansion.dictionary.len() as u64;
            merged.totals.absorb(&sum::sum(self.context, &mut expansion, visitor)?)
        })?;
        Ok(merged)
    }

    /// For each layer, the sum of weight x value over the positions that it reaches.
    pub fn credit_layers(&self, appraiser: &mut impl Appraiser) -> Result<Vec<u128>> {
        let mut sums = vec![0; self.inboxes.len()];
        self.each_slice(|_, mut expansion| {
            credit::credit(self.context, &mut expansion, appraiser, &mut sums)
        })?;
        Ok(sums)
    }

    /// Cuts the shard into slices until each fits the memory.
    fn each_slice(&self, mut visit: impl FnMut(Slice, Expansion) -> Result<()>) -> Result<()> {
        let mut parts = vec![Part::WHOLE];
        while let Some(part) = parts.pop() {
            match self.prepare(part)? {
                Ok(expansion) => visit(part.slice, expansion)?,
                Err(Misfit::DictionaryOverflows(excess)) => parts.extend(part.cut(excess, false)?),
                Err(Misfit::ParcelsOverflow { seen, by_group }) => {
                    let by_group = by_group && part.slice.has_several_groups();
                    let sifts_movers = part.sifts_movers || !by_group;
                    // A mover has steps into many slices, so it takes many to leave one out.
                    let is_first_sifting = sifts_movers && !part.sifts_movers;
                    let count = if is_first_sifting { 6.0 } else { 1.2 } / seen;
                    parts.extend(Part { sifts_movers, ..part }.cut(count, by_group)?);
                }
            }
        }
        Ok(())
    }

    #[cfg(feature = "bench")]
    pub fn prepare_only(&self) -> Result<()> {
        self.prepare(Part::WHOLE).map(drop)
    }

    fn prepare(&self, part: Part) -> Result<Result<Expansion, Misfit>> {
        match Loaded::read(self, part)? {
            Ok(loaded) => Expansion::prepare(self, loaded, part.slice),
            Err(misfit) => Ok(Err(misfit)),
        }
    }
}
