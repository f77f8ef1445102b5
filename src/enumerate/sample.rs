//! A quick look at a ply, to size the step from it.

use crate::chess::{Legal, Position};
use crate::error::Result;
use crate::runtime::Context;
use crate::store::Ply;
use crate::store::layout::Group;

const SIZE: u64 = 1 << 14;
/// A shard is a fair draw of groups, so a few are enough, if they hold this many records.
const DRAWN_FROM: u64 = 1 << 17;

pub struct Sample {
    pub positions: Vec<Position>,
}

impl Sample {
    /// The same ply always gives the same sample.
    pub fn draw(context: &Context, ply: &Ply) -> Result<Sample> {
        let first_shard = ply.manifest.shards.first().map_or(0, |shard| shard.records);
        let records = first_shard.clamp(DRAWN_FROM, 1 << 26).min(ply.unique());
        let stride = records.div_ceil(SIZE).max(1) as usize;
        let (mut positions, mut next) = (Vec::new(), 0);
        let mut rng = fastrand::Rng::with_seed(0);
        ply.scan(0..records, context.worker_memory() / 2, &mut |batch| {
            while let Some(drawn) = batch.get(next) {
                positions.push(drawn.position);
                next += rng.usize(1..2 * stride);
            }
            next -= batch.len();
            context.check()
        })?;
        Ok(Sample { positions })
    }

    pub fn mean(&self, measure: impl Fn(&Position) -> u32) -> f64 {
        let sum: u64 = self.positions.iter().map(|position| u64::from(measure(position))).sum();
        sum as f64 / self.positions.len().max(1) as f64
    }

    /// The children of a position that are spilled in full: captures and rare moves.
    pub fn mean_spilled_children(&self) -> f64 {
        self.mean(|position| {
            let (legal, mut count) = (Legal::new(position), 0);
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
