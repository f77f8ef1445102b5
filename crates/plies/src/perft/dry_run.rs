//! What a count would take, found without writing anything.

use base::error::Result;
use base::job::{Place, Task};
use base::runtime::Context;
use chess::Position;
use serde::Serialize;
use store::manifest::Root;
use tiles::Restriction;

use super::spec::{CountSpec, Measure};
use super::split::may_be_stored;
use crate::cost;
use crate::enumerate::disk_outlook::DiskOutlook;
use crate::enumerate::dry_run::{self, PlyForecast};
use crate::enumerate::part::Part;
use crate::enumerate::{Ending, Goal};

const PLAYOUTS: u32 = 256;

/// The last step of a forecast for a count.
#[derive(Clone, Debug, Serialize)]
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
    root: &Root,
    goal: Goal,
    spec: CountSpec,
) -> Result<(Vec<PlyForecast>, CountForecast)> {
    let last_ply = if spec.may_shuffle() { spec.bulk_ply() } else { goal.ply };
    let ending = if spec.may_shuffle() { Ending::Counted } else { Ending::Stored };
    let start = root.position().unwrap_or(Position::START);
    let part = spec.part.map(|part| Part::new(&[start], spec.bulk_ply(), part)).transpose()?;
    let part = match last_ply.saturating_sub(goal.ply) {
        0 => None,
        1 => part.map(Part::with_whole_parent),
        _ => part,
    };
    let mut goal = Goal { ply: last_ply, ending, part: part.as_ref(), ..goal };
    let mut plies = dry_run::forecast_steps(context, place, root, &goal, false)?;
    // The first working ply that is too large to store is the last, and is merged on the fly.
    if let Some(too_large) = first_too_large(context, place, &plies, spec.from_ply) {
        goal.ply = too_large;
        plies = dry_run::forecast_steps(context, place, root, &goal, false)?;
    }
    let mut further = plies.split_off(plies.len().min(spec.from_ply as usize + 1));
    further.truncate(further.iter().take_while(|ply| ply.fits).count().max(1));
    let merged = further.last().unwrap_or(&plies[plies.len() - 1]).clone();
    let merged_ply = merged.ply;

    let last_made = spec.total_depth().saturating_sub(spec.measure.bulk_plies() - 1);
    let moves = mean_moves(&start, last_made);
    let lines: f64 = moves.iter().skip(merged_ply as usize).product();
    let per_move = match spec.measure {
        Measure::Breakdown => cost::BREAKDOWN_MOVE_SECONDS,
        _ if merged_ply < spec.bulk_ply() => cost::LOOSE_MOVE_SECONDS,
        _ => cost::TILE_MOVE_SECONDS,
    };
    let merging: f64 = further.iter().map(|ply| ply.seconds).sum();
    let held = Restriction::share(goal.step(merged_ply).hints.restriction);
    let parts = f64::from(spec.part.map_or(1, Task::of));
    let counting =
        merged.unique as f64 / held / parts * lines * per_move / dry_run::cores(context, place);
    let stored = plies.iter().map(|ply| ply.bytes + cost::PLY_FILES_BYTES).sum::<u64>();
    let fewest_units = if spec.may_shuffle() { goal.hints.fewest_shards() } else { merged.shards };
    // A plain count keeps its classes too.
    let subtotals = Measure::Classes.bytes_of_results(fewest_units);
    let outlook = DiskOutlook::new(place, context.budget.max_disk(), 0, 0);
    let count = CountForecast {
        depth: spec.total_depth(),
        peak_disk: further.iter().map(|ply| ply.peak_disk).fold(merged.peak_disk, u64::max),
        passes: if spec.may_shuffle() { merged.passes.max(1) } else { 1 },
        seconds: (counting + merging).min(f64::MAX),
        fits: merged.fits && subtotals <= outlook.room().saturating_sub(stored),
    };
    Ok((plies, count))
}

/// Each working ply stands beside the stored plies, and the working ply before it.
fn first_too_large(
    context: &Context,
    place: Place,
    plies: &[PlyForecast],
    from_ply: u32,
) -> Option<u32> {
    let (stored, working) = plies.split_at_checked(from_ply as usize + 1)?;
    let built = plies.iter().filter(|ply| !ply.estimated).map(|ply| ply.bytes).sum();
    let mut room = DiskOutlook::new(place, context.budget.max_disk(), built, 0).room();
    for ply in stored.iter().filter(|ply| ply.estimated) {
        room = room.saturating_sub(ply.bytes);
    }
    let mut before = 0;
    for ply in working.iter().filter(|ply| ply.bytes > 0) {
        if !may_be_stored(ply.bytes, room.saturating_sub(before)) {
            return Some(ply.ply);
        }
        before = ply.bytes;
    }
    None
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
