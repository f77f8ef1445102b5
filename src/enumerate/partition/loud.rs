//! The moves that merging cannot make for itself: captures, which change the group, and the rare
//! moves. They are found for a tile of movers at once, against one waiting half.

use crate::chess::bitboard::{Bitboard, beside, rank, squares};
use crate::chess::legal::castling_path;
use crate::chess::{Color, Half, MoveKind, Position, RawMove, Role, Slide, Square, attacks};
use crate::enumerate::tile_men::{Facing, TileMen};
use crate::store::tile::{LaneSet, lanes_of};

pub struct LoudMoves {
    movers: Vec<Half>,
    men: TileMen,
    /// The squares on which a capture is possible at all.
    reach: Bitboard,
    /// What [`LoudMoves::find`] found. A move is `Passing` only where en passant can answer it.
    pub found: Vec<(RawMove, LaneSet)>,
}

impl LoudMoves {
    pub fn new() -> LoudMoves {
        LoudMoves { movers: Vec::new(), men: TileMen::new(Facing::Up), reach: 0, found: Vec::new() }
    }

    pub fn movers(&self) -> &[Half] {
        &self.movers
    }

    pub fn set_movers(&mut self, movers: impl Iterator<Item = Half>) {
        self.movers.clear();
        self.movers.extend(movers);
        self.men.load(&self.movers);
        self.reach = self.men.reach(&self.movers);
    }

    /// Finds the legal moves in `lanes`. `them` is as the movers see it.
    #[inline(always)]
    pub fn find(&mut self, them: &Half, lanes: LaneSet) {
        self.found.clear();
        self.men.prepare(them.all() & self.reach);
        let mut row = RowMoves { men: &self.men, them, lanes, found: &mut self.found };
        row.add_captures(them.all() & self.reach);
        row.add_promotions();
        row.add_passing_steps();
        row.add_castling();
        if them.passant_pawn() != 0 {
            row.add_passant_captures(&self.movers);
        }
    }
}

struct RowMoves<'a> {
    men: &'a TileMen,
    them: &'a Half,
    lanes: LaneSet,
    found: &'a mut Vec<(RawMove, LaneSet)>,
}

