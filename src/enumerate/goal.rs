//! What a build is asked for.

use super::hints::PlanHints;
use super::source::Roots;
use crate::error::Result;
use crate::store::{FinishedPly, StoreFolder, Writer};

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

    /// Drops the plies that `keep_last` no longer needs once `ply` is finished.
    pub(super) fn drop_earlier(&self, writer: &Writer, ply: &FinishedPly) -> Result<()> {
        if self.keep_last {
            let kept = ply.number() - u32::from(!ply.manifest.stored);
            for earlier in 1..kept {
                writer.drop_shards(&writer.store.finished_ply(earlier)?)?;
            }
        }
        Ok(())
    }
}
