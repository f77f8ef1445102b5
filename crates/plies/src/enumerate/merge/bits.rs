//! The merge's loop for a ply without weights.
//!
//! A position is then two bits, "reached" and "reached again", so the row of several tiles is one
//! cache line. Every parent and every opponent has such a row at a fixed place, and a move is added
//! straight to the row of its child. That needs no edges.
//!
//! ```text
//! for each few tiles:
//!     add their rectangles to the rows of their inputs
//!     for each parent that they meet, and each of its quiet moves:
//!         add the parent's row to the child's, in the lanes where the move is legal
//!     count the rows of the children, and clear them
//! ```

use std::mem::take;
use std::ops::Range;

use base::error::Result;
use base::runtime::Context;
use base::simd::{Cpu, prefetch};
use tiles::{
    AnyVisitor, BitVisitor, LaneSet, Lanes, MANY, RowBits, RowBuffer, TILE_LANES, TileVisitor,
    Totals, WideLanes,
};

use super::enemies::Enemies;
use super::expand::Expansion;
use super::marks::Marks;
use super::sum::BUFFER_BYTES;

/// The memory for a parent or an opponent: its row, its place in a list, and the tiles that it meets.
pub const BYTES_PER_ROW: usize = size_of::<BitRow>() + size_of::<u32>() + size_of::<u8>();
const BIT_BATCH: usize = 512;
const SHARED_BATCH: usize = BIT_BATCH / WideLanes::TILES;
const GATHER_BATCH: usize = 32;
const FETCH_AHEAD: usize = 32;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct BitRow {
    reached: WideLanes,
    again: WideLanes,
}

impl BitRow {
    const EMPTY: BitRow = BitRow { reached: WideLanes::NONE, again: WideLanes::NONE };

    /// Adds a way to each of some lanes, or more than one in those of `again`.
    #[inline(always)]
    fn add(&mut self, lanes: WideLanes, again: WideLanes) {
        self.again |= lanes & (again | self.reached);
        self.reached |= lanes;
    }
}

struct BitRows<'a> {
    cpu: Cpu,
    shared: &'a Expansion,
    /// Those of the parents, and then those of the opponents.
    rows: Vec<BitRow>,
    parents: u32,
    /// The rows that are in use, as a set and then in order.
    marks: Marks,
    in_use: Vec<u32>,
    /// For each of those, a bit for each of the tiles in which it has any position.
    tiles_met: Vec<u8>,
    enemies: Enemies<WideLanes>,
}

/// Counts all positions of a slice, and hands them to the visitor if there is one.
pub fn merge(
    context: &Context,
    shared: &Expansion,
    mut visitor: Option<&mut dyn AnyVisitor>,
) -> Result<Totals> {
    let parents = shared.table.parents.len();
    let count = parents + shared.dictionary.len();
    let mut rows = BitRows {
        cpu: context.cpu,
        shared,
        rows: vec![BitRow::EMPTY; count.max(1)],
        parents: parents as u32,
        marks: Marks::new(count),
        in_use: Vec::new(),
        tiles_met: Vec::new(),
        enemies: Enemies::new(),
    };
    let mut buffer = RowBuffer::new(BUFFER_BYTES);
    let mut totals = Totals::default();
    let tile_count = shared.arranged.tiles.len();
    for first in (0..tile_count).step_by(WideLanes::TILES) {
        context.check()?;
        let tiles = first..tile_count.min(first + WideLanes::TILES);
        rows.gather(first);
        rows.make_moves(tiles.clone());
        let Some(visitor) = &mut visitor else {
            totals.absorb(&rows.count_and_clear())?;
            continue;
        };
        if let Some(visitor) = visitor.any_bit_visitor() {
            totals.absorb(&rows.hand_over_together(tiles, visitor)?)?;
            continue;
        }
        totals.absorb(&rows.count_and_note_tiles())?;
        for tile in tiles {
            rows.hand_over(tile, &mut buffer, &mut **visitor)?;
        }
    }
    Ok(totals)
}

