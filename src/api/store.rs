//! A store, open for reading.

use std::io::Write;
use std::path::Path;

use base::error::Result;
use base::fs::output::OutputFile;
use base::options::Options;
use base::runtime::WorkerUse;
use certificates::report::{self, report};
use certificates::summary::{self, Summary};
use certificates::{PlyCertificate, certify};
use chess::{Castling, Position};
use plies::enumerate::Goal;
use plies::query::condition::Condition;
use plies::query::export::{self, Export, Exported};
use plies::query::filter::Filter;
use plies::query::stats::PlyStats;
use plies::query::status::{Status, status, write_to_store};
use plies::verify::diff::{StoreDiff, diff};
use store::StoreFolder;

use super::{Origin, Ply, ShardStats};

/// A folder of plies from one root; the same as the command line's `--dir`.
///
/// ```
/// use uniqpos::{Build, Options, Store};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let dir = folder.path();
/// Build::to_ply(2).run(dir, &Options::default())?;
///
/// let store = Store::open(dir)?;
/// assert_eq!((store.plies()?, store.stats(2)?.unique), (3, 400));
/// # Ok::<(), uniqpos::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Store(StoreFolder);

impl Store {
    /// Opens an existing store. Reading takes no lock.
    ///
    /// # Errors
    ///
    /// `Input`, if the folder is no store. `Damaged` or `Newer`, for a file of the store.
    pub fn open(dir: impl AsRef<Path>) -> Result<Store> {
        StoreFolder::open(dir.as_ref()).map(Store)
    }

    /// The root, unless the store was built from a file of several.
    pub fn root(&self) -> Option<Position> {
        self.0.root().position()
    }

    /// The root's FEN, or a description of the roots.
    pub fn root_name(&self) -> String {
        self.0.root().describe()
    }

    /// Fails unless the store has this origin.
    ///
    /// # Errors
    ///
    /// `Input`, if it has another, or if the origin is a file that cannot be read.
    pub fn expect_origin(&self, origin: &Origin, options: &Options) -> Result<()> {
        origin.open(&options.context()?)?.check(&self.0)
    }

    /// The castling that the root was read with.
    pub fn castling(&self) -> Castling {
        self.0.root().castling()
    }

    /// The number of finished plies, ply 0 included.
    ///
    /// # Errors
    ///
    /// `Damaged` or `Newer`, for a file of the store.
    pub fn plies(&self) -> Result<u32> {
        self.0.count_plies()
    }

    /// A ply whose positions are stored.
    ///
    /// # Errors
    ///
    /// `Input`, if the ply is not built or not stored. `Damaged` or `Newer`, for a file of the
    /// store.
    pub fn ply(&self, ply: u32) -> Result<Ply> {
        self.0.stored_ply(ply).map(Ply)
    }

    /// The counts and sizes of a finished ply, stored or not.
    ///
    /// # Errors
    ///
    /// `Input`, if the ply is not built. `Damaged` or `Newer`, for a file of the store.
    pub fn stats(&self, ply: u32) -> Result<PlyStats> {
        let ply = self.0.finished_ply(ply)?;
        ply.expect_files()?;
        Ok(PlyStats::of(&ply.manifest))
    }

    /// The shards of a finished ply, in order.
    ///
    /// # Errors
    ///
    /// As [`Store::stats`].
    pub fn shards(&self, ply: u32) -> Result<Vec<ShardStats>> {
        let shards = self.0.finished_ply(ply)?.manifest.shards;
        let numbered = (0..).zip(shards);
        Ok(numbered
            .map(|(index, it)| ShardStats { index, records: it.records, bytes: it.bytes })
            .collect())
    }

    /// Compares the positions and weights of `ply`, or else of all plies, up to the first that
    /// differs or that one store lacks. At most `limit` positions are listed.
    ///
    /// # Errors
    ///
    /// `Input`, if a store lacks the ply. `Damaged` or `Newer`, for a file of the store.
    pub fn diff(
        &self,
        other: &Store,
        ply: Option<u32>,
        limit: usize,
        options: &Options,
    ) -> Result<StoreDiff> {
        options.run(|context| diff(context, [&self.0, &other.0], ply, limit))
    }

    /// How far a running or stopped job is. Spill is looked for where `options` puts it.
    ///
    /// # Errors
    ///
    /// `Damaged` or `Newer`, for a file of the store.
    pub fn status(&self, options: &Options) -> Result<Status> {
        status(&self.0, options.place(&self.0.dir).tmp)
    }

