//! What a count would take, found without writing anything.

use super::Measure;
use super::plan::CountSpec;
use crate::chess::Position;
use crate::enumerate::Goal;
use crate::enumerate::dry_run::{self, PlyForecast};
use crate::error::Result;
use crate::job::Place;
use crate::runtime::Context;
use crate::store::manifest::Root;

/// Seconds of one core for each move from a position that is counted in bulk.
const SECONDS_PER_MOVE: f64 = 3e-9;
const PLAYOUTS: u32 = 256;

/// The last step of a forecast for a count.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CountForecast {
    /// The plies from the root.
    pub depth: u32,
    /// The store and its spill together, at their largest during the count.
    pub peak_disk: u64,
    /// How often the stored ply is read.
    pub passes: u64,
    /// The time that it takes, once the plies are built.
    pub seconds: f64,
    /// Whether the disk, and its limit, have room.
    pub fits: bool,
}

/// The plies that a count needs, and then the count. `goal` is the ply that it starts from.
pub fn forecast(
    context: &Context,
    place: Place,
    (root, goal): (&Root, Goal),
    spec: CountSpec,
) -> Result<(Vec<PlyForecast>, CountForecast)> {
    let merged_ply = goal.ply + u32::from(spec.may_shuffle());
    let goal = Goal { ply: merged_ply, count_only: spec.may_shuffle(), ..goal };
    let mut plies = dry_run::forecast(context, place, root, &goal)?;
    let merged = plies[plies.len() - 1].clone();
    plies.truncate(spec.from_ply as usize + 1);

    let last_made = spec.total_depth().saturating_sub(spec.measure.bulk_plies() - 1);
    let moves = mean_moves(&root.position().unwrap_or(Position::START), last_made);
    let lines: f64 = moves.iter().skip(merged_ply as usize).product();
    let per_move = if spec.measure == Measure::Breakdown { 2.0 } else { 1.0 } * SECONDS_PER_MOVE;
    let counting = merged.unique as f64 * lines * per_move / context.workers() as f64;
    let count = CountForecast {
        depth: spec.total_depth(),
        peak_disk: merged.peak_disk,
        passes: if spec.may_shuffle() { merged.passes.max(1) } else { 1 },
        seconds: (counting + if spec.may_shuffle() { merged.seconds } else { 0.0 }).min(f64::MAX),
        fits: merged.fits,
    };
    Ok((plies, count))
}

/// The moves in a position of each ply, averaged over random games.
fn mean_moves(root: &Position, plies: u32) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut means = vec![0.0; plies as usize];
    for _ in 0..PLAYOUTS {
        let mut position = *root;
        for mean in &mut means {
            let moves = position.raw_moves();
            *mean += moves.len() as f64 / f64::from(PLAYOUTS);
            let Some(mv) = rng.choice(moves) else { break };
            position = position.apply(mv);
        }
    }
    means
}
