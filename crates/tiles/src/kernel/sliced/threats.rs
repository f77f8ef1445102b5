//! Checks and pins against the waiting king, and what they leave of the other men's moves.

use base::simd::{Simd, Vector};
use chess::bitboard::{Bitboard, beside, rank, several, squares};
use chess::{RawMove, Slide, Square, attacks};

use super::board::{Board, count_pawn_move};
use super::men::Kind;
use super::ours::{Movers, Ours};
use super::tally::Tally;

struct Pin<V> {
    lanes: V,
    square: Square,
    /// From the king, through the pinned man.
    line: Bitboard,
}

/// The threats along some of the lines from the king.
pub struct Threats<V> {
    pins: Vec<Pin<V>>,
    checkers: Vec<(Square, V)>,
}

/// Our pawns and knights that attack the king. Only the man that has just moved can.
#[inline(always)]
pub fn checking_leapers<M: Copy>(king: Square, ours: &Ours<M>) -> Bitboard {
    attacks::knight(king) & ours.squares(Kind::Knight)
        | beside(king.bit()) >> 8 & ours.squares(Kind::Pawn)
}

impl<V: Vector> Threats<V> {
    pub fn new() -> Threats<V> {
        Threats { pins: Vec::new(), checkers: Vec::new() }
    }

    pub fn has_check(&self) -> bool {
        !self.checkers.is_empty()
    }

    pub fn has_pin(&self) -> bool {
        !self.pins.is_empty()
    }

    /// The lanes in which a man on one of some squares gives check.
    #[inline(always)]
    pub fn checks_from<S: Simd<Vector = V>>(&self, set: Bitboard, board: &Board<S>) -> V {
        let mut checks = board.simd.splat(0);
        for &(checker, lanes) in &self.checkers {
            if set & checker.bit() != 0 {
                checks |= lanes;
            }
        }
        checks
    }

    /// Finds the threats in `lanes`, and returns those of them in which there is no check.
    #[inline(always)]
    pub fn find<S: Simd<Vector = V>, M: Movers<V>>(
        &mut self,
        lines: Bitboard,
        ours: &Ours<M>,
        board: &Board<S>,
        lanes: V,
    ) -> V {
        let king = board.king;
        self.pins.clear();
        self.checkers.clear();
        let mut unchecked = lanes;
        for checker in squares(checking_leapers(king, ours)) {
            self.checkers.push((checker, lanes));
            unchecked = board.simd.splat(0);
        }
        for slider in squares(ours.sliders_aligned_with(king) & lines) {
            let gap = attacks::between(king, slider);
            if gap & ours.always != 0 || several(gap & board.men.always) {
                continue;
            }
            let mut open = ours.without_any(gap, ours.with_slider(slider, king, lanes));
            let mut one_between = board.simd.splat(0);
            let between = gap & board.men.squares(Kind::Any);
            for square in squares(between) {
                let occupied = board.occupied(square);
                one_between = one_between & !occupied | open & occupied;
                open &= !occupied;
            }
            if open.any() {
                self.checkers.push((slider, open));
                unchecked &= !open;
            }
            for square in squares(between) {
                let lanes = one_between & board.occupied(square);
                if lanes.any() {
                    self.pins.push(Pin { lanes, square, line: attacks::toward(king, slider) });
                }
            }
        }
        unchecked
    }

    /// For each square, the lines of the pins whose men's moves may depend on what stands there.
    #[inline(always)]
    pub fn list_dependent<S: Simd<Vector = V>, M: Copy>(
        &self,
        ours: &Ours<M>,
        board: &Board<S>,
        dependent: &mut [Bitboard; 64],
    ) {
        *dependent = [0; 64];
        for &Pin { square, line, .. } in &self.pins {
            let may_be =
                |kind: Kind| (board.men.squares(kind) >> square.index() & 1).wrapping_neg();
            let ahead = square.bit() >> 8;
            let blockers = board.blockers(ours);
            let reach = may_be(Kind::Pawn) & (beside(ahead) | ahead | ahead >> 8)
                | may_be(Kind::Knight) & attacks::knight(square) & board.men.squares(Kind::Any)
                | may_be(Kind::Straight) & attacks::rook(square, blockers)
                | may_be(Kind::Diagonal) & attacks::bishop(square, blockers);
            for felt in squares(reach) {
                dependent[felt.index()] |= line;
            }
        }
    }

