//! What an audit has to judge, most played first. The list is on disk.

use base::error::Result;
use base::fs::sorted_runs::{Merging, SortedRuns};
use base::runtime::{Context, SharedUse};
use bytemuck::{Pod, Zeroable};

use super::request::Audit;
use crate::Results;
use crate::graph::BookGraph;

/// A position of the book, or one of the steps from it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Task {
    pub ply: u32,
    pub number: u32,
    pub step: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct Ranked {
    /// The fewer games, the higher. It only orders the tasks, so it may saturate.
    rarity: u32,
    task: Task,
}

pub struct Agenda {
    sorted: SortedRuns<Ranked>,
    unsorted: Vec<Ranked>,
    memory: usize,
    min_games: u64,
    limit: u64,
}

/// An agenda's tasks in order.
pub struct Tasks {
    pub len: u64,
    left: u64,
    merging: Merging<Ranked, Ranked, fn(Ranked) -> Ranked>,
}

impl Agenda {
    /// An audit has two.
    pub fn new(context: &Context, graph: &BookGraph, name: &str, audit: &Audit) -> Result<Agenda> {
        Ok(Agenda {
            sorted: SortedRuns::new(graph.index.scratch.list(name)?),
            unsorted: Vec::new(),
            memory: context.budget.shared(SharedUse::AuditRound) as usize / 4,
            min_games: audit.min_games,
            limit: audit.limit.map_or(u64::MAX, |limit| limit as u64),
        })
    }

    pub fn add(&mut self, results: &Results, task: Task) -> Result<()> {
        if results.weight() >= self.min_games.into() {
            let rarity = !u32::try_from(results.weight()).unwrap_or(u32::MAX);
            self.unsorted.push(Ranked { rarity, task });
        }
        if size_of_val(&self.unsorted[..]) >= self.memory { self.sort() } else { Ok(()) }
    }

    fn sort(&mut self) -> Result<()> {
        self.unsorted.sort_unstable();
        self.sorted.add(self.unsorted.drain(..))
    }

    pub fn into_tasks(mut self) -> Result<Tasks> {
        self.sort()?;
        let len = self.sorted.len().min(self.limit);
        let as_it_is: fn(Ranked) -> Ranked = |ranked| ranked;
        Ok(Tasks { len, left: len, merging: self.sorted.merge(self.memory, as_it_is)? })
    }
}

impl Tasks {
    /// The next `most`, or as many as are left.
    pub fn take(&mut self, most: u64) -> Result<Vec<Task>> {
        let count = most.min(self.left);
        self.left -= count;
        self.merging.by_ref().take(count as usize).map(|ranked| Ok(ranked?.task)).collect()
    }
}
