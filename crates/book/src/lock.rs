//! Makes the writers of one book take turns.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use base::error::{Error, Result};
use base::fs::lock::cannot_lock;
use base::runtime::Context;
use same_file::Handle;

const POLL: Duration = Duration::from_millis(20);

/// A lock on a file beside the book. The book itself is replaced by a rename, which Windows and
/// SMB refuse for a file that is open and locked.
pub struct BookLock {
    path: PathBuf,
    _file: Handle,
}

impl BookLock {
    /// Waits for any other writer. A device or a pipe needs no lock.
    pub fn acquire(context: &Context, book: &Path) -> Result<Option<BookLock>> {
        if book.exists() && (!book.is_file() || book.starts_with("/dev")) {
            return Ok(None);
        }
        let mut path = book.canonicalize().unwrap_or_else(|_| book.into());
        path.as_mut_os_string().push(".uniqpos-lock");
        let mut has_told = false;
        loop {
            let opened = File::options().create(true).append(true).read(true).open(&path);
            let file = opened.map_err(|cause| Error::io("create", &path, cause))?;
            match file.try_lock() {
                Ok(()) => {
                    let held =
                        Handle::from_file(file).map_err(|cause| cannot_lock(&path, cause))?;
                    // The writer before us may have removed the file that we opened.
                    if Handle::from_path(&path).is_ok_and(|named| named == held) {
                        return Ok(Some(BookLock { path, _file: held }));
                    }
                }
                Err(TryLockError::Error(cause)) => return Err(cannot_lock(&path, cause)),
                Err(TryLockError::WouldBlock) if has_told => std::thread::sleep(POLL),
                Err(TryLockError::WouldBlock) => {
                    context.note(format!("waiting for another writer of {}", book.display()));
                    has_told = true;
                }
            }
            context.check()?;
        }
    }
}

impl Drop for BookLock {
    fn drop(&mut self) {
        // One that stays behind stops nobody.
        let _ = std::fs::remove_file(&self.path);
    }
}
