//! Every change to the disk goes through here: it is counted against the disk limit, synced in the
//! right order, and can be made to fail in tests.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use tempfile::TempPath;

use crate::error::{Error, ErrorKind, Result};
use crate::message::Remedy;
use crate::runtime::{Budget, units};

const DRAFT_PREFIX: &str = ".uniqpos-";
const DRAFT_SUFFIX: &str = ".draft";
/// What a file system typically spends on a file beyond its length, at worst.
const FILE_OVERHEAD: u64 = 4096;
/// No file of ours lies deeper in a store.
const MAX_DEPTH: u32 = 6;

#[derive(Debug, Default)]
pub struct Disk {
    /// Set for files that can be made again, which need no syncs.
    scratch: bool,
    limit: Option<u64>,
    used: Arc<AtomicU64>,
    /// For tests: the number of the operation that fails, and of the operations so far.
    pub fault: Option<(u64, AtomicU64)>,
}

impl Disk {
    pub fn scratch() -> Disk {
        Disk { scratch: true, ..Disk::default() }
    }

    /// For the temporary files of a run that has no store to write.
    pub fn scratch_within(budget: &Budget) -> Disk {
        Disk { limit: budget.max_disk(), used: budget.scratch_bytes(), ..Disk::scratch() }
    }

    /// A disk under the same limit, for files that can be made again.
    pub fn for_scratch(&self) -> Disk {
        Disk { limit: self.limit, used: Arc::clone(&self.used), ..Disk::scratch() }
    }

    pub fn is_scratch(&self) -> bool {
        self.scratch
    }

    /// Holds the files in `folders`, present and future, to `limit` bytes.
    pub fn set_limit(&mut self, limit: Option<u64>, folders: &[&Path]) {
        self.limit = limit;
        if limit.is_some() {
            self.used
                .store(folders.iter().map(|folder| size_below(folder, MAX_DEPTH)).sum(), Relaxed);
        }
    }

    /// The bytes that may still be written under `folder`, which need not exist yet.
    pub fn room(&self, folder: &Path) -> u64 {
        let known = folder.ancestors().chain([Path::new(".")]);
        let free = known.filter_map(|path| fs4::available_space(path).ok()).next();
        let allowed = self.limit.map(|limit| limit.saturating_sub(self.used.load(Relaxed)));
        free.unwrap_or(u64::MAX).min(allowed.unwrap_or(u64::MAX))
    }

    pub(super) fn charge(&self, bytes: u64) -> Result<()> {
        let Some(limit) = self.limit else { return Ok(()) };
        let within = |used: u64| used.checked_add(bytes).filter(|&used| used <= limit);
        self.used.fetch_update(Relaxed, Relaxed, within).map(drop).map_err(|_| {
            let cause =
                format!("the work does not fit in the disk limit of {}", units::bytes(limit));
            Error::new(ErrorKind::Space, cause).with(Remedy::MoreDisk)
        })
    }

    pub(super) fn refund(&self, bytes: u64) {
        let _ = self.used.fetch_update(Relaxed, Relaxed, |used| Some(used.saturating_sub(bytes)));
    }

    fn attempt<T>(
        &self,
        action: &str,
        path: &Path,
        io: impl FnOnce() -> io::Result<T>,
    ) -> Result<T> {
        if let Some((failing, count)) = &self.fault
            && count.fetch_add(1, Relaxed) == *failing
        {
            return Err(Error::io(action, path, io::Error::other("a planted fault")));
        }
        io().map_err(|cause| Error::io(action, path, cause))
    }

