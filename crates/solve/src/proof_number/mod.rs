//! Depth-first proof-number search (df-pn): it looks for any mate, wherever a proof seems cheapest.
//!
//! A node is a position and the attacker's moves that are left, so no line can loop. A repetition
//! is searched like any other node, since calling it a failure would mislead every other path to it.
//! What the search says is only advice: a mate is replayed before it is reported, and "no mate" is
//! never reported.
//!
//! All threads search one graph from its root. A move that one of them is in looks dearer to the
//! others, so they part wherever a second move is nearly as good.

mod choice;
mod graph;
mod guess;

use std::sync::MutexGuard;
use std::sync::atomic::Ordering::Relaxed;

use chess::{Position, RawMove};

use self::choice::{Choice, MAX_NUMBER, choose, learn, without_edges};
use self::graph::{Edge, Graph, Key, Numbers, Outcome, Part};
use self::guess::{attacks, defences};
use super::search::{Cancelled, Proved, Search, Solver};

/// Mates this short are left to the exhaustive search.
const SEARCHED_IN_FULL: u8 = 2;

pub struct ProofSearch<'a> {
    solver: &'a Solver<'a>,
    graph: Graph,
}

impl<'a> ProofSearch<'a> {
    pub fn new(solver: &'a Solver<'a>, memory: usize) -> ProofSearch<'a> {
        ProofSearch { solver, graph: Graph::new(memory, solver.context.workers()) }
    }

    /// One thread's share of the search.
    pub fn prover(&self) -> Prover<'_> {
        Prover {
            solver: self.solver,
            graph: &self.graph,
            exhaustive: self.solver.searcher(),
            path: Vec::new(),
            visits: 0,
            overtakings: 0,
        }
    }

    /// One of some first moves that seems to mate within `moves`, found on all threads.
    pub fn find_key(
        &self,
        root: &Position,
        moves: u8,
        first_moves: &[RawMove],
    ) -> Proved<Option<RawMove>> {
        let mut edges = attacks(root);
        edges.retain(|edge| first_moves.contains(&edge.mv));
        let mut part = self.graph.part(root);
        part.settled.remove(root);
        part.open.remove(&(*root, moves));
        drop(part);
        drop(self.graph.add(&(*root, moves), &edges));

        let context = self.solver.context;
        let threads = context.workers().min(u8::MAX.into());
        let advice = context.on_threads(threads, |_| Ok(self.prover().advise(root, moves)));
        let advice = advice.map_err(|_| Cancelled)?;
        let key = advice.iter().flatten().flatten().find(|key| first_moves.contains(key));
        match key {
            Some(&key) => Ok(Some(key)),
            None => advice.into_iter().try_for_each(|one| one.map(drop)).map(|()| None),
        }
    }
}

pub struct Prover<'a> {
    solver: &'a Solver<'a>,
    graph: &'a Graph,
    exhaustive: Search<'a>,
    /// From the root to the node in hand. The attacker moves in every other one.
    path: Vec<Key>,
    visits: u32,
    /// Those of the graph, when the whole path was last seen to be open.
    overtakings: u32,
}

impl<'a> Prover<'a> {
    /// A move that seems to mate within `moves`.
    pub fn advise(&mut self, position: &Position, moves: u8) -> Proved<Option<RawMove>> {
        self.path.clear();
        let length = match self.visit(&(*position, moves), Numbers::UNLIMITED) {
            Ok(Outcome::Mate(length)) => length,
            Err(Cancelled) if !self.graph.has_given_up.load(Relaxed) => return Err(Cancelled),
            _ => return Ok(None),
        };
        let known = self.graph.part(position).settled.get(position).and_then(|it| it.mate);
        if let Some((_, Some(mv))) = known.filter(|&(known, _)| known <= length) {
            return Ok(Some(mv));
        }
        for mv in position.raw_moves().into_iter().filter(|_| length <= SEARCHED_IN_FULL) {
            if self.exhaustive.loses(&position.apply(mv), length - 1)? {
                return Ok(Some(mv));
            }
        }
        Ok(None)
    }

