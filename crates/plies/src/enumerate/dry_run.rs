//! What a build would take, found without writing anything.

use base::error::Result;
use base::job::Place;
use base::runtime::Context;
use serde::Serialize;
use store::StoreFolder;
use store::manifest::{PlyManifest, Root};

use super::disk_outlook::{Cost, DiskOutlook};
use super::estimate::{Estimate, Trend};
use super::goal::{Ending, Goal, leaves_room};
use super::ply_step::{Input, Output};
use super::sample::Sample;
use super::workers;
use crate::cost;

/// One ply of a forecast.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PlyForecast {
    /// Which ply.
    pub ply: u32,
    /// False for a ply that is already there.
    pub estimated: bool,
    /// Its distinct positions.
    pub unique: u64,
    /// The shards that it is cut into.
    pub shards: u32,
    /// Its size on disk.
    pub bytes: u64,
    /// The store and its spill together, at their largest during this ply.
    pub peak_disk: u64,
    /// How often the ply before is read.
    pub passes: u64,
    /// The time that it takes.
    pub seconds: f64,
    /// Whether the disk, and its limit, have room.
    pub fits: bool,
}

impl PlyForecast {
    fn of_built(manifest: &PlyManifest, earlier_bytes: u64) -> PlyForecast {
        PlyForecast {
            ply: manifest.ply,
            estimated: false,
            unique: manifest.totals.unique,
            shards: manifest.layout.shards,
            bytes: manifest.bytes(),
            peak_disk: earlier_bytes + manifest.bytes(),
            passes: 0,
            seconds: 0.0,
            fits: true,
        }
    }
}

pub fn forecast(
    context: &Context,
    place: Place,
    root: &Root,
    goal: &Goal,
) -> Result<Vec<PlyForecast>> {
    forecast_steps(context, place, root, goal, true)
}

/// A build that is short of disk `may_skip_parent`, which a count cannot.
pub fn forecast_steps(
    context: &Context,
    place: Place,
    root: &Root,
    goal: &Goal,
    may_skip_parent: bool,
) -> Result<Vec<PlyForecast>> {
    workers::choose(context, root.position(), goal.ply)?;
    let mut goal = *goal;
    let mut trend = Trend::new();
    let mut plies: Vec<PlyForecast> = Vec::new();
    let held = |plies: &[PlyForecast]| plies.last().map_or(0, |last| last.peak_disk);
    let store = StoreFolder::find(place.dir)?;
    if let Some(store) = &store {
        store.expect_root(root)?;
        goal = goal.in_store(store)?;
        if let Some(base) = goal.base(store)? {
            for ply in store.plies().take(base.number() as usize + 1) {
                let manifest = ply?.manifest;
                trend.learn(&manifest, context.budget.busy_cores());
                plies.push(PlyForecast::of_built(&manifest, held(&plies)));
            }
            if base.number() < goal.ply && base.manifest.stored {
                trend.observe(&Sample::for_averages(context, &base, 1)?);
            }
        }
    }
    if goal.hints.no_weights {
        trend.forget_weights();
    }
    if let Some(position) = root.position() {
        trend.pilot(&position, goal.ply, cost::PILOT, context)?;
    }

    let files: u64 = plies.iter().map(|ply| small_files(ply.shards, 0.0)).sum();
    let files = files + cost::STORE_FILES_BYTES;
    let mut budget = DiskOutlook::new(place, context.budget.max_disk(), held(&plies), files);
    for ply in goal.steps(store.as_ref())?.into_iter().map(|step| step.ply) {
        let estimate = match ply {
            0 => Estimate::of_ready(goal.roots.map_or(1, |roots| roots.count())),
            ply => trend.estimate_of(ply as usize),
        };
        if trend.unique.is_empty() {
            trend.unique.push(estimate.unique as f64);
        }
        let estimate = estimate.within(goal.step(ply).hints.restriction);
        let shards = goal.hints.shards.unwrap_or_else(|| estimate.shards(context, goal.hints));
        estimate.refuse_absurd(context, goal.hints, ply)?;
        let estimate = estimate.in_shards(shards);
        if may_skip_parent && goal.may_skip(ply) && !leaves_room(estimate.bytes, budget.room()) {
            goal.ending = Ending::BothCounted;
        }
        let step = goal.step(ply);
        let is_stored = step.output == Output::Shards;
        let bytes = if is_stored { estimate.bytes } else { 0 };
        let share = if is_stored { 1.0 } else { 1.0 - cost::WRITING_SHARE };
        let is_two_steps = matches!(step.input, Input::Grandparent);
        // A part reads all that is stored of the ply before, however little of it leads there.
        let sifted = plies.last().filter(|_| step.hints.restriction.is_some());
        let sifting = sifted.map_or(0.0, |parent| trend.seconds_to_sift(parent.unique));
        let mut prospect = budget.add(Cost {
            output: bytes,
            files: small_files(
                shards,
                if step.output == Output::Formations { estimate.unique as f64 } else { 0.0 },
            ),
            spill: estimate.spill + if is_two_steps { estimate.spill / 2 } else { 0 },
            seconds: (share * estimate.seconds + sifting) / cores(context, place),
            replaces_earlier: goal.keep_last && bytes > 0,
        });
        if is_two_steps {
            let parent = plies.last().map_or(0.0, |parent| parent.seconds);
            prospect.seconds += prospect.passes as f64
                * parent.max(cost::PARENT_SHARE * estimate.seconds / cores(context, place));
        }
        plies.push(PlyForecast {
            ply,
            estimated: true,
            unique: estimate.unique,
            shards,
            bytes,
            peak_disk: prospect.peak_disk,
            passes: prospect.passes,
            seconds: prospect.seconds,
            fits: prospect.fits,
        });
    }
    Ok(plies)
}

/// The machine with a larger disk is taken to have a core for each thread.
pub fn cores(context: &Context, place: Place) -> f64 {
    let budget = &context.budget;
    (if place.assumes_max_disk { budget.workers() } else { budget.busy_cores() }) as f64
}

/// The disk that a ply takes beside its positions, of which `by_formation` are counted so.
fn small_files(shards: u32, by_formation: f64) -> u64 {
    let formations = cost::FORMATIONS_BYTES * (by_formation / f64::from(shards)).sqrt();
    cost::PLY_FILES_BYTES + u64::from(shards) * (cost::SHARD_FILE_BYTES + formations as u64)
}
