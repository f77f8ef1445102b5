//! The choices that every unit of one step must share. The first plan published stands.

use std::ops::{Range, RangeInclusive};

use base::error::Result;
use base::job::spill::{MAX_BANDS, MIN_CHUNK_BYTES};
use base::runtime::{Context, SharedUse, WorkerUse};
use serde::{Deserialize, Serialize};
use store::layout::{BlockCut, Cut, Layout, MAX_SHARDS, MoverCut};
use store::{FinishedPly, Writer};
use tiles::Restriction;

use super::cut::{Load, even_layout};
use super::estimate::{Estimate, Trend};
use super::hints::PlanHints;
use super::sample::{Pick, Sample};
use super::source::Source;

const MAX_UNITS: u32 = 4096;
/// Positions in a unit of partitioning: at most some seconds, at least worth a file.
const UNIT_POSITIONS: RangeInclusive<u64> = 20_000..=64_000_000;
/// A source is cut into up to this many units, which keep a large machine busy, if each then has
/// these positions. Every shard looks into every unit's spill, so the pairs are kept few too.
const WANTED_UNITS: u64 = 512;
const WORTHY_UNIT_POSITIONS: u64 = 1_900_000;
const WANTED_PAIRS: u64 = 1 << 18;
/// If there are this many units, the last of them get a third of the positions of the others.
const TAPERED_FROM: u32 = 256;
const SHORT_UNITS: u32 = 96;
const SHORT_RUNS_IN_LONG: u32 = 3;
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
                let mut trend = Trend::up_to(parent, context.workers())?;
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
        let coarse = hints.is_counted && estimate.unique <= MOST_COARSE_POSITIONS;
        let layout = layout_for(context, source, samples, shards, coarse, hints.restriction)?;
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

/// The records of a ply that one of its units partitions. Of many units the last are short, so
/// that the cores of a large machine finish together.
pub fn run_of(ply: &FinishedPly, unit: u32, units: u32) -> Range<u64> {
    let long_units = units - if units >= TAPERED_FROM { SHORT_UNITS } else { 0 };
    let parts_before = |unit: u32| unit + (SHORT_RUNS_IN_LONG - 1) * unit.min(long_units);
    let edge = |unit: u32| ply.run(parts_before(unit), parts_before(units)).start;
    edge(unit)..edge(unit + 1)
}

/// Each branch gets as many.
fn units_for(context: &Context, source: &Source, shards: u32, tasks: u32) -> u32 {
    if matches!(source, Source::Roots(_)) {
        return 1;
    }
    let busy = context.workers() as u64 * u64::from(tasks.max(4));
    let wanted = WANTED_UNITS.min(WANTED_PAIRS / u64::from(shards));
    let for_cores = busy.min(source.len() / UNIT_POSITIONS.start());
    let for_more_cores = wanted.min(source.len() / WORTHY_UNIT_POSITIONS);
    let for_resuming = source.len().div_ceil(*UNIT_POSITIONS.end());
    let units = for_cores.max(for_more_cores).max(for_resuming).min(MAX_UNITS.into()) as u32;
    (units / source.branches()).max(1) * source.branches()
}

fn layout_for(
    context: &Context,
    source: &Source,
    samples: &[Sample],
    shards: u32,
    coarse: bool,
    restriction: Option<Restriction>,
) -> Result<Layout> {
    let cut = BlockCut { coarse, ..BlockCut::default() };
    let of_source = source.plies().first().and_then(|ply| ply.manifest.layout.restriction);
    let useful_share = (Restriction::share(restriction) / Restriction::share(of_source)).min(1.0);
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
                    picks
                        .iter()
                        .for_each(|pick| Load::of_children(&cut, restriction, pick, &mut loads));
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

/// The shards that a worker can keep a useful chunk open for.
pub fn most_shards_in_pass(context: &Context) -> u32 {
    let memory = context.budget.for_worker(WorkerUse::OpenChunks);
    u32::try_from(memory / MIN_CHUNK_BYTES).unwrap_or(u32::MAX)
}

/// The largest sample that planning has the memory for.
pub fn most_picks(context: &Context) -> usize {
    context.budget.shared(SharedUse::Everything) as usize / BYTES_PER_PICK
}
