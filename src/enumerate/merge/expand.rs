//! Turns records into distinct positions, one tile at a time.
//!
//! A tile takes three stages. *Gathering* transposes its records into a row for each source.
//! *Linking* gives each source's edges the lanes in which they are legal. *Summing* goes through
//! the edges member by member, and adds up the rows that they name.

use std::ops::Range;

use super::arrange::{Arranged, Tile};
use super::edges::{Edge, Edges};
use super::enemies::Enemies;
use super::load::Weights;
use super::marks::Marks;
use super::pool::{Full, Pool};
use super::steps::StepTable;
use crate::block::{DenseRow, RowBuffer, TILE_LANES, TileVisitor, Totals, Weight, Width};
use crate::chess::Half;
use crate::error::Result;
use crate::runtime::Context;
use crate::simd::{Cpu, prefetch};

/// How many edges, or movers, ahead of their use rows are fetched.
const FETCH_AHEAD: usize = 8;
/// The weights that are handed over at a time.
const BUFFER_BYTES: usize = 1 << 15;

/// All that the tiles of a slice share.
pub struct Expansion {
    pub dictionary: Vec<Half>,
    pub(super) arranged: Arranged,
    /// The numbers of sources: first the movers, then the ready members, each in their order.
    pub(super) rosters: Vec<u32>,
    pub(super) weights: Weights,
    pub(super) table: StepTable,
    pub(super) edges: Edges,
    pub(super) pool_bytes: usize,
}

impl Expansion {
    pub fn run(&mut self, context: &Context, visitor: &mut impl TileVisitor) -> Result<Totals> {
        let width_of = |tile: &Tile| tile.width(self.edges.most_steps);
        let widths: Vec<Width> = self.arranged.tiles.iter().map(width_of).collect();
        let mut totals = Totals::default();
        let mut tiles = 0..0;
        for alike in widths.chunk_by(Width::eq) {
            tiles = tiles.end..tiles.end + alike.len();
            let tiles = tiles.clone();
            totals.absorb(&match alike[0] {
                Width::U32 => {
                    Expander::<u32>::new(context.cpu, self).run(context, tiles, visitor)?
                }
                Width::U64 => {
                    Expander::<u64>::new(context.cpu, self).run(context, tiles, visitor)?
                }
                Width::U128 => {
                    Expander::<u128>::new(context.cpu, self).run(context, tiles, visitor)?
                }
            })?;
        }
        Ok(totals)
    }
}

/// Expands the tiles whose sums fit `W`.
struct Expander<'a, W> {
    cpu: Cpu,
    shared: &'a mut Expansion,
    movers: u32,
    sources: u32,
    pool: Pool<W>,
    enemies: Enemies,
    /// The sources that are being linked, as a set and then in order.
    marks: Marks,
    linked: Vec<u32>,
    /// The edges that are being summed.
    terms: Vec<Edge>,
    buffer: RowBuffer<W>,
    totals: Totals,
}

impl<'a, W: Weight> Expander<'a, W> {
    fn new(cpu: Cpu, shared: &'a mut Expansion) -> Self {
        let movers = shared.table.movers.len();
        let sources = movers + shared.edges.of_ready.len();
        Expander {
            cpu,
            movers: movers as u32,
            sources: sources as u32,
            pool: Pool::new(sources, shared.pool_bytes / size_of::<DenseRow<W>>()),
            enemies: Enemies::new(),
            marks: Marks::new(sources),
            linked: Vec::new(),
            terms: Vec::new(),
            buffer: RowBuffer::new(BUFFER_BYTES),
            totals: Totals::default(),
            shared,
        }
    }

    fn run(
        mut self,
        context: &Context,
        tiles: Range<usize>,
        visitor: &mut impl TileVisitor,
    ) -> Result<Totals> {
        for tile in tiles {
            context.check()?;
            let groups = &self.shared.arranged.groups[tile * TILE_LANES..];
            let groups = &groups[..groups.len().min(TILE_LANES)];
            visitor.tile(groups)?;
            self.cpu.scalar(
                #[inline(always)]
                || self.enemies.load(groups),
            );
            if self.gather(tile, 0..self.sources).is_ok() {
                self.link(0);
                self.sum(u32::MAX, visitor)?;
            } else {
                self.expand_in_windows(context, tile, visitor)?;
            }
            self.hand_over(visitor)?;
            self.pool.truncate(0);
        }
        Ok(self.totals)
    }

