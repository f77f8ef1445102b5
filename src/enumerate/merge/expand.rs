//! Turns loaded records into distinct positions, one tile at a time.

use std::ops::Range;

use super::interner::Interner;
use super::load::{GroupSummary, Loaded, PARENT, Run, Term};
use super::quiet::Enemies;
use super::steps::StepTable;
use super::sums::Sums;
use super::{Merge, Misfit, OUTSIDE};
use crate::chess::Half;
use crate::chess::bitboard::Bitboard;
use crate::error::Result;
use crate::runtime::Context;
use crate::simd::{Cpu, prefetch};
use crate::store::layout::{Group, Slice};
use crate::store::manifest::Totals;
use crate::store::tile::{BUFFERED_ROWS, RowBuffer, TILE_LANES, TileVisitor, Weight};

/// How far ahead of their use runs and rows are fetched.
const FETCH_AHEAD: usize = 12;
/// A member once it is sorted. That is less than while it is numbered, which leaves room for rows.
const BYTES_PER_MEMBER: usize = size_of::<Half>() + Sums::<u32>::BYTES_PER_RANK;
/// A tile's rows get at least this part of the memory.
const POOL_SHARE: usize = 32;
const FIRST_POOL_ROWS: usize = 1 << 12;

pub struct Expansion<W: Weight> {
    pub dictionary: Vec<Half>,
    /// Similar groups stand together.
    groups: Vec<Group>,
    /// The runs of group `g` are those from `bounds[g]` to `bounds[g + 1]`.
    bounds: Vec<u32>,
    runs: Vec<Run>,
    /// Their numbers are ranks: in the dictionary, or in the table of steps.
    terms: Vec<Term<W>>,
    table: StepTable,
    max_rows: usize,
}

/// The rows of the tile in hand.
struct Workspace<W> {
    parents: Sums<W>,
    children: Sums<W>,
    ranks: Vec<u32>,
    enemies: Enemies,
    buffer: Box<RowBuffer<W>>,
}

/// The memory of an expansion in the making.
struct Budget {
    memory: usize,
    /// What the records take.
    fixed: usize,
    several_groups: bool,
}

impl Budget {
    /// Cutting by members leaves all records and steps in each slice. That pays only while they
    /// leave this share of the memory to the dictionary.
    const LEAST_FOR_MEMBERS: f64 = 0.25;

    /// Why the expansion does not fit, given that `seen` of its parents have their steps.
    #[inline]
    fn misfit(&self, table: &StepTable, members: &Interner, seen: f64) -> Option<Misfit> {
        let for_members = members.bytes();
        if self.fixed + table.bytes() + for_members <= self.memory {
            return None;
        }
        let memory = self.memory as f64;
        let for_records = self.fixed as f64 + table.bytes() as f64 / seen;
        let for_members = for_members as f64 / seen;
        if memory - for_records >= Budget::LEAST_FOR_MEMBERS * memory {
            return Some(Misfit::DictionaryOverflows(for_members / (memory - for_records)));
        }
        let seen = memory / (for_records + for_members);
        Some(Misfit::RecordsOverflow { seen, several_groups: self.several_groups })
    }
}

impl<W: Weight> Expansion<W> {
    pub fn prepare(
        merge: &Merge,
        loaded: Loaded<W>,
        slice: &Slice,
    ) -> Result<Result<Self, Misfit>> {
        let Loaded { groups, summaries, parents, blocked, mut members, mut terms, runs, .. } =
            loaded;
        let (groups, group_ranks) = order_by_likeness(groups.into_halves(), summaries);
        let (runs, bounds) = sort_by_group(runs, &group_ranks);
        drop(group_ranks);

        let (parents, parent_ranks) = parents.into_sorted();
        let blocked = in_order_of(&parent_ranks, blocked);
        let fixed = size_of_val(&terms[..])
            + size_of_val(&runs[..])
            + groups.len() * (size_of::<Group>() + size_of::<u32>())
            + parents.len() * (Sums::<W>::BYTES_PER_RANK + Sums::<W>::BYTES_PER_ROW);
        let budget = Budget { memory: merge.memory, fixed, several_groups: groups.len() > 1 };
        let mut table = StepTable::new(*slice);

        for (rank, parent) in parents.iter().enumerate() {
            merge.context.cpu.scalar(
                #[inline(always)]
                || table.add(parent, blocked[rank], &mut members),
            );
            let seen = (rank + 1) as f64 / parents.len() as f64;
            if let Some(misfit) = budget.misfit(&table, &members, seen) {
                return Ok(Err(misfit));
            }
            merge.context.check()?;
        }
        table.finish(&mut members);
        drop((parents, blocked));
        if let Some(misfit) = budget.misfit(&table, &members, 1.0) {
            return Ok(Err(misfit));
        }

        let for_rows =
            merge.memory.saturating_sub(fixed + table.bytes() + members.len() * BYTES_PER_MEMBER);
        let max_rows = for_rows.max(merge.memory / POOL_SHARE) / Sums::<W>::BYTES_PER_ROW;
        let (dictionary, member_ranks) = members.into_sorted();
        // What lies outside the slice is added to one more row, which is thrown away.
        let spare_row = dictionary.len() as u32;
        let rank_of = |id: u32| if id == OUTSIDE { spare_row } else { member_ranks[id as usize] };
        for step in &mut table.steps {
            step.child = rank_of(step.child);
        }
        for term in &mut terms {
            let id = term.id;
            term.id =
                if id & PARENT != 0 { parent_ranks[(id & !PARENT) as usize] } else { rank_of(id) };
        }

        Ok(Ok(Expansion {
            dictionary,
            groups,
            bounds,
            runs,
            terms,
            table,
            max_rows: max_rows.max(2),
        }))
    }

