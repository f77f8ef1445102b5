//! One step of a build: the job that makes a ply from its input.

use std::path::Path;
use std::sync::Mutex;

use base::error::{Error, ErrorKind, Result};
use base::fs::disk::{names, parent};
use base::fs::lock::Access;
use base::fs::sealed;
use base::job::{self, Job, JobState, Phase, Place, PlannedJob, Subject, UnitId};
use base::message::Remedy;
use base::runtime::{Context, units};
use chess::Weighted;
use store::layout::Cut;
use store::shard::{MAGIC, is_shard_name, shard_path};
use store::{FinishedPly, StoreFolder, Writer, dispute};

use super::hints::PlanHints;
use super::plan::ShufflePlan;
use super::ply_files::{PLAN, PlyPlan, ShardCount, ShardFormations};
use super::ply_sink::PlySink;
use super::shuffle::{Shuffle, ShuffleUnits, spill_of};
use super::source::{Roots, Source};
use super::two_steps::{self, FirstStep, TwoSteps};

/// Plies below this are quicker to build than to schedule.
const FIRST_SHARED_PLY: u32 = 4;

#[derive(Clone, Copy)]
pub struct PlyStep<'a> {
    pub ply: u32,
    pub input: Input<'a>,
    pub output: Output,
    pub hints: PlanHints,
    /// Whether the plies before the last stored one are dropped afterwards.
    pub drops_earlier: bool,
}

/// What a ply is made from.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// The store's one root position.
    StoreRoot,
    /// The positions of the ply itself.
    Positions(&'a dyn Roots),
    Parent,
    /// The ply two before, since the parent has only been counted.
    Grandparent,
}

/// What is kept of each shard.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Shards,
    Counts,
    /// Its counts for each formation.
    Formations,
}

impl<'a> PlyStep<'a> {
    /// With a grandparent as the input, this is the parent all the same.
    fn source(&self, store: &StoreFolder) -> Result<Source<'a>> {
        Ok(match self.input {
            Input::StoreRoot => {
                let lacking = || Error::input("ply 0 comes from a file").with(Remedy::SameRoots);
                let position = store.root().position().ok_or_else(lacking)?;
                Source::Roots(Box::new(vec![Weighted { position, weight: 1 }]))
            }
            Input::Positions(positions) => Source::Roots(Box::new(positions)),
            Input::Parent => Source::Children(vec![store.source_ply(self.ply - 1)?]),
            Input::Grandparent => Source::Children(vec![store.finished_ply(self.ply - 1)?]),
        })
    }

    /// The units of the step that makes the parent again, if there is one, and the ply's own.
    fn units(
        &self,
        store: &StoreFolder,
        spill_folder: &Path,
        planned: PlyPlan,
    ) -> Result<(Option<FirstStep>, ShuffleUnits<'static>)> {
        let name = format!("ply-{:02}", self.ply);
        let (parent, first) = match (self.input, planned.first_step) {
            (Input::Parent, _) => (store.ply(self.ply - 1)?, None),
            (Input::Grandparent, Some(plan)) => {
                let grandparent = store.source_ply(self.ply - 2)?;
                let name = format!("{name}-parents");
                let spill = spill_of(spill_folder, &name, [&grandparent], &plan);
                (None, Some(FirstStep { grandparent, plan, spill }))
            }
            _ => (None, None),
        };
        let mut spill = spill_of(spill_folder, &name, &parent, &planned.plan);
        spill.job ^= first.as_ref().map_or(0, |first| first.spill.job);
        let folder = store.ply_folder(self.ply);
        let counts = ShardCount::ledger(&folder);
        let formations = ShardFormations::ledger(&folder);
        let output = self.output;
        let is_merged = move |unit: UnitId| match output {
            Output::Shards => shard_path(&folder, unit.0).exists(),
            Output::Counts => counts.has(unit) || shard_path(&folder, unit.0).exists(),
            Output::Formations => formations.has(unit),
        };
        Ok((first, ShuffleUnits::new(planned.plan, spill, is_merged)))
    }

    fn lacks_first_step(&self, planned: &PlyPlan) -> bool {
        matches!(self.input, Input::Grandparent) && planned.first_step.is_none()
    }

    /// A ply that has been finished before keeps its kind of weights.
    fn hints(&self, store: &StoreFolder) -> PlanHints {
        let earlier = store.ply(self.ply).ok().flatten();
        let no_weights = self.hints.no_weights && earlier.is_none_or(|ply| !ply.has_weights());
        PlanHints { no_weights, ..self.hints }
    }

    /// The plan that is there, unless it has other shards or weights than are now asked for.
    fn earlier_plan(&self, context: &Context, writer: &Writer) -> Result<Option<PlyPlan>> {
        let Some(found) = PlyPlan::read(&writer.store, self.ply)? else { return Ok(None) };
        let ply = self.ply;
        let hints = self.hints(&writer.store);
        let layout = &found.plan.layout;
        // A layout by movers tears diagrams apart, except for the one position of a root.
        let suits =
            self.output != Output::Formations || ply == 0 || matches!(layout.cut, Cut::ByBlock(_));
        let has_shards = suits && hints.shards.is_none_or(|shards| shards == layout.shards);
        let may_start_again = writer.access == Access::Exclusive;
        if layout.no_weights == hints.no_weights && (has_shards || !may_start_again) {
            return Ok(Some(found));
        }
        if !may_start_again {
            let kind = if layout.no_weights { "without" } else { "with" };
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

    fn make_plan(&self, context: &Context, writer: &Writer, source: &Source) -> Result<PlyPlan> {
        let disk = &writer.disk;
        let folder = writer.store.ply_folder(self.ply);
        let hints = self.hints(&writer.store);
        let plan = match (self.input, source) {
            (Input::Grandparent, Source::Children(parents)) => {
                let grandparent = writer.store.source_ply(self.ply - 2)?;
                two_steps::plan_second_step(context, writer, &grandparent, &parents[0], hints)?
            }
            _ => ShufflePlan::make(context, writer, source, hints)?,
        };
        self.refuse_unless_it_fits(writer, &plan)?;
        disk.make_folder(&folder)?;
        if writer.access == Access::Exclusive {
            for name in names(&folder).filter(|name| is_shard_name(name)) {
                disk.discard(&folder.join(name), MAGIC)?;
            }
            ShardCount::ledger(&folder).clear(disk)?;
            ShardFormations::ledger(&folder).clear(disk)?;
        }
        let ply_id = writer.store.root().ply_id(self.ply, &plan.layout);
        Ok(PlyPlan { ply_id, plan, first_step: None })
    }

    /// Takes up the ply's plan, or publishes one.
    fn take_plan(&self, context: &Context, writer: &Writer, source: &Source) -> Result<PlyPlan> {
        let path = writer.store.ply_folder(self.ply).join(PLAN);
        writer.mark_as_current_format()?;
        let earlier = self.earlier_plan(context, writer)?;
        let is_new = earlier.is_none();
        let mut planned = earlier.map_or_else(|| self.make_plan(context, writer, source), Ok)?;
        if self.lacks_first_step(&planned) {
            let grandparent = writer.store.source_ply(self.ply - 2)?;
            let hints = self.hints(&writer.store);
            let first = two_steps::plan_first_step(
                context,
                writer,
                &grandparent,
                PlanHints { restriction: source.plies()[0].manifest.layout.restriction, ..hints },
            )?;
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
        let dir = &writer.store.dir;
        let room = writer.disk.room(dir);
        if self.output != Output::Shards || plan.estimate.bytes / 2 <= room {
            return Ok(());
        }
        let cause = format!(
            "ply {} (about {} positions) needs about {}, but there is room for only {} in {}",
            self.ply,
            units::roughly(plan.estimate.unique as f64),
            units::bytes(plan.estimate.bytes),
            units::bytes(room),
            dir.display()
        );
        Err(Error::new(ErrorKind::Space, cause).with(Remedy::StoreLess))
    }
}

impl PlyStep<'_> {
    /// Runs it in this process. Damaged files that an earlier run of it has left are made again.
    pub fn run(&self, context: &Context, writer: &Writer) -> Result<()> {
        let folder = writer.store.ply_folder(self.ply);
        let is_of_a_shard =
            |file: &Path| parent(file) == folder && !file.ends_with(PLAN) && !file.exists();
        let outcome = match job::run(context, self, writer) {
            Err(error)
                if error.kind() == ErrorKind::Damaged
                    && error.file().is_some_and(is_of_a_shard) =>
            {
                context.note(format!(
                    "a shard of ply {} was damaged, and is being made again",
                    self.ply
                ));
                job::run(context, self, writer)
            }
            outcome => outcome,
        };
        // Nothing will ever use the spill of a ply that is finished, or that cannot be.
        if outcome.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::Overflow) {
            writer.remove_spill(&format!("ply-{:02}", self.ply))?;
        }
        outcome
    }
}

