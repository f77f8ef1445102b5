//! perft of a tree so small that merging would not pay.

use base::error::Result;
use base::runtime::Context;
use chess::{Position, Weighted};

use super::Tally;
use super::counter::{Counter, count_plainly, each_descendant};
use super::divide::first_moves;
use super::spec::Measure;

/// Lines that take less time than setting up a kernel, and than starting threads.
const NO_KERNEL: u64 = 200;
const ONE_THREAD: u64 = 4000;

/// `lines` are those that lead to the bulk count, or fewer moves far.
pub fn count_tree(
    context: &Context,
    root: &Position,
    depth: u32,
    measure: Measure,
    lines: u64,
) -> Result<Tally> {
    if measure == Measure::Divide && depth > 0 {
        let moves = first_moves(root);
        let lines = lines / moves.len().max(1) as u64;
        let count = |mv| {
            Ok(count_tree(context, &root.apply(mv), depth - 1, Measure::Nodes, lines)?.nodes())
        };
        return Tally::divided(moves.into_iter().map(count).collect::<Result<_>>()?);
    }
    let mut tally = Tally::default();
    if lines <= NO_KERNEL && measure == Measure::Nodes {
        count_plainly(
            context,
            measure,
            &Weighted { position: *root, weight: 1 },
            depth,
            &mut tally,
        )?;
        return Ok(tally);
    }
    let split = u32::from(lines > ONE_THREAD);
    let mut positions = Vec::new();
    each_descendant(root, split, &mut |&position| {
        positions.push(Weighted { position, weight: 1 });
        Ok(())
    })?;
    let start = || Counter::new(context, measure, depth - split);
    for counter in context.fold(&positions, start, |counter, &one| counter.add(one))? {
        tally.absorb(&counter.finish()?)?;
    }
    Ok(tally)
}
