//! From a source through spill into a sink: the two phases that building and counting share.

mod passes;
mod units;

use std::ops::Range;
use std::path::Path;

use base::error::{Error, ErrorKind, Result};
use base::fs::disk::parent;
use base::job::spill::{Inbox, Spill, SpillWriter};
use base::job::{Effort, Phase, PlannedJob, UnitId};
use base::runtime::{Context, WorkerUse};
use store::Writer;
use tiles::Reporting;

use super::merge::{Merge, Order, merge_memory};
use super::overlay::LayerRouter;
use super::partition::{ChildRouter, Router};
use super::plan::{most_shards_in_pass, run_of};
use super::source::Source;
use crate::cost;

pub use passes::{Feeder, Pass};
pub use units::{ShuffleUnits, spill_of};

/// Where the distinct positions go.
pub trait Sink: Sync {
    /// Runs the merge, and leaves a result by which the unit counts as done.
    fn consume(&self, unit: UnitId, merge: &Merge) -> Result<()>;

    fn finish(&self, _: Effort) -> Result<()> {
        Ok(())
    }
}

impl<F: Fn(UnitId, &Merge) -> Result<()> + Sync> Sink for F {
    fn consume(&self, unit: UnitId, merge: &Merge) -> Result<()> {
        self(unit, merge)
    }
}

/// What a shuffle is expected to need, besides what its plan says.
#[derive(Clone, Copy)]
pub struct Expectations {
    /// What the sink writes in all.
    pub output: u64,
    /// Spill beyond this is avoided by making more passes, even if there is room.
    pub max_spill: u64,
    /// The share of the time that the second phase takes.
    pub merging_share: f64,
    /// False if it is a step of another shuffle, which shows the progress.
    pub shows_progress: bool,
}

pub struct Shuffle<'a> {
    pub context: &'a Context,
    pub writer: &'a Writer,
    source: Source<'a>,
    pub units: ShuffleUnits<'a>,
    sink: Box<dyn Sink + 'a>,
    pub expected: Expectations,
}

impl<'a> Shuffle<'a> {
    pub fn new(
        context: &'a Context,
        writer: &'a Writer,
        source: Source<'a>,
        units: ShuffleUnits<'a>,
        sink: impl Sink + 'a,
    ) -> Self {
        let expected = Expectations {
            output: 0,
            max_spill: u64::MAX,
            merging_share: cost::MERGING_SHARE,
            shows_progress: true,
        };
        Shuffle { context, writer, source, units, sink: Box::new(sink), expected }
    }

    /// The share of the whole that one spill file stands for.
    fn file_share(&self) -> f64 {
        let files = self.units.spill.units * self.units.spill.bands;
        f64::from(self.expected.shows_progress) * (1.0 - self.expected.merging_share)
            / f64::from(files)
    }

    fn merge_share(&self) -> f64 {
        let merges = self.units.spill.buckets * self.units.units_per_shard;
        f64::from(self.expected.shows_progress) * self.expected.merging_share / f64::from(merges)
    }

    pub fn enter(&self, phase: Phase) {
        if self.expected.shows_progress {
            self.context.progress.phase(phase.name(), self.share_done());
        }
    }

    /// The bands that memory allows in one scan of the source.
    fn bands_in_memory(&self) -> usize {
        let shards_in_band = self.units.spill.buckets.div_ceil(self.units.spill.bands);
        (most_shards_in_pass(self.context) / shards_in_band).max(1) as usize
    }

    /// The units of each branch of the source.
    fn branches(&self) -> impl Iterator<Item = Range<u32>> + use<> {
        let units = self.units.spill.units / self.source.branches();
        (0..self.source.branches()).map(move |branch| branch * units..(branch + 1) * units)
    }

    /// Writes what `route` sends to the spill that a pass lacks of one unit.
    pub fn write_spill(
        &self,
        pass: &Pass,
        unit: UnitId,
        route: &dyn Fn(&mut Router) -> Result<()>,
    ) -> Result<()> {
        let memory = self.context.budget.for_worker(WorkerUse::OpenChunks);
        for bands in pass.missing_bands(unit).chunks(self.bands_in_memory()) {
            let mut outbox =
                SpillWriter::new(&pass.spill, &self.writer.disk, unit.0, bands, memory)?;
            let layout = &self.units.plan.layout;
            let for_movers = self.context.budget.for_worker(WorkerUse::SentMovers);
            route(&mut Router::new(self.context.cpu, layout, &mut outbox, for_movers))?;
            outbox.finish()?;
            self.context.progress.advance(self.file_share() * bands.len() as f64);
        }
        Ok(())
    }