    /// Counts the moves that the pins on some lines forbid.
    #[inline(always)]
    pub fn count_pinned_moves<S: Simd<Vector = V>, M: Movers<V>>(
        &self,
        lines: Bitboard,
        ours: &Ours<M>,
        board: &Board<S>,
        lanes: V,
        moves: &mut impl Tally<S::Vector>,
    ) {
        for pin in &self.pins {
            if pin.line & lines != 0 {
                let lanes = lanes & pin.lanes;
                if lanes.any() {
                    board.count_moves(pin.square, !pin.line, ours, lanes, moves);
                }
            }
        }
    }

    /// Takes in the pins of other threats that lie off some lines.
    #[inline(always)]
    pub fn keep_pins_of(&mut self, earlier: &Threats<V>, lines: Bitboard) {
        for pin in &earlier.pins {
            if pin.line & lines == 0 {
                self.pins.push(Pin { ..*pin });
            }
        }
    }

    /// Counts the moves by which other men block or take a lone checker.
    #[inline(always)]
    pub fn count_evasions<S: Simd<Vector = V>, M: Movers<V>>(
        &self,
        ours: &Ours<M>,
        board: &Board<S>,
        moves: &mut impl Tally<S::Vector>,
    ) {
        let pawns = board.men.squares(Kind::Pawn) & !ours.always;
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
            for from in squares(board.pawns_attacking(checker) & pawns) {
                count_pawn_move(checker, self.unpinned(Kind::Pawn, from, board, lanes), moves);
            }
            for from in squares(gap << 8 & pawns) {
                count_pawn_move(from.back(8), self.unpinned(Kind::Pawn, from, board, lanes), moves);
            }
            for from in squares(((gap & rank(4)) << 8 & !ours.always) << 8 & pawns) {
                let at_home = self.unpinned(Kind::Pawn, from, board, lanes);
                moves.add(board.where_free(from.back(8), ours, at_home));
            }
        }
    }

    #[inline(always)]
    fn count_piece_moves_to<S: Simd<Vector = V>, M: Movers<V>>(
        &self,
        to: Square,
        ours: &Ours<M>,
        board: &Board<S>,
        lanes: V,
        moves: &mut impl Tally<S::Vector>,
    ) {
        for from in squares(board.knights_attacking(to) & !ours.always) {
            moves.add(self.unpinned(Kind::Knight, from, board, lanes));
        }
        for slide in Slide::BOTH {
            let sliders = board.men.squares(slide.into()) & !ours.always;
            for from in squares(slide.attacks(to, board.blockers(ours)) & sliders) {
                let free = self.unpinned(slide.into(), from, board, lanes);
                moves.add(board.where_empty(attacks::between(from, to), ours, free));
            }
        }
    }

    /// Those of `lanes` that have such a man on a square, and no pin on it. A pinned man never
    /// answers a check, since two lines from the king meet only at the king.
    #[inline(always)]
    fn unpinned<S: Simd<Vector = V>>(
        &self,
        kind: Kind,
        square: Square,
        board: &Board<S>,
        lanes: V,
    ) -> V {
        let mut lanes = lanes & board.men.at(kind, square);
        for pin in &self.pins {
            if pin.square == square {
                lanes &= !pin.lanes;
            }
        }
        lanes
    }
}

/// Counts the en passant captures that answer a double step. `ours` are the men before it.
#[inline(always)]
pub fn count_passant<S: Simd, M: Movers<S::Vector>>(
    step: RawMove,
    ours: &Ours<M>,
    board: &Board<S>,
    lanes: S::Vector,
    moves: &mut impl Tally<S::Vector>,
) {
    // The pawn that stepped is gone, and the one that took it stands behind.
    let others = ours.lifting(step.from.bit());
    let blockers = others.always | step.to.bit() >> 8;
    for from in squares(beside(step.to.bit()) & board.men.squares(Kind::Pawn)) {
        let mut lanes = lanes & board.men.at(Kind::Pawn, from);
        for slider in squares(others.sliders_aligned_with(board.king)) {
            let gap = attacks::between(board.king, slider) & !from.bit();
            if gap & blockers == 0 {
                let sliders = others.with_slider(slider, board.king, lanes);
                lanes &= !board.where_empty(gap, &others, sliders);
            }
        }
        moves.add(lanes);
    }
}
