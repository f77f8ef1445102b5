//! Reads one bucket back from every unit's spill.

use std::fs::File;
use std::ops::{ControlFlow, Range};

use xxhash_rust::xxh3::xxh3_64;

use super::{ChunkVisitor, Inbox, Link, MAX_CHUNK_BYTES, Spill};
use crate::codec::{Cursor, unpack};
use crate::error::{Error, ErrorKind, Result};
use crate::fs::disk::read_at;
use crate::runtime::Context;

const TABLE_ENTRY: usize = Link::BYTES + 8;

/// What some of the units have spilled.
pub struct SpillOfUnits<'a> {
    spill: &'a Spill,
    units: Range<u32>,
}

impl Spill {
    pub fn of_units(&self, units: Range<u32>) -> SpillOfUnits<'_> {
        SpillOfUnits { spill: self, units }
    }
}

impl Inbox for Spill {
    fn read(
        &self,
        context: &Context,
        bucket: u32,
        visit: ChunkVisitor,
    ) -> Result<ControlFlow<f64>> {
        self.of_units(0..self.units).read(context, bucket, visit)
    }
}

impl Inbox for SpillOfUnits<'_> {
    fn read(
        &self,
        context: &Context,
        bucket: u32,
        visit: ChunkVisitor,
    ) -> Result<ControlFlow<f64>> {
        let SpillOfUnits { spill, units } = self;
        let band = spill.band_of(bucket);
        let from_end =
            (spill.held_in(band).filter(|&held| held >= bucket).count() * TABLE_ENTRY) as u64;
        let mut packed = Vec::new();
        let mut raw = Vec::new();
        for unit in units.clone() {
            let path = spill.path(band, unit);
            let damaged = || {
                let message = format!(
                    "the spill file {} is missing or damaged; run the same command again to remake it",
                    path.display()
                );
                Error::new(ErrorKind::Damaged, message).about(&path)
            };
            let failed = |cause| match Error::reading_store(&path, cause) {
                error if error.kind() == ErrorKind::Damaged => damaged(),
                error => error,
            };
            let file = File::open(&path).map_err(failed)?;
            let len = file.metadata().map_err(failed)?.len();
            let mut entry = [0; TABLE_ENTRY];
            read_at(&file, len.checked_sub(from_end).ok_or_else(damaged)?, &mut entry)
                .map_err(failed)?;
            let (mut end, seal) = entry.split_at(Link::BYTES);
            let sealed = seal == spill.seal(end, unit, bucket);
            let last = Link::take(&mut end).filter(|_| sealed).ok_or_else(damaged)?;
            // The chunks to come, last first, each with whether its own links have been followed.
            let mut coming = Vec::from_iter((last.len != 0).then_some((last, false)));
            while let Some((link, is_next)) = coming.pop() {
                context.check()?;
                packed.resize((link.len as usize).min(2 * MAX_CHUNK_BYTES), 0);
                read_at(&file, link.offset, &mut packed).map_err(failed)?;
                let intact = xxh3_64(&packed) == link.checksum;
                let (links, mut frame) =
                    split_links(&packed).filter(|_| intact).ok_or_else(damaged)?;
                if !is_next && !links.is_empty() {
                    coming.push((link, true));
                    let earlier =
                        links.rchunks(Link::BYTES).filter_map(|mut it| Link::take(&mut it));
                    coming.extend(earlier.map(|link| (link, false)));
                    continue;
                }
                unpack(&mut frame, MAX_CHUNK_BYTES, &mut raw).ok_or_else(damaged)?;
                if visit(Cursor::new(&raw)).ok_or_else(damaged)?.is_break() {
                    let within = (link.offset + u64::from(link.len)) as f64 / len as f64;
                    return Ok(ControlFlow::Break(
                        (f64::from(unit - units.start) + within) / units.len() as f64,
                    ));
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

/// The links that a chunk starts with, and the rest of it.
fn split_links(chunk: &[u8]) -> Option<(&[u8], &[u8])> {
    let (len, rest) = chunk.split_first_chunk()?;
    rest.split_at_checked(u32::from_le_bytes(*len) as usize)
}