    fn partition(&self, pass: &Pass, unit: UnitId) -> Result<()> {
        let memory = self.context.budget.for_worker(WorkerUse::Scan);
        self.write_spill(pass, unit, &|router| self.route(unit, router, memory))
    }

    fn merge_of<'m>(&'m self, unit: UnitId, inboxes: &'m [impl Inbox]) -> Merge<'m> {
        Merge {
            context: self.context,
            inboxes: inboxes.iter().map(|inbox| inbox as &dyn Inbox).collect(),
            layout: &self.units.plan.layout,
            shard: unit.0 / self.units.units_per_shard,
            memory: merge_memory(self.context),
            order: Order::AsStored,
        }
    }

    /// Merges one unit, and frees its band's spill if it was the last.
    fn merge_from(&self, spill: &Spill, unit: UnitId) -> Result<()> {
        let inboxes: Vec<_> = self.branches().map(|units| spill.of_units(units)).collect();
        let merge = self.merge_of(unit, &inboxes);
        if let Err(error) = self.sink.consume(unit, &merge) {
            let Some(file) = self.spill_file_of(&error) else { return Err(error) };
            // Otherwise another worker finished first, and may have freed the spill under us.
            if !(self.units.is_merged)(unit) {
                if error.kind() == ErrorKind::Damaged {
                    self.writer.disk.remove(file)?;
                }
                return Err(error);
            }
        }
        let band = spill.band_of(merge.shard);
        if !self.units.is_pending(band) {
            spill.remove_band(&self.writer.disk, band)?;
        }
        Ok(())
    }

    fn spill_file_of<'e>(&self, error: &'e Error) -> Option<&'e Path> {
        error.file().filter(|file| parent(file) == self.units.spill.folder)
    }
}

impl Feeder for Shuffle<'_> {
    fn fill(&self, pass: &Pass, effort: &mut Effort) -> Result<()> {
        let units = pass.partition_state().missing;
        self.enter(Phase::Partition);
        effort.time(Phase::Partition, || self.context.each(&units, |&it| self.partition(pass, it)))
    }

    fn route(&self, UnitId(unit): UnitId, router: &mut Router, memory: usize) -> Result<()> {
        let check = |_| self.context.check();
        let units = self.units.spill.units / self.source.branches();
        match &self.source {
            Source::Roots(roots) => roots.each(&mut |batch| {
                self.context.check()?;
                router.send_positions(batch)
            }),
            Source::Overlay(overlay) => overlay.layers.iter().try_for_each(|layer| {
                let mut routing = LayerRouter::new(router, layer, overlay.likeness);
                let run = run_of(&layer.ply, unit, units);
                layer.ply.scan_tiles(run, memory, &mut Reporting(&mut routing, &check))
            }),
            Source::Children(plies) => {
                let ply = &plies[(unit / units) as usize];
                let run = run_of(ply, unit % units, units);
                if !self.units.plan.layout.no_weights {
                    ply.expect_weights()?;
                }
                ply.scan_tiles(run, memory, &mut Reporting(&mut ChildRouter::new(router), &check))
            }
        }
    }
}

impl PlannedJob for Shuffle<'_> {
    fn phases(&self) -> Vec<Phase> {
        vec![Phase::Partition, self.units.merging]
    }

    fn missing(&self, phase: Phase) -> Result<Vec<UnitId>> {
        let pass = self.units.pending();
        Ok(match phase {
            Phase::Partition => pass.partition_state().missing,
            _ => self.units.missing_merges(pass.shards()).collect(),
        })
    }

    fn share_done(&self) -> f64 {
        let pass = self.units.pending();
        let files: usize =
            UnitId::all(pass.spill.units).map(|unit| pass.missing_bands(unit).len()).sum();
        let merges = self.units.missing_merges(pass.shards()).count();
        1.0 - files as f64 * self.file_share() - merges as f64 * self.merge_share()
    }

    fn run_unit(&self, phase: Phase, unit: UnitId) -> Result<()> {
        if phase == Phase::Partition {
            return self.partition(&self.units.pending(), unit);
        }
        self.merge_from(&self.units.spill, unit)?;
        self.context.progress.advance(self.merge_share());
        Ok(())
    }

    fn run_alone(&self, _: &Context, effort: &mut Effort) -> Result<()> {
        self.run_passes(self, effort)
    }

    fn finish(&self, effort: Effort) -> Result<()> {
        self.sink.finish(effort)
    }

    /// A slow worker may have written spill that nobody needs any more.
    fn tidy(&self) -> Result<()> {
        if self.units.pending().bands.is_empty() {
            self.units.spill.remove_all(&self.writer.disk)?;
        }
        Ok(())
    }
}
