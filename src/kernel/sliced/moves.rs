//! The mover's moves, each with the lanes in which it is legal. En passant is left out.

use super::board::Board;
use crate::chess::bitboard::{Bitboard, beside, rank, squares};
use crate::chess::legal::castling_path;
use crate::chess::{Direction, Half, MoveKind, RawMove, Role, Slide, Square, attacks};
use crate::simd::{Simd, Vector};

#[derive(Clone, Copy)]
pub struct LaneMove<V> {
    pub lanes: V,
    pub mv: RawMove,
    /// None for a knight's move or castling.
    pub direction: Option<Direction>,
}

pub struct Generator<S: Simd> {
    simd: S,
    pub moves: Vec<LaneMove<S::Vector>>,
    /// The men that give check in some lane, and those lanes.
    checkers: Vec<(Square, S::Vector)>,
    /// Our men that are pinned in some lane, the direction from the king, and those lanes.
    pins: Vec<(Square, Direction, S::Vector)>,
    unchecked: S::Vector,
    /// By square: the lanes in which the king is safe once another man has moved there.
    allowed: [S::Vector; 64],
}

impl<S: Simd> Generator<S> {
    pub fn new(simd: S) -> Self {
        let zero = simd.splat(0);
        Generator {
            simd,
            moves: Vec::new(),
            checkers: Vec::new(),
            pins: Vec::new(),
            unchecked: zero,
            allowed: [zero; 64],
        }
    }

    #[inline(always)]
    pub fn generate(&mut self, us: &Half, board: &Board<S>) {
        self.moves.clear();
        self.find_threats(us, board);
        self.find_answers_to_checks(us.king());
        self.add_pawn_moves(us, board);
        self.add_piece_moves(us, board);
        self.add_king_moves(us, board);
    }

    #[inline(always)]
    fn find_threats(&mut self, us: &Half, board: &Board<S>) {
        let king = us.king();
        self.checkers.clear();
        self.pins.clear();
        for from in squares(attacks::knight(king) & board.knights.used) {
            self.checkers.push((from, board.knights.at(from)));
        }
        for from in squares(board.pawns_attacking(king)) {
            self.checkers.push((from, board.pawns.at(from)));
        }
        for direction in Direction::ALL {
            let ray = direction.ray(king, us.all());
            let sliders = board.sliders(direction.slide());
            if board.is_reached(king, direction.opposite()) {
                for from in squares(ray & sliders.used) {
                    let lanes = board.where_empty(attacks::between(king, from), sliders.at(from));
                    self.checkers.push((from, lanes));
                }
            }
            for shield in squares(ray & us.all()) {
                if board.is_reached(shield, direction.opposite()) {
                    let attacked = board.incoming(shield, direction.opposite());
                    self.pins.push((shield, direction, board.where_empty(ray, attacked)));
                }
            }
        }
    }

    #[inline(always)]
    fn find_answers_to_checks(&mut self, king: Square) {
        let mut checked = self.simd.splat(0);
        let mut double_check = checked;
        for &(_, lanes) in &self.checkers {
            double_check |= checked & lanes;
            checked |= lanes;
        }
        self.unchecked = !checked;
        self.allowed = [!checked; 64];
        for &(checker, lanes) in &self.checkers {
            for to in squares(attacks::between(king, checker) | checker.bit()) {
                self.allowed[to.index()] |= lanes & !double_check;
            }
        }
    }

    /// The lanes in which no pin keeps the man on `from` from moving in a direction.
    #[inline(always)]
    fn unpinned(&self, from: Square, direction: Option<Direction>) -> S::Vector {
        for &(pinned, line, lanes) in &self.pins {
            if pinned == from && direction != Some(line) && direction != Some(line.opposite()) {
                return !lanes;
            }
        }
        self.simd.splat(u64::MAX)
    }

    #[inline(always)]
    fn add(&mut self, mv: RawMove, direction: Option<Direction>, lanes: S::Vector) {
        if lanes.any() {
            self.moves.push(LaneMove { lanes, mv, direction });
        }
    }

