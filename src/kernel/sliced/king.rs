//! The waiting king's part in the replies: his steps and castling, pins, and answers to checks.

use super::board::{Board, count_pawn_move};
use super::tally::LaneTally;
use crate::chess::bitboard::{Bitboard, beside, rank, squares};
use crate::chess::legal::castling_path;
use crate::chess::{Color, Half, MoveKind, RawMove, Slide, Square, attacks};
use crate::simd::{Simd, Vector};

/// The squares that the waiting king walks to castle with a rook, and those that must be empty.
#[inline(always)]
fn castling_squares(king: Square, rook: Square) -> (Bitboard, Bitboard) {
    let (walk, clear) = castling_path(king.seen_by(Color::Black), rook.seen_by(Color::Black));
    (walk.swap_bytes(), clear.swap_bytes())
}

/// The rooks that may castle in some lane.
#[inline(always)]
fn castling_rooks<S: Simd>(board: &Board<S>) -> Bitboard {
    if board.king.rank() == 7 { board.marked.used & rank(7) } else { 0 }
}

/// Tells which moves may change anything for the waiting king, in any lane.
pub struct Disturbance {
    /// Our men all of whose moves may.
    men: Bitboard,
    /// By origin: the squares on which a move may.
    destinations: [Bitboard; 64],
}

impl Disturbance {
    #[inline(always)]
    pub fn new<S: Simd>(us: &Half, board: &Board<S>) -> Disturbance {
        let king = board.king;
        // The zone: every square whose being attacked matters to the king.
        let mut zone = king.bit() | attacks::king(king) & !board.always;
        // The squares whose being occupied by us matters.
        let mut sensitive = king.bit() | attacks::king(king);
        for rook in squares(castling_rooks(board)) {
            let (walk, clear) = castling_squares(king, rook);
            if clear & board.always == 0 {
                zone |= walk;
                sensitive |= clear | rook.bit() | Square::at(0, 7).bit();
            }
        }

        let mut slider_threats = [0; 2];
        for square in squares(zone) {
            // On the king's own lines his men are no blockers, since they may be pinned.
            let blockers = if square == king { us.all() } else { us.all() | board.always };
            for slide in Slide::BOTH {
                slider_threats[slide as usize] |= slide.attacks(square, blockers);
                for slider in squares(slide.lines(square) & slide.men(us)) {
                    let gap = attacks::between(square, slider);
                    match (gap & blockers).count_ones() {
                        0 => sensitive |= gap,
                        1 => sensitive |= gap & us.all(),
                        _ => {}
                    }
                }
            }
        }

        let row = zone | beside(zone);
        let mut found = Disturbance { men: us.all() & sensitive, destinations: [sensitive; 64] };
        for (men, threats) in [
            (us.pawns(), beside(zone) >> 8),
            (us.knights(), attacks::knights(zone)),
            (us.kings(), row | row << 8 | row >> 8),
            (us.straight(), slider_threats[Slide::Straight as usize]),
            (us.diagonal(), slider_threats[Slide::Diagonal as usize]),
        ] {
            found.men |= men & threats;
            for from in squares(men) {
                found.destinations[from.index()] |= threats;
            }
        }
        found
    }

    #[inline(always)]
    pub fn includes(&self, mv: RawMove) -> bool {
        let touches = self.men & mv.from.bit() | self.destinations[mv.from.index()] & mv.to.bit();
        touches != 0 || !matches!(mv.kind, MoveKind::Ordinary | MoveKind::Passing)
    }
}

struct Pin<V> {
    lanes: V,
    square: Square,
    /// From the king, through the pinned man.
    line: Bitboard,
}

/// The checks and pins against the waiting king, with the mover's men on given squares.
pub struct Threats<V> {
    pins: Vec<Pin<V>>,
    checkers: Vec<(Square, V)>,
    /// What our pawns, knights and king attack.
    leaper_attacks: Bitboard,
}

impl<V: Vector> Threats<V> {
    pub fn new() -> Threats<V> {
        Threats { pins: Vec::new(), checkers: Vec::new(), leaper_attacks: 0 }
    }

    /// Finds the threats in `lanes`, and returns those of them in which there is no check.
    #[inline(always)]
    pub fn find<S: Simd<Vector = V>>(&mut self, us: &Half, board: &Board<S>, lanes: V) -> V {
        let king = board.king;
        self.pins.clear();
        self.checkers.clear();
        self.leaper_attacks =
            beside(us.pawns()) << 8 | attacks::knights(us.knights()) | attacks::king(us.king());
        let mut unchecked = lanes;
        let leapers = attacks::knight(king) & us.knights() | beside(king.bit()) >> 8 & us.pawns();
        for checker in squares(leapers) {
            self.checkers.push((checker, lanes));
            unchecked &= !lanes;
        }
        let aligned =
            attacks::straights(king) & us.straight() | attacks::diagonals(king) & us.diagonal();
        for slider in squares(aligned) {
            let gap = attacks::between(king, slider);
            if gap & us.all() != 0 {
                continue;
            }
            let mut open = lanes;
            let mut one_between = board.simd.splat(0);
            for square in squares(gap & board.occupied.used) {
                let occupied = board.occupied.at(square);
                one_between = one_between & !occupied | open & occupied;
                open &= !occupied;
            }
            if open.any() {
                self.checkers.push((slider, open));
                unchecked &= !open;
            }
            for square in squares(gap & board.occupied.used) {
                let lanes = one_between & board.occupied.at(square);
                if lanes.any() {
                    self.pins.push(Pin { lanes, square, line: attacks::toward(king, slider) });
                }
            }
        }
        unchecked
    }

