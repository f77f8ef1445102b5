//! A quick look at a ply, to size and cut the step from it.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use base::error::Result;
use base::runtime::{Context, WorkerUse};
use chess::{Half, Legal, Position, RawMove};
use store::FinishedPly;
use store::layout::Cut;
use tiles::Sampled;

use crate::cost;

/// Enough positions for averages. A small ply gets few, or they would cost as much as its step.
const FOR_AVERAGES: RangeInclusive<u64> = 1 << 10..=1 << 13;
const POSITIONS_PER_PICK: u64 = 256;
/// A sample that need not see every shard is drawn from about this many.
const SOME_SHARDS: usize = 16;

#[derive(Clone, Copy)]
pub struct Pick {
    pub position: Position,
    /// The positions of the ply that it stands for.
    pub stands_for: f32,
    /// The positions in its row.
    pub fill: u8,
}

impl Pick {
    pub fn new(sampled: &Sampled, stands_for: f32) -> Pick {
        Pick { position: sampled.mover.with(&sampled.opponent), stands_for, fill: sampled.fill }
    }

    /// Visits the moves that partitioning makes: captures and the rare moves.
    #[inline(never)]
    pub fn each_noisy_move(&self, visit: &mut dyn FnMut(RawMove)) {
        let legal = Legal::new(&self.position);
        legal.each_ordinary(self.position.them.all(), &mut *visit);
        legal.each_rare(visit);
    }
}

/// The same ply always gives the same sample.
pub struct Sample {
    pub picks: Vec<Pick>,
    /// The size that was asked for, if it was drawn from all shards.
    size_from_all: Option<usize>,
}

impl Sample {
    /// Of positions that each stand for themselves.
    pub fn of(positions: impl Iterator<Item = Position>) -> Sample {
        Sample {
            picks: positions.map(|position| Pick { position, stands_for: 1.0, fill: 1 }).collect(),
            size_from_all: None,
        }
    }

    /// For one of some branches, whose samples are held together.
    pub fn for_averages(context: &Context, ply: &FinishedPly, branches: usize) -> Result<Sample> {
        let size =
            (ply.unique() / POSITIONS_PER_PICK).clamp(*FOR_AVERAGES.start(), *FOR_AVERAGES.end());
        Sample::draw(context, ply, size as usize / branches, SOME_SHARDS)
    }

    /// Whether it will do for [`Sample::of_all_blocks`].
    pub fn shows_all_blocks(&self, size: usize) -> bool {
        self.size_from_all >= Some(size)
    }

    /// The moves per ply, averaged over both sides.
    pub fn branching(&self) -> f64 {
        const ENOUGH: usize = 128;
        let picks = self.picks.iter().copied().step_by(self.picks.len() / ENOUGH + 1).collect();
        let replies = |Pick { position, .. }: &Pick| {
            position.raw_moves().iter().map(|&mv| f64::from(position.apply(mv).count_moves())).sum()
        };
        Sample { picks, size_from_all: None }.mean(replies).sqrt().max(1.0)
    }

    /// About `size` positions, which show how the ply is spread over its blocks.
    pub fn of_all_blocks(context: &Context, ply: &FinishedPly, size: usize) -> Result<Sample> {
        let shards = match ply.manifest.layout.cut {
            Cut::ByBlock(_) => usize::MAX,
            Cut::ByMover(_) => SOME_SHARDS,
        };
        Sample::draw(context, ply, size, shards)
    }

    fn draw(context: &Context, ply: &FinishedPly, size: usize, shards: usize) -> Result<Sample> {
        let all = (0..).zip(&ply.manifest.shards).filter(|(_, entry)| entry.records > 0);
        let step = all.clone().count().div_ceil(shards).max(1);
        let chosen: Vec<_> = all.step_by(step).collect();
        let records: u64 = chosen.iter().map(|(_, entry)| entry.records).sum();
        let parts = context.map(&chosen, |&(number, entry)| {
            let share = entry.records as f64 / records as f64;
            let found = ply.shard(number)?.sample(context.budget.for_worker(WorkerUse::Scan))?;
            let count = ((share * size as f64).ceil() as usize).min(found.len());
            let stands_for = (share * ply.unique() as f64 / count as f64) as f32;
            let pick = |index: usize| Pick::new(&found[index * found.len() / count], stands_for);
            Ok((0..count).map(pick).collect::<Vec<_>>())
        })?;
        let picks = parts.into_iter().flatten().collect();
        Ok(Sample { picks, size_from_all: (step == 1).then_some(size) })
    }

    /// The number of distinct halves of one side, if they are so few that the sample has them all.
    pub fn count_if_few(&self, side: impl Fn(&Position) -> Half) -> Option<f64> {
        const FEW: usize = 256;
        const LEAST_PICKS_OF_EACH: usize = 4;
        let mut halves = HashSet::new();
        for pick in &self.picks {
            halves.insert(side(&pick.position));
            if halves.len() > FEW.min(self.picks.len() / LEAST_PICKS_OF_EACH) {
                return None;
            }
        }
        (!halves.is_empty()).then_some(halves.len() as f64)
    }

    pub fn most_men_of_weaker_side(&self) -> f64 {
        let men = |pick: &Pick| {
            pick.position.us.all().count_ones().min(pick.position.them.all().count_ones())
        };
        self.picks.iter().map(men).max().map_or(cost::FULL_ARMY, f64::from)
    }

    /// A child of each pick, which together stand for the `unique` positions of the next ply.
    pub fn of_children(self, unique: u64) -> Sample {
        let mut rng = fastrand::Rng::with_seed(0);
        let child = |pick: Pick| {
            let moves = pick.position.raw_moves();
            let stands_for = pick.stands_for * moves.len() as f32;
            let mv = rng.choice(moves)?;
            let worth = if pick.position.is_capture(mv) { cost::CAPTURE_WORTH } else { 1.0 };
            Some(Pick { position: pick.position.apply(mv), stands_for: stands_for * worth, ..pick })
        };
        let mut picks: Vec<Pick> = self.picks.into_iter().filter_map(child).collect();
        let all: f64 = picks.iter().map(|pick| f64::from(pick.stands_for)).sum();
        picks.iter_mut().for_each(|pick| pick.stands_for *= (unique as f64 / all) as f32);
        Sample { picks, size_from_all: Some(usize::MAX) }
    }

    pub fn mean(&self, measure: impl Fn(&Pick) -> f64) -> f64 {
        let sum: f64 =
            self.picks.iter().map(|pick| f64::from(pick.stands_for) * measure(pick)).sum();
        let positions: f64 = self.picks.iter().map(|pick| f64::from(pick.stands_for)).sum();
        sum / positions.max(1.0)
    }

    pub fn mean_moves(&self) -> f64 {
        self.mean(|pick| pick.position.count_moves().into())
    }

    pub fn mean_noisy_moves(&self) -> f64 {
        self.mean(|pick| {
            let mut count = 0.0;
            pick.each_noisy_move(&mut |_| count += 1.0);
            count
        })
    }
}
