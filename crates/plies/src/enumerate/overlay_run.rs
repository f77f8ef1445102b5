//! Merges an overlay in one go, and keeps nothing.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use base::error::Result;
use base::job::{self, Effort, Phase, UnitId};
use base::runtime::Context;
use chess::{Half, Position};
use store::{FinishedPly, Writer};
use tiles::Group;

use super::hints::PlanHints;
use super::merge::Merge;
use super::overlay::{Layer, Likeness, Overlay};
use super::plan::ShufflePlan;
use super::shuffle::{Shuffle, ShuffleUnits, Sink, spill_of};
use super::source::Source;

impl Overlay {
    /// The diagrams of one ply.
    pub fn diagrams_of(ply: &FinishedPly) -> Overlay {
        let layer = Layer { ply: ply.clone(), recode: Box::new(|_| 1) };
        Overlay { layers: vec![layer], likeness: Likeness::diagrams_of(ply) }
    }

    /// The position that a merged group and member of [`Likeness::Position`] stand for.
    pub fn position_of(group: &Group, member: &Half) -> Position {
        Position { us: *member, them: group.men().flipped(), turn: group.turn() }
    }

    /// Hands each shard's merge to `consume`. The spill goes to a scratch store.
    pub fn merge_all(
        self,
        context: &Context,
        scratch: &Writer,
        title: String,
        consume: &(dyn Fn(&Merge) -> Result<()> + Sync),
    ) -> Result<()> {
        let source = Source::Overlay(self);
        let plan = ShufflePlan::make(context, scratch, &source, PlanHints::default())?;
        let done: Vec<AtomicBool> = (0..plan.layout.shards).map(|_| false.into()).collect();
        let units = ShuffleUnits {
            spill: spill_of(&scratch.spill, "overlay", source.plies(), &plan),
            merging: Phase::Deduplicate,
            parts: 1,
            is_merged: Box::new(|unit| done[unit.0 as usize].load(Relaxed)),
        };
        context.progress.begin(title, source.len() as f64, "positions");
        let sink = Consumer { consume, done: &done };
        let shuffle = Shuffle::new(context, scratch, source, plan, units, sink);
        job::run_planned(context, &shuffle, Effort::default())
    }
}

struct Consumer<'a> {
    consume: &'a (dyn Fn(&Merge) -> Result<()> + Sync),
    done: &'a [AtomicBool],
}

impl Sink for Consumer<'_> {
    fn consume(&self, unit: UnitId, merge: &Merge) -> Result<()> {
        (self.consume)(merge)?;
        self.done[unit.0 as usize].store(true, Relaxed);
        Ok(())
    }

    fn finish(&self, _: Effort) -> Result<()> {
        Ok(())
    }
}
