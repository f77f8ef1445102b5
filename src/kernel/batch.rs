//! Counts one batch of positions by the kernel that suits its size, and weighs the counts.

use super::scalar;
use super::sliced::{self, MAX_LANES, Members, SlicedKernel};
use crate::block::Weight;
use crate::chess::Half;
use crate::error::{Error, Result};
use crate::perft::Tally;
use crate::perft::class::class_of;
use crate::runtime::add_product;
use crate::simd::Cpu;

/// Below this many positions, a batch is quicker one by one.
const MIN_SLICED: usize = 10;

#[derive(Default)]
pub struct Batch<W> {
    pub mover: Half,
    /// The mover's, once it has been asked for.
    class: Option<usize>,
    pub members: Members,
    pub weights: Vec<W>,
}

impl<W> Batch<W> {
    pub fn set_mover(&mut self, mover: Half) {
        self.mover = mover;
        self.class = None;
    }

    #[inline(always)]
    pub fn push(&mut self, member: &Half, weight: W) {
        self.members.push(member);
        self.weights.push(weight);
    }
}

/// Counts batches, and keeps the sum.
pub struct BatchCounter {
    pub cpu: Cpu,
    /// Made when first needed, since the smallest counts never do.
    sliced: Option<Box<dyn SlicedKernel>>,
    buffers: scalar::Buffers,
    counts: [u32; MAX_LANES],
    pub tally: Tally,
}

impl BatchCounter {
    pub fn new(cpu: Cpu, tally: Tally) -> BatchCounter {
        let buffers = scalar::Buffers::default();
        BatchCounter { cpu, sliced: None, buffers, counts: [0; MAX_LANES], tally }
    }

    /// Counts a batch, and empties it.
    #[inline(never)]
    pub fn count<W: Weight>(&mut self, batch: &mut Batch<W>) -> Result<()> {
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
