//! The terms of a tile's sums, kept in the order of the members that they add up to.
//!
//! Each step, and each member that came ready, has an *edge* at a fixed place, and the edges of
//! one member stand together. A tile fills in and marks the edges that it has. Reading the marked
//! ones in order then gives one member's terms after another, so each sum stays in registers.

use base::simd::prefetch;
use tiles::LaneSet;

use super::marks::Marks;
use super::steps::Step;

#[derive(Clone, Copy)]
pub struct Edge {
    pub lanes: LaneSet,
    /// The place in the pool of the row that is added.
    pub row: u32,
    /// The rank of the member that it is added to.
    pub member: u32,
}

pub struct Edges {
    edges: Vec<Edge>,
    marks: Marks,
    /// The edge of each ready member, which is the first of that member.
    pub of_ready: Vec<u32>,
    /// The most steps that lead to one member.
    pub most_steps: u32,
    numbers: Vec<u32>,
}

impl Edges {
    /// Steps come with the ranks of their members, and leave with their edges. `ready` are the
    /// ranks of the members that came ready, in order.
    #[inline(always)]
    pub fn new(steps: &mut [Step], ready: &[u32], members: usize) -> Edges {
        let mut next = vec![0u32; members];
        for step in &*steps {
            next[step.target as usize] += 1;
        }
        let most_steps = next.iter().copied().max().unwrap_or(0);
        for &rank in ready {
            next[rank as usize] += 1;
        }
        // Each count becomes the place of its member's next edge.
        let mut edges = Vec::with_capacity(steps.len() + ready.len());
        for (member, next) in (0..).zip(&mut next) {
            let count = std::mem::replace(next, edges.len() as u32);
            edges.resize(edges.len() + count as usize, Edge { lanes: 0, row: 0, member });
        }
        let mut take_place = |rank: u32| {
            next[rank as usize] += 1;
            next[rank as usize] - 1
        };
        let of_ready = ready.iter().map(|&rank| take_place(rank)).collect();
        for step in steps {
            step.target = take_place(step.target);
        }
        Edges { marks: Marks::new(edges.len()), edges, of_ready, most_steps, numbers: Vec::new() }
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
        self.marks.add_if(number, lanes != 0);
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
