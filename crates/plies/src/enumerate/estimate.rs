//! Estimates of plies that do not exist yet. They size and refuse work; no result rests on them.

use std::collections::HashSet;

use base::error::{Error, Result};
use base::fs::disk::parent;
use base::message::Remedy;
use base::runtime::Context;
use chess::{Position, Record};
use serde::{Deserialize, Serialize};
use store::manifest::PlyManifest;
use store::{FinishedPly, StoreFolder};
use tiles::Restriction;

use super::hints::PlanHints;
use super::merge::merge_memory;
use super::plan::{most_shards, most_shards_in_pass};
use super::sample::Sample;
use super::skew::Skew;
use crate::cost;

/// The plies before the last that say something about the next.
pub const TELLING_PLIES: u32 = 2;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Estimate {
    pub unique: u64,
    pub bytes: u64,
    pub spill: u64,
    /// What merging the whole ply in one piece would need.
    pub memory: u64,
    /// On one core.
    pub seconds: f64,
    /// What comes on top, and depends on the number of shards.
    #[serde(skip)]
    skew: Skew,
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
            ..Estimate::default()
        }
    }

    /// Adds that of another branch.
    pub fn absorb(&mut self, other: &Estimate) {
        self.unique = self.unique.saturating_add(other.unique);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.spill = self.spill.saturating_add(other.spill);
        self.memory = self.memory.saturating_add(other.memory);
        self.seconds += other.seconds;
        self.skew.absorb(&other.skew);
    }

    /// Of that much of the ply as a restriction leaves.
    pub fn within(self, restriction: Option<Restriction>) -> Estimate {
        let share = Restriction::share(restriction);
        let is_of_parents = restriction.is_some_and(|it| it.is_of_parents);
        let sent = if is_of_parents { (cost::SENT_FOR_PARENTS * share).min(1.0) } else { share };
        let scaled = |whole: u64, share: f64| (whole as f64 * share) as u64;
        Estimate {
            unique: scaled(self.unique, share),
            bytes: scaled(self.bytes, share),
            spill: scaled(self.spill, sent),
            memory: scaled(self.memory, (cost::LARGEST_PART * sent).min(1.0)),
            seconds: self.seconds * sent,
            skew: self.skew,
        }
    }

    /// With what it costs to be cut into so many shards.
    pub fn in_shards(self, shards: u32) -> Estimate {
        Estimate {
            spill: self.spill.saturating_add(self.skew.spill(shards.into()) as u64),
            seconds: self.seconds + self.skew.seconds(shards.into()),
            skew: Skew::default(),
            ..self
        }
    }

    /// Fails if the number of shards that the user has fixed would take many times as long.
    pub fn refuse_absurd(&self, context: &Context, hints: PlanHints, ply: u32) -> Result<()> {
        if let Some(shards) = hints.shards.filter(|&shards| shards > most_shards(context)) {
            let cause =
                format!("this memory holds {} shards, and not {shards}", most_shards(context));
            return Err(Error::input(cause).with(Remedy::MoreMemory));
        }
        let Some(shards) = hints.shards.filter(|_| self.unique >= cost::NOTICEABLE_POSITIONS)
        else {
            return Ok(());
        };
        let fitting = self.memory / merge_memory(context) as u64;
        let slices = cost::MOST_SLICES * (cost::QUICK_POSITIONS / self.unique).max(1);
        let least = (fitting / slices).clamp(1, most_shards(context).into());
        let most = (u64::from(most_shards_in_pass(context)) * cost::MOST_PASSES_FOR_MEMORY)
            .max(4 * fitting);
        if (least..=most).contains(&shards.into()) {
            return Ok(());
        }
        let cause = format!(
            "ply {ply} would take many times as long in {shards} shards; ask for {least} to {}, or for no number",
            most.min(most_shards(context).into())
        );
        Err(Error::input(cause).with(Remedy::MoreMemory))
    }

    /// Enough shards that all workers fit the cap together, and that no core idles.
    pub fn shards(&self, context: &Context, hints: PlanHints) -> u32 {
        let unique = self.unique as f64;
        let workers = context.workers() as f64;
        let room = merge_memory(context) as f64 / cost::IMBALANCE;
        let mut merging = self.memory as f64 / room;
        while self.skew.memory(merging.max(1.0)) > room && merging < most_shards(context).into() {
            merging += 1.0 + merging / 16.0;
        }
        // The workers finish together only if each has several shards, but thin ones cost more.
        let (worthy, most) =
            if hints.is_counted { cost::COUNTED_SHARDS } else { cost::STORED_SHARDS };
        // A position that takes more bytes has thinner rows, and takes as much longer.
        let work = unique.max(self.bytes as f64 / cost::DENSE_BYTES);
        let for_each_worker =
            (work / worthy / workers).floor().clamp(1.0, most).max(hints.tasks.into());
        let busy = (workers * for_each_worker).min(unique / cost::MIN_SHARD_POSITIONS);
        let whole_ply = unique / Restriction::share(hints.restriction);
        let shards = merging.max(busy).max(unique / largest_shard(whole_ply)).ceil();
        let shards = if shards > 1.0 { (shards / workers).ceil() * workers } else { 1.0 };
        (shards as u32).min(most_shards(context)).min(hints.most_shards)
    }
}

