//! Whether one move reaches the aim. Most of a search's time goes here.

use chess::bitboard::{BACK_RANKS, Bitboard, beside, rank, squares};
use chess::checks::Checks;
use chess::{Legal, MoveKind, Position, RawMove, Slide, Square, attacks};

use super::Aim;

impl Aim {
    /// Whether the attacker has reached it by the move that led to this position.
    #[inline(always)]
    pub(crate) fn is_reached(self, position: &Position) -> bool {
        match self {
            Aim::Mate | Aim::ExactMate => position.is_checkmate(),
            Aim::Stalemate => position.is_stalemate(),
            Aim::Selfmate | Aim::ExactSelfmate => must_mate(position),
            Aim::Reflexmate | Aim::SemiReflexmate => mates_at_once(position),
        }
    }

    /// Whether the side to move reaches it with one move.
    #[inline(always)]
    pub(crate) fn is_one_move_away(self, position: &Position) -> bool {
        if matches!(self, Aim::Mate | Aim::ExactMate) {
            return mates_at_once(position);
        }
        for mv in Legal::new(position).list() {
            if self.is_reached(&position.apply(mv)) {
                return true;
            }
        }
        false
    }

    /// Whether the attacker is to move and has to mate, as he can.
    #[inline(always)]
    pub(crate) fn compels_attacker(self, position: &Position) -> bool {
        self == Aim::Reflexmate && mates_at_once(position)
    }

    /// The same for the defender.
    #[inline(always)]
    pub(crate) fn compels_defender(self, position: &Position) -> bool {
        matches!(self, Aim::Reflexmate | Aim::SemiReflexmate) && mates_at_once(position)
    }

    /// The moves that the attacker may choose from.
    pub(crate) fn attacks(self, position: &Position) -> Vec<RawMove> {
        choices(position, self.compels_attacker(position))
    }

    pub(crate) fn defences(self, position: &Position) -> Vec<RawMove> {
        choices(position, self.compels_defender(position))
    }
}

fn choices(position: &Position, must_mate: bool) -> Vec<RawMove> {
    let mut moves = position.raw_moves();
    moves.retain(|&mv| !must_mate || position.apply(mv).is_checkmate());
    moves
}

/// Whether there is a move, and every move mates. Nearly always there is one that is no check.
#[inline(always)]
pub fn must_mate(position: &Position) -> bool {
    let checks = Checks::new(position);
    let legal = Legal::new(position);
    let mut quiet = 0;
    legal.each_piece(
        #[inline(always)]
        |from, targets| quiet |= targets & !checks.targets(from),
    );
    quiet == 0 && has_only_mates(position)
}

#[cold]
fn has_only_mates(position: &Position) -> bool {
    let moves = position.raw_moves();
    !moves.is_empty() && moves.into_iter().all(|mv| position.apply(mv).is_checkmate())
}

/// A move is made only if it checks, and if it may also take every flight from the king.
#[inline(always)]
pub fn mates_at_once(position: &Position) -> bool {
    let Position { us, them, .. } = position;
    let king = them.king();
    let occupied = position.occupied();
    let checks = Checks::new(position);
    let free = !us.all() & !king.bit();
    let all_if_discovers = |from: Square| (checks.discoverers >> from.index() & 1).wrapping_neg();

    let mut guarded =
        beside(us.pawns()) << 8 | attacks::knights(us.knights()) | attacks::king(us.king());
    // No side has more than 15 sliders, and a queen is listed twice.
    let mut slides = [(king, 0); 32];
    let mut count = 0;
    for slide in Slide::BOTH {
        for from in squares(slide.men(us)) {
            let reach = slide.attacks(from, occupied);
            guarded |= reach;
            slides[count % 32] = (from, reach & free & checks.targets(from));
            count += usize::from(slides[count % 32].1 != 0);
        }
    }
    let net = MatingNet { position, flights: attacks::king(king) & !them.all() & !guarded };

    for &(from, targets) in &slides[..count] {
        let all_if = |men: Bitboard| (men >> from.index() & 1).wrapping_neg();
        for to in squares(targets) {
            let lines = attacks::diagonals(to) & all_if(us.diagonal())
                | attacks::straights(to) & all_if(us.straight());
            if net.is_closed_by(RawMove::ordinary(from, to), lines) {
                return true;
            }
        }
    }
    for from in squares(us.knights()) {
        for to in squares(attacks::knight(from) & free & (checks.knight | all_if_discovers(from))) {
            if net.is_closed_by(RawMove::ordinary(from, to), attacks::knight(to)) {
                return true;
            }
        }
    }
    for to in squares(attacks::king(us.king()) & free & all_if_discovers(us.king())) {
        if net.is_closed_by(RawMove::ordinary(us.king(), to), attacks::king(to)) {
            return true;
        }
    }
    let steps = us.pawns() << 8 & !occupied;
    let pawn_targets = steps | (steps & rank(2)) << 8 | beside(us.pawns()) << 8 & them.all();
    let is_special = pawn_targets & (checks.pawn | BACK_RANKS)
        | checks.discoverers & us.pawns()
        | us.castling_rooks()
        | them.passant_pawn();
    is_special != 0 && net.is_closed_by_pawn_or_castling(&checks)
}

struct MatingNet<'a> {
    position: &'a Position,
    /// The waiting king's unguarded squares.
    flights: Bitboard,
}

impl MatingNet<'_> {
    /// Whether a move mates. It may be illegal. `covered` has all that the man then attacks.
    #[inline(always)]
    fn is_closed_by(&self, mv: RawMove, covered: Bitboard) -> bool {
        let us = &self.position.us;
        for flight in squares(self.flights & !covered) {
            // Only a slider behind the man can still guard it.
            let behind = attacks::toward(flight, mv.from);
            let sliders = attacks::diagonals(flight) & us.diagonal()
                | attacks::straights(flight) & us.straight();
            if behind & sliders & !mv.from.bit() == 0 && flight != mv.from {
                return false;
            }
        }
        is_legal_mate(&self.position.apply(mv))
    }

    #[inline(always)]
    fn is_closed_by_pawn_or_castling(&self, checks: &Checks) -> bool {
        let legal = Legal::new(self.position);
        let discovers = checks.discoverers & self.position.us.pawns() != 0;
        let mut mates = false;
        legal.each_pawn_move(if discovers { !0 } else { checks.pawn }, |mv| {
            mates |= self.is_closed_by(mv, beside(mv.to.bit()) << 8);
        });
        legal.each_rare(|mv| {
            let covered = match mv.kind {
                MoveKind::Promotion(role) => attacks::piece(role, mv.to, 0),
                _ => !0,
            };
            mates |= self.is_closed_by(mv, covered);
        });
        mates
    }
}

#[inline(always)]
fn is_legal_mate(next: &Position) -> bool {
    if next.checkers() == 0 {
        return false;
    }
    let replies = Legal::new(next);
    replies.king_targets == 0 && replies.count() == 0 && next.passed().checkers() == 0
}

#[cfg(test)]
mod tests {
    use chess::testing::{played, scattered};

    use super::*;

    #[test]
    fn the_shortcuts_equal_making_every_move() {
        let positions =
            [played(71, 10_000), scattered(72, 40_000, 16), scattered(73, 40_000, 6)].concat();
        let mut mates = 0;
        for position in &positions {
            let moves = position.raw_moves();
            let expected = moves.iter().any(|&mv| position.apply(mv).is_checkmate());
            assert_eq!(mates_at_once(position), expected, "{position}");
            mates += usize::from(expected);
        }
        assert!(mates > 1000);
    }
}
