//! How a count is cut into units. A unit is defined by which positions it holds, so two machines
//! with the same plan can compare their subtotals.

use base::MAX_PLY;
use base::error::Result;
use base::fs::sealed::{Sealed, decimal};
use base::id::IdBuilder;
use base::job::{Task, UnitId};
use base::runtime::Context;
use chess::Position;
use serde::{Deserialize, Serialize};
use store::layout::Layout;
use store::{FinishedPly, Writer};
use tiles::{Mover, PartRange, Restriction};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::counter::each_descendant;
use super::spec::{CountSpec, Measure};
use super::split::is_worth_merging;
use crate::cost;
use crate::enumerate::part::Part;
use crate::enumerate::plan::ShufflePlan;
use crate::enumerate::sample::Sample;
use crate::enumerate::{PlanHints, Source};

pub const MAX_UNITS: u32 = 1 << 20;
/// Shards are not cut into more units than this, since each subtotal has its classes.
const MOST_CUT_UNITS: u32 = 1 << 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CountPlan {
    #[serde(rename = "question")]
    pub spec: CountSpec,
    /// The stored ply, and how it is cut.
    #[serde(with = "decimal")]
    pub ply_id: u64,
    /// If set, the count goes on from this ply of its working stores, and has a plan `ahead`.
    #[serde(default)]
    pub working_ply: Option<u32>,
    /// If set, one more ply is deduplicated on the fly, and the units are its shards.
    pub ahead: Option<ShufflePlan>,
    pub shards: u32,
    /// Each shard's descendants `split` plies down are dealt by hash into its units.
    pub split: u32,
    #[serde(rename = "parts")]
    pub units_per_shard: u32,
    /// Where the spec's part begins and ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<Part>,
    /// Raised by a fresh count, which so disowns all earlier subtotals.
    pub round: u32,
    /// Whether each subtotal has the classes of a certificate, though none was asked for.
    #[serde(default)]
    pub adds_classes: bool,
    /// In a plan of version 2: its units have too many lines to be counted as they are cut.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub merges_every_ply: bool,
    /// For showing a rate.
    pub estimated_nodes: f64,
}

impl Sealed for CountPlan {
    const KIND: &'static str = "perft plan";
    const VERSION: u32 = Layout::VERSION;

    fn fault(&self) -> Option<&'static str> {
        let valid = self
            .ahead
            .as_ref()
            .is_none_or(|plan| plan.is_valid() && plan.layout.shards == self.shards)
            && self
                .shards
                .checked_mul(self.units_per_shard)
                .is_some_and(|units| (1..=MAX_UNITS).contains(&units))
            && self.part.is_some() == self.spec.part.is_some()
            && self.spec.depth <= MAX_PLY
            && self.spec.from_ply <= MAX_PLY
            && self
                .working_ply
                .is_none_or(|ply| self.ahead.is_some() && (1..=MAX_PLY).contains(&ply))
            && self.spec.total_depth().checked_sub(self.ply_of_shards()) >= Some(self.split);
        (!valid).then_some("its numbers are out of range")
    }
}

impl CountPlan {
    /// A single unit that has all of the stored ply.
    pub fn of_one_unit(spec: CountSpec, ply: &FinishedPly) -> CountPlan {
        CountPlan {
            spec,
            ply_id: ply.manifest.id(),
            working_ply: None,
            ahead: None,
            shards: 1,
            split: 0,
            units_per_shard: 1,
            part: None,
            round: 0,
            adds_classes: false,
            merges_every_ply: false,
            estimated_nodes: 0.0,
        }
    }

    /// `branches` are the stored ply, or else the working plies that `self` names.
    pub fn cut(
        mut self,
        context: &Context,
        writer: &Writer,
        branches: &[FinishedPly],
        hints: PlanHints,
    ) -> Result<CountPlan> {
        let spec = self.spec;
        let depth = spec.total_depth() - self.source_ply();
        let plies = depth.saturating_sub(spec.measure.bulk_plies());
        let sample = |branch| Sample::for_averages(context, branch, branches.len());
        let samples = branches.iter().map(sample).collect::<Result<Vec<Sample>>>()?;
        let branching = samples[0].branching();
        let paths: f64 = branches.iter().map(|branch| branch.manifest.totals.paths as f64).sum();
        let parts = f64::from(spec.part.map_or(1, Task::of));
        let held = Restriction::share(branches[0].manifest.layout.restriction);
        self.estimated_nodes =
            (paths / held / parts * branching.powi(depth as i32)).min(u128::MAX as f64);
        let most_units = self.units_with_room(writer);

        if self.working_ply.is_some()
            || spec.may_shuffle() && is_worth_merging(context, &branches[0], plies)?
        {
            let source = Source::Children(branches.to_vec());
            let restriction = self.part.and_then(|part| part.restriction_of(self.source_ply() + 1));
            let hints =
                PlanHints { is_counted: true, restriction, most_shards: most_units, ..hints };
            let ahead = ShufflePlan::from_samples(context, writer, &source, &samples, hints)?;
            self.shards = ahead.layout.shards;
            self.cut_into_units(ahead.estimate.unique, plies - 1, branching, most_units);
            self.ahead = Some(ahead);
        } else {
            self.shards = branches[0].manifest.layout.shards;
            self.cut_into_units(branches[0].unique(), plies, branching, most_units);
        }
        Ok(self)
    }

