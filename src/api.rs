//! The library's interface. It is small on purpose: all of it keeps working in every release.

use crate::chess::{Weighted};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::enumerate::Goal;
use crate::enumerate::plan::PlanHints;
use crate::chess::{Castling, Position};
use crate::error::Result;
use crate::perft::ledger::Ledger;
use crate::perft::plan::CountSpec;
use crate::perft::stored::Count;
use crate::perft::{self, Measure};
use crate::runtime::Context;
use crate::store::lock::Access;
use crate::store::manifest::Root;
use crate::store::{self, DiskOptions, Writer};

/// What a job may use. The default is 1 GiB, all cores, and as much disk as there is.
#[derive(Clone, Debug, Default)]
pub struct Options {
    memory: Option<u64>,
    threads: Option<usize>,
    disk: DiskOptions,
    stop: Arc<AtomicBool>,
}

impl Options {
    /// The memory that the job plans with; at least 32 MiB.
    #[must_use]
    pub fn memory(self, bytes: u64) -> Options {
        Options { memory: Some(bytes), ..self }
    }

    /// The number of worker threads.
    #[must_use]
    pub fn threads(self, threads: usize) -> Options {
        Options { threads: Some(threads), ..self }
    }

    /// The folder for spill and other temporary files.
    #[must_use]
    pub fn tmp(mut self, folder: impl Into<PathBuf>) -> Options {
        self.disk.tmp = Some(folder.into());
        self
    }

    /// A limit on the store and its spill together.
    #[must_use]
    pub fn max_disk(mut self, bytes: u64) -> Options {
        self.disk.max_disk = Some(bytes);
        self
    }

    /// Once `flag` is true, the job soon ends with [`ErrorKind::Stopped`](crate::ErrorKind).
    #[must_use]
    pub fn stop_when(self, flag: Arc<AtomicBool>) -> Options {
        Options { stop: flag, ..self }
    }

    fn context(&self) -> Result<Context> {
        let mut context = Context::new(self.memory.unwrap_or(1 << 30), self.threads)?;
        context.stop = Arc::clone(&self.stop);
        Ok(context)
    }
}

/// The number of move sequences of exactly `depth` plies. A large count goes through a temporary
/// store, in the working folder unless [`Options::tmp`] names another.
///
/// ```
/// use uniqpos::{Options, Position, perft};
///
/// assert_eq!(perft(&Position::START, 5, &Options::default())?, 4_865_609);
/// # Ok::<(), uniqpos::Error>(())
/// ```
pub fn perft(root: &Position, depth: u32, options: &Options) -> Result<u128> {
    Ok(perft::perft(&options.context()?, root, depth, Measure::Nodes, &options.disk)?.nodes())
}

/// A folder of plies from one root; the same as the command line's `--dir`.
#[derive(Clone, Debug)]
pub struct Store(store::Store);

impl Store {
    /// Opens an existing store. Reading takes no lock.
    pub fn open(dir: impl AsRef<Path>) -> Result<Store> {
        store::Store::open(dir.as_ref()).map(Store)
    }

    /// Opens or creates a store, and builds or resumes it up to `ply`.
    pub fn build(
        dir: impl AsRef<Path>,
        root: &Position,
        ply: u32,
        options: &Options,
    ) -> Result<Store> {
        let (context, root) = (options.context()?, Root::single(root, Castling::Standard));
        let writer = Writer::open(dir.as_ref(), Some(&root), &options.disk, Access::Exclusive)?;
        Goal { ply, ..Goal::default() }.reach(&context, &writer)?;
        Store::open(dir)
    }

    /// The root, unless the store was built from a file of several.
    pub fn root(&self) -> Option<Position> {
        self.0.root().position()
    }

    /// The number of finished plies, ply 0 included.
    pub fn plies(&self) -> Result<u32> {
        self.0.plies().try_fold(0, |count, ply| ply.map(|_| count + 1))
    }

    /// A ply whose positions are stored.
    pub fn ply(&self, ply: u32) -> Result<Ply> {
        self.0.stored_ply(ply).map(Ply)
    }

    /// perft(`from_ply` + `depth`), first building what is missing. It resumes, and is remembered.
    pub fn perft(&self, from_ply: u32, depth: u32, options: &Options) -> Result<u128> {
        let question =
            CountSpec { from_ply, depth, measure: Measure::Nodes, standalone: false }.checked()?;
        if let Some(finished) = Ledger::new(&self.0, question).result()? {
            return Ok(finished.tally.nodes());
        }
        let context = options.context()?;
        let writer =
            Writer::open(&self.0.dir, Some(self.0.root()), &options.disk, Access::Exclusive)?;
        let ply = Goal { ply: from_ply, ..Goal::default() }.reach(&context, &writer)?;
        Ok(Count::open(&context, &writer, &ply, question, PlanHints::default(), false)?
            .run()?
            .tally
            .nodes())
    }
}

/// The distinct positions after some number of half-moves, each with its weight: the number of
/// move sequences that reach it.
#[derive(Clone, Debug)]
pub struct Ply(store::Ply);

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
        Ok(self.0.weight_of(position)?.0)
    }

    /// Every position and its weight, in no promised order, within about 64 MiB.
    pub fn iter(&self) -> Positions<'_> {
        Positions { ply: &self.0, next: 0, batch: Vec::new().into_iter() }
    }
}

/// The iterator of [`Ply::iter`]. It ends after an error.
#[derive(Debug)]
pub struct Positions<'a> {
    ply: &'a store::Ply,
    next: u64,
    batch: std::vec::IntoIter<Weighted>,
}

impl Iterator for Positions<'_> {
    type Item = Result<(Position, u128)>;

    fn next(&mut self) -> Option<Self::Item> {
        const BATCH: u64 = 1 << 19;
        if self.batch.as_slice().is_empty() && self.next < self.ply.unique() {
            let (records, mut batch) = (self.next..self.next + BATCH, Vec::new());
            (self.next, self.batch) = (records.end, Vec::new().into_iter());
            let scanned = self.ply.scan(records, 16 << 20, &mut |more| {
                batch.extend_from_slice(more);
                Ok(())
            });
            if let Err(error) = scanned {
                self.next = u64::MAX;
                return Some(Err(error));
            }
            self.batch = batch.into_iter();
        }
        self.batch.next().map(|one| Ok((one.position, one.weight)))
    }
}
