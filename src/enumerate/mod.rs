//! From one ply to the next: partition into spill, then deduplicate shard by shard.

mod cut;
pub mod dry_run;
pub mod estimate;
mod goal;
mod hints;
pub mod merge;
pub mod overlay;
mod overlay_run;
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
mod source;
#[cfg(feature = "bench")]
pub mod stages;
#[cfg(test)]
mod tests;
mod tile_men;

pub use self::goal::Goal;
pub use self::hints::PlanHints;
use self::ply_job::PlyJob;
pub use self::source::Roots;
pub use self::source::Source;
use crate::error::{Error, Result};
use crate::job;
use crate::runtime::Context;
use crate::store::manifest::MAX_PLY;
use crate::store::{FinishedPly, StoreFolder, Writer};

impl<'a> Goal<'a> {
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