/// The most positions that a shard of a ply is planned to have.
pub fn largest_shard(ply_positions: f64) -> f64 {
    cost::MAX_SHARD_POSITIONS.max(cost::MAX_SHARD_SHARE * ply_positions)
}

/// What is known of a root's plies so far.
#[derive(Clone, Debug)]
pub struct Trend {
    /// Distinct positions by ply.
    pub unique: Vec<f64>,
    /// Of the last ply: moves per position, and those of them that are noisy.
    moves: Option<f64>,
    noisy_moves: f64,
    /// Of the last ply: the movers and the opponents, where those are few.
    few_halves: [Option<f64>; 2],
    /// Per position of the larger plies: bytes stored, and dictionary entries.
    bytes: f64,
    halves: Option<f64>,
    /// How many times those bytes this root takes. It is `None` once they have been measured.
    sparseness: Option<f64>,
    /// Seconds on one core for each new position.
    pace: f64,
    no_weights: bool,
}

impl Trend {
    pub fn new() -> Trend {
        Trend {
            unique: Vec::new(),
            moves: None,
            noisy_moves: cost::FIRST_NOISY_MOVES,
            few_halves: [None; 2],
            bytes: cost::POSITION_BYTES,
            halves: None,
            sparseness: Some(1.0),
            pace: cost::POSITION_SECONDS,
            no_weights: false,
        }
    }

    /// What a ply and those before it in its store show.
    pub fn up_to(last: &FinishedPly, workers: usize) -> Result<Trend> {
        let mut trend = Trend::new();
        let store = StoreFolder::open(parent(&last.folder))?;
        for ply in last.number().saturating_sub(TELLING_PLIES)..last.number() {
            match store.ply(ply)? {
                Some(ply) => trend.learn(&ply.manifest, workers),
                // A working store may have leapt over it.
                None => trend = Trend::new(),
            }
        }
        trend.learn(&last.manifest, workers);
        Ok(trend)
    }

    /// The plies to come are without weights.
    pub fn forget_weights(&mut self) {
        if !self.no_weights {
            self.no_weights = true;
            self.bytes *= cost::NO_WEIGHTS_BYTES;
            self.pace *= cost::NO_WEIGHTS_TIME;
        }
    }

    /// On one core, for parents that a part only looks at.
    pub fn seconds_to_sift(&self, parents: u64) -> f64 {
        let factor = if self.no_weights { cost::NO_WEIGHTS_TIME } else { 1.0 };
        parents as f64 * cost::SIFTING_SECONDS * factor
    }

    /// Adds the next finished ply.
    pub fn learn(&mut self, ply: &PlyManifest, workers: usize) {
        if ply.layout.no_weights {
            self.forget_weights();
        }
        let unique = ply.totals.unique as f64;
        // What one part needs says little of the whole ply.
        if ply.layout.restriction.is_some() {
            if self.unique.is_empty() {
                self.unique.push(unique / Restriction::share(ply.layout.restriction));
            } else {
                self.advance();
            }
            return;
        }
        self.unique.push(unique);
        if unique >= cost::LARGE_PLY {
            self.halves = Some(ply.halves as f64 / unique);
        }
        if unique >= 5e5 && ply.stored {
            self.bytes = ply.bytes() as f64 / unique;
            self.sparseness = None;
        }
        // Fixed costs dominate a quick ply, and say nothing of a long one.
        if ply.seconds.total() > 0.5 && unique >= 1e7 && !ply.resumed {
            self.pace = ply.seconds.total() * workers as f64 / unique;
        }
    }

