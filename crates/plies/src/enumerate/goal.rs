//! What a build is asked for, and the steps that it comes to.

use base::error::{ErrorKind, Result};
use base::fs::disk::names;
use base::runtime::Context;
use store::shard::is_shard_name;
use store::{FinishedPly, StoreFolder, Writer, dispute};

use super::check_ply;
use super::hints::PlanHints;
use super::part::Part;
use super::ply_step::{Input, Output, PlyStep};
use super::source::Roots;
use crate::enumerate::estimate::Trend;

/// What a build is asked for.
#[derive(Clone, Copy, Default)]
pub struct Goal<'a> {
    pub ply: u32,
    pub ending: Ending,
    /// Drop each ply, ply 0 aside, once the next is stored.
    pub keep_last: bool,
    pub hints: PlanHints,
    /// Whether a last ply that is only counted is counted by formation.
    pub by_formation: bool,
    /// If set, only what this part needs is made of its ply and of the one before.
    pub part: Option<&'a Part>,
    /// Needed only for a ply 0 that is not the store's one root position.
    pub roots: Option<&'a dyn Roots>,
}

/// What becomes of the last plies of a build.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    Stored,
    /// The last is only counted. So is the one before, if the disk is short.
    Counted,
    /// Both are only counted, and the one before is made again in memory as it is needed.
    BothCounted,
}

impl<'a> Goal<'a> {
    pub fn of_ply(ply: u32) -> Goal<'a> {
        Goal { ply, ..Goal::default() }
    }

    pub fn counting(ply: u32) -> Goal<'a> {
        Goal { ending: Ending::Counted, ..Goal::of_ply(ply) }
    }

    fn stores(&self, ply: u32) -> bool {
        ply + self.ending as u32 <= self.ply || ply == 0
    }

    /// Whether a ply is the one that it could do without.
    pub fn may_skip(&self, ply: u32) -> bool {
        self.ending != Ending::Stored && ply > 0 && ply + 1 == self.ply
    }

    /// The same goal, with the parent as the store has it: stored, or only counted.
    pub fn in_store(self, store: &StoreFolder) -> Result<Goal<'a>> {
        let number = self.ply.saturating_sub(1);
        let ending = match store
            .ply(number)?
            .filter(|it| self.may_skip(number) && !dispute::is_marked(&it.folder))
        {
            Some(parent) if parent.manifest.stored => Ending::Counted,
            Some(_) if store.finished_ply(number - 1)?.manifest.stored => Ending::BothCounted,
            _ => self.ending,
        };
        Ok(Goal { ending, ..self })
    }

    /// The highest ply that the goal can start from, or that meets it.
    pub fn base(&self, store: &StoreFolder) -> Result<Option<FinishedPly>> {
        let mut base: Option<FinishedPly> = None;
        for ply in store.plies().take(self.ply as usize + 1) {
            let ply = ply?;
            if dispute::is_marked(&ply.folder) {
                break;
            }
            let number = ply.number();
            let follows_base = base.as_ref().is_some_and(|base| base.number() + 1 == number);
            if ply.manifest.stored || !self.stores(number) && (number == self.ply || follows_base) {
                base = Some(ply);
            }
        }
        if let Some(base) = base.as_ref().filter(|_| !self.hints.no_weights) {
            base.expect_weights()?;
        }
        Ok(base)
    }

    /// The step that makes one of its plies.
    pub fn step(&self, ply: u32) -> PlyStep<'a> {
        let input = match ply.checked_sub(1) {
            None => self.roots.map_or(Input::StoreRoot, Input::Positions),
            Some(parent) if self.stores(parent) => Input::Parent,
            Some(_) => Input::Grandparent,
        };
        let output = match self.by_formation && ply == self.ply {
            _ if self.stores(ply) => Output::Shards,
            true => Output::Formations,
            false => Output::Counts,
        };
        let restriction = self.part.and_then(|part| part.restriction_of(ply));
        PlyStep {
            ply,
            input,
            output,
            hints: PlanHints { restriction, ..self.hints },
            drops_earlier: self.keep_last,
        }
    }

    /// A step for each ply that is still missing.
    pub fn steps(&self, store: Option<&StoreFolder>) -> Result<Vec<PlyStep<'a>>> {
        check_ply(self.ply)?;
        let goal = store.map_or(Ok(*self), |store| self.in_store(store))?;
        let base = store.map(|store| goal.base(store)).transpose()?.flatten();
        let first = base.map_or(0, |base| base.number() + 1);
        Ok((first..=self.ply).map(|ply| goal.step(ply)).collect())
    }

    /// Builds whatever is missing, and returns the ply asked for.
    pub fn reach(&self, context: &Context, writer: &Writer) -> Result<FinishedPly> {
        let store = &writer.store;
        for ply in store.plies().take(self.ply as usize + 1) {
            let ply = ply?;
            if ply.manifest.stored && dispute::is_marked(&ply.folder) {
                writer.drop_shards(&ply)?;
            }
        }
        if let Some(base) = self.in_store(store)?.base(store)? {
            // A crash may have come between a ply's commit and these.
            writer.record_finished(base.number())?;
            writer.remove_spill(&format!("ply-{:02}", base.number()))?;
            if self.keep_last {
                writer.drop_all_but_last(base.number())?;
            }
        }
        for step in self.steps(Some(store))? {
            if step.output == Output::Shards && self.may_skip(step.ply) {
                return self.end_with_parent_if_it_fits(context, writer);
            }
            step.run(context, writer)?;
        }
        store.finished_ply(self.ply)
    }

    /// Takes the last two steps, and stores the parent only if that leaves room for the rest.
    fn end_with_parent_if_it_fits(
        &self,
        context: &Context,
        writer: &Writer,
    ) -> Result<FinishedPly> {
        let store = &writer.store;
        let parent = self.ply - 1;
        let folder = store.ply_folder(parent);
        let is_begun = names(&folder).any(|name| is_shard_name(&name));
        let mut trend =
            Trend::up_to(&store.finished_ply(parent - 1)?, context.budget.busy_cores())?;
        if is_begun
            || leaves_room(
                trend.advance().within(self.step(parent).hints.restriction).bytes,
                writer.disk.room(&folder),
            )
        {
            let mut steps = [parent, self.ply].into_iter();
            match steps.try_for_each(|ply| self.step(ply).run(context, writer)) {
                Err(error) if error.kind() == ErrorKind::Space => {}
                outcome => return outcome.and_then(|()| store.finished_ply(self.ply)),
            }
        }
        context.note(format!("the disk is short, so ply {parent} is only counted, and not stored"));
        match store.ply(parent)? {
            Some(ply) => writer.drop_shards(&ply)?,
            None => writer.disk.remove_where(&folder, is_shard_name)?,
        }
        Goal { ending: Ending::BothCounted, ..*self }.reach(context, writer)
    }
}

/// Whether a parent of these bytes is worth storing, as it leaves room for the spill of its children.
pub fn leaves_room(bytes: u64, room: u64) -> bool {
    bytes <= room / 2
}
