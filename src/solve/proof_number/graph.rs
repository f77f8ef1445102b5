//! What the threads of a proof-number search have learned, within a budget of memory.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::chess::hash::{QuickMap, entry_bytes};
use crate::chess::{Position, RawMove};
use crate::runtime::lock;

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

/// A position with some moves left, of which it is not known whether they mate.
pub struct Node {
    pub moves: Mutex<Moves>,
    /// Set once `moves` has an outcome, for those who work further down.
    pub is_settled: AtomicBool,
    /// The nodes that have been visited below it.
    pub work: AtomicU64,
    bytes: usize,
}

pub struct Moves {
    pub edges: Vec<Edge>,
    /// For the defender: the longest mate after the moves that are settled.
    pub longest: u8,
    pub outcome: Option<Outcome>,
}

impl Node {
    pub fn new(edges: Vec<Edge>) -> Arc<Node> {
        const HEAP_OVERHEAD: usize = 48;
        Arc::new(Node {
            bytes: size_of::<Node>() + edges.capacity() * size_of::<Edge>() + HEAP_OVERHEAD,
            moves: Mutex::new(Moves { edges, longest: 1, outcome: None }),
            is_settled: AtomicBool::new(false),
            work: AtomicU64::new(0),
        })
    }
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
    pub open: QuickMap<(Position, u8), Arc<Node>>,
    pub settled: QuickMap<Position, Settled>,
    node_bytes: usize,
    sweeps: u32,
}

impl Part {
    fn settled_bytes(&self) -> usize {
        self.settled.len() * entry_bytes::<Position, Settled>()
    }

    fn bytes(&self) -> usize {
        let for_open = self.open.len() * entry_bytes::<(Position, u8), Arc<Node>>();
        for_open + self.node_bytes + self.settled_bytes()
    }

    pub fn close(&mut self, position: &Position, moves: u8) {
        self.node_bytes -= self.open.remove(&(*position, moves)).map_or(0, |node| node.bytes);
    }

    /// Forgets what was cheapest to learn. The edges above it keep its numbers.
    #[cold]
    fn sweep(&mut self, memory: usize) {
        self.sweeps += 1;
        for least_length in 1..u32::BITS as u8 {
            let is_in_use = |node: &Arc<Node>| Arc::strong_count(node) > 1;
            self.open
                .retain(|_, node| is_in_use(node) || node.work.load(Relaxed) >> least_length > 0);
            self.node_bytes = self.open.values().map(|node| node.bytes).sum();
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
    }
}

pub struct Graph {
    parts: Vec<Mutex<Part>>,
    part_memory: usize,
    pub has_given_up: AtomicBool,
}

impl Graph {
    pub fn new(memory: usize, threads: usize) -> Graph {
        let count = (PARTS_PER_THREAD * threads).min(memory / LEAST_PART_BYTES).max(1);
        let parts = (0..count).map(|_| Mutex::default()).collect();
        Graph { parts, part_memory: memory / count, has_given_up: AtomicBool::new(false) }
    }

    /// The part that has all there is about a position.
    #[inline(always)]
    pub fn part(&self, position: &Position) -> MutexGuard<'_, Part> {
        let hash = position.us.quick_hash() ^ position.them.quick_hash().rotate_left(21);
        lock(&self.parts[(((hash >> 32) * self.parts.len() as u64) >> 32) as usize])
    }

    /// Adds a node, or returns the one that another thread has just added.
    pub fn add(&self, position: &Position, moves: u8, node: Arc<Node>) -> Arc<Node> {
        let part = &mut *self.part(position);
        if part.bytes() > self.part_memory {
            part.sweep(self.part_memory);
            self.has_given_up.fetch_or(part.sweeps > MAX_SWEEPS, Relaxed);
        }
        let kept = part.open.entry((*position, moves)).or_insert_with(|| {
            part.node_bytes += node.bytes;
            node
        });
        Arc::clone(kept)
    }
}
