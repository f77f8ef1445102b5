//! Each parent's quiet moves, worked out once for all the groups that it meets.

use super::OUTSIDE;
use super::interner::Interner;
use crate::chess::bitboard::{Bitboard, rank, squares};
use crate::chess::{Half, Role, Slide, Square, attacks};
use crate::store::layout::Slice;

/// A quiet move that a half could make if the enemy let it, and the member that results.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct QuietMove {
    pub child: u32,
    pub from: Square,
    pub to: Square,
    /// The last square passed on the way, whose own step comes earlier; or else `from`.
    pub via: Square,
    pub is_double_step: bool,
}

/// A parent's steps are those of its other men, and then `king_steps` of its king.
#[derive(Clone, Copy)]
pub struct Parent {
    pub occupied: Bitboard,
    pub start: u32,
    pub len: u16,
    pub king_steps: u8,
    pub king: Square,
}

/// Lookups go through three stages, a parent apart, so that no stage waits for memory.
pub struct StepTable {
    slice: Slice,
    pub parents: Vec<Parent>,
    pub steps: Vec<QuietMove>,
    /// The children of the last steps: new, located, and fetched.
    stages: [Vec<Unnumbered>; 3],
}

struct Unnumbered {
    child: Half,
    hash: u64,
    step: usize,
}

impl StepTable {
    pub fn new(slice: Slice) -> StepTable {
        StepTable { slice, parents: Vec::new(), steps: Vec::new(), stages: Default::default() }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.parents[..]) + size_of_val(&self.steps[..])
    }

    /// Adds the steps that neither a half's own men nor `blocked` prevent.
    #[inline(always)]
    pub fn add(&mut self, half: &Half, blocked: Bitboard, members: &mut Interner) {
        self.advance(members);
        let start = self.steps.len();
        let occupied = half.all() | blocked;
        let king_targets = attacks::king(half.king()) & !occupied;

        let single = half.pawns() << 8 & !occupied & !rank(7);
        for to in squares(single) {
            self.add_step(half, [to.back(8), to.back(8), to], members);
        }
        for to in squares((single & rank(2)) << 8 & !occupied) {
            self.add_step(half, [to.back(16), to.back(8), to], members);
        }
        for from in squares(half.of(Role::Knight)) {
            for to in squares(attacks::knight(from) & !occupied) {
                self.add_step(half, [from, from, to], members);
            }
        }
        for slide in Slide::BOTH {
            for from in squares(slide.men(half)) {
                self.add_slides(half, from, slide.attacks(from, occupied) & !occupied, members);
            }
        }
        for to in squares(king_targets) {
            self.add_step(half, [half.king(), half.king(), to], members);
        }
        self.parents.push(Parent {
            occupied: half.all(),
            start: start as u32,
            len: (self.steps.len() - start) as u16,
            king_steps: king_targets.count_ones() as u8,
            king: half.king(),
        });
    }

    /// Each ray comes from the inside out.
    #[inline(always)]
    fn add_slides(&mut self, half: &Half, from: Square, reach: Bitboard, members: &mut Interner) {
        let mut below = reach & (from.bit() - 1);
        for to in squares(reach ^ below) {
            let via = Square::highest(attacks::between(from, to) | from.bit());
            self.add_step(half, [from, via, to], members);
        }
        while below != 0 {
            let to = Square::highest(below);
            let via = Square::lowest(attacks::between(from, to) | from.bit());
            self.add_step(half, [from, via, to], members);
            below ^= to.bit();
        }
    }

    #[inline(always)]
    fn add_step(&mut self, half: &Half, [from, via, to]: [Square; 3], members: &mut Interner) {
        let is_double_step = half.pawns() & from.bit() != 0 && via != from;
        let child = half.moved(from, to);
        if self.slice.has_member(&child) {
            let hash = members.fetch_slot(&child);
            self.stages[0].push(Unnumbered { child, hash, step: self.steps.len() });
        }
        self.steps.push(QuietMove { child: OUTSIDE, from, to, via, is_double_step });
    }

    #[inline(always)]
    fn advance(&mut self, members: &mut Interner) {
        let [_, located, fetched] = &mut self.stages;
        for entry in &*located {
            members.fetch_entry(entry.hash);
        }
        for entry in fetched.drain(..) {
            self.steps[entry.step].child = members.id_by(&entry.child, entry.hash);
        }
        self.stages.rotate_right(1);
    }

    /// Numbers the children that are still on their way.
    pub fn finish(&mut self, members: &mut Interner) {
        for _ in 0..self.stages.len() {
            self.advance(members);
        }
    }

    #[inline(always)]
    pub fn steps_of(&self, parent: &Parent) -> &[QuietMove] {
        &self.steps[parent.start as usize..][..parent.len.into()]
    }
}
