//! The mover's moves, each with the lanes in which it is legal. En passant is left out.

use base::simd::{Simd, Vector};
use chess::bitboard::{Bitboard, beside, rank, squares};
use chess::legal::castling_path;
use chess::{Direction, MoveKind, RawMove, Role, Slide, Square, attacks};

use super::board::Board;
use super::men::Kind;
use super::ours::{Movers, Ours};

#[derive(Clone, Copy)]
pub struct LaneMove<V> {
    pub lanes: V,
    pub mv: RawMove,
    /// Of the man once it has moved.
    pub role: Role,
    /// None for a knight's move or castling.
    pub direction: Option<Direction>,
}

pub struct Generator<S: Simd> {
    simd: S,
    /// The first `found` are the moves.
    room: Vec<LaneMove<S::Vector>>,
    found: usize,
    /// For each man that gives check in some lanes: the squares that answer it, and those lanes.
    checks: Vec<(Bitboard, S::Vector)>,
    /// Our men that are pinned in some lanes, the direction from the king, and those lanes.
    pins: Vec<(Square, Direction, S::Vector)>,
    pinned: Bitboard,
    unchecked: S::Vector,
    /// The squares that answer a check in some lane. For each of them, the lanes in which the king
    /// is safe once another man has moved there.
    answers: Bitboard,
    allowed: [S::Vector; 64],
}

impl<S: Simd> Generator<S> {
    pub fn new(simd: S) -> Self {
        let zero = simd.splat(0);
        Generator {
            simd,
            room: Vec::new(),
            found: 0,
            checks: Vec::new(),
            pins: Vec::new(),
            pinned: 0,
            unchecked: zero,
            answers: 0,
            allowed: [zero; 64],
        }
    }

    #[inline(always)]
    pub fn generate<M: Movers<S::Vector>>(
        &mut self,
        ours: &Ours<M>,
        board: &Board<S>,
    ) -> &mut [LaneMove<S::Vector>] {
        self.found = 0;
        self.checks.clear();
        self.pins.clear();
        self.pinned = 0;
        for king in squares(ours.squares(Kind::King)) {
            self.find_threats(king, ours, board);
        }
        self.find_answers_to_checks();
        self.add_pawn_moves(ours, board);
        self.add_knight_moves(ours, board);
        self.add_slider_moves(ours, board);
        for king in squares(ours.squares(Kind::King)) {
            self.add_king_moves(king, ours, board);
        }
        &mut self.room[..self.found]
    }

    #[inline(always)]
    fn find_threats<M: Movers<S::Vector>>(
        &mut self,
        king: Square,
        ours: &Ours<M>,
        board: &Board<S>,
    ) {
        let here = ours.with(Kind::King, king, board.lanes);
        for from in squares(board.knights_attacking(king)) {
            self.checks.push((from.bit(), here & board.men.at(Kind::Knight, from)));
        }
        for from in squares(board.pawns_attacking(king)) {
            self.checks.push((from.bit(), here & board.men.at(Kind::Pawn, from)));
        }
        for direction in Direction::ALL {
            let kind = direction.slide().into();
            if direction.to_edge(king) & board.men.squares(kind) == 0 {
                continue;
            }
            let ray = direction.ray(king, board.blockers(ours));
            let inward = direction.opposite();
            if board.is_reached(king, inward) {
                for from in squares(ray & board.men.squares(kind)) {
                    let gap = attacks::between(king, from);
                    let lanes = board.where_empty(gap, ours, here & board.men.at(kind, from));
                    self.checks.push((gap | from.bit(), lanes));
                }
            }
            for shield in squares(ray & ours.squares(Kind::Any)) {
                if board.is_reached(shield, inward) {
                    let attacked =
                        ours.with(Kind::Any, shield, here & board.incoming(shield, inward));
                    let lanes = board.where_empty(attacks::between(king, shield), ours, attacked);
                    self.pins.push((shield, direction, lanes));
                    self.pinned |= shield.bit();
                }
            }
        }
    }

