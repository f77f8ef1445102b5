//! perft from a stored ply, as resumable units.

use crate::chess::{Weighted};
use super::Tally;
use super::counter::Counter;
use super::ledger::{CountResult, Ledger, Subtotal};
use super::plan::{CountPlan, CountSpec};
use crate::enumerate::Source;
use crate::enumerate::shuffle::{Job, Sink, Task, Unit};
use crate::enumerate::merge::Merge;
use crate::store::tile::{Reporting, Rows, TileVisitor, Unpacked, Weight};
use crate::enumerate::plan::PlanHints;
use crate::error::Result;
use crate::runtime::Context;
use crate::store::layout::Group;
use crate::store::lock::Access;
use crate::store::{Ply, Writer, sealed};

/// Spill is held to this many times the stored ply, or to the least, by making more passes.
const SPILL_FACTOR: u64 = 6;
const MIN_SPILL: u64 = 2 << 30;

pub struct Count<'a> {
    context: &'a Context,
    writer: &'a Writer,
    ply: &'a Ply,
    pub ledger: Ledger<'a>,
    pub plan: CountPlan,
}

impl<'a> Count<'a> {
    /// Takes up the count's plan, making one if there is none. With `fresh`, earlier subtotals
    /// are forgotten, unless they are those of a recount that has not finished.
    pub fn open(
        context: &'a Context,
        writer: &'a Writer,
        ply: &'a Ply,
        question: CountSpec,
        hints: PlanHints,
        fresh: bool,
    ) -> Result<Count<'a>> {
        let (disk, ledger) = (&writer.disk, Ledger::new(&writer.store, question));
        let closed = ledger.result()?.map(|result| result.round);
        let plan = match ledger.plan()? {
            Some(plan) if fresh && (plan.round == 0 || closed == Some(plan.round)) => {
                ledger.forget_subtotals(disk)?;
                let plan = CountPlan { round: plan.round.saturating_add(1), ..plan };
                sealed::replace(disk, &ledger.plan_path(), &plan)?;
                plan
            }
            Some(plan) => plan,
            None => {
                let round = closed.map_or(u32::from(fresh), |round| round.saturating_add(1));
                let plan =
                    CountPlan { round, ..CountPlan::make(context, writer, ply, question, hints)? };
                disk.make_folder(&ledger.folder)?;
                if writer.access == Access::Exclusive {
                    ledger.forget_subtotals(disk)?;
                    disk.remove(&ledger.plan_path())?;
                }
                sealed::publish(disk, &ledger.plan_path(), &plan)?
            }
        };
        let title = format!("perft({})", question.from_ply + question.depth);
        context.progress.begin(title, plan.estimated_nodes, "nodes");
        Ok(Count { context, writer, ply, ledger, plan })
    }

    /// The shuffle into the next ply, if the plan has one.
    pub fn job(&self) -> Option<Job<'_>> {
        let (plan, name) = (self.plan.ahead.as_ref()?, self.plan.question.name());
        let mut job =
            Job::new(self.context, self.writer, &name, Source::Children(self.ply), plan, self);
        job.spill_wish = self.ply.manifest.bytes().saturating_mul(SPILL_FACTOR).max(MIN_SPILL);
        let beyond = self.plan.question.depth - 1 - self.plan.question.measure.bulk_plies();
        job.merging = ("count", 1.0 - 0.2 / 25f64.powi(beyond as i32));
        Some(job)
    }

    pub fn pending(&self) -> Vec<u32> {
        (0..self.plan.units()).filter(|&number| !self.is_done(self.plan.unit(number))).collect()
    }

    /// Counts a task's missing units of a plan that has no shuffle.
    pub fn count(&self, task: Task) -> Result<()> {
        let mut pending = self.pending();
        self.context
            .progress
            .phase("count", 1.0 - pending.len() as f64 / f64::from(self.plan.units()));
        pending.retain(|&number| task.has(number));
        self.context.each(&pending, |&number| {
            let unit = self.plan.unit(number);
            self.record(unit, count_alone(self.context, self.ply, &self.plan, unit)?)
        })
    }

    pub fn run(&self) -> Result<CountResult> {
        match self.job() {
            Some(job) => job.run().map(drop)?,
            None => self.count(Task::ALL)?,
        }
        self.ledger.close(&self.writer.disk, &self.plan)
    }

    fn record(&self, unit: Unit, tally: Tally) -> Result<()> {
        let subtotal = Subtotal::new(&self.plan, unit, tally);
        sealed::draft(&self.writer.disk, &self.ledger.subtotal_path(subtotal.unit), &subtotal)?
            .publish()
    }
}

impl Subtotal {
    pub fn new(plan: &CountPlan, unit: Unit, tally: Tally) -> Subtotal {
        Subtotal { plan_id: plan.id(), round: plan.round, unit: plan.number_of(unit), tally }
    }
}

impl Sink for Count<'_> {
    fn parts(&self) -> u32 {
        self.plan.parts
    }

    fn is_done(&self, unit: Unit) -> bool {
        self.ledger.subtotal_path(self.plan.number_of(unit)).exists()
    }

    fn consume(&self, unit: Unit, merge: &Merge) -> Result<()> {
        let mut part = Part::new(self.context, &self.plan, unit);
        merge.run(&mut part)?;
        self.record(unit, part.counter.finish()?)
    }
}

/// Counts one unit of a plan without a shuffle. It reads its own shard and nothing else.
pub fn count_alone(context: &Context, ply: &Ply, plan: &CountPlan, unit: Unit) -> Result<Tally> {
    let mut part = Part::new(context, plan, unit);
    let shard = ply.shard(unit.shard)?;
    let share = 1.0 / f64::from(plan.units());
    let report = |positions: u64| {
        context.progress.advance(share * positions as f64 / shard.entry.records.max(1) as f64);
        context.check()
    };
    shard.scan(0..u64::MAX, context.worker_memory(), &mut Reporting(&mut part, report))?;
    part.counter.finish()
}

/// Counts what falls to one part of a shard.
struct Part<'a> {
    context: &'a Context,
    plan: &'a CountPlan,
    part: u32,
    counter: Counter<'a>,
    unpacked: Unpacked,
}

impl<'a> Part<'a> {
    fn new(context: &'a Context, plan: &'a CountPlan, unit: Unit) -> Part<'a> {
        let counter = Counter::new(context, plan.question.measure, plan.depth_left());
        Part { context, plan, part: unit.part, counter, unpacked: Unpacked::default() }
    }
}

impl TileVisitor for Part<'_> {
    fn tile(&mut self, groups: &[Group]) -> Result<()> {
        self.unpacked.set_tile(groups);
        self.counter.kernel().map_or(Ok(()), |kernel| kernel.set_tile(groups))
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        self.context.check()?;
        if let Some(kernel) = self.counter.kernel().filter(|_| self.plan.has_whole_shards()) {
            return kernel.add_rows(rows);
        }
        for &Weighted { position, weight } in self.unpacked.positions(rows) {
            self.plan.deal(&position, |&position, part| {
                if part == self.part {
                    self.counter.add(Weighted { position, weight })?;
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
