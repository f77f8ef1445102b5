//! One ply in the making: its source, its plan and its units.

use std::path::Path;

use base::error::{Error, ErrorKind, Result};
use base::fs::disk::names;
use base::fs::lock::Access;
use base::fs::sealed;
use base::job::spill::Spill;
use base::job::{Job, JobState, Phase, Place, PlannedJob, Subject, UnitId};
use base::message::Remedy;
use base::runtime::{Context, units};
use chess::Weighted;
use store::shard::{MAGIC, is_shard_name, shard_path};
use store::{FinishedPly, StoreFolder, Writer};
use xxhash_rust::xxh3::xxh3_64;

use super::goal::Goal;
use super::hints::PlanHints;
use super::plan::ShufflePlan;
use super::ply_files::{PLAN, PlyPlan, ShardCount};
use super::ply_sink::PlySink;
use super::shuffle::{Shuffle, ShuffleUnits, spill_of};
use super::source::{Roots, Source};
use super::two_steps::{self, TwoSteps, first_spill};

/// Plies below this are quicker to build than to schedule.
const FIRST_SHARED_PLY: u32 = 4;

#[derive(Clone, Copy)]
pub struct PlyJob<'a> {
    pub goal: Goal<'a>,
    pub ply: u32,
    /// If set, only these shards are counted, and the ply is not finished. They are in order.
    pub only: Option<&'a [u32]>,
}

/// What a ply is made from.
enum Origin<'a> {
    OneStep(Source<'a>),
    /// Its grandparent, and its parent, which is not stored.
    TwoSteps(Box<[FinishedPly; 2]>),
}

impl<'a> PlyJob<'a> {
    fn is_stored(&self) -> bool {
        self.goal.stores(self.ply)
    }

    /// Its grandparent and its parent, if the parent is only counted.
    fn two_before(&self, store: &StoreFolder) -> Result<Option<[FinishedPly; 2]>> {
        let Some(before) = self.ply.checked_sub(2).filter(|_| self.goal.borrowed.is_none()) else {
            return Ok(None);
        };
        let plies = store.ply(before)?.zip(store.ply(before + 1)?).map(<[_; 2]>::from);
        Ok(plies.filter(|[first, next]| first.manifest.stored && !next.manifest.stored))
    }

