//! Recounts some units of a finished count by a route that shares as little as it can with the
//! first: no spill, no deduplication, no vectors, and every move made.

use std::collections::BTreeMap;

use crate::chess::{Position, Weighted};
use crate::error::{Error, ErrorKind, Result};
use crate::job::UnitId;
use crate::message::Remedy;
use crate::perft::Tally;
use crate::perft::counter::{count_plainly, each_descendant};
use crate::perft::ledger::Ledger;
use crate::perft::plan::{CountPlan, CountSpec};
use crate::runtime::Context;
use crate::store::layout::Group;
use crate::store::{FinishedPly, StoreFolder};

/// What recounting some units of a count found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recheck {
    /// The units that were recounted.
    pub checked: u32,
    /// The units that the count has.
    pub units: u32,
    /// Those whose subtotals came out differently.
    pub disagreeing: Vec<UnitId>,
    /// Whether the stored subtotals sum to the stored result.
    pub adds_up: bool,
}

impl Recheck {
    /// Whether nothing speaks against the result.
    pub fn agrees(&self) -> bool {
        self.adds_up && self.disagreeing.is_empty()
    }
}

/// Recounts `share` of the units, rounded up, chosen by `seed`.
pub fn recheck(
    context: &Context,
    store: &StoreFolder,
    spec: CountSpec,
    share: f64,
    seed: u64,
) -> Result<Recheck> {
    let ply = store.stored_ply(spec.from_ply)?;
    let ledger = Ledger::new(store, spec);
    let result = ledger.result()?;
    let result =
        result.ok_or_else(|| Error::input("the count is not finished").with(spec.remedy()))?;
    let plan = ledger.plan()?.ok_or_else(|| {
        let cause = format!(
            "{} is missing, or no longer fits the stored ply, so its units cannot be rechecked",
            ledger.plan_path().display()
        );
        Error::new(ErrorKind::Damaged, cause).with(Remedy::CountAfresh)
    })?;
    let adds_up = ledger.sum(&plan)? == result.tally;

    let mut chosen: Vec<UnitId> = UnitId::all(plan.units()).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut chosen);
    chosen.truncate((share * f64::from(plan.units())).ceil().max(1.0) as usize);
    chosen.sort_unstable();
    let by_worker = recount(context, &ply, &plan, &chosen)?;

    let mut disagreeing = Vec::new();
    for &unit in &chosen {
        let mut tally = Tally::default();
        for part in by_worker.iter().filter_map(|tallies| tallies.get(&unit)) {
            tally.absorb(part)?;
        }
        if tally != ledger.subtotal(&plan, unit)? {
            disagreeing.push(unit);
        }
    }
    Ok(Recheck { checked: chosen.len() as u32, units: plan.units(), disagreeing, adds_up })
}

type Tallies = BTreeMap<UnitId, Tally>;

/// Each worker's part of the subtotals of the `chosen` units, which are in order.
fn recount(
    context: &Context,
    ply: &FinishedPly,
    plan: &CountPlan,
    chosen: &[UnitId],
) -> Result<Vec<Tallies>> {
    let mut is_wanted = vec![false; plan.shards as usize];
    for &unit in chosen {
        is_wanted[plan.shard_of(unit) as usize] = true;
    }
    let layout = plan.ahead.as_ref().map_or(&ply.manifest.layout, |ahead| &ahead.layout);
    let count = |tallies: &mut Tallies, position: &Position, weight: u128| {
        let (group, member) = Group::of(position);
        let shard = layout.shard_of(&group, &member);
        if is_wanted.get(shard as usize) != Some(&true) {
            return Ok(());
        }
        plan.deal(position, |&position, part| {
            let unit = UnitId(shard * plan.parts + part);
            if chosen.binary_search(&unit).is_err() {
                return Ok(());
            }
            let one = Weighted { position, weight };
            let tally = tallies.entry(unit).or_default();
            count_plainly(context, plan.spec.measure, &one, plan.depth_left(), tally)
        })
    };
    let plies_ahead = u32::from(plan.ahead.is_some());
    ply.fold(context, "recheck", Tallies::new, |tallies, batch| {
        for one in batch {
            each_descendant(&one.position, plies_ahead, &mut |position| {
                count(tallies, position, one.weight)
            })?;
        }
        Ok(())
    })
}
