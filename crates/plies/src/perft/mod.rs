//! Counting: perft(P + D) is the sum of weight x perft(D) over ply P.

mod breakdown;
pub mod class;
pub mod count_job;
pub mod counter;
mod divide;
pub mod dry_run;
pub mod files;
pub mod plan;
mod small_ply;
pub mod spec;
mod split;
mod tally;
#[cfg(test)]
mod tests;
mod tree;
pub mod unit;
pub mod working;

use std::path::Path;

pub use breakdown::{Breakdown, CheckKinds};
pub use divide::{Divide, first_moves};
pub use spec::Measure;
pub use tally::{COLUMNS, KINDS, Tally};

use base::error::{ErrorKind, Result};
use base::runtime::Context;
use chess::{Castling, Position};
use store::Writer;
use store::manifest::Root;

use self::count_job::CountJob;
use self::spec::CountSpec;
use self::split::lines_if_few;
use self::tree::count_tree;
use crate::enumerate::{Goal, check_ply, workers};

/// perft from nothing. A large one goes through a store of its own, which is then removed.
pub fn perft(context: &Context, root: &Position, depth: u32, measure: Measure) -> Result<Tally> {
    check_ply(depth)?;
    if let Some(lines) = lines_if_few(root, depth.saturating_sub(measure.bulk_plies())) {
        return count_tree(context, root, depth, measure, lines);
    }
    workers::choose(context, Some(*root), depth - measure.bulk_plies())?;
    match through_scratch_store(context, root, depth, measure) {
        Err(error) if error.kind() == ErrorKind::Space && measure == Measure::Divide => {
            context.note("the disk is short, so each first move is counted apart");
            let count =
                |mv| Ok(perft(context, &root.apply(mv), depth - 1, Measure::Nodes)?.nodes());
            Tally::divided(first_moves(root).into_iter().map(count).collect::<Result<_>>()?)
        }
        outcome => outcome,
    }
}

fn through_scratch_store(
    context: &Context,
    root: &Position,
    depth: u32,
    measure: Measure,
) -> Result<Tally> {
    let root = Root::single(root, Castling::Standard);
    let writer = Writer::scratch(&root, Path::new("."), &context.budget)?;
    Goal::of_ply(0).reach(context, &writer)?;
    let spec = CountSpec { from_ply: 0, depth, measure, standalone: false, part: None };
    Ok(CountJob::new(spec).run(context, &writer)?.tally)
}
