//! Format 2: tiles. After its dictionary, a segment has its groups, 16 to a tile, and then rows.
//!
//! A block of rows has five streams:
//! 1. for each run of one tile's rows, the step from the tile before and the number of rows;
//! 2. for each row, the gap in rank from the row before;
//! 3. for each row, its lanes as a little-endian `u16`;
//! 4. for each position, its weight as a byte, with 255 for that or more;
//! 5. for each 255, the weight less 255.

mod read;
mod write;

use serde::{Deserialize, Serialize};
pub use write::ShardWriter;

use super::dictionary::HALVES_PER_BLOCK;
use super::file::Block;
use crate::store::layout::{Group, Slice};
use crate::store::tile::TILE_LANES;

const ROW_STREAMS: usize = 5;
const TILES_PER_BLOCK: usize = HALVES_PER_BLOCK / TILE_LANES;

#[derive(Serialize, Deserialize)]
pub struct TileSegment {
    slice: Slice,
    dictionary: Vec<Block<Group>>,
    /// All but the last are full.
    groups: Vec<Block<Group>>,
    /// Each with the number of its first tile.
    rows: Vec<Block<u32>>,
}
