//! The merge's loop over the tiles of a slice: it gathers and links, and a [`Stage`] then goes
//! through the edges, one child after another.

use std::ops::Range;

use base::error::Result;
use base::runtime::Context;
use base::simd::{Cpu, prefetch};
use chess::Half;
use tiles::{DenseRow, DictionaryId, LaneSet, Mover, Summable, TILE_LANES, Weight};

use super::arrange::Arranged;
use super::edges::Edges;
use super::enemies::Enemies;
use super::input_rows::{Full, InputRows};
use super::load::{Pattern, Weights};
use super::marks::Marks;
use super::quiet_moves::MoveTable;

/// All that the tiles of a slice share.
pub struct Expansion {
    pub dictionary: Vec<Half>,
    pub dictionary_id: DictionaryId,
    pub(super) arranged: Arranged,
    /// The numbers of inputs: first the parents, then the ready opponents, each in their order.
    /// In a ply without weights, every opponent has such a number, and there are no edges.
    pub(super) input_lists: Vec<u32>,
    /// For each branch but the first, where its input lists start.
    pub(super) branch_starts: Vec<u32>,
    pub(super) weights: Weights,
    pub(super) table: MoveTable,
    pub(super) edges: Edges,
    pub(super) input_rows_bytes: usize,
}

/// What is done with the edges of a tile, whose inputs have rows of `W`.
pub trait Stage<W: Summable> {
    /// Notes a weight of some columns in their input's row. The lanes must be in use afterwards.
    fn note(cpu: Cpu, row: &mut DenseRow<W>, lanes: LaneSet, weight: u128);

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

pub struct Expander<'a, W: Summable> {
    cpu: Cpu,
    shared: &'a mut Expansion,
    parents: u32,
    inputs: u32,
    input_rows: InputRows<W>,
    enemies: Enemies<LaneSet>,
    /// The inputs that are being linked, as a set and then in order.
    marks: Marks,
    linked: Vec<u32>,
}

impl<'a, W: Summable> Expander<'a, W> {
    pub fn new(cpu: Cpu, shared: &'a mut Expansion) -> Self {
        let parents = shared.table.parents.len();
        let inputs = parents + shared.edges.of_ready.len();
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
            let movers = self.shared.arranged.movers_of(tile..tile + 1);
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
        let shared = &*self.shared;
        let input_rows = &mut self.input_rows;
        let cpu = self.cpu;
        match &shared.weights {
            Weights::Narrow(weights) => cpu.tuned(
                #[inline(always)]
                || gather::<W, S>(cpu, shared, weights, tile, wanted, input_rows),
            ),
            Weights::Wide(weights) => {
                gather::<W, S>(cpu, shared, weights, tile, wanted, input_rows)
            }
        }
    }

    /// Sets the edges of the input rows, from one on. Inputs are taken in order, since similar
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
                    if let Some(later) = table.fetch_coming(&linked[index..], |it| edges.fetch(it))
                    {
                        let place = input_rows.place_of(later) as usize;
                        DenseRow::prefetch(input_rows.rows.as_ptr().wrapping_add(place));
                    }
                    let row = input_rows.place_of(input);
                    let lanes = W::lanes_in_use(*cpu, &input_rows.rows[row as usize]);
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

/// Makes a row for each of the `wanted` inputs that meets a tile.
#[inline(always)]
fn gather<W: Summable, S: Stage<W>>(
    cpu: Cpu,
    shared: &Expansion,
    weights: &[impl Weight],
    tile: usize,
    wanted: Range<u32>,
    input_rows: &mut InputRows<W>,
) -> Result<(), Full> {
    let fetch = |pattern: &Pattern| {
        prefetch(weights.as_ptr().wrapping_add(pattern.weights as usize));
        prefetch(shared.input_lists.as_ptr().wrapping_add(pattern.input_list as usize));
    };
    shared.arranged.rectangles.each_of(
        tile,
        fetch,
        #[inline(always)]
        |movers, pattern| {
            let inputs = &shared.input_lists[pattern.input_list as usize..];
            for (lane, &weight) in pattern.lanes.iter().zip(&weights[pattern.weights as usize..]) {
                if wanted.contains(&inputs[lane]) {
                    S::note(cpu, input_rows.row_of(inputs[lane])?, movers, weight.into());
                }
            }
            Ok(())
        },
    )
}
