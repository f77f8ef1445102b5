//! What a build is asked for.

use base::error::Result;
use store::{FinishedPly, StoreFolder, Writer};

use super::hints::PlanHints;
use super::source::Roots;

/// What a build is asked for.
#[derive(Clone, Copy, Default)]
pub struct Goal<'a> {
    pub ply: u32,
    /// Count the last ply without storing it.
    pub count_only: bool,
    /// Only count the ply before that too, and make it again in memory as it is needed.
    pub skips_parent: bool,
    /// Drop each ply, ply 0 aside, once the next is stored.
    pub keep_last: bool,
    pub hints: PlanHints,
    /// Needed only for a ply 0 that is not the store's one root position.
    pub roots: Option<&'a dyn Roots>,
    /// A ply of another store, which stands in for that of its number.
    pub borrowed: Option<&'a FinishedPly>,
    /// The positions of the ply itself, if they are at hand. It then needs no ply before it.
    pub ready: Option<&'a dyn Roots>,
}

impl<'a> Goal<'a> {
    pub fn of_ply(ply: u32) -> Goal<'a> {
        Goal { ply, ..Goal::default() }
    }

    pub fn stores(&self, ply: u32) -> bool {
        let unstored = u32::from(self.count_only) + u32::from(self.skips_parent);
        ply + unstored <= self.ply || ply == 0
    }

    /// Whether a ply is the one that it could do without.
    pub fn may_skip(&self, ply: u32) -> bool {
        self.count_only && ply > 0 && ply + 1 == self.ply
    }

    /// The same goal, which does not store a parent that has been only counted.
    pub fn in_store(self, store: &StoreFolder) -> Result<Goal<'a>> {
        let parent = self.ply.saturating_sub(1);
        let is_counted = self.may_skip(parent)
            && store.ply(parent)?.is_some_and(|ply| !ply.manifest.stored)
            && store.finished_ply(parent - 1)?.manifest.stored;
        Ok(Goal { skips_parent: self.skips_parent || is_counted, ..self })
    }

    /// The highest ply that the goal can start from, or that meets it.
    pub fn base(&self, store: &StoreFolder) -> Result<Option<FinishedPly>> {
        let mut base: Option<FinishedPly> = None;
        for ply in store.plies().take(self.ply as usize + 1) {
            let ply = ply?;
            let number = ply.number();
            let follows_base = base.as_ref().is_some_and(|base| base.number() + 1 == number);
            if ply.manifest.stored || !self.stores(number) && (number == self.ply || follows_base) {
                base = Some(ply);
            }
        }
        if let Some(base) = base.as_ref().filter(|_| !self.hints.is_capped) {
            base.expect_weights()?;
        }
        Ok(base)
    }

    /// Drops the plies that `keep_last` no longer needs once `ply` is finished.
    pub(super) fn drop_earlier(&self, writer: &Writer, ply: &FinishedPly) -> Result<()> {
        if self.keep_last {
            let plies = writer.store.plies().take(ply.number() as usize + 1);
            let mut plies = plies.collect::<Result<Vec<_>>>()?;
            plies.truncate(plies.iter().rposition(|ply| ply.manifest.stored).unwrap_or(0));
            plies.iter().skip(1).try_for_each(|earlier| writer.drop_shards(earlier))?;
        }
        Ok(())
    }
}

/// Whether a parent of these bytes is worth storing, as it leaves room for the spill of its children.
pub fn leaves_room(bytes: u64, room: u64) -> bool {
    bytes <= room / 2
}
