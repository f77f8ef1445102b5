//! Stored plies laid over each other: equal positions, or equal diagrams, meet and add up.
//!
//! Each layer recodes its weights first, so that a sum tells which layers it came from. The waiting
//! half serves as the group, since a stored row can then be sent as it is.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Source;
use super::merge::Merge;
use super::partition::Router;
use super::plan::{PlanHints, ShufflePlan};
use super::shuffle::{Shuffle, ShuffleUnits, Sink, spill_of};
use crate::chess::{Color, Half, Position};
use crate::error::Result;
use crate::job::{self, Phase, UnitId};
use crate::runtime::Context;
use crate::store::layout::Group;
use crate::store::manifest::Seconds;
use crate::store::tile::{LaneSet, Row, Rows, TileVisitor, Weight, lanes_by_turn, lanes_of};
use crate::store::{FinishedPly, Writer};

/// What makes two positions meet.
#[derive(Clone, Copy)]
pub enum Likeness {
    /// Being the same.
    Position,
    /// Having the same men on the same squares. The men of this side make the group.
    Diagram(Color),
}

impl Likeness {
    /// For an overlay whose largest layer is this ply.
    pub fn diagrams_of(ply: &FinishedPly) -> Likeness {
        let first = ply.manifest.root.position().map_or(Color::White, |root| root.turn);
        Likeness::Diagram(if ply.number().is_multiple_of(2) { !first } else { first })
    }
}

pub struct Layer {
    pub ply: FinishedPly,
    pub recode: Box<dyn Fn(u128) -> u64 + Sync>,
}

pub struct Overlay {
    pub layers: Vec<Layer>,
    pub likeness: Likeness,
}

impl Overlay {
    /// The diagrams of one ply.
    pub fn diagrams_of(ply: &FinishedPly) -> Overlay {
        let layer = Layer { ply: ply.clone(), recode: Box::new(|_| 1) };
        Overlay { layers: vec![layer], likeness: Likeness::diagrams_of(ply) }
    }

    /// The position that a merged group and member of [`Likeness::Position`] stand for.
    pub fn position_of(group: &Group, member: &Half) -> Position {
        let (waiting, turn) = group.split();
        Position { us: *member, them: waiting.flipped(), turn }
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
        job::run_planned(context, &shuffle, Seconds::default())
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

    fn finish(&self, _: Seconds) -> Result<()> {
        Ok(())
    }
}

/// Routes the tiles of one layer.
pub struct LayerRouter<'a, 'b> {
    router: &'b mut Router<'a>,
    layer: &'b Layer,
    likeness: Likeness,
    movers: Vec<Half>,
    tile_number: u64,
    turns: [LaneSet; 2],
}

impl<'a, 'b> LayerRouter<'a, 'b> {
    pub fn new(router: &'b mut Router<'a>, layer: &'b Layer, likeness: Likeness) -> Self {
        LayerRouter { router, layer, likeness, movers: Vec::new(), tile_number: 0, turns: [0; 2] }
    }

    fn as_compared(&self, half: &Half) -> Half {
        match self.likeness {
            Likeness::Position => *half,
            Likeness::Diagram(_) => half.without_passant().without_castling(!0),
        }
    }

    fn route(&mut self, waiting: Half, turn: Color, lanes: LaneSet, row: &Row<u64>) -> Result<()> {
        let group = match self.likeness {
            Likeness::Position => Group::new(waiting, turn),
            Likeness::Diagram(side) if side != turn => Group(waiting),
            Likeness::Diagram(_) => {
                let send = |lane: usize| {
                    self.router.send_one(Group(self.movers[lane]), waiting, row[lane])
                };
                return lanes_of(lanes).try_for_each(send);
            }
        };
        self.router.send_row(group, (self.tile_number, &self.movers), lanes, row)
    }
}

impl TileVisitor for LayerRouter<'_, '_> {
    fn tile(&mut self, groups: &[Group]) -> Result<()> {
        self.tile_number = self.router.number_tile();
        self.movers = groups.iter().map(|group| self.as_compared(&group.split().0)).collect();
        self.turns = lanes_by_turn(groups);
        Ok(())
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        for (member, lanes, weights) in rows.iter() {
            let mut recoded = Row::default();
            for lane in lanes_of(lanes) {
                recoded[lane] = (self.layer.recode)(weights[lane].into());
            }
            for turn in Color::BOTH {
                let lanes = lanes & self.turns[turn as usize];
                if lanes != 0 {
                    self.route(self.as_compared(member), turn, lanes, &recoded)?;
                }
            }
        }
        Ok(())
    }
}
