//! From a source through spill into a sink: the two phases that building and counting share.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use base::error::{Error, ErrorKind, Result};
use base::fs::disk::parent;
use base::id::IdBuilder;
use base::job::spill::{Inbox, Spill, SpillWriter};
use base::job::{Effort, Phase, PhaseState, PlannedJob, UnitId};
use base::runtime::{Context, WorkerUse, lock};
use store::{FinishedPly, Writer};
use tiles::{Capping, Reporting};

use super::merge::{MAX_MEMORY, Merge};
use super::overlay::LayerRouter;
use super::partition::{ChildRouter, Router};
use super::plan::{ShufflePlan, most_shards_in_pass, run_of};
use super::source::Source;

/// Where the distinct positions go.
pub trait Sink: Sync {
    /// Runs the merge, and leaves a result by which the unit counts as done.
    fn consume(&self, unit: UnitId, merge: &Merge) -> Result<()>;

    fn finish(&self, effort: Effort) -> Result<()>;
}

/// A shuffle's units, and which of them are done. Finding out writes nothing.
pub struct ShuffleUnits<'a> {
    pub spill: Spill,
    /// The second phase, which has `parts` units for each shard.
    pub merging: Phase,
    pub parts: u32,
    pub is_merged: Box<dyn Fn(UnitId) -> bool + Sync + 'a>,
}

/// A shuffle's spill. Units are runs of the source's very bytes, so its checksums are in the id.
pub fn spill_of<'a>(
    folder: &Path,
    name: &str,
    source: impl IntoIterator<Item = &'a FinishedPly>,
    plan: &ShufflePlan,
) -> Spill {
    let mut id = IdBuilder::default();
    id.text(name).item(plan.layout.id_text()).number(plan.units.into()).number(plan.bands.into());
    for shard in source.into_iter().flat_map(|ply| &ply.manifest.shards) {
        id.number(shard.checksum);
    }
    Spill {
        folder: folder.join(name),
        job: id.finish(),
        buckets: plan.layout.shards,
        bands: plan.bands,
        units: plan.units,
        only: None,
    }
}

impl ShuffleUnits<'_> {
    fn merges_of(&self, band: u32) -> Range<u32> {
        let shards = self.spill.buckets_of(band);
        shards.start * self.parts..shards.end * self.parts
    }

    fn missing_merges(&self, band: u32) -> impl DoubleEndedIterator<Item = UnitId> {
        self.merges_of(band).map(UnitId).filter(|&unit| !(self.is_merged)(unit))
    }

    /// Later units are the likelier to be missing, so those are looked at first.
    fn is_pending(&self, band: u32) -> bool {
        self.missing_merges(band).next_back().is_some()
    }

    pub fn pending_bands(&self) -> Vec<u32> {
        (0..self.spill.bands).filter(|&band| self.is_pending(band)).collect()
    }

    /// Partitioning is done for a unit once each of the bands has its spill.
    fn partition_state(&self, bands: &[u32]) -> PhaseState {
        let is_done = |unit: UnitId| self.spill.missing(unit.0, bands).is_empty();
        PhaseState::new(Phase::Partition, self.spill.units, is_done)
    }

    pub fn state(&self) -> Vec<PhaseState> {
        let merges =
            PhaseState::new(self.merging, self.spill.buckets * self.parts, &self.is_merged);
        let mut bands = self.pending_bands();
        let mut partition = self.partition_state(&bands);
        // Only the bands of the current pass have any spill.
        bands
            .retain(|&band| (0..self.spill.units).any(|unit| self.spill.path(band, unit).exists()));
        partition.missing_in_pass =
            (!bands.is_empty()).then(|| self.partition_state(&bands).missing);
        vec![partition, merges]
    }
}

/// What a shuffle is expected to need, besides what its plan says.
#[derive(Clone, Copy)]
pub struct Expectations {
    /// What the sink writes in all.
    pub output: u64,
    /// Spill beyond this is avoided by making more passes, even if there is room.
    pub max_spill: u64,
    /// The share of the time that the second phase takes, if no shard is left out.
    pub merging_share: f64,
    /// The share of its job that it is, for showing progress.
    pub share: f64,
}

impl Default for Expectations {
    fn default() -> Expectations {
        Expectations { output: 0, max_spill: u64::MAX, merging_share: 0.75, share: 1.0 }
    }
}

/// The bands that are being worked on, and what earlier passes have taught.
struct Pass {
    bands: Vec<u32>,
    max_bands: usize,
    remade: Vec<PathBuf>,
}

