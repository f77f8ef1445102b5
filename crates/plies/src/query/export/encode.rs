//! Positions as the bytes of a format.

use base::error::Result;
use base::runtime::Context;
use chess::Weighted;
use formats::{binary, parquet};

use super::games::GameFinder;
use super::request::Format;

/// Some positions, ready to be written.
pub enum Encoded {
    Bytes(Vec<u8>),
    RowGroup(parquet::RowGroup),
}

pub enum Encoder<'a> {
    /// With or without their weights.
    Lines(Format, bool),
    Parquet(parquet::Schema),
    Games(GameFinder<'a>),
}

impl Encoder<'_> {
    pub fn encode(&self, context: &Context, part: &[Weighted]) -> Result<Encoded> {
        match self {
            &Encoder::Lines(format, has_weights) => Ok(Encoded::Bytes(context.cpu.scalar(
                #[inline(always)]
                || encode_lines(format, has_weights, part),
            ))),
            Encoder::Parquet(schema) => schema.encode(part).map(Encoded::RowGroup),
            Encoder::Games(finder) => finder.encode(part).map(Encoded::Bytes),
        }
    }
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
fn encode_lines(format: Format, has_weights: bool, part: &[Weighted]) -> Vec<u8> {
    let mut out = Vec::with_capacity(part.len() * 80);
    let mut digits = itoa::Buffer::new();
    for one in part {
        match format {
            Format::Bin => binary::write(one, &mut out),
            Format::Epd if !has_weights => {
                one.position.write_epd(&mut out);
                out.push(b'\n');
            }
            _ if !has_weights => {
                one.position.write_fen(&mut out);
                out.push(b'\n');
            }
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
