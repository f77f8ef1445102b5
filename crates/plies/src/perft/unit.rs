//! Counts one unit of a plan.

use base::error::Result;
use base::job::UnitId;
use base::runtime::{Context, WorkerUse};
use chess::Weighted;
use store::FinishedPly;
use tiles::{Mover, Reporting, Rows, TileVisitor, Unpacked, Weight};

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
    shard.scan(
        0..u64::MAX,
        context.budget.for_worker(WorkerUse::Shard),
        &mut Reporting(&mut counter, &report),
    )?;
    counter.finish()
}

/// Counts what falls to one unit of the shard that it visits.
pub struct UnitCounter<'a> {
    context: &'a Context,
    plan: &'a CountPlan,
    part: u32,
    counter: Counter<'a>,
    unpacked: Unpacked,
}

impl<'a> UnitCounter<'a> {
    pub fn new(context: &'a Context, plan: &'a CountPlan, unit: UnitId) -> UnitCounter<'a> {
        let counter = Counter::new(context, plan.measure(), plan.depth_left());
        let part = unit.0 % plan.units_per_shard;
        UnitCounter { context, plan, part, counter, unpacked: Unpacked::default() }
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
                self.plan.deal(&position, |&position, part| {
                    if part == self.part {
                        self.counter.add(Weighted { position, weight })?;
                    }
                    Ok(())
                })?;
            }
            Ok(())
        })
    }
}
