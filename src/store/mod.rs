//! A store on disk: its manifests, its shards, and the right to write to it.
//! `docs/format.md` has the layout.

pub mod codec;
pub mod disk;
pub mod layout;
pub mod lock;
pub mod manifest;
pub mod output;
mod ply;
pub mod sealed;
pub mod shard;
pub mod tile;
mod writer;

use std::path::{Path, PathBuf};

pub use ply::Ply;
pub use writer::{DiskOptions, Writer};

use self::manifest::{MAX_PLY, PlyManifest, Root, StoreManifest};
use crate::error::{Error, Result};

pub const MANIFEST: &str = "manifest.json";



/// A store, open for reading. That takes no lock, and works during a run.
#[derive(Clone, Debug)]
pub struct Store {
    pub dir: PathBuf,
    pub manifest: StoreManifest,
}

impl Store {
    /// `None` if the folder holds no store.
    pub fn find(dir: &Path) -> Result<Option<Store>> {
        let path = dir.join(MANIFEST);
        if dir.exists() && !dir.is_dir() {
            return Err(Error::input(format!("{} is a file; --dir takes a folder", dir.display())));
        }
        // Looked at first: a store being created gets its manifest before any ply.
        let has_plies = ply_folder(dir, 0).join(MANIFEST).exists();
        match sealed::read(&path)? {
            None if has_plies => Err(Error::damaged(&path, "it is missing")),
            manifest => Ok(manifest.map(|manifest| Store { dir: dir.into(), manifest })),
        }
    }

    pub fn open(dir: &Path) -> Result<Store> {
        Store::find(dir)?.ok_or_else(|| {
            let dir = dir.display();
            Error::input(format!(
                "there is no store in {dir}; run `uniqpos build`, or name one with --dir"
            ))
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
            "the store {} has a different root, {}; use another --dir for {}",
            self.dir.display(),
            self.root().describe(),
            root.describe()
        )))
    }

    pub fn ply_folder(&self, ply: u32) -> PathBuf {
        ply_folder(&self.dir, ply)
    }

    pub fn spill_folder(&self, tmp: Option<&Path>) -> PathBuf {
        tmp.unwrap_or(&self.dir).join(format!("spill-{:016x}", self.manifest.nonce))
    }

    /// A finished ply, stored or only counted.
    pub fn ply(&self, ply: u32) -> Result<Option<Ply>> {
        let folder = self.ply_folder(ply);
        let path = folder.join(MANIFEST);
        match sealed::read::<PlyManifest>(&path)? {
            None if ply < self.manifest.plies => Err(Error::damaged(&path, "it is missing")),
            None => Ok(None),
            Some(manifest) if manifest.ply == ply && manifest.root.same_as(self.root()) => {
                Ok(Some(Ply { folder, manifest }))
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
    pub fn plies(&self) -> impl Iterator<Item = Result<Ply>> {
        (0..=MAX_PLY).map_while(|ply| self.ply(ply).transpose())
    }

    pub fn finished_ply(&self, ply: u32) -> Result<Ply> {
        self.ply(ply)?.ok_or_else(|| {
            Error::input(format!("ply {ply} is not built; run `uniqpos build --ply {ply}`"))
        })
    }

    /// A ply whose positions can be read.
    pub fn stored_ply(&self, ply: u32) -> Result<Ply> {
        Some(self.finished_ply(ply)?).filter(|found| found.manifest.stored).ok_or_else(|| {
            Error::input(format!(
                "only the statistics of ply {ply} are kept; run `uniqpos build --ply {ply}` to store it"
            ))
        })
    }
}

pub fn ply_folder(dir: &Path, ply: u32) -> PathBuf {
    dir.join(format!("ply-{ply:02}"))
}
