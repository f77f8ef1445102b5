//! The heaviest positions, samples, and the histogram of weights. Each depends on the set alone,
//! not on how it is cut into shards.

use crate::chess::{Visit, Weighted};
use std::collections::BinaryHeap;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::filter::Filter;
use crate::chess::Record;
use crate::error::Result;
use crate::runtime::Context;
use crate::store::FinishedPly;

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

/// The place in the order, the record, and the weight.
type Ranked = (u128, Record, u128);

impl Order {
    #[inline(always)]
    fn rank(self, one: &Weighted) -> Ranked {
        let record = Record::from(&one.position);
        let place = match self {
            Order::Heaviest => !one.weight,
            Order::Shuffled { seed } => xxh3_64_with_seed(record.as_bytes(), seed).into(),
            Order::ShuffledByWeight { seed } => {
                // The soonest of exponential clocks, each ticking at its position's weight.
                let uniform = ((xxh3_64_with_seed(record.as_bytes(), seed) >> 12) as f64 + 0.5)
                    / (1u64 << 52) as f64;
                (-uniform.ln() / one.weight as f64).to_bits().into()
            }
        };
        (place, record, one.weight)
    }
}

/// Visits the first `count` positions that pass the filter, in order. If they do not fit in
/// memory together, the ply is scanned once for each batch that does.
pub fn first(
    context: &Context,
    ply: &FinishedPly,
    filter: &Filter,
    order: Order,
    mut count: u64,
    visit: Visit,
) -> Result<()> {
    let mut after: Option<Ranked> = None;
    while count > 0 {
        let wanted = count.min((context.worker_memory() / 8 / size_of::<Ranked>()) as u64) as usize;
        let heaps = ply.fold(context, "select", BinaryHeap::<Ranked>::new, |heap, batch| {
            for one in batch {
                let worst = heap.peek().filter(|_| heap.len() == wanted);
                if matches!(order, Order::Heaviest)
                    && worst.is_some_and(|worst| one.weight < worst.2)
                {
                    continue;
                }
                let ranked = order.rank(one);
                if worst.is_none_or(|worst| ranked < *worst)
                    && Some(ranked) > after
                    && filter.passes(one)?
                {
                    heap.push(ranked);
                    if heap.len() > wanted {
                        heap.pop();
                    }
                }
            }
            Ok(())
        })?;
        let mut best: Vec<Ranked> = heaps.into_iter().flatten().collect();
        best.sort_unstable();
        best.truncate(wanted);
        for &(_, record, weight) in &best {
            record
                .trusted_position()
                .map_or(Ok(()), |position| visit(&[Weighted { position, weight }]))?;
        }
        after = best.last().copied();
        count = if best.len() < wanted { 0 } else { count - wanted as u64 };
    }
    Ok(())
}

pub fn heaviest(context: &Context, ply: &FinishedPly, count: u64) -> Result<Vec<Weighted>> {
    let mut found = Vec::new();
    first(context, ply, &Filter::default(), Order::Heaviest, count, &mut |batch| {
        found.extend_from_slice(batch);
        Ok(())
    })?;
    Ok(found)
}

/// The positions with weights from `from` to `to`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Bin {
    /// The least weight.
    pub from: u128,
    /// The greatest weight.
    pub to: u128,
    /// The number of positions.
    pub positions: u64,
}

impl Bin {
    /// The weights in a few characters, such as `4-7` or `from 2^30`.
    pub fn label(&self) -> String {
        match self.from.ilog2() {
            0 => "1".into(),
            1..20 => format!("{}-{}", self.from, self.to),
            power => format!("from 2^{power}"),
        }
    }
}

/// Bins that double in width, from the lightest position to the heaviest.
pub fn histogram(context: &Context, ply: &FinishedPly) -> Result<Vec<Bin>> {
    let parts = ply.fold(
        context,
        "histogram",
        || [0u64; 128],
        |counts, batch| {
            batch.iter().for_each(|one| counts[one.weight.ilog2() as usize] += 1);
            Ok(())
        },
    )?;
    let bin = |power: usize| Bin {
        from: 1 << power,
        to: u128::MAX >> (127 - power),
        positions: parts.iter().map(|counts| counts[power]).sum(),
    };
    let bins = (0..128).map(bin).take_while(|bin| bin.from <= ply.manifest.totals.max_weight);
    Ok(bins.skip_while(|bin| bin.positions == 0).collect())
}