impl RowMoves<'_> {
    /// The lanes in which a square is attacked, once our man has `left` and has `arrived`.
    #[inline(always)]
    fn attacked(&self, square: Square, left: Bitboard, arrived: Bitboard) -> LaneSet {
        let them = self.them;
        let leapers = attacks::knight(square) & them.knights()
            | attacks::king(square) & them.kings()
            | beside(square.bit()) << 8 & them.pawns();
        let mut lanes = if leapers & !arrived != 0 { LaneSet::MAX } else { 0 };
        let aligned = attacks::straights(square) & them.straight()
            | attacks::diagonals(square) & them.diagonal();
        for slider in squares(aligned & !arrived) {
            let gap = attacks::between(square, slider);
            if gap & (them.all() | arrived) == 0 {
                lanes |= !self.men.occupied.on(gap & !left);
            }
        }
        lanes
    }

    /// Those of `lanes` in which a move by a man other than the king leaves the king safe.
    #[inline(always)]
    fn safe(&self, from: Square, to: Square, mut lanes: LaneSet) -> LaneSet {
        for king in squares(self.men.kings.used) {
            let with_king = self.men.kings.at(king) & lanes;
            if with_king != 0 {
                lanes &= !(with_king & self.attacked(king, from.bit(), to.bit()));
            }
        }
        lanes
    }

    #[inline(always)]
    fn add(&mut self, mv: RawMove, lanes: LaneSet) {
        if lanes != 0 {
            self.found.push((mv, lanes));
        }
    }

    #[inline(always)]
    fn add_each_promotion(&mut self, from: Square, to: Square, lanes: LaneSet) {
        for role in Role::PROMOTIONS {
            self.add(RawMove { from, to, kind: MoveKind::Promotion(role) }, lanes);
        }
    }

    #[inline(always)]
    fn add_captures(&mut self, victims: Bitboard) {
        for to in squares(victims & !self.them.kings()) {
            for attacker in self.men.attackers(to) {
                let from = attacker.from;
                let lanes = attacker.lanes & self.lanes;
                if (lanes == 0) | (attacker.gap & self.them.all() != 0) {
                    continue;
                }
                let lanes = match attacker.role {
                    Role::King => lanes & !self.attacked(to, from.bit(), to.bit()),
                    _ => self.safe(from, to, lanes),
                };
                if attacker.role == Role::Pawn && to.rank() == 7 {
                    self.add_each_promotion(from, to, lanes);
                } else {
                    self.add(RawMove::ordinary(from, to), lanes);
                }
            }
        }
    }

    #[inline(always)]
    fn add_promotions(&mut self) {
        for to in squares(self.men.pawns.used << 8 & rank(7) & !self.them.all()) {
            let from = to.back(8);
            let lanes = self.lanes & self.men.pawns.at(from) & !self.men.occupied.at(to);
            self.add_each_promotion(from, to, self.safe(from, to, lanes));
        }
    }

    /// Double steps that end beside an enemy pawn.
    #[inline(always)]
    fn add_passing_steps(&mut self) {
        let free = !self.them.all();
        for to in squares(beside(self.them.pawns()) & rank(3) & free & free << 8) {
            let from = to.back(16);
            let blocked = self.men.occupied.at(to) | self.men.occupied.at(to.back(8));
            let lanes = self.safe(from, to, self.lanes & self.men.pawns.at(from) & !blocked);
            if lanes != 0 {
                let takeable = self.takeable(to);
                self.add(RawMove { from, to, kind: MoveKind::Passing }, lanes & takeable);
                self.add(RawMove::ordinary(from, to), lanes & !takeable);
            }
        }
    }

    /// The lanes in which a pawn that has just made a double step can be taken en passant.
    #[inline(always)]
    fn takeable(&self, pawn: Square) -> LaneSet {
        let king = self.them.king();
        let mut takeable = 0;
        for capturer in squares(beside(pawn.bit()) & self.them.pawns()) {
            let blockers = self.them.all() ^ capturer.bit() | pawn.bit() >> 8;
            let mut exposed = 0;
            for slide in Slide::BOTH {
                let sliders = self.men.sliders(slide);
                for from in squares(slide.attacks(king, blockers) & sliders.used) {
                    let gap = attacks::between(king, from) & !(pawn.bit() >> 16);
                    exposed |= sliders.at(from) & !self.men.occupied.on(gap);
                }
            }
            takeable |= !exposed;
        }
        takeable
    }

    #[inline(always)]
    fn add_castling(&mut self) {
        for king in squares(self.men.kings.used & rank(0)) {
            for rook in squares(self.men.castling_rooks.used & !king.bit()) {
                let (walk, clear) = castling_path(king, rook);
                let at_home = self.men.kings.at(king) & self.men.castling_rooks.at(rook);
                let mut lanes = self.lanes & at_home & !self.men.occupied.on(clear);
                // In Chess960 a rook on b1 can be all that shields c1 from a1.
                let shields = (self.them.straight() & 1) << 1 & rook.bit();
                if lanes == 0 || clear & self.them.all() | shields != 0 {
                    continue;
                }
                for square in squares(walk) {
                    lanes &= !self.attacked(square, king.bit(), 0);
                }
                self.add(RawMove { from: king, to: rook, kind: MoveKind::Castle }, lanes);
            }
        }
    }

    #[cold]
    fn add_passant_captures(&mut self, movers: &[Half]) {
        let victim = self.them.passant_pawn();
        let to = Square::lowest(victim << 8);
        for from in squares(beside(victim) & self.men.pawns.used) {
            let mut lanes = 0;
            for lane in lanes_of(self.lanes) {
                let position = Position { us: movers[lane], them: *self.them, turn: Color::White };
                lanes |=
                    LaneSet::from(position.passant_capturers(victim) & from.bit() != 0) << lane;
            }
            self.add(RawMove { from, to, kind: MoveKind::EnPassant }, lanes);
        }
    }
}
