//! The choices that every unit of one step must share. The first plan published stands.

use serde::{Deserialize, Serialize};

use super::Source;
use super::estimate::{Estimate, Trend};
use super::sample::{Sample, SampleSize};
use crate::chess::Position;
use crate::error::Result;
use crate::job::spill::{MAX_BANDS, MIN_CHUNK_BYTES};
use crate::runtime::Context;
use crate::store::layout::{CrowdedKeys, Layout};
use crate::store::{FinishedPly, Writer};

const MAX_UNITS: u32 = 4096;
/// Positions in a unit of partitioning: at most some seconds, at least worth a file.
const UNIT_POSITIONS: std::ops::RangeInclusive<u64> = 20_000..=32_000_000;

/// What the user may fix about a plan.
#[derive(Clone, Copy, Debug)]
pub struct PlanHints {
    pub shards: Option<u32>,
    /// The processes that will share each phase.
    pub tasks: u32,
}

impl Default for PlanHints {
    fn default() -> PlanHints {
        PlanHints { shards: None, tasks: 1 }
    }
}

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
        let shards = |estimate: &Estimate| {
            hints.shards.unwrap_or_else(|| estimate.shards(context, hints.tasks))
        };
        let mut estimate = Estimate::of_ready(source.len());
        let mut heavy = Vec::new();
        if let Source::Children(parent) = source {
            let sample = Sample::draw(context, parent, SampleSize::SMALL)?;
            let mut trend = Trend::new();
            for ply in writer.store.plies().take(parent.number() as usize + 1) {
                trend.learn(&ply?.manifest, context.workers());
            }
            trend.observe(&sample);
            estimate = trend.advance();
            let (groups, share) = sample.groups_over(1.0 / f64::from(shards(&estimate)));
            heavy = groups;
            estimate = estimate
                .with_heavy(share, parent.unique() as f64 * sample.mean(Position::count_moves));
        }

        let busy = context.workers() as u64 * u64::from(hints.tasks.max(4));
        let units = match source {
            Source::Roots(_) => 1,
            _ => busy
                .min(source.len() / UNIT_POSITIONS.start())
                .max(source.len().div_ceil(*UNIT_POSITIONS.end())),
        };
        // Bands are the grain of passes: leave room to halve them if the estimate is short.
        let room = writer.disk.room(&writer.spill).max(1);
        let for_disk = (estimate.spill.saturating_mul(4) / room).min(MAX_BANDS.into()) as u32;
        let usual = (estimate.spill >> 16).clamp(1, 8) as u32;
        let shards = hints.shards.unwrap_or(shards(&estimate).max(for_disk));
        let for_memory = shards.div_ceil(most_shards_in_pass(context));
        let crowded = match source {
            Source::Children(parent) => crowded_keys(context, parent, shards)?,
            _ => None,
        };
        Ok(ShufflePlan {
            layout: Layout { shards, heavy, crowded },
            units: units.clamp(1, MAX_UNITS.into()) as u32,
            bands: usual.max(for_disk).max(for_memory).min(MAX_BANDS).min(shards),
            estimate,
        })
    }

    pub fn is_valid(&self) -> bool {
        self.layout.is_valid()
            && (1..=MAX_UNITS).contains(&self.units)
            && (1..=MAX_BANDS.min(self.layout.shards)).contains(&self.bands)
    }
}

/// `None` where hashing whole groups is as good: with few shards each holds enough similar groups
/// anyway, and with very many no sample that fits memory shows which keys are crowded.
fn crowded_keys(
    context: &Context,
    parent: &FinishedPly,
    shards: u32,
) -> Result<Option<CrowdedKeys>> {
    /// No key holds more than this part of a shard, which keeps the shards about even.
    const KEYS_PER_SHARD: usize = 16;
    const MIN_HITS: usize = 3;
    /// With more, so many keys are crowded that 16 bits do not tell them from the others.
    const MAX_KEYED_SHARDS: u32 = 1 << 14;
    let size = SampleSize::for_shards(shards);
    if !(16..=MAX_KEYED_SHARDS).contains(&shards)
        || parent.unique() < size.positions
        || !size.is_affordable(context)
    {
        return Ok(None);
    }
    let groups = Sample::draw(context, parent, size)?.next_groups();
    let most = groups.len() / (shards as usize * KEYS_PER_SHARD);
    Ok(Some(CrowdedKeys::find(groups, most.max(MIN_HITS))))
}

/// A partitioning worker's memory for open chunks; the rest holds the source's dictionary.
pub fn spill_memory(context: &Context) -> usize {
    context.worker_memory() / 2
}

/// The shards that a worker can keep a useful chunk open for.
pub fn most_shards_in_pass(context: &Context) -> u32 {
    u32::try_from(spill_memory(context) / MIN_CHUNK_BYTES).unwrap_or(u32::MAX)
}