    #[inline(always)]
    fn find_answers_to_checks(&mut self) {
        let mut checked = self.simd.splat(0);
        let mut double_check = checked;
        self.answers = 0;
        for &(answers, lanes) in &self.checks {
            double_check |= checked & lanes;
            checked |= lanes;
            self.answers |= answers;
        }
        self.unchecked = !checked;
        for to in squares(self.answers) {
            self.allowed[to.index()] = !checked;
        }
        for &(answers, lanes) in &self.checks {
            for to in squares(answers) {
                self.allowed[to.index()] |= lanes & !double_check;
            }
        }
    }

    /// Those of `lanes` in which no pin keeps the man on `from` from moving in a direction.
    #[inline(always)]
    fn unpinned(
        &self,
        from: Square,
        direction: Option<Direction>,
        mut lanes: S::Vector,
    ) -> S::Vector {
        if self.pinned & from.bit() != 0 {
            for (pinned, line, pin) in &self.pins {
                if *pinned == from && direction != Some(*line) && direction != Some(line.opposite())
                {
                    lanes &= !*pin;
                }
            }
        }
        lanes
    }

    /// Keeps a move if any lane has it. A branch on that would often be mispredicted.
    #[inline(always)]
    fn add(&mut self, legal: LaneMove<S::Vector>) {
        match self.room.get_mut(self.found) {
            Some(place) => *place = legal,
            None => self.room.push(legal),
        }
        self.found += usize::from(legal.lanes.any());
    }

    /// Adds a move by a man other than the king, in the lanes where it leaves no check standing.
    #[inline(always)]
    fn add_if_safe(&mut self, unpinned: LaneMove<S::Vector>) {
        let to = unpinned.mv.to;
        let safe =
            if self.answers & to.bit() != 0 { &self.allowed[to.index()] } else { &self.unchecked };
        self.add(LaneMove { lanes: unpinned.lanes & *safe, ..unpinned });
    }

    #[inline(always)]
    fn add_pawn_move(&mut self, from: Square, direction: Direction, lanes: S::Vector) {
        let to = direction.next(from);
        let direction = Some(direction);
        if to.rank() < 7 {
            let mv = RawMove::ordinary(from, to);
            return self.add_if_safe(LaneMove { lanes, mv, role: Role::Pawn, direction });
        }
        for role in Role::PROMOTIONS {
            let mv = RawMove { from, to, kind: MoveKind::Promotion(role) };
            self.add_if_safe(LaneMove { lanes, mv, role, direction });
        }
    }

    #[inline(always)]
    fn add_pawn_moves<M: Movers<S::Vector>>(&mut self, ours: &Ours<M>, board: &Board<S>) {
        let free = !board.blockers(ours);
        for from in squares(ours.squares(Kind::Pawn)) {
            let pawns = ours.with(Kind::Pawn, from, board.lanes);
            for to in squares(beside(from.bit()) << 8 & board.men.squares(Kind::Any)) {
                let eastward = to.file() > from.file();
                let direction = if eastward { Direction::NorthEast } else { Direction::NorthWest };
                let lanes = self.unpinned(from, Some(direction), pawns & board.occupied(to));
                self.add_pawn_move(from, direction, lanes);
            }
            let single = from.bit() << 8 & free;
            if single == 0 {
                continue;
            }
            let direction = Some(Direction::North);
            let lanes =
                self.unpinned(from, direction, board.where_free(from.ahead(8), ours, pawns));
            self.add_pawn_move(from, Direction::North, lanes);
            if (single & rank(2)) << 8 & free != 0 {
                let mv = RawMove { from, to: from.ahead(16), kind: MoveKind::Passing };
                let lanes = board.where_free(mv.to, ours, lanes);
                self.add_if_safe(LaneMove { lanes, mv, role: Role::Pawn, direction });
            }
        }
    }

