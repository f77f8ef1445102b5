//! Spells out only those positions of a tile whose two halves both pass a test.

use base::error::Result;
use chess::{Color, Half, Visit, Weighted};

use super::{LaneSet, Mover, Rows, TileVisitor, Weight};

const BATCH: usize = 512;

/// A test of one side's men, as that side sees them.
pub trait HalfTest: Sync {
    /// False if no position with them is wanted.
    fn may_pass(&self, men: &Half, side: Color, is_to_move: bool) -> bool;
}

pub struct Candidates<'a> {
    test: &'a dyn HalfTest,
    visit: Visit<'a>,
    movers: Vec<Mover>,
    /// The lanes whose movers pass, by their colour.
    wanted: [LaneSet; 2],
    batch: Vec<Weighted>,
}

impl<'a> Candidates<'a> {
    pub fn new(test: &'a dyn HalfTest, visit: Visit<'a>) -> Candidates<'a> {
        Candidates {
            test,
            visit,
            movers: Vec::new(),
            wanted: [LaneSet::NONE; 2],
            batch: Vec::new(),
        }
    }

    fn passes(&self, mover: &Mover) -> bool {
        self.test.may_pass(&mover.men(), mover.turn(), true)
    }
}

impl TileVisitor for Candidates<'_> {
    fn wants(&self, movers: &[Mover]) -> bool {
        movers.iter().any(|mover| self.passes(mover))
    }

    fn tile(&mut self, movers: &[Mover]) -> Result<()> {
        self.movers = movers.into();
        let of_side = |side| LaneSet::having(movers, |it| it.turn() == side && self.passes(it));
        self.wanted = Color::BOTH.map(of_side);
        Ok(())
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        for (side, wanted) in Color::BOTH.into_iter().zip(self.wanted).filter(|(_, it)| it.any()) {
            for row in rows.iter() {
                let lanes = row.lanes & wanted;
                if !lanes.any() || !self.test.may_pass(row.opponent, !side, false) {
                    continue;
                }
                for lane in lanes.iter() {
                    let position = self.movers[lane].with(row.opponent);
                    let weight = row.weights[row.lanes.place_of(lane)].into();
                    self.batch.push(Weighted { position, weight });
                }
                if self.batch.len() >= BATCH {
                    (self.visit)(&self.batch)?;
                    self.batch.clear();
                }
            }
        }
        (self.visit)(&self.batch)?;
        self.batch.clear();
        Ok(())
    }
}
