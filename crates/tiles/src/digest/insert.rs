//! Joins the records of a row that has many lanes, by inserting the opponent into all the movers.
//!
//! The opponent's men fall into a few *runs*, within which no mover of the tile has a man. A run's
//! nibbles stay side by side in every record, so shifts can put them in. Those are the same
//! operations in each lane, and become vector instructions. The highest run goes in first, which
//! leaves the places of the lower ones as they were.

use base::simd::{Joined, SpreadNibbles};
use chess::bitboard::Bitboard;

use crate::{LaneSet, TILE_LANES};

const NIBBLE_BITS: u32 = 4;

pub struct Inserter {
    /// By lane: the mover's squares, and his nibbles side by side.
    squares: [Bitboard; TILE_LANES],
    packed: [u64; TILE_LANES],
    used_by_any: Bitboard,
    /// By square and lane: half of the bits that the mover's men below it take. They may take a
    /// whole word, which no single shift can pass.
    half_places: [[u8; TILE_LANES]; 64],
}

impl Inserter {
    pub fn new(movers: &[SpreadNibbles]) -> Box<Inserter> {
        let mut all = Box::new(Inserter {
            squares: [0; TILE_LANES],
            packed: [0; TILE_LANES],
            used_by_any: 0,
            half_places: [[0; TILE_LANES]; 64],
        });
        for (lane, mover) in movers.iter().enumerate() {
            let men = mover.nibbles.mask;
            all.squares[lane] = men;
            all.packed[lane] = mover.packed;
            all.used_by_any |= men;
            let mut men_below = 0;
            for (square, by_lane) in all.half_places.iter_mut().enumerate() {
                by_lane[lane] = men_below * NIBBLE_BITS as u8 / 2;
                men_below += (men >> square & 1) as u8;
            }
        }
        all
    }

    /// The opponent is given as his squares, and his nibbles side by side.
    #[inline(always)]
    pub fn join(&self, opponent: Bitboard, packed: u64, lanes: LaneSet, joined: Joined) {
        let mut low = self.packed;
        let mut high = [0; TILE_LANES];
        let dividers = self.used_by_any & !opponent;
        let mut left = opponent;
        while let Some(top) = left.checked_ilog2() {
            let lower_dividers = dividers & ((1 << top) - 1);
            let rest = left & u64::MAX.unbounded_shr(lower_dividers.leading_zeros());
            let width = NIBBLE_BITS * (left ^ rest).count_ones();
            let run = packed >> (NIBBLE_BITS * rest.count_ones()) & u64::MAX >> (u64::BITS - width);
            let places = &self.half_places[top as usize];
            for ((low, high), &place) in low.iter_mut().zip(&mut high).zip(places) {
                let (up, down) = (u64::from(place), 32 - u64::from(place));
                let above = *low & u64::MAX << up << up;
                *low = (*low ^ above) | above << (width - 1) << 1 | run << up << up;
                *high = *high << (width % u64::BITS)
                    | above >> (u64::BITS - width)
                    | run >> down >> down;
            }
            left = rest;
        }
        let records = joined.masks.iter_mut().zip(joined.nibbles);
        for ((mask, nibbles), lane) in records.zip(lanes.iter()) {
            *mask = self.squares[lane] | opponent;
            *nibbles = [low[lane], high[lane]];
        }
    }
}
