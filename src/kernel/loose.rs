//! Positions that belong to no tile, collected until enough of them may share a batch.

use super::batch::{Batcher, Cell, Counts, Sides};
use super::tile::sort_key;
use crate::chess::{Half, Position};
use crate::error::Result;

/// A position's number takes the lowest bits of its sort key. Above them come the officers of the
/// waiting side, a hash of the mover, and the waiting king.
const NUMBER_BITS: u32 = 14;
const OFFICER_BITS: u32 = 24;
const MOVER_BITS: u32 = 20;

#[derive(Default)]
pub struct Loose {
    pub movers: Vec<Half>,
    members: Vec<Half>,
}

impl Loose {
    #[inline(always)]
    pub fn push(&mut self, position: &Position) {
        self.movers.push(position.us);
        self.members.push(position.them.flipped());
    }

    pub fn is_full(&self) -> bool {
        self.movers.len() == 1 << NUMBER_BITS
    }

    pub fn clear(&mut self) {
        self.movers.clear();
        self.members.clear();
    }

    /// A position's tag is its number. A hash brings equal movers together, and whether they are
    /// equal is decided in full.
    #[inline(never)]
    pub fn count(&self, batcher: &mut Batcher, sink: &mut impl Counts) -> Result<()> {
        let sides = Sides { movers: &self.movers, members: &self.members };
        let number_of = |cell: &Cell| cell.tag() as usize;
        let same_king = |one: &Cell, next: &Cell| {
            self.members[number_of(one)].kings() == self.members[number_of(next)].kings()
        };
        let same_mover =
            |one: &Cell, next: &Cell| self.movers[number_of(one)] == self.movers[number_of(next)];
        batcher.cpu.scalar(
            #[inline(always)]
            || {
                for cells in self.in_order().chunk_by(same_king) {
                    for cells in cells.chunk_by(same_mover) {
                        batcher.add(sides, number_of(&cells[0]), cells, sink)?;
                    }
                    batcher.flush(sides, sink)?;
                }
                Ok(())
            },
        )
    }

    #[inline(always)]
    fn in_order(&self) -> Vec<Cell> {
        let mut order = Vec::with_capacity(self.movers.len());
        for (number, (mover, member)) in (0..).zip(self.movers.iter().zip(&self.members)) {
            let king = member.king().index() as u64;
            let mover = mover.quick_hash() >> (u64::BITS - MOVER_BITS);
            let officers = sort_key(member) >> 18 & ((1 << OFFICER_BITS) - 1);
            order.push(
                ((king << MOVER_BITS | mover) << OFFICER_BITS | officers) << NUMBER_BITS | number,
            );
        }
        order.sort_unstable();
        let numbers = order.into_iter().map(|key: u64| key as u32 % (1 << NUMBER_BITS));
        numbers.map(|number| Cell::new(number, number)).collect()
    }
}
