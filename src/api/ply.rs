//! One ply of a store.

use crate::chess::{Move, Position, Weighted};
use crate::error::{Error, ErrorKind, Result};
use crate::message::Remedy;
use crate::options::Options;
use crate::query::diagrams::count_diagrams;
use crate::query::lines::each_line;
use crate::query::select::{self, Bin};
use crate::store::FinishedPly;
use crate::store::manifest::{PlyManifest, Seconds};
use crate::verify::published::Published;

/// The distinct positions after some number of half-moves, each with its weight: the number of
/// move sequences that reach it.
#[derive(Clone, Debug)]
pub struct Ply(pub(super) FinishedPly);

/// What a store knows of a finished ply, even if its positions are not kept.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlyStats {
    /// Which ply.
    pub ply: u32,
    /// Its distinct positions.
    pub unique: u64,
    /// The sum of their weights.
    pub paths: u128,
    /// The positions of weight 1.
    pub once: u64,
    /// The greatest weight.
    pub max_weight: u128,
    /// The shards that it is cut into.
    pub shards: u32,
    /// Its size on disk.
    pub bytes: u64,
    /// Whether its positions are kept.
    pub stored: bool,
    /// The time that it took.
    pub seconds: Seconds,
    /// The counts that others have published for it.
    pub published: Published,
}

impl PlyStats {
    pub(super) fn of(manifest: &PlyManifest) -> PlyStats {
        PlyStats {
            ply: manifest.ply,
            unique: manifest.totals.unique,
            paths: manifest.totals.paths,
            once: manifest.totals.once,
            max_weight: manifest.totals.max_weight,
            shards: manifest.layout.shards,
            bytes: manifest.bytes(),
            stored: manifest.stored,
            seconds: manifest.seconds,
            published: Published::for_store(&manifest.root, manifest.ply),
        }
    }
}

/// The size of one shard.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ShardStats {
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
    /// The bytes of the shard that were read.
    pub bytes_read: u64,
}

impl Ply {
    /// The number of positions.
    pub fn unique(&self) -> u64 {
        self.0.unique()
    }

    /// The sum of the weights, which is this ply's perft.
    pub fn paths(&self) -> u128 {
        self.0.manifest.totals.paths
    }

    /// A position's weight, or 0 if it is absent. Only the blocks needed are read.
    pub fn weight(&self, position: &Position) -> Result<u128> {
        Ok(self.lookup(position)?.weight)
    }

    /// As [`Ply::weight`], with the cost.
    pub fn lookup(&self, position: &Position) -> Result<Lookup> {
        let (weight, bytes_read) = self.0.weight_of(position)?;
        Ok(Lookup { weight, bytes_read })
    }

    /// Visits up to `most` of the move orders that reach a position. The store needs one root.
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
            each_line(&options.context()?, &root, position, self.0.number(), &mut |line| {
                visit(&root.to_line(line))?;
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
    pub fn heaviest(&self, count: u64, options: &Options) -> Result<Vec<(Position, u128)>> {
        let found = options.run(|context| select::heaviest(context, &self.0, count))?;
        Ok(found.into_iter().map(|one| (one.position, one.weight)).collect())
    }

    /// How many positions have each weight, in bins that double in width.
    pub fn histogram(&self, options: &Options) -> Result<Vec<Bin>> {
        options.run(|context| select::histogram(context, &self.0))
    }

    /// The number of distinct piece placements. This deduplicates the ply once more.
    pub fn diagrams(&self, options: &Options) -> Result<u64> {
        options.run(|context| count_diagrams(context, &self.0, &options.disk))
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
        self.ply.scan(self.next..self.next + BATCH, SCAN_MEMORY, &mut |more| {
            batch.extend_from_slice(more);
            Ok(())
        })?;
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
