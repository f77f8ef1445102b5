//! Follows a slice's records to the positions that they lead to, one tile at a time.
//!
//! *Gathering* transposes a tile's records into a row for each source. *Linking* gives each
//! source's edges the lanes in which they are legal. A [`Stage`] then goes through those edges,
//! member by member.

use std::ops::Range;

use base::error::Result;
use base::runtime::Context;
use base::simd::{Cpu, prefetch};
use chess::Half;
use tiles::{Group, SumRow, TILE_LANES, Weight};

use super::arrange::Arranged;
use super::edges::Edges;
use super::enemies::Enemies;
use super::gather::Gathering;
use super::load::Weights;
use super::marks::Marks;
use super::pool::{Full, Pool};
use super::steps::StepTable;

/// All that the tiles of a slice share.
pub struct Expansion {
    pub dictionary: Vec<Half>,
    pub(super) arranged: Arranged,
    /// The numbers of sources: first the movers, then the ready members, each in their order.
    pub(super) rosters: Vec<u32>,
    /// For each layer but the first, where its rosters start.
    pub(super) layer_starts: Vec<u32>,
    pub(super) weights: Weights,
    pub(super) table: StepTable,
    pub(super) edges: Edges,
    pub(super) pool_bytes: usize,
}

/// What is done with the edges of a tile, whose sources have rows of `W`.
pub trait Stage<W: Weight> {
    /// Notes a weight of a record in its source's row. The lane must be in use afterwards.
    fn note(row: &mut W::Row, lane: usize, weight: u128);

    fn begin_tile(&mut self, _groups: &[Group]) -> Result<()> {
        Ok(())
    }

    /// Takes the tile's edges that come before `limit`.
    fn take(
        &mut self,
        shared: &mut Expansion,
        pool: &mut Pool<W>,
        tile: usize,
        limit: u32,
    ) -> Result<()>;
}

pub struct Expander<'a, W: Weight> {
    cpu: Cpu,
    shared: &'a mut Expansion,
    movers: u32,
    sources: u32,
    pool: Pool<W>,
    enemies: Enemies,
    /// The sources that are being linked, as a set and then in order.
    marks: Marks,
    linked: Vec<u32>,
}

impl<'a, W: Weight> Expander<'a, W> {
    pub fn new(cpu: Cpu, shared: &'a mut Expansion) -> Self {
        let movers = shared.table.movers.len();
        let sources = movers + shared.edges.of_ready.len();
        // A capped row is smaller, but the lists of sources then count for more.
        let row_bytes = TILE_LANES * size_of::<W>();
        Expander {
            cpu,
            movers: movers as u32,
            sources: sources as u32,
            pool: Pool::new(sources, shared.pool_bytes / row_bytes),
            enemies: Enemies::new(),
            marks: Marks::new(sources),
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
            let groups = self.shared.arranged.groups_of(tile);
            stage.begin_tile(groups)?;
            self.cpu.scalar(
                #[inline(always)]
                || self.enemies.load(groups),
            );
            if self.gather::<S>(tile, 0..self.sources).is_ok() {
                self.link(0);
                stage.take(self.shared, &mut self.pool, tile, u32::MAX)?;
            } else {
                self.expand_in_windows(context, tile, stage)?;
            }
            self.pool.truncate(0);
        }
        Ok(())
    }

    /// For a tile whose rows do not all fit the pool. Those of its movers stay there, while its
    /// ready members take turns.
    #[cold]
    fn expand_in_windows<S: Stage<W>>(
        &mut self,
        context: &Context,
        tile: usize,
        stage: &mut S,
    ) -> Result<()> {
        self.pool.truncate(0);
        let capacity = std::mem::replace(&mut self.pool.capacity, usize::MAX);
        let mut window = 0..self.movers;
        let mut kept = None;
        while window.start < self.sources {
            context.check()?;
            let first_row = self.pool.rows.len();
            self.gather::<S>(tile, window.clone())
                .unwrap_or_else(|Full| unreachable!("no limit is set"));
            self.link(first_row);
            let next_ready = self.shared.edges.of_ready.get((window.end - self.movers) as usize);
            let limit = next_ready.copied().unwrap_or(u32::MAX);
            stage.take(self.shared, &mut self.pool, tile, limit)?;

            let mover_rows = *kept.get_or_insert(self.pool.rows.len());
            self.pool.truncate(mover_rows);
            let room = capacity.saturating_sub(mover_rows).max(TILE_LANES) as u32;
            window = window.end..self.sources.min(window.end + room);
        }
        self.pool.capacity = capacity;
        Ok(())
    }

    #[inline(never)]
    fn gather<S: Stage<W>>(&mut self, tile: usize, wanted: Range<u32>) -> Result<(), Full> {
        let Expansion { arranged, rosters, weights, .. } = &*self.shared;
        let records = arranged.records_of(tile);
        let pool = &mut self.pool;
        self.cpu.scalar(
            #[inline(always)]
            || match weights {
                Weights::Capped(weights) => {
                    Gathering { records, rosters, weights, wanted }.by_squares(pool, S::note)
                }
                Weights::Narrow(weights) => {
                    Gathering { records, rosters, weights, wanted }.by_cells(pool, S::note)
                }
                Weights::Wide(weights) => {
                    Gathering { records, rosters, weights, wanted }.by_cells(pool, S::note)
                }
            },
        )
    }

    /// Sets the edges of the pool's rows, from one on. Sources are taken in order, since similar
    /// movers have their edges close together.
    #[inline(never)]
    fn link(&mut self, first_row: usize) {
        let Expander { cpu, shared, pool, enemies, marks, linked, movers, .. } = self;
        let Expansion { table, edges, .. } = &mut **shared;
        cpu.tuned(
            #[inline(always)]
            || {
                pool.sources[first_row..].iter().for_each(|&source| marks.add_if(source, true));
                linked.clear();
                marks.take(0, usize::MAX, linked);
                for (index, &source) in linked.iter().enumerate() {
                    fetch_for_linking(&linked[index..], pool, table, edges);
                    let row = pool.place_of(source);
                    let lanes = pool.rows[row as usize].lanes_in_use(*cpu);
                    let Some(mover) = table.movers.get(source as usize) else {
                        edges.set(edges.of_ready[(source - *movers) as usize], lanes, row);
                        continue;
                    };
                    enemies.each_legal_step(
                        mover,
                        table.steps_of(mover),
                        lanes,
                        #[inline(always)]
                        |edge, lanes| edges.set(edge, lanes, row),
                    );
                }
            },
        );
    }
}

/// Starts fetching what the next few sources will need.
#[inline(always)]
fn fetch_for_linking<W: Weight>(coming: &[u32], pool: &Pool<W>, table: &StepTable, edges: &Edges) {
    let &[_, next, _, soon, _, later, ..] = coming else { return };
    W::Row::prefetch(pool.rows.as_ptr().wrapping_add(pool.place_of(later) as usize));
    prefetch(table.movers.as_ptr().wrapping_add(later as usize));
    if let Some(mover) = table.movers.get(next as usize) {
        table.steps_of(mover).iter().for_each(|step| edges.fetch(step.target));
    }
    if let Some(mover) = table.movers.get(soon as usize) {
        for line in 0..5 {
            prefetch(table.steps.as_ptr().wrapping_add(mover.start as usize + 8 * line));
        }
    }
}
