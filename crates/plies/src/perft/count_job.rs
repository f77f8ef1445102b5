//! perft from a stored ply, as resumable units.

use std::path::Path;

use base::error::{Error, ErrorKind, Result};
use base::fs::lock::Access;
use base::fs::sealed;
use base::job::spill::is_spill_name;
use base::job::{self, Effort, Job, JobState, Phase, PhaseState, Place, PlannedJob, UnitId};
use base::runtime::Context;
use chess::Position;
use store::manifest::{Machine, Root};
use store::{FinishedPly, StoreFolder, Writer, dispute};
use tiles::kernel::EachCount;

use super::Tally;
use super::files::{CountFiles, CountResult, Subtotal};
use super::plan::CountPlan;
use super::spec::{CountSpec, Measure};
use super::split::{descend, is_worth_merging, lines_if_few};
use super::tree::count_tree;
use super::unit::{UnitCounter, count_alone};
use super::working::Working;
use crate::cost;
use crate::enumerate::merge::{Merge, Order};
use crate::enumerate::part::Part;
use crate::enumerate::shuffle::{Shuffle, ShuffleUnits, Sink, spill_of};
use crate::enumerate::{PlanHints, Source};

/// Spill is held to this many times the stored ply, or to the least, by making more passes.
const SPILL_FACTOR: u64 = 24;
const MIN_SPILL: u64 = 2 << 30;

#[derive(Clone, Copy)]
pub struct CountJob {
    pub spec: CountSpec,
    pub hints: PlanHints,
    /// Forget earlier subtotals, unless they are those of a recount that has not finished.
    pub fresh: bool,
}

impl CountJob {
    pub fn new(spec: CountSpec) -> CountJob {
        CountJob { spec, hints: PlanHints::default(), fresh: false }
    }

    /// Counts what is missing. The ply must be stored.
    pub fn run(&self, context: &Context, writer: &Writer) -> Result<CountResult> {
        let working = Working::of(self.spec, &writer.spill);
        let run = || job::run(context, self, writer);
        let outcome = run()
            .or_else(|error| working.recover(context, &writer.disk, error).and_then(|()| run()));
        // A count that overflows can never be finished, so nothing will use these.
        if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Overflow) {
            working.remove(&writer.disk)?;
            writer.disk.remove_tree(&writer.spill.join(self.spec.name()), &is_spill_name)?;
            writer.disk.remove_if_empty(&writer.spill);
        }
        outcome?;
        let files = CountFiles::new(&writer.store, self.spec);
        files.result()?.ok_or_else(|| Error::damaged(&files.result_path(), "it is missing"))
    }

    fn take_plan(
        &self,
        context: &Context,
        writer: &Writer,
        ply: &FinishedPly,
    ) -> Result<CountPlan> {
        let disk = &writer.disk;
        let files = CountFiles::new(&writer.store, self.spec);
        if dispute::is_marked(&files.folder) {
            context.note(format!("{} was in doubt, and is being counted again", self.title()));
            files.forget_all(disk)?;
        }
        let closed_round = files.result()?.map(|result| result.round);
        let found = files.plan()?;
        let is_outdated = found.as_ref().is_some_and(|plan| plan.merges_every_ply);
        match found.filter(|_| !is_outdated) {
            Some(plan) if self.fresh && (plan.round == 0 || closed_round == Some(plan.round)) => {
                files.forget_subtotals(disk)?;
                let plan = CountPlan { round: plan.round.saturating_add(1), ..plan };
                sealed::replace(disk, &files.plan_path(), &plan)?;
                Ok(plan)
            }
            Some(plan) => Ok(plan),
            None => {
                disk.make_folder(&files.folder)?;
                if writer.access == Access::Exclusive || is_outdated {
                    files.forget_subtotals(disk)?;
                    disk.remove(&files.plan_path())?;
                }
                let mut plan = self.make_plan(context, writer, ply)?;
                plan.round =
                    closed_round.map_or(self.fresh.into(), |round| round.saturating_add(1));
                sealed::publish(disk, &files.plan_path(), &plan)
            }
        }
    }

    /// Builds the working plies too, since the units are cut by a sample of the last.
    fn make_plan(
        &self,
        context: &Context,
        writer: &Writer,
        ply: &FinishedPly,
    ) -> Result<CountPlan> {
        let spec = self.spec;
        let mut plan = CountPlan::of_one_unit(spec, ply);
        let cut = |part| Part::of_store(context, &writer.store, spec.bulk_ply(), part);
        plan.part = spec.part.map(cut).transpose()?;
        // Nobody can ask a store that is about to be removed for a certificate.
        plan.adds_classes = spec.measure == Measure::Nodes
            && spec.can_count_classes()
            && writer.store.root().fen.is_some()
            && !writer.disk.is_scratch();
        let plies = spec.bulk_ply() - spec.from_ply;
        if spec.measure == Measure::Divide {
            let bulk_ply = spec.total_depth().saturating_sub(spec.measure.bulk_plies());
            if lines_if_few(&single_root(writer.store.root())?, bulk_ply).is_some() {
                return Ok(plan);
            }
            plan.working_ply = Some(bulk_ply - 1);
        } else if spec.may_shuffle() && plies > 1 && is_worth_merging(context, ply, plies)? {
            let working = Working::of(spec, &writer.spill);
            let mut descent = working.descend_from(ply, &writer.disk, writer.access)?;
            while let Err(error) = descend(context, writer, &mut descent, &plan, self.hints) {
                // The other task drops each ply once it has the next.
                if !descent.catch_up()? {
                    return Err(error);
                }
            }
            plan.working_ply = (!descent.is_at_base()).then(|| descent.newest.number());
            return plan.cut(context, writer, &[descent.newest], self.hints);
        }
        let branches = branches_of(context, writer, &plan, ply)?;
        plan.cut(context, writer, &branches, self.hints)
    }

    /// The units of a plan that merges a ply on the fly.
    fn shuffle_units(
        files: &CountFiles,
        spill: &Path,
        branches: &[FinishedPly],
        plan: &CountPlan,
    ) -> Option<ShuffleUnits<'static>> {
        let ahead = plan.ahead.clone()?;
        let spill = spill_of(spill, &plan.spec.name(), branches, &ahead);
        let subtotals = files.subtotals();
        let units = ShuffleUnits::new(ahead, spill, move |unit| subtotals.has(unit));
        Some(ShuffleUnits { merging: Phase::Count, units_per_shard: plan.units_per_shard, ..units })
    }
}

