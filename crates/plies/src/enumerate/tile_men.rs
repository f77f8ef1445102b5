//! The men of a tile's movers, transposed: a set of lanes for each square.

use std::ops::Range;

use chess::bitboard::{Bitboard, beside, squares};
use chess::{Half, Role, Slide, Square, attacks};
use tiles::{LanePlane, LaneSet, Lanes};

/// A man that attacks a square in some lanes, unless the other side stands in the gap.
#[derive(Clone, Copy)]
pub struct Attacker<L = LaneSet> {
    pub gap: Bitboard,
    pub lanes: L,
    pub from: Square,
    /// Any slider counts as a queen.
    pub role: Role,
    /// The officers of one tier have no lane in common. Attackers are listed by tier, and pawns
    /// come last.
    pub tier: u8,
}

/// Which way a tile's pawns advance.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Facing {
    Up,
    Down,
}

/// Lanes beyond the tile's last hold anything.
pub struct TileMen<L = LaneSet> {
    facing: Facing,
    pub occupied: LanePlane<L>,
    pub pawns: LanePlane<L>,
    pub kings: LanePlane<L>,
    pub castling_rooks: LanePlane<L>,
    knights: LanePlane<L>,
    sliders: [LanePlane<L>; 2],
    /// The attackers of the `listed` squares, which are found when first asked for.
    attackers: Vec<Attacker<L>>,
    lists: [Range<u16>; 64],
    listed: Bitboard,
}

impl<L: Lanes> TileMen<L> {
    pub fn new(facing: Facing) -> Self {
        TileMen {
            facing,
            occupied: LanePlane::EMPTY,
            pawns: LanePlane::EMPTY,
            kings: LanePlane::EMPTY,
            castling_rooks: LanePlane::EMPTY,
            knights: LanePlane::EMPTY,
            sliders: [LanePlane::EMPTY; 2],
            attackers: Vec::new(),
            lists: [const { 0..0 }; 64],
            listed: 0,
        }
    }

    #[inline(always)]
    pub fn load(&mut self, halves: &[Half]) {
        self.occupied = LanePlane::of(halves, Half::all);
        self.pawns = LanePlane::of(halves, Half::pawns);
        self.kings = LanePlane::of(halves, Half::kings);
        self.castling_rooks = LanePlane::of(halves, Half::castling_rooks);
        self.knights = LanePlane::of(halves, Half::knights);
        self.sliders[Slide::Straight as usize] = LanePlane::of(halves, Half::straight);
        self.sliders[Slide::Diagonal as usize] = LanePlane::of(halves, Half::diagonal);
        self.attackers.clear();
        self.listed = 0;
    }

    #[inline(always)]
    pub fn sliders(&self, slide: Slide) -> &LanePlane<L> {
        &self.sliders[slide as usize]
    }

    /// Makes the attackers of some squares known.
    #[inline(always)]
    pub fn prepare(&mut self, set: Bitboard) {
        for square in squares(set & !self.listed) {
            self.list_attackers(square);
        }
    }

    /// The attackers of a square that has been prepared.
    #[inline(always)]
    pub fn attackers(&self, square: Square) -> &[Attacker<L>] {
        let list = &self.lists[square.index()];
        &self.attackers[list.start.into()..list.end.into()]
    }

    /// The squares that may be attacked in some lane, for tiles that face up.
    pub fn reach(&self, halves: &[Half]) -> Bitboard {
        let always = halves.iter().fold(!0, |shared, half| shared & half.all());
        let mut reach = beside(self.pawns.used) << 8 | attacks::knights(self.knights.used);
        for from in squares(self.kings.used) {
            reach |= attacks::king(from);
        }
        for slide in Slide::BOTH {
            for from in squares(self.sliders(slide).used) {
                reach |= slide.attacks(from, always);
            }
        }
        reach
    }

    fn list_attackers(&mut self, square: Square) {
        let start = self.attackers.len() as u16;
        let mut tiers = [L::NONE; 64];
        let flanks = beside(square.bit());
        let pawn_squares = if self.facing == Facing::Up { flanks >> 8 } else { flanks << 8 };
        for (role, plane, origins) in [
            (Role::Pawn, &self.pawns, pawn_squares),
            (Role::Knight, &self.knights, attacks::knight(square)),
            (Role::King, &self.kings, attacks::king(square)),
            (Role::Queen, &self.sliders[Slide::Straight as usize], attacks::straights(square)),
            (Role::Queen, &self.sliders[Slide::Diagonal as usize], attacks::diagonals(square)),
        ] {
            for from in squares(origins & plane.used) {
                let gap = attacks::between(from, square);
                let lanes = plane.at(from) & !self.occupied.on(gap);
                if lanes.any() {
                    let fitting = tiers.iter().take_while(|&&taken| (taken & lanes).any()).count();
                    let tier = if role == Role::Pawn { tiers.len() - 1 } else { fitting };
                    tiers[tier] |= lanes;
                    self.attackers.push(Attacker { gap, lanes, from, role, tier: tier as u8 });
                }
            }
        }
        self.attackers[start.into()..].sort_by_key(|attacker| attacker.tier);
        self.lists[square.index()] = start..self.attackers.len() as u16;
        self.listed |= square.bit();
    }
}
