//! Counts one unit of a plan.

use super::counter::Counter;
use super::plan::CountPlan;
use super::{Tally, through_scratch_store};
use crate::block::{AsPositions, Group, Reporting, Rows, TileVisitor, Unpacked, Weight};
use crate::chess::{Visit, Weighted};
use crate::enumerate::Roots;
use crate::error::Result;
use crate::fs::disk::parent;
use crate::job::UnitId;
use crate::runtime::{Context, WorkerUse};
use crate::store::{FinishedPly, Writer};

/// Counts one unit of a plan without a shuffle. It reads its own shard and nothing else.
pub fn count_alone(
    context: &Context,
    ply: &FinishedPly,
    plan: &CountPlan,
    unit: UnitId,
) -> Result<Tally> {
    if plan.merges_every_ply {
        let roots = ShardAsRoots {
            ply,
            shard: plan.shard_of(unit),
            memory: context.budget.for_worker(WorkerUse::Scan),
        };
        let writer = Writer::scratch(&ply.manifest.root, parent(&ply.folder), &context.budget)?;
        return through_scratch_store(
            context,
            &writer,
            Some(&roots),
            plan.spec.depth,
            plan.spec.measure,
        );
    }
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
        &mut Reporting(&mut counter, report),
    )?;
    counter.finish()
}

struct ShardAsRoots<'a> {
    ply: &'a FinishedPly,
    shard: u32,
    memory: usize,
}

impl Roots for ShardAsRoots<'_> {
    fn count(&self) -> u64 {
        self.ply.manifest.shards.get(self.shard as usize).map_or(0, |shard| shard.records)
    }

    fn each(&self, visit: Visit) -> Result<()> {
        self.ply.shard(self.shard)?.scan(0..u64::MAX, self.memory, &mut AsPositions::new(visit))
    }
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
        let counter = Counter::new(context, plan.spec.measure, plan.depth_left());
        let part = unit.0 % plan.parts;
        UnitCounter { context, plan, part, counter, unpacked: Unpacked::default() }
    }

    pub fn finish(self) -> Result<Tally> {
        self.counter.finish()
    }
}

impl TileVisitor for UnitCounter<'_> {
    fn tile(&mut self, groups: &[Group]) -> Result<()> {
        self.unpacked.set_tile(groups);
        self.counter.kernel().map_or(Ok(()), |kernel| kernel.set_tile(groups))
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
