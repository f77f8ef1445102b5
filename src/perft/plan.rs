//! How a count is cut into units. A unit is defined by which positions it holds, so two machines
//! with the same plan can compare their subtotals.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Measure;
use super::counter::each_descendant;
use crate::block::Group;
use crate::chess::Position;
use crate::enumerate::Source;
use crate::enumerate::plan::{PlanHints, ShufflePlan};
use crate::enumerate::sample::{Pick, Sample};
use crate::error::{Error, Result};
use crate::fs::sealed::{Sealed, decimal};
use crate::job::UnitId;
use crate::message::Remedy;
use crate::runtime::Context;
use crate::store::id::IdBuilder;
use crate::store::layout::Layout;
use crate::store::manifest::MAX_PLY;
use crate::store::{FinishedPly, Writer};

pub const MAX_UNITS: u32 = 1 << 20;
/// Positions counted in bulk by one unit: at most some seconds, at least worth a file.
const UNIT_WORK: std::ops::RangeInclusive<f64> = 5e5..=4e8;
/// Below this many positions, a ply has too few transpositions to pay for a shuffle.
const WORTH_MERGING: u64 = 10_000;

/// With so few men there are far fewer positions than lines, so past this many lines every ply
/// is worth deduplicating.
const FEW_MEN: u32 = 5;
const MANY_LINES: f64 = 1e9;
/// Units that keep a cluster busy, however few the shards.
const WANTED_UNITS: f64 = 256.0;
/// Every part goes through its whole shard, so it must count this many times as many positions.
const MIN_WORK_PER_SCANNED: f64 = 8.0;
const MIN_POSITIONS_PER_PART: f64 = 32.0;

/// Which count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CountSpec {
    pub from_ply: u32,
    pub depth: u32,
    pub measure: Measure,
    /// Each unit reads one shard of the stored ply and nothing else.
    pub standalone: bool,
}

impl CountSpec {
    pub fn checked(self) -> Result<CountSpec> {
        crate::enumerate::check_ply(self.total_depth())?;
        if self.measure == Measure::Breakdown && self.depth == 0 && self.from_ply > 0 {
            return Err(Error::input(
                "a breakdown needs the last move: count depth 1 from the ply before",
            ));
        }
        Ok(self)
    }

    pub fn total_depth(&self) -> u32 {
        self.from_ply.saturating_add(self.depth)
    }

    /// The advice to run this count.
    pub fn remedy(&self) -> Remedy {
        let CountSpec { from_ply, depth, measure, standalone } = *self;
        let breakdown = measure == Measure::Breakdown;
        let certificate = measure == Measure::Classes;
        Remedy::Count { from_ply, depth, breakdown, certificate, standalone }
    }

    /// Whether it is deep enough, and free, to deduplicate one more ply on the fly.
    pub fn may_shuffle(&self) -> bool {
        self.depth > self.measure.bulk_plies() && !self.standalone
    }

    pub fn name(&self) -> String {
        let measure = match self.measure {
            Measure::Nodes => String::new(),
            other => format!("-{}", other.name()),
        };
        let standalone = if self.standalone { "-standalone" } else { "" };
        format!("perft-{}+{}{measure}{standalone}", self.from_ply, self.depth)
    }

    /// The inverse of [`CountSpec::name`].
    pub fn from_name(name: &str) -> Option<CountSpec> {
        let (from_ply, rest) = name.strip_prefix("perft-")?.split_once('+')?;
        let mut measures = [Measure::Breakdown, Measure::Classes].into_iter();
        let spec = CountSpec {
            from_ply: from_ply.parse().ok()?,
            depth: rest.split('-').next()?.parse().ok()?,
            measure: measures.find(|measure| rest.contains(measure.name())).unwrap_or_default(),
            standalone: rest.ends_with("-standalone"),
        };
        (spec.name() == name).then_some(spec)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CountPlan {
    #[serde(rename = "question")]
    pub spec: CountSpec,
    /// The stored ply, and how it is cut.
    #[serde(with = "decimal")]
    pub ply_id: u64,
    /// If set, one more ply is deduplicated on the fly, and the units are its shards.
    pub ahead: Option<ShufflePlan>,
    pub shards: u32,
    /// Each shard's descendants `split` plies down are dealt by hash into `parts` units.
    pub split: u32,
    pub parts: u32,
    /// Raised by a fresh count, which so disowns all earlier subtotals.
    pub round: u32,
    /// If set, each unit deduplicates every ply below its shard, in a store of its own.
    #[serde(default)]
    pub merges_every_ply: bool,
    /// For showing a rate.
    pub estimated_nodes: f64,
}

impl Sealed for CountPlan {
    const KIND: &'static str = "perft plan";
    /// Version 2 also adds `merges_every_ply`.
    const VERSION: u32 = Layout::VERSION;

    fn fault(&self) -> Option<&'static str> {
        let valid = self
            .ahead
            .as_ref()
            .is_none_or(|plan| plan.is_valid() && plan.layout.shards == self.shards)
            && self
                .shards
                .checked_mul(self.parts)
                .is_some_and(|units| (1..=MAX_UNITS).contains(&units))
            && self.spec.depth <= MAX_PLY
            && self.spec.depth.checked_sub(self.ahead.iter().len() as u32) >= Some(self.split);
        (!valid).then_some("its numbers are out of range")
    }
}

impl CountPlan {
    pub fn make(
        context: &Context,
        writer: &Writer,
        ply: &FinishedPly,
        spec: CountSpec,
        hints: PlanHints,
    ) -> Result<CountPlan> {
        let sample = Sample::for_averages(context, ply)?;
        let branching = branching(&sample);
        let nodes = ply.manifest.totals.paths as f64 * branching.powi(spec.depth as i32);
        let mut plan = CountPlan {
            spec,
            ply_id: ply.manifest.id(),
            ahead: None,
            shards: ply.manifest.layout.shards,
            split: 0,
            parts: 1,
            round: 0,
            merges_every_ply: false,
            estimated_nodes: nodes.min(u128::MAX as f64),
        };
        let plies = spec.depth.saturating_sub(spec.measure.bulk_plies());
        let lines = ply.unique() as f64 * branching.powi(plies as i32);
        let has_few_men = |pick: &Pick| pick.position.occupied().count_ones() <= FEW_MEN;
        if spec.may_shuffle()
            && plies > 2
            && lines > MANY_LINES
            && sample.picks.iter().all(has_few_men)
        {
            plan.merges_every_ply = true;
        } else if spec.may_shuffle() && ply.unique() >= WORTH_MERGING {
            let source = Source::Children(Box::new(ply.clone()));
            let ahead = ShufflePlan::make(context, writer, &source, hints)?;
            plan.shards = ahead.layout.shards;
            plan.cut_into_parts(ahead.estimate.unique, plies - 1, branching);
            plan.ahead = Some(ahead);
        } else {
            plan.cut_into_parts(ply.unique(), plies, branching);
        }
        Ok(plan)
    }

