//! Plain 28-byte records: a [`Record`], then its weight as a little-endian `u32`.
//!
//! No position has weight 0, so that is the escape: the next 28 bytes are then eight zeros (an
//! empty board), the weight as a little-endian `u128`, and four zeros.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use base::error::{Error, Result};
use chess::{Record, Visit, Weighted};

pub const RECORD_BYTES: u64 = 28;

#[inline(always)]
pub fn write(one: &Weighted, out: &mut Vec<u8>) {
    let narrow = u32::try_from(one.weight).unwrap_or(0);
    out.extend_from_slice(Record::from(&one.position).as_bytes());
    out.extend_from_slice(&narrow.to_le_bytes());
    if narrow == 0 {
        out.extend([&[0; 8][..], &one.weight.to_le_bytes(), &[0; 4]].concat());
    }
}

/// Whether a file starts with a record, which no text does.
pub fn starts_file(head: &[u8]) -> bool {
    head.first_chunk().is_some_and(|&bytes| Record::from_bytes(bytes).position().is_ok())
}

pub fn read(path: &Path, reader: impl Read, visit: Visit) -> Result<()> {
    let failed = |cause| Error::reading_input(path, cause);
    let mut reader = BufReader::new(reader);
    for number in 1u64.. {
        if reader.fill_buf().map_err(failed)?.is_empty() {
            break;
        }
        let bad = |cause: &dyn std::fmt::Display| {
            Error::input(format!("{}: record {number}: {cause}", path.display()))
        };
        let cut = |_| bad(&"the file ends inside it");
        let position = Record::from_bytes(take(&mut reader).map_err(cut)?)
            .position()
            .map_err(|cause| bad(&cause))?;
        let mut weight = u32::from_le_bytes(take(&mut reader).map_err(cut)?).into();
        if weight == 0 {
            let before: [u8; 8] = take(&mut reader).map_err(cut)?;
            weight = u128::from_le_bytes(take(&mut reader).map_err(cut)?);
            if (before, take(&mut reader).map_err(cut)?) != ([0; 8], [0; 4]) || weight == 0 {
                return Err(bad(&"its weight is 0, and no wide weight follows"));
            }
        }
        visit(&[Weighted { position, weight }])?;
    }
    Ok(())
}

fn take<const N: usize>(reader: &mut impl Read) -> std::io::Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes).map(|()| bytes)
}
