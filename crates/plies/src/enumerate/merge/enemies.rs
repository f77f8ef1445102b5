//! Which of a mover's steps are legal, against each group of a tile at once.

use chess::bitboard::{Bitboard, beside, several, squares};
use chess::{Half, Square, attacks};
use tiles::{Group, LaneSet, TILE_LANES};

use super::steps::{Mover, Step, WAYS, way};
use crate::enumerate::tile_men::{Facing, TileMen};

/// A pin: in `lanes`, the man on `pinned` may only move to `allowed`.
struct Pin {
    pinned: Bitboard,
    allowed: Bitboard,
    lanes: LaneSet,
}

/// The groups of a tile, as the movers see them.
pub struct Enemies {
    men: TileMen,
    /// For each way, the lanes in which no enemy stands in it or at its end. It is known for the
    /// ways from the `surveyed` squares.
    clear: Box<[LaneSet; WAYS]>,
    surveyed: Bitboard,
    /// Of the mover in hand: its pins, and the squares between its king and a man that gives check,
    /// each with the lanes in which a step there blocks the check.
    pins: Vec<Pin>,
    gaps: Bitboard,
    blocking: [LaneSet; 64],
}

impl Enemies {
    pub fn new() -> Enemies {
        Enemies {
            men: TileMen::new(Facing::Down),
            clear: Box::new([0; WAYS]),
            surveyed: 0,
            pins: Vec::new(),
            gaps: 0,
            blocking: [0; 64],
        }
    }

    #[inline(always)]
    pub fn load(&mut self, groups: &[Group]) {
        let mut halves = [Half::default(); TILE_LANES];
        for (half, group) in halves.iter_mut().zip(groups) {
            *half = group.men().flipped();
        }
        self.men.load(&halves[..groups.len()]);
        self.surveyed = 0;
    }

    /// Visits each step's target, with those of `lanes` in which the step is legal.
    #[inline(always)]
    pub fn each_legal_step(
        &mut self,
        mover: &Mover,
        steps: &[Step],
        lanes: LaneSet,
        mut visit: impl FnMut(u32, LaneSet),
    ) {
        for from in squares(mover.occupied & !self.surveyed) {
            self.survey(from);
        }
        self.men.prepare(mover.king.bit() | attacks::king(mover.king));
        let unchecked = lanes & !self.find_checks_and_pins(mover, lanes);
        let pinned = self.pins.iter().fold(0, |pinned, pin| pinned | pin.pinned);

        let (others, king_steps) = steps.split_at(steps.len() - usize::from(mover.king_steps));
        for step in others {
            let safe = unchecked | self.blocking[step.to.index()];
            let mut legal = safe & self.clear[usize::from(step.way) % WAYS];
            if pinned & step.from.bit() != 0 {
                for pin in &self.pins {
                    let applies = pin.pinned >> step.from.index() & 1;
                    let strays = !pin.allowed >> step.to.index() & 1;
                    legal &= !(pin.lanes * (applies & strays));
                }
            }
            visit(step.target, legal);
        }
        // The king cannot hide behind himself.
        let blockers = mover.occupied ^ mover.king.bit();
        for step in king_steps {
            let mut legal = lanes & !self.men.occupied.at(step.to);
            for attacker in self.men.attackers(step.to) {
                legal &= !(attacker.lanes * LaneSet::from(attacker.gap & blockers == 0));
            }
            visit(step.target, legal);
        }
    }

    #[inline(never)]
    fn survey(&mut self, from: Square) {
        let occupied = &self.men.occupied;
        for to in
            squares(attacks::straights(from) | attacks::diagonals(from) | attacks::knight(from))
        {
            self.clear[way(from, to)] = !occupied.on(attacks::between(from, to) | to.bit());
        }
        // A double step that ends beside a pawn is a loud move.
        let passing = self.men.pawns.on(beside(from.bit() << 16));
        self.clear[way(from, from)] = !(occupied.on(from.bit() << 8 | from.bit() << 16) | passing);
        self.surveyed |= from.bit();
    }

    /// Returns those of `lanes` in which the king is in check.
    #[inline(always)]
    fn find_checks_and_pins(&mut self, mover: &Mover, lanes: LaneSet) -> LaneSet {
        self.pins.clear();
        for square in squares(std::mem::take(&mut self.gaps)) {
            self.blocking[square.index()] = 0;
        }
        let mut checked = 0;
        let mut checked_twice = 0;
        for attacker in self.men.attackers(mover.king) {
            let shields = attacker.gap & mover.occupied;
            let lanes = attacker.lanes & lanes;
            if (lanes == 0) | several(shields) {
                continue;
            }
            if shields != 0 {
                self.pins.push(Pin { pinned: shields, allowed: attacker.gap, lanes });
                continue;
            }
            checked_twice |= checked & lanes;
            checked |= lanes;
            self.gaps |= attacker.gap;
            squares(attacker.gap).for_each(|square| self.blocking[square.index()] |= lanes);
        }
        if checked_twice != 0 {
            squares(self.gaps).for_each(|square| self.blocking[square.index()] &= !checked_twice);
        }
        checked
    }
}
