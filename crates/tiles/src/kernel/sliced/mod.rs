//! perft(2), or a breakdown of the moves, for hundreds of positions at once, one to a bit.
//!
//! The positions share the waiting king's square. All other men are transposed, so that a vector
//! holds one fact about every position, and every rule of chess is a few Boolean operations. The
//! work grows with the squares that any position uses, so they should be as alike as can be.

mod board;
mod breakdown;
mod costs;
mod counts;
mod flights;
mod men;
mod moves;
mod number;
mod ours;
mod replies;
mod tally;
mod threats;
mod transpose;

pub use self::men::MAX_LANES;
use self::tally::each_lane;
pub use counts::LaneCounts;
pub use men::Halves;

use base::simd::{Cpu, InstructionSet, Kernel, Simd, Vector};
use chess::bitboard::{beside, rank, several, squares};
use chess::{Color, Half, MoveKind, Position, RawMove};

use self::breakdown::Breakdown;
use self::men::{Kind, Men, Scratch};
use self::moves::Generator;
use self::ours::{Movers, Ours};
use self::replies::Replies;
use self::transpose::transpose_words;
use super::category::{Category, Question};
use super::position_of;
use crate::LaneSet;

/// The kernel, with the type of its vectors hidden.
pub trait SlicedKernel: Send {
    /// The most positions in a batch with one mover.
    fn alike_lanes(&self) -> usize;
    /// The most in a batch with a mover for each lane.
    fn mixed_lanes(&self) -> usize;

    /// The narrowest kernel for one mover and so many opponents.
    fn alike(&mut self, opponents: usize) -> &mut dyn AlikeKernel;
    fn count_mixed(&mut self, movers: &mut Halves, opponents: &mut Halves, counts: &mut LaneCounts);
}

/// Counts one mover after another against the same opponents.
pub trait AlikeKernel {
    /// For now, the mover is taken to meet them all.
    fn load(&mut self, opponents: &mut Halves);
    /// Takes the lanes of a tile that each opponent meets, and returns those that meet at `least`
    /// so many.
    fn load_lanes(&mut self, lanes: &[LaneSet], least: usize) -> LaneSet;
    /// From now on, the mover meets only the opponents of that lane. The others count 0.
    fn turn_to(&mut self, lane: usize);
    fn count_against(&mut self, mover: &Half, opponents: &Halves, counts: &mut LaneCounts);
}

pub fn kernel_for(cpu: Cpu, question: Question) -> Box<dyn SlicedKernel> {
    struct Make(Question);

    impl Kernel for Make {
        type Output = Box<dyn SlicedKernel>;

        fn run<I: InstructionSet>(self, instructions: I) -> Self::Output {
            let narrow = I::Narrow::from(instructions);
            Box::new(Widths::<I> {
                widest: None,
                instructions,
                question: self.0,
                wide: Sliced::new(I::Wide::from(instructions), self.0),
                narrow: Sliced::new(narrow, self.0),
                movers: Men::new(narrow.splat(0)),
            })
        }
    }

    cpu.dispatch(Make(question))
}

/// Each further mover brings further moves, so mixed batches are narrow.
struct Widths<I: InstructionSet> {
    /// Made when first needed, which a small count never does.
    widest: Option<Box<Sliced<I::Widest>>>,
    wide: Box<Sliced<I::Wide>>,
    narrow: Box<Sliced<I::Narrow>>,
    instructions: I,
    question: Question,
    movers: Men<<I::Narrow as Simd>::Vector>,
}

impl<I: InstructionSet> SlicedKernel for Widths<I> {
    fn alike_lanes(&self) -> usize {
        64 * I::Widest::WORDS
    }

    fn mixed_lanes(&self) -> usize {
        64 * I::Narrow::WORDS
    }

    fn alike(&mut self, opponents: usize) -> &mut dyn AlikeKernel {
        if opponents <= 64 * I::Narrow::WORDS {
            return &mut *self.narrow;
        }
        if opponents <= 64 * I::Wide::WORDS {
            return &mut *self.wide;
        }
        let new = || Sliced::new(I::Widest::from(self.instructions), self.question);
        &mut **self.widest.get_or_insert_with(new)
    }

    fn count_mixed(
        &mut self,
        movers: &mut Halves,
        opponents: &mut Halves,
        counts: &mut LaneCounts,
    ) {
        let sliced = &mut *self.narrow;
        let men = &mut self.movers;
        sliced.simd.tuned(
            #[inline(always)]
            || {
                men.load(sliced.simd, movers, Color::White, &mut sliced.scratch);
                sliced.load(opponents);
                sliced.count(&Ours::differing(men), counts);
                sliced.add_passant_captures(|lane| movers.at(lane), opponents, counts);
            },
        );
    }
}

