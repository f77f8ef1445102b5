//! Estimates of plies that do not exist yet. They size and refuse work; no result rests on them.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::sample::Sample;
use crate::chess::{Position, Record};
use crate::error::Result;
use crate::runtime::Context;
use crate::store::layout::MAX_SHARDS;
use crate::store::manifest::PlyManifest;

/// Growth per ply falls by about this power every two plies.
const SLOWING: f64 = 0.955;
const PLAIN_RECORD: f64 = 28.0;
/// The largest shard over the mean, with a margin.
const IMBALANCE: f64 = 1.25;
/// Keeps a shard, the unit of resuming, to seconds of work whatever the memory.
const MAX_SHARD_POSITIONS: f64 = 6.4e7;
const MIN_SHARD_POSITIONS: f64 = 1e5;
/// Bytes for a stored position, a spilled parent and a spilled child.
const PLATEAU_BYTES: f64 = 0.8;
const SPILLED_PARENT: f64 = 1.6;
const SPILLED_CHILD: f64 = 3.2;
/// The costs of spill hold for a ply that is stored in this many bytes a position. One that takes
/// more has emptier rows, which cost more to spill too.
const DENSE_BYTES: f64 = 0.4;
/// The most positions that a forecast enumerates in memory to learn how a root grows.
const PILOT: usize = 100_000;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Estimate {
    pub unique: u64,
    pub bytes: u64,
    pub spill: u64,
    /// What merging the whole ply in one piece would need.
    pub memory: u64,
    /// On one core.
    pub seconds: f64,
}

impl Estimate {
    /// For positions that are all spilled in full, such as a file of roots.
    pub fn of_ready(count: u64) -> Estimate {
        let times = |factor: u64| count.saturating_mul(factor);
        Estimate {
            unique: count,
            bytes: times(2),
            spill: times(4),
            memory: times(56),
            seconds: 0.0,
        }
    }

    /// Enough shards that each fits the cap as plain records, that all workers fit it together,
    /// and that no core idles.
    pub fn shards(&self, context: &Context, tasks: u32) -> u32 {
        let unique = self.unique as f64;
        let workers = context.workers() as f64;
        let plain = IMBALANCE * unique * PLAIN_RECORD / context.memory as f64;
        let merging = IMBALANCE * self.memory as f64 / context.worker_memory() as f64;
        let busy = (workers * f64::from(tasks.max(4))).min(unique / MIN_SHARD_POSITIONS);
        let shards = plain.max(merging).max(busy).max(unique / MAX_SHARD_POSITIONS).ceil();
        let shards = if shards > 1.0 { (shards / workers).ceil() * workers } else { 1.0 };
        (shards as u32).min(MAX_SHARDS)
    }
}

/// What is known of a root's plies so far.
#[derive(Clone, Debug)]
pub struct Trend {
    /// Distinct positions by ply.
    pub unique: Vec<f64>,
    /// Of the last ply: moves per position, and those of them that are spilled.
    moves: Option<f64>,
    spilled: f64,
    /// Per position of the larger plies: bytes stored, and dictionary entries.
    bytes: f64,
    halves: f64,
    /// Seconds on one core for each new position.
    pace: f64,
}

impl Trend {
    pub fn new() -> Trend {
        Trend {
            unique: Vec::new(),
            moves: None,
            spilled: 1.2,
            bytes: 0.3,
            halves: 0.05,
            pace: 1e-7,
        }
    }

    /// Adds the next finished ply.
    pub fn learn(&mut self, ply: &PlyManifest, workers: usize) {
        let unique = ply.totals.unique as f64;
        self.unique.push(unique);
        if unique >= 1e6 {
            self.halves = ply.halves as f64 / unique;
        }
        if unique >= 5e5 && ply.stored {
            self.bytes = ply.bytes() as f64 / unique;
        }
        // Fixed costs dominate a quick ply, and say nothing of a long one.
        if ply.seconds.total() > 1.0 && unique >= 1e7 {
            self.pace = ply.seconds.total() * workers as f64 / unique;
        }
    }

    /// Adds a sample of the last ply.
    pub fn observe(&mut self, sample: &Sample) {
        self.moves = Some(sample.mean(Position::count_moves));
        self.spilled = sample.mean_spilled_children();
    }

    /// Enumerates the first plies of a root in memory, up to `ply`, if they are not known yet.
    pub fn pilot(&mut self, root: &Position, ply: u32, context: &Context) -> Result<()> {
        let mut layer = vec![Record::from(root)];
        let mut counts = vec![1.0];
        'plies: while counts.len() <= ply as usize {
            let mut next = HashSet::new();
            for position in layer.iter().filter_map(Record::trusted_position) {
                next.extend(
                    position.raw_moves().into_iter().map(|mv| Record::from(&position.apply(mv))),
                );
                if next.len() > PILOT {
                    break 'plies;
                }
            }
            context.check()?;
            counts.push(next.len() as f64);
            layer = next.into_iter().collect();
        }
        if counts.len() > self.unique.len() {
            self.unique = counts;
            self.observe(&Sample {
                positions: layer.iter().filter_map(Record::trusted_position).collect(),
            });
        }
        Ok(())
    }

    /// Estimates the next ply, and takes the estimate in as known.
    pub fn advance(&mut self) -> Estimate {
        let parents = self.unique.last().copied().unwrap_or(1.0);
        let moves = self.moves.take();
        // The same side moved two plies ago, so that step says most about this one.
        let growth = match self.unique[..] {
            [.., before, after, _] if before > 0.0 => (after / before).powf(SLOWING).max(0.5),
            _ => moves.unwrap_or(25.0),
        };
        let unique = parents * moves.map_or(growth, |moves| growth.min(moves));
        self.unique.push(unique);
        let sparseness = (self.bytes / DENSE_BYTES).clamp(1.0, PLATEAU_BYTES / DENSE_BYTES);
        // Small plies pack best; the cost of a position rises toward a plateau.
        self.bytes = self.bytes.max((self.bytes * 1.25).min(PLATEAU_BYTES));
        let estimate = self.estimate(parents, unique);
        Estimate { spill: (estimate.spill as f64 * sparseness) as u64, ..estimate }
    }

    /// The estimate of a ply, which is one that the pilot has reached or else the next.
    pub fn estimate_of(&mut self, ply: usize) -> Estimate {
        match self.unique.get(ply - 1..=ply) {
            Some(&[parents, unique]) => self.estimate(parents, unique),
            _ => self.advance(),
        }
    }

    fn estimate(&self, parents: f64, unique: f64) -> Estimate {
        let children = parents * self.spilled;
        Estimate {
            unique: unique as u64,
            bytes: (unique * self.bytes) as u64,
            spill: (parents * SPILLED_PARENT + children * SPILLED_CHILD) as u64,
            memory: ((parents + children) * 18.0 + unique * self.halves * 160.0) as u64,
            seconds: unique * self.pace,
        }
    }
}

impl Estimate {
    /// Allows for heavy groups, which hold `share` of the ply and spill all their children.
    pub fn with_heavy(self, share: f64, children: f64) -> Estimate {
        let more = |base: u64, each: f64| base.saturating_add((share * children * each) as u64);
        Estimate {
            spill: more(self.spill, 2.0 * SPILLED_CHILD),
            memory: more(self.memory, 56.0),
            ..self
        }
    }
}
