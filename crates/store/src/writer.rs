//! The right to change a store.

use std::path::{Path, PathBuf};

use base::error::{Error, ErrorKind, Result};
use base::fs::disk::{Disk, names, parent};
use base::fs::lock::{Access, Lock};
use base::fs::sealed;
use base::job::spill::is_spill_name;
use base::runtime::Budget;
use chess::{Castling, Position};
use tempfile::TempDir;

use super::manifest::{PlyManifest, Root, StoreManifest};
use super::shard::is_shard_name;
use super::{FinishedPly, MANIFEST, StoreFolder};

#[derive(Debug)]
pub struct Writer {
    pub store: StoreFolder,
    pub disk: Disk,
    pub access: Access,
    /// Where this store's spill goes.
    pub spill: PathBuf,
    _lock: Lock,
    _scratch: Option<TempDir>,
}

impl Writer {
    /// Opens or creates a store. With no root, an existing store keeps its own, and a new one
    /// gets the start position.
    pub fn open(
        dir: &Path,
        root: Option<&Root>,
        budget: &Budget,
        access: Access,
    ) -> Result<Writer> {
        Writer::with_disk(dir, root, budget, access, Disk::default())
    }

    /// A store that is removed when the writer is dropped.
    pub fn scratch(root: &Root, near: &Path, budget: &Budget) -> Result<Writer> {
        let folder = budget.scratch_folder(near)?;
        let budget = budget.clone().with_disk(budget.max_disk(), None);
        let writer = Writer::with_disk(
            folder.path(),
            Some(root),
            &budget,
            Access::Exclusive,
            Disk::scratch(),
        )?;
        Ok(Writer { _scratch: Some(folder), ..writer })
    }

    pub fn with_disk(
        dir: &Path,
        root: Option<&Root>,
        budget: &Budget,
        access: Access,
        disk: Disk,
    ) -> Result<Writer> {
        let mut writer = Writer::claim(dir, root, budget.tmp(), access, disk)?;
        let folders = [dir, &writer.spill];
        writer
            .disk
            .set_limit(budget.max_disk(), &folders[..1 + usize::from(budget.tmp().is_some())]);
        Ok(writer)
    }

    /// As [`Writer::with_disk`], but the disk keeps the limit that it has.
    pub fn claim(
        dir: &Path,
        root: Option<&Root>,
        tmp: Option<&Path>,
        access: Access,
        disk: Disk,
    ) -> Result<Writer> {
        // Refuse a foreign folder before leaving anything in it.
        StoreFolder::find(dir)?;
        disk.make_folder(dir)?;
        let lock = Lock::acquire(dir, access)?;
        if StoreFolder::find(dir)?.is_none() {
            let start = || Root::single(&Position::START, Castling::Standard);
            let root = root.cloned().unwrap_or_else(start);
            let manifest = StoreManifest { root, nonce: fastrand::u64(..), plies: 0, lender: None };
            sealed::publish(&disk, &dir.join(MANIFEST), &manifest)?;
        }
        let store = StoreFolder::open(dir)?;
        root.map_or(Ok(()), |root| store.expect_root(root))?;

        let spill = store.spill_folder(tmp);
        if access == Access::Exclusive {
            sweep(&disk, dir, 2)?;
            sweep(&disk, &spill, 1)?;
        }
        Ok(Writer { store, disk, access, spill, _lock: lock, _scratch: None })
    }

    /// Takes up a working store, which goes on from a ply of another and never changes that one.
    pub fn borrowing(
        dir: &Path,
        base: &FinishedPly,
        access: Access,
        disk: &Disk,
    ) -> Result<Writer> {
        let mut writer =
            Writer::claim(dir, Some(&base.manifest.root), None, access, disk.for_scratch())?;
        let lender = parent(&base.folder);
        let lender =
            std::path::absolute(lender).map_err(|cause| Error::io("find", lender, cause))?;
        let lender = Some((lender.into(), base.number()));
        if writer.store.manifest.lender != lender {
            writer.store.manifest.lender = lender;
            sealed::replace(&writer.disk, &dir.join(MANIFEST), &writer.store.manifest)?;
        }
        Ok(writer)
    }

