//! How a count is cut into units. A unit is defined by which positions it holds, so two machines
//! with the same plan can compare their subtotals.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Measure;
use super::counter::each_descendant;
use crate::enumerate::Source;
use crate::enumerate::shuffle::Unit;
use crate::enumerate::plan::{Plan, PlanHints};
use crate::enumerate::sample::{Sample, SampleSize};
use crate::chess::Position;
use crate::error::{Error, Result};
use crate::runtime::Context;
use crate::store::layout::Group;
use crate::store::manifest::MAX_PLY;
use crate::store::sealed::{Sealed, decimal, fingerprint};
use crate::store::{Ply, Writer};

pub const MAX_UNITS: u32 = 1 << 20;
/// Positions counted in bulk by one unit: at most some seconds, at least worth a file.
const UNIT_WORK: std::ops::RangeInclusive<f64> = 5e6..=4e8;
/// Below this many positions, a ply has too few transpositions to pay for a shuffle.
const WORTH_MERGING: u64 = 10_000;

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
        super::check_depth(self.from_ply.saturating_add(self.depth))?;
        if self.measure == Measure::Breakdown && self.depth == 0 && self.from_ply > 0 {
            return Err(Error::input(
                "a breakdown needs the last move: count depth 1 from the ply before",
            ));
        }
        Ok(self)
    }

    /// Whether it is deep enough, and free, to deduplicate one more ply on the fly.
    pub fn may_shuffle(&self) -> bool {
        self.depth > self.measure.bulk_plies() && !self.standalone
    }

    pub fn name(&self) -> String {
        let measure = if self.measure == Measure::Breakdown { "-breakdown" } else { "" };
        let standalone = if self.standalone { "-standalone" } else { "" };
        format!("perft-{}+{}{measure}{standalone}", self.from_ply, self.depth)
    }

    /// The inverse of [`CountSpec::name`].
    pub fn from_name(name: &str) -> Option<CountSpec> {
        let (from_ply, rest) = name.strip_prefix("perft-")?.split_once('+')?;
        let question = CountSpec {
            from_ply: from_ply.parse().ok()?,
            depth: rest.split('-').next()?.parse().ok()?,
            measure: if rest.contains("-breakdown") { Measure::Breakdown } else { Measure::Nodes },
            standalone: rest.ends_with("-standalone"),
        };
        (question.name() == name).then_some(question)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CountPlan {
    pub question: CountSpec,
    /// The stored ply, and how it is cut.
    #[serde(with = "decimal")]
    pub ply_id: u64,
    /// If set, one more ply is deduplicated on the fly, and the units are its shards.
    pub ahead: Option<Plan>,
    pub shards: u32,
    /// Each shard's descendants `split` plies down are dealt by hash into `parts` units.
    pub split: u32,
    pub parts: u32,
    /// Raised by `--fresh`, which so disowns all earlier subtotals.
    pub round: u32,
    /// For showing a rate.
    pub estimated_nodes: f64,
}

impl Sealed for CountPlan {
    const KIND: &'static str = "perft plan";

    fn fault(&self) -> Option<&'static str> {
        let valid = self
            .ahead
            .as_ref()
            .is_none_or(|plan| plan.is_valid() && plan.layout.shards == self.shards)
            && self
                .shards
                .checked_mul(self.parts)
                .is_some_and(|units| (1..=MAX_UNITS).contains(&units))
            && self.question.depth <= MAX_PLY
            && self.question.depth.checked_sub(self.ahead.iter().len() as u32) >= Some(self.split);
        (!valid).then_some("its numbers are out of range")
    }
}

impl CountPlan {
    pub fn make(
        context: &Context,
        writer: &Writer,
        ply: &Ply,
        question: CountSpec,
        hints: PlanHints,
    ) -> Result<CountPlan> {
        let mut plies = question.depth.saturating_sub(question.measure.bulk_plies());
        let merges = question.may_shuffle() && ply.unique() >= WORTH_MERGING;
        let ahead = merges
            .then(|| Plan::make(context, writer, &Source::Children(ply), hints))
            .transpose()?;
        let (shards, positions) = match &ahead {
            Some(plan) => (plan.layout.shards, plan.estimate.unique),
            None => (ply.manifest.layout.shards, ply.unique()),
        };
        plies -= u32::from(merges);

        let branching = branching(context, ply)?;
        let estimated_nodes =
            (ply.manifest.totals.paths as f64 * branching.powi(question.depth as i32)).min(1e39);
        let positions = (positions as f64 / f64::from(shards)).max(1.0);
        let work = positions * branching.powi(plies as i32);
        // Every part goes through its whole shard, so it must have far more to count than that.
        let for_cores =
            (256.0 / f64::from(shards)).min(work / UNIT_WORK.start()).min(work / positions / 8.0);
        let parts =
            for_cores.max(work / UNIT_WORK.end()).clamp(1.0, f64::from(MAX_UNITS / shards));
        let parts = ((parts.ceil() as u32).next_power_of_two()).min(MAX_UNITS / shards);
        let enough =
            |&split: &u32| positions * branching.powi(split as i32) >= 32.0 * f64::from(parts - 1);
        let split = (0..plies).find(enough).unwrap_or(plies);
        Ok(CountPlan {
            question,
            ply_id: ply.manifest.id(),
            ahead,
            shards,
            split,
            parts,
            round: 0,
            estimated_nodes,
        })
    }

    /// The same on every machine whose subtotals are comparable.
    pub fn id(&self) -> u64 {
        let layout = self.ahead.as_ref().map(|plan| &plan.layout);
        fingerprint(&(self.question, self.ply_id, layout, self.shards, self.split, self.parts))
    }

    pub fn units(&self) -> u32 {
        self.shards * self.parts
    }

    pub fn unit(&self, number: u32) -> Unit {
        Unit { shard: number / self.parts, part: number % self.parts }
    }

    pub fn number_of(&self, unit: Unit) -> u32 {
        unit.shard * self.parts + unit.part
    }

    /// Whether each unit is one shard, with nothing dealt.
    pub fn has_whole_shards(&self) -> bool {
        self.parts == 1 && self.split == 0
    }

    /// The plies left to count below the positions that are dealt to parts.
    pub fn depth_left(&self) -> u32 {
        self.question.depth - u32::from(self.ahead.is_some()) - self.split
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
fn branching(context: &Context, ply: &Ply) -> Result<f64> {
    let mut sample = Sample::draw(context, ply, SampleSize::SMALL)?;
    sample.positions =
        sample.positions.iter().copied().step_by(sample.positions.len() / 512 + 1).collect();
    let replies = |position: &Position| {
        position.raw_moves().iter().map(|&mv| position.apply(mv).count_moves()).sum()
    };
    Ok(sample.mean(replies).sqrt().max(1.0))
}
