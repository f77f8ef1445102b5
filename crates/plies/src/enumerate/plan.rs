//! The choices that every unit of one step must share. The first plan published stands.

use std::ops::Range;

use base::error::Result;
use base::job::spill::{MAX_BANDS, MIN_CHUNK_BYTES};
use base::runtime::{Context, SharedUse, WorkerUse};
use serde::{Deserialize, Serialize};
use store::layout::{BlockCut, Cut, Layout, MAX_SHARDS, MoverCut};
use store::{FinishedPly, Writer};
use tiles::Restriction;

use super::cut::{Load, even_layout};
use super::estimate::{Estimate, Trend, largest_shard};
use super::hints::PlanHints;
use super::sample::{Pick, Sample};
use super::source::Source;

const MAX_UNITS: u32 = 4096;
/// A unit of partitioning has enough positions to be worth a file. It may have this many times
/// those that a shard was planned for, so that a shard that came out larger is still one unit.
const LEAST_UNIT_POSITIONS: u64 = 20_000;
const MOST_SHARDS_IN_UNIT: f64 = 2.0;
/// A worker gets a unit for each so many positions, up to a limit. Small units spell out the same
/// movers again and again.
const WORTHY_UNIT_POSITIONS: u64 = 2_000_000;
const MOST_UNITS_FOR_WORKER: u64 = 4;
/// Every shard looks into every unit's spill, so the pairs are kept few if that can be done.
const WANTED_PAIRS: u64 = 1 << 19;
/// The kernel likes a mover's opponents in one shard, whatever was captured or promoted. Past this
/// many positions, the larger dictionaries of such a shard cost as much as that gains.
const MOST_COARSE_POSITIONS: u64 = 1_500_000_000;
/// A sample of this size for each shard makes their work even to within about a tenth.
const PICKS_PER_SHARD: usize = 256;
const PICKS_AT_A_TIME: usize = 2048;
/// The memory that planning takes for a pick, with its loads.
const BYTES_PER_PICK: usize = 8 * size_of::<Pick>();

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShufflePlan {
    pub layout: Layout,
    /// The runs of the source that are partitioned separately.
    pub units: u32,
    /// The ranges of shards whose spill is written and freed together.
    pub bands: u32,
    pub estimate: Estimate,
}

impl ShufflePlan {
    pub fn make(
        context: &Context,
        writer: &Writer,
        source: &Source,
        hints: PlanHints,
    ) -> Result<ShufflePlan> {
        let mut samples = Vec::new();
        if let Source::Children(parents) = source {
            for parent in parents {
                samples.push(Sample::for_averages(context, parent, parents.len())?);
            }
        }
        ShufflePlan::from_samples(context, writer, source, &samples, hints)
    }

    /// The samples are those [`Sample::for_averages`] of the source's branches, if it has parents.
    pub fn from_samples(
        context: &Context,
        writer: &Writer,
        source: &Source,
        samples: &[Sample],
        hints: PlanHints,
    ) -> Result<ShufflePlan> {
        let mut estimate = Estimate::of_ready(source.len());
        if let Source::Children(parents) = source {
            estimate = Estimate::default();
            for (parent, sample) in parents.iter().zip(samples) {
                let mut trend = Trend::up_to(parent, context.budget.busy_cores())?;
                trend.observe(sample);
                estimate.absorb(&trend.advance().within(hints.restriction));
            }
        }

        let shards = hints.shards.unwrap_or_else(|| estimate.shards(context, hints));
        let estimate = estimate.in_shards(shards);

        // Bands are the grain of passes: leave room to halve them if the estimate is short.
        let room = writer.disk.room(&writer.spill).max(1);
        let for_disk = (estimate.spill.saturating_mul(4) / room).min(MAX_BANDS.into()) as u32;
        let usual = (estimate.spill >> 16).clamp(1, 8) as u32;
        let for_memory = shards.div_ceil(most_shards_in_pass(context));
        let coarse = hints.is_counted
            && hints.restriction.is_none()
            && estimate.unique <= MOST_COARSE_POSITIONS;
        let layout = layout_for(context, source, samples, shards, coarse, hints)?;
        Ok(ShufflePlan {
            layout: Layout {
                no_weights: hints.no_weights,
                restriction: hints.restriction,
                ..layout
            },
            units: units_for(context, source, shards, hints.tasks),
            bands: usual.max(for_disk).max(for_memory).min(MAX_BANDS).min(shards),
            estimate,
        })
    }

    pub fn is_valid(&self) -> bool {
        self.layout.is_valid()
            && (1..=MAX_SHARDS).contains(&self.units)
            && (1..=MAX_BANDS.min(self.layout.shards)).contains(&self.bands)
    }
}

