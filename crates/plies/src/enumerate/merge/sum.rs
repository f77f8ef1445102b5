//! Adds up the rows that a tile's edges name, which gives the weights of its distinct positions.

use std::ops::Range;

use base::error::Result;
use base::runtime::Context;
use base::simd::Cpu;
use tiles::{
    AnyVisitor, DenseRow, LaneSet, Mover, RowBuffer, Summable, TileVisitor, Totals, Width,
};

use super::arrange::Tile;
use super::edges::Edge;
use super::expand::{Expander, Expansion, Stage};
use super::input_rows::InputRows;

/// How many edges ahead of their use rows are fetched.
const FETCH_AHEAD: usize = 8;
/// The weights that are handed over at a time.
pub const BUFFER_BYTES: usize = 1 << 15;

/// Hands all positions of a slice to a visitor. Each tile takes the least width that holds its sums.
pub fn sum(
    context: &Context,
    shared: &mut Expansion,
    visitor: &mut dyn AnyVisitor,
) -> Result<Totals> {
    let width_of = |tile: &Tile| tile.width(shared.edges.most_quiet_moves);
    let widths: Vec<Width> = shared.arranged.tiles.iter().map(width_of).collect();
    let mut totals = Totals::default();
    let mut tiles = 0..0;
    for alike in widths.chunk_by(Width::eq) {
        tiles = tiles.end..tiles.end + alike.len();
        let tiles = tiles.clone();
        totals.absorb(&match alike[0] {
            Width::U32 => sum_tiles::<u32>(context, shared, tiles, visitor)?,
            Width::U64 => sum_tiles::<u64>(context, shared, tiles, visitor)?,
            Width::U128 => sum_tiles::<u128>(context, shared, tiles, visitor)?,
        })?;
    }
    Ok(totals)
}

fn sum_tiles<W: Summable>(
    context: &Context,
    shared: &mut Expansion,
    tiles: Range<usize>,
    visitor: &mut dyn AnyVisitor,
) -> Result<Totals> {
    let mut summing = Summing {
        cpu: context.cpu,
        visitor,
        terms: Vec::new(),
        buffer: RowBuffer::<W>::new(BUFFER_BYTES),
        totals: Totals::default(),
    };
    Expander::new(context.cpu, shared).run(context, tiles, &mut summing)?;
    Ok(summing.totals)
}

struct Summing<'a, W> {
    cpu: Cpu,
    visitor: &'a mut dyn AnyVisitor,
    /// The edges that are being summed.
    terms: Vec<Edge>,
    buffer: RowBuffer<W>,
    totals: Totals,
}

impl<W: Summable> Stage<W> for Summing<'_, W> {
    #[inline(always)]
    fn note(cpu: Cpu, row: &mut DenseRow<W>, lanes: LaneSet, weight: u128) {
        W::add_to_each(cpu, row, lanes, W::truncate(weight));
    }

    fn begin_tile(&mut self, movers: &[Mover]) -> Result<()> {
        self.visitor.tile(movers)
    }

    fn take(
        &mut self,
        shared: &mut Expansion,
        input_rows: &mut InputRows<W>,
        _: usize,
        limit: u32,
    ) -> Result<()> {
        let mut next = Some(0);
        while let Some(start) = next {
            next = self.cpu.scalar(
                #[inline(always)]
                || shared.edges.take(start, limit, &mut self.terms),
            );
            // The last opponent may have more edges to come.
            let last = self.terms.last().filter(|_| next.is_some()).map(|edge| edge.opponent);
            let whole = self.terms.partition_point(|edge| Some(edge.opponent) != last);
            let mut done = 0;
            while done < whole {
                done += fill_buffer(
                    self.cpu,
                    &self.terms[done..whole],
                    &input_rows.rows,
                    &mut self.buffer,
                );
                if self.buffer.is_full() {
                    self.hand_over(shared)?;
                }
            }
            self.terms.drain(..whole);
        }
        self.hand_over(shared)
    }
}

impl<W: Summable> Summing<'_, W> {
    fn hand_over(&mut self, shared: &Expansion) -> Result<()> {
        self.buffer.drain(&shared.dictionary, shared.dictionary_id, |rows| {
            self.totals.absorb(&rows.totals(self.cpu)?)?;
            self.visitor.rows(rows)
        })
    }
}

/// Adds up terms until the buffer is full, and returns how many it has used.
#[inline(never)]
fn fill_buffer<W: Summable>(
    cpu: Cpu,
    terms: &[Edge],
    rows: &[DenseRow<W>],
    buffer: &mut RowBuffer<W>,
) -> usize {
    let mut at = 0;
    cpu.tuned(
        #[inline(always)]
        || {
            while at < terms.len() && !buffer.is_full() {
                let opponent = terms[at].opponent;
                let of_opponent = std::iter::from_fn(
                    #[inline(always)]
                    || {
                        let edge = terms.get(at).filter(|edge| edge.opponent == opponent)?;
                        if let Some(later) = terms.get(at + FETCH_AHEAD) {
                            DenseRow::prefetch(rows.as_ptr().wrapping_add(later.row as usize));
                        }
                        at += 1;
                        Some((edge.lanes, &rows[edge.row as usize]))
                    },
                );
                buffer.push_with(
                    opponent,
                    #[inline(always)]
                    |packed| W::add_up(cpu, of_opponent, packed),
                );
            }
        },
    );
    at
}
