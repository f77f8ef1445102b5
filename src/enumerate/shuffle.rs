//! Runs one step, from a source through spill into a sink, as idempotent units.
//!
//! All state is in which files exist, so a local run and cluster tasks can take over from each
//! other at any point, and a unit may run twice.

use std::path::Path;
use std::time::Instant;

use super::Source;
use super::merge::{MAX_MEMORY, Merge};
use super::plan::{Plan, most_shards_in_pass, spill_memory};
use super::partition::{ChildRouter, Router, placement};
use crate::store::tile::Reporting;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::Context;
use crate::job::spill::{Spill, SpillWriter};
use crate::store::disk::parent;
use crate::store::manifest::Seconds;
use crate::store::{Store, Writer, sealed};

/// A shard, or one of the parts that its work is cut into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unit {
    pub shard: u32,
    pub part: u32,
}

/// Where the distinct positions go.
pub trait Sink: Sync {
    fn parts(&self) -> u32 {
        1
    }

    fn is_done(&self, unit: Unit) -> bool;

    /// Runs the merge and leaves a result that makes [`Sink::is_done`] true.
    fn consume(&self, unit: Unit, merge: &Merge) -> Result<()>;
}

/// Which of a phase's units one process takes: those whose number is `index` modulo `of`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Task {
    pub index: u32,
    pub of: u32,
}

impl Task {
    pub const ALL: Task = Task { index: 0, of: 1 };

    pub fn has(&self, number: u32) -> bool {
        number % self.of == self.index
    }
}

pub struct Job<'a> {
    context: &'a Context,
    writer: &'a Writer,
    source: Source<'a>,
    plan: &'a Plan,
    sink: &'a dyn Sink,
    pub spill: Spill,
    /// What the sink is expected to write in all.
    pub output: u64,
    /// Spill beyond this is avoided by making more passes, even if there is room.
    pub spill_wish: u64,
    /// The sink's name for its phase, and that phase's share of the time.
    pub merging: (&'static str, f64),
}

/// A step's spill. Units are runs of the source's very bytes, so its checksums are in the id.
pub fn spill_of(store: &Store, folder: &Path, name: &str, source: &Source, plan: &Plan) -> Spill {
    let shards = source.ply().map(|ply| (ply.manifest.id(), &ply.manifest.shards));
    Spill {
        folder: folder.join(name),
        job: sealed::fingerprint(&(
            name,
            store.root(),
            shards,
            &plan.layout,
            plan.units,
            plan.bands,
        )),
        buckets: plan.layout.shards,
        bands: plan.bands,
        units: plan.units,
    }
}