pub struct Shuffle<'a, S> {
    context: &'a Context,
    writer: &'a Writer,
    source: Source<'a>,
    pub plan: ShufflePlan,
    pub units: ShuffleUnits<'a>,
    pub sink: S,
    pub expected: Expectations,
    pass: Mutex<Pass>,
}

impl<'a, S: Sink> Shuffle<'a, S> {
    pub fn new(
        context: &'a Context,
        writer: &'a Writer,
        source: Source<'a>,
        plan: ShufflePlan,
        units: ShuffleUnits<'a>,
        sink: S,
    ) -> Self {
        let bands = units.pending_bands();
        let pass = Mutex::new(Pass { bands, max_bands: usize::MAX, remade: Vec::new() });
        let expected = Expectations::default();
        Shuffle { context, writer, source, plan, units, sink, expected, pass }
    }

    /// Those of the current pass.
    pub fn bands(&self) -> Vec<u32> {
        lock(&self.pass).bands.clone()
    }

    /// Leaving shards out saves their merging, but the source is still all read.
    fn merging_share(&self) -> f64 {
        let spill = &self.units.spill;
        let partitioning = 1.0 - self.expected.merging_share;
        let held_share = f64::from(spill.held_count()) / f64::from(spill.buckets);
        let merging = self.expected.merging_share * held_share;
        merging / (partitioning + merging)
    }

    /// The share of the whole that one spill file stands for.
    pub fn file_share(&self) -> f64 {
        self.expected.share * (1.0 - self.merging_share())
            / f64::from(self.plan.units * self.plan.bands)
    }

    fn merge_share(&self) -> f64 {
        self.expected.share * self.merging_share()
            / f64::from(self.units.spill.held_count() * self.units.parts)
    }

    /// The bands that memory allows in one scan of the source.
    pub fn bands_in_memory(&self) -> usize {
        let shards_in_band = self.plan.layout.shards.div_ceil(self.plan.bands);
        (most_shards_in_pass(self.context) / shards_in_band).max(1) as usize
    }

    fn units_in_layer(&self) -> u32 {
        self.plan.units / self.source.layers()
    }

    fn partition(&self, unit: u32, bands: &[u32]) -> Result<()> {
        let context = self.context;
        let for_chunks = context.budget.for_worker(WorkerUse::OpenChunks);
        let memory = context.budget.for_worker(WorkerUse::Scan);
        let spill =
            SpillWriter::new(&self.units.spill, &self.writer.disk, unit, bands, for_chunks)?;
        let mut router = Router::new(context.cpu, &self.plan.layout, spill);
        let share = self.file_share() * (bands.len() as f64 * f64::from(self.plan.units));
        let report = |positions: u64| {
            context.progress.advance(share * positions as f64 / self.source.len().max(1) as f64);
            context.check()
        };
        match &self.source {
            Source::Roots(roots) => roots.each(&mut |batch| {
                report(batch.len() as u64)?;
                router.send_positions(batch)
            })?,
            Source::Overlay(overlay) => {
                for layer in &overlay.layers {
                    let mut routing = LayerRouter::new(&mut router, layer, overlay.likeness);
                    let run = run_of(&layer.ply, unit, self.plan.units);
                    layer.ply.scan_tiles(run, memory, &mut Reporting(&mut routing, report))?;
                }
            }
            Source::Children(plies) => {
                let units = self.units_in_layer();
                let ply = &plies[(unit / units) as usize];
                let run = run_of(ply, unit % units, units);
                let mut visitor = Reporting(&mut ChildRouter::new(&mut router), report);
                if self.plan.layout.capped {
                    ply.scan_tiles(run, memory, &mut Capping(&mut visitor))?;
                } else {
                    ply.expect_weights()?.scan_tiles(run, memory, &mut visitor)?;
                }
            }
        }
        router.outbox.finish()
    }

    /// Merges one unit, and frees its band's spill if it was the last.
    fn merge(&self, unit: UnitId) -> Result<()> {
        let spill = &self.units.spill;
        let units = self.units_in_layer();
        let of_layer = |layer: u32| spill.of_units(layer * units..(layer + 1) * units);
        let layers: Vec<_> = (0..self.source.layers()).map(of_layer).collect();
        let merge = Merge {
            context: self.context,
            inboxes: layers.iter().map(|layer| layer as &dyn Inbox).collect(),
            layout: &self.plan.layout,
            shard: unit.0 / self.units.parts,
            memory: self.context.budget.for_worker(WorkerUse::Shard).min(MAX_MEMORY),
        };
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
        self.context.progress.advance(self.merge_share());
        let band = spill.band_of(merge.shard);
        if !self.units.is_pending(band) {
            spill.remove_band(&self.writer.disk, band)?;
        }
        Ok(())
    }

