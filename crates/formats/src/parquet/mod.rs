//! Tables of positions in Parquet. Without the `parquet` feature it is refused.

#[cfg(not(feature = "parquet"))]
mod absent;
#[cfg(feature = "parquet")]
mod brotli;
#[cfg(feature = "parquet")]
mod pages;
#[cfg(feature = "parquet")]
mod read;
#[cfg(feature = "parquet")]
mod write;

#[cfg(not(feature = "parquet"))]
pub use absent::{FileWriter, RowGroup, Schema, read};
#[cfg(feature = "parquet")]
pub use {
    read::read,
    write::{FileWriter, RowGroup, Schema},
};

pub const MAGIC: &[u8] = b"PAR1";
/// The key in the footer that marks a file as ours.
pub const VERSION_KEY: &str = "uniqpos.version";
