//! perft from a stored ply, as resumable units.

use std::path::Path;

use super::Tally;
use super::ledger::{CountResult, Ledger, Subtotal};
use super::plan::{CountPlan, CountSpec};
use super::unit::{UnitCounter, count_alone};
use crate::enumerate::Source;
use crate::enumerate::merge::Merge;
use crate::enumerate::plan::{PlanHints, ShufflePlan};
use crate::enumerate::shuffle::{Expectations, Shuffle, ShuffleUnits, Sink, spill_of};
use crate::error::{Error, Result};
use crate::fs::lock::Access;
use crate::fs::sealed;
use crate::job::{self, Job, JobState, Phase, PhaseState, Place, PlannedJob, UnitId};
use crate::runtime::Context;
use crate::store::manifest::Seconds;
use crate::store::{FinishedPly, StoreFolder, Writer};

/// Spill is held to this many times the stored ply, or to the least, by making more passes.
const SPILL_FACTOR: u64 = 24;
const MIN_SPILL: u64 = 2 << 30;
/// Partitioning's share of the time, when the kernel follows at once, and how much further plies
/// multiply the rest.
const PARTITION_SHARE: f64 = 0.1;
pub const TYPICAL_MOVES: f64 = 25.0;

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
        job::run(context, self, writer)?;
        let ledger = Ledger::new(&writer.store, self.spec);
        ledger.result()?.ok_or_else(|| Error::damaged(&ledger.result_path(), "it is missing"))
    }

    fn take_plan(
        &self,
        context: &Context,
        writer: &Writer,
        ply: &FinishedPly,
    ) -> Result<CountPlan> {
        let disk = &writer.disk;
        let ledger = Ledger::new(&writer.store, self.spec);
        let closed_round = ledger.result()?.map(|result| result.round);
        match ledger.plan()? {
            Some(plan) if self.fresh && (plan.round == 0 || closed_round == Some(plan.round)) => {
                ledger.forget_subtotals(disk)?;
                let plan = CountPlan { round: plan.round.saturating_add(1), ..plan };
                sealed::replace(disk, &ledger.plan_path(), &plan)?;
                Ok(plan)
            }
            Some(plan) => Ok(plan),
            None => {
                let mut plan = CountPlan::make(context, writer, ply, self.spec, self.hints)?;
                plan.round =
                    closed_round.map_or(self.fresh.into(), |round| round.saturating_add(1));
                disk.make_folder(&ledger.folder)?;
                if writer.access == Access::Exclusive {
                    ledger.forget_subtotals(disk)?;
                    disk.remove(&ledger.plan_path())?;
                }
                sealed::publish(disk, &ledger.plan_path(), &plan)
            }
        }
    }

    fn shuffle_units(
        &self,
        ledger: Ledger,
        spill: &Path,
        ply: &FinishedPly,
        (ahead, parts): (&ShufflePlan, u32),
    ) -> ShuffleUnits<'static> {
        ShuffleUnits {
            spill: spill_of(spill, &self.spec.name(), Some(ply), ahead),
            merging: Phase::Count,
            parts,
            is_merged: Box::new(move |unit| ledger.has_subtotal(unit)),
        }
    }
}

impl Job<Writer> for CountJob {
    fn title(&self) -> String {
        format!("perft({})", self.spec.total_depth())
    }

