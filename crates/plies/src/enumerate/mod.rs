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
mod ply_sink;
mod quiet;
pub mod roots;
pub mod sample;
pub mod shuffle;
mod skew;
pub mod some_shards;
mod source;
#[cfg(feature = "bench")]
pub mod stages;
#[cfg(test)]
mod tests;
mod tile_men;
mod two_steps;

use self::estimate::Trend;
pub use self::goal::Goal;
use self::goal::leaves_room;
pub use self::hints::PlanHints;
use self::ply_job::PlyJob;
pub use self::source::Roots;
pub use self::source::Source;
use base::error::{Error, ErrorKind, Result};
use base::fs::disk::names;
use base::runtime::Context;
use base::{MAX_PLY, job};
use store::shard::is_shard_name;
use store::{FinishedPly, StoreFolder, Writer};

impl<'a> Goal<'a> {
    /// The job that makes one ply from the ply before.
    pub fn job(&self, ply: u32) -> PlyJob<'a> {
        PlyJob { goal: *self, ply, only: None }
    }

    /// A job for each ply that is still missing.
    pub fn jobs(&self, store: Option<&StoreFolder>) -> Result<Vec<PlyJob<'a>>> {
        check_ply(self.ply)?;
        let goal = store.map_or(Ok(*self), |store| self.in_store(store))?;
        let base = store.map(|store| goal.base(store)).transpose()?.flatten();
        let first = base.map_or(0, |base| base.number() + 1);
        Ok((first..=self.ply).map(|ply| goal.job(ply)).collect())
    }

    /// Builds whatever is missing, and returns the ply asked for.
    pub fn reach(&self, context: &Context, writer: &Writer) -> Result<FinishedPly> {
        if let Some(base) = self.in_store(&writer.store)?.base(&writer.store)? {
            // A crash may have come between a ply's commit and these.
            writer.record_finished(base.number())?;
            self.drop_earlier(writer, &base)?;
        }
        if self.may_skip(self.ply.saturating_sub(1)) && !self.jobs(Some(&writer.store))?.is_empty()
        {
            self.reach_parent(context, writer)?;
        }
        for ply in self.jobs(Some(&writer.store))? {
            job::run(context, &ply, writer)?;
        }
        writer.store.finished_ply(self.ply)
    }

    /// Builds the plies before one that is only counted. The last of them is only counted too, if
    /// the disk is short.
    pub(super) fn reach_parent(&self, context: &Context, writer: &Writer) -> Result<()> {
        let ply = self.ply - 1;
        let skips = self.in_store(&writer.store)?.skips_parent;
        let parent = Goal { ply, count_only: false, skips_parent: false, ..*self };
        if writer.store.ply(ply)?.is_some_and(|found| found.manifest.stored) {
            return parent.reach(context, writer).map(drop);
        }
        let grandparent = Goal { ply: ply - 1, ..parent }.reach(context, writer)?;
        if !skips {
            let folder = writer.store.ply_folder(ply);
            let is_begun = names(&folder).any(|name| is_shard_name(&name));
            let bytes = Trend::up_to(&grandparent, context.workers())?.advance().bytes;
            if is_begun || leaves_room(bytes, writer.disk.room(&folder)) {
                match parent.reach(context, writer) {
                    Err(error)
                        if error.kind() == ErrorKind::Space && writer.store.ply(ply)?.is_none() => {
                    }
                    outcome => return outcome.map(drop),
                }
            }
            context
                .note(format!("the disk is short, so ply {ply} is only counted, and not stored"));
            writer.disk.remove_where(&folder, is_shard_name)?;
        }
        if writer.store.ply(ply)?.is_none() {
            job::run(context, &Goal { count_only: true, ..parent }.job(ply), writer)?;
        }
        Ok(())
    }
}

pub fn check_ply(ply: u32) -> Result<()> {
    if ply > MAX_PLY {
        return Err(Error::input(format!("the highest ply, and the greatest depth, is {MAX_PLY}")));
    }
    Ok(())
}
