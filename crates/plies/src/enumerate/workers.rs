//! How many threads a job ends soonest with.
//!
//! Each worker has tables of its own, so more workers mean thinner shards, and each shard repeats
//! some work of the others. Below a certain memory for each, a further worker costs as much as it
//! brings. That memory grows with the dictionaries, and so with the ply.

use base::error::Result;
use base::message::{Message, Remedy};
use base::runtime::{Context, units};
use chess::Position;

use super::estimate::Trend;
use crate::cost;

/// Comes before a job whose largest ply is this one. Without a root, the start position stands in.
pub fn choose(context: &Context, root: Option<Position>, ply: u32) -> Result<()> {
    let budget = &context.budget;
    if budget.memory() / budget.threads() as u64 >= cost::AMPLE_WORKER_BYTES
        || ply < cost::FIRST_WEIGHED_PLY
    {
        return Ok(());
    }
    let mut trend = Trend::new();
    trend.pilot(&root.unwrap_or(Position::START), ply, cost::QUICK_PILOT, context)?;
    while trend.unique.len() <= ply as usize {
        trend.advance();
    }
    let positions = trend.unique.iter().copied().fold(0.0, f64::max);
    let wanted = (cost::WORKER_BYTES * (positions / cost::DENSE_POSITIONS).cbrt()) as u64;
    let wanted = wanted.min(cost::AMPLE_WORKER_BYTES);
    budget.keep_to_workers_of(wanted);
    let enough = budget.memory_for_workers_of(wanted);
    let is_short = budget.workers() < budget.threads() || budget.memory() < enough / 2;
    if is_short && positions >= cost::QUICK_POSITIONS as f64 {
        let text = format!(
            "{} of {} threads work in {}; with {} or more, this would end sooner",
            budget.workers(),
            budget.threads(),
            units::bytes(budget.memory()),
            units::bytes(enough)
        );
        context.note(Message::from(text).with(Remedy::MoreMemory));
    }
    Ok(())
}
