//! The waiting sides of a batch, transposed: a mask of lanes for each square and kind of man.
//! Squares are as the mover sees them, so these pawns advance down the board.

use std::ops::Range;

use super::Members;
use super::tally::{LaneTally, transpose};
use crate::chess::bitboard::{Bitboard, beside, rank, squares};
use crate::chess::{Color, Direction, Role, Slide, Square, attacks};
use crate::simd::{Simd, Vector};

/// The lanes that have something on each square.
pub struct Plane<V> {
    lanes: [V; 64],
    /// The squares on which any lane has it. All others are skipped.
    pub used: Bitboard,
}

impl<V: Vector> Plane<V> {
    fn new(zero: V) -> Plane<V> {
        Plane { lanes: [zero; 64], used: 0 }
    }

    #[inline(always)]
    pub fn at(&self, square: Square) -> V {
        self.lanes[square.index()]
    }

    #[inline(always)]
    fn set(&mut self, square: Square, lanes: V) {
        self.lanes[square.index()] = lanes;
        self.used = self.used & !square.bit() | u64::from(lanes.any()) << square.index();
    }
}

pub struct Board<S: Simd> {
    pub simd: S,
    pub king: Square,
    pub occupied: Plane<S::Vector>,
    /// The squares that are occupied in every lane.
    pub always: Bitboard,
    pub pawns: Plane<S::Vector>,
    pub knights: Plane<S::Vector>,
    sliders: [Plane<S::Vector>; 2],
    /// Rooks that may castle, and pawns that may be taken en passant.
    pub marked: Plane<S::Vector>,
    /// By square and direction: the lanes in which a slider's attack arrives, before the move.
    /// Only the directions in `arrivals` are up to date.
    incoming: [[S::Vector; 8]; 64],
    arrivals: [u8; 64],
}

/// The men of one square, while a capture has taken them off the board.
pub struct Removed<V> {
    square: Square,
    lanes: V,
    always: Bitboard,
}

impl<S: Simd> Board<S> {
    pub fn new(simd: S) -> Self {
        let zero = simd.splat(0);
        Board {
            simd,
            king: Square::default(),
            occupied: Plane::new(zero),
            always: 0,
            pawns: Plane::new(zero),
            knights: Plane::new(zero),
            sliders: [Plane::new(zero), Plane::new(zero)],
            marked: Plane::new(zero),
            incoming: [[zero; 8]; 64],
            arrivals: [0; 64],
        }
    }

    #[inline(always)]
    pub fn load(&mut self, members: &Members, lanes: Range<usize>) {
        // The planes of the halves are transposed where three of the results will stand.
        let buffers = [&mut self.pawns.lanes, &mut self.knights.lanes, &mut self.marked.lanes];
        for (buffer, words) in buffers.into_iter().zip(&members.planes) {
            for (row, words) in buffer.iter_mut().zip(words[lanes.clone()].chunks_exact(S::WORDS)) {
                *row = self.simd.load(words);
            }
            transpose(self.simd, buffer);
        }
        self.king = members.half(0).king().seen_by(Color::Black);
        self.always = 0;
        for index in 0..32 {
            // Members are held as their owner sees them, so ranks trade places.
            let near = Square::new(index);
            let far = near.seen_by(Color::Black);
            let near_planes = self.raw_planes(far);
            let far_planes = self.raw_planes(near);
            self.decode(near, near_planes);
            self.decode(far, far_planes);
        }
    }

    #[inline(always)]
    fn raw_planes(&self, square: Square) -> [S::Vector; 3] {
        [self.pawns.at(square), self.knights.at(square), self.marked.at(square)]
    }

    /// The code of the planes is that of [`Half`](crate::chess::Half).
    #[inline(always)]
    fn decode(&mut self, square: Square, [step, diag, orth]: [S::Vector; 3]) {
        let occupied = step | diag | orth;
        let marked = step & diag & orth;
        let mut pawns = step & !(diag | orth);
        let mut straight = orth & !step;
        if square.rank() == 7 {
            straight |= marked;
        } else {
            pawns |= marked;
        }
        self.always |= u64::from(!(!occupied).any()) << square.index();
        self.occupied.set(square, occupied);
        self.pawns.set(square, pawns);
        self.knights.set(square, step & diag & !orth);
        self.sliders[Slide::Straight as usize].set(square, straight);
        self.sliders[Slide::Diagonal as usize].set(square, diag & !step);
        self.marked.set(square, marked);
    }

