//! Reads the entries of a Polyglot book.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use base::error::{Error, Result};
use base::fs::disk::read_at;
use chess::{Position, RawMove};

use super::ENTRY;
use crate::keys::code;

/// No position has more moves, however often a book repeats them.
const MAX_ENTRIES: u64 = 4096;

#[derive(Clone, Copy)]
pub struct RawEntry {
    pub key: u64,
    pub code: u16,
    pub weight: u16,
    /// What some engines note of their games.
    pub learned: u32,
}

impl RawEntry {
    fn from_bytes(bytes: [u8; ENTRY as usize]) -> RawEntry {
        let entry = u128::from_be_bytes(bytes);
        RawEntry {
            key: (entry >> 64) as u64,
            code: (entry >> 48) as u16,
            weight: (entry >> 32) as u16,
            learned: entry as u32,
        }
    }
}

pub struct PolyglotFile<'a> {
    path: &'a Path,
    file: File,
    pub entries: u64,
}

impl PolyglotFile<'_> {
    pub fn open(path: &Path) -> Result<PolyglotFile<'_>> {
        let failed = |cause| Error::reading_input(path, cause);
        let file = File::open(path).map_err(failed)?;
        let len = file.metadata().map_err(failed)?.len();
        let book = PolyglotFile { path, file, entries: len / ENTRY };
        if len % ENTRY != 0 {
            return Err(book.refuse("its length is no multiple of 16"));
        }
        Ok(book)
    }

    fn refuse(&self, cause: &str) -> Error {
        Error::input(format!("{} is not a Polyglot book: {cause}", self.path.display()))
    }

    fn entry(&self, index: u64) -> Result<RawEntry> {
        let mut bytes = [0; ENTRY as usize];
        let read = read_at(&self.file, index * ENTRY, &mut bytes);
        read.map_err(|cause| Error::reading_input(self.path, cause))?;
        Ok(RawEntry::from_bytes(bytes))
    }

    /// Visits all entries in order. It must come before any other reading.
    pub fn each_entry(&self, visit: &mut dyn FnMut(RawEntry) -> Result<()>) -> Result<()> {
        let mut reader = BufReader::new(&self.file);
        let mut last_key = 0;
        for _ in 0..self.entries {
            let mut bytes = [0; ENTRY as usize];
            reader
                .read_exact(&mut bytes)
                .map_err(|cause| Error::reading_input(self.path, cause))?;
            let entry = RawEntry::from_bytes(bytes);
            if entry.key < std::mem::replace(&mut last_key, entry.key) {
                return Err(self.refuse("its keys are not in order"));
            }
            visit(entry)?;
        }
        Ok(())
    }

    /// The first entry whose key is not below this one.
    pub fn first_entry(&self, key: u64) -> Result<u64> {
        let mut low = 0;
        let mut high = self.entries;
        let mut bounds = 0..=u64::MAX;
        while low < high {
            let middle = low.midpoint(high);
            match self.entry(middle)?.key {
                found if !bounds.contains(&found) => {
                    return Err(self.refuse("its keys are not in order"));
                }
                found if found < key => (low, bounds) = (middle + 1, found..=*bounds.end()),
                found => (high, bounds) = (middle, *bounds.start()..=found),
            }
        }
        Ok(low)
    }

    pub fn moves(&self, position: &Position, key: u64, first: u64) -> Result<Vec<(RawMove, u64)>> {
        let mut moves: Vec<(RawMove, Option<u64>)> =
            position.raw_moves().into_iter().map(|mv| (mv, None)).collect();
        for index in first..self.entries.min(first + MAX_ENTRIES) {
            let RawEntry { key: found, code: coded, weight, .. } = self.entry(index)?;
            if found != key {
                break;
            }
            if let Some((_, sum)) = moves.iter_mut().find(|(mv, _)| code(position, *mv) == coded) {
                *sum.get_or_insert(0) += u64::from(weight);
            }
        }
        Ok(moves.into_iter().filter_map(|(mv, weight)| Some((mv, weight?))).collect())
    }
}
