//! What a scan asks of each run of a ply.

use std::collections::BTreeMap;
use std::ops::Range;

use base::error::Result;
use base::runtime::{Context, WorkerUse};
use chess::Visit;
use tiles::{AnyVisitor, AsPositions, Reporting};

use crate::FinishedPly;

/// Counts, under keys of the scan's choosing.
pub type KeyedSums = BTreeMap<u64, u128>;

pub trait Scan: Sync {
    fn title(&self) -> String;

    /// All that the sums depend on, besides the ply and a seed that was drawn for them.
    fn question(&self) -> String;

    /// Seconds of one core for each position, roughly.
    fn cost(&self) -> f64;

    fn sum(&self, run: &ScanRun) -> Result<KeyedSums>;
}

/// One unit's part of a ply.
pub struct ScanRun<'a> {
    pub context: &'a Context,
    /// Random, but the same for all units of a scan, and after it is resumed.
    pub seed: u64,
    pub ply: &'a FinishedPly,
    pub(super) records: Range<u64>,
}

impl ScanRun<'_> {
    pub fn tiles(&self, visitor: &mut dyn AnyVisitor) -> Result<()> {
        let report = |positions: u64| {
            self.context.progress.advance(positions as f64 / self.ply.unique() as f64);
            self.context.check()
        };
        let memory = self.context.budget.for_worker(WorkerUse::Scan);
        self.ply.scan_tiles(self.records.clone(), memory, &mut Reporting(visitor, &report))
    }

    pub fn positions(&self, visit: Visit) -> Result<()> {
        self.tiles(&mut AsPositions::new(visit))
    }
}
