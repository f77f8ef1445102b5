//! A quick look at a ply, to size the step from it.

use crate::chess::{Legal, Position};
use crate::error::Result;
use crate::runtime::Context;
use crate::store::FinishedPly;
use crate::store::layout::Group;
use crate::store::tile::{Reporting, Rows, TILE_LANES, TileVisitor, Weight, lanes_of};

/// How thorough a sample is.
#[derive(Clone, Copy)]
pub struct SampleSize {
    pub positions: u64,
    /// The shards that are read, at the most.
    pub shards: usize,
}

impl SampleSize {
    /// Enough for averages.
    pub const SMALL: SampleSize = SampleSize { positions: 1 << 13, shards: 2 };
    /// Enough to see how the next ply's groups are spread over [`Self::LARGE_SERVES`] shards.
    const LARGE: SampleSize = SampleSize { positions: 1 << 16, shards: 16 };
    const LARGE_SERVES: u32 = 4096;

    /// Enough to see how the next ply's groups would be spread over this many shards.
    pub fn for_shards(shards: u32) -> SampleSize {
        let factor = shards.div_ceil(Self::LARGE_SERVES);
        SampleSize {
            positions: Self::LARGE.positions * u64::from(factor),
            shards: Self::LARGE.shards * factor as usize,
        }
    }

    /// Whether the sample fits beside the shards that it is drawn from.
    pub fn is_affordable(&self, context: &Context) -> bool {
        // The picks are held in growing vectors, and once more when those are joined.
        let bytes = 3 * self.positions * size_of::<Position>() as u64;
        self.positions <= Self::LARGE.positions || bytes <= context.usable_memory() / 4
    }
}

/// However many shards that takes, a sample is drawn from this many records.
const MIN_DRAWN_FROM: u64 = 1 << 17;

pub struct Sample {
    pub positions: Vec<Position>,
}

/// Picks positions at random gaps, without spelling out the others.
struct Picker {
    rng: fastrand::Rng,
    mean_gap: u64,
    /// The positions to pass over before the next pick.
    gap: u64,
    groups: Vec<Group>,
    picked: Vec<Position>,
}

impl TileVisitor for Picker {
    fn tile(&mut self, groups: &[Group]) -> Result<()> {
        self.groups = groups.to_vec();
        Ok(())
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        for (member, lanes, _) in rows.iter() {
            while let Some(lane) = lanes_of(lanes).nth(self.gap.min(TILE_LANES as u64) as usize) {
                let (us, turn) = self.groups[lane].split();
                self.picked.push(Position { us, them: member.flipped(), turn });
                self.gap += self.rng.u64(1..2 * self.mean_gap);
            }
            self.gap -= u64::from(lanes.count_ones());
        }
        Ok(())
    }
}

impl Sample {
    /// The same ply always gives the same sample.
    pub fn draw(context: &Context, ply: &FinishedPly, size: SampleSize) -> Result<Sample> {
        let mut shards = Vec::new();
        let mut records = 0;
        for (number, shard) in (0..).zip(&ply.manifest.shards) {
            if shards.len() < size.shards || records < MIN_DRAWN_FROM {
                shards.push(number);
                records += shard.records;
            }
        }
        let mean_gap = records.div_ceil(size.positions).max(1);
        let parts = context.map(&shards, |&number| {
            let rng = fastrand::Rng::with_seed(number.into());
            let mut picker =
                Picker { rng, mean_gap, gap: 0, groups: Vec::new(), picked: Vec::new() };
            let mut visitor = Reporting(&mut picker, |_| context.check());
            ply.shard(number)?.scan(0..u64::MAX, context.worker_memory() / 2, &mut visitor)?;
            Ok(picker.picked)
        })?;
        Ok(Sample { positions: parts.concat() })
    }

    /// A sample of the next ply's groups.
    pub fn next_groups(&self) -> Vec<Group> {
        // A parent's quiet moves reach about this many times as many positions as one capture.
        const QUIET_SHARE: usize = 4;
        let mut groups: Vec<Group> = self.positions.iter().map(Group::waiting_in).collect();
        for position in self.positions.iter().step_by(QUIET_SHARE) {
            Legal::new(position).each_ordinary(position.them.all(), |capture| {
                groups.push(Group::of(&position.apply(capture)).0);
            });
        }
        groups
    }

    pub fn mean(&self, measure: impl Fn(&Position) -> u32) -> f64 {
        let sum: u64 = self.positions.iter().map(|position| u64::from(measure(position))).sum();
        sum as f64 / self.positions.len().max(1) as f64
    }

    /// The children of a position that are spilled in full: captures and rare moves.
    pub fn mean_spilled_children(&self) -> f64 {
        self.mean(|position| {
            let legal = Legal::new(position);
            let mut count = 0;
            legal.each_ordinary(position.them.all(), |_| count += 1);
            legal.each_rare(|_| count += 1);
            count
        })
    }

    /// The groups that are likely to hold over `share` of the next ply, and their share together.
    pub fn groups_over(&self, share: f64) -> (Vec<Group>, f64) {
        let mut groups: Vec<_> = self.positions.iter().map(Group::waiting_in).collect();
        groups.sort_unstable_by_key(|group| group.0);
        let least = (share * groups.len() as f64).max(32.0);
        let heavy: Vec<_> =
            groups.chunk_by(Group::eq).filter(|run| run.len() as f64 > least).collect();
        let hits: usize = heavy.iter().map(|run| run.len()).sum();
        (heavy.iter().map(|run| run[0]).collect(), hits as f64 / groups.len().max(1) as f64)
    }
}
