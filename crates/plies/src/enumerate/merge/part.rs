//! What is merged: a shard, or as much of it as fits the memory.

use base::error::{Error, Result};
use base::job::spill::Inbox;
use base::message::Remedy;
use base::runtime::Context;
use chess::Half;
use store::layout::Layout;
use tiles::{Slice, TILE_LANES};

/// A slice, and how it is read.
#[derive(Clone, Copy)]
pub struct Part {
    pub slice: Slice,
    /// For a group whose parents alone overflow memory: a mover is only loaded if one of its
    /// steps leads into the slice.
    pub sifts_movers: bool,
}

/// Why a slice cannot be merged as it is.
pub enum Misfit {
    /// Its parcels need more memory. `seen` is roughly the share of them that fitted.
    ParcelsOverflow { seen: f64, by_group: bool },
    /// Its members and steps need about this many times the memory that is left for them.
    DictionaryOverflows(f64),
}

/// Whether to cut parcels that overflow between their groups. The groups of one tile share their
/// movers and members, so that frees only their records, and each slice repeats the dictionary.
pub fn pays_to_cut_by_group(groups: usize, for_records: usize, for_halves: usize) -> bool {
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

impl Merge<'_> {
    /// Tells whether a member that a mover steps to is one of this shard and slice.
    #[inline(always)]
    pub fn filter_for(&self, mover: &Half, slice: Slice) -> impl Fn(&Half) -> bool {
        let route = self.layout.route(self.layout.class_of(mover));
        #[inline(always)]
        move |member| {
            route.shard_of_member(member).is_none_or(|shard| shard == self.shard)
                && slice.has_member(member)
        }
    }
}

impl Part {
    pub const WHOLE: Part = Part { slice: Slice::ALL, sifts_movers: false };

    /// About `count` smaller parts, last first.
    pub fn cut(self, count: f64, by_group: bool) -> Result<impl Iterator<Item = Part>> {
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