    #[inline(always)]
    pub fn sliders(&self, slide: Slide) -> &Plane<S::Vector> {
        &self.sliders[slide as usize]
    }

    /// Clears a square's occupancy. Its men stay in their own planes, under the mover's man.
    #[inline(always)]
    pub fn remove(&mut self, square: Square) -> Removed<S::Vector> {
        let removed = Removed { square, lanes: self.occupied.at(square), always: self.always };
        self.occupied.lanes[square.index()] = self.simd.splat(0);
        self.always &= !square.bit();
        removed
    }

    #[inline(always)]
    pub fn restore(&mut self, removed: Removed<S::Vector>) {
        self.occupied.lanes[removed.square.index()] = removed.lanes;
        self.always = removed.always;
    }

    /// Those of `lanes` that have no man on any of the squares.
    #[inline(always)]
    pub fn where_empty(&self, set: Bitboard, mut lanes: S::Vector) -> S::Vector {
        for square in squares(set & self.occupied.used) {
            lanes &= !self.occupied.at(square);
        }
        lanes
    }

    /// Finds what the sliders attack, given the mover's men, and counts their moves.
    #[inline(always)]
    pub fn trace_sliders(&mut self, ours: Bitboard, moves: &mut LaneTally<S>) {
        self.arrivals = [0; 64];
        for direction in Direction::ALL {
            let sliders = &self.sliders[direction.slide() as usize];
            let mut origins = sliders.used;
            while origins != 0 {
                // One sweep from the rearmost slider serves all the sliders that it passes.
                let first = if direction.is_ascending() {
                    origins.trailing_zeros()
                } else {
                    origins.ilog2()
                };
                let mut square = Square::new(first as u8);
                let ray = direction.ray(square, ours | self.always);
                origins &= !(square.bit() | ray & !self.always);
                let mut lanes = sliders.at(square);
                for _ in 0..ray.count_ones() {
                    square = direction.next(square);
                    self.incoming[square.index()][direction as usize] = lanes;
                    self.arrivals[square.index()] |= 1 << direction as u8;
                    lanes &= !self.occupied.at(square);
                    moves.add(lanes);
                    lanes |= sliders.at(square);
                }
            }
            moves.settle();
        }
    }

    /// The directions in which sliders attack a square in any lane.
    #[inline(always)]
    pub fn arrivals(&self, square: Square) -> impl Iterator<Item = Direction> + use<S> {
        squares(self.arrivals[square.index()].into()).map(|bit| Direction::ALL[bit.index() % 8])
    }

    /// The lanes in which a slider attacks a square in one of its [`Board::arrivals`].
    #[inline(always)]
    pub fn incoming(&self, square: Square, direction: Direction) -> S::Vector {
        self.incoming[square.index()][direction as usize]
    }

    #[inline(always)]
    pub fn is_reached(&self, square: Square, direction: Direction) -> bool {
        self.arrivals[square.index()] >> direction as u8 & 1 == 1
    }

    /// The squares from which a pawn may attack a square.
    #[inline(always)]
    pub fn pawns_attacking(&self, square: Square) -> Bitboard {
        beside(square.bit()) << 8 & self.pawns.used
    }

    /// The lanes in which a square is attacked, before the move.
    #[inline(always)]
    pub fn attacked(&self, square: Square) -> S::Vector {
        let by_king = attacks::king(self.king) & square.bit() != 0;
        let mut lanes = self.simd.splat(if by_king { u64::MAX } else { 0 });
        for direction in self.arrivals(square) {
            lanes |= self.incoming(square, direction);
        }
        for from in squares(attacks::knight(square) & self.knights.used) {
            lanes |= self.knights.at(from);
        }
        for from in squares(self.pawns_attacking(square)) {
            lanes |= self.pawns.at(from);
        }
        lanes
    }

