//! A ply from the ply two before it.
//!
//! The ply between is never stored. Each of its shards is merged in memory and partitioned at once,
//! so it is a unit of the second step. A pass of the second step keeps the spill of as many bands as
//! fit the disk, and goes through the whole first step again, in passes of its own.

use std::path::Path;
use std::sync::{Arc, Mutex};

use base::error::{Error, ErrorKind, Result};
use base::job::spill::{Spill, SpillWriter};
use base::job::{Effort, Phase, PhaseState, PlannedJob, UnitId};
use base::runtime::{Context, WorkerUse, lock};
use store::layout::{Layout, MAX_SHARDS};
use store::{FinishedPly, Writer};

use super::hints::PlanHints;
use super::merge::Merge;
use super::partition::{ChildRouter, Router};
use super::plan::{ShufflePlan, most_picks};
use super::sample::Sample;
use super::shuffle::{Shuffle, ShuffleUnits, Sink, spill_of};
use super::source::Source;

pub const PHASES: &[Phase] = &[Phase::Partition, Phase::Expand, Phase::Deduplicate];

/// The second step is cut by one pick for each this many parents, and by no fewer than these.
const PARENTS_PER_PICK: u64 = 4000;
const LEAST_PICKS: u64 = 1 << 13;
/// The parts of the disk's room that the spill of the first step and of the second may take.
const FIRST_SPILL_SHARE: f64 = 0.25;
const SECOND_SPILL_SHARE: f64 = 0.65;

/// The bands of the second step that are being worked on.
type Bands = Arc<Mutex<Vec<u32>>>;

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
    let needed = (2 * usual.estimate.memory / room).min(MAX_SHARDS.into()) as u32;
    if needed <= usual.layout.shards {
        return Ok(usual);
    }
    ShufflePlan::make(context, writer, &source, PlanHints { shards: Some(needed), ..hints })
}

/// The plan of the second step. `parent` has been counted.
pub fn plan_second_step(
    context: &Context,
    writer: &Writer,
    [grandparent, parent]: [&FinishedPly; 2],
    hints: PlanHints,
) -> Result<ShufflePlan> {
    let size =
        (parent.unique() / PARENTS_PER_PICK).max(LEAST_PICKS).min(most_picks(context) as u64);
    let sample = Sample::of_all_blocks(context, grandparent, size as usize)?;
    let source = Source::Children(vec![parent.clone()]);
    ShufflePlan::from_samples(
        context,
        writer,
        (&source, &[sample.of_children(parent.unique())]),
        hints,
    )
}

/// The spill of the first step. `name` is that of the second's.
pub fn first_spill(
    folder: &Path,
    name: &str,
    grandparent: &FinishedPly,
    plan: &ShufflePlan,
) -> Spill {
    spill_of(folder, &format!("{name}-parents"), [grandparent], plan)
}

fn first_units(spill: Spill, second: Spill, bands: Bands) -> ShuffleUnits<'static> {
    let is_merged = Box::new(move |UnitId(unit)| second.missing(unit, &lock(&bands)).is_empty());
    ShuffleUnits { spill, merging: Phase::Expand, parts: 1, is_merged }
}

pub fn state(first: Spill, second: &ShuffleUnits) -> Vec<PhaseState> {
    let bands = Arc::new(Mutex::new(second.pending_bands()));
    let mut phases = second.state();
    phases[0].phase = Phase::Expand;
    phases.insert(0, first_units(first, second.spill.clone(), bands).state().swap_remove(0));
    phases
}

/// Sends the children of the first step's shards to the spill of the second.
struct Forwarder<'a> {
    writer: &'a Writer,
    layout: Layout,
    spill: Spill,
    bands: Bands,
    bands_at_a_time: usize,
    /// The share of the job that one file of that spill stands for.
    file_share: f64,
}

