//! The rules that are applied to one row at a time: checks and pins, and the rare moves.

use chess::bitboard::{Bitboard, beside, rank, squares};
use chess::legal::castling_path;
use chess::{Color, Half, MoveKind, Position, RawMove, Role, Slide, Square, attacks};
use tiles::LaneSet;

use super::actions::{Action, ByAction};
use super::batch::Entry;
use crate::enumerate::tile_men::{Attacker, TileMen};

/// A way to castle, and the lanes in which none of the movers' own men prevents it.
pub struct Castle {
    mv: RawMove,
    walk: Bitboard,
    clear: Bitboard,
    lanes: LaneSet,
}

impl Castle {
    pub fn all_of(men: &TileMen) -> Vec<Castle> {
        let mut castles = Vec::new();
        for king in squares(men.kings.used & rank(0)) {
            for rook in squares(men.castling_rooks.used & !king.bit()) {
                let (walk, clear) = castling_path(king, rook);
                let at_home = men.kings.at(king) & men.castling_rooks.at(rook);
                let lanes = at_home & !men.occupied.on(clear);
                let mv = RawMove { from: king, to: rook, kind: MoveKind::Castle };
                castles.extend(lanes.any().then_some(Castle { mv, walk, clear, lanes }));
            }
        }
        castles
    }
}

pub struct OneRow<'a> {
    pub movers: &'a [Half],
    pub men: &'a TileMen,
    /// As the movers see them.
    pub them: Half,
    pub entry: Entry,
    /// The lanes in which the king is in check, or has a pinned man.
    pub at_risk: LaneSet,
}

impl OneRow<'_> {
    #[inline(always)]
    fn leapers_on(&self, square: Square) -> Bitboard {
        attacks::knight(square) & self.them.knights()
            | attacks::king(square) & self.them.kings()
            | beside(square.bit()) << 8 & self.them.pawns()
    }

    /// The sliders that would attack a square on an empty board.
    #[inline(always)]
    fn aligned_with(&self, square: Square) -> Bitboard {
        attacks::straights(square) & self.them.straight()
            | attacks::diagonals(square) & self.them.diagonal()
    }

    /// The lanes in which a square is attacked, once our man has `left` and has `arrived`.
    #[inline(always)]
    fn attacked(&self, square: Square, left: Bitboard, arrived: Bitboard) -> LaneSet {
        let them = &self.them;
        let mut lanes = LaneSet::ALL.when(self.leapers_on(square) & !arrived != 0);
        for slider in squares(self.aligned_with(square) & !arrived) {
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
        let mut doubtful = lanes & self.at_risk;
        while doubtful.any() {
            let king = self.movers[doubtful.lowest()].king();
            let with_king = self.men.kings.at(king);
            lanes &= !(with_king & self.attacked(king, from.bit(), to.bit()));
            doubtful &= !with_king;
        }
        lanes
    }

    #[inline(always)]
    fn add(&self, mv: RawMove, lanes: LaneSet, found: &mut ByAction) {
        if lanes.any() {
            found.list_for(Action::Move(mv), 1).push(Entry { lanes, ..self.entry });
        }
    }

    /// Adds the noisy moves that take nothing, and the captures en passant.
    #[inline(always)]
    pub fn add_rare_moves(&self, castles: &[Castle], found: &mut ByAction) {
        self.add_promotions(found);
        self.add_passing_steps(found);
        self.add_castling(castles, found);
        if self.them.passant_pawn() != 0 {
            self.add_passant_captures(found);
        }
    }

    /// The lanes in which an attacker can capture.
    #[inline(always)]
    pub fn legal_lanes(&self, attacker: &Attacker, to: Square) -> LaneSet {
        let lanes = (attacker.lanes & self.entry.lanes).when(attacker.gap & self.them.all() == 0);
        if attacker.role == Role::King && lanes.any() {
            return lanes & !self.attacked(to, attacker.from.bit(), to.bit());
        }
        self.safe(attacker.from, to, lanes)
    }

    #[inline(always)]
    fn add_promotions(&self, found: &mut ByAction) {
        for to in squares(self.men.pawns.used << 8 & rank(7) & !self.them.all()) {
            let from = to.back(8);
            let lanes = self.entry.lanes & self.men.pawns.at(from) & !self.men.occupied.at(to);
            let lanes = self.safe(from, to, lanes);
            for role in Role::PROMOTIONS {
                self.add(RawMove { from, to, kind: MoveKind::Promotion(role) }, lanes, found);
            }
        }
    }

    /// Double steps that end beside an enemy pawn.
    #[inline(always)]
    fn add_passing_steps(&self, found: &mut ByAction) {
        let free = !self.them.all();
        for to in squares(beside(self.them.pawns()) & rank(3) & free & free << 8) {
            let from = to.back(16);
            let blocked = self.men.occupied.at(to) | self.men.occupied.at(to.back(8));
            let lanes = self.safe(from, to, self.entry.lanes & self.men.pawns.at(from) & !blocked);
            if lanes.any() {
                let takeable = self.takeable(to);
                self.add(RawMove { from, to, kind: MoveKind::Passing }, lanes & takeable, found);
                self.add(RawMove::ordinary(from, to), lanes & !takeable, found);
            }
        }
    }

    /// The lanes in which a pawn that has just made a double step can be taken en passant.
    #[inline(always)]
    fn takeable(&self, pawn: Square) -> LaneSet {
        let king = self.them.king();
        let mut takeable = LaneSet::NONE;
        for capturer in squares(beside(pawn.bit()) & self.them.pawns()) {
            let blockers = self.them.all() ^ capturer.bit() | pawn.bit() >> 8;
            let mut exposed = LaneSet::NONE;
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
    fn add_castling(&self, castles: &[Castle], found: &mut ByAction) {
        for &Castle { mv, walk, clear, lanes } in castles {
            let mut lanes = lanes & self.entry.lanes;
            // In Chess960 a rook on b1 can be all that shields c1 from a1.
            let shields = (self.them.straight() & 1) << 1 & mv.to.bit();
            if !lanes.any() || clear & self.them.all() | shields != 0 {
                continue;
            }
            for square in squares(walk) {
                lanes &= !self.attacked(square, mv.from.bit(), 0);
            }
            self.add(mv, lanes, found);
        }
    }

    #[cold]
    fn add_passant_captures(&self, found: &mut ByAction) {
        let victim = self.them.passant_pawn();
        let to = Square::lowest(victim << 8);
        for from in squares(beside(victim) & self.men.pawns.used) {
            let mut lanes = LaneSet::NONE;
            for lane in self.entry.lanes.iter() {
                let position =
                    Position { us: self.movers[lane], them: self.them, turn: Color::White };
                lanes |=
                    LaneSet::of(lane).when(position.passant_capturers(victim) & from.bit() != 0);
            }
            self.add(RawMove { from, to, kind: MoveKind::EnPassant }, lanes, found);
        }
    }
}
