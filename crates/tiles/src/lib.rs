//! A ply in memory. This module knows no files.
//!
//! A ply is a matrix of weights. A column is a [`Group`], the side to move, and a row is a
//! *member*, the side that waits. A *block* is the part of the matrix with one [`Class`] of groups
//! and one of members. A *tile* is up to 64 similar groups, one to a *lane*, and positions are
//! handed around as the [`Rows`] of a tile.

mod class;
mod group;
pub mod kernel;
mod lanes;
mod patterns;
mod records;
mod rows;
mod sample;
mod slice;
mod sum_row;
mod totals;
mod visitor;
mod weight;

pub use class::{Class, OrderKey};
pub use group::{Group, is_sound};
pub use lanes::{LanePlane, LaneSet, TILE_LANES, first_lanes, lanes_of, place_in, transpose};
pub use patterns::Patterns;
pub use records::RecordMaker;
pub use rows::{Outline, RowBuffer, Rows};
pub use sample::{Sampled, Sampler};
pub use slice::Slice;
pub use sum_row::{DenseRow, SumRow};
pub use totals::Totals;
pub use visitor::{Appraiser, AsPositions, Capping, Discard, Reporting, TileVisitor, Unpacked};
pub use weight::{CAP, Weight, Width};