    /// Adds a sample of the last ply.
    pub fn observe(&mut self, sample: &Sample) {
        self.moves = Some(sample.mean_moves());
        self.noisy_moves = sample.mean_noisy_moves();
        let weakness = (cost::FULL_ARMY / sample.most_men_of_weaker_side()).powf(cost::SPARSENESS);
        self.sparseness = self.sparseness.and(Some(weakness));
        self.few_halves = [sample.count_if_few(|it| it.us), sample.count_if_few(|it| it.them)];
    }

    /// Enumerates the first plies of a root in memory, up to `ply` and while they have at `most`
    /// so many positions, if they are not known yet.
    pub fn pilot(
        &mut self,
        root: &Position,
        ply: u32,
        most: usize,
        context: &Context,
    ) -> Result<()> {
        let mut branch = vec![Record::from(root)];
        let mut counts = vec![1.0];
        'plies: while counts.len() <= ply as usize {
            let mut next = HashSet::new();
            for position in branch.iter().filter_map(Record::trusted_position) {
                next.extend(
                    position.raw_moves().into_iter().map(|mv| Record::from(&position.apply(mv))),
                );
                if next.len() > most {
                    break 'plies;
                }
            }
            context.check()?;
            counts.push(next.len() as f64);
            branch = next.into_iter().collect();
        }
        if counts.len() > self.unique.len() {
            self.unique = counts;
            self.observe(&Sample::of(branch.iter().filter_map(Record::trusted_position)));
        }
        Ok(())
    }

    /// Estimates the next ply, and takes the estimate in as known.
    #[inline(never)]
    pub fn advance(&mut self) -> Estimate {
        let parents = self.unique.last().copied().unwrap_or(1.0);
        let moves = self.moves.take();
        // The same side moved two plies ago, so that step says most about this one.
        let growth = match self.unique[..] {
            [.., before, after, _] if before > 0.0 => (after / before).powf(cost::SLOWING).max(0.5),
            _ => moves.unwrap_or(cost::TYPICAL_MOVES),
        };
        let unique = parents * moves.map_or(growth, |moves| growth.min(moves));
        self.unique.push(unique);
        let mut estimate = self.estimate(parents, unique);
        let [movers, opponents] = self.few_halves;
        if let Some(movers) = opponents {
            let quiet_moves = moves.unwrap_or(cost::MOVES_TO_EACH_CHILD * growth);
            estimate.skew =
                Skew { movers, parents: parents / movers / cost::SHARE_MET, quiet_moves };
        }
        self.few_halves = [opponents, movers.map(|count| cost::FEW_HALVES_GROWTH * count)];
        self.bytes *= self.thinning(parents, unique);
        self.noisy_moves = self
            .noisy_moves
            .max(cost::USUAL_NOISY_MOVES.min(self.noisy_moves + cost::NOISY_MOVES_GAINED));
        estimate
    }

    /// The estimate of a ply, which is one that the pilot has reached or else the next.
    pub fn estimate_of(&mut self, ply: usize) -> Estimate {
        match self.unique.get(ply - 1..=ply) {
            Some(&[parents, unique]) => self.estimate(parents, unique),
            _ => self.advance(),
        }
    }

    fn estimate(&self, parents: f64, unique: f64) -> Estimate {
        let usual_halves =
            if parents < cost::LARGE_PLY { cost::SMALL_PLY_HALVES } else { cost::LARGE_PLY_HALVES };
        let halves = self.halves.unwrap_or(usual_halves);
        let sent = parents * (1.0 + self.noisy_moves);
        let spilled_bytes =
            if self.no_weights { cost::NO_WEIGHTS_SPILLED_BYTES } else { cost::SPILLED_BYTES };
        let merged_bytes =
            if self.no_weights { cost::NO_WEIGHTS_MERGED_BYTES } else { cost::MERGED_BYTES };
        let loading = sent * merged_bytes;
        let expanding = unique * halves * cost::OPPONENT_BYTES;
        Estimate {
            unique: unique as u64,
            bytes: (unique
                * self.bytes
                * self.sparseness.unwrap_or(1.0)
                * self.thinning(parents, unique)) as u64,
            spill: (sent * (spilled_bytes + self.bytes)) as u64,
            memory: (loading.max(expanding) + cost::HELD_TOGETHER * loading.min(expanding)) as u64,
            seconds: unique * self.pace,
            skew: Skew::default(),
        }
    }

    /// How many times the bytes of a parent a position of the next ply takes.
    fn thinning(&self, parents: f64, unique: f64) -> f64 {
        let power = if self.no_weights { cost::NO_WEIGHTS_THINNING } else { cost::THINNING };
        (unique.max(cost::DENSE_POSITIONS) / parents.max(cost::DENSE_POSITIONS)).powf(power)
    }
}