fn single_root(root: &Root) -> Result<Position> {
    root.position().ok_or_else(|| Error::input("a count by first move needs a store with one root"))
}

/// The plies that a plan's units come from: the stored one, or working ones, built if need be.
fn branches_of(
    context: &Context,
    writer: &Writer,
    plan: &CountPlan,
    ply: &FinishedPly,
) -> Result<Vec<FinishedPly>> {
    let Some(working_ply) = plan.working_ply else { return Ok(vec![ply.clone()]) };
    let working = Working::of(plan.spec, &writer.spill);
    if plan.spec.measure == Measure::Divide {
        return working.branches(context, writer, &single_root(writer.store.root())?, working_ply);
    }
    let mut descent = working.descend_from(ply, &writer.disk, writer.access)?;
    if descent.newest.number() > working_ply {
        drop(descent);
        working.remove(&writer.disk)?;
        descent = working.descend_from(ply, &writer.disk, writer.access)?;
    }
    while descent.newest.number() < working_ply {
        descent.step(context, working_ply, plan.part.as_ref())?;
    }
    Ok(vec![descent.newest])
}

impl Job<Writer> for CountJob {
    fn title(&self) -> String {
        let part = self.spec.part.map(|part| format!("part {part} of "));
        format!("{}perft({})", part.unwrap_or_default(), self.spec.total_depth())
    }

