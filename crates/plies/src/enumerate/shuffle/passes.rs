//! Takes a shuffle in as many passes over its source as the disk demands.
//!
//! A pass has as many bands as are expected to fit. If the disk runs out all the same, the next
//! has half as many shards, down to a single one. If even that does not fit, each merge partitions
//! the source for itself, with no spill at all. So a job fails only if its results do not fit.

use std::ops::{ControlFlow, Range};
use std::path::PathBuf;

use base::codec::Cursor;
use base::error::{Error, ErrorKind, Result};
use base::job::spill::{ChunkVisitor, Inbox, Spill, SpillWriter};
use base::job::{Effort, Phase, PhaseState, UnitId};
use base::runtime::{Context, WorkerUse};
use std::cell::Cell;
use store::layout::Layout;
use xxhash_rust::xxh3::xxh3_64;

use super::Shuffle;
use crate::enumerate::merge::{MAX_MEMORY, Merge};
use crate::enumerate::partition::Router;

/// The shards whose spill is on the disk together.
#[derive(Clone)]
pub struct Pass {
    pub spill: Spill,
    pub bands: Vec<u32>,
}

impl Pass {
    pub fn shards(&self) -> impl Iterator<Item = u32> {
        self.bands.iter().flat_map(|&band| self.spill.held_in(band))
    }

    /// The bands that a unit has yet to write.
    pub fn missing_bands(&self, UnitId(unit): UnitId) -> Vec<u32> {
        self.spill.missing(unit, &self.bands)
    }

    pub fn partition_state(&self) -> PhaseState {
        let is_done = |unit| self.missing_bands(unit).is_empty();
        PhaseState::new(Phase::Partition, self.spill.units, is_done)
    }
}

/// Where the parcels of a shuffle come from.
pub trait Feeder: Sync {
    /// Writes the spill that a pass lacks.
    fn fill(&self, pass: &Pass, effort: &mut Effort) -> Result<()>;

    /// Sends one unit's parcels on their way without any spill, within `memory` bytes.
    fn route(&self, unit: UnitId, router: &mut Router, memory: usize) -> Result<()>;
}

