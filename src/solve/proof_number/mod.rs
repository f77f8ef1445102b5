//! Depth-first proof-number search (df-pn): it looks for any mate, wherever a proof seems cheapest.
//!
//! A node is a position and the attacker's moves that are left, so no line can loop. What it says
//! is only advice: a mate is replayed before it is reported, and "no mate" is never reported.
//!
//! All threads search one graph from its root. A move that one of them is in looks dearer to the
//! others, so they part wherever a second move is nearly as good.

mod graph;
mod guess;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use self::graph::{Edge, Graph, Moves, Node, Numbers, Outcome};
use self::guess::{attacks, defences};
use super::search::{Cancelled, Proved, Search, Solver};
use crate::chess::{Position, RawMove};
use crate::runtime::lock;

/// Mates this short are left to the exhaustive search.
const SEARCHED_IN_FULL: u8 = 2;
/// No sum of a node's numbers can wrap.
const MAX_NUMBER: u32 = 1 << 22;
/// How many eighths dearer a move looks for each thread that is in it. One attack is enough, but
/// every defence has to be answered, so threads part far sooner among those.
const CROWDED_ATTACK: u32 = 2;
const CROWDED_DEFENCE: u32 = 24;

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
        part.close(root, moves);
        drop(part);
        self.graph.add(root, moves, Node::new(edges));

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
    path: Vec<(Position, Arc<Node>)>,
    visits: u64,
}

/// What a node calls for.
enum Choice {
    Leave(Outcome),
    /// A move to look into, and the limits for that.
    Enter(RawMove, Numbers),
}

impl Moves {
    /// Picks the cheapest move, unless one of the node's numbers has reached its limit.
    fn choose(&mut self, is_attack: bool, limits: Numbers) -> Choice {
        let crowding = if is_attack { CROWDED_ATTACK } else { CROWDED_DEFENCE };
        let mut numbers = Numbers { own: u32::MAX, other: 0 };
        let mut best = 0;
        let mut prices = [u32::MAX; 2];
        for (index, edge) in self.edges.iter().enumerate() {
            let Numbers { own, other } = edge.numbers;
            numbers = Numbers { own: numbers.own.min(own), other: numbers.other + other };
            let price = own.saturating_mul(8 + crowding * u32::from(edge.visitors)) / 8;
            if price < prices[0] && own < limits.own {
                best = index;
                prices = [price, prices[0]];
            } else if own < limits.own {
                prices[1] = prices[1].min(price);
            }
        }
        if numbers.own >= limits.own || numbers.other >= limits.other {
            return Choice::Leave(Outcome::Open(numbers));
        }
        let Edge { mv, visitors, numbers: of_edge } = &mut self.edges[best];
        *visitors += 1;
        // Staying a little longer than the next best would allow saves much going to and fro.
        let next_best = prices[1].saturating_add(1 + prices[1] / 4);
        let other = (limits.other - numbers.other).saturating_add(of_edge.other);
        Choice::Enter(*mv, Numbers { own: limits.own.min(next_best), other })
    }

    /// Takes in what was found after a move. It returns the node's outcome, if that settles it.
    fn learn(&mut self, is_attack: bool, mv: RawMove, found: Outcome) -> Option<Outcome> {
        let index = self.edges.iter().position(|edge| edge.mv == mv)?;
        match found {
            Outcome::Open(Numbers { own, other }) => {
                let edge = &mut self.edges[index];
                edge.visitors -= 1;
                edge.numbers = Numbers { own: other.min(MAX_NUMBER), other: own.min(MAX_NUMBER) };
                return None;
            }
            Outcome::Mate(length) if is_attack => return Some(Outcome::Mate(length + 1)),
            Outcome::NoMate if !is_attack => return Some(Outcome::NoMate),
            Outcome::Mate(length) => self.longest = self.longest.max(length),
            Outcome::NoMate => {}
        }
        self.edges.swap_remove(index);
        self.without_edges(is_attack)
    }

