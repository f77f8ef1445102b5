//! perft(2) for hundreds of positions at once, one to a bit.
//!
//! The positions share the mover's half and the waiting king's square. The other waiting men are
//! transposed into a [`Board`], on which every rule of chess is a few boolean operations for all
//! positions. The replies to a pass are counted once. Each move then adds only its difference.

mod board;
mod king;
mod moves;
mod tally;

use std::ops::Range;

use self::board::{Board, count_pawn_move};
use self::king::{Disturbance, Threats, count_passant};
use self::moves::{Generator, LaneMove};
use self::tally::LaneTally;
use crate::chess::bitboard::{Bitboard, rank, squares};
use crate::chess::{Color, Half, MoveKind, Position, RawMove, Square, attacks};
use crate::simd::{Cpu, InstructionSet, Kernel, MAX_WORDS, Simd, Vector};

/// The positions in a full batch.
pub const MAX_LANES: usize = 64 * MAX_WORDS;

/// Waiting halves, as their owner sees them, whose kings all stand on one square.
#[repr(align(64))]
pub struct Members {
    planes: [[u64; MAX_LANES]; 3],
    len: usize,
}

impl Default for Members {
    fn default() -> Members {
        Members { planes: [[0; MAX_LANES]; 3], len: 0 }
    }
}

impl Members {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// The batch must not be full.
    #[inline(always)]
    pub fn push(&mut self, half: &Half) {
        let lane = self.len % MAX_LANES;
        self.planes[0][lane] = half.step;
        self.planes[1][lane] = half.diag;
        self.planes[2][lane] = half.orth;
        self.len += 1;
    }

    /// Puts up to a full batch in place of what it holds.
    #[inline(always)]
    pub fn fill<'a>(&mut self, halves: impl ExactSizeIterator<Item = &'a Half>) {
        self.len = halves.len();
        for (lane, half) in (0..MAX_LANES).zip(halves) {
            self.planes[0][lane] = half.step;
            self.planes[1][lane] = half.diag;
            self.planes[2][lane] = half.orth;
        }
    }

    #[inline(always)]
    pub fn half(&self, lane: usize) -> Half {
        Half::from_planes([self.planes[0][lane], self.planes[1][lane], self.planes[2][lane]])
    }

    #[inline(always)]
    pub fn position(&self, us: &Half, lane: usize) -> Position {
        Members::join(us, &self.half(lane))
    }

    /// Whose turn it is makes no difference to a count.
    #[inline(always)]
    pub fn join(us: &Half, member: &Half) -> Position {
        Position { us: *us, them: member.flipped(), turn: Color::White }
    }

    /// Spare lanes repeat the first, so that they use no further squares.
    #[inline(always)]
    fn fill_spare_lanes(&mut self, lanes: Range<usize>) {
        for plane in &mut self.planes {
            let first = plane[lanes.start];
            plane[self.len.min(lanes.end)..lanes.end].fill(first);
        }
    }
}

/// The kernel, with the type of its vectors hidden.
pub trait SlicedKernel: Send {
    /// Writes perft(2) of each lane, with `us` to move.
    fn count(&mut self, us: &Half, members: &mut Members, counts: &mut [u32; MAX_LANES]);
}

pub fn kernel_for(cpu: Cpu) -> Box<dyn SlicedKernel> {
    struct Make;

    impl Kernel for Make {
        type Output = Box<dyn SlicedKernel>;

        fn run<I: InstructionSet>(self, instructions: I) -> Self::Output {
            let narrow = Sliced::new(I::Narrow::from(instructions));
            let wide = Sliced::new(I::Wide::from(instructions));
            Box::new(TwoWidths { narrow, wide })
        }
    }

    cpu.dispatch(Make)
}

struct TwoWidths<N: Simd, W: Simd> {
    narrow: Box<Sliced<N>>,
    wide: Box<Sliced<W>>,
}

impl<N: Simd, W: Simd> SlicedKernel for TwoWidths<N, W> {
    fn count(&mut self, us: &Half, members: &mut Members, counts: &mut [u32; MAX_LANES]) {
        for start in (0..members.len).step_by(Sliced::<W>::LANES) {
            if members.len - start <= Sliced::<N>::LANES {
                self.narrow.count(us, members, start, counts);
            } else {
                self.wide.count(us, members, start, counts);
            }
        }
    }
}

