//! Counts one unit of a plan.

use base::error::Result;
use base::job::UnitId;
use base::runtime::{Context, WorkerUse};
use chess::Weighted;
use store::FinishedPly;
use tiles::{AnyVisitor, Mover, Reporting, Rows, TileVisitor, Unpacked, Weight, WithinRange};

use super::Tally;
use super::counter::Counter;
use super::plan::CountPlan;

/// Counts one unit of a plan without a shuffle. It reads its own shard and nothing else.
pub fn count_alone(
    context: &Context,
    ply: &FinishedPly,
    plan: &CountPlan,
    unit: UnitId,
) -> Result<Tally> {
    let shard = ply.shard(plan.shard_of(unit))?;
    let share = 1.0 / f64::from(plan.units()) / shard.entry.records.max(1) as f64;
    let report = |positions: u64| {
        context.progress.advance(share * positions as f64);
        context.check()
    };
    let mut counter = UnitCounter::new(context, plan, unit);
    let scan = |visitor: &mut dyn AnyVisitor| {
        let memory = context.budget.for_worker(WorkerUse::Shard);
        shard.scan(0..u64::MAX, memory, &mut Reporting(visitor, &report))
    };
    match plan.part.filter(|part| part.ply == ply.number()) {
        Some(part) => scan(&mut WithinRange::new(&mut counter, part.range))?,
        None => scan(&mut counter)?,
    }
    counter.finish()
}

/// Counts what falls to one unit of the shard that it visits.
pub struct UnitCounter<'a> {
    context: &'a Context,
    plan: &'a CountPlan,
    /// Which of its shard's units it is.
    in_shard: u32,
    counter: Counter<'a>,
    unpacked: Unpacked,
}

impl<'a> UnitCounter<'a> {
    pub fn new(context: &'a Context, plan: &'a CountPlan, unit: UnitId) -> UnitCounter<'a> {
        let mut counter = Counter::new(context, plan.measure(), plan.depth_left());
        let bulk_plies = plan.spec.total_depth() - plan.spec.bulk_ply();
        counter.only = plan.range_to_keep().map(|range| (range, bulk_plies));
        let in_shard = unit.0 % plan.units_per_shard;
        UnitCounter { context, plan, in_shard, counter, unpacked: Unpacked::default() }
    }

    pub fn finish(self) -> Result<Tally> {
        self.counter.finish()
    }
}

impl TileVisitor for UnitCounter<'_> {
    fn tile(&mut self, movers: &[Mover]) -> Result<()> {
        self.unpacked.set_tile(movers);
        self.counter.kernel().map_or(Ok(()), |kernel| kernel.set_tile(movers))
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        self.context.check()?;
        if let Some(kernel) = self.counter.kernel().filter(|_| self.plan.has_whole_shards()) {
            return kernel.add_rows(rows);
        }
        self.unpacked.each_batch(rows, &mut |batch| {
            for &Weighted { position, weight } in batch {
                self.plan.deal(&position, |&position, in_shard| {
                    if in_shard == self.in_shard {
                        self.counter.add(Weighted { position, weight })?;
                    }
                    Ok(())
                })?;
            }
            Ok(())
        })
    }
}
