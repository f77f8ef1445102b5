//! Format 2, which is only read: tiles of 16 lanes.
//!
//! After its runs and gaps, a chunk of rows has three more streams:
//! 3. for each row, its lanes as a little-endian `u16`;
//! 4. for each position, its weight as a byte, with 255 for that or more;
//! 5. for each 255, the weight less 255.

use base::codec::Cursor;
use chess::Half;
use chess::bitboard::BACK_RANKS;
use tiles::{LaneSet, Weight};

use super::tiled::{ChunkRows, RowFormat, are_in_range};

pub struct Format2;

impl RowFormat for Format2 {
    const VERSION: u32 = 2;
    const LANES: usize = 16;

    /// The king's square, the number of men, and then the pawns.
    fn opponent_key(opponent: &Half) -> u128 {
        let king = opponent.king().index() as u64;
        let men = u64::from(opponent.all().count_ones());
        (king << 56 | men << 48 | (opponent.pawns() & !BACK_RANKS) >> 8).into()
    }

    #[inline(always)]
    fn read_cells<W: Weight>(streams: [Cursor; 3], rows: &mut ChunkRows<W>) -> Option<()> {
        let [mut lanes, mut bytes, mut wide] = streams;
        let mut cells = 0..0;
        for _ in 0..rows.ranks.len() {
            let lanes = u16::from_le_bytes(lanes.array()?);
            cells = cells.end..cells.end + lanes.count_ones();
            rows.lanes.push(LaneSet(lanes.into()));
            rows.cells.push(cells.clone());
        }
        for &byte in bytes.rest()? {
            let rest = if byte == u8::MAX { wide.number()? } else { 0 };
            let weight = rest.checked_add(byte.into()).filter(|&weight| weight <= W::MAX.into())?;
            rows.weights.push(W::truncate(weight));
        }
        let adds_up = cells.end as usize == rows.weights.len();
        (adds_up && lanes.is_done() && wide.is_done() && are_in_range(&rows.weights)).then_some(())
    }
}
