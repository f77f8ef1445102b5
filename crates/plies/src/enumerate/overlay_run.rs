//! Merges an overlay in one go, and keeps nothing.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use base::error::Result;
use base::job::{self, Effort, UnitId};
use base::runtime::Context;
use chess::{Half, Position};
use store::{FinishedPly, Writer};
use tiles::Mover;

use super::hints::PlanHints;
use super::merge::Merge;
use super::overlay::{Layer, Likeness, Overlay};
use super::plan::ShufflePlan;
use super::shuffle::{Shuffle, ShuffleUnits, spill_of};
use super::source::Source;

impl Overlay {
    /// The diagrams of one ply.
    pub fn diagrams_of(ply: &FinishedPly) -> Overlay {
        let layer = Layer { ply: ply.clone(), recode: Box::new(|_| 1) };
        Overlay { layers: vec![layer], likeness: Likeness::diagrams_of(ply) }
    }

    /// The position that a merged mover and opponent of [`Likeness::Position`] stand for.
    pub fn position_of(mover: &Mover, opponent: &Half) -> Position {
        Position { us: *opponent, them: mover.men().flipped(), turn: mover.turn() }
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
        let spill = spill_of(&scratch.spill, "overlay", source.plies(), &plan);
        let units = ShuffleUnits::new(plan, spill, |unit| done[unit.0 as usize].load(Relaxed));
        let sink = |unit: UnitId, merge: &Merge| {
            consume(merge)?;
            done[unit.0 as usize].store(true, Relaxed);
            Ok(())
        };
        context.progress.begin(title, source.len() as f64, "positions");
        let shuffle = Shuffle::new(context, scratch, source, units, sink);
        job::run_planned(context, &shuffle, Effort::default())
    }
}