/// The records of a ply that one of its units partitions. Shards were cut for equal work, and each
/// has its own dictionary, so each unit takes as many of them.
pub fn run_of(ply: &FinishedPly, unit: u32, units: u32) -> Range<u64> {
    let shards = &ply.manifest.shards;
    let edge = |unit: u32| {
        let parts = u64::from(unit) * shards.len() as u64;
        let (before, rest) = shards.split_at((parts / u64::from(units)) as usize);
        let cut = rest.first().map_or(0, |shard| u128::from(shard.records));
        let within = cut * u128::from(parts % u64::from(units)) / u128::from(units);
        before.iter().map(|shard| shard.records).sum::<u64>() + within as u64
    };
    edge(unit)..edge(unit + 1)
}

/// Each branch gets as many.
fn units_for(context: &Context, source: &Source, shards: u32, tasks: u32) -> u32 {
    if matches!(source, Source::Roots(_)) {
        return 1;
    }
    let workers = context.workers() as u64;
    let for_each_worker = (source.len() / WORTHY_UNIT_POSITIONS / workers)
        .clamp(1, MOST_UNITS_FOR_WORKER)
        .max(tasks.into());
    let busy = (workers * for_each_worker).min(source.len() / LEAST_UNIT_POSITIONS);
    let largest = MOST_SHARDS_IN_UNIT * largest_shard(source.len() as f64);
    let needed = busy.max(source.len().div_ceil(largest as u64));
    let branches = u64::from(source.branches());
    let needed = (needed / branches).max(1);
    // A unit is best one shard of the source, or an even part of one.
    let whole = source.plies().first().map_or(1, |ply| ply.manifest.shards.len() as u64);
    let is_worthy = whole * WORTHY_UNIT_POSITIONS * branches <= source.len()
        && whole * u64::from(shards) <= WANTED_PAIRS;
    let units = if is_worthy { needed.next_multiple_of(whole) } else { needed };
    (units.min(u64::from(MAX_UNITS) / branches) * branches) as u32
}

fn layout_for(
    context: &Context,
    source: &Source,
    samples: &[Sample],
    shards: u32,
    coarse: bool,
    hints: PlanHints,
) -> Result<Layout> {
    let cut = BlockCut { coarse, ..BlockCut::default() };
    let of_source = source.plies().first().and_then(|ply| ply.manifest.layout.restriction);
    let useful_share =
        (Restriction::share(hints.restriction) / Restriction::share(of_source)).min(1.0);
    let size = (((PICKS_PER_SHARD * shards as usize) as f64 / useful_share) as usize)
        .min(most_picks(context));
    let mut loads = Vec::new();
    match source {
        // Nothing is known of roots before they are read.
        Source::Roots(_) => {
            return Ok(Layout::new(shards, Cut::ByMover(MoverCut::default())));
        }
        _ if shards == 1 => {}
        Source::Children(parents) => {
            let size = size / parents.len();
            for (parent, sample) in parents.iter().zip(samples) {
                let wider = (!sample.shows_all_blocks(size))
                    .then(|| Sample::of_all_blocks(context, parent, size));
                let wider = wider.transpose()?;
                let batches: Vec<_> =
                    wider.as_ref().unwrap_or(sample).picks.chunks(PICKS_AT_A_TIME).collect();
                let found = context.map(&batches, |picks| {
                    let mut loads = Vec::new();
                    picks.iter().for_each(|pick| Load::of_children(&cut, hints, pick, &mut loads));
                    Ok(loads)
                })?;
                loads.extend(found.into_iter().flatten());
            }
        }
        Source::Overlay(overlay) => {
            for layer in &overlay.layers {
                let share = layer.ply.unique() as f64 / source.len() as f64;
                let sample =
                    Sample::of_all_blocks(context, &layer.ply, (share * size as f64) as usize)?;
                for pick in &sample.picks {
                    let (mover, opponent) = overlay.likeness.place(&pick.position);
                    loads.push(Load::of_ready(&cut, &mover, &opponent, pick));
                }
            }
        }
    }
    Ok(even_layout(cut, loads, shards))
}

/// The most shards of a ply. Its manifest, and each worker's tables, have an entry for each.
pub fn most_shards(context: &Context) -> u32 {
    const IN_ANY_MEMORY: u64 = 1 << 16;
    const BYTES_PER_SHARD: u64 = 1 << 10;
    let fitting = context.budget.for_worker(WorkerUse::Everything) as u64 / BYTES_PER_SHARD;
    fitting.clamp(IN_ANY_MEMORY, MAX_SHARDS.into()) as u32
}

/// The shards that a worker can keep a useful chunk open for.
pub fn most_shards_in_pass(context: &Context) -> u32 {
    let memory = context.budget.for_worker(WorkerUse::OpenChunks);
    u32::try_from(memory / MIN_CHUNK_BYTES).unwrap_or(u32::MAX)
}

/// The largest sample that planning has the memory for.
pub fn most_picks(context: &Context) -> usize {
    context.budget.shared(SharedUse::Everything) as usize / BYTES_PER_PICK
}
