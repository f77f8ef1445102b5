//! What a build would take, found without writing anything.

use std::path::Path;

use serde::Serialize;

use super::Goal;
use super::forecast::{Estimate, Trend};
use super::plan::MAX_BANDS;
use super::sample::{Sample, SampleSize};
use crate::error::Result;
use crate::runtime::Context;
use crate::store::disk::Disk;
use crate::store::manifest::Root;
use crate::store::{DiskOptions, Store};

/// One ply of a forecast.
#[derive(Debug, Serialize)]
pub struct PlyForecast {
    pub ply: u32,
    /// False for a ply that is already there.
    pub estimated: bool,
    pub unique: u64,
    pub shards: u32,
    pub bytes: u64,
    /// The store and its spill together, at their largest during this ply.
    pub peak_disk: u64,
    pub passes: u64,
    pub seconds: f64,
    pub fits: bool,
}

pub fn forecast(
    context: &Context,
    dir: &Path,
    root: &Root,
    goal: &Goal,
    options: &DiskOptions,
) -> Result<Vec<PlyForecast>> {
    let (mut trend, mut forecasts, mut held) = (Trend::new(), Vec::new(), 0);
    if let Some(store) = Store::find(dir)? {
        store.expect_root(root)?;
        if let Some(base) = goal.base(&store)? {
            for ply in store.plies().take(base.number() as usize + 1) {
                let manifest = ply?.manifest;
                trend.learn(&manifest, context);
                held += manifest.bytes();
                forecasts.push(PlyForecast {
                    ply: manifest.ply,
                    estimated: false,
                    unique: manifest.totals.unique,
                    shards: manifest.layout.shards,
                    bytes: manifest.bytes(),
                    peak_disk: held,
                    passes: 0,
                    seconds: 0.0,
                    fits: true,
                });
            }
            if base.number() < goal.ply {
                trend.observe(&Sample::draw(context, &base, SampleSize::SMALL)?);
            }
        }
    }
    if let Some(position) = root.position() {
        trend.pilot(&position, goal.ply, context)?;
    }

    let room = |folder: &Path| Disk::default().room(folder);
    let limit = options.max_disk.unwrap_or(u64::MAX);
    let capacity = room(dir).saturating_add(held).min(limit);
    for ply in forecasts.len()..=goal.ply as usize {
        let estimate = match (ply, trend.unique.get(ply)) {
            (0, _) => Estimate::of_ready(goal.roots.map_or(1, |roots| roots.count())),
            (_, Some(&known)) => trend.estimate(trend.unique[ply - 1], known),
            (_, None) => trend.advance(),
        };
        if trend.unique.is_empty() {
            trend.unique.push(estimate.unique as f64);
        }
        let bytes = if goal.stores(ply as u32) { estimate.bytes } else { 0 };
        let after = held.saturating_add(bytes);
        let for_spill = match &options.tmp {
            Some(tmp) => room(tmp).min(limit.saturating_sub(after)),
            None => capacity.saturating_sub(held.saturating_add(bytes / 2)),
        };
        let passes = estimate.spill.div_ceil(for_spill.max(1)).max(1);
        let fits = after <= capacity && passes <= MAX_BANDS.into();
        // What cannot fit is costed as if there were room, since that is what the user must find.
        let passes = if fits { passes } else { 1 };
        // Spill is freed as shards are written, so the two overlap only in part.
        let (spill, earlier_passes) = (estimate.spill / passes, bytes - bytes / passes);
        let growth =
            earlier_passes.saturating_add(spill.max(bytes / passes)).saturating_add(bytes / 8);
        forecasts.push(PlyForecast {
            ply: ply as u32,
            estimated: true,
            unique: estimate.unique,
            shards: goal.hints.shards.unwrap_or_else(|| estimate.shards(context, 1)),
            bytes,
            peak_disk: held.saturating_add(growth),
            passes,
            seconds: estimate.seconds / context.workers() as f64 * (0.85 + 0.15 * passes as f64),
            fits,
        });
        held = if goal.keep_last && bytes > 0 { bytes } else { after };
    }
    Ok(forecasts)
}
