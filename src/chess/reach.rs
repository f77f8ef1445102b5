//! Whether a position can still become another in so many plies.

use crate::chess::bitboard::{rank, squares};
use crate::chess::{Half, Position, Role, Square, attacks};

const NEVER: u32 = 10_000;

/// False only if the target is certainly out of reach.
#[inline(always)]
pub fn may_reach(position: &Position, target: &Position, plies: u32) -> bool {
    let goal = if target.turn == position.turn { *target } else { target.passed() };
    let sides = [(position.us, goal.us), (position.them.flipped(), goal.them.flipped())];
    let moves = [plies.div_ceil(2), plies / 2];
    (0..2).all(|side| {
        let (now, then) = &sides[side];
        let losses = now.all().count_ones().checked_sub(then.all().count_ones());
        losses.is_some_and(|losses| losses <= moves[1 - side])
            && then.castling_rooks() & !now.castling_rooks() == 0
            && then.pawns() & !now.pawns() & rank(1) == 0
            && moves_needed(now, then) <= moves[side]
    })
}

/// A lower bound: every man of `then` is at least as far as the nearest that could become it.
fn moves_needed(now: &Half, then: &Half) -> u32 {
    let mut needed = 0;
    for role in Role::ALL {
        for to in squares(then.of(role) & !now.of(role)) {
            let walked = squares(now.of(role)).map(|from| distance(now, role, from, to));
            let promotable = if Role::PROMOTIONS.contains(&role) { now.pawns() } else { 0 };
            let promoted = squares(promotable).map(|from| u32::from(7 - from.rank()).min(5));
            needed += walked.chain(promoted).min().unwrap_or(NEVER);
        }
    }
    needed
}

fn distance(now: &Half, role: Role, from: Square, to: Square) -> u32 {
    let apart =
        |one: Square| u32::from(one.file().abs_diff(to.file()).max(one.rank().abs_diff(to.rank())));
    match role {
        Role::Pawn
            if to.rank() <= from.rank()
                || from.file().abs_diff(to.file()) > to.rank() - from.rank() =>
        {
            NEVER
        }
        Role::Pawn => (apart(from) - u32::from(from.rank() == 1)).max(1),
        // Castling is charged to the rook, and carries the king for nothing.
        Role::King if now.castling_rooks() != 0 => {
            apart(from).min(apart(Square::at(2, 0))).min(apart(Square::at(6, 0)))
        }
        Role::King => apart(from),
        Role::Rook if now.castling_rooks() & from.bit() != 0 => 1,
        Role::Knight => knight_distance(from, to),
        Role::Bishop if (from.file() + from.rank()) % 2 != (to.file() + to.rank()) % 2 => NEVER,
        _ if attacks::piece(role, from, 0) & to.bit() != 0 => 1,
        _ => 2,
    }
}

fn knight_distance(from: Square, to: Square) -> u32 {
    let mut reached = from.bit();
    let mut moves = 0;
    while reached & to.bit() == 0 {
        reached = attacks::knights(reached);
        moves += 1;
    }
    moves
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chess::testing::{played, scattered};

    #[test]
    fn pruning_never_rules_out_a_line_that_was_played() {
        let mut rng = fastrand::Rng::with_seed(1);
        for root in played(31, 5000).into_iter().chain(scattered(32, 5000, 6)) {
            let mut target = root;
            for plies in 1..7 {
                let Some(mv) = rng.choice(target.raw_moves()) else { break };
                target = target.apply(mv);
                assert!(may_reach(&root, &target, plies), "{root} to {target}");
            }
        }
    }
}
