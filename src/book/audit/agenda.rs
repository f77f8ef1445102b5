//! What an audit has to judge, most played first.
//!
//! The list is on disk. Each round reads it through for the next tasks that memory holds, which
//! takes no time beside judging them.

use std::collections::BinaryHeap;

use bytemuck::{Pod, Zeroable};

use super::Audit;
use crate::book::{Results};
use crate::book::graph::{BookGraph};
use crate::error::{Result};
use crate::fs::scratch::{DiskList};
use crate::runtime::{Context, SharedUse};

/// The tasks that each worker judges before they are reported, in order.
const TASKS_PER_WORKER: usize = 16;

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
    noun: &'static str,
    tasks: DiskList<Ranked>,
    min_games: u64,
    limit: u64,
}

impl Agenda {
    pub fn new(graph: &BookGraph, noun: &'static str, audit: &Audit) -> Result<Agenda> {
        let limit = audit.limit.map_or(u64::MAX, |limit| limit as u64);
        Ok(Agenda {
            noun,
            tasks: graph.index.scratch.list(noun)?,
            min_games: audit.min_games,
            limit,
        })
    }

    pub fn add(&mut self, results: &Results, task: Task) -> Result<()> {
        if results.weight() < self.min_games.into() {
            return Ok(());
        }
        self.tasks
            .push(Ranked { rarity: !u32::try_from(results.weight()).unwrap_or(u32::MAX), task })
    }

    /// Hands the tasks to `judge` in order, and returns their number.
    pub fn in_batches(
        self,
        context: &Context,
        judge: &mut dyn FnMut(&[Task]) -> Result<()>,
    ) -> Result<u64> {
        let total = self.tasks.len().min(self.limit);
        let room = context.budget.shared(SharedUse::AuditRound) / size_of::<Ranked>() as u64;
        context.progress.begin("audit", total as f64, self.noun);
        context.progress.phase("judge", 0.0);
        let mut last = None;
        for done in (0..total).step_by(room as usize) {
            let wanted = room.min(total - done) as usize;
            let mut next = BinaryHeap::with_capacity(wanted + 1);
            self.tasks.each(|ranked| {
                next.extend(Some(ranked).filter(|&ranked| Some(ranked) > last));
                if next.len() > wanted {
                    next.pop();
                }
                context.check()
            })?;
            let round = next.into_sorted_vec();
            last = round.last().copied();
            for batch in round.chunks(TASKS_PER_WORKER * context.workers()) {
                judge(&Vec::from_iter(batch.iter().map(|ranked| ranked.task)))?;
                context.progress.advance(batch.len() as f64 / total as f64);
            }
        }
        Ok(total)
    }
}