    fn phases(&self) -> &'static [Phase] {
        if self.spec.may_shuffle() { &[Phase::Partition, Phase::Count] } else { &[Phase::Count] }
    }

    fn may_finish_alone(&self) -> bool {
        false
    }

    fn state(&self, place: Place) -> Result<JobState> {
        let Some(store) = StoreFolder::find(place.dir)? else { return Ok(JobState::Unplanned) };
        let ledger = Ledger::new(&store, self.spec);
        let plan = match (ledger.result()?, ledger.plan()?) {
            (None, None) => return Ok(JobState::Unplanned),
            (Some(_), None) => return Ok(JobState::Finished),
            (Some(result), Some(plan)) if result.round == plan.round => {
                return Ok(JobState::Finished);
            }
            (_, Some(plan)) => plan,
        };
        let Some(ahead) = &plan.ahead else {
            return Ok(JobState::Planned(vec![ledger.count_state(&plan)]));
        };
        let ply = store.finished_ply(self.spec.from_ply)?;
        let spill = store.spill_folder(place.tmp);
        Ok(JobState::Planned(self.shuffle_units(ledger, &spill, &ply, (ahead, plan.parts)).state()))
    }

    fn plan<'a>(
        &'a self,
        context: &'a Context,
        writer: &'a Writer,
    ) -> Result<Box<dyn PlannedJob + 'a>> {
        let ply = writer.store.source_ply(self.spec.from_ply)?;
        let plan = self.take_plan(context, writer, &ply)?;
        context.progress.begin(self.title(), plan.estimated_nodes, "nodes");
        let ledger = Ledger::new(&writer.store, self.spec);
        let count =
            PlannedCount { context, writer, ply: ply.clone(), ledger: ledger.clone(), plan };
        let Some(ahead) = count.plan.ahead.clone() else { return Ok(Box::new(count)) };

        let units = self.shuffle_units(ledger, &writer.spill, &ply, (&ahead, count.plan.parts));
        let further_plies = self.spec.depth - 1 - self.spec.measure.bulk_plies();
        let expected = Expectations {
            output: 0,
            max_spill: ply.manifest.bytes().saturating_mul(SPILL_FACTOR).max(MIN_SPILL),
            merging_share: 1.0 - PARTITION_SHARE / TYPICAL_MOVES.powi(further_plies as i32),
        };
        let source = Source::Children(Box::new(ply));
        let mut shuffle = Shuffle::new(context, writer, source, ahead, units, count);
        shuffle.expected = expected;
        Ok(Box::new(shuffle))
    }
}

impl Ledger {
    fn count_state(&self, plan: &CountPlan) -> PhaseState {
        PhaseState::new(Phase::Count, plan.units(), |unit| self.has_subtotal(unit))
    }
}

/// By itself it counts the stored shards. As a sink it counts those of the next ply.
struct PlannedCount<'a> {
    context: &'a Context,
    writer: &'a Writer,
    ply: FinishedPly,
    ledger: Ledger,
    plan: CountPlan,
}

impl PlannedCount<'_> {
    fn record(&self, unit: UnitId, tally: Tally) -> Result<()> {
        let subtotal = Subtotal::new(&self.plan, unit, tally);
        sealed::draft(&self.writer.disk, &self.ledger.subtotal_path(unit), &subtotal)?.publish()
    }

    fn close(&self) -> Result<()> {
        self.ledger.close(&self.writer.disk, &self.plan).map(drop)
    }
}

impl PlannedJob for PlannedCount<'_> {
    fn phases(&self) -> Vec<Phase> {
        vec![Phase::Count]
    }

    fn missing(&self, _: Phase) -> Result<Vec<UnitId>> {
        Ok(self.ledger.count_state(&self.plan).missing)
    }

    fn share_done(&self) -> f64 {
        f64::from(self.ledger.count_state(&self.plan).done()) / f64::from(self.plan.units())
    }

    fn run_unit(&self, _: Phase, unit: UnitId) -> Result<()> {
        self.record(unit, count_alone(self.context, &self.ply, &self.plan, unit)?)
    }

    fn finish(&self, _: Seconds) -> Result<()> {
        self.close()
    }

    fn has_parallel_units(&self) -> bool {
        !self.plan.merges_every_ply
    }
}

impl Sink for PlannedCount<'_> {
    fn consume(&self, unit: UnitId, merge: &Merge) -> Result<()> {
        let mut counter = UnitCounter::new(self.context, &self.plan, unit);
        merge.run(&mut counter)?;
        self.record(unit, counter.finish()?)
    }

    fn finish(&self, _: Seconds) -> Result<()> {
        self.close()
    }
}