    /// For a tile whose rows do not all fit the pool. Those of its movers stay there, while its
    /// ready members take turns.
    #[cold]
    fn expand_in_windows(
        &mut self,
        context: &Context,
        tile: usize,
        visitor: &mut impl TileVisitor,
    ) -> Result<()> {
        self.pool.truncate(0);
        let capacity = std::mem::replace(&mut self.pool.capacity, usize::MAX);
        let mut window = 0..self.movers;
        let mut kept = None;
        while window.start < self.sources {
            context.check()?;
            let first_row = self.pool.rows.len();
            self.gather(tile, window.clone())
                .unwrap_or_else(|Full| unreachable!("no limit is set"));
            self.link(first_row);
            let next_ready = self.shared.edges.of_ready.get((window.end - self.movers) as usize);
            self.sum(next_ready.copied().unwrap_or(u32::MAX), visitor)?;

            let mover_rows = *kept.get_or_insert(self.pool.rows.len());
            self.pool.truncate(mover_rows);
            let room = capacity.saturating_sub(mover_rows).max(TILE_LANES) as u32;
            window = window.end..self.sources.min(window.end + room);
        }
        self.pool.capacity = capacity;
        Ok(())
    }

    #[inline(never)]
    fn gather(&mut self, tile: usize, sources: Range<u32>) -> Result<(), Full> {
        let Expansion { arranged, rosters, weights, .. } = &*self.shared;
        let records = &arranged.records[arranged.tiles[tile].records.clone()];
        self.cpu.scalar(
            #[inline(always)]
            || match weights {
                Weights::Narrow(weights) => self.pool.gather(records, rosters, weights, sources),
                Weights::Wide(weights) => self.pool.gather(records, rosters, weights, sources),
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
                    let lanes = W::lanes_in_use(*cpu, &pool.rows[row as usize]);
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

    /// Adds up the members whose edges come before `limit`.
    fn sum(&mut self, limit: u32, visitor: &mut impl TileVisitor) -> Result<()> {
        let mut next = Some(0);
        while let Some(start) = next {
            next = self.cpu.scalar(
                #[inline(always)]
                || self.shared.edges.take(start, limit, &mut self.terms),
            );
            // The last member may have more edges to come.
            let last = self.terms.last().filter(|_| next.is_some()).map(|edge| edge.member);
            let whole = self.terms.partition_point(|edge| Some(edge.member) != last);
            let mut done = 0;
            while done < whole {
                done = self.fill_buffer(done..whole);
                if self.buffer.is_full() {
                    self.hand_over(visitor)?;
                }
            }
            self.terms.drain(..whole);
        }
        Ok(())
    }

    /// Adds up some terms, until the buffer is full. It returns the first term that is left.
    #[inline(never)]
    fn fill_buffer(&mut self, range: Range<usize>) -> usize {
        let Expander { cpu, pool, terms, buffer, .. } = self;
        let rows = &pool.rows[..];
        let terms = &terms[..range.end];
        let mut spare = DenseRow::ZERO;
        let mut at = range.start;
        cpu.tuned(
            #[inline(always)]
            || {
                while at < terms.len() && !buffer.is_full() {
                    let member = terms[at].member;
                    let of_member = std::iter::from_fn(
                        #[inline(always)]
                        || {
                            let edge = terms.get(at).filter(|edge| edge.member == member)?;
                            if let Some(later) = terms.get(at + FETCH_AHEAD) {
                                DenseRow::prefetch(rows.as_ptr().wrapping_add(later.row as usize));
                            }
                            at += 1;
                            Some((edge.lanes, &rows[edge.row as usize]))
                        },
                    );
                    buffer.push_with(
                        member,
                        #[inline(always)]
                        |packed| W::add_up(*cpu, of_member, &mut spare, packed),
                    );
                }
            },
        );
        at
    }

    fn hand_over(&mut self, visitor: &mut impl TileVisitor) -> Result<()> {
        self.buffer.drain(&self.shared.dictionary, |rows| {
            self.totals.absorb(&rows.totals(self.cpu)?)?;
            visitor.rows(rows)
        })
    }
}

/// Starts fetching what the next few sources will need.
#[inline(always)]
fn fetch_for_linking<W: Weight>(coming: &[u32], pool: &Pool<W>, table: &StepTable, edges: &Edges) {
    let &[_, next, _, soon, _, later, ..] = coming else { return };
    DenseRow::prefetch(pool.rows.as_ptr().wrapping_add(pool.place_of(later) as usize));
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
