//! Holds Parquet's reader to the memory cap. It unpacks a page whole, however large that is.

use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader};

use base::codec::Cursor;
use base::runtime::units;
use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

/// In Thrift's compact protocol: the next field, which is a 32-bit integer.
const NEXT_INTEGER: u8 = 0x15;
/// The footer's length and the closing mark, which are read as a page's header is.
const TRAILER_BYTES: u64 = 8;

#[derive(Debug)]
pub struct TooLarge(u64);

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = units::bytes(self.0);
        write!(f, "a page of it takes {bytes}, which is over an eighth of the memory cap")
    }
}

impl std::error::Error for TooLarge {}

pub struct BoundedFile {
    file: File,
    pub page_bytes: u64,
}

impl BoundedFile {
    pub fn new(file: File, page_bytes: u64) -> BoundedFile {
        BoundedFile { file, page_bytes }
    }

    pub fn allow(&self, bytes: u64) -> Result<()> {
        if bytes > self.page_bytes {
            return Err(ParquetError::External(Box::new(TooLarge(bytes))));
        }
        Ok(())
    }
}

/// A page's header starts with its type and its two sizes, each doubled by zigzag coding.
fn page_bytes(header: &[u8]) -> Option<u64> {
    let padded = [&header[..header.len().min(32)], &[0; 64]].concat();
    let mut header = Cursor::new(&padded);
    let mut integer = || {
        let [NEXT_INTEGER] = header.array()? else { return None };
        u32::try_from(header.number()? / 2).ok().map(u64::from)
    };
    integer()?;
    Some(integer()? + integer()?)
}

impl Length for BoundedFile {
    fn len(&self) -> u64 {
        self.file.len()
    }
}

impl ChunkReader for BoundedFile {
    type T = BufReader<File>;

    fn get_read(&self, start: u64) -> Result<BufReader<File>> {
        let mut reader = self.file.get_read(start)?;
        if start.saturating_add(TRAILER_BYTES) < self.len() {
            self.allow(page_bytes(reader.fill_buf()?).unwrap_or(0))?;
        }
        Ok(reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.allow(length as u64)?;
        self.file.get_bytes(start, length)
    }
}
