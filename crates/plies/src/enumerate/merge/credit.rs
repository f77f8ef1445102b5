//! The sum of weight x value over a slice for each branch of a divided count, with each distinct
//! position appraised once, however many branches reach it.
//!
//! Summing carries weights along the edges to the positions. This carries values back along them:
//! an input is worth the sum of the positions that it leads to. Each column then credits its own
//! branch with its weights times the worth of their inputs.

use base::error::Result;
use base::runtime::{Context, WorkerUse, add_product};
use base::simd::Cpu;
use base::simd::row::add_to;
use tiles::{Appraiser, DenseRow, LaneSet, Outline, TILE_LANES, Weight};

use super::edges::Edge;
use super::expand::{Expander, Expansion, Stage};
use super::input_rows::InputRows;
use super::load::{Pattern, Weights};

/// Adds to the sum of each branch.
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
    /// Linking only asks which lanes an input has.
    #[inline(always)]
    fn note(_: Cpu, row: &mut DenseRow<u32>, lanes: LaneSet, _: u128) {
        lanes.iter().for_each(|lane| row.0[lane] = 1);
    }

    /// The input rows now take the worth of their inputs. That fits, with under 2^9 quiet moves each.
    fn take(
        &mut self,
        shared: &mut Expansion,
        input_rows: &mut InputRows<u32>,
        tile: usize,
        limit: u32,
    ) -> Result<()> {
        self.cpu.tuned(
            #[inline(always)]
            || {
                input_rows.rows.fill(DenseRow::ZERO);
                let mut next = Some(0);
                while next.is_some() {
                    next = self.outline_some(shared, next, limit);
                    let rows = Outline {
                        dictionary: &shared.dictionary,
                        ranks: &self.ranks,
                        lanes: &self.lanes,
                    };
                    self.appraiser.appraise(
                        shared.arranged.movers_of(tile..tile + 1),
                        rows,
                        &mut self.values,
                    )?;
                    self.carry_back(&mut input_rows.rows);
                }
                match &shared.weights {
                    Weights::Narrow(weights) => {
                        self.credit_branches(shared, input_rows, tile, weights)
                    }
                    Weights::Wide(weights) => {
                        self.credit_branches(shared, input_rows, tile, weights)
                    }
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
                if self.ranks.last() != Some(&edge.opponent) {
                    self.ranks.push(edge.opponent);
                    self.lanes.push(LaneSet::NONE);
                }
                let lanes = &mut self.lanes[self.ranks.len() - 1];
                positions += (edge.lanes & !*lanes).count();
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
            self.terms.chunk_by(|one, next| one.opponent == next.opponent).zip(&self.lanes)
        {
            for (lane, &value) in lanes.iter().zip(&mut values) {
                row[lane] = value;
            }
            for edge in edges {
                add_to(&mut worth[edge.row as usize].0, edge.lanes.0, &row);
            }
        }
    }

    #[inline(always)]
    fn credit_branches<W: Weight>(
        &mut self,
        shared: &Expansion,
        worth: &InputRows<u32>,
        tile: usize,
        weights: &[W],
    ) -> Result<()> {
        shared.arranged.rectangles.each_of(
            tile,
            |_| (),
            #[inline(always)]
            |movers, &Pattern { lanes, input_list, weights: start }| {
                let branch = shared.branch_starts.partition_point(|&start| start <= input_list);
                let inputs = &shared.input_lists[input_list as usize..];
                for (lane, &weight) in lanes.iter().zip(&weights[start as usize..]) {
                    if let Some(row) = worth.find(inputs[lane]) {
                        let value = movers.iter().map(|mover| u64::from(row.0[mover])).sum();
                        add_product(&mut self.sums[branch], weight.into(), value)?;
                    }
                }
                Ok(())
            },
        )
    }
}
