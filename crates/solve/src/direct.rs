//! Forced play from its root: the shortest length, every key, and the tries.

use base::sort::cold_sort;
use chess::{Move, Position, RawMove};

use super::search::Proved;
use super::{Aim, Solver};

/// What is proved so far. It only grows, so it can be shown at any moment.
#[derive(Clone, Debug, Default)]
pub struct Solution {
    /// Each first move that forces mate, with the fewest moves in which it does.
    pub keys: Vec<(RawMove, u8)>,
    /// Every first move has been searched to this many moves.
    pub searched: u8,
    /// The solver's nodes when it found the first key.
    pub nodes_to_first_key: Option<u64>,
    /// If the defender is to move: the moves in which he is mated.
    pub mated_in: Option<u8>,
    /// A key and the length of its mate, for as long as there may be a shorter one.
    pub unshortened: Option<(RawMove, u8)>,
    /// The main line of that mate.
    pub line: Vec<RawMove>,
}

/// A first move that forces mate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Key {
    /// The move.
    pub mv: Move,
    /// The fewest moves in which it mates, itself included.
    pub moves: u8,
}

/// What is proved of forced play. "Mate" stands for its aim.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MateProof {
    /// What is forced.
    pub aim: Aim,
    /// The first moves that force mate, the quickest first.
    pub keys: Vec<Key>,
    /// For a problem with the defender to move: the attacker's moves that mate him.
    pub mated_in: Option<u8>,
    /// There is no mate in this many moves or fewer.
    pub no_mate_within: u8,
    /// Whether the search ran to its end.
    pub is_complete: bool,
    /// Whether there are no further keys, as after a complete search for all of them.
    pub has_all_keys: bool,
}

impl MateProof {
    /// The length of the quickest mate that has been found for the side to move.
    pub fn length(&self) -> Option<u8> {
        self.keys.first().map(|key| key.moves)
    }

    /// That length, once it is proved that no mate is shorter.
    pub fn shortest(&self) -> Option<u8> {
        self.length().filter(|&length| self.no_mate_within + 1 == length)
    }

    /// The proof of a whole problem, from those of its first moves.
    pub(crate) fn join(parts: &[MateProof], aim: Aim, moves: u8, until: Until) -> MateProof {
        let no_mate_within = parts.iter().map(|part| part.no_mate_within).min().unwrap_or(moves);
        let mut keys: Vec<Key> = parts.iter().flat_map(|part| part.keys.iter().copied()).collect();
        cold_sort(&mut keys, |key| key.moves);
        let has_all_keys = parts.iter().all(|part| part.has_all_keys || part.shortest().is_some());
        let is_complete = has_all_keys || until == Until::AnyKey && !keys.is_empty();
        MateProof { aim, keys, mated_in: None, no_mate_within, is_complete, has_all_keys }
    }
}

impl Solution {
    /// Proved as soon as there is a key, since all shorter lengths have been ruled out.
    pub fn shortest(&self) -> Option<u8> {
        self.keys.first().map(|&(_, length)| length)
    }

    /// What is proved of a search within `moves`.
    pub fn proof(&self, root: &Position, aim: Aim, moves: u8, until: Until) -> MateProof {
        let key = |&(mv, moves)| Key { mv: root.to_move(mv), moves };
        let unshortened = self.unshortened.iter().filter(|_| self.keys.is_empty());
        let keys: Vec<Key> = self.keys.iter().chain(unshortened).map(key).collect();
        let shortest = self.shortest().or(self.mated_in);
        let has_all_keys = self.searched == moves || self.mated_in.is_some();
        let is_enough = match until {
            Until::AllKeys => false,
            Until::Shortest => self.shortest().is_some_and(|length| length <= self.searched),
            Until::AnyKey => !keys.is_empty(),
            Until::Keys(most) => self.keys.len() >= most as usize,
        };
        MateProof {
            aim,
            mated_in: self.mated_in,
            no_mate_within: shortest.map_or(self.searched, |length| length.saturating_sub(1)),
            is_complete: has_all_keys || is_enough,
            has_all_keys,
            keys,
        }
    }
}

/// How far to search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    /// All keys within the limit.
    AllKeys,
    /// All keys of the shortest length.
    Shortest,
    /// One key, of any length.
    AnyKey,
    /// This many keys, the shortest first.
    Keys(u32),
}

/// Deepens over `first_moves` up to `limit` moves, going on from `solution` and showing `watch` each advance.
pub fn solve(
    solver: &Solver,
    root: &Position,
    mut first_moves: Vec<RawMove>,
    limit: u8,
    until: Until,
    solution: &mut Solution,
    watch: &dyn Fn(&Solution),
) -> Proved<()> {
    cold_sort(&mut first_moves, |&mv| root.apply(mv).count_moves());
    first_moves.retain(|&mv| solution.keys.iter().all(|&(key, _)| key != mv));
    if solver.aim.compels_attacker(root) {
        first_moves.clear();
    }
    for length in solver.aim.lengths(solution.searched + 1..=limit) {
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
            if until == Until::AnyKey || until == Until::Keys(solution.keys.len() as u32) {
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
    for mv in solver.aim.attacks(root) {
        let next = root.apply(mv);
        let mut defences = Vec::new();
        for defence in solver.aim.defences(&next) {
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

/// With the defender to move, deepens until he is mated, up to `limit` moves of the attacker.
pub fn solve_defence(
    solver: &Solver,
    root: &Position,
    limit: u8,
    solution: &mut Solution,
) -> Proved<()> {
    for length in solver.aim.lengths(0..=limit) {
        let is_mated = solver.loses(root, length)?;
        solution.searched = length;
        if is_mated {
            solution.mated_in = Some(length);
            break;
        }
    }
    Ok(())
}

/// Appends a key, the longest defence to it, and so on to the mate. If the search is cancelled,
/// the line is there as far as it got.
pub fn principal_variation(
    solver: &Solver,
    root: &Position,
    key: RawMove,
    length: u8,
    line: &mut Vec<RawMove>,
) -> Proved<()> {
    line.push(key);
    let mut position = root.apply(key);
    for left in (1..length).rev() {
        let delays = |mv| Ok(!solver.mates(&position.apply(mv), left - 1)?);
        let Some(defence) = first_move_that(&position, delays)? else { break };
        position = position.apply(defence);
        line.push(defence);
        let mates = |mv| solver.loses(&position.apply(mv), left - 1);
        let Some(attack) = first_move_that(&position, mates)? else { break };
        position = position.apply(attack);
        line.push(attack);
    }
    Ok(())
}

fn first_move_that(
    position: &Position,
    holds: impl Fn(RawMove) -> Proved,
) -> Proved<Option<RawMove>> {
    let mut moves = position.raw_moves();
    cold_sort(&mut moves, |&mv| position.apply(mv).count_moves());
    for mv in moves {
        if holds(mv)? {
            return Ok(Some(mv));
        }
    }
    Ok(None)
}