/// Lane `l` of a vector is bit `l / WORDS` of word `l % WORDS`.
struct Sliced<S: Simd> {
    generator: Generator<S>,
    replies: Replies<S>,
}

impl<S: Simd> Sliced<S> {
    const LANES: usize = 64 * S::WORDS;

    fn new(simd: S) -> Box<Self> {
        Box::new(Sliced { generator: Generator::new(simd), replies: Replies::new(simd) })
    }

    /// Counts one vector's worth of members, from `start` on.
    #[inline(never)]
    fn count(&mut self, us: &Half, members: &mut Members, start: usize, counts: &mut [u32]) {
        let Sliced { generator, replies } = self;
        replies.simd.tuned(
            #[inline(always)]
            || {
                let lanes = start..start + Self::LANES;
                members.fill_spare_lanes(lanes.clone());
                replies.board.load(members, lanes.clone());
                replies.count_after_pass(us);
                generator.generate(us, &replies.board);
                let disturbance = Disturbance::new(us, &replies.board);
                for legal in &generator.moves {
                    replies.count_after(us, legal, disturbance.includes(legal.mv));
                }
                replies.add_up(&mut counts[lanes.clone()]);
                add_passant_captures(us, members, lanes, &replies.board, counts);
            },
        );
    }
}

/// A lane's count is `unchecking` x `pass` + `undisturbing` x `king_moves` + `gained` - `lost`.
struct Replies<S: Simd> {
    simd: S,
    board: Board<S>,
    threats_after_pass: Threats<S::Vector>,
    threats_after_move: Threats<S::Vector>,
    /// The replies to a pass by all men but the king, legal or not.
    pass: LaneTally<S>,
    /// The king's replies to a pass.
    king_moves: LaneTally<S>,
    /// Our moves that give no check.
    unchecking: LaneTally<S>,
    /// Our moves that change nothing for the king.
    undisturbing: LaneTally<S>,
    gained: LaneTally<S>,
    lost: LaneTally<S>,
}

impl<S: Simd> Replies<S> {
    fn new(simd: S) -> Self {
        Replies {
            simd,
            board: Board::new(simd),
            threats_after_pass: Threats::new(),
            threats_after_move: Threats::new(),
            pass: LaneTally::new(simd),
            king_moves: LaneTally::new(simd),
            unchecking: LaneTally::new(simd),
            undisturbing: LaneTally::new(simd),
            gained: LaneTally::new(simd),
            lost: LaneTally::new(simd),
        }
    }

    #[inline(always)]
    fn count_after_pass(&mut self, us: &Half) {
        let all = self.simd.splat(u64::MAX);
        self.board.trace_sliders(us.all(), &mut self.pass);
        for from in squares(self.board.pawns.used | self.board.knights.used) {
            self.board.count_leaps(from, (us.all(), !0), all, &mut self.pass);
            self.pass.settle();
        }
        self.threats_after_pass.find(us, &self.board, all);
        self.threats_after_pass.count_king_moves(us, &self.board, [all; 2], &mut self.king_moves);
    }

    #[inline(always)]
    fn count_after(&mut self, us: &Half, legal: &LaneMove<S::Vector>, disturbs: bool) {
        let LaneMove { lanes, mv, .. } = *legal;
        let removed = self.board.remove(mv.to);
        let mut ours = us.all() ^ mv.from.bit() | mv.to.bit();
        let mut unchecked = lanes;
        let mut threats = &self.threats_after_pass;
        if disturbs {
            let after = us.after(mv);
            ours = after.all();
            unchecked = self.threats_after_move.find(&after, &self.board, lanes);
            threats = &self.threats_after_move;
            threats.count_king_moves(&after, &self.board, [lanes, unchecked], &mut self.gained);
            threats.count_evasions(ours, &self.board, &mut self.gained);
        } else {
            self.undisturbing.add(lanes);
        }
        threats.count_pinned_moves(ours, &self.board, unchecked, &mut self.lost);
        self.board.restore(removed);

        if mv.kind == MoveKind::Castle {
            self.count_afresh(ours, unchecked);
        } else {
            self.unchecking.add(unchecked);
            self.count_difference(us.all() ^ mv.from.bit(), legal, unchecked);
        }
        if mv.kind == MoveKind::Passing {
            count_passant(us, &self.board, (mv, lanes), &mut self.gained);
        }
        self.gained.settle();
        self.lost.settle();
    }

