//! Each mover's steps, worked out once for all the groups that it meets.

use chess::bitboard::Bitboard;
use chess::{Half, Square};

use super::interner::Interner;
use crate::enumerate::quiet::each_step;

#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct Step {
    /// The number of the member that results, until [`super::edges::Edges`] makes it an edge's.
    pub target: u32,
    /// Which squares must be free: see [`way`].
    pub way: u16,
    pub from: Square,
    pub to: Square,
}

pub const WAYS: usize = 64 * 64;

/// A number for each pair of squares. From a square to itself stands for a pawn's double step,
/// which needs more than a rook's does.
#[inline(always)]
pub fn way(from: Square, to: Square) -> usize {
    64 * from.index() + to.index()
}

/// A mover's steps are those of its other men, and then `king_steps` of its king.
#[derive(Clone, Copy)]
pub struct Mover {
    pub occupied: Bitboard,
    pub start: u32,
    pub len: u16,
    pub king_steps: u8,
    pub king: Square,
}

/// Lookups go through three stages, a mover apart, so that no stage waits for memory.
#[derive(Default)]
pub struct StepTable {
    pub movers: Vec<Mover>,
    pub steps: Vec<Step>,
    /// The members of the last steps: new, located, and fetched.
    stages: [Vec<(Half, u64)>; 3],
    /// The steps whose members have their numbers.
    numbered: usize,
}

impl StepTable {
    /// Adds the steps that `blocked` does not prevent, and that lead to a member that is wanted.
    #[inline(always)]
    pub fn add(
        &mut self,
        half: &Half,
        blocked: Bitboard,
        is_wanted: impl Fn(&Half) -> bool,
        members: &mut Interner,
    ) {
        self.advance(members);
        let start = self.steps.len();
        let mut king_steps = 0;
        each_step(
            half,
            blocked,
            #[inline(always)]
            |from, to| {
                let member = half.moved(from, to);
                if is_wanted(&member) {
                    let is_double_step = half.pawns() & from.bit() & to.bit() >> 16 != 0;
                    let way = way(from, if is_double_step { from } else { to }) as u16;
                    self.steps.push(Step { target: 0, way, from, to });
                    self.stages[0].push((member, members.fetch_slot(&member)));
                    king_steps += u8::from(from == half.king());
                }
            },
        );
        self.movers.push(Mover {
            occupied: half.all(),
            start: start as u32,
            len: (self.steps.len() - start) as u16,
            king_steps,
            king: half.king(),
        });
    }

    #[inline(always)]
    fn advance(&mut self, members: &mut Interner) {
        let [_, located, fetched] = &mut self.stages;
        for &(_, hash) in &*located {
            members.fetch_entry(hash);
        }
        for (step, (member, hash)) in self.steps[self.numbered..].iter_mut().zip(&*fetched) {
            step.target = members.id(member, *hash);
        }
        self.numbered += fetched.len();
        fetched.clear();
        self.stages.rotate_right(1);
    }

    /// Numbers the members that are still on their way.
    pub fn finish(&mut self, members: &mut Interner) {
        for _ in 0..self.stages.len() {
            self.advance(members);
        }
    }

    #[inline(always)]
    pub fn steps_of(&self, mover: &Mover) -> &[Step] {
        &self.steps[mover.start as usize..][..mover.len.into()]
    }
}