    /// Makes older releases refuse the store, before it gets a shard that they cannot read.
    pub fn mark_as_current_format(&self) -> Result<()> {
        let path = self.store.dir.join(MANIFEST);
        if !sealed::is_current::<StoreManifest>(&path) {
            sealed::replace(&self.disk, &path, &StoreFolder::open(&self.store.dir)?.manifest)?;
        }
        Ok(())
    }

    /// Makes a ply visible, once its shards are safe.
    pub fn commit(&self, manifest: &PlyManifest) -> Result<()> {
        let folder = self.store.ply_folder(manifest.ply);
        self.disk.sync_folder(&folder)?;
        // All workers see the same published shards, so anybody's manifest is right.
        sealed::replace(&self.disk, &folder.join(MANIFEST), manifest)?;
        self.record_finished(manifest.ply)
    }

    /// Notes in the store's manifest that a ply is finished, so that its loss would show. The plies
    /// of a scratch store are simply made again.
    pub fn record_finished(&self, ply: u32) -> Result<()> {
        if self.disk.is_scratch() {
            return Ok(());
        }
        let mut manifest = StoreFolder::open(&self.store.dir)?.manifest;
        if manifest.plies <= ply {
            manifest.plies = ply + 1;
            sealed::replace(&self.disk, &self.store.dir.join(MANIFEST), &manifest)?;
        }
        Ok(())
    }

    /// Removes the spill of a job, and that of its other steps, whose names go on after a dash.
    pub fn remove_spill(&self, job: &str) -> Result<()> {
        let is_its = |name: &String| {
            name.strip_prefix(job).is_some_and(|it| it.is_empty() || it.starts_with('-'))
        };
        for name in names(&self.spill).filter(is_its) {
            self.disk.remove_tree(&self.spill.join(name), &is_spill_name)?;
        }
        self.disk.remove_if_empty(&self.spill);
        Ok(())
    }

    /// Drops the shards of all plies after ply 0 and before the last stored one up to `ply`.
    pub fn drop_all_but_last(&self, ply: u32) -> Result<()> {
        let mut plies = self.store.plies().take(ply as usize + 1).collect::<Result<Vec<_>>>()?;
        plies.truncate(plies.iter().rposition(|ply| ply.manifest.stored).unwrap_or(0));
        plies.iter().skip(1).try_for_each(|earlier| self.drop_shards(earlier))
    }

    /// Removes a ply's shards and keeps its statistics, unless the ply is another store's.
    pub fn drop_shards(&self, ply: &FinishedPly) -> Result<()> {
        if self.store.manifest.lender.as_ref().is_some_and(|&(_, last)| ply.number() <= last) {
            return Ok(());
        }
        let commit = || self.commit(&ply.manifest.without_shards()).map(drop);
        let remove = || self.disk.remove_where(&ply.folder, is_shard_name);
        match if ply.manifest.stored { commit() } else { Ok(()) } {
            // The manifest goes first, so that a crash leaves no shard missing. But it needs room.
            Err(error) if error.kind() == ErrorKind::Space => remove().and_then(|()| commit()),
            outcome => outcome.and_then(|()| remove()),
        }
    }
}

/// Removes dead writers' drafts from a folder and from our own folders below it.
fn sweep(disk: &Disk, folder: &Path, depth: u32) -> Result<()> {
    disk.sweep_drafts(folder)?;
    let ours = |name: &String| {
        ["ply-", "perft-", "census-", "spill-"].iter().any(|start| name.starts_with(start))
    };
    for name in names(folder).filter(ours).filter(|_| depth > 0) {
        sweep(disk, &folder.join(name), depth - 1)?;
    }
    Ok(())
}
