//! The sum of weight x value over a slice for each layer of its sources, with each distinct
//! position appraised once, however many layers reach it.
//!
//! Summing carries weights along the edges to the positions. This carries values back along them:
//! a source is worth the sum of the positions that it leads to. Each record then credits its own
//! layer with its weights times the worth of their sources.

use base::error::Result;
use base::runtime::{Context, WorkerUse, add_product};
use base::simd::Cpu;
use base::simd::row::add_to;
use tiles::{Appraiser, DenseRow, LaneSet, Outline, SumRow, TILE_LANES, Weight, lanes_of};

use super::edges::Edge;
use super::expand::{Expander, Expansion, Stage};
use super::load::{Record, Weights};
use super::pool::Pool;

/// Adds to the sum of each layer.
pub fn credit(
    context: &Context,
    shared: &mut Expansion,
    appraiser: &mut impl Appraiser,
    sums: &mut [u128],
) -> Result<()> {
    let mut crediting = Crediting {
        cpu: context.cpu,
        memory: context.budget.for_worker(WorkerUse::KernelRows),
        appraiser,
        sums,
        terms: Vec::new(),
        ranks: Vec::new(),
        lanes: Vec::new(),
        values: Vec::new(),
    };
    let tiles = 0..shared.arranged.tiles.len();
    Expander::new(context.cpu, shared).run(context, tiles, &mut crediting)
}

struct Crediting<'a, A> {
    cpu: Cpu,
    memory: usize,
    appraiser: &'a mut A,
    sums: &'a mut [u128],
    /// Some edges of the tile, the rows that they lead to, and the values of those.
    terms: Vec<Edge>,
    ranks: Vec<u32>,
    lanes: Vec<LaneSet>,
    values: Vec<u32>,
}

impl<A: Appraiser> Stage<u32> for Crediting<'_, A> {
    /// Linking only asks which lanes a source has.
    #[inline(always)]
    fn note(row: &mut DenseRow<u32>, lane: usize, _: u128) {
        row.0[lane] = 1;
    }

    /// The pool's rows now take the worth of their sources. That fits, with under 2^9 steps each.
    fn take(
        &mut self,
        shared: &mut Expansion,
        pool: &mut Pool<u32>,
        tile: usize,
        limit: u32,
    ) -> Result<()> {
        self.cpu.tuned(
            #[inline(always)]
            || {
                pool.rows.fill(DenseRow::ZERO);
                let mut next = Some(0);
                while next.is_some() {
                    next = self.outline_some(shared, next, limit);
                    let rows = Outline {
                        dictionary: &shared.dictionary,
                        ranks: &self.ranks,
                        lanes: &self.lanes,
                    };
                    self.appraiser.appraise(
                        shared.arranged.groups_of(tile),
                        rows,
                        &mut self.values,
                    )?;
                    self.carry_back(&mut pool.rows);
                }
                let records = shared.arranged.records_of(tile);
                match &shared.weights {
                    Weights::Capped(_) => unreachable!("no count is made without weights"),
                    Weights::Narrow(weights) => self.credit_layers(shared, pool, records, weights),
                    Weights::Wide(weights) => self.credit_layers(shared, pool, records, weights),
                }
            },
        )
    }
}

impl<A: Appraiser> Crediting<'_, A> {
    /// Takes as many edges as fit the memory, and tells where to go on. A row that is cut in two
    /// is appraised twice, which changes no sum.
    #[inline(always)]
    fn outline_some(
        &mut self,
        shared: &mut Expansion,
        mut next: Option<usize>,
        limit: u32,
    ) -> Option<usize> {
        self.terms.clear();
        self.ranks.clear();
        self.lanes.clear();
        let mut positions = 0;
        while let Some(start) = next {
            let seen = self.terms.len();
            next = shared.edges.take(start, limit, &mut self.terms);
            for edge in &self.terms[seen..] {
                if self.ranks.last() != Some(&edge.member) {
                    self.ranks.push(edge.member);
                    self.lanes.push(0);
                }
                let lanes = &mut self.lanes[self.ranks.len() - 1];
                positions += (edge.lanes & !*lanes).count_ones() as usize;
                *lanes |= edge.lanes;
            }
            let for_rows = self.ranks.len() * (size_of::<(u32, LaneSet)>() + A::ROW_BYTES);
            let for_positions = positions * (size_of::<u32>() + A::POSITION_BYTES);
            if size_of_val(&self.terms[..]) + for_rows + for_positions >= self.memory {
                break;
            }
        }
        self.values.resize(positions, 0);
        next
    }

    #[inline(always)]
    fn carry_back(&self, worth: &mut [DenseRow<u32>]) {
        let mut values = self.values.iter();
        let mut row = [0; TILE_LANES];
        for (edges, &lanes) in
            self.terms.chunk_by(|one, next| one.member == next.member).zip(&self.lanes)
        {
            for (lane, &value) in lanes_of(lanes).zip(&mut values) {
                row[lane] = value;
            }
            for edge in edges {
                add_to(&mut worth[edge.row as usize].0, (edge.lanes, &row));
            }
        }
    }

    #[inline(always)]
    fn credit_layers<W: Weight>(
        &mut self,
        shared: &Expansion,
        worth: &Pool<u32>,
        records: &[Record],
        weights: &[W],
    ) -> Result<()> {
        for record in records {
            let layer = shared.layer_starts.partition_point(|&start| start <= record.roster);
            let roster = &shared.rosters[record.roster as usize..];
            let column = record.column();
            let mut sum = self.sums[layer];
            for (lane, &weight) in lanes_of(record.lanes).zip(&weights[record.weights as usize..]) {
                if let Some(row) = worth.find(roster[lane]) {
                    add_product(&mut sum, weight.into(), row.0[column].into())?;
                }
            }
            self.sums[layer] = sum;
        }
        Ok(())
    }
}
