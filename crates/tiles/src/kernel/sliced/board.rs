//! The waiting men of a batch, and their moves as if their king did not matter.
//! Squares are as the mover sees them, so these pawns advance down the board.

use base::simd::{Simd, Vector};
use chess::bitboard::{Bitboard, beside, rank, squares};
use chess::{Color, Direction, Role, Slide, Square, attacks};

use super::men::{Halves, Kind, Men, Scratch};
use super::ours::{Movers, Ours};
use super::tally::Tally;

pub struct Board<S: Simd> {
    pub simd: S,
    /// The same in every lane.
    pub king: Square,
    pub men: Men<S::Vector>,
    /// The lanes that make a position with the mover. In the others, men may even share a square.
    pub lanes: S::Vector,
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
        let incoming = [[zero; 8]; 64];
        Board {
            simd,
            king: Square::default(),
            men: Men::new(zero),
            lanes: zero,
            incoming,
            arrivals: [0; 64],
        }
    }

    #[inline(always)]
    pub fn load(&mut self, opponents: &mut Halves, scratch: &mut Scratch<S::Vector>) {
        self.lanes = self.simd.splat(u64::MAX);
        self.king = opponents.at(0).king().seen_by(Color::Black);
        self.men.load(self.simd, opponents, Color::Black, scratch);
    }

    #[inline(always)]
    pub fn occupied(&self, square: Square) -> S::Vector {
        self.men.at(Kind::Any, square)
    }

    /// The squares on which a man of either side stands in every lane.
    #[inline(always)]
    pub fn blockers<M>(&self, ours: &Ours<M>) -> Bitboard {
        self.men.always | ours.always
    }

    /// Clears a square's occupancy. Its men stay in their own planes, under the mover's man.
    #[inline(always)]
    pub fn remove(&mut self, square: Square) -> Removed<S::Vector> {
        let removed = Removed { square, lanes: self.occupied(square), always: self.men.always };
        self.men.set_occupied(square, self.simd.splat(0));
        self.men.always &= !square.bit();
        removed
    }

    #[inline(always)]
    pub fn restore(&mut self, removed: Removed<S::Vector>) {
        self.men.set_occupied(removed.square, removed.lanes);
        self.men.always = removed.always;
    }

    /// Those of `lanes` that have no waiting man on some squares.
    #[inline(always)]
    pub fn where_vacant(&self, set: Bitboard, mut lanes: S::Vector) -> S::Vector {
        for square in squares(set & self.men.squares(Kind::Any)) {
            lanes &= !self.occupied(square);
        }
        lanes
    }

    /// Those of `lanes` in which some squares are empty. None of them is always ours.
    #[inline(always)]
    pub fn where_empty<M: Movers<S::Vector>>(
        &self,
        set: Bitboard,
        ours: &Ours<M>,
        lanes: S::Vector,
    ) -> S::Vector {
        ours.without_any(set, self.where_vacant(set, lanes))
    }

    /// Finds what the sliders attack, and counts their moves.
    #[inline(always)]
    pub fn trace_sliders<M: Movers<S::Vector>>(
        &mut self,
        ours: &Ours<M>,
        moves: &mut impl Tally<S::Vector>,
    ) {
        self.arrivals = [0; 64];
        let blockers = self.blockers(ours);
        for direction in Direction::ALL {
            let kind = direction.slide().into();
            let mut origins = self.men.squares(kind);
            while origins != 0 {
                // One sweep from the rearmost slider serves all the sliders that it passes.
                let first = if direction.is_ascending() {
                    origins.trailing_zeros()
                } else {
                    origins.ilog2()
                };
                let mut square = Square::new(first as u8);
                let ray = direction.ray(square, blockers);
                origins &= !(square.bit() | ray & !blockers);
                let mut lanes = self.men.at(kind, square);
                for _ in 0..ray.count_ones() {
                    square = direction.next(square);
                    self.incoming[square.index()][direction as usize] = lanes;
                    self.arrivals[square.index()] |= 1 << direction as u8;
                    lanes &= !self.occupied(square);
                    moves.add(lanes);
                    lanes = ours.without(square, lanes) | self.men.at(kind, square);
                }
            }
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
        beside(square.bit()) << 8 & self.men.squares(Kind::Pawn)
    }

    #[inline(always)]
    pub fn knights_attacking(&self, square: Square) -> Bitboard {
        attacks::knight(square) & self.men.squares(Kind::Knight)
    }

    /// The lanes in which a man other than the king attacks a square, before the move.
    #[inline(always)]
    pub fn attacked(&self, square: Square) -> S::Vector {
        let mut lanes = self.simd.splat(0);
        for direction in self.arrivals(square) {
            lanes |= self.incoming(square, direction);
        }
        for from in squares(self.knights_attacking(square)) {
            lanes |= self.men.at(Kind::Knight, from);
        }
        for from in squares(self.pawns_attacking(square)) {
            lanes |= self.men.at(Kind::Pawn, from);
        }
        lanes
    }

    /// Counts a slider's moves along a ray that starts next to `from`.
    #[inline(always)]
    pub fn count_ray<M: Movers<S::Vector>>(
        &self,
        from: Square,
        direction: Direction,
        ours: &Ours<M>,
        mut lanes: S::Vector,
        moves: &mut impl Tally<S::Vector>,
    ) {
        let mut square = from;
        for _ in 0..(direction.ray(from, self.blockers(ours)) & !self.men.always).count_ones() {
            square = direction.next(square);
            lanes &= !self.occupied(square);
            moves.add(lanes);
            lanes = ours.without(square, lanes);
        }
    }

    /// Counts the moves of a knight on `from`.
    #[inline(always)]
    pub fn count_leaps(&self, from: Square, lanes: S::Vector, moves: &mut impl Tally<S::Vector>) {
        let knights = lanes & self.men.at(Kind::Knight, from);
        for to in squares(attacks::knight(from) & !self.men.always) {
            moves.add(knights & !self.occupied(to));
        }
    }

    /// Counts the moves of a pawn on `from` that end on `onto`.
    #[inline(always)]
    pub fn count_pawn_moves<M: Movers<S::Vector>>(
        &self,
        from: Square,
        onto: Bitboard,
        ours: &Ours<M>,
        lanes: S::Vector,
        moves: &mut impl Tally<S::Vector>,
    ) {
        let pawns = lanes & self.men.at(Kind::Pawn, from);
        for to in squares(beside(from.bit()) >> 8 & ours.squares(Kind::Any) & onto) {
            count_pawn_move(to, ours.with(Kind::Any, to, pawns), moves);
        }
        if from.bit() >> 8 & !ours.always & onto != 0 {
            self.count_pushes(
                from.back(8),
                ours,
                self.where_free(from.back(8), ours, pawns),
                moves,
            );
        }
    }

    /// Counts the single steps to an empty square, and the double steps through it.
    #[inline(always)]
    fn count_pushes<M: Movers<S::Vector>>(
        &self,
        to: Square,
        ours: &Ours<M>,
        pawns: S::Vector,
        moves: &mut impl Tally<S::Vector>,
    ) {
        count_pawn_move(to, pawns, moves);
        if (to.bit() & rank(5)) >> 8 & !ours.always != 0 {
            moves.add(self.where_free(to.back(8), ours, pawns));
        }
    }

    /// As [`Board::where_empty`], for one square.
    #[inline(always)]
    pub fn where_free<M: Movers<S::Vector>>(
        &self,
        square: Square,
        ours: &Ours<M>,
        lanes: S::Vector,
    ) -> S::Vector {
        ours.without(square, lanes & !self.occupied(square))
    }

    /// Counts the moves of any man but the king on `from` that end on `onto`. That is all squares,
    /// or all but a line through `from`.
    #[inline(never)]
    pub fn count_moves<M: Movers<S::Vector>>(
        &self,
        from: Square,
        onto: Bitboard,
        ours: &Ours<M>,
        lanes: S::Vector,
        moves: &mut impl Tally<S::Vector>,
    ) {
        self.simd.tuned(
            #[inline(always)]
            || self.count_each_kind(from, onto, ours, lanes, moves),
        );
    }

    #[inline(always)]
    fn count_each_kind<M: Movers<S::Vector>>(
        &self,
        from: Square,
        onto: Bitboard,
        ours: &Ours<M>,
        lanes: S::Vector,
        moves: &mut impl Tally<S::Vector>,
    ) {
        if self.men.squares(Kind::Knight) & from.bit() != 0
            && (lanes & self.men.at(Kind::Knight, from)).any()
        {
            self.count_leaps(from, lanes, moves);
        }
        if self.men.squares(Kind::Pawn) & from.bit() != 0 {
            self.count_pawn_moves(from, onto, ours, lanes, moves);
        }
        for slide in Slide::BOTH {
            if self.men.squares(slide.into()) & from.bit() == 0 {
                continue;
            }
            let sliders = lanes & self.men.at(slide.into(), from);
            if !sliders.any() {
                continue;
            }
            for direction in slide.directions() {
                if direction.to_edge(from) & attacks::king(from) & onto != 0 {
                    self.count_ray(from, direction, ours, sliders, moves);
                }
            }
        }
    }

    /// Counts the moves over a square and the pawns' steps onto it, as if it were empty.
    #[inline(always)]
    pub fn count_crossings<M: Movers<S::Vector>>(
        &self,
        square: Square,
        ours: &Ours<M>,
        lanes: S::Vector,
        moves: &mut impl Tally<S::Vector>,
    ) {
        for direction in self.arrivals(square) {
            let sliders = lanes & self.incoming(square, direction);
            if sliders.any() {
                self.count_ray(square, direction, ours, sliders, moves);
            }
        }
        let pawns = self.men.squares(Kind::Pawn);
        let above = square.ahead(8);
        if square.bit() << 8 & pawns != 0 {
            self.count_pushes(square, ours, lanes & self.men.at(Kind::Pawn, above), moves);
        }
        if ((square.bit() & rank(4)) << 8 & !self.blockers(ours)) << 8 & pawns != 0 {
            let at_home = lanes & self.men.at(Kind::Pawn, square.ahead(16));
            moves.add(self.where_free(above, ours, at_home));
        }
    }

    /// Counts the pawns' captures on a square, as if one of our men stood there.
    #[inline(always)]
    pub fn count_pawn_captures(
        &self,
        square: Square,
        lanes: S::Vector,
        moves: &mut impl Tally<S::Vector>,
    ) {
        for from in squares(self.pawns_attacking(square)) {
            count_pawn_move(square, lanes & self.men.at(Kind::Pawn, from), moves);
        }
    }

    /// Counts the sliders and knights that guard a square.
    #[inline(always)]
    pub fn count_guards(
        &self,
        square: Square,
        lanes: S::Vector,
        moves: &mut impl Tally<S::Vector>,
    ) {
        for direction in self.arrivals(square) {
            let guards = lanes & self.incoming(square, direction);
            if guards.any() {
                moves.add(guards);
            }
        }
        for from in squares(self.knights_attacking(square)) {
            moves.add(lanes & self.men.at(Kind::Knight, from));
        }
    }
}

/// Counts one move of a pawn, or its four promotions.
#[inline(always)]
pub fn count_pawn_move<V: Vector>(to: Square, lanes: V, moves: &mut impl Tally<V>) {
    let ways = if to.rank() == 0 { Role::PROMOTIONS.len() } else { 1 };
    for _ in 0..ways {
        moves.add(lanes);
    }
}
