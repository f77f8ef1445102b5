//! Recounts some units of a finished count by a route that shares as little as it can with the
//! first: no spill, no deduplication, no vectors, and every move made.

use std::collections::BTreeMap;
use std::path::Path;

use base::error::{Error, ErrorKind, Result};
use base::fs::disk::Disk;
use base::fs::lock::Access;
use base::job::UnitId;
use base::message::Remedy;
use base::runtime::Context;
use base::sort::cold_sort;
use chess::{Position, Weighted};
use serde::ser::{Serialize, Serializer};
use serde_json::json;
use store::scan::{self, KeyedSums, Scan, ScanRun};
use store::{FinishedPly, StoreFolder, dispute};
use tiles::Mover;

use super::digest::DigestScan;
use crate::cost;
use crate::perft::counter::{count_plainly, each_descendant};
use crate::perft::files::CountFiles;
use crate::perft::plan::CountPlan;
use crate::perft::spec::CountSpec;
use crate::perft::working::Working;
use crate::perft::{COLUMNS, KINDS, Measure, Tally};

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
    /// The seed that picked them.
    pub seed: u64,
    /// Whether the stored subtotals sum to the stored result.
    pub adds_up: bool,
}

/// As `{"ok", "units", "seed", "disagreeing"}`, with the units that were recounted.
impl Serialize for Recheck {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Recheck { checked, disagreeing, .. } = self;
        let seed = self.seed.to_string();
        json!({"ok": self.agrees(), "units": checked, "seed": seed, "disagreeing": disagreeing})
            .serialize(serializer)
    }
}

impl Recheck {
    /// Whether nothing speaks against the result.
    pub fn agrees(&self) -> bool {
        self.adds_up && self.disagreeing.is_empty()
    }
}

/// Recounts `share` of the units, rounded up, chosen by `seed`. Without one, a stopped
/// recheck goes on with its own.
pub fn recheck(
    context: &Context,
    store: &StoreFolder,
    spec: CountSpec,
    share: f64,
    seed: Option<u64>,
) -> Result<Recheck> {
    if spec.measure == Measure::Divide {
        return Err(Error::input(
            "a count by first move cannot be rechecked; recheck the plain count",
        ));
    }
    let files = CountFiles::answering(store, spec)?;
    dispute::expect_none(&files.folder)?;
    let mut ply = store.stored_ply(files.spec.from_ply)?;
    let result = files.result()?;
    let result =
        result.ok_or_else(|| Error::input("the count is not finished").with(spec.remedy()))?;
    let plan = files.plan()?.ok_or_else(|| {
        let cause = format!(
            "{} is missing, or no longer fits the stored ply, so its units cannot be rechecked",
            files.plan_path().display()
        );
        Error::new(ErrorKind::Damaged, cause).with(Remedy::CountAfresh)
    })?;
    let adds_up = files.sum(&plan)? == result.tally;

    let spill = store.spill_folder(context.budget.tmp());
    let working = Working::of(plan.spec, &spill);
    let mut disk = Disk::scratch();
    if let Some(working_ply) = plan.working_ply {
        let folders: Vec<&Path> = [Some(&*store.dir), context.budget.tmp().map(|_| &*spill)]
            .into_iter()
            .flatten()
            .collect();
        disk.set_limit(context.budget.max_disk(), &folders);
        ply = rebuild_checked(context, &disk, &working, &ply, working_ply)?.map_err(|wrong| {
            dispute::mark(&files.folder, &format!("working ply {wrong} DISAGREES with its parents"))
        })?;
    }

    let recount = RecheckScan { plan: &plan, share, seed };
    let scanned = scan::run_resumably(context, &recount, &ply)?;
    let chosen = recount.chosen(scanned.seed);
    let mut disagreeing = Vec::new();
    for &unit in &chosen {
        let found = Tally {
            columns: std::array::from_fn(|column| scanned.get(key_of(unit, column))),
            kinds: std::array::from_fn(|kind| scanned.get(key_of(unit, COLUMNS + kind))),
            ..Tally::default()
        };
        if !found.agrees_with(&files.subtotal(&plan, unit)?) {
            disagreeing.push(unit);
        }
    }
    if let Some(unit) = disagreeing.first() {
        dispute::mark(&files.folder, &format!("a recheck has disagreed on unit {unit}"));
    }
    let seed = seed.unwrap_or(scanned.seed);
    scanned.close()?;
    if plan.working_ply.is_some() {
        working.remove(&disk)?;
    }
    Ok(Recheck { checked: chosen.len() as u32, units: plan.units(), disagreeing, seed, adds_up })
}

