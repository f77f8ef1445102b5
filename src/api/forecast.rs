//! What some work would take.

use plies::cost;
use plies::enumerate::dry_run::PlyForecast;
use plies::perft::dry_run::CountForecast;
use serde::{Serialize, Serializer};
use serde_json::json;

/// What a [`Build`] or a [`Count`](super::Count) would take.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Forecast {
    /// The root, as [`Store::root_name`] gives it.
    pub root_name: String,
    /// Every ply, from ply 0.
    pub plies: Vec<PlyForecast>,
    /// For a count, what follows the plies.
    pub count: Option<CountForecast>,
    /// For a night, the time that verifying and rechecking take.
    pub checking_seconds: f64,
}

impl Forecast {
    /// Whether the disk, and its limit, have room for all of it.
    pub fn fits(&self) -> bool {
        self.plies.iter().all(|ply| ply.fits) && self.count.iter().all(|count| count.fits)
    }

    /// The time of all the work together, by the clock.
    pub fn seconds(&self) -> f64 {
        let counting = self.count.as_ref().map_or(0.0, |count| count.seconds);
        self.plies.iter().map(|ply| ply.seconds).sum::<f64>() + counting + self.checking_seconds
    }

    /// The store and its spill together, at their largest.
    pub fn peak_disk(&self) -> u64 {
        let counting = self.count.as_ref().map_or(0, |count| count.peak_disk);
        self.plies.iter().map(|ply| ply.peak_disk).fold(counting, u64::max)
    }

    /// What the real time is likely to lie between.
    pub fn seconds_range(&self) -> [f64; 2] {
        cost::LIKELY.map(|factor| (factor * self.seconds()).min(f64::MAX))
    }

    /// What the real peak is likely to lie between.
    pub fn peak_disk_range(&self) -> [u64; 2] {
        cost::LIKELY.map(|factor| (factor * self.peak_disk() as f64) as u64)
    }
}

/// With the keys of `--dry-run --json`.
impl Serialize for Forecast {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = json!({
            "root": self.root_name,
            "dry_run": true,
            "fits": self.fits(),
            "plies": self.plies,
            "seconds": self.seconds(),
            "peak_disk": self.peak_disk(),
            "seconds_range": self.seconds_range(),
            "peak_disk_range": self.peak_disk_range(),
        });
        if let Some(count) = &self.count {
            object["count"] = json!(count);
        }
        object.serialize(serializer)
    }
}
