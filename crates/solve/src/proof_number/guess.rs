//! First guesses at the work that a move takes to prove or to refute.

use chess::{Legal, Position};

use super::graph::{Edge, Numbers};
use crate::last_move::mates_at_once;

/// The work of an ordinary move that has not been looked into. All estimates are on this scale.
const ONE_MOVE: u32 = 10;

/// A move promises more the fewer replies and flights it leaves, and if it checks or threatens mate.
#[inline(always)]
pub fn attacks(position: &Position) -> Vec<Edge> {
    let moves = Legal::new(position).list();
    let mut edges = Vec::with_capacity(moves.len());
    for mv in moves {
        let next = position.apply(mv);
        let legal = Legal::new(&next);
        let replies = legal.count() * ONE_MOVE;
        let answering = if next.is_check() {
            replies
        } else if mates_at_once(&next.passed()) {
            replies * 2 / 5
        } else {
            replies + 3 * ONE_MOVE
        };
        let own = answering + 2 * ONE_MOVE * legal.king_targets.count_ones();
        edges.push(Edge::new(mv, Numbers { own: own.max(1), other: ONE_MOVE }));
    }
    edges
}

/// The defences that are not answered by mate at once. One promises more if it captures, and the
/// fewer moves it leaves the attacker.
#[inline(always)]
pub fn defences(position: &Position) -> Vec<Edge> {
    let mut edges = Vec::new();
    for mv in Legal::new(position).list() {
        let next = position.apply(mv);
        if !mates_at_once(&next) {
            let worth = if position.them.pawns() & mv.to.bit() != 0 { 1 } else { 3 };
            let taken = worth * u32::from(position.is_capture(mv));
            let own = (ONE_MOVE + next.count_moves()) * 2 / (2 + taken);
            edges.push(Edge::new(mv, Numbers { own, other: ONE_MOVE * (1 + taken) }));
        }
    }
    edges
}