    /// Counts the king's steps in `lanes`, and his castling in those that are `unchecked`.
    #[inline(always)]
    pub fn count_king_moves<S: Simd<Vector = V>>(
        &self,
        us: &Half,
        board: &Board<S>,
        [lanes, unchecked]: [V; 2],
        moves: &mut LaneTally<S>,
    ) {
        let king = board.king;
        for to in squares(attacks::king(king) & !board.always & !self.leaper_attacks) {
            moves.add(unattacked(us, board, to, lanes & !board.occupied.at(to)));
        }
        for rook in squares(castling_rooks(board) & !us.all()) {
            let (walk, clear) = castling_squares(king, rook);
            // In Chess960 a rook on b8 can be all that shields c8 from a8.
            let shields = (us.straight() & Square::at(0, 7).bit()) << 1 & rook.bit();
            if clear & (us.all() | board.always) | walk & self.leaper_attacks | shields != 0 {
                continue;
            }
            let mut lanes = board.where_empty(clear, unchecked & board.marked.at(rook));
            for square in squares(walk & !king.bit()) {
                lanes = unattacked(us, board, square, lanes);
            }
            moves.add(lanes);
        }
    }

    /// Counts the moves that pins forbid.
    #[inline(always)]
    pub fn count_pinned_moves<S: Simd<Vector = V>>(
        &self,
        ours: Bitboard,
        board: &Board<S>,
        lanes: V,
        moves: &mut LaneTally<S>,
    ) {
        for pin in &self.pins {
            board.count_moves(pin.square, (ours, !pin.line), lanes & pin.lanes, moves);
        }
    }

    /// Counts the moves by which other men block or take a lone checker.
    #[inline(always)]
    pub fn count_evasions<S: Simd<Vector = V>>(
        &self,
        ours: Bitboard,
        board: &Board<S>,
        moves: &mut LaneTally<S>,
    ) {
        for &(checker, mut lanes) in &self.checkers {
            for &(other, double_check) in &self.checkers {
                if other != checker {
                    lanes &= !double_check;
                }
            }
            let gap = attacks::between(board.king, checker);
            for to in squares(gap | checker.bit()) {
                self.count_piece_moves_to(to, ours, board, lanes, moves);
            }
            for from in squares(board.pawns_attacking(checker) & !ours) {
                count_pawn_move(checker, self.unpinned(from, lanes & board.pawns.at(from)), moves);
            }
            for from in squares(gap << 8 & board.pawns.used & !ours) {
                let pawns = self.unpinned(from, lanes & board.pawns.at(from));
                count_pawn_move(from.back(8), pawns, moves);
            }
            for from in squares(((gap & rank(4)) << 8 & !ours) << 8 & board.pawns.used & !ours) {
                let pawns = self.unpinned(from, lanes & board.pawns.at(from));
                moves.add(pawns & !board.occupied.at(from.back(8)));
            }
        }
    }

    #[inline(always)]
    fn count_piece_moves_to<S: Simd<Vector = V>>(
        &self,
        to: Square,
        ours: Bitboard,
        board: &Board<S>,
        lanes: V,
        moves: &mut LaneTally<S>,
    ) {
        for from in squares(attacks::knight(to) & board.knights.used & !ours) {
            moves.add(self.unpinned(from, lanes & board.knights.at(from)));
        }
        for slide in Slide::BOTH {
            let sliders = board.sliders(slide);
            for from in squares(slide.attacks(to, ours | board.always) & sliders.used & !ours) {
                let open = board.where_empty(attacks::between(from, to), lanes & sliders.at(from));
                moves.add(self.unpinned(from, open));
            }
        }
    }

    /// A pinned man never answers a check, since two lines from the king meet only at the king.
    #[inline(always)]
    fn unpinned(&self, square: Square, mut lanes: V) -> V {
        for pin in &self.pins {
            if pin.square == square {
                lanes &= !pin.lanes;
            }
        }
        lanes
    }
}

/// Those of `lanes` in which none of our sliders attacks a square, even through the king.
#[inline(always)]
fn unattacked<S: Simd>(
    us: &Half,
    board: &Board<S>,
    square: Square,
    mut lanes: S::Vector,
) -> S::Vector {
    let aligned =
        attacks::straights(square) & us.straight() | attacks::diagonals(square) & us.diagonal();
    for slider in squares(aligned) {
        let gap = attacks::between(square, slider) & !board.king.bit();
        if gap & (us.all() | board.always) == 0 {
            lanes &= !board.where_empty(gap, lanes);
        }
    }
    lanes
}

/// Counts the en passant captures that answer a double step.
#[inline(always)]
pub fn count_passant<S: Simd>(
    us: &Half,
    board: &Board<S>,
    (step, lanes): (RawMove, S::Vector),
    moves: &mut LaneTally<S>,
) {
    let king = board.king;
    // The pawn that stepped is gone, and the one that took it stands behind.
    let blockers = us.all() ^ step.from.bit() | step.to.bit() >> 8;
    let sliders = attacks::rook(king, blockers) & us.straight()
        | attacks::bishop(king, blockers) & us.diagonal();
    for from in squares(beside(step.to.bit()) & board.pawns.used) {
        let mut lanes = lanes & board.pawns.at(from);
        for slider in squares(sliders) {
            lanes &= !board.where_empty(attacks::between(king, slider) & !from.bit(), lanes);
        }
        moves.add(lanes);
    }
}