impl Shuffle<'_> {
    pub fn run_passes(&self, feeder: &dyn Feeder, effort: &mut Effort) -> Result<()> {
        let mut most_shards = usize::MAX;
        let mut remade: Vec<PathBuf> = Vec::new();
        while let Some(pass) = self.next_pass(most_shards)? {
            effort.passes += 1;
            self.context.progress.count_pass();
            if most_shards == 0 {
                self.merge_pass(&pass, effort, &|unit| {
                    let memory = self.context.budget.for_worker(WorkerUse::Everything);
                    let mut consume = |merge: &Merge| self.sink.consume(unit, merge);
                    self.merge_without_spill(unit, feeder, memory, &mut consume)
                })?;
                most_shards = 1;
                continue;
            }
            let merge = |unit| self.merge_from(&pass.spill, unit);
            let outcome = feeder.fill(&pass, effort);
            let Err(error) = outcome.and_then(|()| self.merge_pass(&pass, effort, &merge)) else {
                most_shards = most_shards.saturating_add(most_shards.div_ceil(4));
                continue;
            };
            match (error.kind(), self.spill_file_of(&error)) {
                (ErrorKind::Space, _) => most_shards = pass.shards().count() / 2,
                (ErrorKind::Damaged, Some(file)) if !remade.iter().any(|done| done == file) => {
                    self.context.note("a spill file was damaged, and is being made again");
                    remade.push(file.into());
                }
                _ => return Err(error),
            }
        }
        Ok(())
    }

    fn merge_pass(
        &self,
        pass: &Pass,
        effort: &mut Effort,
        merge: &(dyn Fn(UnitId) -> Result<()> + Sync),
    ) -> Result<()> {
        let units: Vec<UnitId> = self.units.missing_merges(pass.shards()).collect();
        self.enter(self.units.merging);
        effort.time(self.units.merging, || {
            self.context.each(&units, |&unit| {
                merge(unit)?;
                self.context.progress.advance(self.merge_share());
                Ok(())
            })
        })
    }

    /// Chooses the next pass, and frees all other spill. With no shards allowed to spill, it has
    /// one for each worker.
    fn next_pass(&self, most_shards: usize) -> Result<Option<Pass>> {
        let disk = &self.writer.disk;
        let mut pass = self.units.pending();
        let Some(&first) = pass.bands.first() else { return Ok(None) };
        let shards_in_band = pass.spill.buckets_of(first).len();
        if most_shards < shards_in_band {
            let count = if most_shards == 0 { self.context.workers() } else { most_shards };
            let is_missing = |&shard: &u32| self.units.missing_merges(shard..=shard).count() > 0;
            let only: Vec<u32> = pass.shards().filter(is_missing).take(count).collect();
            pass.bands.retain(|&band| only.iter().any(|&it| pass.spill.band_of(it) == band));
            pass.spill.job ^= xxh3_64(bytemuck::cast_slice(&only));
            pass.spill.only = Some(only.into());
            pass.spill.remove_all(disk)?;
            return Ok(Some(pass));
        }
        pass.spill.remove_stale(disk)?;
        let count = self.bands_that_fit(&pass.bands).min(self.bands_in_memory());
        pass.bands.truncate(count.min(most_shards / shards_in_band));
        for band in (0..pass.spill.bands).filter(|band| !pass.bands.contains(band)) {
            pass.spill.remove_band(disk, band)?;
        }
        Ok(Some(pass))
    }

    /// How many of the pending bands to take in the next pass, so that the passes come out even.
    fn bands_that_fit(&self, pending: &[u32]) -> usize {
        let spill = &self.units.spill;
        let held: u64 = pending.iter().flat_map(|&band| spill.sizes(band)).sum();
        let room = self.writer.disk.room(&spill.folder).saturating_add(held);
        let band_spill = self.units.plan.estimate.spill / u64::from(spill.bands);
        let band_output = self.expected.output / u64::from(spill.bands);
        let usable = (room - room / 10).saturating_sub(band_output);
        let by_room = usable / band_spill.max(band_output).max(1);
        let by_wish = self.expected.max_spill / band_spill.max(1);
        let fit = by_room.min(by_wish).clamp(1, pending.len() as u64) as usize;
        let even = pending.len().div_ceil(pending.len().div_ceil(fit));
        // Finished spill is never thrown away for the sake of evenness or of an estimate.
        let is_whole = |band: &&u32| spill.sizes(**band).all(|size| size > 0);
        even.max(pending.iter().take_while(is_whole).count().min(by_room.max(1) as usize))
    }

    /// Merges one unit within `memory` bytes, of which the feeder gets a third.
    pub fn merge_without_spill(
        &self,
        unit: UnitId,
        feeder: &dyn Feeder,
        memory: usize,
        consume: &mut dyn FnMut(&Merge) -> Result<()>,
    ) -> Result<()> {
        let layout = &self.units.plan.layout;
        let inbox = |units| Unspilled { feeder, layout, units, memory: memory / 3 };
        let inboxes: Vec<Unspilled> = self.branches().map(inbox).collect();
        consume(&Merge { memory: (memory / 2).min(MAX_MEMORY), ..self.merge_of(unit, &inboxes) })
    }
}

/// The parcels of some units, which are made afresh whenever they are read.
struct Unspilled<'a> {
    feeder: &'a dyn Feeder,
    layout: &'a Layout,
    units: Range<u32>,
    memory: usize,
}

impl Inbox for Unspilled<'_> {
    fn read(&self, context: &Context, shard: u32, visit: ChunkVisitor) -> Result<ControlFlow<f64>> {
        for (done, unit) in self.units.clone().enumerate() {
            let is_full = Cell::new(false);
            let mut read = |chunk: Cursor| {
                is_full.set(visit(chunk).expect("our own parcels are well formed").is_break());
                if is_full.get() { Err(Error::stopped()) } else { Ok(()) }
            };
            let mut outbox = SpillWriter::without_disk(shard, self.layout.shards, &mut read);
            let for_movers = self.memory / 4;
            let router = &mut Router::new(context.cpu, self.layout, &mut outbox, for_movers);
            let outcome = self.feeder.route(UnitId(unit), router, self.memory - for_movers);
            let outcome = outcome.and_then(|()| outbox.finish());
            if is_full.get() {
                return Ok(ControlFlow::Break((done as f64 + 0.5) / self.units.len() as f64));
            }
            outcome?;
        }
        Ok(ControlFlow::Continue(()))
    }
}
