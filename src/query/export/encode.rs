//! Positions as the bytes of a format.

use super::request::Format;
use crate::chess::Weighted;
use crate::error::Result;
use crate::formats::{binary, parquet};
use crate::runtime::Context;

/// Some positions, ready to be written.
pub enum Encoded {
    Bytes(Vec<u8>),
    RowGroup(parquet::RowGroup),
}

/// Cuts positions into a part for each worker, and returns what `work` makes of each, in order.
pub fn in_parallel<T: Send>(
    context: &Context,
    all: &[Weighted],
    work: impl Fn(&[Weighted]) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let parts: Vec<_> = all.chunks(all.len().div_ceil(context.workers()).max(1024)).collect();
    context.on_threads(parts.len(), |part| work(parts.get(part).unwrap_or(&all)))
}

#[inline(always)]
pub fn encode_lines(format: Format, part: &[Weighted]) -> Vec<u8> {
    let mut out = Vec::with_capacity(part.len() * 80);
    let mut digits = itoa::Buffer::new();
    for one in part {
        match format {
            Format::Bin => binary::write(one, &mut out),
            Format::Epd => {
                one.position.write_epd(&mut out);
                out.extend_from_slice(b" weight ");
                out.extend_from_slice(digits.format(one.weight).as_bytes());
                out.extend_from_slice(b";\n");
            }
            _ => {
                one.position.write_fen(&mut out);
                out.push(b',');
                out.extend_from_slice(digits.format(one.weight).as_bytes());
                out.push(b'\n');
            }
        }
    }
    out
}