    pub fn run(&self, context: &Context, visitor: &mut impl TileVisitor) -> Result<Totals> {
        let mut totals = Totals::default();
        let parents = self.table.parents.len();
        let ranks = self.dictionary.len() as u32;
        let mut space = Workspace {
            parents: Sums::new(parents + 1, parents),
            children: Sums::new(ranks as usize + 1, FIRST_POOL_ROWS.min(self.max_rows)),
            ranks: Vec::new(),
            enemies: Enemies::new(),
            buffer: RowBuffer::new(),
        };
        let mut windows = Vec::new();
        for (tile, groups) in self.groups.chunks(TILE_LANES).enumerate() {
            visitor.tile(groups)?;
            windows.push(0..ranks);
            while let Some(window) = windows.pop() {
                context.check()?;
                self.add_up(context.cpu, tile, window.clone(), &mut space);
                if space.children.rows_needed() > space.children.capacity() {
                    self.make_room(window, &mut windows, &mut space.children);
                    continue;
                }
                totals.absorb(&self.hand_over(context.cpu, &mut space, visitor)?)?;
            }
        }
        Ok(totals)
    }

    /// After the pool has run out: grows it, or else halves the window, for another try.
    #[cold]
    fn make_room(&self, window: Range<u32>, windows: &mut Vec<Range<u32>>, sums: &mut Sums<W>) {
        let needed = sums.rows_needed();
        sums.reset((2 * needed).min(self.max_rows));
        if needed <= self.max_rows {
            windows.push(window);
        } else {
            let middle = window.start.midpoint(window.end);
            windows.extend([middle..window.end, window.start..middle]);
        }
    }

    /// Empties `space.children` into the visitor.
    fn hand_over(
        &self,
        cpu: Cpu,
        space: &mut Workspace<W>,
        visitor: &mut impl TileVisitor,
    ) -> Result<Totals> {
        cpu.tuned(
            #[inline(always)]
            || space.children.take_ranks(&mut space.ranks),
        );
        if let Some(spare) = space.ranks.pop_if(|rank| *rank as usize == self.dictionary.len()) {
            space.children.take_row(spare);
        }
        let mut totals = Totals::default();
        let mut done = 0;
        while done < space.ranks.len() {
            done = space.fill_buffer(cpu, done);
            let rows = space.buffer.take(&self.dictionary);
            totals.absorb(&rows.totals(cpu)?)?;
            visitor.rows(rows)?;
        }
        Ok(totals)
    }

    /// Leaves a tile's rows in `space.children`, for the members in a window of the dictionary.
    #[inline(never)]
    fn add_up(&self, cpu: Cpu, tile: usize, window: Range<u32>, space: &mut Workspace<W>) {
        let first = tile * TILE_LANES;
        let groups = &self.groups[first..self.groups.len().min(first + TILE_LANES)];
        self.gather(first, groups.len(), window.clone(), space);
        cpu.tuned(
            #[inline(always)]
            || self.add_children(cpu, groups, window, space),
        );
    }

