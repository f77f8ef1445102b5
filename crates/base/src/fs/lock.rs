//! One writer per store. The operating system holds the lock, so a crash leaves none behind.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use crate::error::{Error, ErrorKind, Result};
use crate::message::{Remedy, excerpt};

pub const NAME: &str = "lock";
const HOLDER: &str = "uniqpos process ";

/// Released when dropped.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// A local run, which may also remove what dead writers left.
    Exclusive,
    /// Cluster units, which only add files. They are safe without any lock, and go on without
    /// one where the file system has none.
    Shared,
}

impl Lock {
    pub fn acquire(dir: &Path, access: Access) -> Result<Lock> {
        let path = dir.join(NAME);
        let mut options = OpenOptions::new();
        let opened = options.read(true).write(true).create(true).truncate(false).open(&path);
        let file = opened.map_err(|cause| Error::io("open", &path, cause))?;
        // `status` holds the lock for an instant to test it.
        for patience in (0..10).rev() {
            let outcome =
                if access == Access::Shared { file.try_lock_shared() } else { file.try_lock() };
            match outcome {
                Ok(()) => break,
                Err(TryLockError::Error(_)) if access == Access::Shared => break,
                Err(TryLockError::Error(cause)) => return Err(cannot_lock(&path, cause)),
                Err(_) if patience > 0 => std::thread::sleep(Duration::from_millis(20)),
                Err(_) => {
                    let holder = describe_holder(&path);
                    let cause = format!(
                        "the store {} is locked by {holder}, which you can wait for or stop",
                        dir.display()
                    );
                    return Err(Error::new(ErrorKind::Locked, cause).with(Remedy::OtherFolder));
                }
            }
        }
        // The name is a courtesy: a full disk must not keep a writer from making room.
        let _ = sign(&file, &path);
        Ok(Lock { _file: file })
    }

    /// Who is writing to the store now, if anyone.
    pub fn holder(dir: &Path) -> Option<String> {
        let path = dir.join(NAME);
        // NFS grants an exclusive lock only on a file that is open for writing. A reader who may
        // not write still sees a local run, through a shared lock.
        let outcome = match OpenOptions::new().read(true).write(true).open(&path) {
            Ok(file) => file.try_lock(),
            Err(_) => File::open(&path).ok()?.try_lock_shared(),
        };
        let busy = matches!(outcome, Err(TryLockError::WouldBlock));
        busy.then(|| describe_holder(&path))
    }
}

pub fn cannot_lock(path: &Path, cause: std::io::Error) -> Error {
    let message = format!(
        "cannot lock {}: {cause}; its file system must support file locks (flock)",
        path.display()
    );
    Error::new(ErrorKind::Io, message).about(path).caused_by(cause)
}

fn sign(mut file: &File, path: &Path) -> std::io::Result<()> {
    if file.metadata()?.len() > 0 && signature(path).is_none() {
        return Ok(()); // Somebody's own file of this name locks just as well.
    }
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname");
    let host = host.or_else(|_| std::env::var("HOSTNAME")).unwrap_or_else(|_| "this host".into());
    let words: Vec<_> =
        std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    file.set_len(0)?;
    let line = format!(
        "{HOLDER}{} on {} ({})\n",
        std::process::id(),
        host.trim(),
        excerpt(&words.join(" "))
    );
    file.write_all(line.as_bytes())
}

fn signature(path: &Path) -> Option<String> {
    let text = std::io::read_to_string(std::io::Read::take(File::open(path).ok()?, 1024)).ok()?;
    let line = text.lines().next()?;
    line.starts_with(HOLDER).then(|| line.replace(char::is_control, " "))
}

fn describe_holder(path: &Path) -> String {
    signature(path).unwrap_or_else(|| "another process".into())
}
