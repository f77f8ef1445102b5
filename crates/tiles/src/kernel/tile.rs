//! Puts the rows of a tile in the order that suits the kernel, and deals them into batches.
//!
//! The kernel skips the squares that no position of a batch uses. So a batch should have its
//! officers on few squares, and rows are sorted by those, whatever order they come in.

use std::ops::Range;

use base::error::Result;
use base::simd::{Cpu, prefetch};
use chess::bitboard::{Bitboard, LIGHT_SQUARES};
use chess::{Half, Role};

use super::batch::{Batcher, Cell, Counts, Sides};
use super::sliced::MAX_LANES;
use crate::{LaneSet, TILE_LANES};

/// A row's number takes the lowest bits of its sort key, and the king's square the highest.
const NUMBER_BITS: u32 = 16;
pub const KEY_OFFICER_BITS: u32 = 42;
const KING_SHIFT: u32 = NUMBER_BITS + KEY_OFFICER_BITS;
pub const MAX_ROWS: usize = 1 << NUMBER_BITS;
/// How many rows ahead of their use tags are fetched.
const FETCH_AHEAD: usize = 6;
/// The rows that are dealt between two looks for full batches.
const ROUND: usize = 56;
/// The room for the cells of one lane. It is no multiple of a page, which would crowd the ends of
/// all hands into the same few sets of the cache.
const HAND: usize = MAX_LANES + ROUND;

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
    /// Made when first needed, since the smallest counts never do.
    hands: Option<Hands>,
}

/// For each lane, the cells that are dealt and not yet counted.
struct Hands {
    cells: Vec<Cell>,
    ends: [u32; TILE_LANES],
}

impl Hands {
    fn new() -> Hands {
        let cells = vec![Cell::default(); TILE_LANES * HAND];
        Hands { cells, ends: std::array::from_fn(|lane| (lane * HAND) as u32) }
    }

    /// Deals the rows at some places of the order.
    #[inline(never)]
    fn deal(
        &mut self,
        cpu: Cpu,
        rows: &[TaggedRow],
        tags: &[u32],
        order: &[u64],
        places: Range<usize>,
    ) {
        let row_at = |place: usize| rows.get(usize::from(*order.get(place)? as u16));
        cpu.scalar(
            #[inline(always)]
            || {
                let cells = &mut self.cells[..];
                for (opponent, row) in (places.start as u32..).zip(places.map_while(row_at)) {
                    if let Some(later) = row_at(opponent as usize + 2 * FETCH_AHEAD) {
                        prefetch(&later.lanes);
                    }
                    if let Some(soon) = row_at(opponent as usize + FETCH_AHEAD) {
                        let first = tags.as_ptr().wrapping_add(soon.start as usize);
                        (0..4).for_each(|line| prefetch(first.wrapping_add(16 * line)));
                    }
                    for (lane, &tag) in row.lanes.iter().zip(&tags[row.start as usize..]) {
                        let end = self.ends[lane];
                        prefetch(cells.as_ptr().wrapping_add(end as usize + 16));
                        cells[end as usize] = Cell::new(opponent, tag);
                        self.ends[lane] = end + 1;
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn of(&self, lane: usize) -> &[Cell] {
        &self.cells[lane * HAND..self.ends[lane] as usize]
    }

    /// Forgets the first cells of a lane.
    #[inline(always)]
    fn discard(&mut self, lane: usize, count: usize) {
        self.cells.copy_within(lane * HAND + count..self.ends[lane] as usize, lane * HAND);
        self.ends[lane] -= count as u32;
    }
}

impl Dealer {
    /// The memory that it takes for a row.
    pub const ROW_BYTES: usize = size_of::<u64>() + size_of::<Half>();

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
                self.deal(batcher, movers, rows, tags, sink)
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
        self.opponents.extend(self.order.iter().map(|&key| rows[usize::from(key as u16)].opponent));
    }

    #[inline(always)]
    fn deal(
        &mut self,
        batcher: &mut Batcher,
        movers: &[Half],
        rows: &[TaggedRow],
        tags: &[u32],
        sink: &mut impl Counts,
    ) -> Result<()> {
        let sides = Sides { movers, opponents: &self.opponents };
        let hands = self.hands.get_or_insert_with(Hands::new);
        let full = batcher.full_batch();
        let mut places = 0..0;
        for same_king in self.order.chunk_by(|one, next| one >> KING_SHIFT == next >> KING_SHIFT) {
            for round in same_king.chunks(ROUND) {
                places = places.end..places.end + round.len();
                hands.deal(batcher.cpu, rows, tags, &self.order, places.clone());
                for lane in 0..movers.len() {
                    if let Some(batch) = hands.of(lane).get(..full) {
                        batcher.add(sides, lane, batch, sink)?;
                        hands.discard(lane, full);
                    }
                }
            }
            for lane in 0..movers.len() {
                batcher.add(sides, lane, hands.of(lane), sink)?;
                hands.discard(lane, hands.of(lane).len());
            }
            batcher.flush_or_defer(sides, sink)?;
        }
        Ok(())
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
