//! The merge's loop over the tiles of a slice: it gathers and links, and a [`Stage`] then goes
//! through the edges, one child after another.

use std::ops::Range;

use base::error::Result;
use base::runtime::Context;
use base::simd::{Cpu, prefetch};
use chess::Half;
use tiles::{Mover, SumRow, TILE_LANES, Weight};

use super::arrange::Arranged;
use super::edges::Edges;
use super::enemies::Enemies;
use super::gather::Gathering;
use super::input_rows::{Full, InputRows};
use super::load::Weights;
use super::marks::Marks;
use super::quiet_moves::MoveTable;

/// All that the tiles of a slice share.
pub struct Expansion {
    pub dictionary: Vec<Half>,
    pub(super) arranged: Arranged,
    /// The numbers of inputs: first the parents, then the ready opponents, each in their order.
    pub(super) input_lists: Vec<u32>,
    /// For each branch but the first, where its input lists start.
    pub(super) branch_starts: Vec<u32>,
    pub(super) weights: Weights,
    pub(super) table: MoveTable,
    pub(super) edges: Edges,
    pub(super) input_rows_bytes: usize,
}

/// What is done with the edges of a tile, whose inputs have rows of `W`.
pub trait Stage<W: Weight> {
    /// Notes a weight of a column in its input's row. The lane must be in use afterwards.
    fn note(row: &mut W::Row, lane: usize, weight: u128);

    fn begin_tile(&mut self, _movers: &[Mover]) -> Result<()> {
        Ok(())
    }

    /// Takes the tile's edges that come before `limit`.
    fn take(
        &mut self,
        shared: &mut Expansion,
        input_rows: &mut InputRows<W>,
        tile: usize,
        limit: u32,
    ) -> Result<()>;
}

pub struct Expander<'a, W: Weight> {
    cpu: Cpu,
    shared: &'a mut Expansion,
    parents: u32,
    inputs: u32,
    input_rows: InputRows<W>,
    enemies: Enemies,
    /// The inputs that are being linked, as a set and then in order.
    marks: Marks,
    linked: Vec<u32>,
}

impl<'a, W: Weight> Expander<'a, W> {
    pub fn new(cpu: Cpu, shared: &'a mut Expansion) -> Self {
        let parents = shared.table.parents.len();
        let inputs = parents + shared.edges.of_ready.len();
        // A capped row is smaller, but the lists of inputs then count for more.
        let row_bytes = TILE_LANES * size_of::<W>();
        Expander {
            cpu,
            parents: parents as u32,
            inputs: inputs as u32,
            input_rows: InputRows::new(inputs, shared.input_rows_bytes / row_bytes),
            enemies: Enemies::new(),
            marks: Marks::new(inputs),
            linked: Vec::new(),
            shared,
        }
    }

    pub fn run<S: Stage<W>>(
        mut self,
        context: &Context,
        tiles: Range<usize>,
        stage: &mut S,
    ) -> Result<()> {
        for tile in tiles {
            context.check()?;
            let movers = self.shared.arranged.movers_of(tile);
            stage.begin_tile(movers)?;
            self.cpu.scalar(
                #[inline(always)]
                || self.enemies.load(movers),
            );
            if self.gather::<S>(tile, 0..self.inputs).is_ok() {
                self.link(0);
                stage.take(self.shared, &mut self.input_rows, tile, u32::MAX)?;
            } else {
                self.expand_in_windows(context, tile, stage)?;
            }
            self.input_rows.truncate(0);
        }
        Ok(())
    }

