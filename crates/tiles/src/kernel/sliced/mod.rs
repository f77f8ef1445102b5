//! perft(2) for hundreds of positions at once, one to a bit.
//!
//! The positions share the waiting king's square. All other men are transposed, so that a vector
//! holds one fact about every position, and every rule of chess is a few Boolean operations. The
//! work grows with the squares that any position uses, so they should be as alike as can be.

mod board;
mod flights;
mod men;
mod moves;
mod ours;
mod replies;
mod tally;
mod threats;
mod transpose;

pub use self::men::MAX_LANES;
use self::tally::each_lane;
pub use men::Halves;

use base::simd::{Cpu, InstructionSet, Kernel, Simd};
use chess::bitboard::{beside, rank, several, squares};
use chess::{Color, Half, MoveKind, RawMove};

use self::men::{Kind, Men, Scratch};
use self::moves::Generator;
use self::ours::{Movers, Ours};
use self::replies::Replies;
use super::position_of;

/// The kernel, with the type of its vectors hidden. It writes perft(2) of each lane.
pub trait SlicedKernel: Send {
    /// The most positions in a batch with one mover, and in one with a mover for each lane.
    fn alike_lanes(&self) -> usize;
    fn mixed_lanes(&self) -> usize;

    fn count_alike(&mut self, mover: &Half, opponents: &mut Halves, counts: &mut [u32]);
    fn count_mixed(&mut self, movers: &mut Halves, opponents: &mut Halves, counts: &mut [u32]);
}

pub fn kernel_for(cpu: Cpu) -> Box<dyn SlicedKernel> {
    struct Make;

    impl Kernel for Make {
        type Output = Box<dyn SlicedKernel>;

        fn run<I: InstructionSet>(self, instructions: I) -> Self::Output {
            let narrow = I::Narrow::from(instructions);
            Box::new(TwoWidths {
                wide: Sliced::new(I::Wide::from(instructions)),
                narrow: Sliced::new(narrow),
                movers: Men::new(narrow.splat(0)),
            })
        }
    }

    cpu.dispatch(Make)
}

/// Each further mover brings further moves, so mixed batches are narrow.
struct TwoWidths<N: Simd, W: Simd> {
    wide: Box<Sliced<W>>,
    narrow: Box<Sliced<N>>,
    movers: Men<N::Vector>,
}

impl<N: Simd, W: Simd> SlicedKernel for TwoWidths<N, W> {
    fn alike_lanes(&self) -> usize {
        64 * W::WORDS
    }

    fn mixed_lanes(&self) -> usize {
        64 * N::WORDS
    }

    fn count_alike(&mut self, mover: &Half, opponents: &mut Halves, counts: &mut [u32]) {
        let sliced = &mut *self.wide;
        sliced.simd.tuned(
            #[inline(always)]
            || {
                sliced.count(&Ours::alike(mover), opponents, counts);
                sliced.add_passant_captures(|_| *mover, opponents, counts);
            },
        );
    }

    fn count_mixed(&mut self, movers: &mut Halves, opponents: &mut Halves, counts: &mut [u32]) {
        let sliced = &mut *self.narrow;
        let men = &mut self.movers;
        sliced.simd.tuned(
            #[inline(always)]
            || {
                men.load(sliced.simd, movers, Color::White, &mut sliced.scratch);
                sliced.count(&Ours::differing(men), opponents, counts);
                sliced.add_passant_captures(|lane| movers.at(lane), opponents, counts);
            },
        );
    }
}

struct Sliced<S: Simd> {
    simd: S,
    scratch: Scratch<S::Vector>,
    generator: Generator<S>,
    replies: Replies<S>,
}

impl<S: Simd> Sliced<S> {
    fn new(simd: S) -> Box<Self> {
        let scratch = [[simd.splat(0); 64]; 3];
        Box::new(Sliced {
            simd,
            scratch,
            generator: Generator::new(simd),
            replies: Replies::new(simd),
        })
    }

    #[inline(always)]
    fn count<M: Movers<S::Vector>>(
        &mut self,
        ours: &Ours<M>,
        opponents: &mut Halves,
        counts: &mut [u32],
    ) {
        let Sliced { scratch, generator, replies, .. } = self;
        replies.board.load(opponents, scratch);
        replies.count_after_pass(ours);
        generator.generate(ours, &replies.board);
        for legal in &generator.moves {
            replies.count_after(ours, legal);
        }
        replies.add_up(counts);
    }

    /// The mover's en passant captures are rare enough to be made one by one.
    #[inline(always)]
    fn add_passant_captures(
        &self,
        mover_in: impl Fn(usize) -> Half,
        opponents: &Halves,
        counts: &mut [u32],
    ) {
        let men = &self.replies.board.men;
        for victim in squares(men.squares(Kind::Marked) & rank(4)) {
            each_lane::<S>(
                men.at(Kind::Marked, victim),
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
                        counts[lane] += position.apply(mv).count_moves();
                    }
                },
            );
        }
    }
}
