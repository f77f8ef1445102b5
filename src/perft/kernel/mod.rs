//! perft(2), where nearly all counting time goes. Positions that share the mover's half and the
//! waiting king's square are counted together by [`sliced`]. Where there are too few of them,
//! [`scalar`] counts each on its own.

mod bare_king;
mod mobility;
mod scalar;
mod sliced;

use self::sliced::{MAX_LANES, Members, SlicedKernel};
use super::Tally;
use super::class::class_of;
use crate::chess::{Half, Weighted};
use crate::error::{Error, Result};
use crate::runtime::add_product;
use crate::simd::Cpu;
use crate::store::layout::Group;
use crate::store::tile::{Rows, TILE_LANES, Weight, lanes_of};

/// Below this many positions, a batch is quicker one by one.
const MIN_SLICED: usize = 10;
/// Loose positions are collected up to this many before they are sorted into batches.
const MAX_LOOSE: usize = 1 << 14;

#[derive(Default)]
struct Batch<W> {
    mover: Half,
    /// The mover's, once it has been asked for.
    class: Option<usize>,
    members: Members,
    weights: Vec<W>,
}

impl<W> Batch<W> {
    fn set_mover(&mut self, mover: Half) {
        self.mover = mover;
        self.class = None;
    }

    #[inline(always)]
    fn push(&mut self, member: &Half, weight: W) {
        self.members.push(member);
        self.weights.push(weight);
    }
}

/// Counts batches, and keeps the sum.
struct BatchCounter {
    cpu: Cpu,
    /// Made when first needed, since the smallest counts never do.
    sliced: Option<Box<dyn SlicedKernel>>,
    buffers: scalar::Buffers,
    counts: [u32; MAX_LANES],
    tally: Tally,
}

impl BatchCounter {
    /// Counts a batch, and empties it.
    #[inline(never)]
    fn count<W: Weight>(&mut self, batch: &mut Batch<W>) -> Result<()> {
        let cpu = self.cpu;
        if batch.members.len() >= MIN_SLICED {
            let kernel = self.sliced.get_or_insert_with(|| sliced::kernel_for(cpu));
            kernel.count(&batch.mover, &mut batch.members, &mut self.counts);
        } else {
            cpu.scalar(
                #[inline(always)]
                || {
                    for lane in 0..batch.members.len() {
                        let position = batch.members.position(&batch.mover, lane);
                        self.counts[lane] = scalar::count(&position, &mut self.buffers);
                    }
                },
            );
        }
        let sum = cpu.tuned(
            #[inline(always)]
            || weighted_sum(&batch.weights, &self.counts),
        )?;
        batch.members.clear();
        batch.weights.clear();
        self.tally.add_nodes(sum, || *batch.class.get_or_insert_with(|| class_of(&batch.mover)))
    }
}

#[inline(always)]
fn weighted_sum<W: Weight>(weights: &[W], counts: &[u32]) -> Result<u128, Error> {
    let pairs = weights.iter().zip(counts);
    if W::MAX.into() == u128::from(u32::MAX) {
        // A count is below 2^18, so a batch of 32-bit weights sums to less than 2^60.
        let products = pairs.map(|(&weight, &count)| weight.into() as u64 * u64::from(count));
        return Ok(products.sum::<u64>().into());
    }
    let mut sum = 0;
    for (&weight, &count) in pairs {
        add_product(&mut sum, weight.into(), count.into())?;
    }
    Ok(sum)
}

/// The sum of weight x perft(2) over whatever it is fed.
pub struct TwoPlies {
    counter: BatchCounter,
    /// An open batch for each lane of the current tile, and the waiting king that they all have.
    lanes: Vec<Batch<u32>>,
    king: u64,
    loose: Vec<Weighted>,
}

impl TwoPlies {
    /// Adds to `tally`.
    pub fn new(cpu: Cpu, tally: Tally) -> TwoPlies {
        let buffers = scalar::Buffers::default();
        let counter = BatchCounter { cpu, sliced: None, buffers, counts: [0; MAX_LANES], tally };
        TwoPlies { counter, lanes: Vec::new(), king: 0, loose: Vec::new() }
    }

    pub fn set_tile(&mut self, groups: &[Group]) -> Result<()> {
        self.count_lanes()?;
        self.lanes.resize_with(TILE_LANES, Batch::default);
        for (batch, group) in self.lanes.iter_mut().zip(groups) {
            batch.set_mover(group.split().0);
        }
        Ok(())
    }

    /// Takes rows of the current tile. A dictionary keeps the members of one king's square together.
    pub fn add_rows(&mut self, rows: Rows<impl Weight>) -> Result<()> {
        for &rank in rows.ranks {
            crate::simd::prefetch(rows.dictionary.as_ptr().wrapping_add(rank as usize));
        }
        for (&member, lanes, weights) in rows.iter() {
            if member.kings() != self.king {
                self.count_lanes()?;
                self.king = member.kings();
            }
            for lane in lanes_of(lanes) {
                let batch = &mut self.lanes[lane];
                let Ok(weight) = u32::try_from(weights[lane].into()) else {
                    let position = Members::join(&batch.mover, &member);
                    self.add(Weighted { position, weight: weights[lane].into() })?;
                    continue;
                };
                batch.push(&member, weight);
                if batch.members.len() == MAX_LANES {
                    self.counter.count(batch)?;
                }
            }
        }
        Ok(())
    }

    fn count_lanes(&mut self) -> Result<()> {
        let mut open = self.lanes.iter_mut().filter(|batch| !batch.weights.is_empty());
        open.try_for_each(|batch| self.counter.count(batch))
    }

    /// Takes a position that belongs to no tile.
    #[inline(always)]
    pub fn add(&mut self, one: Weighted) -> Result<()> {
        self.loose.push(one);
        if self.loose.len() == MAX_LOOSE { self.count_loose() } else { Ok(()) }
    }

    /// A hash brings likely batches together. Whether positions share one is decided in full.
    fn count_loose(&mut self) -> Result<()> {
        let place = |(index, one): (usize, &Weighted)| {
            let hash = one.position.us.quick_hash() ^ one.position.them.king().index() as u64;
            (hash as u32).wrapping_mul(MAX_LOOSE as u32) | index as u32
        };
        let mut order: Vec<u32> = self.loose.iter().enumerate().map(place).collect();
        order.sort_unstable();
        let mut batch = Box::<Batch<u128>>::default();
        let mut king = 0;
        for place in order {
            let Weighted { position, weight } = &self.loose[place as usize % MAX_LOOSE];
            let fits = position.us == batch.mover && position.them.kings() == king;
            if !fits || batch.members.len() == MAX_LANES {
                self.counter.count(&mut batch)?;
                batch.set_mover(position.us);
                king = position.them.kings();
            }
            batch.push(&position.them.flipped(), *weight);
        }
        self.loose.clear();
        self.counter.count(&mut batch)
    }

    pub fn finish(mut self) -> Result<Tally> {
        self.count_lanes()?;
        self.count_loose()?;
        Ok(self.counter.tally)
    }
}
