//! Whether a position can still become another in so many plies.

use crate::bitboard::{Bitboard, LIGHT_SQUARES, rank, squares};
use crate::{Half, Position, Role, Square, attacks};

const NEVER: u32 = 10_000;

/// False only if the target is certainly out of reach.
#[inline(always)]
pub fn may_reach(position: &Position, target: &Position, plies: u32) -> bool {
    may_reach_by(position, target, [plies.div_ceil(2), plies / 2])
}

/// The same, with so many moves for the side to move and for the other.
#[inline(always)]
pub fn may_reach_by(position: &Position, target: &Position, moves: [u32; 2]) -> bool {
    let goal = if target.turn == position.turn { *target } else { target.passed() };
    let sides = [(position.us, goal.us), (position.them.flipped(), goal.them.flipped())];
    let losses = |(now, then): &(Half, Half)| {
        now.all().count_ones().checked_sub(then.all().count_ones()).unwrap_or(NEVER)
    };
    // The side that has just moved is the likelier to have spoiled it.
    [1, 0].into_iter().all(|side| {
        let (now, then) = &sides[side];
        let other = &sides[1 - side];
        let walls = at_home(then) | at_home(&other.1).swap_bytes();
        losses(&sides[side]) <= moves[1 - side]
            && then.castling_rooks() & !now.castling_rooks() == 0
            && at_home(then) & !now.pawns() == 0
            && Journey { now, then, walls, captures: losses(other) }.fits_in(moves[side])
    })
}

fn at_home(half: &Half) -> Bitboard {
    half.pawns() & rank(1)
}

/// One side's way from one arrangement to another.
struct Journey<'a> {
    now: &'a Half,
    then: &'a Half,
    /// The pawns of both sides that are still at home in the end, and so stand in the way throughout.
    walls: Bitboard,
    /// The men that this side takes.
    captures: u32,
}

impl Journey<'_> {
    /// Goes by a lower bound on the moves of each kind of man.
    fn fits_in(&self, moves: u32) -> bool {
        let mut needed = self.pawn_moves();
        for role in Role::ALL.into_iter().filter(|&role| role != Role::Pawn) {
            if needed <= moves && self.then.of(role) & !self.now.of(role) != 0 {
                needed += self.moves_of(role);
            }
        }
        needed <= moves
    }

    /// Each pawn comes from the nearest that could become it, and takes a man for each file.
    fn pawn_moves(&self) -> u32 {
        let mut moves = 0;
        let mut captures = 0;
        for to in squares(self.then.pawns() & !self.now.pawns()) {
            let mut least_moves = NEVER;
            let mut least_files = NEVER;
            for from in squares(self.now.pawns() & !self.walls) {
                let files = u32::from(from.file().abs_diff(to.file()));
                let ranks = u32::from(to.rank().saturating_sub(from.rank()));
                if ranks > 0 && files <= ranks.min(self.captures) {
                    let double_step = from.rank() == 1 && ranks >= files + 2;
                    least_moves = least_moves.min(ranks - u32::from(double_step));
                    least_files = least_files.min(files);
                }
            }
            moves += least_moves;
            captures += least_files;
        }
        if captures > self.captures { NEVER } else { moves }
    }

    /// Each man comes from the nearest of its kind, or by promotion. No two of a pair come from one.
    fn moves_of(&self, role: Role) -> u32 {
        let promoted = if role == Role::King { NEVER } else { self.moves_to_promote() };
        let cost = |from: Square, to: Square| self.distance(role, from, to).min(promoted);
        let [sources, targets] = [self.now, self.then].map(|half| half.of(role));
        if let (Some([one, other]), Some([first, second])) = (pair(sources), pair(targets)) {
            let straight = cost(one, first) + cost(other, second);
            return straight.min(cost(one, second) + cost(other, first));
        }
        let nearest = |to| squares(sources).map(|from| cost(from, to)).min().unwrap_or(promoted);
        squares(targets).map(nearest).sum()
    }

    fn moves_to_promote(&self) -> u32 {
        if self.now.pawns().count_ones() <= self.then.pawns().count_ones() {
            return NEVER;
        }
        let pawns = squares(self.now.pawns() & !self.walls);
        pawns.map(|from| u32::from(7 - from.rank()).min(5)).min().unwrap_or(NEVER)
    }

    /// Castling is charged to the rook, and carries the king for nothing.
    fn distance(&self, role: Role, from: Square, to: Square) -> u32 {
        let rights = self.now.castling_rooks();
        let on_files =
            |files: [u8; 2]| Square::at(files[0], 0).bit() | Square::at(files[1], 0).bit();
        match role {
            Role::King if rights != 0 => self.walk(role, from.bit() | on_files([2, 6]), to),
            Role::Rook if rights & from.bit() != 0 => {
                self.walk(role, from.bit(), to).min(1 + self.walk(role, on_files([3, 5]), to))
            }
            _ => self.walk(role, from.bit(), to),
        }
    }

    /// The fewest moves from any of some squares, around the walls.
    fn walk(&self, role: Role, starts: Bitboard, to: Square) -> u32 {
        if starts & to.bit() != 0 {
            return 0;
        }
        let same_colour =
            if to.bit() & LIGHT_SQUARES != 0 { LIGHT_SQUARES } else { !LIGHT_SQUARES };
        if role == Role::Bishop && starts & same_colour == 0 {
            return NEVER;
        }
        let next_to_goal = attacks::piece(role, to, self.walls);
        let mut reached = starts;
        let mut front = starts;
        let mut moves = 1;
        while front & next_to_goal == 0 {
            let steps = squares(front).map(|from| attacks::piece(role, from, self.walls));
            front = steps.fold(0, |all, steps| all | steps) & !self.walls & !reached;
            if front == 0 {
                return NEVER;
            }
            reached |= front;
            moves += 1;
        }
        moves
    }
}

fn pair(men: Bitboard) -> Option<[Square; 2]> {
    let mut squares = squares(men);
    let both = [squares.next()?, squares.next()?];
    squares.next().is_none().then_some(both)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{played, scattered};

    #[test]
    fn pruning_never_rules_out_a_line_that_was_played() {
        let mut rng = fastrand::Rng::with_seed(1);
        for root in played(31, 5000).into_iter().chain(scattered(32, 5000, 6)) {
            let mut target = root;
            for plies in 1..25 {
                let Some(mv) = rng.choice(target.raw_moves()) else { break };
                target = target.apply(mv);
                assert!(may_reach(&root, &target, plies), "{root} to {target}");
            }
        }
    }

    #[test]
    fn walls_captures_and_pairs_rule_targets_out() {
        let after = |placement: &str| format!("{placement} w - -").parse::<Position>().unwrap();
        for (placement, plies) in [
            ("rnbqkbnr/pppppppp/8/8/5B2/8/PPPPPPPP/RN1QKBNR", 40),
            ("rnbqkbnr/pppppppp/8/8/8/1P6/1PPPPPPP/RNBQKBNR", 40),
            ("rnbqkbnr/pppppppp/8/8/8/N1N5/PPPPPPPP/R1BQKB1R", 4),
        ] {
            assert!(!may_reach(&Position::START, &after(placement), plies), "{placement}");
        }
    }
}