impl Sink for Forwarder<'_> {
    fn consume(&self, UnitId(unit): UnitId, merge: &Merge) -> Result<()> {
        let context = merge.context;
        let memory = context.budget.for_worker(WorkerUse::Scan).min(merge.memory);
        let merge = Merge { memory, inboxes: merge.inboxes.clone(), ..*merge };
        let for_chunks = context.budget.for_worker(WorkerUse::OpenChunks);
        let missing = self.spill.missing(unit, &lock(&self.bands));
        for bands in missing.chunks(self.bands_at_a_time) {
            let spill = SpillWriter::new(&self.spill, &self.writer.disk, unit, bands, for_chunks)?;
            let mut router = Router::new(context.cpu, &self.layout, spill);
            merge.run(&mut ChildRouter::new(&mut router))?;
            router.outbox.finish()?;
            context.progress.advance(self.file_share * bands.len() as f64);
        }
        Ok(())
    }

    fn finish(&self, _: Effort) -> Result<()> {
        Ok(())
    }
}

pub struct TwoSteps<'a, S> {
    first: Shuffle<'a, Forwarder<'a>>,
    /// It never partitions, since the first step writes its spill.
    second: Shuffle<'a, S>,
    /// Set when the second step must choose its bands anew.
    needs_bands: Mutex<bool>,
}

impl<'a, S: Sink> TwoSteps<'a, S> {
    pub fn new(
        (context, writer): (&'a Context, &'a Writer),
        (grandparent, plan, spill): (FinishedPly, ShufflePlan, Spill),
        mut second: Shuffle<'a, S>,
    ) -> TwoSteps<'a, S> {
        let second_spill = second.units.spill.clone();
        let held = spill.bytes() + second_spill.bytes();
        let room = writer.disk.room(&writer.spill).saturating_add(held) as f64;
        second.expected.max_spill = (SECOND_SPILL_SHARE * room) as u64;
        let bands = Arc::new(Mutex::new(second.bands()));
        let units = first_units(spill, second_spill.clone(), Arc::clone(&bands));
        let forwarder = Forwarder {
            writer,
            layout: second.plan.layout.clone(),
            spill: second_spill,
            bands,
            bands_at_a_time: second.bands_in_memory(),
            file_share: second.file_share(),
        };
        let source = Source::Children(vec![grandparent]);
        let mut first = Shuffle::new(context, writer, source, plan, units, forwarder);
        first.expected.max_spill = (FIRST_SPILL_SHARE * room) as u64;
        first.expected.share = 0.0;
        TwoSteps { first, second, needs_bands: Mutex::new(true) }
    }

    fn has_second_spill(&self) -> Result<bool> {
        Ok(self.second.missing(Phase::Partition)?.is_empty())
    }
}

impl<S: Sink> PlannedJob for TwoSteps<'_, S> {
    fn phases(&self) -> Vec<Phase> {
        PHASES.to_vec()
    }

    fn missing(&self, phase: Phase) -> Result<Vec<UnitId>> {
        match phase {
            Phase::Deduplicate if self.has_second_spill()? => self.second.missing(phase),
            Phase::Deduplicate => Ok(Vec::new()),
            _ if self.has_second_spill()? => Ok(Vec::new()),
            _ => self.first.missing(phase),
        }
    }

    fn share_done(&self) -> f64 {
        self.second.share_done()
    }

    fn run_unit(&self, phase: Phase, unit: UnitId) -> Result<()> {
        if phase != Phase::Deduplicate {
            return self.first.run_unit(phase, unit);
        }
        *lock(&self.needs_bands) = true;
        self.second.run_unit(phase, unit)
    }

    fn finish(&self, effort: Effort) -> Result<()> {
        self.second.finish(effort)
    }

    fn begin_pass(&self, is_first: bool) -> Result<bool> {
        if std::mem::take(&mut *lock(&self.needs_bands)) {
            let goes_on = self.second.begin_pass(is_first)?;
            *lock(&self.first.sink.bands) = if goes_on { self.second.bands() } else { Vec::new() };
            if !goes_on {
                return Ok(false);
            }
        }
        self.first.begin_pass(is_first).map(|_| true)
    }

    fn recover(&self, error: Error) -> Result<()> {
        *lock(&self.needs_bands) = true;
        if error.kind() != ErrorKind::Space {
            return self.second.recover(error).or_else(|error| self.first.recover(error));
        }
        // Either spill may have been the one that grew too large.
        let first = self.first.recover(error.clone());
        self.second.recover(error).or(first)
    }

    fn tidy(&self) -> Result<()> {
        self.first.tidy()?;
        self.second.tidy()
    }
}