    #[inline(always)]
    fn add_knight_moves<M: Movers<S::Vector>>(&mut self, ours: &Ours<M>, board: &Board<S>) {
        for from in squares(ours.squares(Kind::Knight)) {
            let knights = self.unpinned(from, None, ours.with(Kind::Knight, from, board.lanes));
            for to in squares(attacks::knight(from) & !ours.always) {
                let lanes = ours.without(to, knights);
                let mv = RawMove::ordinary(from, to);
                self.add_if_safe(LaneMove { lanes, mv, role: Role::Knight, direction: None });
            }
        }
    }

    #[inline(always)]
    fn add_slider_moves<M: Movers<S::Vector>>(&mut self, ours: &Ours<M>, board: &Board<S>) {
        for (slide, other, role) in [
            (Slide::Straight, Kind::Diagonal, Role::Rook),
            (Slide::Diagonal, Kind::Straight, Role::Bishop),
        ] {
            for from in squares(ours.squares(slide.into())) {
                let sliders = ours.with(slide.into(), from, board.lanes);
                let may_be_queen = ours.squares(other) & from.bit() != 0;
                let queens =
                    if may_be_queen { ours.with(other, from, sliders) } else { self.simd.splat(0) };
                for (role, lanes) in [(Role::Queen, queens), (role, sliders ^ queens)] {
                    if lanes.any() {
                        self.add_slides(from, role, slide, ours, board, lanes);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn add_slides<M: Movers<S::Vector>>(
        &mut self,
        from: Square,
        role: Role,
        slide: Slide,
        ours: &Ours<M>,
        board: &Board<S>,
        sliders: S::Vector,
    ) {
        let reach = slide.attacks(from, board.blockers(ours)) & !ours.always;
        for direction in slide.directions() {
            let mut lanes = self.unpinned(from, Some(direction), sliders);
            let mut to = from;
            for _ in 0..(reach & direction.to_edge(from)).count_ones() {
                to = direction.next(to);
                lanes = ours.without(to, lanes);
                let mv = RawMove::ordinary(from, to);
                self.add_if_safe(LaneMove { lanes, mv, role, direction: Some(direction) });
                lanes &= !board.occupied(to);
            }
        }
    }

    #[inline(always)]
    fn add_king_moves<M: Movers<S::Vector>>(
        &mut self,
        king: Square,
        ours: &Ours<M>,
        board: &Board<S>,
    ) {
        let role = Role::King;
        let here = ours.with(Kind::King, king, board.lanes);
        let near_their_king = attacks::king(board.king);
        let steps = attacks::king(king) & !ours.always & !near_their_king;
        for direction in Direction::ALL {
            for to in squares(direction.to_edge(king) & steps) {
                let mut lanes = ours.without(to, here & !board.attacked(to));
                // The king cannot hide behind himself.
                if board.is_reached(king, direction) {
                    lanes &= !board.incoming(king, direction);
                }
                let mv = RawMove::ordinary(king, to);
                self.add(LaneMove { lanes, mv, role, direction: Some(direction) });
            }
        }
        let rooks = if king.rank() == 0 { ours.squares(Kind::Marked) & !king.bit() } else { 0 };
        for rook in squares(rooks) {
            let (walk, clear) = castling_path(king, rook);
            if clear & ours.always | walk & near_their_king != 0 {
                continue;
            }
            let entitled = ours.with(Kind::Marked, rook, here & self.unchecked);
            let mut lanes = board.where_empty(clear, ours, entitled);
            for square in squares(walk) {
                lanes &= !board.attacked(square);
            }
            // In Chess960 a rook on b1 can be all that shields c1 from a1.
            if rook.file() == 1 && rook < king {
                lanes &= !board.men.at(Kind::Straight, Square::at(0, 0));
            }
            let mv = RawMove { from: king, to: rook, kind: MoveKind::Castle };
            self.add(LaneMove { lanes, mv, role, direction: None });
        }
    }
}