    fn without_edges(&self, is_attack: bool) -> Option<Outcome> {
        let outcome = if is_attack { Outcome::NoMate } else { Outcome::Mate(self.longest) };
        self.edges.is_empty().then_some(outcome)
    }
}

impl Prover<'_> {
    /// A move that seems to mate within `moves`.
    pub fn advise(&mut self, position: &Position, moves: u8) -> Proved<Option<RawMove>> {
        self.path.clear();
        let length = match self.visit(position, moves, Numbers::UNLIMITED) {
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
    fn visit(&mut self, position: &Position, moves: u8, limits: Numbers) -> Proved<Outcome> {
        self.visits += 1;
        let part = self.graph.part(position);
        let known = part.settled.get(position).copied().unwrap_or_default();
        if let Some((length, _)) = known.mate.filter(|&(length, _)| length <= moves) {
            return Ok(Outcome::Mate(length));
        }
        if known.fails_within >= moves || self.path.iter().any(|(earlier, _)| earlier == position) {
            return Ok(Outcome::NoMate);
        }
        let open = part.open.get(&(*position, moves)).cloned();
        drop(part);
        let node = match open.map_or_else(|| self.expand(position, moves), |node| Ok(Ok(node)))? {
            Ok(node) => node,
            Err(outcome) => return Ok(outcome),
        };
        let visits_before = self.visits;
        self.path.push((*position, Arc::clone(&node)));
        let outcome = self.work_on(&node, position, moves, limits)?;
        self.path.pop();
        node.work.fetch_add(1 + self.visits - visits_before, Relaxed);
        Ok(outcome)
    }

    fn work_on(
        &mut self,
        node: &Node,
        position: &Position,
        moves: u8,
        mut limits: Numbers,
    ) -> Proved<Outcome> {
        let is_attack = !self.path.len().is_multiple_of(2);
        let mut last: Option<(RawMove, Outcome)> = None;
        loop {
            let mut state = lock(&node.moves);
            if let Some(outcome) = state.outcome {
                return Ok(outcome);
            }
            let settled = match last {
                Some((mv, found)) => state.learn(is_attack, mv, found),
                None => state.without_edges(is_attack),
            };
            if let Some(outcome) = settled {
                let winner = last.map(|(mv, _)| mv).filter(|_| is_attack);
                self.settle(position, moves, outcome, winner);
                state.outcome = settled;
                node.is_settled.store(true, Relaxed);
                return Ok(outcome);
            }
            // Another thread may have made this work needless.
            if last.is_some() && self.path.iter().any(|(_, node)| node.is_settled.load(Relaxed)) {
                limits.own = 0;
            }
            let (mv, edge_limits) = match state.choose(is_attack, limits) {
                Choice::Leave(outcome) => return Ok(outcome),
                Choice::Enter(mv, edge_limits) => (mv, edge_limits),
            };
            drop(state);
            let left = moves - u8::from(is_attack);
            let found = self.visit(&position.apply(mv), left, edge_limits.swapped())?;
            // Numbers that have stopped growing would never reach a limit.
            if matches!(found, Outcome::Open(it) if it.own.max(it.other) >= MAX_NUMBER) {
                self.graph.has_given_up.store(true, Relaxed);
            }
            if self.graph.has_given_up.load(Relaxed) {
                return Err(Cancelled);
            }
            last = Some((mv, found));
        }
    }

    fn settle(&self, position: &Position, moves: u8, outcome: Outcome, winner: Option<RawMove>) {
        let mut part = self.graph.part(position);
        part.close(position, moves);
        let known = part.settled.entry(*position).or_default();
        match outcome {
            Outcome::Mate(length) if known.mate.is_none_or(|(known, _)| length < known) => {
                known.mate = Some((length, winner));
            }
            Outcome::NoMate => known.fails_within = known.fails_within.max(moves),
            _ => {}
        }
    }

    /// A new node, unless it is settled at once.
    fn expand(&mut self, position: &Position, moves: u8) -> Proved<Result<Arc<Node>, Outcome>> {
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
        Ok(Ok(self.graph.add(position, moves, Node::new(edges))))
    }
}
