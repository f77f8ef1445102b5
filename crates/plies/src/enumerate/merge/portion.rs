//! What is merged: a shard, or as much of it as fits the memory.

use base::error::{Error, Result};
use base::job::spill::Inbox;
use base::message::Remedy;
use base::runtime::Context;
use chess::Half;
use store::layout::Layout;
use tiles::{LaneSet, Mover, Slice, TILE_LANES};

use crate::enumerate::parcel::{Kind, Received};
use crate::enumerate::quiet::each_quiet_move;

/// A slice, and how it is read.
#[derive(Clone, Copy)]
pub struct Portion {
    pub slice: Slice,
    /// For a mover whose parents alone overflow memory: a parent is only loaded if one of its
    /// quiet moves leads into the slice.
    pub sifts_parents: bool,
}

/// Why a slice cannot be merged as it is.
pub enum Misfit {
    /// Its parcels need more memory. `seen` is roughly the share of them that fitted.
    ParcelsOverflow { seen: f64, by_mover: bool },
    /// Its opponents and quiet moves need about this many times the memory that is left for them.
    DictionaryOverflows(f64),
}

/// Whether to cut parcels that overflow between their movers. The movers of one tile share their
/// parents and opponents, so that frees only their columns, and each slice repeats the dictionary.
pub fn pays_to_cut_by_mover(movers: usize, for_columns: usize, for_halves: usize) -> bool {
    movers > TILE_LANES || movers > 1 && for_columns > for_halves
}

/// How the positions of a merge are to come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// As is quickest.
    Any,
    /// As a shard stores them, with similar opponents together.
    AsStored,
    /// As the kernel counts them.
    ForKernel,
    /// The positions of a diagram are neighbours: in one slice, in adjacent lanes of one tile, and
    /// in adjacent rows.
    ByDiagram,
}

pub struct Merge<'a> {
    pub context: &'a Context,
    /// One for each branch of the input.
    pub inboxes: Vec<&'a dyn Inbox>,
    pub layout: &'a Layout,
    pub shard: u32,
    pub memory: usize,
    pub order: Order,
}

impl<'a> Merge<'a> {
    pub fn in_order(&self, order: Order) -> Merge<'a> {
        Merge { order, inboxes: self.inboxes.clone(), ..*self }
    }

    #[inline(always)]
    pub fn has_mover(&self, slice: Slice, mover: &Mover) -> bool {
        slice == Slice::ALL
            || slice.has_mover(&if self.order == Order::ByDiagram {
                mover.placement()
            } else {
                *mover
            })
    }

    #[inline(always)]
    pub fn has_opponent(&self, slice: Slice, opponent: &Half) -> bool {
        slice == Slice::ALL
            || slice.has_opponent(&if self.order == Order::ByDiagram {
                opponent.placement()
            } else {
                *opponent
            })
    }

    /// The lanes of a parcel that a portion has use for.
    #[inline(always)]
    pub fn useful_lanes(&self, parcel: &Received, portion: Portion) -> LaneSet {
        if portion.slice == Slice::ALL { parcel.used } else { self.sift(parcel, portion) }
    }

    fn sift(&self, parcel: &Received, portion: Portion) -> LaneSet {
        let is_useful = |half: &Half| match parcel.kind {
            Kind::Children => self.has_opponent(portion.slice, half),
            Kind::Parents if portion.sifts_parents => {
                let is_inside = self.filter_for(half, portion.slice);
                let mut leads_in = false;
                each_quiet_move(half, 0, |from, to| {
                    leads_in = leads_in || is_inside(&half.moved(from, to))
                });
                leads_in
            }
            Kind::Parents => true,
        };
        let useful = parcel.used.iter().filter(|&lane| is_useful(&parcel.halves[lane]));
        LaneSet::union(useful.map(LaneSet::of))
    }

    /// Tells whether an opponent that a parent quiet moves to is one of this shard and slice.
    #[inline(always)]
    pub fn filter_for(&self, parent: &Half, slice: Slice) -> impl Fn(&Half) -> bool {
        let route = self.layout.route(self.layout.signature_of(parent));
        #[inline(always)]
        move |opponent| {
            route.shard_of_opponent(opponent).is_none_or(|shard| shard == self.shard)
                && self.has_opponent(slice, opponent)
                && self.layout.has_opponent(opponent)
        }
    }
}

impl Portion {
    pub const WHOLE: Portion = Portion { slice: Slice::ALL, sifts_parents: false };

    /// About `count` smaller portions, last first.
    pub fn cut(self, count: f64, by_mover: bool) -> Result<impl Iterator<Item = Portion>> {
        let slices = self
            .slice
            .cut(count.ceil().clamp(2.0, if by_mover { 8.0 } else { 24.0 }) as u64, by_mover);
        if slices.len() == 1 {
            let error = Error::input("one position is repeated too often to merge");
            return Err(error.with(Remedy::MoreMemory));
        }
        Ok(slices.into_iter().rev().map(move |slice| Portion { slice, ..self }))
    }
}
