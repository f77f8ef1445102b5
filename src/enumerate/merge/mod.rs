//! Deduplicates one shard: loads its parcels, then expands them tile by tile.
//!
//! Halves get small numbers, and each mover's steps are worked out once. The children of a step
//! in up to 64 positions then cost one addition of a row: no hashing and no sorting.

mod arrange;
mod credit;
mod edges;
mod enemies;
mod expand;
mod interner;
mod load;
mod marks;
mod pool;
mod prepare;
mod sift;
mod steps;
mod sum;

use self::expand::Expansion;
use self::load::Loaded;
use crate::block::{Appraiser, Slice, TILE_LANES, TileVisitor, Totals};
use crate::chess::{Half};
use crate::error::{Error, Result};
use crate::job::spill::{Inbox};
use crate::message::{Remedy};
use crate::runtime::{Context};
use crate::store::layout::{Layout};

/// Keeps every number and offset below 2^31.
pub const MAX_MEMORY: usize = 1 << 31;

/// A slice, and how it is read.
#[derive(Clone, Copy)]
struct Part {
    slice: Slice,
    /// For a group whose parents alone overflow memory: a mover is only loaded if one of its
    /// steps leads into the slice.
    sifts_movers: bool,
}

/// Why a slice cannot be merged as it is.
enum Misfit {
    /// Its parcels need more memory. `seen` is roughly the share of them that fitted.
    ParcelsOverflow { seen: f64, by_group: bool },
    /// Its members and steps need about this many times the memory that is left for them.
    DictionaryOverflows(f64),
}

/// Whether to cut parcels that overflow between their groups. The groups of one tile share their
/// movers and members, so that frees only their records, and each slice repeats the dictionary.
fn pays_to_cut_by_group(groups: usize, for_records: usize, for_halves: usize) -> bool {
    groups > TILE_LANES || groups > 1 && for_records > for_halves
}

pub struct Merge<'a> {
    pub context: &'a Context,
    /// One for each layer of the source.
    pub inboxes: Vec<&'a dyn Inbox>,
    pub layout: &'a Layout,
    pub shard: u32,
    pub memory: usize,
}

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

    /// Tells whether a member that a mover steps to is one of this shard and slice.
    #[inline(always)]
    fn filter_for(&self, mover: &Half, slice: Slice) -> impl Fn(&Half) -> bool {
        let route = self.layout.route(self.layout.class_of(mover));
        #[inline(always)]
        move |member| {
            route.shard_of_member(member).is_none_or(|shard| shard == self.shard)
                && slice.has_member(member)
        }
    }
}

impl Part {
    const WHOLE: Part = Part { slice: Slice::ALL, sifts_movers: false };

    /// About `count` smaller parts, last first.
    fn cut(self, count: f64, by_group: bool) -> Result<impl Iterator<Item = Part>> {
        let slices = self
            .slice
            .cut(count.ceil().clamp(2.0, if by_group { 8.0 } else { 24.0 }) as u64, by_group);
        if slices.len() == 1 {
            let error = Error::input("one position is repeated too often to merge");
            return Err(error.with(Remedy::MoreMemory));
        }
        Ok(slices.into_iter().rev().map(move |slice| Part { slice, ..self }))
    }
}
