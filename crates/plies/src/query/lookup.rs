//! Looks many positions up in a ply.

use base::error::Result;
use base::runtime::Context;
use chess::hash::QuickMap;
use chess::reach::may_reach;
use chess::{Color, Half, Position};
use store::FinishedPly;
use tiles::HalfTest;

/// A scan passes about this many positions in the time that one is looked up in its shard.
const SCANNED_PER_LOOKUP: u64 = 100_000;

/// The halves of the positions that are sought.
struct SoughtHalves(QuickMap<Half, ()>);

impl HalfTest for SoughtHalves {
    fn may_pass(&self, men: &Half, _: Color, _: bool) -> bool {
        self.0.contains_key(men)
    }
}

/// The weight of each position, or 0. A ply without weights gives 2 for more than one.
pub fn weights_in(
    context: &Context,
    ply: &FinishedPly,
    positions: &[Position],
) -> Result<Vec<u128>> {
    let number = ply.number();
    let may_be_there = |position: &&Position| {
        ply.manifest.root.position().is_none_or(|root| {
            (root.turn == position.turn) == number.is_multiple_of(2)
                && may_reach(&root, position, number)
        })
    };
    let mut weights: QuickMap<Position, u128> =
        positions.iter().filter(may_be_there).map(|&position| (position, 0)).collect();
    let sought = Vec::from_iter(weights.keys().copied());
    if sought.len() as u64 * SCANNED_PER_LOOKUP <= ply.unique() {
        let found = context.map(&sought, |position| Ok(ply.weight_of(position)?.0))?;
        weights.extend(sought.into_iter().zip(found));
    } else {
        let halves = sought.iter().flat_map(|it| [(it.us, ()), (it.them.flipped(), ())]);
        let halves = SoughtHalves(halves.collect());
        let found =
            ply.fold_where(context, "look up", Some(&halves), Vec::new, |found, batch| {
                found.extend(
                    batch.iter().filter(|one| weights.contains_key(&one.position)).copied(),
                );
                Ok(())
            })?;
        weights.extend(found.into_iter().flatten().map(|one| (one.position, one.weight)));
    }
    Ok(positions.iter().map(|position| weights.get(position).copied().unwrap_or(0)).collect())
}
