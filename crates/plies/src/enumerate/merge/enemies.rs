//! Which of a parent's quiet moves are legal, against each mover of a tile at once.

use chess::bitboard::{Bitboard, beside, several, squares};
use chess::{Half, Square, attacks};
use tiles::{Lanes, Mover};

use super::quiet_moves::{Parent, QuietMove, WAYS, way};
use crate::enumerate::tile_men::{Facing, TileMen};

/// A pin: in `lanes`, the man on `pinned` may only move to `allowed`.
struct Pin<L> {
    pinned: Bitboard,
    allowed: Bitboard,
    lanes: L,
}

/// The movers of a tile, as the parents see them.
pub struct Enemies<L> {
    halves: Vec<Half>,
    men: TileMen<L>,
    /// For each way, the lanes in which no enemy stands in it or at its end. It is known for the
    /// ways from the `surveyed` squares.
    clear: Box<[L; WAYS]>,
    surveyed: Bitboard,
    /// Of the parent in hand: its pins, and the squares between its king and a man that gives check,
    /// each with the lanes in which a quiet move there blocks the check.
    pins: Vec<Pin<L>>,
    gaps: Bitboard,
    blocking: [L; 64],
}

impl<L: Lanes> Enemies<L> {
    pub fn new() -> Self {
        Enemies {
            halves: Vec::new(),
            men: TileMen::new(Facing::Down),
            clear: Box::new([L::NONE; WAYS]),
            surveyed: 0,
            pins: Vec::new(),
            gaps: 0,
            blocking: [L::NONE; 64],
        }
    }

    #[inline(always)]
    pub fn load(&mut self, movers: &[Mover]) {
        self.halves.clear();
        self.halves.extend(movers.iter().map(|mover| mover.men().flipped()));
        self.men.load(&self.halves);
        self.surveyed = 0;
    }

    /// Visits each quiet move's target, with those of `lanes` in which the quiet move is legal.
    #[inline(always)]
    pub fn each_legal_quiet_move(
        &mut self,
        parent: &Parent,
        quiet_moves: &[QuietMove],
        lanes: L,
        mut visit: impl FnMut(u32, L),
    ) {
        for from in squares(parent.occupied & !self.surveyed) {
            self.survey(from);
        }
        self.men.prepare(parent.king.bit() | attacks::king(parent.king));
        let unchecked = lanes & !self.find_checks_and_pins(parent, lanes);
        let pinned = self.pins.iter().fold(0, |pinned, pin| pinned | pin.pinned);

        let (others, king_quiet_moves) =
            quiet_moves.split_at(quiet_moves.len() - usize::from(parent.king_quiet_moves));
        for quiet_move in others {
            let safe = unchecked | self.blocking[quiet_move.to.index()];
            let mut legal = safe & self.clear[usize::from(quiet_move.way) % WAYS];
            if pinned & quiet_move.from.bit() != 0 {
                for pin in &self.pins {
                    let applies = pin.pinned >> quiet_move.from.index() & 1;
                    let strays = !pin.allowed >> quiet_move.to.index() & 1;
                    legal &= !(pin.lanes.when(applies & strays != 0));
                }
            }
            visit(quiet_move.target, legal);
        }
        // The king cannot hide behind himself.
        let blockers = parent.occupied ^ parent.king.bit();
        for quiet_move in king_quiet_moves {
            let mut legal = lanes & !self.men.occupied.at(quiet_move.to);
            for attacker in self.men.attackers(quiet_move.to) {
                legal &= !(attacker.lanes.when(attacker.gap & blockers == 0));
            }
            visit(quiet_move.target, legal);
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
        // A double step that ends beside a pawn is a noisy move.
        let passing = self.men.pawns.on(beside(from.bit() << 16));
        self.clear[way(from, from)] = !(occupied.on(from.bit() << 8 | from.bit() << 16) | passing);
        self.surveyed |= from.bit();
    }

    /// Returns those of `lanes` in which the king is in check.
    #[inline(always)]
    fn find_checks_and_pins(&mut self, parent: &Parent, lanes: L) -> L {
        self.pins.clear();
        for square in squares(std::mem::take(&mut self.gaps)) {
            self.blocking[square.index()] = L::NONE;
        }
        let mut checked = L::NONE;
        let mut checked_twice = L::NONE;
        for attacker in self.men.attackers(parent.king) {
            let shields = attacker.gap & parent.occupied;
            let lanes = attacker.lanes & lanes;
            if !lanes.any() | several(shields) {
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
        if checked_twice.any() {
            squares(self.gaps).for_each(|square| self.blocking[square.index()] &= !checked_twice);
        }
        checked
    }
}