    fn origin(&self, store: &StoreFolder) -> Result<Origin<'a>> {
        if let Some(positions) = self.goal.ready {
            return Ok(Origin::OneStep(Source::Roots(Box::new(positions))));
        }
        if let Some(plies) = self.two_before(store)? {
            return Ok(Origin::TwoSteps(Box::new(plies)));
        }
        if let Some(parent) = self.ply.checked_sub(1) {
            let borrowed = self.goal.borrowed.filter(|ply| ply.number() == parent).cloned();
            let parent = borrowed.map_or_else(|| store.source_ply(parent), Ok)?;
            return Ok(Origin::OneStep(Source::Children(vec![parent])));
        }
        let roots: Box<dyn Roots> = match (self.goal.roots, store.root().position()) {
            (Some(roots), _) => Box::new(roots),
            (None, Some(position)) => Box::new(vec![Weighted { position, weight: 1 }]),
            (None, None) => {
                return Err(Error::input("ply 0 comes from a file").with(Remedy::SameRoots));
            }
        };
        Ok(Origin::OneStep(Source::Roots(roots)))
    }

    fn spill_name(&self) -> String {
        format!("ply-{:02}{}", self.ply, if self.only.is_some() { "-some" } else { "" })
    }

    /// `first_step` is the spill that the units come from, if they do not come from `parent`.
    fn units(
        &self,
        (store, spill): (&StoreFolder, &Path),
        (parent, first_step): (Option<&FinishedPly>, Option<&Spill>),
        plan: &ShufflePlan,
    ) -> ShuffleUnits<'static> {
        let mut spill = spill_of(spill, &self.spill_name(), parent, plan);
        let origin = first_step.map_or(0, |first| first.job);
        let choice = self.only.map_or(0, |only| xxh3_64(bytemuck::cast_slice(only)));
        spill.job ^= origin ^ choice;
        spill.only = self.only.map(Into::into);

        let folder = store.ply_folder(self.ply);
        let counts = ShardCount::ledger(&folder);
        let is_stored = self.is_stored();
        let wanted = spill.clone();
        // If the shard is to be stored, its count will not do.
        let is_merged = move |unit: UnitId| match wanted.only {
            Some(_) => !wanted.holds(unit.0) || counts.has(unit),
            None => shard_path(&folder, unit.0).exists() || !is_stored && counts.has(unit),
        };
        ShuffleUnits {
            spill,
            merging: Phase::Deduplicate,
            parts: 1,
            is_merged: Box::new(is_merged),
        }
    }

    /// A ply that has been finished before keeps its kind of weights.
    fn hints(&self, store: &StoreFolder) -> PlanHints {
        let earlier = store.ply(self.ply).ok().flatten();
        let is_capped = self.goal.hints.is_capped && earlier.is_none_or(|ply| !ply.has_weights());
        PlanHints { is_capped, ..self.goal.hints }
    }

    /// The plan that is there, unless it has other shards or weights than are now asked for.
    fn earlier_plan(&self, context: &Context, writer: &Writer) -> Result<Option<PlyPlan>> {
        let Some(found) = PlyPlan::read(&writer.store, self.ply)? else { return Ok(None) };
        let ply = self.ply;
        let hints = self.hints(&writer.store);
        let layout = &found.plan.layout;
        let has_shards = hints.shards.is_none_or(|shards| shards == layout.shards);
        let may_start_again = writer.access == Access::Exclusive && self.only.is_none();
        if layout.capped == hints.is_capped && (has_shards || !may_start_again) {
            return Ok(Some(found));
        }
        if !may_start_again {
            let kind = if layout.capped { "without" } else { "with" };
            return Err(Error::input(format!(
                "ply {ply} is planned {kind} weights; ask for the same"
            )));
        }
        context.note(format!(
            "ply {ply} starts again, as the earlier run had other shards or weights"
        ));
        writer.disk.remove(&writer.store.ply_folder(ply).join(PLAN))?;
        Ok(None)
    }

    fn make_plan(&self, context: &Context, writer: &Writer, origin: &Origin) -> Result<PlyPlan> {
        let disk = &writer.disk;
        let folder = writer.store.ply_folder(self.ply);
        let hints = self.hints(&writer.store);
        let plan = match origin {
            Origin::OneStep(source) => ShufflePlan::make(context, writer, source, hints)?,
            Origin::TwoSteps(plies) => {
                two_steps::plan_second_step(context, writer, plies.each_ref(), hints)?
            }
        };
        self.refuse_unless_it_fits(writer, &plan)?;
        disk.make_folder(&folder)?;
        if writer.access == Access::Exclusive {
            for name in names(&folder).filter(|name| is_shard_name(name)) {
                disk.discard(&folder.join(name), MAGIC)?;
            }
            ShardCount::ledger(&folder).clear(disk)?;
        }
        let ply_id = writer.store.root().ply_id(self.ply, &plan.layout);
        Ok(PlyPlan { ply_id, plan, first_step: None })
    }

    /// Takes up the ply's plan, or publishes one.
    pub fn take_plan(&self, context: &Context, writer: &Writer) -> Result<PlyPlan> {
        self.take_plan_from(context, writer, &self.origin(&writer.store)?)
    }

    fn take_plan_from(
        &self,
        context: &Context,
        writer: &Writer,
        origin: &Origin,
    ) -> Result<PlyPlan> {
        let path = writer.store.ply_folder(self.ply).join(PLAN);
        writer.mark_as_current_format()?;
        let earlier = self.earlier_plan(context, writer)?;
        let is_new = earlier.is_none();
        let mut planned = earlier.map_or_else(|| self.make_plan(context, writer, origin), Ok)?;
        if let (Origin::TwoSteps(plies), None) = (origin, &planned.first_step) {
            let hints = self.hints(&writer.store);
            let first = two_steps::plan_first_step(context, writer, &plies[0], hints)?;
            planned.plan.units = first.layout.shards;
            planned.first_step = Some(first);
            // Its shards stay the same, so those that are done stay done.
            if !is_new {
                sealed::replace(&writer.disk, &path, &planned)?;
            }
        }
        if is_new { sealed::publish(&writer.disk, &path, &planned) } else { Ok(planned) }
    }

    /// Refuses a ply that would not fit even if it came out half as large as estimated.
    fn refuse_unless_it_fits(&self, writer: &Writer, plan: &ShufflePlan) -> Result<()> {
        let band =
            if self.only.is_some() { 0 } else { plan.estimate.spill / u64::from(plan.bands) };
        let shards = if self.is_stored() { plan.estimate.bytes } else { 0 };
        let needs = [("shards", shards, &writer.store.dir), ("spill", band, &writer.spill)];
        for (what, needed, folder) in needs {
            let room = writer.disk.room(folder);
            if needed / 2 > room {
                let cause = format!(
                    "ply {} (about {} positions) needs about {} for its {what}, but there is room for only {} in {}",
                    self.ply,
                    units::roughly(plan.estimate.unique as f64),
                    units::bytes(needed),
                    units::bytes(room),
                    folder.display()
                );
                return Err(Error::new(ErrorKind::Space, cause).with(Remedy::MoreDisk));
            }
        }
        Ok(())
    }
}

