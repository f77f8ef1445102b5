//! One ply of a store.

use base::error::{Error, ErrorKind, Result};
use base::message::Remedy;
use base::options::Options;
use chess::{Move, Position, Weighted};
use formats::columns::{Column, Field};
use plies::query::diagrams::count_diagrams;
use plies::query::export::fields_of;
use plies::query::histogram::{Bin, histogram};
use plies::query::material::{MaterialRow, by_material};
use plies::query::select::heaviest;
use plies::verify::digest::digest_of;
use solve::helped::Goal;
use solve::helped::search::{LineSearch, Memo};
use store::FinishedPly;
use tiles::MANY;

/// The distinct positions after some number of half-moves, each with its weight: the number of
/// move sequences that reach it. Of a ply that was built without weights, whatever needs them fails
/// with an `Input` error.
#[derive(Clone, Debug)]
pub struct Ply(pub(super) FinishedPly);

/// The size of one shard.
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct ShardStats {
    /// Which shard, from 0.
    pub index: u32,
    /// Its positions.
    pub records: u64,
    /// Its size on disk.
    pub bytes: u64,
}

/// A position's weight, and what finding it cost.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Lookup {
    /// The weight, or 0 if the position is absent.
    pub weight: u128,
    /// False if the ply has no weights, and the position is reached more than once. `weight` is
    /// then 2.
    pub is_exact: bool,
    /// The bytes of the shard that were read.
    pub bytes_read: u64,
}

impl Ply {
    /// The number of positions.
    pub fn unique(&self) -> u64 {
        self.0.unique()
    }

    /// The sum of the weights, which is this ply's perft; 0 without weights.
    pub fn paths(&self) -> u128 {
        if self.0.has_weights() { self.0.manifest.totals.paths } else { 0 }
    }

    #[doc(hidden)]
    pub fn fields(&self, columns: &[Column]) -> Result<Vec<Field>> {
        fields_of(columns, &self.0)
    }

    /// A position's weight, or 0 if it is absent. Only the blocks needed are read.
    ///
    /// # Errors
    ///
    /// `Damaged` or `Newer`, for a file of the store.
    pub fn weight(&self, position: &Position) -> Result<u128> {
        Ok(self.0.expect_weights()?.weight_of(position)?.0)
    }

    /// As [`Ply::weight`], with the cost.
    ///
    /// # Errors
    ///
    /// `Damaged` or `Newer`, for a file of the store.
    pub fn lookup(&self, position: &Position) -> Result<Lookup> {
        let (weight, bytes_read) = self.0.weight_of(position)?;
        Ok(Lookup { weight, is_exact: self.0.has_weights() || weight < MANY.into(), bytes_read })
    }

    /// Visits up to `most` of the move orders that reach a position. The store needs one root.
    ///
    /// # Errors
    ///
    /// `Input`, if the store has several roots. `Disagreement`, if a search finds fewer ways than
    /// the store says. Any error of `visit`.
    pub fn each_line(
        &self,
        position: &Position,
        most: u64,
        options: &Options,
        mut visit: impl FnMut(&[Move]) -> Result<()>,
    ) -> Result<()> {
        let several = "move orders need a store with one root, and this one was built from a file";
        let root = self.0.manifest.root.position().ok_or_else(|| Error::input(several))?;
        let weight = self.weight(position)?;
        let wanted = weight.min(most.into());
        let mut listed = 0;
        if wanted > 0 {
            let context = options.context()?;
            let memo = Memo::new(&context, Goal::of_position(position));
            let mut search = LineSearch::new(&context, &memo);
            search.each_line(&root, self.0.number(), &mut Vec::new(), &mut |line| {
                visit(line)?;
                listed += 1;
                Ok(listed < wanted)
            })?;
        }
        if listed < wanted {
            let cause = format!("the store says {weight} ways, but a search finds {listed}");
            return Err(Error::new(ErrorKind::Disagreement, cause).with(Remedy::VerifyDeeply));
        }
        Ok(())
    }