    fn phases(&self) -> &'static [Phase] {
        if self.spec.may_shuffle() { &[Phase::Partition, Phase::Count] } else { &[Phase::Count] }
    }

    fn may_finish_alone(&self) -> bool {
        false
    }

    fn state(&self, place: Place) -> Result<JobState> {
        let Some(store) = StoreFolder::find(place.dir)? else { return Ok(JobState::Unplanned) };
        let files = CountFiles::new(&store, self.spec);
        let plan = match (files.result()?, files.plan()?) {
            _ if dispute::is_marked(&files.folder) => return Ok(JobState::Unplanned),
            (None, None) => return Ok(JobState::Unplanned),
            (Some(_), None) => return Ok(JobState::Finished),
            (Some(result), Some(plan)) if result.round == plan.round => {
                return Ok(JobState::Finished);
            }
            (_, Some(plan)) if plan.merges_every_ply => return Ok(JobState::Unplanned),
            (_, Some(plan)) => plan,
        };
        let spill = store.spill_folder(place.tmp);
        let branches = match plan.working_ply {
            // Damaged ones are made again, and so is their spill.
            Some(_) => Working::of(self.spec, &spill).newest_plies().unwrap_or_default(),
            None => vec![store.finished_ply(self.spec.from_ply)?],
        };
        let units = CountJob::shuffle_units(&files, &spill, &branches, &plan);
        Ok(JobState::Planned(units.map_or_else(|| vec![files.count_state(&plan)], |it| it.state())))
    }

    fn plan<'a>(
        &'a self,
        context: &'a Context,
        writer: &'a Writer,
    ) -> Result<Box<dyn PlannedJob + 'a>> {
        let ply = writer.store.source_ply(self.spec.from_ply)?;
        ply.expect_weights()?;
        let plan = self.take_plan(context, writer, &ply)?;
        let files = CountFiles::new(&writer.store, self.spec);
        // The working plies go as soon as all units are done.
        let is_done = plan.working_ply.is_some() && files.count_state(&plan).missing.is_empty();
        let branches =
            if is_done { Vec::new() } else { branches_of(context, writer, &plan, &ply)? };
        context.progress.begin(self.title(), plan.estimated_nodes, "nodes");
        let units = CountJob::shuffle_units(&files, &writer.spill, &branches, &plan);
        let count = PlannedCount { context, writer, ply, files, plan };
        let Some(units) = units else { return Ok(Box::new(count)) };
        if is_done {
            units.spill.remove_all(&writer.disk)?;
            return Ok(Box::new(count));
        }

        let plies = count.plan.depth_left() + count.plan.split;
        let further_plies = plies - self.spec.measure.bulk_plies();
        let bytes: u64 = branches.iter().map(|branch| branch.manifest.bytes()).sum();
        let source = Source::Children(branches);
        let mut shuffle = Shuffle::new(context, writer, source, units, count);
        shuffle.expected.max_spill = bytes.saturating_mul(SPILL_FACTOR).max(MIN_SPILL);
        shuffle.expected.merging_share =
            1.0 - cost::PARTITION_SHARE / cost::TYPICAL_MOVES.powi(further_plies as i32);
        Ok(Box::new(shuffle))
    }
}

impl CountFiles {
    fn count_state(&self, plan: &CountPlan) -> PhaseState {
        self.subtotals().state(Phase::Count, plan.units())
    }
}

/// By itself it counts the stored shards. As a sink it counts those of the next ply.
struct PlannedCount<'a> {
    context: &'a Context,
    writer: &'a Writer,
    ply: FinishedPly,
    files: CountFiles,
    plan: CountPlan,
}

impl PlannedCount<'_> {
    fn record(&self, unit: UnitId, tally: Tally) -> Result<()> {
        let subtotal = Subtotal::new(&self.plan, unit, tally);
        self.files.subtotals().write(&self.writer.disk, unit, &subtotal)
    }

    fn close(&self, effort: Effort) -> Result<()> {
        Working::of(self.plan.spec, &self.writer.spill).remove(&self.writer.disk)?;
        let run = (effort.seconds.total(), Machine::of(self.context));
        self.files.close(&self.writer.disk, &self.plan, Some(run)).map(drop)
    }
}

impl PlannedJob for PlannedCount<'_> {
    fn phases(&self) -> Vec<Phase> {
        vec![Phase::Count]
    }

    fn missing(&self, _: Phase) -> Result<Vec<UnitId>> {
        Ok(self.files.count_state(&self.plan).missing)
    }

    fn share_done(&self) -> f64 {
        f64::from(self.files.count_state(&self.plan).done()) / f64::from(self.plan.units())
    }

    fn run_unit(&self, _: Phase, unit: UnitId) -> Result<()> {
        let spec = self.plan.spec;
        let tally = if spec.measure == Measure::Divide {
            let root = single_root(self.writer.store.root())?;
            count_tree(self.context, &root, spec.total_depth(), spec.measure, 0)?
        } else {
            count_alone(self.context, &self.ply, &self.plan, unit)?
        };
        self.record(unit, tally)
    }

    fn finish(&self, effort: Effort) -> Result<()> {
        self.close(effort)
    }
}

impl Sink for PlannedCount<'_> {
    fn consume(&self, unit: UnitId, merge: &Merge) -> Result<()> {
        let merge = merge.in_order(Order::ForKernel);
        if self.plan.spec.measure == Measure::Divide {
            let by_move = merge.credit_branches(&mut EachCount::new(self.context.cpu))?;
            return self.record(unit, Tally::divided(by_move)?);
        }
        let mut counter = UnitCounter::new(self.context, &self.plan, unit);
        merge.run(&mut counter)?;
        self.record(unit, counter.finish()?)
    }

    fn finish(&self, effort: Effort) -> Result<()> {
        self.close(effort)
    }
}
