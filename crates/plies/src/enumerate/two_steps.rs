//! A ply from the ply two before it.
//!
//! The ply between is never stored. Each of its shards is merged in memory and partitioned at once,
//! so it is a unit of the second step. A pass of the second step keeps the spill of as many bands as
//! fit the disk, and goes through the whole first step again, in passes of its own.

use base::error::{ErrorKind, Result};
use base::job::spill::Spill;
use base::job::{Effort, Phase, PhaseState, PlannedJob, UnitId};
use base::runtime::{Context, WorkerUse};
use store::{FinishedPly, Writer};

use super::hints::PlanHints;
use super::merge::Merge;
use super::partition::{ChildRouter, Router};
use super::plan::{ShufflePlan, most_picks, most_shards};
use super::sample::Sample;
use super::shuffle::{Feeder, Pass, Shuffle, ShuffleUnits};
use super::source::Source;
use crate::cost;

pub const PHASES: &[Phase] = &[Phase::Partition, Phase::Expand, Phase::Deduplicate];

/// The second step is cut by one pick for each this many parents, and by no fewer than these.
const PARENTS_PER_PICK: u64 = 4000;
const LEAST_PICKS: u64 = 1 << 13;

/// The plan of the first step, whose merges have half the usual memory.
pub fn plan_first_step(
    context: &Context,
    writer: &Writer,
    grandparent: &FinishedPly,
    hints: PlanHints,
) -> Result<ShufflePlan> {
    let source = Source::Children(vec![grandparent.clone()]);
    let hints = PlanHints { shards: None, ..hints };
    let usual = ShufflePlan::make(context, writer, &source, hints)?;
    let room = context.budget.for_worker(WorkerUse::Scan) as u64;
    let needed = (2 * usual.estimate.memory / room).min(most_shards(context).into()) as u32;
    if needed <= usual.layout.shards {
        return Ok(usual);
    }
    ShufflePlan::make(context, writer, &source, PlanHints { shards: Some(needed), ..hints })
}

/// The plan of the second step. `parent` has been counted.
pub fn plan_second_step(
    context: &Context,
    writer: &Writer,
    grandparent: &FinishedPly,
    parent: &FinishedPly,
    hints: PlanHints,
) -> Result<ShufflePlan> {
    let size =
        (parent.unique() / PARENTS_PER_PICK).max(LEAST_PICKS).min(most_picks(context) as u64);
    let sample = Sample::of_all_blocks(context, grandparent, size as usize)?;
    let source = Source::Children(vec![parent.clone()]);
    ShufflePlan::from_samples(
        context,
        writer,
        &source,
        &[sample.of_children(parent.unique())],
        hints,
    )
}

/// The first step, whose shards are the units that the second step's spill comes from.
pub struct FirstStep {
    pub grandparent: FinishedPly,
    pub plan: ShufflePlan,
    pub spill: Spill,
}

impl FirstStep {
    /// A shard is done once a pass of the second step has its children.
    fn units(&self, pass: Pass) -> ShuffleUnits<'static> {
        let is_merged = move |unit| pass.missing_bands(unit).is_empty();
        let units = ShuffleUnits::new(self.plan.clone(), self.spill.clone(), is_merged);
        ShuffleUnits { merging: Phase::Expand, ..units }
    }

    pub fn state(&self, second: &ShuffleUnits) -> Vec<PhaseState> {
        let mut phases = second.state();
        phases[0].phase = Phase::Expand;
        phases.insert(0, self.units(second.pending()).state().swap_remove(0));
        phases
    }
}

pub struct TwoSteps<'a> {
    first: FirstStep,
    /// It never partitions, since the first step writes its spill.
    second: Shuffle<'a>,
    /// The room for both spills.
    room: f64,
}

impl<'a> TwoSteps<'a> {
    pub fn new(first: FirstStep, mut second: Shuffle<'a>) -> TwoSteps<'a> {
        let held = first.spill.bytes() + second.units.spill.bytes();
        let room = second.writer.disk.room(&second.writer.spill).saturating_add(held) as f64;
        second.expected.max_spill = (cost::SECOND_SPILL_SHARE * room) as u64;
        TwoSteps { first, second, room }
    }

    /// The first step, as it fills the spill of one pass of the second.
    fn first_for(&self, pass: Pass) -> Shuffle<'_> {
        let Shuffle { context, writer, .. } = self.second;
        let units = self.first.units(pass.clone());
        let forward = move |unit, merge: &Merge| {
            let memory = context.budget.for_worker(WorkerUse::Scan).min(merge.memory);
            let merge = Merge { memory, inboxes: merge.inboxes.clone(), ..*merge };
            let route = |router: &mut Router| merge.run(&mut ChildRouter::new(router)).map(drop);
            self.second.write_spill(&pass, unit, &route)
        };
        let source = Source::Children(vec![self.first.grandparent.clone()]);
        let mut first = Shuffle::new(context, writer, source, units, forward);
        first.expected.max_spill = (cost::FIRST_SPILL_SHARE * self.room) as u64;
        first.expected.shows_progress = false;
        first
    }

    fn all_of_first(&self) -> Shuffle<'_> {
        self.first_for(self.second.units.pending())
    }
}

impl Feeder for TwoSteps<'_> {
    fn fill(&self, pass: &Pass, effort: &mut Effort) -> Result<()> {
        self.second.enter(Phase::Expand);
        let first = self.first_for(pass.clone());
        let outcome = first.run_passes(&first, effort);
        // The first step's spill may have been the one in the way.
        if outcome.as_ref().map_or_else(|error| error.kind() == ErrorKind::Space, |()| true) {
            self.first.spill.remove_all(&self.second.writer.disk)?;
        }
        outcome
    }

    fn route(&self, unit: UnitId, router: &mut Router, memory: usize) -> Result<()> {
        let first = self.first_for(Pass { spill: self.first.spill.clone(), bands: Vec::new() });
        let mut children = ChildRouter::new(router);
        first.merge_without_spill(unit, &first, memory, &mut |merge| {
            merge.run(&mut children).map(drop)
        })
    }
}

impl PlannedJob for TwoSteps<'_> {
    fn phases(&self) -> Vec<Phase> {
        PHASES.to_vec()
    }

    fn missing(&self, phase: Phase) -> Result<Vec<UnitId>> {
        match phase {
            Phase::Deduplicate if !self.second.missing(Phase::Partition)?.is_empty() => {
                Ok(Vec::new())
            }
            Phase::Deduplicate => self.second.missing(phase),
            _ => self.all_of_first().missing(phase),
        }
    }

    fn share_done(&self) -> f64 {
        self.second.share_done()
    }

    fn run_unit(&self, phase: Phase, unit: UnitId) -> Result<()> {
        match phase {
            Phase::Deduplicate => self.second.run_unit(phase, unit),
            _ => self.all_of_first().run_unit(phase, unit),
        }
    }

    fn run_alone(&self, _: &Context, effort: &mut Effort) -> Result<()> {
        self.second.run_passes(self, effort)
    }

    fn finish(&self, effort: Effort) -> Result<()> {
        self.second.finish(effort)
    }

    fn tidy(&self) -> Result<()> {
        self.all_of_first().tidy()?;
        self.second.tidy()
    }
}