    /// The `count` heaviest positions with their weights, heaviest first.
    ///
    /// # Errors
    ///
    /// `Damaged` or `Newer`, for a file of the store.
    pub fn heaviest(&self, count: u64, options: &Options) -> Result<Vec<(Position, u128)>> {
        let found = options.run(|context| heaviest(context, &self.0, count))?;
        Ok(found.into_iter().map(|one| (one.position, one.weight)).collect())
    }

    /// How many positions have each weight, in bins that double in width.
    ///
    /// # Errors
    ///
    /// `Damaged` or `Newer`, for a file of the store.
    pub fn histogram(&self, options: &Options) -> Result<Vec<Bin>> {
        options.run(|context| histogram(context, &self.0))
    }

    /// How many positions have each kind of material, the commonest first.
    ///
    /// # Errors
    ///
    /// `Input`, if the kinds do not fit the memory. `Damaged` or `Newer`, for a file of the store.
    pub fn by_material(&self, options: &Options) -> Result<Vec<MaterialRow>> {
        options.run(|context| by_material(context, &self.0))
    }

    /// The sum of weight x hash over its positions, by which two builds can be compared.
    ///
    /// # Errors
    ///
    /// `Damaged` or `Newer`, for a file of the store.
    pub fn digest(&self, options: &Options) -> Result<u64> {
        options.run(|context| digest_of(context, &self.0))
    }

    /// The number of distinct piece placements. This deduplicates the ply once more.
    ///
    /// # Errors
    ///
    /// `Damaged` or `Newer`, for a file of the store. `Space`, if the spill does not fit.
    pub fn diagrams(&self, options: &Options) -> Result<u64> {
        options.run(|context| count_diagrams(context, &self.0))
    }

    /// Visits every position once with its weight, on all threads and in no promised order.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    /// use uniqpos::{Build, Options};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let dir = folder.path();
    /// let options = Options::default();
    /// let checks = AtomicU64::new(0);
    /// Build::to_ply(3).run(dir, &options)?.ply(3)?.for_each(&options, |position, weight| {
    ///     if position.is_check() {
    ///         checks.fetch_add(weight as u64, Relaxed);
    ///     }
    /// })?;
    /// assert_eq!(checks.into_inner(), 12);
    /// # Ok::<(), uniqpos::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `Damaged` or `Newer`, for a file of the store.
    pub fn for_each(
        &self,
        options: &Options,
        visit: impl Fn(&Position, u128) + Sync,
    ) -> Result<()> {
        let visit_batch = |(): &mut (), batch: &[Weighted]| {
            batch.iter().for_each(|one| visit(&one.position, one.weight));
            Ok(())
        };
        options.run(|context| {
            self.0.expect_weights()?.fold(context, "scan", || (), visit_batch).map(drop)
        })
    }

    /// Every position and its weight, in no promised order, within about 64 MiB.
    pub fn iter(&self) -> Positions<'_> {
        Positions { ply: &self.0, next: 0, batch: Vec::new().into_iter() }
    }
}

/// The iterator of [`Ply::iter`]. It ends after an error.
#[derive(Debug)]
pub struct Positions<'a> {
    ply: &'a FinishedPly,
    next: u64,
    batch: std::vec::IntoIter<Weighted>,
}

impl Positions<'_> {
    fn read_batch(&mut self) -> Result<()> {
        const BATCH: u64 = 1 << 19;
        const SCAN_MEMORY: usize = 16 << 20;
        // The old batch goes first, so that only one is held.
        self.batch = Vec::new().into_iter();
        let mut batch = Vec::new();
        self.ply.expect_weights()?.scan(
            self.next..self.next + BATCH,
            SCAN_MEMORY,
            &mut |more| {
                batch.extend_from_slice(more);
                Ok(())
            },
        )?;
        self.next += BATCH;
        self.batch = batch.into_iter();
        Ok(())
    }
}

impl Iterator for Positions<'_> {
    type Item = Result<(Position, u128)>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.batch.as_slice().is_empty() && self.next < self.ply.unique() {
            if let Err(error) = self.read_batch() {
                self.next = u64::MAX;
                return Some(Err(error));
            }
        }
        self.batch.next().map(|one| Ok((one.position, one.weight)))
    }
}