    /// Counts a slider's moves along a ray that starts next to `from`.
    #[inline(always)]
    pub fn count_ray(
        &self,
        (from, direction): (Square, Direction),
        ray: Bitboard,
        mut lanes: S::Vector,
        moves: &mut LaneTally<S>,
    ) {
        let mut square = from;
        for _ in 0..(ray & !self.always).count_ones() {
            square = direction.next(square);
            lanes &= !self.occupied.at(square);
            moves.add(lanes);
        }
    }

    /// Counts the moves of a pawn or knight on `from` that end on `onto`, legal or not.
    #[inline(always)]
    pub fn count_leaps(
        &self,
        from: Square,
        (ours, onto): (Bitboard, Bitboard),
        lanes: S::Vector,
        moves: &mut LaneTally<S>,
    ) {
        if self.knights.used & from.bit() != 0 {
            let knights = lanes & self.knights.at(from);
            for to in squares(attacks::knight(from) & onto & !self.always) {
                moves.add(knights & !self.occupied.at(to));
            }
        }
        if self.pawns.used & from.bit() != 0 {
            let pawns = lanes & self.pawns.at(from);
            for to in squares(beside(from.bit()) >> 8 & ours & onto) {
                count_pawn_move(to, pawns, moves);
            }
            let single = from.bit() >> 8 & !ours & onto;
            if single != 0 {
                let stepped = pawns & !self.occupied.at(from.back(8));
                count_pawn_move(from.back(8), stepped, moves);
                if (single & rank(5)) >> 8 & !ours != 0 {
                    moves.add(stepped & !self.occupied.at(from.back(16)));
                }
            }
        }
    }

    /// Counts the moves of any man but the king on `from` that end on `onto`, legal or not.
    /// Of each line through `from`, `onto` holds all or nothing.
    #[inline(always)]
    pub fn count_moves(
        &self,
        from: Square,
        (ours, onto): (Bitboard, Bitboard),
        lanes: S::Vector,
        moves: &mut LaneTally<S>,
    ) {
        self.count_leaps(from, (ours, onto), lanes, moves);
        for slide in Slide::BOTH {
            let sliders = lanes & self.sliders(slide).at(from);
            if sliders.any() {
                let reach = slide.attacks(from, ours | self.always) & onto;
                for direction in slide.directions() {
                    let ray = reach & direction.to_edge(from);
                    self.count_ray((from, direction), ray, sliders, moves);
                }
            }
        }
    }

    /// Counts what these men gain and lose when a man of the mover's leaves `square`.
    /// With the tallies swapped, it counts what they do when one arrives there.
    #[inline(always)]
    pub fn count_vacancy(
        &self,
        square: Square,
        ours: Bitboard,
        lanes: S::Vector,
        [gained, lost]: [&mut LaneTally<S>; 2],
    ) {
        for direction in self.arrivals(square) {
            let ray = direction.ray(square, ours | self.always);
            let sliders = lanes & self.incoming(square, direction);
            self.count_ray((square, direction), ray, sliders, gained);
        }
        for from in squares(self.pawns_attacking(square)) {
            count_pawn_move(square, lanes & self.pawns.at(from), lost);
        }
        let above = square.ahead(8);
        if square.bit() << 8 & self.pawns.used != 0 {
            let pawns = lanes & self.pawns.at(above);
            count_pawn_move(square, pawns, gained);
            if (square.bit() & rank(5)) >> 8 & !ours != 0 {
                gained.add(pawns & !self.occupied.at(square.back(8)));
            }
        }
        if (square.bit() & rank(4)) << 8 & !ours != 0 {
            gained.add(lanes & self.pawns.at(square.ahead(16)) & !self.occupied.at(above));
        }
    }
}

/// Counts one move of a pawn, or its four promotions.
#[inline(always)]
pub fn count_pawn_move<S: Simd>(to: Square, lanes: S::Vector, moves: &mut LaneTally<S>) {
    moves.add(lanes);
    if to.rank() == 0 {
        for _ in 1..Role::PROMOTIONS.len() {
            moves.add(lanes);
        }
    }
}
