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

use std::convert::Infallible;
use std::ops::Range;

use base::error::Result;
use base::runtime::Context;
use base::simd::{Cpu, prefetch};
use tiles::{
    AnyVisitor, BitVisitor, LaneSet, Lanes, MANY, RowBuffer, TILE_LANES, TileVisitor, Totals,
    WideLanes,
};

use super::enemies::Enemies;
use super::expand::Expansion;
use super::load::Pattern;
use super::marks::Marks;
use super::sum::BUFFER_BYTES;

/// The memory for a parent or an opponent: its row, and its place in a list.
pub const BYTES_PER_ROW: usize = size_of::<BitRow>() + size_of::<u32>();
const BIT_BATCH: usize = 256;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct BitRow {
    reached: WideLanes,
    again: WideLanes,
}

impl BitRow {
    const EMPTY: BitRow = BitRow { reached: WideLanes::NONE, again: WideLanes::NONE };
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
        rows: vec![BitRow::EMPTY; count],
        parents: parents as u32,
        marks: Marks::new(count),
        in_use: Vec::new(),
        enemies: Enemies::new(),
    };
    let mut buffer = RowBuffer::new(BUFFER_BYTES);
    let mut totals = Totals::default();
    let tile_count = shared.arranged.tiles.len();
    for first in (0..tile_count).step_by(WideLanes::TILES) {
        context.check()?;
        let tiles = first..tile_count.min(first + WideLanes::TILES);
        rows.gather(tiles.clone());
        rows.make_moves(tiles.clone());
        if let Some(visitor) = &mut visitor {
            for tile in tiles {
                rows.hand_over(tile, &mut buffer, &mut **visitor)?;
            }
        }
        totals.absorb(&rows.count_and_clear())?;
    }
    Ok(totals)
}

impl BitRows<'_> {
    #[inline(never)]
    fn gather(&mut self, tiles: Range<usize>) {
        let Expansion { arranged, input_lists, .. } = self.shared;
        let rows = &mut self.rows[..];
        let fetch = |pattern: &Pattern| {
            prefetch(input_lists.as_ptr().wrapping_add(pattern.input_list as usize));
        };
        self.cpu.scalar(
            #[inline(always)]
            || {
                for tile in tiles {
                    let part = tile % WideLanes::TILES;
                    let Ok(()) = arranged.each_rectangle::<Infallible>(
                        tile,
                        fetch,
                        #[inline(always)]
                        |movers, pattern| {
                            let inputs = &input_lists[pattern.input_list as usize..];
                            let again = LaneSet::ALL.when(pattern.weights != 1);
                            for input in pattern.lanes.iter().map(|lane| inputs[lane]) {
                                let row = &mut rows[input as usize];
                                row.again.0[part] |= movers & (again | row.reached.0[part]);
                                row.reached.0[part] |= movers;
                                self.marks.add_if(input, true);
                            }
                            Ok(())
                        },
                    );
                }
            },
        );
    }

    /// Leaves the opponents that are reached in `in_use`.
    #[inline(never)]
    fn make_moves(&mut self, tiles: Range<usize>) {
        let BitRows { cpu, shared, rows, parents, marks, in_use, enemies } = self;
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
                            let row = &mut rows[(*parents + target) as usize];
                            row.again |= lanes & (own.again | row.reached);
                            row.reached |= lanes;
                            marks.add_if(*parents + target, true);
                        },
                    );
                }
                in_use.clear();
                marks.take(0, usize::MAX, in_use);
            },
        );
    }

    #[inline(never)]
    fn hand_over(
        &self,
        tile: usize,
        buffer: &mut RowBuffer<u8>,
        visitor: &mut dyn AnyVisitor,
    ) -> Result<()> {
        let Expansion { arranged, dictionary, dictionary_id, .. } = self.shared;
        let part = tile % WideLanes::TILES;
        visitor.tile(arranged.movers_of(tile..tile + 1))?;
        if let Some(visitor) = visitor.any_bit_visitor() {
            self.hand_over_bits(part, visitor);
            return Ok(());
        }
        let mut numbers = self.in_use.iter();
        while numbers.len() > 0 {
            self.cpu.scalar(
                #[inline(always)]
                || {
                    while !buffer.is_full()
                        && let Some(&number) = numbers.next()
                    {
                        let row = &self.rows[number as usize];
                        let (reached, again) = (row.reached.0[part], row.again.0[part]);
                        buffer.push_with(number - self.parents, |weights| {
                            *weights = [MANY; TILE_LANES];
                            for lane in (reached & !again).iter() {
                                weights[reached.place_of(lane)] = 1;
                            }
                            reached
                        });
                    }
                },
            );
            buffer.drain(dictionary, *dictionary_id, |rows| visitor.rows(rows))?;
        }
        Ok(())
    }

    fn hand_over_bits(&self, part: usize, visitor: &mut dyn BitVisitor) {
        let mut batch = [(0, LaneSet::NONE, LaneSet::NONE); BIT_BATCH];
        for numbers in self.in_use.chunks(BIT_BATCH) {
            let mut len = 0;
            for &number in numbers {
                let BitRow { reached, again } = &self.rows[number as usize];
                // An empty row is overwritten by the next, which takes no branch.
                batch[len % BIT_BATCH] = (number - self.parents, reached.0[part], again.0[part]);
                len += usize::from(reached.0[part].any());
            }
            visitor.bit_rows(&batch[..len]);
        }
    }

    #[inline(never)]
    fn count_and_clear(&mut self) -> Totals {
        self.cpu.scalar(
            #[inline(always)]
            || {
                let mut unique = 0;
                let mut again = 0;
                for &number in &self.in_use {
                    let row = std::mem::replace(&mut self.rows[number as usize], BitRow::EMPTY);
                    unique += row.reached.count() as u64;
                    again += row.again.count() as u64;
                }
                Totals::without_weights(unique, unique - again)
            },
        )
    }
}