    pub fn make_folder(&self, folder: &Path) -> Result<()> {
        if folder.is_dir() {
            return Ok(());
        }
        self.make_folder(parent(folder))?;
        self.charge(FILE_OVERHEAD)?;
        let outcome = self.attempt("create", folder, || fs::create_dir(folder));
        if outcome.is_err() {
            self.refund(FILE_OVERHEAD);
        }
        // Another worker may have been first.
        outcome.or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })?;
        self.sync_folder(parent(folder))
    }

    /// Makes the names in a folder survive a power cut.
    pub fn sync_folder(&self, folder: &Path) -> Result<()> {
        let sync =
            || if self.scratch || !cfg!(unix) { Ok(()) } else { File::open(folder)?.sync_all() };
        self.attempt("sync", folder, || match sync() {
            // Some network file systems have no such call, and commit names on the server at once.
            Err(cause)
                if matches!(
                    cause.kind(),
                    io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported
                ) =>
            {
                Ok(())
            }
            other => other,
        })
    }

    /// Starts a file that will appear as `target`, whole or not at all.
    pub fn draft(&self, target: &Path) -> Result<Draft<'_>> {
        self.charge(FILE_OVERHEAD)?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(DRAFT_PREFIX).suffix(DRAFT_SUFFIX).rand_bytes(10);
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let file = self.attempt("create", target, || builder.tempfile_in(parent(target)));
        let file = file.inspect_err(|_| self.refund(FILE_OVERHEAD))?;
        Ok(Draft { disk: self, temp: Some(file.into_temp_path()), target: target.into(), len: 0 })
    }

    /// Removes one of our files, if it is there.
    pub fn remove(&self, path: &Path) -> Result<()> {
        let Ok(metadata) = fs::symlink_metadata(path) else { return Ok(()) };
        self.attempt("remove", path, || match fs::remove_file(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
            other => other,
        })?;
        self.refund(metadata.len() + FILE_OVERHEAD);
        Ok(())
    }

    /// Removes the files of a folder whose names `ours` recognises.
    pub fn remove_where(&self, folder: &Path, ours: impl Fn(&str) -> bool) -> Result<()> {
        let mut found = names(folder).filter(|name| ours(name));
        found.try_for_each(|name| self.remove(&folder.join(name)))
    }

    /// Removes the files and folders of a folder whose names `ours` recognises, at any depth, and
    /// then the folder if nothing else is in it.
    pub fn remove_tree(&self, folder: &Path, ours: &impl Fn(&str) -> bool) -> Result<()> {
        self.sweep_drafts(folder)?;
        for path in names(folder).filter(|name| ours(name)).map(|name| folder.join(name)) {
            match fs::symlink_metadata(&path) {
                Ok(found) if found.is_dir() => self.remove_tree(&path, ours)?,
                _ => self.remove(&path)?,
            }
        }
        self.remove_if_empty(folder);
        Ok(())
    }

    pub fn remove_if_empty(&self, folder: &Path) {
        if fs::remove_dir(folder).is_ok() {
            self.refund(FILE_OVERHEAD);
        }
    }

    /// Removes what killed writers left in a folder. Only the holder of the lock may.
    pub fn sweep_drafts(&self, folder: &Path) -> Result<()> {
        self.remove_where(folder, |name| {
            let random = name.strip_prefix(DRAFT_PREFIX).and_then(|n| n.strip_suffix(DRAFT_SUFFIX));
            random.is_some_and(|random| random.len() == 10)
        })
    }

    /// Clears the name of a damaged file. It is removed only if it starts as our files do;
    /// anything else may be somebody's, and is renamed.
    pub fn discard(&self, path: &Path, start: &[u8]) -> Result<()> {
        let mut head = vec![0; start.len()];
        let read = File::open(path).and_then(|mut file| io::Read::read_exact(&mut file, &mut head));
        if read.is_ok() && head == start || fs::symlink_metadata(path).is_err() {
            return self.remove(path);
        }
        let aside = |number: u32| PathBuf::from(format!("{}.set-aside-{number}", path.display()));
        let free = (1..).map(aside).find(|name| !name.exists()).unwrap_or_default();
        self.attempt("rename", path, || fs::rename(path, free))
    }
}

/// A file being written under a private name. It holds no descriptor between writes, so any
/// number of them fit under `ulimit -n`. Dropped unfinished, it disappears.
pub struct Draft<'a> {
    disk: &'a Disk,
    temp: Option<TempPath>,
    target: PathBuf,
    len: u64,
}