impl BitRows<'_> {
    /// A batch of rectangles goes through one loop after another, and each fetches what the next reads.
    #[inline(never)]
    fn gather(&mut self, first_tile: usize) {
        let Expansion { arranged, input_lists, .. } = self.shared;
        let patterns = &arranged.rectangles.patterns[..];
        let mut rectangles = arranged.rectangles.side_by_side(first_tile);
        let rows = &mut self.rows[..];
        let mut batch = [BitRow::EMPTY; GATHER_BATCH];
        let mut numbers = [0; GATHER_BATCH];
        // For each lane of each pattern: its input, and its rectangle's place in the batch.
        let mut additions = [(0, 0); GATHER_BATCH * TILE_LANES];
        self.cpu.scalar(
            #[inline(always)]
            || loop {
                let mut len = 0;
                for (movers, number) in rectangles.by_ref().take(GATHER_BATCH) {
                    prefetch(patterns.as_ptr().wrapping_add(number as usize));
                    batch[len].reached = movers;
                    numbers[len] = number as usize;
                    len += 1;
                }
                for (bits, &number) in batch.iter_mut().zip(&numbers[..len]) {
                    bits.again =
                        if patterns[number].weights == 1 { WideLanes::NONE } else { bits.reached };
                    patterns[number].fetch_inputs(input_lists);
                }
                let mut count = 0;
                for (place, &number) in (0u32..).zip(&numbers[..len]) {
                    let inputs = &input_lists[patterns[number].input_list as usize..];
                    for input in patterns[number].lanes.iter().map(|lane| inputs[lane]) {
                        prefetch(rows.as_ptr().wrapping_add(input as usize));
                        additions[count % additions.len()] = (input, place);
                        count += 1;
                    }
                }
                for &(input, place) in &additions[..count] {
                    let bits = &batch[place as usize % GATHER_BATCH];
                    rows[input as usize].add(bits.reached, bits.again);
                    self.marks.add_if(input, true);
                }
                if len < GATHER_BATCH {
                    return;
                }
            },
        );
    }

    /// Leaves the opponents that are reached in `in_use`.
    #[inline(never)]
    fn make_moves(&mut self, tiles: Range<usize>) {
        let BitRows { cpu, shared, rows, parents, marks, in_use, enemies, .. } = self;
        let table = &shared.table;
        let rows = &mut rows[..];
        cpu.scalar(
            #[inline(always)]
            || {
                enemies.load(shared.arranged.movers_of(tiles));
                in_use.clear();
                marks.take_below(*parents, in_use);
                for (index, &number) in in_use.iter().enumerate() {
                    let children = rows.as_ptr().wrapping_add(*parents as usize);
                    if let Some(later) = table.fetch_coming(&in_use[index..], |target| {
                        prefetch(children.wrapping_add(target as usize));
                    }) {
                        prefetch(rows.as_ptr().wrapping_add(later as usize));
                    }
                    let parent = &table.parents[number as usize];
                    let own = std::mem::replace(&mut rows[number as usize], BitRow::EMPTY);
                    enemies.each_legal_quiet_move(
                        parent,
                        table.quiet_moves_of(parent),
                        own.reached,
                        #[inline(always)]
                        |target, lanes| {
                            rows[(*parents + target) as usize].add(lanes, own.again);
                            marks.add_if(*parents + target, true);
                        },
                    );
                }
                in_use.clear();
                marks.take(0, usize::MAX, in_use);
            },
        );
    }

    /// Counts some of the rows in use, and visits each with its opponent's rank.
    #[inline(always)]
    fn count(&mut self, places: Range<usize>, mut visit: impl FnMut(u32, &mut BitRow)) -> Totals {
        let BitRows { cpu, rows, parents, in_use, .. } = self;
        cpu.scalar(
            #[inline(always)]
            || {
                let mut unique = 0;
                let mut again = 0;
                for place in places {
                    if let Some(&later) = in_use.get(place + FETCH_AHEAD) {
                        prefetch(rows.as_ptr().wrapping_add(later as usize));
                    }
                    let row = &mut rows[in_use[place] as usize];
                    unique += row.reached.count() as u64;
                    again += row.again.count() as u64;
                    visit(in_use[place] - *parents, row);
                }
                Totals::without_weights(unique, unique - again)
            },
        )
    }

    #[inline(never)]
    fn count_and_clear(&mut self) -> Totals {
        self.count(0..self.in_use.len(), |_, row| *row = BitRow::EMPTY)
    }

    /// The rows are too many for the cache, and most are in one tile only. So it notes which.
    #[inline(never)]
    fn count_and_note_tiles(&mut self) -> Totals {
        let mut tiles_met = take(&mut self.tiles_met);
        tiles_met.clear();
        let totals = self.count(0..self.in_use.len(), |_, row| tiles_met.push(row.reached.tiles()));
        self.tiles_met = tiles_met;
        totals
    }

    /// Counts, hands over and clears the rows of all the tiles, while it has each in the cache.
    #[inline(never)]
    fn hand_over_together(
        &mut self,
        tiles: Range<usize>,
        visitor: &mut dyn BitVisitor,
    ) -> Result<Totals> {
        for (part, tile) in tiles.enumerate() {
            visitor.bit_tile(part, self.shared.arranged.movers_of(tile..tile + 1))?;
        }
        let mut totals = Totals::default();
        let mut batches = [[(0, LaneSet::NONE, LaneSet::NONE); SHARED_BATCH]; WideLanes::TILES];
        for first in (0..self.in_use.len()).step_by(SHARED_BATCH) {
            let mut lens = [0; WideLanes::TILES];
            totals.absorb(&self.count(
                first..self.in_use.len().min(first + SHARED_BATCH),
                #[inline(always)]
                |rank, row| {
                    let BitRow { reached, again } = std::mem::replace(row, BitRow::EMPTY);
                    for (part, len) in lens.iter_mut().enumerate() {
                        // As in `take`, a row that is not in the tile is overwritten.
                        batches[part][*len % SHARED_BATCH] = (rank, reached.0[part], again.0[part]);
                        *len += usize::from(reached.0[part].any());
                    }
                },
            ))?;
            for (part, len) in lens.into_iter().enumerate() {
                visitor.bit_rows(part, &batches[part][..len]);
            }
        }
        Ok(totals)
    }

    /// Hands over the rows of one tile, and clears them.
    #[inline(never)]
    fn hand_over(
        &mut self,
        tile: usize,
        buffer: &mut RowBuffer<u8>,
        visitor: &mut dyn AnyVisitor,
    ) -> Result<()> {
        let Expansion { arranged, dictionary, dictionary_id, .. } = self.shared;
        visitor.tile(arranged.movers_of(tile..tile + 1))?;
        let mut room = [(0, LaneSet::NONE, LaneSet::NONE); BIT_BATCH];
        for first in (0..self.in_use.len()).step_by(BIT_BATCH) {
            let batch = self.take(first, tile % WideLanes::TILES, &mut room);
            let mut batch = batch.iter();
            while batch.len() > 0 {
                self.cpu.scalar(
                    #[inline(always)]
                    || spell_out(&mut batch, buffer),
                );
                if buffer.is_full() {
                    buffer.drain(dictionary, *dictionary_id, |rows| visitor.rows(rows))?;
                }
            }
        }
        buffer.drain(dictionary, *dictionary_id, |rows| visitor.rows(rows))
    }

    /// Takes one tile's part out of a batch of the rows in use.
    #[inline(always)]
    fn take<'r>(
        &mut self,
        first: usize,
        part: usize,
        room: &'r mut [RowBits; BIT_BATCH],
    ) -> &'r [RowBits] {
        let mut len = 0;
        let rows = self.in_use[first..].iter().zip(&self.tiles_met[first..]).take(BIT_BATCH);
        for (&number, &tiles_met) in rows {
            // A row that is not in the tile is overwritten by the next, which takes no branch.
            room[len % BIT_BATCH].0 = number;
            len += usize::from(tiles_met >> part & 1);
        }
        for bits in &mut room[..len] {
            let BitRow { reached, again } = &mut self.rows[bits.0 as usize];
            *bits = (bits.0 - self.parents, take(&mut reached.0[part]), take(&mut again.0[part]));
        }
        &room[..len]
    }
}

/// Gives rows their weights, until the buffer is full.
#[inline(always)]
fn spell_out<'r>(rows: &mut impl Iterator<Item = &'r RowBits>, buffer: &mut RowBuffer<u8>) {
    while !buffer.is_full()
        && let Some(&(rank, reached, again)) = rows.next()
    {
        buffer.push_with(rank, |weights| {
            *weights = [MANY; TILE_LANES];
            for lane in (reached & !again).iter() {
                weights[reached.place_of(lane)] = 1;
            }
            reached
        });
    }
}