impl Job<Writer> for PlyJob<'_> {
    fn title(&self) -> String {
        format!("ply {}", self.ply)
    }

    fn subject(&self) -> Subject {
        Subject::Builds(self.ply)
    }

    fn phases(&self) -> &'static [Phase] {
        if self.goal.skips_parent && self.ply == self.goal.ply {
            return two_steps::PHASES;
        }
        &[Phase::Partition, Phase::Deduplicate]
    }

    fn is_worth_sharing(&self) -> bool {
        self.ply >= FIRST_SHARED_PLY
    }

    fn state(&self, place: Place) -> Result<JobState> {
        let Some(store) = StoreFolder::find(place.dir)? else { return Ok(JobState::Unplanned) };
        if store.ply(self.ply)?.is_some_and(|ply| ply.manifest.stored || !self.is_stored()) {
            return Ok(JobState::Finished);
        }
        let Some(PlyPlan { plan, first_step, .. }) = PlyPlan::read(&store, self.ply)? else {
            return Ok(JobState::Unplanned);
        };
        let spill = store.spill_folder(place.tmp);
        let Some([grandparent, _]) = self.two_before(&store)? else {
            let parent = self.ply.checked_sub(1).map(|ply| store.ply(ply)).transpose()?.flatten();
            let units = self.units((&store, &spill), (parent.as_ref(), None), &plan);
            return Ok(JobState::Planned(units.state()));
        };
        let Some(first_step) = first_step else { return Ok(JobState::Unplanned) };
        let first = first_spill(&spill, &self.spill_name(), &grandparent, &first_step);
        let units = self.units((&store, &spill), (None, Some(&first)), &plan);
        Ok(JobState::Planned(two_steps::state(first, &units)))
    }

    fn plan<'a>(
        &'a self,
        context: &'a Context,
        writer: &'a Writer,
    ) -> Result<Box<dyn PlannedJob + 'a>> {
        let origin = self.origin(&writer.store)?;
        let PlyPlan { ply_id, mut plan, first_step } =
            self.take_plan_from(context, writer, &origin)?;
        if let Some(only) = self.only {
            let of_chosen = |whole: u64| whole / u64::from(plan.layout.shards) * only.len() as u64;
            plan.bands = 1;
            plan.estimate.spill = of_chosen(plan.estimate.spill);
            plan.estimate.unique = of_chosen(plan.estimate.unique);
        }
        context.progress.begin(self.title(), plan.estimate.unique as f64, "positions");
        let sink = PlySink {
            goal: self.goal,
            ply: self.ply,
            is_whole: self.only.is_none(),
            context,
            writer,
            folder: writer.store.ply_folder(self.ply),
            ply_id,
            layout: plan.layout.clone(),
        };
        let place = (&writer.store, writer.spill.as_path());
        let output = if self.is_stored() { plan.estimate.bytes } else { 0 };
        match (origin, first_step) {
            (Origin::OneStep(source), _) => {
                let units = self.units(place, (source.plies().pop(), None), &plan);
                let mut shuffle = Shuffle::new(context, writer, source, plan, units, sink);
                shuffle.expected.output = output;
                Ok(Box::new(shuffle))
            }
            (Origin::TwoSteps(plies), Some(first_plan)) => {
                let [grandparent, parent] = *plies;
                let first =
                    first_spill(&writer.spill, &self.spill_name(), &grandparent, &first_plan);
                let units = self.units(place, (None, Some(&first)), &plan);
                let source = Source::Children(vec![parent]);
                let second = Shuffle::new(context, writer, source, plan, units, sink);
                Ok(Box::new(TwoSteps::new(
                    (context, writer),
                    (grandparent, first_plan, first),
                    second,
                )))
            }
            (Origin::TwoSteps(_), None) => {
                Err(Error::new(ErrorKind::Io, "another run has changed the plies; run this again"))
            }
        }
    }
}
