//! Depth-first proof-number search (df-pn): it looks for any mate, wherever a proof seems cheapest.
//!
//! A node is a position and the attacker's moves that are left, so no line can loop. What it says
//! is only advice: a mate is replayed before it is reported, and "no mate" is never reported.

use super::last_move::mates_at_once;
use super::search::{Cancelled, Proved, Search, Solver};
use crate::chess::hash::{QuickMap, entry_bytes};
use crate::chess::{Legal, Position, RawMove};

/// Mates this short are left to the exhaustive search.
const SEARCHED_IN_FULL: u8 = 2;
/// The work of an ordinary move that has not been looked into. All estimates are on this scale.
const ONE_MOVE: u32 = 10;
/// No sum of a node's numbers can wrap.
const MAX_NUMBER: u32 = 1 << 22;
/// After its memory has filled this often, the search gives up.
const MAX_SWEEPS: u32 = 200;

/// The estimated work of proving a node, and of refuting it. `own` is for the side to move.
#[derive(Clone, Copy)]
struct Numbers {
    own: u32,
    other: u32,
}

impl Numbers {
    const UNLIMITED: Numbers = Numbers { own: u32::MAX, other: u32::MAX };

    fn swapped(self) -> Numbers {
        Numbers { own: self.other, other: self.own }
    }
}

#[derive(Clone, Copy)]
enum Outcome {
    /// The attacker needs this many more moves.
    Mate(u8),
    NoMate,
    Open(Numbers),
}

/// A move that is not settled, with its numbers as the mover sees them.
#[derive(Clone, Copy)]
struct Edge {
    mv: RawMove,
    numbers: Numbers,
}

#[derive(Default)]
struct OpenNode {
    edges: Vec<Edge>,
    /// For the defender: the longest mate after the moves that are settled.
    longest: u8,
    /// The nodes that have been visited below it.
    work: u64,
}

#[derive(Clone, Copy, Default)]
struct Settled {
    /// The shortest mate that has been found, and for the attacker its move.
    mate: Option<(u8, Option<RawMove>)>,
    fails_within: u8,
}

pub struct ProofSearch<'a> {
    solver: &'a Solver<'a>,
    exhaustive: Search<'a>,
    open: QuickMap<(Position, u8), OpenNode>,
    settled: QuickMap<Position, Settled>,
    /// The positions from the root to the node in hand. The attacker moves in every other one.
    path: Vec<Position>,
    visits: u64,
    edges: usize,
    memory: usize,
    sweeps: u32,
}

