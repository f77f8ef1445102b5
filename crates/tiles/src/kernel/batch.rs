//! Makes batches of positions that share the waiting king's square, and counts each by the kernel
//! that suits it.

use base::error::Result;
use base::simd::Cpu;
use chess::{Half, Legal, Position, RawMove};

use super::category::{Category, Question};
use super::position_of;
use super::sliced::{self, Halves, LaneCounts, SlicedKernel};

/// Below this many positions, a batch is quicker one by one.
const MIN_SLICED: usize = 20;
/// Up to this many positions are quicker counted with those of later tiles.
pub const MOST_DEFERRED: usize = 192;
/// A mover with more than this part of a mixed batch is quicker alone.
const LEAST_SHARE_OF_BATCH: usize = 2;

/// One position of a known mover. It is one word, so that dealing it is one store.
#[derive(Clone, Copy, Default)]
pub struct Cell(u64);

impl Cell {
    #[inline(always)]
    pub fn new(opponent: u32, tag: u32) -> Cell {
        Cell(u64::from(opponent) << u32::BITS | u64::from(tag))
    }

    /// The waiting half, as its place in a list.
    #[inline(always)]
    fn opponent(self) -> usize {
        (self.0 >> u32::BITS) as usize
    }

    /// Whatever the caller wants back with the count.
    #[inline(always)]
    pub fn tag(self) -> u32 {
        self.0 as u32
    }
}

/// Takes the counts of some positions of one mover, who is given as his place in a list.
pub trait Counts {
    fn take(
        &mut self,
        mover: usize,
        category: Category,
        cells: &[Cell],
        counts: &[u32],
    ) -> Result<()>;

    /// Whether it can do without some counts for now, and take the positions to count later.
    fn can_defer(&self) -> bool {
        false
    }

    fn defer(&mut self, _mover: &Half, _opponent: &Half, _tag: u32) {}
}

/// The lists that positions are made from. Each half is as its owner sees it.
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub movers: &'a [Half],
    pub opponents: &'a [Half],
}

pub struct Batcher {
    pub cpu: Cpu,
    question: Question,
    sliced: Box<dyn SlicedKernel>,
    /// Room for the moves of one position.
    moves: Vec<RawMove>,
    /// Positions that wait for those of other movers to fill a batch, and the mover of each.
    waiting: Vec<Cell>,
    waiting_movers: Vec<u32>,
    movers: Box<Halves>,
    opponents: Box<Halves>,
    counts: LaneCounts,
}

impl Batcher {
    pub fn new(cpu: Cpu, question: Question) -> Batcher {
        Batcher {
            cpu,
            question,
            sliced: sliced::kernel_for(cpu, question),
            moves: Vec::new(),
            waiting: Vec::new(),
            waiting_movers: Vec::new(),
            movers: Halves::new(),
            opponents: Halves::new(),
            counts: LaneCounts::default(),
        }
    }

    /// The positions of one mover that fill a batch.
    pub fn full_batch(&self) -> usize {
        self.sliced.alike_lanes()
    }

    /// Takes positions of one mover. Some may wait until [`Batcher::flush`], which must come
    /// before the king's square or the lists change.
    #[inline(always)]
    pub fn add(
        &mut self,
        sides: Sides,
        mover: usize,
        cells: &[Cell],
        sink: &mut impl Counts,
    ) -> Result<()> {
        let full_batches = cells.chunks_exact(self.full_batch());
        let rest = full_batches.remainder().chunks(self.sliced.wide_lanes());
        for batch in full_batches.chain(rest) {
            if batch.len() > self.sliced.mixed_lanes() / LEAST_SHARE_OF_BATCH {
                self.count_alike(sides, mover, batch);
                for (category, counts) in self.counts.iter() {
                    sink.take(mover, category, batch, &counts[..batch.len()])?;
                }
                continue;
            }
            if self.waiting.len() + batch.len() > self.sliced.mixed_lanes() {
                self.flush(sides, sink)?;
            }
            self.waiting.extend_from_slice(batch);
            self.waiting_movers.resize(self.waiting.len(), mover as u32);
        }
        Ok(())
    }

    #[inline(never)]
    fn count_alike(&mut self, sides: Sides, mover: usize, cells: &[Cell]) {
        self.counts.clear();
        self.opponents.fill(cells.iter().map(|cell| &sides.opponents[cell.opponent()]));
        self.sliced.count_alike(&sides.movers[mover], &mut self.opponents, &mut self.counts);
    }

    #[inline(never)]
    fn count_waiting(&mut self, sides: Sides) {
        let movers = self.waiting_movers.iter().map(|&mover| &sides.movers[mover as usize]);
        let opponents = self.waiting.iter().map(|cell| &sides.opponents[cell.opponent()]);
        self.counts.clear();
        let least = if self.question == Question::TwoPlies { MIN_SLICED } else { 1 };
        if self.waiting.len() >= least {
            self.movers.fill(movers);
            self.opponents.fill(opponents);
            return self.sliced.count_mixed(
                &mut self.movers,
                &mut self.opponents,
                &mut self.counts,
            );
        }
        self.cpu.scalar(
            #[inline(always)]
            || {
                let counts = self.counts.for_writing(Category::Nodes);
                for (count, (mover, opponent)) in counts.iter_mut().zip(movers.zip(opponents)) {
                    *count = count_one(&position_of(mover, opponent), &mut self.moves);
                }
            },
        );
    }

    /// As [`Batcher::flush`], but a few positions are left to the sink if it can defer them.
    #[inline(always)]
    pub fn flush_or_defer(&mut self, sides: Sides, sink: &mut impl Counts) -> Result<()> {
        if self.waiting.len() > MOST_DEFERRED || !sink.can_defer() {
            return self.flush(sides, sink);
        }
        for (cell, mover) in self.waiting.drain(..).zip(self.waiting_movers.drain(..)) {
            sink.defer(
                &sides.movers[mover as usize],
                &sides.opponents[cell.opponent()],
                cell.tag(),
            );
        }
        Ok(())
    }

    /// Counts the positions that wait.
    #[inline(always)]
    pub fn flush(&mut self, sides: Sides, sink: &mut impl Counts) -> Result<()> {
        self.count_waiting(sides);
        let mut lanes = 0..0;
        for alike in self.waiting_movers.chunk_by(u32::eq) {
            lanes = lanes.end..lanes.end + alike.len();
            for (category, counts) in self.counts.iter() {
                let cells = &self.waiting[lanes.clone()];
                sink.take(alike[0] as usize, category, cells, &counts[lanes.clone()])?;
            }
        }
        self.waiting.clear();
        self.waiting_movers.clear();
        Ok(())
    }
}

/// `moves` is room for the moves that have to be made.
#[inline(always)]
fn count_one(position: &Position, moves: &mut Vec<RawMove>) -> u32 {
    Legal::new(position).each(|mv| moves.push(mv));
    let mut count = 0;
    for mv in moves.drain(..) {
        count += position.apply(mv).count_moves();
    }
    count
}
