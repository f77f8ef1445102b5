//! The disk and the time that a chain of jobs would take, found without writing anything.

use base::fs::disk::Disk;
use base::job::Place;
use base::job::spill::MAX_BANDS;

use crate::cost;

/// What one job is expected to need.
#[derive(Clone, Copy)]
pub struct Cost {
    /// The bytes that it leaves behind.
    pub output: u64,
    /// What its small files take.
    pub files: u64,
    /// Its spill, if all were written in one pass.
    pub spill: u64,
    pub seconds: f64,
    /// Whether the output of earlier jobs is dropped once this one is finished.
    pub replaces_earlier: bool,
}

#[derive(Clone, Copy)]
pub struct Prospect {
    /// The store and its spill together, at their largest during this job.
    pub peak_disk: u64,
    pub passes: u64,
    pub seconds: f64,
    pub fits: bool,
}

/// The disk, as the jobs so far would leave it.
pub struct DiskOutlook {
    held: u64,
    /// What may come on top of that: small files, and the error of estimates.
    margin: u64,
    /// For the store, with what it holds already.
    capacity: u64,
    limit: u64,
    /// For spill, if that has a folder of its own.
    spill_room: Option<u64>,
}

impl DiskOutlook {
    /// `held` is the size of the plies that the store has already, and `files` that of all else.
    pub fn new(place: Place, limit: Option<u64>, held: u64, files: u64) -> DiskOutlook {
        let limit = limit.unwrap_or(u64::MAX);
        let room =
            |folder| if place.assumes_max_disk { limit } else { Disk::default().room(folder) };
        let capacity = room(place.dir).saturating_add(held).min(limit);
        DiskOutlook { held, margin: files, capacity, limit, spill_room: place.tmp.map(room) }
    }

    /// What the store may still grow by.
    pub fn room(&self) -> u64 {
        self.capacity.saturating_sub(self.held)
    }

    pub fn add(&mut self, cost: Cost) -> Prospect {
        let after = self.held.saturating_add(cost.output);
        let for_spill = match self.spill_room {
            Some(room) => room.min(self.limit.saturating_sub(after)),
            None => self.capacity.saturating_sub(self.held.saturating_add(cost.output / 2)),
        };
        let passes = cost.spill.div_ceil(for_spill.max(1)).max(1);
        let error = (cost.output as f64 * (cost::LIKELY[1] - 1.0)) as u64;
        self.margin = self.margin.saturating_add(cost.files).saturating_add(error);
        let fits = after.saturating_add(self.margin) <= self.capacity && passes <= MAX_BANDS.into();
        // What cannot fit is costed as if there were room, since that is what the user must find.
        let passes = if fits { passes } else { 1 };
        // Spill is freed as output is written, so the two overlap only in part.
        let last_output = cost.output / passes;
        let last_spill = cost.spill / passes;
        let last_pass = last_spill.max(last_output).saturating_add(last_spill.min(last_output) / 8);
        let peak_disk =
            self.held.saturating_add(cost.output - last_output).saturating_add(last_pass);
        self.held = if cost.replaces_earlier { cost.output } else { after };
        let seconds = cost.seconds * (1.0 + cost::PASS_COST * (passes - 1) as f64);
        Prospect { peak_disk, passes, seconds, fits }
    }
}
