//! Which plies of a count are merged, going by what each way has been measured to take.
//!
//! Merging a position costs less than making the move to it and counting it loose, even where no
//! two lines meet. So every ply is merged, unless there are too few lines to repay its files, the
//! disk is short, or a cluster would wait too long for the one task that builds it.

use base::error::{Error, ErrorKind, Result};
use base::message::Remedy;
use base::runtime::{Context, WorkerUse};
use chess::Position;
use store::{FinishedPly, Writer};

use super::plan::CountPlan;
use super::working::Descent;
use crate::cost;
use crate::enumerate::PlanHints;
use crate::enumerate::estimate::Trend;
use crate::enumerate::goal::leaves_room;
use crate::enumerate::sample::Sample;

/// Telling that lines are many takes as long as this many plies at most.
const MOST_PLIES_WEIGHED: u32 = 4;
/// So many positions are taken to have many lines of more plies than that, without a look.
const SURELY_MANY_LINES: u64 = 1000;
/// Each ply that is not merged multiplies the time. Past these, a short disk is an error.
const MOST_UNMERGED_PLIES: u32 = 4;
const BEARABLE_SECONDS: f64 = 60.0;
const BYTES_OF_SMALL_FILES: u64 = 32 << 10;

/// The lines of some plies that are quicker to go through than to merge.
fn few_lines(plies: u32) -> u64 {
    (f64::from(plies.min(MOST_PLIES_WEIGHED)) * cost::PLY_SECONDS / cost::LOOSE_SECONDS) as u64
}

/// Takes the lines of up to `plies` moves from `left`. It gives up with `None` once none are left.
fn take_lines(position: &Position, plies: u32, left: &mut u64) -> Option<()> {
    if plies > 0 {
        *left = left.checked_sub(position.count_moves().into())?;
    }
    if plies > 1 {
        for mv in position.raw_moves() {
            take_lines(&position.apply(mv), plies - 1, left)?;
        }
    }
    Some(())
}

/// The lines of up to `plies` moves, unless there are enough of them to be worth merging.
pub fn lines_if_few(root: &Position, plies: u32) -> Option<u64> {
    let mut left = few_lines(plies);
    take_lines(root, plies, &mut left)?;
    Some(few_lines(plies) - left)
}

/// Whether a ply has so many lines of `plies` moves that they should be merged.
pub fn is_worth_merging(context: &Context, ply: &FinishedPly, plies: u32) -> Result<bool> {
    if plies > MOST_PLIES_WEIGHED && ply.unique() >= SURELY_MANY_LINES {
        return Ok(true);
    }
    let mut left = few_lines(plies).checked_sub(ply.unique());
    if plies > 0 && left.is_some() {
        ply.scan(0..ply.unique(), context.budget.for_worker(WorkerUse::Scan), &mut |batch| {
            for one in batch {
                left = left.and_then(|mut left| {
                    take_lines(&one.position, plies, &mut left).map(|()| left)
                });
            }
            Ok(())
        })?;
    }
    Ok(plies > 0 && left.is_none())
}

/// Whether a working ply of so many bytes is stored, on a disk with this much room.
pub fn may_be_stored(bytes: u64, room: u64) -> bool {
    leaves_room(bytes.saturating_add(BYTES_OF_SMALL_FILES), room)
}

/// Stores further plies while that pays. The lines from the base to the bulk ply are known to be
/// worth merging.
pub fn descend(
    context: &Context,
    writer: &Writer,
    descent: &mut Descent,
    plan: &CountPlan,
    hints: PlanHints,
) -> Result<()> {
    let (last_ply, part, tasks) = (plan.spec.bulk_ply(), plan.part.as_ref(), hints.tasks);
    let for_results = plan.measure().bytes_of_results(hints.fewest_shards());
    while let plies @ 2.. = last_ply - descent.newest.number()
        && (descent.is_at_base() || is_worth_merging(context, &descent.newest, plies)?)
    {
        let ply = &descent.newest;
        let restriction = part.and_then(|part| part.restriction_of(ply.number() + 1));
        let next = Trend::up_to(ply, context.budget.busy_cores())?.advance().within(restriction);
        let counting_seconds = |ply: &FinishedPly| -> Result<f64> {
            let branching = Sample::for_averages(context, ply, 1)?.branching();
            Ok(next.unique as f64 * branching.powi(plies as i32 - 1) * cost::LOOSE_SECONDS)
        };
        if tasks > 1 && next.seconds > cost::SAVED_SHARE * counting_seconds(ply)? / f64::from(tasks)
        {
            break;
        }
        if may_be_stored(next.bytes, writer.disk.room(&writer.spill).saturating_sub(for_results)) {
            match descent.step(context, last_ply - 1, part) {
                Ok(()) => continue,
                Err(error) if error.kind() == ErrorKind::Space => {}
                Err(error) => return Err(error),
            }
        }
        let ply = descent.newest.number();
        if plies - 1 > MOST_UNMERGED_PLIES && counting_seconds(&descent.newest)? > BEARABLE_SECONDS
        {
            let cause = format!(
                "there is no room for ply {}, and a count from ply {ply} would hardly end",
                ply + 1
            );
            return Err(Error::new(ErrorKind::Space, cause).with(Remedy::MoreDisk));
        }
        context.note(format!("the disk is short, so counting starts from ply {ply}"));
        break;
    }
    Ok(())
}
