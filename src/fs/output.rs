//! A file that the user asked for. It replaces any old one whole, or not at all.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::disk::{Disk, Draft, parent};
use crate::error::{Error, Result};

static DISK: LazyLock<Disk> = LazyLock::new(Disk::default);

pub enum OutputFile {
    Draft(Draft<'static>, PathBuf),
    /// A device or a pipe, which must be written to and not replaced.
    Stream(File, PathBuf),
}

impl OutputFile {
    pub fn create(path: &Path) -> Result<OutputFile> {
        if path.is_dir() || !parent(path).is_dir() {
            let path = path.display();
            return Err(Error::input(format!(
                "cannot write {path}: name a file in a folder that exists"
            )));
        }
        if path.exists() && (!path.is_file() || path.starts_with("/dev") && path.is_symlink()) {
            let file = File::options()
                .append(true)
                .open(path)
                .map_err(|cause| Error::io("open", path, cause))?;
            return Ok(OutputFile::Stream(file, path.into()));
        }
        // A link stays a link: the file behind it is replaced.
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        Ok(OutputFile::Draft(DISK.draft(&path)?, path))
    }

    /// Writes a whole file.
    pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
        let mut file = OutputFile::create(path)?;
        file.write(bytes)?;
        file.commit()
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        match self {
            OutputFile::Draft(draft, _) => draft.append(bytes),
            OutputFile::Stream(file, path) => {
                file.write_all(bytes).map_err(|cause| write_error(path, cause))
            }
        }
    }

    pub fn commit(self) -> Result<()> {
        if let OutputFile::Draft(draft, path) = self {
            draft.sync()?.replace()?;
            DISK.sync_folder(parent(&path))?;
        }
        Ok(())
    }
}

/// A closed pipe stops the program quietly.
fn write_error(path: &Path, cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::BrokenPipe => Error::stopped(),
        _ => Error::io("write", path, cause),
    }
}

pub fn stream_error(cause: io::Error) -> Error {
    write_error(Path::new("the standard output"), cause)
}