    /// Adds a move by a man other than the king.
    #[inline(always)]
    fn add_if_safe(&mut self, mv: RawMove, direction: Option<Direction>, lanes: S::Vector) {
        self.add(mv, direction, lanes & self.allowed[mv.to.index()]);
    }

    #[inline(always)]
    fn add_pawn_move(&mut self, from: Square, direction: Direction, lanes: S::Vector) {
        let to = direction.next(from);
        if to.rank() < 7 {
            return self.add_if_safe(RawMove::ordinary(from, to), Some(direction), lanes);
        }
        for role in Role::PROMOTIONS {
            let mv = RawMove { from, to, kind: MoveKind::Promotion(role) };
            self.add_if_safe(mv, Some(direction), lanes);
        }
    }

    #[inline(always)]
    fn add_pawn_moves(&mut self, us: &Half, board: &Board<S>) {
        let free: Bitboard = !us.all();
        for from in squares(us.pawns()) {
            for to in squares(beside(from.bit()) << 8 & board.occupied.used) {
                let eastward = to.file() > from.file();
                let direction = if eastward { Direction::NorthEast } else { Direction::NorthWest };
                let lanes = self.unpinned(from, Some(direction)) & board.occupied.at(to);
                self.add_pawn_move(from, direction, lanes);
            }
            let single = from.bit() << 8 & free;
            if single == 0 {
                continue;
            }
            let north = Some(Direction::North);
            let lanes = self.unpinned(from, north) & !board.occupied.at(from.ahead(8));
            self.add_pawn_move(from, Direction::North, lanes);
            if (single & rank(2)) << 8 & free != 0 {
                let mv = RawMove { from, to: from.ahead(16), kind: MoveKind::Passing };
                self.add_if_safe(mv, north, lanes & !board.occupied.at(mv.to));
            }
        }
    }

    #[inline(always)]
    fn add_piece_moves(&mut self, us: &Half, board: &Board<S>) {
        for from in squares(us.knights()) {
            let lanes = self.unpinned(from, None);
            for to in squares(attacks::knight(from) & !us.all()) {
                self.add_if_safe(RawMove::ordinary(from, to), None, lanes);
            }
        }
        for slide in Slide::BOTH {
            for from in squares(slide.men(us)) {
                let reach = slide.attacks(from, us.all() | board.always) & !us.all();
                for direction in slide.directions() {
                    let mut lanes = self.unpinned(from, Some(direction));
                    let mut to = from;
                    for _ in 0..(reach & direction.to_edge(from)).count_ones() {
                        to = direction.next(to);
                        self.add_if_safe(RawMove::ordinary(from, to), Some(direction), lanes);
                        lanes &= !board.occupied.at(to);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn add_king_moves(&mut self, us: &Half, board: &Board<S>) {
        let king = us.king();
        for direction in Direction::ALL {
            for to in squares(direction.to_edge(king) & attacks::king(king) & !us.all()) {
                let mut lanes = !board.attacked(to);
                // The king cannot hide behind himself.
                if board.is_reached(king, direction) {
                    lanes &= !board.incoming(king, direction);
                }
                self.add(RawMove::ordinary(king, to), Some(direction), lanes);
            }
        }
        for rook in squares(us.castling_rooks()) {
            let (walk, clear) = castling_path(king, rook);
            if clear & us.all() != 0 {
                continue;
            }
            let mut lanes = board.where_empty(clear, self.unchecked);
            for square in squares(walk) {
                lanes &= !board.attacked(square);
            }
            // In Chess960 a rook on b1 can be all that shields c1 from a1.
            if rook.file() == 1 && rook < king {
                lanes &= !board.sliders(Slide::Straight).at(Square::at(0, 0));
            }
            self.add(RawMove { from: king, to: rook, kind: MoveKind::Castle }, None, lanes);
        }
    }
}
