//! A file that the user asked for. It appears whole or not at all, and costs nobody's work.
//!
//! Every output goes through here, so the rule has one place. Unless it is forced, an output takes
//! only a name that fits its format, and replaces only a file that is surely an untouched output of
//! its kind, or one that it holds all of.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use xxhash_rust::xxh3::Xxh3;

pub use super::old_file::OldFile;

use super::disk::{Disk, Draft, parent};
use super::old_file::{Stamp, starts_with};
use crate::error::{Error, Result};
use crate::message::Remedy;

static DISK: LazyLock<Disk> = LazyLock::new(Disk::default);

/// Says whether an older file is of some kind.
pub type Recogniser = fn(&OldFile) -> bool;

/// What an output is, and which older files it may replace.
#[derive(Clone, Copy)]
pub struct OutputKind {
    /// With its article, as in "a certificate".
    name: &'static str,
    /// The extensions that its name may have.
    extensions: &'static [&'static str],
    replaces: Recogniser,
    extends: Recogniser,
    stamp: Option<Stamp>,
}

/// What an output may take the place of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Replace {
    #[default]
    SameKind,
    Anything,
}

impl OutputKind {
    /// A kind that replaces no file.
    pub const fn new(name: &'static str, extensions: &'static [&'static str]) -> OutputKind {
        OutputKind { name, extensions, replaces: |_| false, extends: |_| false, stamp: None }
    }

    /// It replaces these files, which hold nothing but what we can soon make again.
    pub const fn replacing(self, replaces: Recogniser) -> OutputKind {
        OutputKind { replaces, ..self }
    }

    /// It replaces these files, which may be precious, only if it starts with all that they hold.
    pub const fn extending(self, extends: Recogniser) -> OutputKind {
        OutputKind { extends, ..self }
    }

    /// It gets a checksum after this text, and replaces a file that still fits its own checksum and
    /// has the same subject.
    pub const fn stamped(self, after: &'static str, subject: u64) -> OutputKind {
        OutputKind { stamp: Some(Stamp { after, subject }), ..self }
    }

    /// Fails if the name promises another format, or the file that has it must stay.
    pub fn check(&self, path: &Path, replace: Replace) -> Result<()> {
        self.must_extend(path, replace).map(drop)
    }

    /// As [`OutputKind::check`]. True if the output must start with all of the older file.
    fn must_extend(&self, path: &Path, replace: Replace) -> Result<bool> {
        let name = path.display();
        if path.is_dir() || !parent(path).is_dir() {
            let cause = format!("cannot write {name}: name a file in a folder that exists");
            return Err(Error::input(cause));
        }
        if replace == Replace::Anything || is_stream(path) {
            return Ok(false);
        }
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if extension.contains(char::is_alphabetic) && !self.extensions.contains(&&*extension) {
            let ours = format!("{}, as in .{}", self.name, self.extensions[0]);
            return Err(refusal(path, &format!("would not be .{extension}, but {ours}")));
        }
        if !path.exists() {
            return Ok(false);
        }
        let old = OldFile::read(path).map_err(|cause| Error::io("read", path, cause))?;
        if old.len == 0 || (self.replaces)(&old) || self.stamp.is_some_and(|it| it.matches(&old)) {
            return Ok(false);
        }
        if (self.extends)(&old) {
            return Ok(true);
        }
        Err(refusal(
            path,
            &format!("is there already, and is not {}, or has been edited", self.name),
        ))
    }
}

fn refusal(path: &Path, cause: &str) -> Error {
    Error::input(format!("{} {cause}", path.display())).with(Remedy::Force).about(path)
}

/// The error for an output that would replace one of the command's inputs with less.
pub fn loses_input(path: &Path, loss: &str) -> Error {
    refusal(path, &format!("is an input, and would lose {loss}"))
}

pub fn is_same_file(one: &Path, other: &Path) -> bool {
    one.is_file() && other.is_file() && same_file::is_same_file(one, other).unwrap_or(false)
}

/// A device or a pipe, which must be written to and not replaced.
fn is_stream(path: &Path) -> bool {
    path.exists() && (!path.is_file() || path.starts_with("/dev") && path.is_symlink())
}

pub struct OutputFile {
    path: PathBuf,
    sink: Sink,
    must_extend: bool,
    stamping: Option<Box<Stamping>>,
}

enum Sink {
    Draft(Draft<'static>),
    Stream(File),
}

/// The checksum of a draft so far, and its place once that has been written.
struct Stamping {
    stamp: Stamp,
    checksum: Xxh3,
    offset: Option<u64>,
}

impl Stamping {
    fn append(&mut self, draft: &mut Draft, mut bytes: &[u8]) -> Result<()> {
        if self.offset.is_none()
            && let Some(place) = self.stamp.place(bytes)
        {
            self.checksum.update(&bytes[..place.start]);
            draft.append(&bytes[..place.start])?;
            self.offset = Some(draft.written());
            draft.append(Stamp::text(0).as_bytes())?;
            bytes = &bytes[place.end..];
        }
        self.checksum.update(bytes);
        draft.append(bytes)
    }
}

/// An output that is whole on the disk, and lacks only its name.
pub struct FinishedOutput(Option<Draft<'static>>);

impl OutputFile {
    pub fn create(path: &Path, kind: &OutputKind, replace: Replace) -> Result<OutputFile> {
        let must_extend = kind.must_extend(path, replace)?;
        if is_stream(path) {
            let opened = File::options().append(true).open(path);
            let sink = Sink::Stream(opened.map_err(|cause| Error::io("open", path, cause))?);
            return Ok(OutputFile { path: path.into(), sink, must_extend, stamping: None });
        }
        // A link stays a link: the file behind it is replaced.
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let stamping = kind.stamp.map(|stamp| {
            Box::new(Stamping { stamp, checksum: Xxh3::with_seed(stamp.subject), offset: None })
        });
        Ok(OutputFile { sink: Sink::Draft(DISK.draft(&path)?), path, must_extend, stamping })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        match (&mut self.sink, &mut self.stamping) {
            (Sink::Draft(draft), Some(stamping)) => stamping.append(draft, bytes),
            (Sink::Draft(draft), None) => draft.append(bytes),
            (Sink::Stream(file), _) => {
                file.write_all(bytes).map_err(|cause| write_error(&self.path, cause))
            }
        }
    }

    /// Writes the rest of the file, and commits it.
    pub fn finish_with(mut self, bytes: &[u8]) -> Result<()> {
        self.write(bytes)?;
        self.commit()
    }

    pub fn commit(self) -> Result<()> {
        self.finish()?.commit()
    }

    /// Does all that may fail for lack of space, for outputs that must appear together.
    pub fn finish(self) -> Result<FinishedOutput> {
        let OutputFile { path, sink: Sink::Draft(draft), must_extend, stamping } = self else {
            return Ok(FinishedOutput(None));
        };
        if let Some(Stamping { checksum, offset: Some(offset), .. }) = stamping.as_deref() {
            draft.patch(*offset, Stamp::text(checksum.digest()).as_bytes())?;
        }
        let unread = |cause| Error::io("read", &path, cause);
        if must_extend && !starts_with(draft.path(), &path).map_err(unread)? {
            return Err(refusal(&path, "is there already, and holds what this output lacks"));
        }
        Ok(FinishedOutput(Some(draft.sync()?)))
    }
}

impl FinishedOutput {
    pub fn commit(self) -> Result<()> {
        let Some(draft) = self.0 else { return Ok(()) };
        let folder = parent(draft.path()).to_owned();
        draft.replace()?;
        DISK.sync_folder(&folder)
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