struct Sliced<S: Simd> {
    simd: S,
    /// After [`AlikeKernel::load_lanes`], the first has the opponents of each lane of the tile.
    scratch: Scratch<S::Vector>,
    generator: Generator<S>,
    replies: Replies<S>,
    /// If it is there, it is counted in place of the replies.
    breakdown: Option<Breakdown<S>>,
}

impl<S: Simd> Sliced<S> {
    #[inline(never)]
    fn new(simd: S, question: Question) -> Box<Self> {
        let scratch = [[simd.splat(0); 64]; 3];
        Box::new(Sliced {
            simd,
            scratch,
            generator: Generator::new(simd),
            replies: Replies::new(simd),
            breakdown: (question == Question::Breakdown).then(|| Breakdown::new(simd)),
        })
    }

    #[inline(always)]
    fn count<M: Movers<S::Vector>>(&mut self, ours: &Ours<M>, counts: &mut LaneCounts) {
        let Sliced { generator, replies, breakdown, .. } = self;
        replies.trace_sliders(ours);
        let moves = generator.generate(ours, &replies.board);
        if let Some(breakdown) = breakdown {
            return breakdown.count(ours, &replies.board, moves, counts);
        }
        replies.count_after_pass(ours);
        replies.count_after_each(ours, moves);
        replies.add_up(moves, counts.for_writing(Category::Nodes));
    }

    /// The mover's en passant captures are rare enough to be made one by one.
    #[inline(always)]
    fn add_passant_captures(
        &self,
        mover_in: impl Fn(usize) -> Half,
        opponents: &Halves,
        counts: &mut LaneCounts,
    ) {
        let men = &self.replies.board.men;
        for victim in squares(men.squares(Kind::Marked) & rank(4)) {
            each_lane::<S>(
                men.at(Kind::Marked, victim) & self.replies.board.lanes,
                #[inline(always)]
                |lane| {
                    if lane >= opponents.len() {
                        return;
                    }
                    let position = position_of(&mover_in(lane), &opponents.at(lane));
                    // The mark says that a capture is legal, so a lone neighbour needs no test.
                    let mut capturers = beside(victim.bit()) & position.us.pawns();
                    if several(capturers) {
                        capturers = position.passant_capturers(victim.bit());
                    }
                    for from in squares(capturers) {
                        let mv = RawMove { from, to: victim.ahead(8), kind: MoveKind::EnPassant };
                        if self.breakdown.is_some() {
                            add_categories(&position, mv, lane, counts);
                        } else {
                            counts.add(Category::Nodes, lane, position.apply(mv).count_moves());
                        }
                    }
                },
            );
        }
    }
}

impl<S: Simd> AlikeKernel for Sliced<S> {
    #[inline(never)]
    fn load(&mut self, opponents: &mut Halves) {
        self.simd.tuned(
            #[inline(always)]
            || self.replies.load(opponents, &mut self.scratch),
        );
    }

    fn load_lanes(&mut self, lanes: &[LaneSet], least: usize) -> LaneSet {
        let mut words = [0; MAX_LANES];
        words.iter_mut().zip(lanes).for_each(|(word, lanes)| *word = lanes.0);
        transpose_words(self.simd, &words, &mut self.scratch[0]);
        self.simd.tuned(
            #[inline(always)]
            || {
                let mut worthy = LaneSet::NONE;
                for (lane, opponents) in self.scratch[0].iter().enumerate() {
                    let count: u32 = opponents.words().into_iter().map(u64::count_ones).sum();
                    worthy |= LaneSet::of(lane).when(count as usize >= least);
                }
                worthy
            },
        )
    }

    fn turn_to(&mut self, lane: usize) {
        self.replies.board.lanes = self.scratch[0][lane];
    }

    fn count_against(&mut self, mover: &Half, opponents: &Halves, counts: &mut LaneCounts) {
        self.simd.tuned(
            #[inline(always)]
            || {
                self.count(&Ours::alike(mover), counts);
                self.add_passant_captures(|_| *mover, opponents, counts);
            },
        );
    }
}

#[inline(never)]
fn add_categories(position: &Position, mv: RawMove, lane: usize, counts: &mut LaneCounts) {
    Category::each_of(position, mv, |category| counts.add(category, lane, 1));
}
