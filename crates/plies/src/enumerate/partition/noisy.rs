//! The moves that merging cannot make for itself: captures, which change the mover, and the rare
//! moves. They are found for a tile of movers at once, against one waiting half.

use chess::bitboard::{Bitboard, beside, rank, squares};
use chess::legal::castling_path;
use chess::{Color, Half, MoveKind, Position, RawMove, Role, Slide, Square, attacks};
use tiles::{LaneSet, TILE_LANES};

use crate::enumerate::tile_men::{Attacker, Facing, TileMen};

/// Moves that make one new mover of a waiting half, with at most one of them in each lane.
#[derive(Clone, Copy)]
pub enum Action {
    /// It is `Passing` only where en passant can answer it.
    Move(RawMove),
    /// The captures on a square by one tier of the officers that attack it.
    Captures { on: Square, tier: u8 },
}

impl Action {
    pub const CODES: usize = 9 << 12;

    /// A number that no other action has.
    #[inline(always)]
    pub fn code(self) -> usize {
        let (kind, square, detail) = match self {
            Action::Captures { on, tier } => (8, on, tier.into()),
            Action::Move(RawMove { from, to, kind }) => {
                let kind = match kind {
                    MoveKind::Ordinary => 0,
                    MoveKind::Passing => 1,
                    MoveKind::EnPassant => 2,
                    MoveKind::Castle => 3,
                    MoveKind::Promotion(role) => 3 + role as usize,
                };
                (kind, to, from.index())
            }
        };
        kind << 12 | detail << 6 | square.index()
    }

    /// The square on which it takes whatever stands there.
    #[inline(always)]
    pub fn victim(self) -> Bitboard {
        match self {
            Action::Captures { on, .. } => on.bit(),
            Action::Move(mv) if mv.kind == MoveKind::EnPassant => mv.to.bit() >> 8,
            Action::Move(mv) => mv.to.bit(),
        }
    }
}

pub struct NoisyMoves {
    movers: Vec<Half>,
    men: TileMen,
    /// The squares on which a capture is possible at all.
    reach: Bitboard,
}

impl NoisyMoves {
    pub fn new() -> NoisyMoves {
        NoisyMoves { movers: Vec::new(), men: TileMen::new(Facing::Up), reach: 0 }
    }

    pub fn movers(&self) -> &[Half] {
        &self.movers
    }

    pub fn reach(&self) -> Bitboard {
        self.reach
    }

    pub fn set_movers(&mut self, movers: impl Iterator<Item = Half>) {
        self.movers.clear();
        self.movers.extend(movers);
        self.men.load(&self.movers);
        self.reach = self.men.reach(&self.movers);
    }

    /// Works out the opponents that the movers of some lanes become by an action.
    #[inline(always)]
    pub fn play(&self, action: Action, lanes: LaneSet, opponents: &mut [Half; TILE_LANES]) {
        let mut play = |mv: RawMove, lanes: LaneSet| {
            let marks = if mv.kind == MoveKind::Passing { mv.to.bit() } else { 0 };
            for lane in lanes.iter() {
                opponents[lane] = self.movers[lane].after(mv).with_marks(marks);
            }
        };
        match action {
            Action::Move(mv) => play(mv, lanes),
            Action::Captures { on, tier } => {
                for attacker in self.men.attackers(on) {
                    if attacker.tier == tier {
                        play(RawMove::ordinary(attacker.from, on), attacker.lanes & lanes);
                    }
                }
            }
        }
    }

    /// Visits the actions with those of `lanes` in which they are legal. `them` is as the movers
    /// see it. Captures are looked for only on the squares of `victims`.
    #[inline(always)]
    pub fn find(
        &mut self,
        them: &Half,
        victims: Bitboard,
        lanes: LaneSet,
        visit: impl FnMut(Action, LaneSet),
    ) {
        let victims = victims & them.all() & self.reach;
        self.men.prepare(victims);
        let mut row = RowMoves {
            movers: &self.movers,
            men: &self.men,
            them,
            lanes,
            at_risk: LaneSet::NONE,
            visit,
        };
        row.find_risks();
        row.add_captures(victims);
        row.add_promotions();
        row.add_passing_steps();
        row.add_castling();
        if them.passant_pawn() != 0 {
            row.add_passant_captures();
        }
    }
}