/// Builds a count's working plies again. Each must have the digest that making every move of the
/// ply before gives, so the enumerator is not taken on trust. The inner error is a ply that has not.
fn rebuild_checked(
    context: &Context,
    disk: &Disk,
    working: &Working,
    base: &FinishedPly,
    last: u32,
) -> Result<Result<FinishedPly, u32>> {
    let mut descent = working.descend_from(base, disk, Access::Exclusive)?;
    let mut expected = None;
    loop {
        let ply = descent.newest.number();
        let digests = DigestScan { ply, with_children: ply < last };
        let scanned = scan::run_in_memory(context, &digests, &descent.newest)?;
        if expected.is_some_and(|expected| expected != DigestScan::own(&scanned)) {
            working.remove(disk)?;
            return Ok(Err(ply));
        }
        if ply >= last {
            return Ok(Ok(descent.newest));
        }
        expected = Some(DigestScan::of_children(&scanned));
        descent.step(context, ply + 1, None)?;
    }
}

/// `figure` is a column, or a kind after the columns.
fn key_of(unit: UnitId, figure: usize) -> u64 {
    let unit = u64::from(unit.0);
    match figure.checked_sub(COLUMNS) {
        None => unit * COLUMNS as u64 + figure as u64,
        Some(kind) => !(unit * KINDS as u64 + kind as u64),
    }
}

struct RecheckScan<'a> {
    plan: &'a CountPlan,
    share: f64,
    seed: Option<u64>,
}

impl RecheckScan<'_> {
    fn count(&self) -> usize {
        (self.share * f64::from(self.plan.units())).ceil().max(1.0) as usize
    }

    /// The units, in order.
    fn chosen(&self, drawn_seed: u64) -> Vec<UnitId> {
        let mut chosen: Vec<UnitId> = UnitId::all(self.plan.units()).collect();
        fastrand::Rng::with_seed(self.seed.unwrap_or(drawn_seed)).shuffle(&mut chosen);
        chosen.truncate(self.count());
        cold_sort(&mut chosen, Clone::clone);
        chosen
    }
}

impl Scan for RecheckScan<'_> {
    fn title(&self) -> String {
        format!("recheck of perft({})", self.plan.spec.total_depth())
    }

    fn question(&self) -> String {
        format!("recheck {} units of {} by {:?}", self.count(), self.plan.id(), self.seed)
    }

    fn cost(&self) -> f64 {
        let lines = |plies: u32| cost::TYPICAL_MOVES.powi(plies.min(16) as i32);
        let depth = self.plan.spec.total_depth() - self.plan.source_ply();
        let dealt = lines(depth - self.plan.depth_left());
        let share = self.count() as f64 / f64::from(self.plan.units());
        cost::RECHECKED_MOVE_SECONDS * (dealt + share * lines(depth.saturating_sub(1)))
    }

    fn sum(&self, run: &ScanRun) -> Result<KeyedSums> {
        let plan = self.plan;
        let chosen = self.chosen(run.seed);
        let mut is_wanted = vec![false; plan.shards as usize];
        for &unit in &chosen {
            is_wanted[plan.shard_of(unit) as usize] = true;
        }
        let layout = plan.ahead.as_ref().map_or(&run.ply.manifest.layout, |ahead| &ahead.layout);
        let mut tallies: BTreeMap<UnitId, Tally> = BTreeMap::new();
        let mut count = |position: &Position, weight: u128| {
            let (mover, opponent) = Mover::of(position);
            let shard = layout.shard_of(&mover, &opponent);
            if is_wanted.get(shard as usize) != Some(&true) {
                return Ok(());
            }
            plan.deal(position, |&position, in_shard| {
                let unit = UnitId(shard * plan.units_per_shard + in_shard);
                if chosen.binary_search(&unit).is_err() {
                    return Ok(());
                }
                let one = Weighted { position, weight };
                let tally = tallies.entry(unit).or_default();
                count_plainly(run.context, plan.spec.measure, &one, plan.depth_left(), tally)
            })
        };
        let plies_ahead = u32::from(plan.ahead.is_some());
        run.positions(&mut |batch| {
            for one in batch {
                each_descendant(&one.position, plies_ahead, &mut |it| count(it, one.weight))?;
            }
            Ok(())
        })?;
        let mut sums = KeyedSums::new();
        for (unit, tally) in tallies {
            let figures = tally.columns.into_iter().chain(tally.kinds).enumerate();
            sums.extend(
                figures.filter(|&(_, sum)| sum > 0).map(|(it, sum)| (key_of(unit, it), sum)),
            );
        }
        Ok(sums)
    }
}
