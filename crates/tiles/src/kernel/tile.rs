//! Puts the rows of a tile in the order that suits the kernel, and makes batches of them.
//!
//! The kernel skips the squares that no position of a batch uses. So a batch should have its
//! officers on few squares, and rows are sorted by those, whatever order they come in.
//!
//! Most positions are in rows that have nearly all the lanes. The opponents of such rows are
//! transposed once, as a *window*, and each mover is counted against that in turn. The other
//! positions are dealt out to their movers one by one.

use std::ops::Range;

use base::error::Result;
use chess::bitboard::{Bitboard, LIGHT_SQUARES};
use chess::{Half, Role};

use super::batch::{Batcher, Counts, Sides};
use super::hands::{Hands, ROUND, RowCells};
use crate::LaneSet;

/// A row's number takes the lowest bits of its sort key, and the king's square the highest.
const NUMBER_BITS: u32 = 16;
pub const KEY_OFFICER_BITS: u32 = 42;
const KING_SHIFT: u32 = NUMBER_BITS + KEY_OFFICER_BITS;
pub const MAX_ROWS: usize = 1 << NUMBER_BITS;
/// A row goes into a window if it has at least this part of the tile's lanes.
const DENSE_SHARE: usize = 3;

/// An opponent, and the lanes in which it makes a position.
#[derive(Clone, Copy)]
pub struct TaggedRow {
    pub opponent: Half,
    pub lanes: LaneSet,
    /// Where the tags of its positions start.
    pub start: u32,
}

#[derive(Default)]
pub struct Dealer {
    order: Vec<u64>,
    /// In that order.
    opponents: Vec<Half>,
    rows: Vec<RowCells>,
    /// Made when first needed, since the smallest counts never do.
    hands: Option<Hands>,
}

impl Dealer {
    /// The memory that it takes for a row.
    pub const ROW_BYTES: usize = size_of::<(u64, Half, RowCells)>() + size_of::<u32>();

    /// Counts up to [`MAX_ROWS`] rows, whose lanes have these movers.
    #[inline(never)]
    pub fn count(
        &mut self,
        batcher: &mut Batcher,
        movers: &[Half],
        rows: &[TaggedRow],
        tags: &[u32],
        sink: &mut impl Counts,
    ) -> Result<()> {
        batcher.cpu.scalar(
            #[inline(always)]
            || {
                self.sort(rows);
                let sides = Sides { movers, opponents: &self.opponents };
                let hands = self.hands.get_or_insert_with(Hands::new);
                let mut tile = SortedTile { batcher, sides, rows: &mut self.rows, tags, hands };
                let mut places = 0..0;
                let same_king = |one: &u64, next: &u64| one >> KING_SHIFT == next >> KING_SHIFT;
                for rows in self.order.chunk_by(same_king) {
                    places = places.end..places.end + rows.len() as u32;
                    tile.count_windows(places.clone(), sink)?;
                    tile.deal(places.clone(), sink)?;
                }
                Ok(())
            },
        )
    }

    #[inline(always)]
    fn sort(&mut self, rows: &[TaggedRow]) {
        self.order.clear();
        for (number, row) in (0..).zip(rows) {
            self.order.push(sort_key(&row.opponent) << NUMBER_BITS | number);
        }
        self.order.sort_unstable();
        self.opponents.clear();
        self.rows.clear();
        for &key in &self.order {
            let TaggedRow { opponent, lanes, start } = rows[usize::from(key as u16)];
            self.opponents.push(opponent);
            self.rows.push(RowCells { lanes, left: lanes, start });
        }
    }
}

/// Each method takes the places of the rows that have the waiting king on one square.
struct SortedTile<'a> {
    batcher: &'a mut Batcher,
    sides: Sides<'a>,
    rows: &'a mut [RowCells],
    tags: &'a [u32],
    hands: &'a mut Hands,
}

impl SortedTile<'_> {
    #[inline(always)]
    fn count_windows(&mut self, places: Range<u32>, sink: &mut impl Counts) -> Result<()> {
        let SortedTile { batcher, sides, rows, tags, hands } = self;
        let least = batcher.least_alike();
        if places.len() < least {
            return Ok(());
        }
        let is_dense =
            |&place: &u32| rows[place as usize].lanes.count() * DENSE_SHARE >= sides.movers.len();
        let dense = Vec::from_iter(places.filter(is_dense));
        for window in dense.chunks(batcher.full_batch()).filter(|window| window.len() >= least) {
            hands.spread(batcher.cpu, rows, window, tags);
            let lanes = Vec::from_iter(window.iter().map(|&place| rows[place as usize].lanes));
            let tags_of = |lane| hands.first(lane, window.len()).tags;
            let counted = batcher.count_window(*sides, window, &lanes, tags_of, sink)?;
            window.iter().for_each(|&place| rows[place as usize].left &= !counted);
        }
        Ok(())
    }

    #[inline(always)]
    fn deal(&mut self, places: Range<u32>, sink: &mut impl Counts) -> Result<()> {
        let SortedTile { batcher, sides, rows, tags, hands } = self;
        let full = batcher.full_batch();
        for first in places.clone().step_by(ROUND) {
            for place in (first..places.end).take(ROUND) {
                hands.deal(place, &rows[place as usize], tags);
            }
            for lane in 0..sides.movers.len() {
                if hands.len(lane) >= full {
                    batcher.add(*sides, lane, hands.first(lane, full), sink)?;
                    hands.discard(lane, full);
                }
            }
        }
        for lane in 0..sides.movers.len() {
            batcher.add(*sides, lane, hands.first(lane, hands.len(lane)), sink)?;
            hands.discard(lane, hands.len(lane));
        }
        batcher.flush_or_defer(*sides, sink)
    }
}

/// The squares of the king, a queen, a bishop of each colour, two rooks and two knights.
#[inline(always)]
pub fn sort_key(half: &Half) -> u64 {
    let first = |men: Bitboard| u64::from(men.trailing_zeros() % 64);
    let both = |men: Bitboard| u64::from(men.leading_zeros() % 64) << 6 | first(men);
    let bishops = half.of(Role::Bishop);
    let singles =
        [half.kings(), half.of(Role::Queen), bishops & LIGHT_SQUARES, bishops & !LIGHT_SQUARES];
    let leaders = singles.into_iter().fold(0, |key, men| key << 6 | first(men));
    (leaders << 12 | both(half.of(Role::Rook))) << 12 | both(half.knights())
}