struct RowMoves<'a, V> {
    movers: &'a [Half],
    men: &'a TileMen,
    them: &'a Half,
    lanes: LaneSet,
    /// The lanes in which the king is in check, or has a pinned man.
    at_risk: LaneSet,
    visit: V,
}

impl<V: FnMut(Action, LaneSet)> RowMoves<'_, V> {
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

    #[inline(always)]
    fn find_risks(&mut self) {
        for king in squares(self.men.kings.used) {
            let mut at_risk = LaneSet::ALL.when(self.leapers_on(king) != 0);
            for slider in squares(self.aligned_with(king)) {
                let gap = attacks::between(king, slider);
                if gap & self.them.all() == 0 {
                    at_risk |= !self.men.occupied.on_several(gap);
                }
            }
            self.at_risk |= at_risk & self.men.kings.at(king);
        }
    }

    /// The lanes in which a square is attacked, once our man has `left` and has `arrived`.
    #[inline(always)]
    fn attacked(&self, square: Square, left: Bitboard, arrived: Bitboard) -> LaneSet {
        let them = self.them;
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
    fn add(&mut self, mv: RawMove, lanes: LaneSet) {
        if lanes.any() {
            (self.visit)(Action::Move(mv), lanes);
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
            let is_near_king = attacks::king(to) & self.men.kings.used != 0;
            let mut rest = self.men.attackers(to);
            while let Some(first) = rest.first().filter(|first| first.role != Role::Pawn) {
                let mut lanes = LaneSet::NONE;
                let mut len = 0;
                for attacker in rest.iter().take_while(|it| it.tier == first.tier) {
                    lanes |= self.open_lanes(attacker);
                    len += 1;
                }
                if is_near_king | ((lanes & self.at_risk).any()) {
                    lanes = rest[..len]
                        .iter()
                        .fold(LaneSet::NONE, |lanes, it| lanes | self.legal_lanes(it, to));
                }
                if lanes.any() {
                    (self.visit)(Action::Captures { on: to, tier: first.tier }, lanes);
                }
                rest = &rest[len..];
            }
            // A pawn changes its signature, so its capture is an action of its own.
            for pawn in rest {
                let lanes = self.legal_lanes(pawn, to);
                if to.rank() == 7 {
                    self.add_each_promotion(pawn.from, to, lanes);
                } else {
                    self.add(RawMove::ordinary(pawn.from, to), lanes);
                }
            }
        }
    }

    /// The lanes in which no enemy stands in an attacker's way.
    #[inline(always)]
    fn open_lanes(&self, attacker: &Attacker) -> LaneSet {
        (attacker.lanes & self.lanes).when(attacker.gap & self.them.all() == 0)
    }

    #[inline(always)]
    fn legal_lanes(&self, attacker: &Attacker, to: Square) -> LaneSet {
        let lanes = self.open_lanes(attacker);
        if attacker.role == Role::King && lanes.any() {
            return lanes & !self.attacked(to, attacker.from.bit(), to.bit());
        }
        self.safe(attacker.from, to, lanes)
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
            if lanes.any() {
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
    fn add_castling(&mut self) {
        for king in squares(self.men.kings.used & rank(0)) {
            for rook in squares(self.men.castling_rooks.used & !king.bit()) {
                let (walk, clear) = castling_path(king, rook);
                let at_home = self.men.kings.at(king) & self.men.castling_rooks.at(rook);
                let mut lanes = self.lanes & at_home & !self.men.occupied.on(clear);
                // In Chess960 a rook on b1 can be all that shields c1 from a1.
                let shields = (self.them.straight() & 1) << 1 & rook.bit();
                if !lanes.any() || clear & self.them.all() | shields != 0 {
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
    fn add_passant_captures(&mut self) {
        let victim = self.them.passant_pawn();
        let to = Square::lowest(victim << 8);
        for from in squares(beside(victim) & self.men.pawns.used) {
            let mut lanes = LaneSet::NONE;
            for lane in self.lanes.iter() {
                let position =
                    Position { us: self.movers[lane], them: *self.them, turn: Color::White };
                lanes |=
                    LaneSet::of(lane).when(position.passant_capturers(victim) & from.bit() != 0);
            }
            self.add(RawMove { from, to, kind: MoveKind::EnPassant }, lanes);
        }
    }
}
