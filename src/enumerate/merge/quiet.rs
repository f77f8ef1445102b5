//! Which of a parent's quiet moves are legal, against each group of a tile at once.

use super::steps::{Parent, QuietMove};
use crate::chess::bitboard::{Bitboard, beside, rank, several, squares};
use crate::chess::{Half, attacks};
use crate::enumerate::tile_men::{Facing, TileMen};
use crate::store::layout::Group;
use crate::store::tile::{LaneSet, TILE_LANES};

/// A check or a pin: in `lanes`, any of `men` may only move to `allowed`.
struct Restriction {
    men: Bitboard,
    allowed: Bitboard,
    lanes: LaneSet,
}

/// The groups of a tile, as the parents see them.
pub struct Enemies {
    men: TileMen,
    /// By destination: the lanes in which a step can end there, and in which a double step can.
    /// One that ends beside a pawn has come through the spill.
    open: [[LaneSet; 64]; 2],
    /// By square: the lanes in which the man now moving gets that far.
    reached: [LaneSet; 64],
    restrictions: Vec<Restriction>,
}

impl Enemies {
    pub fn new() -> Enemies {
        Enemies {
            men: TileMen::new(Facing::Down),
            open: [[0; 64]; 2],
            reached: [0; 64],
            restrictions: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn load(&mut self, groups: &[Group]) {
        let mut halves = [Half::default(); TILE_LANES];
        for (half, group) in halves.iter_mut().zip(groups) {
            *half = group.split().0.flipped();
        }
        self.men.load(&halves[..groups.len()]);
        for square in squares(!0) {
            self.open[0][square.index()] = !self.men.occupied.at(square);
        }
        for square in squares(rank(3)) {
            let passing = self.men.pawns.on(beside(square.bit()));
            self.open[1][square.index()] = self.open[0][square.index()] & !passing;
        }
    }

    /// Visits each step's child, with those of `lanes` in which the step is legal.
    #[inline(always)]
    pub fn each_legal_step(
        &mut self,
        parent: &Parent,
        steps: &[QuietMove],
        lanes: LaneSet,
        mut visit: impl FnMut(u32, LaneSet),
    ) {
        self.men.prepare(parent.king.bit() | attacks::king(parent.king));
        self.find_restrictions(parent, lanes);
        let (others, king_steps) = steps.split_at(steps.len() - usize::from(parent.king_steps));
        if self.restrictions.is_empty() {
            for step in others {
                visit(step.child, self.unblocked(step, lanes));
            }
        } else {
            for step in others {
                let mut legal = self.unblocked(step, lanes);
                for restriction in &self.restrictions {
                    let applies = restriction.men >> step.from.index() & 1;
                    let strays = !restriction.allowed >> step.to.index() & 1;
                    legal &= !(restriction.lanes * (applies & strays) as LaneSet);
                }
                visit(step.child, legal);
            }
        }
        // The king cannot hide behind himself.
        let blockers = parent.occupied ^ parent.king.bit();
        for step in king_steps {
            let mut legal = lanes & self.open[0][step.to.index()];
            for attacker in self.men.attackers(step.to) {
                legal &= !(attacker.lanes * LaneSet::from(attacker.gap & blockers == 0));
            }
            visit(step.child, legal);
        }
    }

    /// Those of `lanes` in which no enemy stands in a step's way.
    #[inline(always)]
    fn unblocked(&mut self, step: &QuietMove, lanes: LaneSet) -> LaneSet {
        self.reached[step.from.index()] = lanes;
        let open = self.open[usize::from(step.is_double_step)][step.to.index()];
        self.reached[step.to.index()] = self.reached[step.via.index()] & open;
        self.reached[step.to.index()]
    }

    #[inline(always)]
    fn find_restrictions(&mut self, parent: &Parent, lanes: LaneSet) {
        self.restrictions.clear();
        for attacker in self.men.attackers(parent.king) {
            let shields = attacker.gap & parent.occupied;
            if (attacker.lanes & lanes != 0) & !several(shields) {
                let men = if shields == 0 { !0 } else { shields };
                let lanes = attacker.lanes;
                self.restrictions.push(Restriction { men, allowed: attacker.gap, lanes });
            }
        }
    }
}
