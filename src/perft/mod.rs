//! Counting: perft(P + D) is the sum of weight x perft(D) over ply P.

mod breakdown;
pub mod class;
pub mod count_job;
pub mod counter;
mod divide;
pub mod dry_run;
pub mod ledger;
pub mod plan;
mod tally;
#[cfg(test)]
mod tests;
pub mod unit;

use std::path::Path;

pub use breakdown::Breakdown;
pub use counter::Measure;
pub use divide::Divide;
pub use tally::{COLUMNS, Tally};

use self::count_job::CountJob;
use self::counter::{Counter, count_plainly, each_descendant};
use self::plan::CountSpec;
use crate::chess::{Castling, Position, RawMove, Weighted};
use crate::enumerate::{Goal, Roots, check_ply};
use crate::error::{ErrorKind, Result};
use crate::job;
use crate::runtime::Context;
use crate::store::Writer;
use crate::store::manifest::Root;

/// Bulk counts, roughly, that take less time than setting up a kernel.
const NO_KERNEL: f64 = 50.0;
/// Bulk counts up to which one thread is quicker than starting several.
const ONE_THREAD: f64 = 2e4;
/// Bulk counts up to which the plain tree is quicker than a store.
const IN_MEMORY: f64 = 7e5;

/// perft from nothing. A large one goes through a store of its own, which is then removed.
pub fn perft(context: &Context, root: &Position, depth: u32, measure: Measure) -> Result<Tally> {
    check_ply(depth)?;
    let plies = depth.saturating_sub(measure.bulk_plies());
    let mut replies = 0.0;
    each_descendant(root, plies.min(2), &mut |position| {
        replies += if plies > 2 { f64::from(position.count_moves()) } else { 1.0 };
        Ok(())
    })?;
    // Few moves now say little about many plies later.
    let work = if plies > 3 { replies.cbrt().max(4.0).powi(plies as i32) } else { replies };
    if work <= NO_KERNEL && plies <= 1 && measure == Measure::Nodes {
        let mut tally = Tally::default();
        let root = Weighted { position: *root, weight: 1 };
        count_plainly(context, measure, &root, depth, &mut tally)?;
        return Ok(tally);
    }
    if work <= IN_MEMORY || replies == 0.0 {
        return in_memory(context, root, depth, measure, if work > ONE_THREAD { 2 } else { 0 });
    }

    let writer =
        Writer::scratch(&Root::single(root, Castling::Standard), Path::new("."), &context.budget)?;
    through_scratch_store(context, &writer, None, depth, measure)
}

/// Deduplicates every ply short of the bulk count, of which there is at least one.
fn through_scratch_store(
    context: &Context,
    writer: &Writer,
    roots: Option<&dyn Roots>,
    depth: u32,
    measure: Measure,
) -> Result<Tally> {
    let goal = Goal { keep_last: true, roots, ..Goal::of_ply(depth - measure.bulk_plies() - 1) };
    let mut from_ply = 0;
    for ply in 0..=goal.ply {
        match job::run(context, &goal.job(ply), writer) {
            Ok(()) => from_ply = ply,
            // A shallower split is slower, but gives the same number.
            Err(error) if error.kind() == ErrorKind::Space && ply > 0 => {
                context.note(format!("the disk is short, so counting starts from ply {from_ply}"));
                break;
            }
            Err(error) => return Err(error),
        }
    }
    // With no room for another ply, there is none for its spill or for a further store.
    let standalone = from_ply < goal.ply;
    let spec = CountSpec { from_ply, depth: depth - from_ply, measure, standalone };
    Ok(CountJob::new(spec).run(context, writer)?.tally)
}

/// Shares the positions `split` plies down among the threads.
fn in_memory(
    context: &Context,
    root: &Position,
    depth: u32,
    measure: Measure,
    split: u32,
) -> Result<Tally> {
    let mut positions = Vec::new();
    each_descendant(root, split, &mut |&position| {
        positions.push(Weighted { position, weight: 1 });
        Ok(())
    })?;
    let start = || Counter::new(context, measure, depth - split);
    let mut tally = Tally::default();
    for counter in context.fold(&positions, start, |counter, &one| counter.add(one))? {
        tally.absorb(&counter.finish()?)?;
    }
    Ok(tally)
}

/// perft for each first move. `depth` is at least 1.
pub fn divide(context: &Context, root: &Position, depth: u32) -> Result<Vec<(RawMove, u128)>> {
    let count = |mv| Ok((mv, perft(context, &root.apply(mv), depth - 1, Measure::Nodes)?.nodes()));
    root.raw_moves().into_iter().map(count).collect()
}
