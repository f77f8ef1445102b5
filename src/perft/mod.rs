//! Counting: perft(P + D) is the sum of weight x perft(D) over ply P.

mod breakdown;
pub mod counter;
mod kernel;
pub mod ledger;
pub mod plan;
pub mod stored;
#[cfg(test)]
mod tests;

use crate::chess::{Weighted};
use std::path::Path;

pub use breakdown::{COLUMNS, Tally};
pub use counter::Measure;

use self::counter::{Counter, each_descendant};
use self::plan::CountSpec;
use self::stored::Count;
use crate::enumerate::Goal;
use crate::enumerate::plan::PlanHints;
use crate::chess::{Castling, RawMove, Position};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::Context;
use crate::store::manifest::{MAX_PLY, Root};
use crate::store::{DiskOptions, Writer};

/// Bulk counts, roughly, up to which one thread is quicker than starting several.
const ONE_THREAD: f64 = 2e4;
/// Bulk counts up to which the plain tree is quicker than a store.
const IN_MEMORY: f64 = 7e5;

pub fn check_depth(depth: u32) -> Result<()> {
    if depth > MAX_PLY {
        return Err(Error::input(format!("the greatest depth is {MAX_PLY}")));
    }
    Ok(())
}

/// perft from nothing. A large one goes through a store of its own, which is then removed.
pub fn perft(
    context: &Context,
    root: &Position,
    depth: u32,
    measure: Measure,
    options: &DiskOptions,
) -> Result<Tally> {
    check_depth(depth)?;
    let plies = depth.saturating_sub(measure.bulk_plies());
    let mut replies = 0.0;
    each_descendant(root, plies.min(2), &mut |position| {
        replies += if plies > 2 { f64::from(position.count_moves()) } else { 1.0 };
        Ok(())
    })?;
    // Few moves now say little about many plies later.
    let work = if plies > 3 { replies.cbrt().max(4.0).powi(plies as i32) } else { replies };
    if work <= IN_MEMORY || replies == 0.0 {
        return in_memory(context, root, depth, measure, if work > ONE_THREAD { 2 } else { 0 });
    }

    let writer = Writer::scratch(&Root::single(root, Castling::Standard), Path::new("."), options)?;
    let goal = Goal { ply: plies - 1, keep_last: true, ..Goal::default() };
    let mut ply = goal.advance(context, &writer, None)?;
    while ply.number() < goal.ply {
        ply = match goal.advance(context, &writer, Some(&ply)) {
            // A shallower split is slower, but gives the same number.
            Err(error) if error.kind() == ErrorKind::Space => {
                context.note(format!(
                    "the disk is short, so counting starts from ply {}",
                    ply.number()
                ));
                break;
            }
            next => next?,
        };
        goal.tidy(&writer, &ply)?;
    }
    let question = CountSpec {
        from_ply: ply.number(),
        depth: depth - ply.number(),
        measure,
        standalone: false,
    };
    Ok(Count::open(context, &writer, &ply, question, PlanHints::default(), false)?.run()?.tally)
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
pub fn divide(
    context: &Context,
    root: &Position,
    depth: u32,
    options: &DiskOptions,
) -> Result<Vec<(RawMove, u128)>> {
    let count =
        |mv| Ok((mv, perft(context, &root.apply(mv), depth - 1, Measure::Nodes, options)?.nodes()));
    root.raw_moves().into_iter().map(count).collect()
}
