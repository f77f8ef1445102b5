//! The heaviest positions, and samples. Each depends on the set alone, not on how it is cut into
//! shards.

use std::collections::BinaryHeap;
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use base::error::Result;
use base::fs::scratch::Scratch;
use base::fs::sorted_runs::SortedRuns;
use base::runtime::{Context, WorkerUse, lock};
use chess::{Record, Visit, Weighted};
use store::FinishedPly;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::filter::Filter;

/// An order of positions; ties go by record.
#[derive(Clone, Copy, Debug)]
pub enum Order {
    Heaviest,
    /// The first N are a uniform sample without replacement.
    Shuffled {
        seed: u64,
    },
    /// The same, but each draw is in proportion to weight.
    ShuffledByWeight {
        seed: u64,
    },
}

/// A position that compares as an [`Order`] says.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ranked {
    place: u128,
    record: Record,
    weight: u128,
}

/// A record and its weight, as they wait on disk.
type Entry = [[u8; 8]; 5];

impl Ranked {
    fn entry(self) -> Entry {
        let [a, b, c] = bytemuck::cast(*self.record.as_bytes());
        let [d, e] = bytemuck::cast(self.weight);
        [a, b, c, d, e]
    }
}

impl Order {
    fn of_entry(self, [record @ .., d, e]: Entry) -> Ranked {
        self.rank(Record::from_bytes(bytemuck::cast(record)), bytemuck::cast([d, e]))
    }

    #[inline(always)]
    fn rank(self, record: Record, weight: u128) -> Ranked {
        let place = match self {
            Order::Heaviest => !weight,
            Order::Shuffled { seed } => xxh3_64_with_seed(record.as_bytes(), seed).into(),
            Order::ShuffledByWeight { seed } => {
                // The soonest of exponential clocks, each ticking at its position's weight.
                let uniform = ((xxh3_64_with_seed(record.as_bytes(), seed) >> 12) as f64 + 0.5)
                    / (1u64 << 52) as f64;
                (-uniform.ln() / weight as f64).to_bits().into()
            }
        };
        Ranked { place, record, weight }
    }

    /// A coarse place, which never falls as the order goes on.
    #[inline(always)]
    fn stretch_of(self, ranked: &Ranked) -> u16 {
        let place = match self {
            Order::Heaviest => !(ranked.weight as f64).to_bits(),
            _ => ranked.place as u64,
        };
        (place >> 48) as u16
    }
}

/// The first `count` positions of a ply that pass a filter.
pub struct Selection<'a> {
    pub ply: &'a FinishedPly,
    pub filter: &'a Filter<'a>,
    pub order: Order,
    pub count: u64,
}

impl Selection<'_> {
    /// Visits them in order. It takes one scan if they fit in memory, and otherwise one more for
    /// each time that they fill the disk.
    pub fn each(&self, context: &Context, visit: Visit) -> Result<()> {
        let capacity = context.budget.for_worker(WorkerUse::Selection) / size_of::<Ranked>();
        let mut emit = |Ranked { record, weight, .. }| match record.trusted_position() {
            Some(position) => visit(&[Weighted { position, weight }]),
            None => Ok(()),
        };
        if self.count <= capacity as u64 {
            return self.in_memory(context)?.into_iter().try_for_each(emit);
        }
        let scratch = Scratch::new(Path::new("."), &context.budget)?;
        let room = scratch.disk.room(scratch.path()) / size_of::<Entry>() as u64;
        let memory = context.budget.for_worker(WorkerUse::SelectionMerge);
        let sizes = self.stretch_sizes(context)?;
        let mut left = self.count;
        let mut start = 0;
        while left > 0 && start < sizes.len() {
            let mut end = start + 1;
            let mut positions = sizes[start];
            while end < sizes.len() && positions < left && positions + sizes[end] <= room {
                positions += sizes[end];
                end += 1;
            }
            let runs = self.on_disk(context, &scratch, start..end, capacity)?;
            for (_, ranked) in (0..left).zip(runs.merge(memory, |it| self.order.of_entry(it))?) {
                emit(ranked?)?;
            }
            left = left.saturating_sub(positions);
            start = end;
        }
        Ok(())
    }

    fn in_memory(&self, context: &Context) -> Result<Vec<Ranked>> {
        let count = self.count as usize;
        let heaps = self.ply.fold_where(
            context,
            "select",
            self.filter.half_test(),
            BinaryHeap::<Ranked>::new,
            |heap, batch| {
                for one in batch {
                    let worst = heap.peek().filter(|_| heap.len() == count);
                    if matches!(self.order, Order::Heaviest)
                        && worst.is_some_and(|worst| one.weight < worst.weight)
                    {
                        continue;
                    }
                    let ranked = self.rank(one);
                    if worst.is_none_or(|worst| ranked < *worst) && self.filter.passes(one)? {
                        heap.push(ranked);
                        if heap.len() > count {
                            heap.pop();
                        }
                    }
                }
                Ok(())
            },
        )?;
        let mut best: Vec<Ranked> = heaps.into_iter().flatten().collect();
        best.sort_unstable();
        best.truncate(count);
        Ok(best)
    }

    /// Writes out some stretches, in runs of up to `capacity`.
    fn on_disk(
        &self,
        context: &Context,
        scratch: &Scratch,
        stretches: Range<usize>,
        capacity: usize,
    ) -> Result<SortedRuns<Entry>> {
        let runs = Mutex::new(SortedRuns::new(scratch.list(&format!("runs-{}", stretches.start))?));
        let write = |run: &mut Vec<Ranked>| {
            run.sort_unstable();
            lock(&runs).add(run.drain(..).map(Ranked::entry))
        };
        let mut rests = self.ply.fold_where(
            context,
            "select",
            self.filter.half_test(),
            Vec::new,
            |run, batch| {
                for one in batch {
                    let ranked = self.rank(one);
                    let stretch = usize::from(self.order.stretch_of(&ranked));
                    if stretches.contains(&stretch) && self.filter.passes(one)? {
                        run.push(ranked);
                    }
                    if run.len() == capacity {
                        write(run)?;
                    }
                }
                Ok(())
            },
        )?;
        rests.iter_mut().try_for_each(write)?;
        Ok(runs.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner))
    }

    /// The positions in each stretch that pass the filter.
    fn stretch_sizes(&self, context: &Context) -> Result<Vec<u64>> {
        let start = || vec![0u64; 1 << u16::BITS];
        let by_worker = self.ply.fold_where(
            context,
            "measure",
            self.filter.half_test(),
            start,
            |sizes, batch| {
                for one in batch {
                    if self.filter.passes(one)? {
                        sizes[usize::from(self.order.stretch_of(&self.rank(one)))] += 1;
                    }
                }
                Ok(())
            },
        )?;
        let size = |stretch: usize| by_worker.iter().map(|sizes| sizes[stretch]).sum();
        Ok((0..1 << u16::BITS).map(size).collect())
    }

    #[inline(always)]
    fn rank(&self, one: &Weighted) -> Ranked {
        self.order.rank(Record::from(&one.position), one.weight)
    }
}

pub fn heaviest(context: &Context, ply: &FinishedPly, count: u64) -> Result<Vec<Weighted>> {
    ply.expect_weights()?;
    let selection = Selection { ply, filter: &Filter::default(), order: Order::Heaviest, count };
    let mut found = Vec::new();
    selection.each(context, &mut |batch| {
        found.extend_from_slice(batch);
        Ok(())
    })?;
    Ok(found)
}
