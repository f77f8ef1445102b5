//! A store on disk: its manifests, its shards, and the right to write to it.
//! `docs/format.md` has the layout.

pub mod dispute;
pub mod layout;
pub mod manifest;
pub mod planes;
mod ply;
pub mod scan;
pub mod shard;
mod writer;

use std::path::{Path, PathBuf};

use base::MAX_PLY;
use base::error::{Error, ErrorKind, Result};
use base::fs::disk::{names, numbered};
use base::fs::sealed;
use base::message::Remedy;
use base::sort::cold_sort;

use self::manifest::{PlyManifest, Root, StoreManifest};

pub use ply::FinishedPly;
pub use writer::Writer;

pub const MANIFEST: &str = "manifest.json";

/// A store, open for reading. That takes no lock, and works during a run.
#[derive(Clone, Debug)]
pub struct StoreFolder {
    pub dir: PathBuf,
    pub manifest: StoreManifest,
}

impl StoreFolder {
    /// `None` if the folder holds no store.
    pub fn find(dir: &Path) -> Result<Option<StoreFolder>> {
        let path = dir.join(MANIFEST);
        if dir.exists() && !dir.is_dir() {
            return Err(Error::input(format!(
                "{} is a file, and a store is a folder",
                dir.display()
            )));
        }
        // Looked at first: a store being created gets its manifest before any ply.
        let has_plies = ply_folder(dir, 0).join(MANIFEST).exists();
        match sealed::read(&path)? {
            None if has_plies => Err(Error::damaged(&path, "it is missing")),
            manifest => Ok(manifest.map(|manifest| StoreFolder { dir: dir.into(), manifest })),
        }
    }

    pub fn open(dir: &Path) -> Result<StoreFolder> {
        StoreFolder::find(dir)?.ok_or_else(|| {
            Error::input(format!("there is no store in {}", dir.display())).with(Remedy::BuildStore)
        })
    }

    pub fn root(&self) -> &Root {
        &self.manifest.root
    }

    pub fn expect_root(&self, root: &Root) -> Result<()> {
        if self.root().same_as(root) {
            return Ok(());
        }
        // If a sound ply 0 disowns the manifest, that is damage and no fault of the caller's.
        if sealed::read::<PlyManifest>(&self.ply_folder(0).join(MANIFEST)).is_ok() {
            self.ply(0)?;
        }
        Err(Error::input(format!(
            "the store {} has a different root, {}, and not {}",
            self.dir.display(),
            self.root().describe(),
            root.describe()
        ))
        .with(Remedy::OtherFolder))
    }

    pub fn ply_folder(&self, ply: u32) -> PathBuf {
        match &self.manifest.lender {
            Some((dir, last)) if ply <= *last => ply_folder(dir.as_ref(), ply),
            _ => ply_folder(&self.dir, ply),
        }
    }

    pub fn spill_folder(&self, tmp: Option<&Path>) -> PathBuf {
        tmp.unwrap_or(&self.dir).join(format!("spill-{:016x}", self.manifest.nonce))
    }

    /// A finished ply, stored or only counted.
    pub fn ply(&self, ply: u32) -> Result<Option<FinishedPly>> {
        let folder = self.ply_folder(ply);
        let path = folder.join(MANIFEST);
        match sealed::read::<PlyManifest>(&path)? {
            None if ply < self.manifest.plies => Err(Error::damaged(&path, "it is missing")),
            None => Ok(None),
            Some(manifest) if manifest.ply == ply && manifest.root.same_as(self.root()) => {
                Ok(Some(FinishedPly { folder, manifest }))
            }
            Some(manifest) => {
                let cause = format!(
                    "it describes ply {} of {}, which does not fit its folder and {}",
                    manifest.ply,
                    manifest.root.describe(),
                    self.dir.join(MANIFEST).display()
                );
                Err(Error::damaged(&path, cause))
            }
        }
    }

    /// The finished plies, from ply 0.
    pub fn plies(&self) -> impl Iterator<Item = Result<FinishedPly>> {
        (0..=MAX_PLY).map_while(|ply| self.ply(ply).transpose())
    }

    /// The highest finished ply. In a working store, some before it may never have been made.
    pub fn last_ply(&self) -> Result<Option<FinishedPly>> {
        let mut begun: Vec<u32> =
            names(&self.dir).filter_map(|name| numbered(&name, "ply-", "")).collect();
        cold_sort(&mut begun, Clone::clone);
        begun.into_iter().rev().find_map(|ply| self.ply(ply).transpose()).transpose()
    }

    pub fn count_plies(&self) -> Result<u32> {
        self.plies().try_fold(0, |count, ply| ply.map(|_| count + 1))
    }

    pub fn finished_ply(&self, ply: u32) -> Result<FinishedPly> {
        let unbuilt =
            || Error::input(format!("ply {ply} is not built")).with(Remedy::BuildPly(ply));
        dispute::expect_none(&self.ply_folder(ply))?;
        self.ply(ply)?.ok_or_else(unbuilt)
    }

    /// A ply whose positions can be read.
    pub fn stored_ply(&self, ply: u32) -> Result<FinishedPly> {
        let found = self.finished_ply(ply)?;
        if !found.manifest.stored {
            let cause = format!("only the statistics of ply {ply} are kept");
            return Err(Error::input(cause).with(Remedy::BuildPly(ply)));
        }
        Ok(found)
    }

    /// A ply that an earlier job has stored. If it is gone, another worker has moved on and dropped it.
    pub fn source_ply(&self, ply: u32) -> Result<FinishedPly> {
        self.stored_ply(ply).map_err(|error| match error.kind() {
            ErrorKind::Input => Error::new(ErrorKind::Io, error),
            _ => error,
        })
    }
}

pub fn ply_folder(dir: &Path, ply: u32) -> PathBuf {
    dir.join(format!("ply-{ply:02}"))
}