    /// Works on a node until it is settled, or one of its numbers reaches its limit.
    fn visit(&mut self, key: &Key, limits: Numbers) -> Proved<Outcome> {
        self.visits = self.visits.wrapping_add(1);
        let mut part = self.graph.part(&key.0);
        if let Some(outcome) = part.outcome(key) {
            return Ok(outcome);
        }
        if !part.open.contains_key(key) {
            drop(part);
            part = match self.expand(key)? {
                Ok(edges) => self.graph.add(key, &edges),
                Err(outcome) => return Ok(outcome),
            };
        }
        self.path.push(*key);
        let outcome = self.work_on(part, key, limits)?;
        self.path.pop();
        Ok(outcome)
    }

    /// The part is locked except while a move is looked into.
    fn work_on(
        &mut self,
        mut part: MutexGuard<'a, Part>,
        key: &Key,
        mut limits: Numbers,
    ) -> Proved<Outcome> {
        let &(position, moves) = key;
        let is_attack = !self.path.len().is_multiple_of(2);
        let visits_before = self.visits;
        let mut last: Option<(RawMove, Outcome)> = None;
        loop {
            let Some((node, edges)) = part.node(key) else {
                // Another thread has settled it. If that is forgotten already, it is as new.
                return Ok(part
                    .outcome(key)
                    .unwrap_or(Outcome::Open(Numbers { own: 1, other: 1 })));
            };
            node.visitors = node.visitors.saturating_sub(last.is_some().into());
            let settled = match last {
                Some((mv, found)) => learn(node, edges, is_attack, mv, found),
                None => without_edges(node, is_attack),
            };
            if let Some(outcome) = settled {
                if node.visitors > 0 {
                    self.graph.overtakings.fetch_add(1, Relaxed);
                }
                part.settle(key, outcome, last.map(|(mv, _)| mv).filter(|_| is_attack));
                return Ok(outcome);
            }
            let (mv, edge_limits) = match choose(&mut edges[..node.edges.len()], is_attack, limits)
            {
                Choice::Enter(mv, edge_limits) => (mv, edge_limits),
                Choice::Leave(numbers) => {
                    let work = self.visits.wrapping_sub(visits_before);
                    node.work = node.work.saturating_add(work).saturating_add(1);
                    return Ok(Outcome::Open(numbers));
                }
            };
            node.visitors = node.visitors.saturating_add(1);
            drop(part);

            let next = (position.apply(mv), moves - u8::from(is_attack));
            let found = self.visit(&next, edge_limits.swapped())?;
            self.give_up_if_stuck(found)?;
            if self.is_overtaken() {
                limits.own = 0;
            }
            last = Some((mv, found));
            part = self.graph.part(&position);
        }
    }

    /// Numbers that have stopped growing would never reach a limit.
    fn give_up_if_stuck(&self, found: Outcome) -> Proved<()> {
        if matches!(found, Outcome::Open(it) if it.own.max(it.other) >= MAX_NUMBER) {
            self.graph.has_given_up.store(true, Relaxed);
        }
        if self.graph.has_given_up.load(Relaxed) { Err(Cancelled) } else { Ok(()) }
    }

    /// Whether another thread has settled a node of the path, which makes this work needless.
    fn is_overtaken(&mut self) -> bool {
        let overtakings = self.graph.overtakings.load(Relaxed);
        let is_closed = |key: &Key| !self.graph.part(&key.0).open.contains_key(key);
        if overtakings != self.overtakings && self.path.iter().any(is_closed) {
            return true;
        }
        self.overtakings = overtakings;
        false
    }

    /// The edges of a new node, unless it is settled at once.
    fn expand(&mut self, &(ref position, moves): &Key) -> Proved<Result<Vec<Edge>, Outcome>> {
        let is_attack = self.path.len().is_multiple_of(2);
        if is_attack {
            let in_full = if moves <= SEARCHED_IN_FULL { moves } else { 1 };
            for length in 1..=in_full {
                if self.exhaustive.attack(position, length)? {
                    return Ok(Err(Outcome::Mate(length)));
                }
            }
            if moves <= SEARCHED_IN_FULL || position.us.all() == position.us.kings() {
                return Ok(Err(Outcome::NoMate));
            }
        } else if position.count_moves() == 0 {
            return Ok(Err(if position.is_check() { Outcome::Mate(0) } else { Outcome::NoMate }));
        }
        let edges = self.solver.context.cpu.scalar(
            #[inline(always)]
            || if is_attack { attacks(position) } else { defences(position) },
        );
        self.exhaustive.count_nodes(edges.len())?;
        Ok(Ok(edges))
    }
}