    /// Writes positions of a stored ply, to `stream` unless the export names a file.
    ///
    /// ```
    /// use uniqpos::{Build, Condition, Export, Options};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let dir = folder.path();
    /// let options = Options::default();
    /// let store = Build::to_ply(4).run(dir, &options)?;
    /// let mut export = Export::default();
    /// export.conditions = vec![Condition::Mate, "weight>=2".parse()?];
    /// let mut text = Vec::new();
    /// assert_eq!(store.export(4, &export, &mut text, &options)?.paths, 8);
    /// # Ok::<(), uniqpos::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `Input`, if the ply is not stored, or the name is that of another kind of file. `Damaged` or
    /// `Newer`, for a file of the store.
    pub fn export(
        &self,
        ply: u32,
        export: &Export,
        mut stream: impl Write + Send,
        options: &Options,
    ) -> Result<Exported> {
        options.run(|context| export.run(context, &self.0, ply, &mut stream, options.replace))
    }

    /// Counts the positions of a stored ply that meet all of some conditions, and their paths.
    ///
    /// # Errors
    ///
    /// `Input`, if the ply is not stored. `Damaged` or `Newer`, for a file of the store.
    pub fn count(&self, ply: u32, conditions: &[Condition], options: &Options) -> Result<Exported> {
        options.run(|context| export::count(context, &self.0, ply, conditions))
    }

    /// Visits those positions with their weights, in the order of the store and on this thread. In
    /// a ply without weights, 2 stands for more than one.
    ///
    /// # Errors
    ///
    /// As [`Store::count`]. Any error of `visit`.
    pub fn each_position(
        &self,
        ply: u32,
        conditions: &[Condition],
        options: &Options,
        mut visit: impl FnMut(&Position, u128) -> Result<()>,
    ) -> Result<()> {
        let ply = self.0.stored_ply(ply)?;
        options.run(|context| {
            let filter = Filter::new(context, conditions, &self.0, &ply)?;
            let memory = context.budget.for_worker(WorkerUse::Scan);
            ply.scan_where(0..ply.unique(), memory, filter.half_test(), &mut |batch| {
                for one in batch {
                    if filter.is_empty() || filter.passes(one)? {
                        visit(&one.position, one.weight)?;
                    }
                }
                context.check()
            })
        })
    }

    /// Every result that it holds.
    ///
    /// # Errors
    ///
    /// `Damaged` or `Newer`, for a file of the store.
    pub fn summary(&self) -> Result<Summary> {
        Summary::of(&self.0)
    }

    /// Writes what `text` gives: a b-file, or a summary that starts with `# uniqpos`. The name is
    /// checked first.
    ///
    /// # Errors
    ///
    /// `Input`, if the folder is missing, or the name is that of another kind of file. Any error of
    /// `text`.
    pub fn write_summary(
        out: impl AsRef<Path>,
        options: &Options,
        text: impl FnOnce() -> Result<String>,
    ) -> Result<()> {
        OutputFile::create(out.as_ref(), &summary::KIND, options.replace)?
            .finish_with(text()?.as_bytes())
    }

    /// Writes one HTML page about the store. It shows the shards, weights and heaviest positions
    /// of `ply`, or else of the last stored ply.
    ///
    /// # Errors
    ///
    /// `Input`, if the folder is missing, or the name is that of another kind of file. `Damaged` or
    /// `Newer`, for a file of the store.
    pub fn write_report(
        &self,
        out: impl AsRef<Path>,
        ply: Option<u32>,
        options: &Options,
    ) -> Result<()> {
        self.write_report_of(&self.summary()?, out, ply, options)
    }

    /// As [`Store::write_report`], with a summary of the store that certificates have been added to.
    ///
    /// # Errors
    ///
    /// As [`Store::write_report`].
    pub fn write_report_of(
        &self,
        summary: &Summary,
        out: impl AsRef<Path>,
        ply: Option<u32>,
        options: &Options,
    ) -> Result<()> {
        let file = OutputFile::create(out.as_ref(), &report::KIND, options.replace)?;
        let page = options.run(|context| report(context, &self.0, summary, ply))?;
        file.finish_with(page.as_bytes())
    }

    /// The certificate of a finished ply. Unless the store has it, the ply is counted again.
    ///
    /// # Errors
    ///
    /// `Input`, if the ply is not built. Otherwise as [`Build::certify`](super::Build::certify).
    pub fn certificate(&self, ply: u32, options: &Options) -> Result<PlyCertificate> {
        let finished = self.0.finished_ply(ply)?;
        if let Ok(Some(certificate)) = certify::stored(&self.0, ply) {
            return Ok(certificate);
        }
        options.run(|context| {
            write_to_store(context, &self.0.dir, None, |writer| {
                certify::certify_finished(context, writer, &finished, Goal::of_ply(ply))
            })
        })
    }
}