    /// Spreads the terms of a tile's groups into rows.
    #[inline(never)]
    fn gather(
        &self,
        first_group: usize,
        lanes: usize,
        window: Range<u32>,
        space: &mut Workspace<W>,
    ) {
        let mut sums = [space.children.adder(window), space.parents.adder(0..u32::MAX)];
        for lane in 0..lanes {
            let group = first_group + lane;
            for index in self.bounds[group] as usize..self.bounds[group + 1] as usize {
                if let Some(later) = self.runs.get(index + FETCH_AHEAD) {
                    prefetch(self.terms.as_ptr().wrapping_add(later.start as usize));
                }
                let run = self.runs[index];
                let sums = &mut sums[usize::from(run.has_parents)];
                for term in &self.terms[run.start as usize..][..run.len.into()] {
                    sums.add_one(term.id, lane, term.weight);
                }
            }
        }
    }

    #[inline(always)]
    fn add_children(
        &self,
        cpu: Cpu,
        groups: &[Group],
        window: Range<u32>,
        space: &mut Workspace<W>,
    ) {
        let Workspace { parents, children, ranks, enemies, .. } = space;
        parents.take_ranks(ranks);
        if ranks.is_empty() {
            return;
        }
        enemies.load(groups);
        for (index, &rank) in ranks.iter().enumerate() {
            self.fetch_ahead(&ranks[index..], parents, children);
            let parent = &self.table.parents[rank as usize];
            let weights = parents.take_row(rank);
            let mut adder = children.adder(window.clone());
            enemies.each_legal_step(
                parent,
                self.table.steps_of(parent),
                W::lanes_at_least(cpu, &weights, 1),
                #[inline(always)]
                |child, lanes| adder.add_row(cpu, child, lanes, &weights),
            );
        }
    }

    /// Starts fetching what the next few parents will need.
    #[inline(always)]
    fn fetch_ahead(&self, coming: &[u32], parents: &Sums<W>, children: &Sums<W>) {
        let &[_, next, _, soon, _, _, later, ..] = coming else { return };
        parents.fetch_row(later);
        prefetch(self.table.parents.as_ptr().wrapping_add(later as usize));
        let start = self.table.parents[soon as usize].start as usize;
        for line in 0..5 {
            prefetch(self.table.steps.as_ptr().wrapping_add(start + 8 * line));
        }
        for step in self.table.steps_of(&self.table.parents[next as usize]) {
            children.fetch_place(step.child);
        }
    }
}

impl<W: Weight> Workspace<W> {
    /// Moves rows into the buffer, from the `start`th on, and returns how far it got.
    #[inline(never)]
    fn fill_buffer(&mut self, cpu: Cpu, start: usize) -> usize {
        let end = self.ranks.len().min(start + BUFFERED_ROWS);
        cpu.tuned(
            #[inline(always)]
            || {
                for index in start..end {
                    if let Some(&later) = self.ranks.get(index + FETCH_AHEAD) {
                        self.children.fetch_row(later);
                    }
                    let row = self.children.take_row(self.ranks[index]);
                    self.buffer.push(self.ranks[index], W::lanes_at_least(cpu, &row, 1), row);
                }
            },
        );
        end
    }
}

/// The groups with similar ones together, and each number's place among them.
fn order_by_likeness(groups: Vec<Half>, summaries: Vec<GroupSummary>) -> (Vec<Group>, Vec<u32>) {
    let mut order: Vec<u32> = (0..groups.len() as u32).collect();
    order.sort_unstable_by_key(|&id| (summaries[id as usize].minhash, groups[id as usize]));
    drop(summaries);
    let mut ranks = vec![0; order.len()];
    for (rank, &id) in order.iter().enumerate() {
        ranks[id as usize] = rank as u32;
    }
    (order.into_iter().map(|id| Group(groups[id as usize])).collect(), ranks)
}

/// A counting sort. It also returns where each group's runs start, and where the last's end.
fn sort_by_group(runs: Vec<Run>, ranks: &[u32]) -> (Vec<Run>, Vec<u32>) {
    let mut bounds = vec![0u32; ranks.len() + 1];
    for run in &runs {
        bounds[ranks[run.group as usize] as usize + 1] += 1;
    }
    // Each count becomes its group's start, one place late; filling then moves it to the end.
    let mut start = 0;
    for bound in &mut bounds {
        start += std::mem::replace(bound, start);
    }
    let mut sorted = vec![Run::default(); runs.len()];
    for run in runs {
        let next = &mut bounds[ranks[run.group as usize] as usize + 1];
        sorted[*next as usize] = run;
        *next += 1;
    }
    (sorted, bounds)
}

/// Puts each value at its rank.
fn in_order_of(ranks: &[u32], values: Vec<Bitboard>) -> Vec<Bitboard> {
    let mut ordered = vec![0; values.len()];
    for (&rank, value) in ranks.iter().zip(values) {
        ordered[rank as usize] = value;
    }
    ordered
}