    /// The units whose subtotals and result take half of the room. The rest is for spill.
    fn units_with_room(&self, writer: &Writer) -> u32 {
        let files = writer.disk.room(&writer.store.dir) / 2 / self.measure().subtotal_bytes();
        files.saturating_sub(1).clamp(1, MAX_UNITS.into()) as u32
    }

    /// `plies` are made from each of the shards' `positions`, before the bulk count.
    fn cut_into_units(&mut self, positions: u64, plies: u32, branching: f64, most: u32) {
        let in_shard = (positions as f64 / f64::from(self.shards)).max(1.0);
        let work = in_shard * branching.powi(plies as i32);
        let for_cores = (cost::WANTED_UNITS / f64::from(self.shards))
            .min(work / cost::UNIT_WORK.start())
            .min(work / in_shard / cost::MIN_WORK_PER_SCANNED);
        let most_units =
            if plies > 0 { (most.min(MOST_CUT_UNITS) / self.shards).max(1) } else { 1 };
        let units_per_shard =
            for_cores.max(work / cost::UNIT_WORK.end()).clamp(1.0, f64::from(most_units));
        self.units_per_shard = (units_per_shard.ceil() as u32).next_power_of_two().min(most_units);
        let needed = cost::MIN_POSITIONS_PER_UNIT * f64::from(self.units_per_shard - 1);
        let is_enough = |&split: &u32| in_shard * branching.powi(split as i32) >= needed;
        self.split = (0..plies).find(is_enough).unwrap_or(plies);
    }

    /// The same on every machine whose subtotals are comparable.
    pub fn id(&self) -> u64 {
        let CountSpec { from_ply, depth, measure, standalone, .. } = self.spec;
        let measure = measure.name();
        let mut id = IdBuilder::default();
        id.item(format!(
            r#"{{"from_ply":{from_ply},"depth":{depth},"measure":"{measure}","standalone":{standalone}}}"#
        ));
        id.number(self.ply_id);
        match &self.ahead {
            Some(ahead) => id.item(ahead.layout.id_text()),
            None => id.nothing(),
        };
        if self.working_ply.is_some() || self.adds_classes {
            id.number(self.source_ply().into()).number(self.adds_classes.into());
        }
        if let Some(part) = self.part {
            id.item(format!("{} to {}", part.range.start, part.range.end));
        }
        id.number(self.shards.into())
            .number(self.split.into())
            .number(self.units_per_shard.into())
            .finish()
    }

    /// The last ply that is stored.
    pub fn source_ply(&self) -> u32 {
        self.working_ply.unwrap_or(self.spec.from_ply)
    }

    /// The ply whose shards make the units.
    fn ply_of_shards(&self) -> u32 {
        self.source_ply() + u32::from(self.ahead.is_some())
    }

    /// What its units count.
    pub fn measure(&self) -> Measure {
        if self.adds_classes { Measure::Classes } else { self.spec.measure }
    }

    pub fn units(&self) -> u32 {
        self.shards * self.units_per_shard
    }

    pub fn shard_of(&self, unit: UnitId) -> u32 {
        unit.0 / self.units_per_shard
    }

    /// Whether each unit is one shard, with nothing dealt.
    pub fn has_whole_shards(&self) -> bool {
        self.units_per_shard == 1 && self.split == 0
    }

    /// The range that its units must keep to, unless their shards hold nothing else.
    pub fn range_to_keep(&self) -> Option<PartRange> {
        let restriction = self.ahead.as_ref().and_then(|ahead| ahead.layout.restriction);
        self.part.filter(|_| restriction.is_none_or(|it| it.is_of_parents)).map(|part| part.range)
    }

    /// The plies left to count below the positions that are dealt to units.
    pub fn depth_left(&self) -> u32 {
        self.spec.total_depth() - self.ply_of_shards() - self.split
    }

    /// Visits the descendants of one of a shard's positions, each with its unit among the shard's.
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
            let (mover, opponent) = Mover::of(position);
            let hash = xxh3_64_with_seed(&opponent.to_bytes(), mover.hash()) >> 32;
            visit(position, ((hash * u64::from(self.units_per_shard)) >> 32) as u32)
        })
    }
}