impl<'a> Job<'a> {
    pub fn new(
        context: &'a Context,
        writer: &'a Writer,
        name: &str,
        source: Source<'a>,
        plan: &'a Plan,
        sink: &'a dyn Sink,
    ) -> Job<'a> {
        let spill = spill_of(&writer.store, &writer.spill, name, &source, plan);
        let merging = ("deduplicate", 0.65);
        Job { context, writer, source, plan, sink, spill, output: 0, spill_wish: u64::MAX, merging }
    }

    fn units_of(&self, band: u32) -> impl Iterator<Item = Unit> + use<'_> {
        let parts = self.sink.parts();
        self.spill
            .buckets_of(band)
            .flat_map(move |shard| (0..parts).map(move |part| Unit { shard, part }))
    }

    pub fn pending_units(&self, band: u32) -> impl Iterator<Item = Unit> + use<'_> {
        self.units_of(band).filter(|&unit| !self.sink.is_done(unit))
    }

    pub fn pending_bands(&self) -> Vec<u32> {
        (0..self.plan.bands).filter(|&band| self.pending_units(band).next().is_some()).collect()
    }

    pub fn number_of(&self, unit: Unit) -> u32 {
        unit.shard * self.sink.parts() + unit.part
    }

    fn show(&self, phase: &'static str) {
        let (mut spilled, mut merged) = (0.0, 0.0);
        for band in 0..self.plan.bands {
            let pending = self.pending_units(band).count();
            merged += (self.units_of(band).count() - pending) as f64;
            let written = |&unit: &u32| pending == 0 || self.spill.path(band, unit).exists();
            spilled += (0..self.plan.units).filter(written).count() as f64;
        }
        self.context
            .progress
            .phase(phase, spilled * self.file_share() + merged * self.unit_share());
    }

    fn file_share(&self) -> f64 {
        (1.0 - self.merging.1) / f64::from(self.plan.units * self.plan.bands)
    }

    fn unit_share(&self) -> f64 {
        self.merging.1 / f64::from(self.plan.layout.shards * self.sink.parts())
    }

    /// Writes the missing spill of `bands`, for a task's units.
    pub fn partition(&self, bands: &[u32], task: Task) -> Result<()> {
        self.show("partition");
        let units: Vec<_> = (0..self.plan.units).filter(|&unit| task.has(unit)).collect();
        self.context.each(&units, |&unit| {
            let missing = self.spill.missing(unit, bands);
            missing.chunks(self.most_bands()).try_for_each(|bands| self.partition_unit(unit, bands))
        })
    }

    /// The bands that memory allows in one scan of the source.
    fn most_bands(&self) -> usize {
        (most_shards_in_pass(self.context) / self.plan.layout.shards.div_ceil(self.plan.bands))
            .max(1) as usize
    }

    fn partition_unit(&self, unit: u32, bands: &[u32]) -> Result<()> {
        let context = self.context;
        let memory = spill_memory(context);
        let spill = SpillWriter::new(&self.spill, &self.writer.disk, unit, bands, memory)?;
        let mut router = Router::new(context.cpu, &self.plan.layout, spill);
        let share = self.file_share() * (bands.len() as f64 * f64::from(self.plan.units));
        let report = |positions: u64| {
            context.progress.advance(share * positions as f64 / self.source.len().max(1) as f64);
            context.check()
        };
        match self.source {
            Source::Roots(roots) => roots.each(&mut |batch| {
                report(batch.len() as u64)?;
                router.send_positions(batch.iter().copied())
            })?,
            Source::Placements(ply) => ply.scan(ply.run(unit, self.plan.units), memory, &mut |batch| {
                report(batch.len() as u64)?;
                router.send_positions(batch.iter().map(placement))
            })?,
            Source::Children(ply) => {
                let mut visitor = Reporting(&mut ChildRouter::new(&mut router), report);
                ply.scan_tiles(ply.run(unit, self.plan.units), memory, &mut visitor)?;
            }
        }
        router.finish()
    }

    /// Merges a task's missing units in `bands`, and frees each band's spill when it is done.
    pub fn merge(&self, bands: &[u32], task: Task) -> Result<()> {
        self.show(self.merging.0);
        let units = bands.iter().flat_map(|&band| self.pending_units(band));
        let units: Vec<_> = units.filter(|&unit| task.has(self.number_of(unit))).collect();
        let memory = self.context.worker_memory().min(MAX_MEMORY);
        self.context.each(&units, |&unit| {
            let merge = Merge {
                context: self.context,
                spill: &self.spill,
                shard: unit.shard,
width: self.source.width(),
                memory,
            };
            match self.sink.consume(unit, &merge) {
                // A twin finished first, and may have freed the spill under us.
                Err(error) if self.blames_spill(&error) && self.sink.is_done(unit) => {}
                Err(error) if self.blames_spill(&error) && error.kind() == ErrorKind::Damaged => {
                    error.file().map_or(Ok(()), |file| self.writer.disk.remove(file))?;
                    return Err(error);
                }
                other => other?,
            }
            self.context.progress.advance(self.unit_share());
            // Later units are the likelier to be missing, so look at those first.
            let band = self.spill.band_of(unit.shard);
            let last = self.units_of(band).last().filter(|&last| self.sink.is_done(last));
            if last.is_some() && self.pending_units(band).next().is_none() {
                self.spill.remove_band(&self.writer.disk, band)?;
            }
            Ok(())
        })
    }

    fn blames_spill(&self, error: &Error) -> bool {
        error.file().is_some_and(|file| parent(file) == self.spill.folder)
    }

    /// Finishes the step, in as many passes as the disk asks for.
    pub fn run(&self) -> Result<Seconds> {
        let (disk, mut seconds) = (&self.writer.disk, Seconds::default());
        let mut most = self.most_bands();
        let mut mended = Vec::new();
        loop {
            let pending = self.pending_bands();
            if pending.is_empty() {
                self.spill.remove_all(disk)?;
                return Ok(seconds);
            }
            let bands = &pending[..self.bands_that_fit(&pending).min(most)];
            // Spill that a roomier run left for later bands is in the way of these.
            let mut others = (0..self.plan.bands).filter(|band| !bands.contains(band));
            others.try_for_each(|band| self.spill.remove_band(disk, band))?;

            let outcome = timed(&mut seconds.partition, || self.partition(bands, Task::ALL))
                .and_then(|()| timed(&mut seconds.deduplicate, || self.merge(bands, Task::ALL)));
            let Err(error) = outcome else { continue };
            let file = error.file().map(ToOwned::to_owned);
            match error.kind() {
                ErrorKind::Space if bands.len() > 1 => most = bands.len() / 2,
                ErrorKind::Damaged if self.blames_spill(&error) && !mended.contains(&file) => {
                    self.context.note("a spill file was damaged, and is being made again");
                    mended.push(file);
                }
                _ => return Err(error),
            }
        }
    }

    /// How many of the pending bands to take in the next pass, so that the passes come out even.
    fn bands_that_fit(&self, pending: &[u32]) -> usize {
        let size = |band, unit| self.spill.path(band, unit).metadata().map_or(0, |file| file.len());
        let held: u64 = pending
            .iter()
            .flat_map(|&band| (0..self.plan.units).map(move |unit| size(band, unit)))
            .sum();
        let room = self.writer.disk.room(&self.spill.folder).saturating_add(held);
        let [spill, output] =
            [self.plan.estimate.spill, self.output].map(|all| all / u64::from(self.plan.bands));
        let by_room = (room - room / 10).saturating_sub(output) / spill.max(output).max(1);
        let fit =
            by_room.min(self.spill_wish / spill.max(1)).clamp(1, pending.len() as u64) as usize;
        // CountResult spill is never thrown away for the sake of evenness or of an estimate.
        let whole = |&&band: &&u32| (0..self.plan.units).all(|unit| size(band, unit) > 0);
        let spilled = pending.iter().take_while(whole).count().min(by_room.max(1) as usize);
        pending.len().div_ceil(pending.len().div_ceil(fit)).max(spilled)
    }
}

pub fn timed<T>(seconds: &mut f64, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *seconds += start.elapsed().as_secs_f64();
    result
}
