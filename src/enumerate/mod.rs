//! From one ply to the next: partition into spill, then deduplicate shard by shard.

mod cut;
pub mod dry_run;
pub mod estimate;
pub mod merge;
pub mod overlay;
mod parcel;
mod partition;
pub mod plan;
pub mod ply_files;
pub mod ply_job;
mod quiet;
pub mod roots;
pub mod sample;
pub mod shuffle;
mod skew;
#[cfg(feature = "bench")]
pub mod stages;
#[cfg(test)]
mod tests;
mod tile_men;

use self::overlay::Overlay;
use self::plan::PlanHints;
use self::ply_job::PlyJob;
use crate::job;
use crate::chess::{Visit, Weighted};
use crate::error::{Error, Result};
use crate::runtime::{Context};
use crate::store::manifest::{MAX_PLY};
use crate::store::{FinishedPly, StoreFolder, Writer};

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

/// What a shuffle deduplicates.
pub enum Source<'a> {
    Roots(Box<dyn Roots + 'a>),
    /// Every move of every position of some plies. Each is a *layer*, which a merge can tell apart.
    Children(Vec<FinishedPly>),
    Overlay(Overlay),
}

impl<R: Roots + ?Sized> Roots for &R {
    fn count(&self) -> u64 {
        R::count(self)
    }

    fn each(&self, visit: Visit) -> Result<()> {
        R::each(self, visit)
    }
}

impl Source<'_> {
    pub fn plies(&self) -> Vec<&FinishedPly> {
        match self {
            Source::Roots(_) => Vec::new(),
            Source::Children(plies) => plies.iter().collect(),
            Source::Overlay(overlay) => overlay.layers.iter().map(|layer| &layer.ply).collect(),
        }
    }

    pub fn layers(&self) -> u32 {
        if let Source::Children(plies) = self { plies.len() as u32 } else { 1 }
    }

    pub fn len(&self) -> u64 {
        match self {
            Source::Roots(roots) => roots.count(),
            _ => self.plies().into_iter().map(FinishedPly::unique).sum(),
        }
    }
}

/// What a build is asked for.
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
    /// A ply of another store, which stands in for that of its number.
    pub borrowed: Option<&'a FinishedPly>,
}

impl<'a> Goal<'a> {
    pub fn of_ply(ply: u32) -> Goal<'a> {
        Goal { ply, ..Goal::default() }
    }

    pub fn stores(&self, ply: u32) -> bool {
        ply < self.ply || !self.count_only || ply == 0
    }

    /// The highest ply that the goal can start from, or that meets it.
    pub fn base(&self, store: &StoreFolder) -> Result<Option<FinishedPly>> {
        let mut base = None;
        for ply in store.plies().take(self.ply as usize + 1) {
            let ply = ply?;
            if ply.manifest.stored || !self.stores(ply.number()) {
                base = Some(ply);
            }
        }
        Ok(base)
    }

    /// The job that makes one ply from the ply before.
    pub fn job(&self, ply: u32) -> PlyJob<'a> {
        PlyJob { goal: *self, ply }
    }

    /// A job for each ply that is still missing.
    pub fn jobs(&self, store: Option<&StoreFolder>) -> Result<Vec<PlyJob<'a>>> {
        check_ply(self.ply)?;
        let base = store.map(|store| self.base(store)).transpose()?.flatten();
        let first = base.map_or(0, |base| base.number() + 1);
        Ok((first..=self.ply).map(|ply| self.job(ply)).collect())
    }

    /// Drops the plies that `keep_last` no longer needs once `ply` is finished.
    fn drop_earlier(&self, writer: &Writer, ply: &FinishedPly) -> Result<()> {
        if self.keep_last {
            let kept = ply.number() - u32::from(!ply.manifest.stored);
            for earlier in 1..kept {
                writer.drop_shards(&writer.store.finished_ply(earlier)?)?;
            }
        }
        Ok(())
    }

    /// Builds whatever is missing, and returns the ply asked for.
    pub fn reach(&self, context: &Context, writer: &Writer) -> Result<FinishedPly> {
        if let Some(base) = self.base(&writer.store)? {
            // A crash may have come between a ply's commit and these.
            writer.record_finished(base.number())?;
            self.drop_earlier(writer, &base)?;
        }
        for ply in self.jobs(Some(&writer.store))? {
            job::run(context, &ply, writer)?;
        }
        writer.store.finished_ply(self.ply)
    }
}

pub fn check_ply(ply: u32) -> Result<()> {
    if ply > MAX_PLY {
        return Err(Error::input(format!("the highest ply, and the greatest depth, is {MAX_PLY}")));
    }
    Ok(())
}
