//! A file that the user asked for. It replaces an older one of its own kind, whole or not at all.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::disk::{Disk, Draft, parent, read_at};
use crate::error::{Error, Result};
use crate::message::Remedy;

static DISK: LazyLock<Disk> = LazyLock::new(Disk::default);

/// The endings of a name that tell other programs what is in the file.
const TELLING_EXTENSIONS: [&str; 29] = [
    "7z", "arrow", "bin", "br", "bz2", "csv", "db", "epd", "feather", "gz", "htm", "html", "json",
    "jsonl", "lz4", "ndjson", "parquet", "pdf", "pgn", "sqlite", "tar", "tgz", "tsv", "xls",
    "xlsx", "xml", "xz", "zip", "zst",
];
const HEAD_BYTES: u64 = 1 << 20;
const TAIL_BYTES: u64 = 1 << 12;

/// What an output is.
pub struct OutputKind {
    /// With its article, as in "a certificate".
    pub name: &'static str,
    /// The telling extensions that its name may have.
    pub extensions: &'static [&'static str],
    /// Whether an older file is of this kind too.
    pub recognises: fn(&OldFile) -> bool,
}

/// Both ends of a file that an output would replace.
pub struct OldFile {
    pub len: u64,
    pub head: Vec<u8>,
    pub tail: Vec<u8>,
}

/// What an output may take the place of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Replace {
    #[default]
    SameKind,
    Anything,
}

impl OldFile {
    fn read(path: &Path) -> io::Result<OldFile> {
        let file = File::open(path)?;
        let len = file.metadata()?.len();
        let mut head = vec![0; len.min(HEAD_BYTES) as usize];
        let mut tail = vec![0; len.min(TAIL_BYTES) as usize];
        read_at(&file, 0, &mut head)?;
        read_at(&file, len - tail.len() as u64, &mut tail)?;
        Ok(OldFile { len, head, tail })
    }
}

impl OutputKind {
    /// Fails if the name promises another format, or a file of another kind has it.
    pub fn check(&self, path: &Path, replace: Replace) -> Result<()> {
        let refuse = |cause: String| Error::input(cause).with(Remedy::Force).about(path);
        let name = path.display();
        if path.is_dir() || !parent(path).is_dir() {
            let cause = format!("cannot write {name}: name a file in a folder that exists");
            return Err(Error::input(cause));
        }
        if replace == Replace::Anything || is_stream(path) {
            return Ok(());
        }
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if TELLING_EXTENSIONS.contains(&&*extension) && !self.extensions.contains(&&*extension) {
            let ours = format!("{}, as in .{}", self.name, self.extensions[0]);
            return Err(refuse(format!("{name} would not be .{extension}, but {ours}")));
        }
        if !path.exists() {
            return Ok(());
        }
        let old = OldFile::read(path).map_err(|cause| Error::io("read", path, cause))?;
        if old.len > 0 && !(self.recognises)(&old) {
            return Err(refuse(format!("{name} is there already, and is not {}", self.name)));
        }
        Ok(())
    }
}

/// The error for an output that would replace one of the command's inputs with less.
pub fn loses_input(path: &Path, loss: &str) -> Error {
    let cause = format!("{} is an input, and would lose {loss}", path.display());
    Error::input(cause).with(Remedy::Force).about(path)
}

pub fn is_same_file(one: &Path, other: &Path) -> bool {
    one.is_file() && other.is_file() && same_file::is_same_file(one, other).unwrap_or(false)
}

/// A device or a pipe, which must be written to and not replaced.
fn is_stream(path: &Path) -> bool {
    path.exists() && (!path.is_file() || path.starts_with("/dev") && path.is_symlink())
}

pub enum OutputFile {
    Draft(Draft<'static>, PathBuf),
    Stream(File, PathBuf),
}

impl OutputFile {
    pub fn create(path: &Path, kind: &OutputKind, replace: Replace) -> Result<OutputFile> {
        kind.check(path, replace)?;
        if is_stream(path) {
            let opened = File::options().append(true).open(path);
            let file = opened.map_err(|cause| Error::io("open", path, cause))?;
            return Ok(OutputFile::Stream(file, path.into()));
        }
        // A link stays a link: the file behind it is replaced.
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        Ok(OutputFile::Draft(DISK.draft(&path)?, path))
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        match self {
            OutputFile::Draft(draft, _) => draft.append(bytes),
            OutputFile::Stream(file, path) => {
                file.write_all(bytes).map_err(|cause| write_error(path, cause))
            }
        }
    }

    /// Writes the rest of the file, and commits it.
    pub fn finish_with(mut self, bytes: &[u8]) -> Result<()> {
        self.write(bytes)?;
        self.commit()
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
