//! A direct mate from its root: the shortest length, every key, and the tries.

use super::Solver;
use super::search::Proved;
use crate::chess::{RawMove, Position};

/// What is proved so far. It only grows, so it can be shown at any moment.
#[derive(Clone, Debug, Default)]
pub struct Solution {
    /// Each first move that forces mate, with the fewest moves in which it does.
    pub keys: Vec<(RawMove, u8)>,
    /// Every first move has been searched to this many moves.
    pub searched: u8,
    /// The solver's nodes when it found the first key.
    pub nodes_to_first_key: Option<u64>,
}

impl Solution {
    /// Proved as soon as there is a key, since all shorter lengths have been ruled out.
    pub fn shortest(&self) -> Option<u8> {
        self.keys.first().map(|&(_, length)| length)
    }

    /// There is no mate in this many moves or fewer.
    pub fn none_within(&self) -> u8 {
        self.shortest().map_or(self.searched, |length| length - 1)
    }
}

/// How far to search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    /// All keys within the limit.
    AllKeys,
    /// All keys of the shortest length.
    Shortest,
    FirstKey,
}

/// Deepens over `first_moves` up to `limit` moves, showing `watch` each advance.
pub fn solve(
    solver: &Solver,
    root: &Position,
    mut first_moves: Vec<RawMove>,
    (limit, until): (u8, Until),
    solution: &mut Solution,
    watch: &dyn Fn(&Solution),
) -> Proved<()> {
    first_moves.sort_by_key(|&mv| root.apply(mv).count_moves());
    for length in 1..=limit {
        let mut pending = std::mem::take(&mut first_moves);
        while !pending.is_empty() {
            // A move that the table already proves, perhaps by a scout's work, goes first.
            let is_proved =
                |&mv: &RawMove| length > 3 && solver.is_known_to_lose(&root.apply(mv), length - 1);
            let mv = pending.remove(pending.iter().position(is_proved).unwrap_or(0));
            if !solver.loses(&root.apply(mv), length - 1)? {
                first_moves.push(mv);
                continue;
            }
            solution.keys.push((mv, length));
            solution.nodes_to_first_key.get_or_insert(solver.nodes());
            watch(solution);
            if until == Until::FirstKey {
                return Ok(());
            }
        }
        solution.searched = length;
        watch(solution);
        if until == Until::Shortest && !solution.keys.is_empty() {
            break;
        }
    }
    Ok(())
}

/// The first moves that fail to exactly one defence, each with it.
pub fn tries(solver: &Solver, root: &Position, moves: u8) -> Proved<Vec<(RawMove, RawMove)>> {
    let mut found = Vec::new();
    for mv in root.raw_moves() {
        let (next, mut defences) = (root.apply(mv), Vec::new());
        for defence in next.raw_moves() {
            if defences.len() < 2 && !solver.mates(&next.apply(defence), moves - 1)? {
                defences.push(defence);
            }
        }
        if let [defence] = defences[..] {
            found.push((mv, defence));
        }
    }
    Ok(found)
}
