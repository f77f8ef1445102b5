//! Recounts some units of a finished count by a route that shares as little as it can with the
//! first: no spill, no deduplication, no vectors, no calm moves.

use crate::chess::{Weighted};
use std::collections::BTreeMap;

use crate::perft::Tally;
use crate::perft::counter::{count_plainly, each_descendant};
use crate::perft::ledger::Ledger;
use crate::perft::plan::CountPlan;
use crate::enumerate::shuffle::Unit;
use crate::chess::Position;
use crate::error::Result;
use crate::runtime::Context;
use crate::store::layout::Group;
use crate::store::{Ply};

pub struct Rechecked {
    pub units: usize,
    /// The units whose subtotals came out differently.
    pub disagreeing: Vec<u32>,
}

/// Recounts `share` of the units, rounded up, chosen by `seed`.
pub fn recheck(
    context: &Context,
    ply: &Ply,
    ledger: &Ledger,
    plan: &CountPlan,
    share: f64,
    seed: u64,
) -> Result<Rechecked> {
    let mut chosen: Vec<u32> = (0..plan.units()).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut chosen);
    chosen.truncate((share * f64::from(plan.units())).ceil().max(1.0) as usize);
    chosen.sort_unstable();
    let mut wanted = vec![false; plan.shards as usize];
    chosen.iter().for_each(|&number| wanted[plan.unit(number).shard as usize] = true);

    let layout = plan.ahead.as_ref().map_or(&ply.manifest.layout, |ahead| &ahead.layout);
    let recount = |tallies: &mut BTreeMap<u32, Tally>, position: &Position, weight: u128| {
        let (group, member) = Group::of(position);
        let shard = layout.shard_of(&group, &member);
        if wanted.get(shard as usize) != Some(&true) {
            return Ok(());
        }
        plan.deal(position, |&position, part| {
            let number = plan.number_of(Unit { shard, part });
            if chosen.binary_search(&number).is_err() {
                return Ok(());
            }
            let (one, tally) = (Weighted { position, weight }, tallies.entry(number).or_default());
            count_plainly(context, plan.question.measure, &one, plan.depth_left(), tally)
        })
    };
    let by_worker = ply.fold(context, "recheck", BTreeMap::new, |tallies, batch| {
        batch.iter().try_for_each(|one| {
            let ahead = u32::from(plan.ahead.is_some());
            each_descendant(&one.position, ahead, &mut |position| {
                recount(tallies, position, one.weight)
            })
        })
    })?;

    let mut disagreeing = Vec::new();
    for &number in &chosen {
        let mut tally = Tally::default();
        by_worker
            .iter()
            .filter_map(|tallies| tallies.get(&number))
            .try_for_each(|more| tally.absorb(more))?;
        if tally != ledger.subtotal(plan, number)? {
            disagreeing.push(number);
        }
    }
    Ok(Rechecked { units: chosen.len(), disagreeing })
}