    /// Castling moves two men, and is too rare to need a difference of its own.
    #[inline(always)]
    fn count_afresh(&mut self, ours: Bitboard, lanes: S::Vector) {
        for from in squares(self.board.occupied.used & !ours) {
            self.board.count_moves(from, (ours, !0), lanes, &mut self.gained);
            self.gained.settle();
        }
    }

    /// Counts how a move changes the replies to a pass. `others` are our men that stay.
    #[inline(always)]
    fn count_difference(
        &mut self,
        others: Bitboard,
        legal: &LaneMove<S::Vector>,
        lanes: S::Vector,
    ) {
        let Replies { board, gained, lost, .. } = self;
        let RawMove { from, to, .. } = legal.mv;
        let captures = lanes & board.occupied.at(to);
        let quiet = lanes ^ captures;
        board.count_vacancy(from, others, lanes, [gained, lost]);
        board.count_vacancy(to, others, quiet, [lost, gained]);

        // A slider that attacked the man from behind still attacks it.
        if let Some(direction) = legal.direction
            && board.is_reached(from, direction)
        {
            let behind = board.incoming(from, direction);
            let ray = direction.ray(to, others | board.always);
            board.count_ray((to, direction), ray, quiet & behind, lost);
            gained.add(captures & behind);
        }
        if captures.any() {
            board.count_moves(to, (others, !0), captures, lost);
            count_recaptures(board, to, captures, gained);
        }
    }

    #[inline(always)]
    fn add_up(&mut self, counts: &mut [u32]) {
        let pass = self.pass.totals();
        let unchecking = self.unchecking.totals();
        let king_moves = self.king_moves.totals();
        let undisturbing = self.undisturbing.totals();
        let gained = self.gained.totals();
        let lost = self.lost.totals();
        for (lane, count) in counts[..64 * S::WORDS].iter_mut().enumerate() {
            let replies = pass[lane] * unchecking[lane] + king_moves[lane] * undisturbing[lane];
            *count = (replies + gained[lane]).wrapping_sub(lost[lane]);
        }
        self.pass.clear();
        self.unchecking.clear();
        self.king_moves.clear();
        self.undisturbing.clear();
        self.gained.clear();
        self.lost.clear();
    }
}

/// The men that guarded a square can take the man that has captured on it.
#[inline(always)]
fn count_recaptures<S: Simd>(
    board: &Board<S>,
    square: Square,
    lanes: S::Vector,
    moves: &mut LaneTally<S>,
) {
    for direction in board.arrivals(square) {
        moves.add(lanes & board.incoming(square, direction));
    }
    for from in squares(attacks::knight(square) & board.knights.used) {
        moves.add(lanes & board.knights.at(from));
    }
    for from in squares(board.pawns_attacking(square)) {
        count_pawn_move(square, lanes & board.pawns.at(from), moves);
    }
}

/// The mover's en passant captures are rare enough to be made one by one.
#[inline(always)]
fn add_passant_captures<S: Simd>(
    us: &Half,
    members: &Members,
    lanes: Range<usize>,
    board: &Board<S>,
    counts: &mut [u32],
) {
    for victim in squares(board.marked.used & rank(4)) {
        for (word, bits) in board.marked.at(victim).words().into_iter().enumerate() {
            let open = squares(bits).map(|bit| lanes.start + bit.index() * S::WORDS + word);
            for lane in open.take_while(|&lane| lane < members.len) {
                let position = members.position(us, lane);
                for from in squares(position.passant_capturers(victim.bit())) {
                    let mv = RawMove { from, to: victim.ahead(8), kind: MoveKind::EnPassant };
                    counts[lane] += position.apply(mv).count_moves();
                }
            }
        }
    }
}
