//! Makes batches of positions that share the waiting king's square, and counts each by the kernel
//! that suits it.

use base::error::Result;
use base::simd::Cpu;
use chess::{Half, Legal, Position, RawMove};

use super::category::{Category, Question};
use super::position_of;
use super::sliced::{self, Halves, LaneCounts, SlicedKernel};
use crate::LaneSet;

/// Below this many positions, a batch is quicker one by one.
const MIN_SLICED: usize = 20;
/// Up to this many positions are quicker counted with those of later tiles.
pub const MOST_DEFERRED: usize = 192;
/// A mover with this share of a mixed batch is quicker alone, in percent.
const LEAST_SHARE_OF_BATCH: usize = 50;

/// Some positions of one mover.
#[derive(Clone, Copy)]
pub struct Cells<'a> {
    /// Each waiting half, as its place in a list.
    pub opponents: &'a [u32],
    /// Whatever the caller wants back with each count.
    pub tags: &'a [u32],
}

impl<'a> Cells<'a> {
    #[inline(always)]
    fn split_off(&mut self, count: usize) -> Cells<'a> {
        let (opponents, tags);
        (opponents, self.opponents) = self.opponents.split_at(count);
        (tags, self.tags) = self.tags.split_at(count);
        Cells { opponents, tags }
    }
}

/// Takes the counts of some positions of one mover, who is given as his place in a list.
pub trait Counts {
    /// Where a count is 0, there may be no position, and any tag.
    fn take(
        &mut self,
        mover: usize,
        category: Category,
        tags: &[u32],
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

impl Sides<'_> {
    #[inline(always)]
    fn opponents_at(&self, places: &[u32]) -> impl ExactSizeIterator<Item = &Half> {
        places.iter().map(|&place| &self.opponents[place as usize])
    }
}

/// Positions that wait for those of other movers to fill a batch.
#[derive(Default)]
struct Waiting {
    movers: Vec<u32>,
    opponents: Vec<u32>,
    tags: Vec<u32>,
}

impl Waiting {
    fn len(&self) -> usize {
        self.tags.len()
    }

    fn clear(&mut self) {
        self.movers.clear();
        self.opponents.clear();
        self.tags.clear();
    }
}

pub struct Batcher {
    pub cpu: Cpu,
    question: Question,
    sliced: Box<dyn SlicedKernel>,
    /// Room for the moves of one position.
    moves: Vec<RawMove>,
    waiting: Waiting,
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
            waiting: Waiting::default(),
            movers: Halves::new(),
            opponents: Halves::new(),
            counts: LaneCounts::default(),
        }
    }

    /// The positions of one mover that fill a batch.
    pub fn full_batch(&self) -> usize {
        self.sliced.alike_lanes()
    }

    /// The positions of one mover that are worth a batch of their own.
    pub fn least_alike(&self) -> usize {
        self.sliced.mixed_lanes() * LEAST_SHARE_OF_BATCH / 100
    }

    /// Takes positions of one mover. Some may wait until [`Batcher::flush`], which must come
    /// before the king's square or the lists change.
    #[inline(always)]
    pub fn add(
        &mut self,
        sides: Sides,
        mover: usize,
        mut cells: Cells,
        sink: &mut impl Counts,
    ) -> Result<()> {
        while let left @ 1.. = cells.tags.len() {
            let batch = cells.split_off(left.min(self.full_batch()));
            if batch.tags.len() >= self.least_alike() {
                self.load(sides, batch.opponents);
                self.count_loaded(sides, mover, batch.tags, sink)?;
                continue;
            }
            if self.waiting.len() + batch.tags.len() > self.sliced.mixed_lanes() {
                self.flush(sides, sink)?;
            }
            self.waiting.opponents.extend_from_slice(batch.opponents);
            self.waiting.tags.extend_from_slice(batch.tags);
            self.waiting.movers.resize(self.waiting.len(), mover as u32);
        }
        Ok(())
    }

    /// Counts the movers of a tile against up to a full batch of opponents, each of whom meets some
    /// `lanes`. It leaves out the movers who meet few, and returns the others.
    #[inline(always)]
    pub fn count_window<'t>(
        &mut self,
        sides: Sides,
        opponents: &[u32],
        lanes: &[LaneSet],
        tags_of: impl Fn(usize) -> &'t [u32],
        sink: &mut impl Counts,
    ) -> Result<LaneSet> {
        let least = self.least_alike();
        self.load(sides, opponents);
        let counted = self.sliced.alike(opponents.len()).load_lanes(lanes, least);
        for lane in counted.iter() {
            self.sliced.alike(opponents.len()).turn_to(lane);
            self.count_loaded(sides, lane, tags_of(lane), sink)?;
        }
        Ok(counted)
    }

    #[inline(never)]
    fn load(&mut self, sides: Sides, opponents: &[u32]) {
        self.opponents.fill(sides.opponents_at(opponents));
        self.sliced.alike(opponents.len()).load(&mut self.opponents);
    }

    #[inline(always)]
    fn count_loaded(
        &mut self,
        sides: Sides,
        mover: usize,
        tags: &[u32],
        sink: &mut impl Counts,
    ) -> Result<()> {
        self.counts.clear();
        self.sliced.alike(tags.len()).count_against(
            &sides.movers[mover],
            &self.opponents,
            &mut self.counts,
        );
        for (category, counts) in self.counts.iter() {
            sink.take(mover, category, tags, &counts[..tags.len()])?;
        }
        Ok(())
    }

    #[inline(never)]
    fn count_waiting(&mut self, sides: Sides) {
        let movers = self.waiting.movers.iter().map(|&mover| &sides.movers[mover as usize]);
        let opponents = sides.opponents_at(&self.waiting.opponents);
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
        let Waiting { movers, opponents, tags } = &self.waiting;
        for ((&mover, opponent), &tag) in movers.iter().zip(sides.opponents_at(opponents)).zip(tags)
        {
            sink.defer(&sides.movers[mover as usize], opponent, tag);
        }
        self.waiting.clear();
        Ok(())
    }

    /// Counts the positions that wait.
    #[inline(always)]
    pub fn flush(&mut self, sides: Sides, sink: &mut impl Counts) -> Result<()> {
        self.count_waiting(sides);
        let mut lanes = 0..0;
        for alike in self.waiting.movers.chunk_by(u32::eq) {
            lanes = lanes.end..lanes.end + alike.len();
            for (category, counts) in self.counts.iter() {
                let tags = &self.waiting.tags[lanes.clone()];
                sink.take(alike[0] as usize, category, tags, &counts[lanes.clone()])?;
            }
        }
        self.waiting.clear();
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