impl<'a> ProofSearch<'a> {
    pub fn new(solver: &'a Solver<'a>, memory: usize) -> ProofSearch<'a> {
        ProofSearch {
            solver,
            exhaustive: solver.searcher(),
            open: QuickMap::default(),
            settled: QuickMap::default(),
            path: Vec::new(),
            visits: 0,
            edges: 0,
            memory,
            sweeps: 0,
        }
    }

    /// Lets the attacker choose only among these moves, in this node.
    pub fn restrict(&mut self, root: &Position, moves: u8, first_moves: &[RawMove]) {
        let mut edges = attacks(root);
        edges.retain(|edge| first_moves.contains(&edge.mv));
        self.settled.remove(root);
        self.edges += edges.capacity();
        self.open.insert((*root, moves), OpenNode { edges, ..OpenNode::default() });
    }

    /// A move that seems to mate within `moves`, and the length of that mate.
    pub fn advise(&mut self, position: &Position, moves: u8) -> Proved<Option<(RawMove, u8)>> {
        self.path.clear();
        let length = match self.visit(position, moves, Numbers::UNLIMITED) {
            Ok(Outcome::Mate(length)) => length,
            Err(Cancelled) if self.sweeps <= MAX_SWEEPS => return Err(Cancelled),
            _ => return Ok(None),
        };
        if let Some((known, Some(mv))) = self.settled.get(position).and_then(|it| it.mate)
            && known == length
        {
            return Ok(Some((mv, length)));
        }
        for mv in position.raw_moves().into_iter().filter(|_| length <= SEARCHED_IN_FULL) {
            if self.exhaustive.loses(&position.apply(mv), length - 1)? {
                return Ok(Some((mv, length)));
            }
        }
        Ok(None)
    }

    /// Works on a node until it is settled, or one of its numbers reaches its limit.
    fn visit(&mut self, position: &Position, moves: u8, limits: Numbers) -> Proved<Outcome> {
        let is_attack = self.path.len().is_multiple_of(2);
        self.visits += 1;
        let known = self.settled.get(position).copied().unwrap_or_default();
        match known.mate {
            Some((length, _)) if length <= moves => return Ok(Outcome::Mate(length)),
            _ if known.fails_within >= moves || self.path.contains(position) => {
                return Ok(Outcome::NoMate);
            }
            _ => {}
        }
        let mut node = match self.open.remove(&(*position, moves)) {
            Some(node) => {
                self.edges -= node.edges.capacity();
                node
            }
            None => match self.expand(position, moves, is_attack)? {
                Ok(node) => node,
                Err(outcome) => return Ok(outcome),
            },
        };
        let visits_before = self.visits;
        self.path.push(*position);
        let (outcome, winner) = self.work_on(&mut node, position, moves, limits)?;
        self.path.pop();
        match outcome {
            Outcome::Mate(length) => {
                self.settled.entry(*position).or_default().mate = Some((length, winner));
            }
            Outcome::NoMate => self.settled.entry(*position).or_default().fails_within = moves,
            Outcome::Open(_) => {
                node.work += 1 + self.visits - visits_before;
                self.edges += node.edges.capacity();
                self.open.insert((*position, moves), node);
            }
        }
        Ok(outcome)
    }

    /// Returns the attacker's winning move too.
    fn work_on(
        &mut self,
        node: &mut OpenNode,
        position: &Position,
        moves: u8,
        limits: Numbers,
    ) -> Proved<(Outcome, Option<RawMove>)> {
        let is_attack = !self.path.len().is_multiple_of(2);
        loop {
            let mut best = 0;
            let mut least = [u32::MAX; 2];
            let mut sum = 0;
            for (index, Edge { numbers, .. }) in node.edges.iter().enumerate() {
                sum += numbers.other;
                if numbers.own < least[0] {
                    best = index;
                    least = [numbers.own, least[0]];
                } else {
                    least[1] = least[1].min(numbers.own);
                }
            }
            let Some(&edge) = node.edges.get(best) else {
                let outcome = if is_attack { Outcome::NoMate } else { Outcome::Mate(node.longest) };
                return Ok((outcome, None));
            };
            let numbers = Numbers { own: least[0], other: sum };
            if numbers.own >= limits.own || numbers.other >= limits.other {
                return Ok((Outcome::Open(numbers), None));
            }
            // Staying a little longer than the next best would allow saves much going to and fro.
            let next_best = least[1].saturating_add(1 + least[1] / 4);
            let edge_limits = Numbers {
                own: limits.own.min(next_best),
                other: (limits.other - sum).saturating_add(edge.numbers.other),
            };
            let left = moves - u8::from(is_attack);
            match self.visit(&position.apply(edge.mv), left, edge_limits.swapped())? {
                Outcome::Open(Numbers { own, other }) => {
                    node.edges[best].numbers =
                        Numbers { own: other.min(MAX_NUMBER), other: own.min(MAX_NUMBER) };
                    // Numbers that have stopped growing would never reach a limit.
                    if own.max(other) >= MAX_NUMBER {
                        self.sweeps = MAX_SWEEPS + 1;
                        return Err(Cancelled);
                    }
                }
                Outcome::Mate(length) if is_attack => {
                    return Ok((Outcome::Mate(length + 1), Some(edge.mv)));
                }
                Outcome::NoMate if !is_attack => return Ok((Outcome::NoMate, None)),
                Outcome::Mate(length) => {
                    node.longest = node.longest.max(length);
                    node.edges.swap_remove(best);
                }
                Outcome::NoMate => drop(node.edges.swap_remove(best)),
            }
        }
    }

    /// A new node, unless it is settled at once.
    fn expand(
        &mut self,
        position: &Position,
        moves: u8,
        is_attack: bool,
    ) -> Proved<Result<OpenNode, Outcome>> {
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
        if self.bytes() > self.memory {
            self.sweep()?;
        }
        let edges = self.solver.context.cpu.scalar(
            #[inline(always)]
            || if is_attack { attacks(position) } else { defences(position) },
        );
        self.exhaustive.count_nodes(edges.len())?;
        Ok(Ok(OpenNode { edges, longest: 1, work: 0 }))
    }

    fn bytes(&self) -> usize {
        self.open.len() * entry_bytes::<(Position, u8), OpenNode>()
            + self.settled.len() * entry_bytes::<Position, Settled>()
            + self.edges * size_of::<Edge>()
    }

    /// Forgets what was cheapest to learn. The edges above it keep its numbers.
    #[cold]
    fn sweep(&mut self) -> Proved<()> {
        self.sweeps += 1;
        let mut least_work = 1;
        while self.bytes() > self.memory / 2 && least_work < self.visits {
            least_work *= 2;
            self.open.retain(|_, node| node.work >= least_work);
            self.edges = self.open.values().map(|node| node.edges.capacity()).sum();
            if self.settled.len() * entry_bytes::<Position, Settled>() > self.memory / 4 {
                let least_length = least_work.ilog2().min(u8::MAX.into()) as u8;
                self.settled
                    .retain(|_, it| it.mate.is_some_and(|(length, _)| length > least_length));
            }
        }
        self.open.shrink_to_fit();
        self.settled.shrink_to_fit();
        if self.sweeps > MAX_SWEEPS { Err(Cancelled) } else { Ok(()) }
    }
}

/// A move promises more the fewer replies and flights it leaves, and if it checks or threatens mate.
#[inline(always)]
fn attacks(position: &Position) -> Vec<Edge> {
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
        edges.push(Edge { mv, numbers: Numbers { own: own.max(1), other: ONE_MOVE } });
    }
    edges
}

/// The defences that are not answered by mate at once. One promises more if it captures, and the
/// fewer moves it leaves the attacker.
#[inline(always)]
fn defences(position: &Position) -> Vec<Edge> {
    let mut edges = Vec::new();
    for mv in Legal::new(position).list() {
        let next = position.apply(mv);
        if !mates_at_once(&next) {
            let worth = if position.them.pawns() & mv.to.bit() != 0 { 1 } else { 3 };
            let taken = worth * u32::from(position.is_capture(mv));
            let own = (ONE_MOVE + next.count_moves()) * 2 / (2 + taken);
            edges.push(Edge { mv, numbers: Numbers { own, other: ONE_MOVE * (1 + taken) } });
        }
    }
    edges.shrink_to_fit();
    edges
}