impl Job<Writer> for PlyStep<'_> {
    fn title(&self) -> String {
        format!("ply {}", self.ply)
    }

    fn subject(&self) -> Subject {
        Subject::Builds(self.ply)
    }

    fn phases(&self) -> &'static [Phase] {
        if matches!(self.input, Input::Grandparent) {
            return two_steps::PHASES;
        }
        &[Phase::Partition, Phase::Deduplicate]
    }

    fn is_worth_sharing(&self) -> bool {
        self.ply >= FIRST_SHARED_PLY
    }

    fn state(&self, place: Place) -> Result<JobState> {
        let Some(store) = StoreFolder::find(place.dir)? else { return Ok(JobState::Unplanned) };
        let will_do = |ply: FinishedPly| ply.manifest.stored || self.output != Output::Shards;
        if store.ply(self.ply)?.is_some_and(will_do)
            && !dispute::is_marked(&store.ply_folder(self.ply))
        {
            return Ok(JobState::Finished);
        }
        let planned = PlyPlan::read(&store, self.ply)?.filter(|it| !self.lacks_first_step(it));
        let Some(planned) = planned else { return Ok(JobState::Unplanned) };
        let (first, units) = self.units(&store, &store.spill_folder(place.tmp), planned)?;
        Ok(JobState::Planned(first.map_or_else(|| units.state(), |first| first.state(&units))))
    }

    fn plan<'a>(
        &'a self,
        context: &'a Context,
        writer: &'a Writer,
    ) -> Result<Box<dyn PlannedJob + 'a>> {
        let source = self.source(&writer.store)?;
        let planned = self.take_plan(context, writer, &source)?;
        if self.lacks_first_step(&planned) {
            let cause = "another run has changed the plies; run this again";
            return Err(Error::new(ErrorKind::Io, cause));
        }
        let estimate = planned.plan.estimate;
        context.progress.begin(self.title(), estimate.unique as f64, "positions");
        let sink = PlySink {
            step: *self,
            written: Mutex::default(),
            context,
            writer,
            folder: writer.store.ply_folder(self.ply),
            ply_id: planned.ply_id,
            layout: planned.plan.layout.clone(),
        };
        let (first, units) = self.units(&writer.store, &writer.spill, planned)?;
        let mut shuffle = Shuffle::new(context, writer, source, units, sink);
        if self.output == Output::Shards {
            shuffle.expected.output = estimate.bytes;
        }
        Ok(match first {
            Some(first) => Box::new(TwoSteps::new(first, shuffle)),
            None => Box::new(shuffle),
        })
    }
}
