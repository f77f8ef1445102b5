//! From one ply to the next: partition into spill, then deduplicate shard by shard.

pub mod dry_run;
mod forecast;
pub mod roots;
pub mod shuffle;
pub mod merge;
pub mod plan;
mod partition;
mod tile_men;
pub mod sample;
pub mod step;
#[cfg(test)]
mod tests;

use crate::store::tile::Width;
use crate::chess::{Visit, Weighted};
use self::shuffle::timed;
use self::plan::PlanHints;
use self::step::Step;
use crate::error::{Error, Result};
use crate::runtime::Context;
use crate::store::manifest::{MAX_PLY, Seconds};
use crate::store::{Ply, Store, Writer};

/// The positions of ply 0. They may repeat, and can be gone through more than once.
pub trait Roots: Sync {
    fn count(&self) -> u64;
    fn each(&self, visit: Visit) -> Result<()>;
}

impl Roots for Weighted {
    fn count(&self) -> u64 {
        1
    }

    fn each(&self, visit: Visit) -> Result<()> {
        visit(&[*self])
    }
}

/// What a step deduplicates.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Roots(&'a dyn Roots),
    /// Every move of every position of a ply.
    Children(&'a Ply),
    /// A ply's positions, stripped to their diagrams.
    Placements(&'a Ply),
}

impl Source<'_> {
    pub fn ply(&self) -> Option<&Ply> {
        match self {
            Source::Roots(_) => None,
            Source::Children(ply) | Source::Placements(ply) => Some(ply),
        }
    }

    fn len(&self) -> u64 {
        match self {
            Source::Roots(roots) => roots.count(),
            Source::Children(ply) | Source::Placements(ply) => ply.unique(),
        }
    }

    /// A guess at the width that merging needs.
    fn width(&self) -> Width {
        self.ply().map_or(Width::U32, |ply| Width::holding(ply.manifest.totals.max_weight))
    }
}

/// What `build` is asked for.
#[derive(Clone, Copy, Default)]
pub struct Goal<'a> {
    pub ply: u32,
    /// Count the last ply without storing it.
    pub count_only: bool,
    /// Drop each ply, ply 0 aside, once the next is stored.
    pub keep_last: bool,
    pub hints: PlanHints,
    /// Needed only for a ply 0 that is not the store's one root position.
    pub roots: Option<&'a dyn Roots>,
}

impl Goal<'_> {
    pub fn stores(&self, ply: u32) -> bool {
        ply < self.ply || !self.count_only || ply == 0
    }

    /// The highest ply that the goal can start from, or that meets it.
    pub fn base(&self, store: &Store) -> Result<Option<Ply>> {
        if self.ply > MAX_PLY {
            return Err(Error::input(format!("the highest ply is {MAX_PLY}")));
        }
        let mut base = None;
        for ply in store.plies().take(self.ply as usize + 1) {
            let ply = ply?;
            if ply.manifest.stored || !self.stores(ply.number()) {
                base = Some(ply);
            }
        }
        Ok(base)
    }

    /// Runs `work` on the step that follows `parent`, or that makes ply 0.
    pub fn with_step<T>(
        &self,
        context: &Context,
        writer: &Writer,
        parent: Option<&Ply>,
        work: impl FnOnce(&Step, Seconds) -> Result<T>,
    ) -> Result<T> {
        let single =
            writer.store.root().position().map(|position| Weighted { position, weight: 1 });
        let source = match (parent, self.roots, &single) {
            (Some(parent), ..) => Source::Children(parent),
            (None, Some(roots), _) => Source::Roots(roots),
            (None, None, Some(single)) => Source::Roots(single),
            (None, None, None) => {
                return Err(Error::input(
                    "ply 0 comes from a file; run `uniqpos build` with the same --roots",
                ));
            }
        };
        let (store, mut seconds) =
            (self.stores(parent.map_or(0, |ply| ply.number() + 1)), Seconds::default());
        let step =
            timed(&mut seconds.plan, || Step::open(context, writer, source, store, self.hints))?;
        work(&step, seconds)
    }

    /// Makes the ply that follows `parent`.
    pub fn advance(&self, context: &Context, writer: &Writer, parent: Option<&Ply>) -> Result<Ply> {
        self.with_step(context, writer, parent, |step, Seconds { plan, .. }| {
            step.commit(Seconds { plan, ..step.job().run()? })
        })
    }

    /// Drops the plies that `--keep last` no longer needs once `ply` is finished.
    pub fn tidy(&self, writer: &Writer, ply: &Ply) -> Result<()> {
        if self.keep_last {
            let kept = ply.number() - u32::from(!ply.manifest.stored);
            for earlier in 1..kept {
                writer.drop_shards(&writer.store.finished_ply(earlier)?)?;
            }
        }
        Ok(())
    }

    /// Builds whatever is missing, and returns the ply asked for.
    pub fn reach(&self, context: &Context, writer: &Writer) -> Result<Ply> {
        let mut ply = match self.base(&writer.store)? {
            Some(base) => base,
            None => self.advance(context, writer, None)?,
        };
        // A crash may have come between the ply's commit and this.
        writer.record_finished(ply.number())?;
        loop {
            self.tidy(writer, &ply)?;
            if ply.number() == self.ply {
                return Ok(ply);
            }
            ply = self.advance(context, writer, Some(&ply))?;
        }
    }
}
