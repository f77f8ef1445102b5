//! What the threads of a proof-number search have learned, within a budget of memory.
//!
//! A node has no allocation of its own. Freeing millions of those would hold up all threads but one.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, MutexGuard};

use base::runtime::lock;
use chess::hash::{QuickMap, entry_bytes};
use chess::{Position, RawMove};

/// After its memory has filled this often, the search gives up.
const MAX_SWEEPS: u32 = 200;
/// Threads seldom want the same part, and a part is worth this much memory.
const PARTS_PER_THREAD: usize = 32;
const LEAST_PART_BYTES: usize = 1 << 18;

/// The estimated work of proving a node, and of refuting it. `own` is for the side to move.
#[derive(Clone, Copy)]
pub struct Numbers {
    pub own: u32,
    pub other: u32,
}

impl Numbers {
    pub const UNLIMITED: Numbers = Numbers { own: u32::MAX, other: u32::MAX };

    pub fn swapped(self) -> Numbers {
        Numbers { own: self.other, other: self.own }
    }
}

#[derive(Clone, Copy)]
pub enum Outcome {
    /// The attacker needs this many more moves.
    Mate(u8),
    NoMate,
    Open(Numbers),
}

/// A move that is not settled, with its numbers as the mover sees them.
#[derive(Clone, Copy)]
pub struct Edge {
    pub mv: RawMove,
    /// The threads that are at work below it.
    pub visitors: u8,
    pub numbers: Numbers,
}

impl Edge {
    pub fn new(mv: RawMove, numbers: Numbers) -> Edge {
        Edge { mv, visitors: 0, numbers }
    }
}

/// A position, and the moves that the attacker has left.
pub type Key = (Position, u8);

/// A key of which it is not known whether it is mate.
pub struct Node {
    /// Among those of its part.
    pub edges: Range<u32>,
    /// For the defender: the longest mate after the moves that are settled.
    pub longest: u8,
    /// The threads that are at work in it or below it.
    pub visitors: u8,
    /// The nodes that have been visited below it.
    pub work: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Settled {
    /// The shortest mate that has been found, and for the attacker its move.
    pub mate: Option<(u8, Option<RawMove>)>,
    pub fails_within: u8,
}

#[derive(Default)]
#[repr(align(64))]
pub struct Part {
    pub open: QuickMap<Key, Node>,
    pub settled: QuickMap<Position, Settled>,
    /// Those of one node after another. Only a sweep closes the gaps.
    edges: Vec<Edge>,
    sweeps: u32,
}

impl Part {
    /// An open node, and its edges.
    #[inline(always)]
    pub fn node(&mut self, key: &Key) -> Option<(&mut Node, &mut [Edge])> {
        let node = self.open.get_mut(key)?;
        let edges = &mut self.edges[node.edges.start as usize..node.edges.end as usize];
        Some((node, edges))
    }

    #[inline(always)]
    pub fn outcome(&self, (position, moves): &Key) -> Option<Outcome> {
        let known = self.settled.get(position)?;
        match known.mate {
            Some((length, _)) if length <= *moves => Some(Outcome::Mate(length)),
            _ => (known.fails_within >= *moves).then_some(Outcome::NoMate),
        }
    }

    /// Closes a node. `winner` is the attacker's move, if it is mate.
    pub fn settle(&mut self, key: &Key, outcome: Outcome, winner: Option<RawMove>) {
        let &(position, moves) = key;
        self.open.remove(key);
        let known = self.settled.entry(position).or_default();
        match outcome {
            Outcome::Mate(length) if known.mate.is_none_or(|(known, _)| length < known) => {
                known.mate = Some((length, winner));
            }
            Outcome::NoMate => known.fails_within = known.fails_within.max(moves),
            _ => {}
        }
    }

    fn settled_bytes(&self) -> usize {
        self.settled.len() * entry_bytes::<Position, Settled>()
    }

    fn bytes(&self) -> usize {
        let for_open = self.open.len() * entry_bytes::<Key, Node>();
        for_open + size_of_val(&self.edges[..]) + self.settled_bytes()
    }

    /// Forgets what was cheapest to learn. The edges above it keep its numbers.
    #[cold]
    fn sweep(&mut self, memory: usize) {
        self.sweeps += 1;
        for least_length in 1..u32::BITS as u8 {
            self.open.retain(|_, node| node.visitors > 0 || node.work >> least_length > 0);
            self.close_gaps();
            if self.settled_bytes() > memory / 4 {
                self.settled
                    .retain(|_, it| it.mate.is_some_and(|(length, _)| length > least_length));
            }
            if self.bytes() <= memory / 2 {
                break;
            }
        }
        self.open.shrink_to_fit();
        self.settled.shrink_to_fit();
        self.edges.shrink_to_fit();
    }

    fn close_gaps(&mut self) {
        let mut nodes = Vec::from_iter(self.open.values_mut());
        nodes.sort_unstable_by_key(|node| node.edges.start);
        let mut end = 0;
        for Node { edges, .. } in nodes {
            self.edges.copy_within(edges.start as usize..edges.end as usize, end as usize);
            *edges = end..end + edges.len() as u32;
            end = edges.end;
        }
        self.edges.truncate(end as usize);
    }
}

pub struct Graph {
    parts: Vec<Mutex<Part>>,
    part_memory: usize,
    pub has_given_up: AtomicBool,
    /// How often a node was settled while another thread was at work below it.
    pub overtakings: AtomicU32,
}

impl Graph {
    pub fn new(memory: usize, threads: usize) -> Graph {
        let count = (PARTS_PER_THREAD * threads).min(memory / LEAST_PART_BYTES).max(1);
        let parts = (0..count).map(|_| Mutex::default()).collect();
        Graph {
            parts,
            part_memory: (memory / count).min(u32::MAX as usize),
            has_given_up: AtomicBool::new(false),
            overtakings: AtomicU32::new(0),
        }
    }

    /// The part that has all there is about a position.
    #[inline(always)]
    pub fn part(&self, position: &Position) -> MutexGuard<'_, Part> {
        let hash = position.us.quick_hash() ^ position.them.quick_hash().rotate_left(21);
        lock(&self.parts[(((hash >> 32) * self.parts.len() as u64) >> 32) as usize])
    }

    /// Adds a node, unless another thread has just done so. Its part stays locked.
    pub fn add(&self, key: &Key, edges: &[Edge]) -> MutexGuard<'_, Part> {
        let mut guard = self.part(&key.0);
        let part = &mut *guard;
        if part.bytes() > self.part_memory {
            part.sweep(self.part_memory);
            self.has_given_up.fetch_or(part.sweeps > MAX_SWEEPS, Relaxed);
        }
        part.open.entry(*key).or_insert_with(|| {
            let start = part.edges.len() as u32;
            part.edges.extend_from_slice(edges);
            Node { edges: start..part.edges.len() as u32, longest: 1, visitors: 0, work: 0 }
        });
        guard
    }
}