impl Draft<'_> {
    pub fn written(&self) -> u64 {
        self.len
    }

    /// Its private name.
    pub fn path(&self) -> &Path {
        self.temp.as_deref().unwrap_or(Path::new(""))
    }

    fn open(&self) -> io::Result<File> {
        OpenOptions::new().append(true).open(self.path())
    }

    /// Writes over some of the bytes that it has.
    pub fn patch(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.disk.attempt("write", &self.target, || {
            let mut file = OpenOptions::new().write(true).open(self.path())?;
            io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
            file.write_all(bytes)?;
            close(file)
        })
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.disk.charge(bytes.len() as u64)?;
        self.len += bytes.len() as u64;
        self.disk.attempt("write", &self.target, || {
            let mut file = self.open()?;
            file.write_all(bytes)?;
            close(file)
        })
    }

    pub fn sync(self) -> Result<Self> {
        let sync = || if self.disk.scratch { Ok(()) } else { self.open()?.sync_all() };
        self.disk.attempt("sync", &self.target, sync)?;
        Ok(self)
    }

    /// Gives the file its name unless another worker was first: a published file never changes.
    pub fn publish(mut self) -> Result<()> {
        if self.target.is_file() {
            return Ok(());
        }
        let Some(temp) = self.temp.take() else { return Ok(()) };
        self.disk.attempt("publish", &self.target, || match temp.persist_noclobber(&self.target) {
            // NFS may also fail a link that succeeded, if the reply was lost.
            Err(_) if self.target.is_file() => Ok(()),
            // Without links there is only the plain rename. Another worker's file has the same meaning.
            Err(failure) if lacks_links(&failure.error) => {
                failure.path.persist(&self.target).map_err(|failure| failure.error)
            }
            Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            other => other.map_err(|failure| failure.error),
        })
    }

    /// Gives the file its name, in place of any older one.
    pub fn replace(mut self) -> Result<()> {
        let Some(temp) = self.temp.take() else { return Ok(()) };
        let old = fs::metadata(&self.target).ok();
        self.disk.attempt("replace", &self.target, || {
            // Best effort: not every file system has permissions.
            let _ = old.as_ref().map(|old| fs::set_permissions(&temp, old.permissions()));
            temp.persist(&self.target).map_err(|failure| failure.error)
        })?;
        self.disk.refund(old.map_or(0, |old| old.len() + FILE_OVERHEAD));
        Ok(())
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        if self.temp.take().is_some() {
            self.disk.refund(self.len + FILE_OVERHEAD);
        }
    }
}

/// NFS and quotas may report a failed write only when the file is closed, which dropping it hides.
fn close(file: File) -> io::Result<()> {
    #[cfg(unix)]
    // SAFETY: the descriptor is ours alone, and is not used again.
    if unsafe { libc::close(std::os::fd::IntoRawFd::into_raw_fd(file)) } != 0 {
        return Err(io::Error::last_os_error());
    }
    #[cfg(not(unix))]
    drop(file);
    Ok(())
}

/// FAT and some network file systems refuse a hard link in one of these ways.
fn lacks_links(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::Unsupported | io::ErrorKind::PermissionDenied)
}

/// The folder that holds a path; `.` for a bare name.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The names in a folder; none if it cannot be listed.
pub fn names(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

/// The number in a name of the form `prefix`, digits, `suffix`.
pub fn numbered(name: &str, prefix: &str, suffix: &str) -> Option<u32> {
    let digits = name.strip_prefix(prefix)?.strip_suffix(suffix)?;
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().ok())?
}

fn size_below(path: &Path, depth: u32) -> u64 {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() && depth > 0 => {
            FILE_OVERHEAD
                + names(path).map(|name| size_below(&path.join(name), depth - 1)).sum::<u64>()
        }
        Ok(metadata) => FILE_OVERHEAD + metadata.len(),
        Err(_) => 0,
    }
}

/// Fills `buffer` from `offset` of a file, which several threads may read at once.
#[cfg(unix)]
pub fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(not(unix))]
pub fn read_at(mut file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    static CURSOR: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _held = crate::runtime::lock(&CURSOR);
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
    io::Read::read_exact(&mut file, buffer)
}

#[test]
fn workers_that_make_the_same_folder_and_file_pay_for_them_once() {
    const LIMIT: u64 = 1 << 20;
    let parent = tempfile::tempdir().unwrap();
    let (folder, file) = (parent.path().join("folder"), parent.path().join("file"));
    let mut disk = Disk::scratch();
    disk.set_limit(Some(LIMIT), &[]);
    for _ in 0..200 {
        std::thread::scope(|scope| {
            scope.spawn(|| disk.make_folder(&folder).unwrap());
            disk.make_folder(&folder).unwrap();
        });
        disk.remove_if_empty(&folder);
        disk.draft(&file).unwrap().publish().unwrap();
    }
    assert_eq!(disk.room(parent.path()), LIMIT - FILE_OVERHEAD);
}