    fn spill_file_of<'e>(&self, error: &'e Error) -> Option<&'e Path> {
        error.file().filter(|file| parent(file) == self.units.spill.folder)
    }

    /// How many of the pending bands to take in the next pass, so that the passes come out even.
    fn bands_that_fit(&self, pending: &[u32]) -> usize {
        let spill = &self.units.spill;
        let sizes = |band: u32| spill.sizes(band);
        let held: u64 = pending.iter().flat_map(|&band| sizes(band)).sum();
        let room = self.writer.disk.room(&spill.folder).saturating_add(held);
        let band_spill = self.plan.estimate.spill / u64::from(spill.bands);
        let band_output = self.expected.output / u64::from(spill.bands);
        let usable = (room - room / 10).saturating_sub(band_output);
        let by_room = usable / band_spill.max(band_output).max(1);
        let by_wish = self.expected.max_spill / band_spill.max(1);
        let fit = by_room.min(by_wish).clamp(1, pending.len() as u64) as usize;
        let even = pending.len().div_ceil(pending.len().div_ceil(fit));
        // Finished spill is never thrown away for the sake of evenness or of an estimate.
        let whole = pending.iter().take_while(|&&band| sizes(band).all(|size| size > 0)).count();
        even.max(whole.min(by_room.max(1) as usize))
    }
}

impl<S: Sink> PlannedJob for Shuffle<'_, S> {
    fn phases(&self) -> Vec<Phase> {
        vec![Phase::Partition, self.units.merging]
    }

    fn missing(&self, phase: Phase) -> Result<Vec<UnitId>> {
        let bands = self.bands();
        Ok(match phase {
            Phase::Partition => self.units.partition_state(&bands).missing,
            _ => bands.into_iter().flat_map(|band| self.units.missing_merges(band)).collect(),
        })
    }

    fn share_done(&self) -> f64 {
        let spill = &self.units.spill;
        let mut files = 0;
        let mut merges = 0;
        for band in 0..spill.bands {
            let missing = self.units.missing_merges(band).count();
            merges += spill.held_in(band).count() * self.units.parts as usize - missing;
            let is_written = |&unit: &u32| missing == 0 || spill.path(band, unit).exists();
            files += (0..spill.units).filter(is_written).count();
        }
        files as f64 * self.file_share() + merges as f64 * self.merge_share()
    }

    fn run_unit(&self, phase: Phase, unit: UnitId) -> Result<()> {
        if phase != Phase::Partition {
            return self.merge(unit);
        }
        let missing = self.units.spill.missing(unit.0, &self.bands());
        missing.chunks(self.bands_in_memory()).try_for_each(|bands| self.partition(unit.0, bands))
    }

    fn finish(&self, effort: Effort) -> Result<()> {
        self.sink.finish(effort)
    }

    fn begin_pass(&self, _: bool) -> Result<bool> {
        let mut bands = self.units.pending_bands();
        if bands.is_empty() {
            return Ok(false);
        }
        let mut pass = lock(&self.pass);
        bands.truncate(self.bands_that_fit(&bands).min(self.bands_in_memory()).min(pass.max_bands));
        self.units.spill.remove_stale(&self.writer.disk)?;
        // Spill that a roomier run left for later bands is in the way of these.
        for band in (0..self.plan.bands).filter(|band| !bands.contains(band)) {
            self.units.spill.remove_band(&self.writer.disk, band)?;
        }
        pass.bands = bands;
        self.context.progress.count_pass();
        Ok(true)
    }

    fn recover(&self, error: Error) -> Result<()> {
        let mut pass = lock(&self.pass);
        match (error.kind(), self.spill_file_of(&error)) {
            (ErrorKind::Space, _) if pass.bands.len() > 1 => pass.max_bands = pass.bands.len() / 2,
            (ErrorKind::Damaged, Some(file)) if !pass.remade.iter().any(|done| done == file) => {
                self.context.note("a spill file was damaged, and is being made again");
                pass.remade.push(file.into());
            }
            _ => return Err(error),
        }
        Ok(())
    }

    /// A slow worker may have written spill that nobody needs any more.
    fn tidy(&self) -> Result<()> {
        if self.units.pending_bands().is_empty() {
            self.units.spill.remove_all(&self.writer.disk)?;
        }
        Ok(())
    }
}
