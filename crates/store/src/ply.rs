//! A finished ply.

use std::ops::Range;
use std::path::PathBuf;

use base::error::{Error, Result};
use base::message::Remedy;
use base::runtime::{Context, WorkerUse};
use chess::{Position, Visit, Weighted};
use tiles::{AnyVisitor, AsPositions, Candidates, HalfTest, Mover};

use super::manifest::PlyManifest;
use super::shard::{Shard, overlap, shard_path};

#[derive(Clone, Debug)]
pub struct FinishedPly {
    pub folder: PathBuf,
    pub manifest: PlyManifest,
}

impl FinishedPly {
    pub fn number(&self) -> u32 {
        self.manifest.ply
    }

    pub fn unique(&self) -> u64 {
        self.manifest.totals.unique
    }

    pub fn has_weights(&self) -> bool {
        !self.manifest.layout.no_weights
    }

    /// Fails if it was built without weights.
    pub fn expect_weights(&self) -> Result<&FinishedPly> {
        if !self.has_weights() {
            let cause =
                format!("ply {} was built without weights, which this needs", self.number());
            return Err(Error::input(cause).with(Remedy::WithWeights));
        }
        Ok(self)
    }

    /// Fails unless each shard is there, with the length that was committed.
    pub fn expect_files(&self) -> Result<()> {
        for (index, entry) in (0..).zip(&self.manifest.shards).filter(|_| self.manifest.stored) {
            let path = shard_path(&self.folder, index);
            let found = path.metadata().map_err(|cause| Error::reading_store(&path, cause))?;
            if found.len() != entry.bytes {
                return Err(Error::damaged(&path, "it is not the file that the manifest lists"));
            }
        }
        Ok(())
    }

    /// Opens a shard, and checks that it is the very file that was committed.
    pub fn shard(&self, index: u32) -> Result<Shard> {
        let path = shard_path(&self.folder, index);
        let shard = Shard::open(&path, self.manifest.id(), index)?;
        if self.manifest.shards.get(index as usize) != Some(&shard.entry) {
            return Err(Error::damaged(&path, "it is not the file that the manifest lists"));
        }
        Ok(shard)
    }

    /// The `index`th of `count` nearly equal runs of records.
    pub fn run(&self, index: u32, count: u32) -> Range<u64> {
        let edge =
            |index: u32| (u128::from(self.unique()) * u128::from(index) / u128::from(count)) as u64;
        edge(index)..edge(index + 1)
    }

    /// Visits a run of records, numbered through all shards, within `memory` bytes. A row belongs
    /// to the run of its first record.
    pub fn scan_tiles(
        &self,
        records: Range<u64>,
        memory: usize,
        visitor: &mut dyn AnyVisitor,
    ) -> Result<()> {
        let mut start = 0;
        for (index, entry) in (0..).zip(&self.manifest.shards) {
            if let Some(part) = overlap(&records, &(start..start + entry.records)) {
                self.shard(index)?.scan(part, memory, visitor)?;
            }
            start += entry.records;
        }
        Ok(())
    }

    /// As [`FinishedPly::scan_tiles`], position by position.
    pub fn scan(&self, records: Range<u64>, memory: usize, visit: Visit) -> Result<()> {
        self.scan_tiles(records, memory, &mut AsPositions::new(visit))
    }

    /// As [`FinishedPly::scan`], but it leaves out the positions with a half that fails a test.
    pub fn scan_where(
        &self,
        records: Range<u64>,
        memory: usize,
        test: Option<&dyn HalfTest>,
        visit: Visit,
    ) -> Result<()> {
        match test {
            Some(test) => self.scan_tiles(records, memory, &mut Candidates::new(test, visit)),
            None => self.scan(records, memory, visit),
        }
    }

    /// Folds every position into one state per worker, on all cores, showing progress.
    /// Half of each worker's memory is left for its state.
    pub fn fold<S: Send>(
        &self,
        context: &Context,
        phase: &'static str,
        start: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, &[Weighted]) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        self.fold_where(context, phase, None, start, work)
    }

    /// The same, without the positions with a half that fails a test.
    pub fn fold_where<S: Send>(
        &self,
        context: &Context,
        phase: &'static str,
        test: Option<&dyn HalfTest>,
        start: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, &[Weighted]) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        context.progress.begin(format!("ply {}", self.number()), self.unique() as f64, "positions");
        context.progress.phase(phase, 0.0);
        let count = (self.unique() / 20_000).clamp(1, 8 * context.workers() as u64) as u32;
        let runs: Vec<_> = (0..count).map(|index| self.run(index, count)).collect();
        context.fold(&runs, start, |state, run| {
            let advance = |by: u64| context.progress.advance(by as f64 / self.unique() as f64);
            let memory = context.budget.for_worker(WorkerUse::Scan);
            let mut unseen = run.end - run.start;
            self.scan_where(run.clone(), memory, test, &mut |batch| {
                context.check()?;
                advance(batch.len() as u64);
                unseen = unseen.saturating_sub(batch.len() as u64);
                work(state, batch)
            })?;
            advance(unseen);
            Ok(())
        })
    }

    /// A position's weight, zero if it is absent, and the bytes that were read to learn it.
    pub fn weight_of(&self, position: &Position) -> Result<(u128, u64)> {
        let (mover, opponent) = Mover::of(position);
        let shard = self.shard(self.manifest.layout.shard_of(&mover, &opponent))?;
        Ok((shard.weight_of(&mover, &opponent)?, shard.bytes_read()))
    }
}
