//! The mover's men, before or after a move.
//!
//! Squares are ruled out by plain bitboards first, and lanes are looked at only for those that are
//! left. Where all lanes have the same mover, the bitboards say it all and the rest compiles away.

use base::simd::Vector;
use chess::bitboard::{Bitboard, squares};
use chess::{Half, MoveKind, RawMove, Role, Square, attacks};

use super::men::{KINDS, Kind, Men};

/// Tells in which lanes the mover has a man on a square, given that he has one there in some.
pub trait Movers<V>: Copy {
    const DIFFER: bool;

    fn restrict(self, kind: Kind, square: Square, lanes: V) -> V;
}

/// The same mover in every lane.
#[derive(Clone, Copy)]
pub struct Alike;

impl<V> Movers<V> for Alike {
    const DIFFER: bool = false;

    #[inline(always)]
    fn restrict(self, _: Kind, _: Square, lanes: V) -> V {
        lanes
    }
}

impl<V: Vector> Movers<V> for &Men<V> {
    const DIFFER: bool = true;

    #[inline(always)]
    fn restrict(self, kind: Kind, square: Square, lanes: V) -> V {
        lanes & self.at(kind, square)
    }
}

/// After a move it holds only for the lanes that have that move.
#[derive(Clone, Copy)]
pub struct Ours<M> {
    movers: M,
    /// For each kind, the squares on which any lane has one.
    used: [Bitboard; KINDS],
    /// The squares that are occupied in every lane.
    pub always: Bitboard,
    /// The squares that the move has changed, for which `movers` is out of date.
    changed: Bitboard,
}

impl Ours<Alike> {
    #[inline(always)]
    pub fn alike(men: &Half) -> Self {
        let sliders = [men.straight(), men.diagonal()];
        let used = [
            sliders[0],
            sliders[1],
            men.pawns(),
            men.knights(),
            men.kings(),
            men.marked(),
            men.all(),
        ];
        Ours { movers: Alike, used, always: men.all(), changed: 0 }
    }
}

impl<'a, V> Ours<&'a Men<V>> {
    #[inline(always)]
    pub fn differing(men: &'a Men<V>) -> Self {
        Ours { movers: men, used: men.used, always: men.always, changed: 0 }
    }
}

impl<M: Copy> Ours<M> {
    #[inline(always)]
    pub fn squares(&self, kind: Kind) -> Bitboard {
        self.used[kind as usize]
    }

    /// Those of `lanes` that have such a man on one of its [`Ours::squares`].
    #[inline(always)]
    pub fn with<V>(&self, kind: Kind, square: Square, lanes: V) -> V
    where
        M: Movers<V>,
    {
        if self.changed & square.bit() != 0 {
            lanes
        } else {
            self.movers.restrict(kind, square, lanes)
        }
    }

    /// The sliders that would attack a square on an empty board.
    #[inline(always)]
    pub fn sliders_aligned_with(&self, square: Square) -> Bitboard {
        attacks::straights(square) & self.squares(Kind::Straight)
            | attacks::diagonals(square) & self.squares(Kind::Diagonal)
    }

    /// Those of `lanes` that have one of [`Ours::sliders_aligned_with`] a target on `from`.
    #[inline(always)]
    pub fn with_slider<V>(&self, from: Square, target: Square, lanes: V) -> V
    where
        M: Movers<V>,
    {
        let is_straight = attacks::straights(target) & from.bit() != 0;
        self.with(if is_straight { Kind::Straight } else { Kind::Diagonal }, from, lanes)
    }

    /// Those of `lanes` that have no man on a square, which is not one that all lanes occupy.
    #[inline(always)]
    pub fn without<V: Vector>(&self, square: Square, lanes: V) -> V
    where
        M: Movers<V>,
    {
        if !M::DIFFER || self.changed & square.bit() != 0 {
            return lanes;
        }
        lanes ^ self.movers.restrict(Kind::Any, square, lanes)
    }

    /// As [`Ours::without`], for several squares.
    #[inline(always)]
    pub fn without_any<V: Vector>(&self, set: Bitboard, mut lanes: V) -> V
    where
        M: Movers<V>,
    {
        if M::DIFFER {
            for square in squares(set & self.squares(Kind::Any)) {
                lanes = lanes ^ self.movers.restrict(Kind::Any, square, lanes);
            }
        }
        lanes
    }

    /// With the men of some squares lifted off the board.
    #[inline(always)]
    pub fn lifting(mut self, set: Bitboard) -> Self {
        for used in &mut self.used {
            *used &= !set;
        }
        self.always &= !set;
        self.changed |= set;
        self
    }

    #[inline(always)]
    fn placing(self, role: Role, square: Square) -> Self {
        let mut ours = self.lifting(square.bit());
        let is = |roles: &[Role]| square.bit() * u64::from(roles.contains(&role));
        ours.used[Kind::Straight as usize] |= is(&[Role::Rook, Role::Queen]);
        ours.used[Kind::Diagonal as usize] |= is(&[Role::Bishop, Role::Queen]);
        ours.used[Kind::Pawn as usize] |= is(&[Role::Pawn]);
        ours.used[Kind::Knight as usize] |= is(&[Role::Knight]);
        ours.used[Kind::King as usize] |= is(&[Role::King]);
        ours.used[Kind::Any as usize] |= square.bit();
        ours.always |= square.bit();
        ours
    }

    /// `role` is that of the man once it has moved.
    #[inline(always)]
    pub fn after(self, mv: RawMove, role: Role) -> Self {
        if mv.kind != MoveKind::Castle {
            return self.lifting(mv.from.bit()).placing(role, mv.to);
        }
        let (king, rook) = mv.castled_squares();
        self.lifting(mv.from.bit() | mv.to.bit())
            .placing(Role::King, king)
            .placing(Role::Rook, rook)
    }
}