    /// For a tile whose rows do not all fit the input rows. Those of its parents stay there, while its
    /// ready opponents take turns.
    #[cold]
    fn expand_in_windows<S: Stage<W>>(
        &mut self,
        context: &Context,
        tile: usize,
        stage: &mut S,
    ) -> Result<()> {
        self.input_rows.truncate(0);
        let capacity = std::mem::replace(&mut self.input_rows.capacity, usize::MAX);
        let mut window = 0..self.parents;
        let mut kept = None;
        while window.start < self.inputs {
            context.check()?;
            let first_row = self.input_rows.rows.len();
            self.gather::<S>(tile, window.clone())
                .unwrap_or_else(|Full| unreachable!("no limit is set"));
            self.link(first_row);
            let next_ready = self.shared.edges.of_ready.get((window.end - self.parents) as usize);
            let limit = next_ready.copied().unwrap_or(u32::MAX);
            stage.take(self.shared, &mut self.input_rows, tile, limit)?;

            let parent_rows = *kept.get_or_insert(self.input_rows.rows.len());
            self.input_rows.truncate(parent_rows);
            let room = capacity.saturating_sub(parent_rows).max(TILE_LANES) as u32;
            window = window.end..self.inputs.min(window.end + room);
        }
        self.input_rows.capacity = capacity;
        Ok(())
    }

    #[inline(never)]
    fn gather<S: Stage<W>>(&mut self, tile: usize, wanted: Range<u32>) -> Result<(), Full> {
        let Expansion { arranged, input_lists, weights, .. } = &*self.shared;
        let columns = arranged.columns_of(tile);
        let input_rows = &mut self.input_rows;
        self.cpu.scalar(
            #[inline(always)]
            || match weights {
                Weights::OneOrMany(weights) => Gathering { columns, input_lists, weights, wanted }
                    .by_squares(input_rows, S::note),
                Weights::Narrow(weights) => Gathering { columns, input_lists, weights, wanted }
                    .by_cells(input_rows, S::note),
                Weights::Wide(weights) => Gathering { columns, input_lists, weights, wanted }
                    .by_cells(input_rows, S::note),
            },
        )
    }

    /// Sets the edges of the input rows's rows, from one on. Inputs are taken in order, since similar
    /// parents have their edges close together.
    #[inline(never)]
    fn link(&mut self, first_row: usize) {
        let Expander { cpu, shared, input_rows, enemies, marks, linked, parents, .. } = self;
        let Expansion { table, edges, .. } = &mut **shared;
        cpu.tuned(
            #[inline(always)]
            || {
                input_rows.inputs[first_row..].iter().for_each(|&input| marks.add_if(input, true));
                linked.clear();
                marks.take(0, usize::MAX, linked);
                for (index, &input) in linked.iter().enumerate() {
                    fetch_for_linking(&linked[index..], input_rows, table, edges);
                    let row = input_rows.place_of(input);
                    let lanes = input_rows.rows[row as usize].lanes_in_use(*cpu);
                    let Some(parent) = table.parents.get(input as usize) else {
                        edges.set(edges.of_ready[(input - *parents) as usize], lanes, row);
                        continue;
                    };
                    enemies.each_legal_quiet_move(
                        parent,
                        table.quiet_moves_of(parent),
                        lanes,
                        #[inline(always)]
                        |edge, lanes| edges.set(edge, lanes, row),
                    );
                }
            },
        );
    }
}

/// Starts fetching what the next few inputs will need.
#[inline(always)]
fn fetch_for_linking<W: Weight>(
    coming: &[u32],
    input_rows: &InputRows<W>,
    table: &MoveTable,
    edges: &Edges,
) {
    let &[_, next, _, soon, _, later, ..] = coming else { return };
    W::Row::prefetch(input_rows.rows.as_ptr().wrapping_add(input_rows.place_of(later) as usize));
    prefetch(table.parents.as_ptr().wrapping_add(later as usize));
    if let Some(parent) = table.parents.get(next as usize) {
        table.quiet_moves_of(parent).iter().for_each(|quiet_move| edges.fetch(quiet_move.target));
    }
    if let Some(parent) = table.parents.get(soon as usize) {
        for line in 0..5 {
            prefetch(table.quiet_moves.as_ptr().wrapping_add(parent.start as usize + 8 * line));
        }
    }
}
