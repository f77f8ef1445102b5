//! A file that an output would replace, and the stamp that shows that nobody has edited it.
//!
//! A stamp is a checksum of all the rest of the file. It stands where readers pass over it, as in
//! `[Software "uniqpos solve (checksum 9c1f0e5a7b3d2468)"]`.

use std::fs::File;
use std::io;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use memchr::memmem;
use xxhash_rust::xxh3::Xxh3;

use super::disk::read_at;

const HEAD_BYTES: u64 = 1 << 20;
const TAIL_BYTES: u64 = 1 << 12;
const STAMP_START: &str = " (checksum ";
const STAMP_BYTES: usize = STAMP_START.len() + 17;

/// Both ends of a file.
pub struct OldFile {
    path: PathBuf,
    pub len: u64,
    pub head: Vec<u8>,
    pub tail: Vec<u8>,
}

/// Where a kind of output has its stamp.
#[derive(Clone, Copy)]
pub struct Stamp {
    /// It follows the first such text.
    pub after: &'static str,
    /// What the output is about. A file about anything else does not match.
    pub subject: u64,
}

impl Stamp {
    pub fn text(checksum: u64) -> String {
        format!("{STAMP_START}{checksum:016x})")
    }

    /// The place of the stamp in a text, which is empty if it has none yet.
    pub fn place(&self, text: &[u8]) -> Option<Range<usize>> {
        let start = memmem::find(text, self.after.as_bytes())? + self.after.len();
        let stamp = text.get(start..start + STAMP_BYTES);
        let is_there = stamp.is_some_and(|stamp| stamp.starts_with(STAMP_START.as_bytes()));
        Some(start..start + if is_there { STAMP_BYTES } else { 0 })
    }

    /// Whether a file is still as we wrote it.
    pub fn matches(&self, old: &OldFile) -> bool {
        let Some(place) = self.place(&old.head) else { return false };
        let mut checksum = Xxh3::with_seed(self.subject);
        checksum.update(&old.head[..place.start]);
        let checksum = old.checksum(checksum, place.end as u64..old.len);
        checksum.is_ok_and(|checksum| old.head[place] == *Stamp::text(checksum).as_bytes())
    }
}

impl OldFile {
    pub fn read(path: &Path) -> io::Result<OldFile> {
        let file = File::open(path)?;
        let len = file.metadata()?.len();
        let mut head = vec![0; len.min(HEAD_BYTES) as usize];
        let mut tail = vec![0; len.min(TAIL_BYTES) as usize];
        read_at(&file, 0, &mut head)?;
        read_at(&file, len - tail.len() as u64, &mut tail)?;
        Ok(OldFile { path: path.into(), len, head, tail })
    }

    /// The lines that lie wholly within either end.
    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        let is_end = |byte: &u8| *byte == b'\n';
        let mut head = self.head.split(is_end);
        head.next_back();
        head.chain(self.tail.split(is_end).skip(1)).filter(|line| !line.is_empty())
    }

    /// Goes on with a checksum over some of the file's bytes.
    pub fn checksum(&self, mut checksum: Xxh3, bytes: Range<u64>) -> io::Result<u64> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(bytes.start))?;
        let mut reader = BufReader::with_capacity(1 << 16, file.take(bytes.end - bytes.start));
        while let piece @ [_, ..] = reader.fill_buf()? {
            let len = piece.len();
            checksum.update(piece);
            reader.consume(len);
        }
        Ok(checksum.digest())
    }
}

/// Whether one file has all the bytes of another at its start.
pub fn starts_with(file: &Path, start: &Path) -> io::Result<bool> {
    let mut file = File::open(file)?;
    let mut start = BufReader::with_capacity(1 << 16, File::open(start)?);
    let mut found = Vec::new();
    while let wanted @ [_, ..] = start.fill_buf()? {
        found.clear();
        file.by_ref().take(wanted.len() as u64).read_to_end(&mut found)?;
        if found != wanted {
            return Ok(false);
        }
        start.consume(found.len());
    }
    Ok(true)
}
