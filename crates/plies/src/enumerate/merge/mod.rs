//! The merge: makes the distinct positions of one shard from the parcels that it was sent.
//!
//! The shard is a matrix, with a column for each mover and a row for each opponent. It is sent two
//! kinds of rows, its *inputs*. A *parent* is a half that is yet to make a quiet move. A *ready*
//! child is one that has made its noisy move. A quiet move turns one half into another whatever
//! the enemy does, if it is legal at all. So making it in 64 positions is adding one row to another,
//! without the lanes in which it is illegal. No position is ever hashed or sorted.
//!
//! ```text
//!            lanes (Black's halves):   e5 e4   a6 a5   Nc6 Nf6
//! parent Nc3, by the move Nf3            1       1        2
//! parent Nf3, by the move Nc3            1       1        2
//! child Nc3 Nf3                          2       2        4
//!
//! parent Nc3, by the move e4             .       1        2      (e4 is taken in lane 0)
//! ```
//!
//! Each way from an input to a child is an *edge*. The edges are the same for all tiles, so they
//! are found once, and only their lanes change.
//!
//! ```text
//! load:     number all the halves in the parcels
//! arrange:  put similar movers into tiles of 64
//! prepare:  list each parent's quiet moves, and sort those edges by their child
//! for each tile:
//!     gather:  make a row of weights for each input that meets the tile
//!     link:    give each edge of those inputs the lanes in which it is legal
//!     sum:     for each child, add up the rows of its edges
//! ```
//!
//! A ply without weights has a simpler loop over the tiles, in [`bits`].
//!
//! A shard that does not fit the memory is cut into slices, and each is merged by itself.

mod arrange;
mod bits;
mod credit;
mod edges;
mod enemies;
mod expand;
mod input_rows;
mod interner;
mod load;
mod marks;
mod movers;
mod portion;
mod prepare;
mod quiet_moves;
mod rectangles;
mod sum;
mod summary;

use base::error::Result;
use base::runtime::{Context, WorkerUse};
use tiles::{AnyVisitor, Appraiser, Discard, Slice, TileVisitor, Totals};

use self::expand::Expansion;
use self::load::Loaded;
use self::portion::{Misfit, Portion};
use crate::cost;

pub use self::portion::{Merge, Order};

/// No entry of a table has under four bytes, so this keeps every number and offset below 2^31.
pub const MAX_MEMORY: usize = (i32::MAX as usize).saturating_mul(size_of::<u32>());

/// The memory of one worker's merge.
pub fn merge_memory(context: &Context) -> usize {
    context.budget.for_worker(WorkerUse::Shard).min(MAX_MEMORY)
}

#[derive(Clone, Copy, Default)]
pub struct Merged {
    pub totals: Totals,
    /// The entries of all dictionaries.
    pub halves: u64,
}

impl Merge<'_> {
    /// Visits the distinct positions, with the weights of all branches added up.
    pub fn run(&self, visitor: &mut dyn AnyVisitor) -> Result<Merged> {
        self.add_up(Some(visitor))
    }

    /// For when the totals are all that is wanted.
    pub fn count(&self) -> Result<Merged> {
        self.in_order(Order::Any).add_up(None)
    }

    fn add_up(&self, mut visitor: Option<&mut dyn AnyVisitor>) -> Result<Merged> {
        let mut merged = Merged::default();
        self.each_slice(&mut |slice, mut expansion| {
            let mut visitor = visitor.as_mut().map(|it| &mut **it as &mut dyn AnyVisitor);
            if let Some(visitor) = &mut visitor {
                visitor.segment(slice, &expansion.dictionary)?;
            }
            merged.halves += expansion.dictionary.len() as u64;
            merged.totals.absorb(&match visitor {
                _ if self.layout.no_weights => bits::merge(self.context, &expansion, visitor)?,
                Some(visitor) => sum::sum(self.context, &mut expansion, visitor)?,
                None => sum::sum(self.context, &mut expansion, &mut Discard)?,
            })
        })?;
        Ok(merged)
    }

    /// For each branch, the sum of weight x value over the positions that it reaches.
    pub fn credit_branches(&self, appraiser: &mut impl Appraiser) -> Result<Vec<u128>> {
        let mut sums = vec![0; self.inboxes.len()];
        self.each_slice(&mut |_, mut expansion| {
            credit::credit(self.context, &mut expansion, appraiser, &mut sums)
        })?;
        Ok(sums)
    }

    /// Cuts the shard into slices until each fits the memory.
    fn each_slice(&self, visit: &mut dyn FnMut(Slice, Expansion) -> Result<()>) -> Result<()> {
        let mut portions = vec![Portion::WHOLE];
        while let Some(portion) = portions.pop() {
            match self.prepare(portion)? {
                Ok(expansion) => visit(portion.slice, expansion)?,
                Err(Misfit::DictionaryOverflows(excess)) => {
                    portions.extend(portion.cut(excess, false)?)
                }
                Err(Misfit::ParcelsOverflow { seen, by_mover }) => {
                    let by_mover = by_mover && portion.slice.has_several_movers();
                    let sifts_parents = portion.sifts_parents || !by_mover;
                    let is_first_sifting = sifts_parents && !portion.sifts_parents;
                    let count = if is_first_sifting {
                        cost::SLICES_THAT_SIFT_PARENTS
                    } else {
                        cost::SLICES
                    } / seen;
                    portions.extend(Portion { sifts_parents, ..portion }.cut(count, by_mover)?);
                }
            }
        }
        Ok(())
    }

    #[cfg(feature = "bench")]
    pub fn prepare_only(&self) -> Result<()> {
        self.prepare(Portion::WHOLE).map(drop)
    }

    fn prepare(&self, portion: Portion) -> Result<Result<Expansion, Misfit>> {
        match Loaded::read(self, portion)? {
            Ok(loaded) => Expansion::prepare(self, loaded, portion.slice),
            Err(misfit) => Ok(Err(misfit)),
        }
    }
}
