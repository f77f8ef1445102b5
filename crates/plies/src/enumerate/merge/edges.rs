//! The terms of a tile's sums, kept in the order of the opponents that they add up to.
//!
//! Each quiet move, and each opponent that came ready, has an *edge* at a fixed place, and the edges of
//! one opponent stand together. A tile fills in and marks the edges that it has. Reading the marked
//! ones in order then gives one opponent's terms after another, so each sum stays in registers.

use base::simd::prefetch;
use tiles::LaneSet;

use super::marks::Marks;
use super::quiet_moves::QuietMove;

#[derive(Clone, Copy)]
pub struct Edge {
    pub lanes: LaneSet,
    /// The place in the input rows of the row that is added.
    pub row: u32,
    /// The rank of the opponent that it is added to.
    pub opponent: u32,
}

pub struct Edges {
    edges: Vec<Edge>,
    marks: Marks,
    /// The edge of each ready opponent, which is the first of that opponent.
    pub of_ready: Vec<u32>,
    /// The most quiet moves that lead to one opponent.
    pub most_quiet_moves: u32,
    numbers: Vec<u32>,
}

impl Edges {
    /// Quiet moves come with the ranks of their opponents, and leave with their edges. `ready` are the
    /// ranks of the opponents that came ready, in order.
    #[inline(always)]
    pub fn new(quiet_moves: &mut [QuietMove], ready: &[u32], opponents: usize) -> Edges {
        let mut next = vec![0u32; opponents];
        for quiet_move in &*quiet_moves {
            next[quiet_move.target as usize] += 1;
        }
        let most_quiet_moves = next.iter().copied().max().unwrap_or(0);
        for &rank in ready {
            next[rank as usize] += 1;
        }
        // Each count becomes the place of its opponent's next edge.
        let mut edges = Vec::with_capacity(quiet_moves.len() + ready.len());
        for (opponent, next) in (0..).zip(&mut next) {
            let count = std::mem::replace(next, edges.len() as u32);
            edges.resize(
                edges.len() + count as usize,
                Edge { lanes: LaneSet::NONE, row: 0, opponent },
            );
        }
        let mut take_place = |rank: u32| {
            next[rank as usize] += 1;
            next[rank as usize] - 1
        };
        let of_ready = ready.iter().map(|&rank| take_place(rank)).collect();
        for quiet_move in quiet_moves {
            quiet_move.target = take_place(quiet_move.target);
        }
        Edges {
            marks: Marks::new(edges.len()),
            edges,
            of_ready,
            most_quiet_moves,
            numbers: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn fetch(&self, number: u32) {
        prefetch(self.edges.as_ptr().wrapping_add(number as usize));
    }

    /// Gives the tile an edge, unless it has no lanes.
    #[inline(always)]
    pub fn set(&mut self, number: u32, lanes: LaneSet, row: u32) {
        let edge = &mut self.edges[number as usize];
        edge.lanes = lanes;
        edge.row = row;
        self.marks.add_if(number, lanes.any());
    }

    /// Moves some more of the tile's edges to a list, in order: see [`Marks::take`]. Those from
    /// `limit` on stay where they are.
    #[inline(always)]
    pub fn take(&mut self, start: usize, limit: u32, list: &mut Vec<Edge>) -> Option<usize> {
        /// Enough for many cache misses to overlap, and few enough to stay in the cache.
        const BATCH: usize = 512;
        self.numbers.clear();
        let mut next = self.marks.take(start, BATCH, &mut self.numbers);
        while let Some(beyond) = self.numbers.pop_if(|number| *number >= limit) {
            self.marks.add_if(beyond, true);
            next = None;
        }
        list.extend(self.numbers.iter().map(|&number| self.edges[number as usize]));
        next
    }
}