    /// `plies` are made from each of the shards' `positions`, before the bulk count.
    fn cut_into_parts(&mut self, positions: u64, plies: u32, branching: f64) {
        let in_shard = (positions as f64 / f64::from(self.shards)).max(1.0);
        let work = in_shard * branching.powi(plies as i32);
        let for_cores = (WANTED_UNITS / f64::from(self.shards))
            .min(work / UNIT_WORK.start())
            .min(work / in_shard / MIN_WORK_PER_SCANNED);
        let max_parts = MAX_UNITS / self.shards;
        let parts = for_cores.max(work / UNIT_WORK.end()).clamp(1.0, f64::from(max_parts));
        self.parts = (parts.ceil() as u32).next_power_of_two().min(max_parts);
        let needed = MIN_POSITIONS_PER_PART * f64::from(self.parts - 1);
        let is_enough = |&split: &u32| in_shard * branching.powi(split as i32) >= needed;
        self.split = (0..plies).find(is_enough).unwrap_or(plies);
    }

    /// The same on every machine whose subtotals are comparable.
    pub fn id(&self) -> u64 {
        let CountSpec { from_ply, depth, measure, standalone } = self.spec;
        let measure = measure.name();
        let mut id = IdBuilder::default();
        id.item(format!(
            r#"{{"from_ply":{from_ply},"depth":{depth},"measure":"{measure}","standalone":{standalone}}}"#
        ));
        id.number(self.ply_id);
        match &self.ahead {
            Some(ahead) => id.layout(&ahead.layout),
            None => id.nothing(),
        };
        id.number(self.shards.into()).number(self.split.into()).number(self.parts.into()).finish()
    }

    pub fn units(&self) -> u32 {
        self.shards * self.parts
    }

    pub fn shard_of(&self, unit: UnitId) -> u32 {
        unit.0 / self.parts
    }

    /// Whether each unit is one shard, with nothing dealt.
    pub fn has_whole_shards(&self) -> bool {
        self.parts == 1 && self.split == 0
    }

    /// The plies left to count below the positions that are dealt to parts.
    pub fn depth_left(&self) -> u32 {
        self.spec.depth - u32::from(self.ahead.is_some()) - self.split
    }

    /// Visits the descendants of one of a shard's positions, each with its part.
    #[inline(always)]
    pub fn deal(
        &self,
        position: &Position,
        mut visit: impl FnMut(&Position, u32) -> Result<()>,
    ) -> Result<()> {
        if self.has_whole_shards() {
            return visit(position, 0);
        }
        each_descendant(position, self.split, &mut |position| {
            let (group, member) = Group::of(position);
            let hash = xxh3_64_with_seed(&member.to_bytes(), group.hash()) >> 32;
            visit(position, ((hash * u64::from(self.parts)) >> 32) as u32)
        })
    }
}

/// The moves per ply, averaged over both sides.
fn branching(sample: &Sample) -> f64 {
    const ENOUGH: usize = 512;
    let picks = sample.picks.iter().copied().step_by(sample.picks.len() / ENOUGH + 1).collect();
    let replies = |Pick { position, .. }: &Pick| {
        position.raw_moves().iter().map(|&mv| f64::from(position.apply(mv).count_moves())).sum()
    };
    Sample { picks }.mean(replies).sqrt().max(1.0)
}
