//! A ply in memory, and the kernel that counts from it. This crate knows no files.
//!
//! A position is two *halves*: the men of the [`Mover`], which is the side to move, and those of
//! its *opponent*. A ply is a matrix of weights, with a column for each mover and a row for each
//! opponent. A *block* is the part of it with one [`Signature`] of movers and one of opponents. A
//! *tile* is up to 64 similar movers, one to a *lane*, and positions are handed around as the
//! [`Rows`] of a tile.

mod candidates;
mod digest;
pub mod kernel;
mod lanes;
mod mover;
mod mover_range;
mod part;
mod patterns;
mod rows;
mod sample;
mod signature;
mod slice;
mod sum_row;
mod totals;
mod visitor;
mod weight;
mod wide_lanes;

pub use candidates::{Candidates, HalfTest};
pub use digest::TileDigest;
pub use lanes::{LanePlane, LaneSet, Lanes, TILE_LANES};
pub use mover::{Mover, is_sound};
pub use mover_range::{MoverRange, formation_of};
pub use part::{PartKey, PartRange, Restriction, WaysIn};
pub use patterns::Patterns;
pub use rows::{DictionaryId, Outline, Row, RowBuffer, Rows};
pub use sample::{Sampled, Sampler};
pub use signature::{OrderKey, Signature};
pub use slice::Slice;
pub use sum_row::{DenseRow, Summable};
pub use totals::Totals;
pub use visitor::{
    AnyVisitor, Appraiser, AsPositions, BitVisitor, Discard, Reporting, RowBits, TileVisitor,
    Unpacked, WithinRange,
};
pub use weight::{MANY, Weight, Width};
pub use wide_lanes::WideLanes;
