//! A store, open for reading.

use std::io::Write;
use std::path::Path;

use super::{Build, Count, Origin, Ply, ShardStats};
use crate::chess::{Castling, Position};
use crate::error::Result;
use crate::fs::output::OutputFile;
use crate::options::Options;
use crate::query::export::{Export, Exported};
use crate::query::report::{self, report};
use crate::query::stats::PlyStats;
use crate::query::status::{Status, status};
use crate::store::StoreFolder;
use crate::store::manifest::Root;
use crate::verify::diff::{StoreDiff, diff};

/// A folder of plies from one root; the same as the command line's `--dir`.
#[derive(Clone, Debug)]
pub struct Store(StoreFolder);

impl Store {
    /// Opens an existing store. Reading takes no lock.
    pub fn open(dir: impl AsRef<Path>) -> Result<Store> {
        StoreFolder::open(dir.as_ref()).map(Store)
    }

    /// Opens or creates a store, and builds or resumes it up to `ply`. [`Build`] has more choices.
    pub fn build(
        dir: impl AsRef<Path>,
        root: &Position,
        ply: u32,
        options: &Options,
    ) -> Result<Store> {
        let origin = Origin::Position(*root, Castling::Standard);
        Build { origin, ..Build::to_ply(ply) }.run(dir, options)
    }

    /// The root, unless the store was built from a file of several.
    pub fn root(&self) -> Option<Position> {
        self.0.root().position()
    }

    /// The root's FEN, or a description of the roots.
    pub fn root_name(&self) -> String {
        self.0.root().describe()
    }

    /// Fails unless the store has this root.
    pub fn expect_root(&self, root: &Position) -> Result<()> {
        self.0.expect_root(&Root::single(root, self.castling()))
    }

    /// The castling that the root was read with.
    pub fn castling(&self) -> Castling {
        self.0.root().castling()
    }

    /// The number of finished plies, ply 0 included.
    pub fn plies(&self) -> Result<u32> {
        self.0.count_plies()
    }

    /// A ply whose positions are stored.
    pub fn ply(&self, ply: u32) -> Result<Ply> {
        self.0.stored_ply(ply).map(Ply)
    }

    /// The counts and sizes of a finished ply, stored or not.
    pub fn stats(&self, ply: u32) -> Result<PlyStats> {
        Ok(PlyStats::of(&self.0.finished_ply(ply)?.manifest))
    }

    /// The shards of a finished ply, in order.
    pub fn shards(&self, ply: u32) -> Result<Vec<ShardStats>> {
        let shards = self.0.finished_ply(ply)?.manifest.shards;
        Ok(shards.iter().map(|it| ShardStats { records: it.records, bytes: it.bytes }).collect())
    }

    /// perft(`from_ply` + `depth`), first building what is missing. It resumes, and is remembered.
    /// [`Count`] has more choices.
    pub fn perft(&self, from_ply: u32, depth: u32, options: &Options) -> Result<u128> {
        // The folder may have been given to another store since it was opened.
        StoreFolder::open(&self.0.dir)?.expect_root(self.0.root())?;
        Ok(Count::new(from_ply, depth).run(&self.0.dir, options)?.nodes)
    }

    /// Compares the positions and weights of `ply`, or else of all plies that both stores have, up
    /// to the first that differs. At most `limit` positions are listed.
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
    pub fn status(&self, options: &Options) -> Result<Status> {
        status(&self.0, options.place(&self.0.dir).tmp)
    }

    /// Writes positions of a stored ply, to `stream` unless the export names a file.
    pub fn export(
        &self,
        ply: u32,
        export: &Export,
        mut stream: impl Write + Send,
        options: &Options,
    ) -> Result<Exported> {
        options.run(|context| export.run(context, &self.0, ply, &mut stream, options.replace))
    }

    /// Writes one HTML page about the store. It shows the shards, weights and heaviest positions
    /// of `ply`, or else of the last stored ply.
    pub fn write_report(
        &self,
        out: impl AsRef<Path>,
        ply: Option<u32>,
        options: &Options,
    ) -> Result<()> {
        let file = OutputFile::create(out.as_ref(), &report::KIND, options.replace)?;
        let page = options.run(|context| report(context, &self.0, ply))?;
        file.finish_with(page.as_bytes())
    }
}
