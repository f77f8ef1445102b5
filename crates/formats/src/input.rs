//! The one way in which users' files are opened: unpacked if need be, and as UTF-8.

use std::fs::File;
use std::io;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use base::error::{Error, Result};
use base::fs::scratch::{DiskList, Scratch};
use base::runtime::Budget;

use super::unpack::{Reader, Unpacker, peek};
use crate::unpack::{Joined, Member, Members};

pub struct Input {
    pub reader: Reader,
    /// The bytes of the file itself that have been read, for showing progress.
    pub consumed: Arc<AtomicU64>,
}

struct Counting(Reader, Arc<AtomicU64>);

impl Read for Counting {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(buffer)?;
        self.1.fetch_add(len as u64, Relaxed);
        Ok(len)
    }
}

fn open_raw(path: &Path) -> Result<Reader> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).map_err(|cause| Error::reading_input(path, cause))?))
}

/// Opens a file, or the standard input for `-`, and unpacks it within a share of `memory`.
fn unpack(path: &Path, memory: u64, consumed: Arc<AtomicU64>) -> Result<Members> {
    let raw = Box::new(Counting(open_raw(path)?, consumed));
    let unpacked = Unpacker::within(memory).unpack(raw, Some(path).filter(|path| path.is_file()));
    unpacked.map_err(|cause| Error::reading_input(path, cause))
}

/// Each member of an archive as a file of its own, with a name such as `all.zip/a.epd`, or else
/// the one file. `name` is what the user called it.
pub fn open_members(
    name: &Path,
    path: &Path,
    memory: u64,
) -> Result<impl Iterator<Item = Result<Member>> + Send + use<>> {
    let name = name.to_owned();
    Ok(unpack(path, memory, Arc::default())?.map(move |member| {
        let member = member.map_err(|cause| Error::reading_input(&name, cause))?;
        Ok(Member { name: name.iter().chain(&member.name).collect(), ..member })
    }))
}

/// All members as one text, for formats in which that changes nothing.
pub fn open_text(path: &Path, memory: u64) -> Result<Input> {
    let consumed = Arc::<AtomicU64>::default();
    let members = unpack(path, memory, Arc::clone(&consumed))?;
    Ok(Input { reader: Box::new(Joined::new(members)), consumed })
}

/// A file that can be opened more than once. A pipe is copied to a folder that goes with this.
pub struct Rereadable {
    /// What the user called it.
    pub name: PathBuf,
    pub path: PathBuf,
    _copy: Option<(DiskList<u8>, Scratch)>,
}

impl Rereadable {
    pub fn new(name: &Path, budget: &Budget) -> Result<Rereadable> {
        if name.is_file() {
            return Ok(Rereadable { name: name.into(), path: name.into(), _copy: None });
        }
        Rereadable::copy_of(name, open_raw(name)?, budget)
    }

    pub fn copy_of(name: &Path, mut pipe: Reader, budget: &Budget) -> Result<Rereadable> {
        let failed = |cause| Error::reading_input(name, cause);
        peek(&mut pipe).map_err(failed)?;
        let mut pipe = BufReader::new(pipe);
        let scratch = Scratch::new(Path::new("."), budget)?;
        let mut copy = scratch.list("input")?;
        while let piece @ [_, ..] = pipe.fill_buf().map_err(failed)? {
            let len = piece.len();
            copy.extend(piece)?;
            pipe.consume(len);
        }
        copy.flush()?;
        Ok(Rereadable { name: name.into(), path: copy.path().into(), _copy: Some((copy, scratch)) })
    }
}
