//! Counts some of a ply's shards alone: to check them, or to learn what the whole would take.

use base::error::{Error, Result};
use base::job::{self, UnitId};
use base::runtime::Context;
use serde::Serialize;
use store::Writer;

use super::goal::Goal;
use super::ply_files::ShardCount;
use super::ply_job::PlyJob;

/// Which shards of a ply to count.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ShardChoice {
    /// Those of these numbers.
    Listed(Vec<u32>),
    /// A share of all, from 0 to 1, drawn at random by a seed.
    Drawn(f64, u64),
}

/// One shard, counted alone.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct CountedShard {
    /// Which shard.
    pub shard: u32,
    /// Its positions.
    pub unique: u64,
    /// Those of them that one sequence reaches.
    pub once: u64,
    /// Its positions as the finished ply has them, if it is finished.
    pub expected: Option<u64>,
}

/// Some of a ply's shards, counted alone.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CountedShards {
    /// Which ply.
    pub ply: u32,
    /// The shards that the whole ply has.
    pub shards: u32,
    /// Those that were counted, in order.
    pub counted: Vec<CountedShard>,
}

impl CountedShards {
    /// Whether all have the positions of the finished ply, if there is one.
    pub fn agrees(&self) -> Option<bool> {
        self.counted.iter().map(|it| it.expected.map(|unique| unique == it.unique)).min()?
    }
}

impl ShardChoice {
    fn among(&self, shards: u32) -> Result<Vec<u32>> {
        let mut chosen = match *self {
            ShardChoice::Listed(ref listed) => listed.clone(),
            ShardChoice::Drawn(share, seed) => {
                let count = (share * f64::from(shards)).ceil() as usize;
                fastrand::Rng::with_seed(seed)
                    .choose_multiple(0..shards, count.min(shards as usize))
            }
        };
        chosen.sort_unstable();
        chosen.dedup();
        if chosen.last().is_none_or(|&last| last >= shards) {
            return Err(Error::input(format!("name some of the shards from 0 to {}", shards - 1)));
        }
        Ok(chosen)
    }
}

/// The counts of an unfinished ply stay, as part of its work. `goal` only counts its ply.
pub fn count_shards(
    context: &Context,
    writer: &Writer,
    goal: Goal,
    choice: &ShardChoice,
) -> Result<CountedShards> {
    let ply = goal.ply;
    if goal.may_skip(ply.saturating_sub(1)) {
        goal.reach_parent(context, writer)?;
    } else {
        let parent = ply.checked_sub(1).ok_or_else(|| Error::input("ply 0 is not counted"))?;
        Goal { ply: parent, ..goal }.reach(context, writer)?;
    }
    let planned = PlyJob { only: Some(&[]), ..goal.job(ply) }.take_plan(context, writer)?;
    let shards = planned.plan.layout.shards;
    let chosen = choice.among(shards)?;
    let finished = writer.store.ply(ply)?;
    if finished.as_ref().is_some_and(|ply| ply.manifest.id() != planned.ply_id) {
        return Err(Error::input(format!("the plan of ply {ply} is not that of the finished ply")));
    }
    job::run(context, &PlyJob { only: Some(&chosen), ..goal.job(ply) }, writer)?;

    let ledger = ShardCount::ledger(&writer.store.ply_folder(ply));
    let mut counted = Vec::new();
    for shard in chosen {
        let missing = || Error::damaged(&ledger.path(UnitId(shard)), "it is missing");
        let totals = ledger.read(&planned.ply_id, UnitId(shard))?.ok_or_else(missing)?.totals;
        let expected = finished.as_ref().map(|ply| ply.manifest.shards[shard as usize].records);
        counted.push(CountedShard { shard, unique: totals.unique, once: totals.once, expected });
    }
    if finished.is_some() {
        ledger.clear(&writer.disk)?;
    }
    Ok(CountedShards { ply, shards, counted })
}

#[cfg(test)]
mod tests {
    use base::fs::sealed;
    use base::job::{Job, Phase, Task};
    use chess::{Castling, Position};
    use store::MANIFEST;
    use store::manifest::Root;

    use super::*;

    #[test]
    fn a_position_that_the_ply_gives_to_the_wrong_shard_is_found() {
        let context = Context::for_tests(40 << 20, 2);
        let root = Root::single(&Position::START, Castling::Standard);
        let writer = Writer::scratch(&root, &std::env::temp_dir(), &context.budget).unwrap();
        let mut goal = Goal { count_only: true, ..Goal::of_ply(4) };
        goal.hints.shards = Some(4);
        let mut ply = goal.reach(&context, &writer).unwrap();
        let agrees = || {
            count_shards(&context, &writer, goal, &ShardChoice::Listed(vec![0])).unwrap().agrees()
        };
        assert_eq!(agrees(), Some(true));

        ply.manifest.shards[0].records += 1;
        ply.manifest.shards[1].records -= 1;
        sealed::replace(&writer.disk, &ply.folder.join(MANIFEST), &ply.manifest).unwrap();
        assert_eq!(agrees(), Some(false));
    }

    #[test]
    fn shards_that_are_left_out_are_not_shown_as_progress() {
        let context = Context::for_tests(40 << 20, 2);
        let root = Root::single(&Position::START, Castling::Standard);
        let writer = Writer::scratch(&root, &std::env::temp_dir(), &context.budget).unwrap();
        Goal::of_ply(3).reach(&context, &writer).unwrap();
        let mut goal = Goal { count_only: true, ..Goal::of_ply(4) };
        goal.hints.shards = Some(16);
        let job = PlyJob { only: Some(&[5]), ..goal.job(4) };
        let planned = job.plan(&context, &writer).unwrap();
        let share_after = |phase| {
            job::run_phase(&context, planned.as_ref(), phase, Task::ALL).unwrap();
            planned.share_done()
        };

        assert_eq!(planned.share_done(), 0.0);
        assert!((0.8..0.9).contains(&share_after(Phase::Partition)));
        assert!((share_after(Phase::Deduplicate) - 1.0).abs() < 1e-9);
    }
}
