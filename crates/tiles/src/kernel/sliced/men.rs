//! One side of a batch, first as halves and then transposed: a mask of lanes for each square and
//! kind of man. Lane `l` of a vector is bit `l / WORDS` of word `l % WORDS`.

use base::simd::{MAX_WORDS, Simd, Vector};
use chess::bitboard::{Bitboard, squares};
use chess::{Color, Half, Slide, Square};

use super::transpose::transpose_words;

/// The most positions in a batch, on any path.
pub const MAX_LANES: usize = 64 * MAX_WORDS;

/// A half for each lane, as its owner sees it.
#[repr(align(64))]
pub struct Halves {
    planes: [[u64; MAX_LANES]; 3],
    len: usize,
}

impl Halves {
    pub fn new() -> Box<Halves> {
        Box::new(Halves { planes: [[0; MAX_LANES]; 3], len: 0 })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Takes up to [`MAX_LANES`] halves, in place of those that it holds.
    #[inline(always)]
    pub fn fill<'a>(&mut self, halves: impl ExactSizeIterator<Item = &'a Half>) {
        self.len = halves.len();
        for (lane, half) in (0..MAX_LANES).zip(halves) {
            self.planes[0][lane] = half.leap;
            self.planes[1][lane] = half.diag;
            self.planes[2][lane] = half.orth;
        }
    }

    #[inline(always)]
    pub fn at(&self, lane: usize) -> Half {
        Half::from_planes([self.planes[0][lane], self.planes[1][lane], self.planes[2][lane]])
    }

    /// Spare lanes repeat the first, so that they use no further squares.
    #[inline(always)]
    fn fill_spare_lanes(&mut self, lanes: usize) {
        for plane in &mut self.planes {
            let first = plane[0];
            plane[self.len..lanes].fill(first);
        }
    }
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// Rooks and queens.
    Straight,
    /// Bishops and queens.
    Diagonal,
    Pawn,
    Knight,
    King,
    /// Rooks that may castle, and pawns that may be taken en passant.
    Marked,
    Any,
}

pub const KINDS: usize = 7;

impl From<Slide> for Kind {
    #[inline(always)]
    fn from(slide: Slide) -> Kind {
        match slide {
            Slide::Straight => Kind::Straight,
            Slide::Diagonal => Kind::Diagonal,
        }
    }
}

/// Room for the three planes of some halves, while they are transposed.
pub type Scratch<V> = [[V; 64]; 3];

/// Squares are as the mover sees them.
pub struct Men<V> {
    lanes: [[V; 64]; KINDS],
    /// For each kind, the squares on which any lane has one. The kernel skips all others.
    pub used: [Bitboard; KINDS],
    /// The squares that are occupied in every lane.
    pub always: Bitboard,
}

impl<V: Vector> Men<V> {
    pub fn new(zero: V) -> Men<V> {
        Men { lanes: [[zero; 64]; KINDS], used: [0; KINDS], always: 0 }
    }

    #[inline(always)]
    pub fn at(&self, kind: Kind, square: Square) -> V {
        self.lanes[kind as usize][square.index()]
    }

    #[inline(always)]
    pub fn squares(&self, kind: Kind) -> Bitboard {
        self.used[kind as usize]
    }

    /// Changes which lanes have any man on a square, and nothing else.
    #[inline(always)]
    pub fn set_occupied(&mut self, square: Square, lanes: V) {
        self.lanes[Kind::Any as usize][square.index()] = lanes;
    }

    /// `owner` is white for the mover's halves, and black for the waiting ones.
    #[inline(always)]
    pub fn load<S: Simd<Vector = V>>(
        &mut self,
        simd: S,
        halves: &mut Halves,
        owner: Color,
        scratch: &mut Scratch<V>,
    ) {
        halves.fill_spare_lanes(64 * S::WORDS);
        let mut in_use = 0;
        for (words, rows) in halves.planes.iter().zip(&mut *scratch) {
            in_use |= transpose_words(simd, words, rows);
        }

        let mut used = [0; KINDS];
        let mut always = 0;
        let stale = self.squares(Kind::Any);
        for own in squares(in_use) {
            let square = own.seen_by(owner);
            let [step, diag, orth] = scratch.each_ref().map(|plane| &plane[own.index()]);
            for part in 0..V::PARTS {
                let planes = [step.part(part), diag.part(part), orth.part(part)];
                for (plane, lanes) in self.lanes.iter_mut().zip(decode(planes, own)) {
                    plane[square.index()].set_part(part, lanes);
                }
            }
            for (used, plane) in used.iter_mut().zip(&self.lanes) {
                *used |= u64::from(plane[square.index()].any()) << square.index();
            }
            always |= u64::from(!(!self.at(Kind::Any, square)).any()) << square.index();
        }
        self.used = used;
        self.always = always;
        for square in squares(stale & !self.squares(Kind::Any)) {
            for plane in &mut self.lanes {
                plane[square.index()] = simd.splat(0);
            }
        }
    }
}

/// From the code of a [`Half`] to a mask for each [`Kind`]. The square is as the owner sees it.
#[inline(always)]
fn decode<V: Vector>([step, diag, orth]: [V; 3], square: Square) -> [V; KINDS] {
    let marked = step & diag & orth;
    let mut pawns = step & !(diag | orth);
    let mut straight = orth & !step;
    if square.rank() == 0 {
        straight |= marked;
    } else {
        pawns |= marked;
    }
    let knights = step & diag & !orth;
    let kings = step & orth & !diag;
    [straight, diag & !step, pawns, knights, kings, marked, step | diag | orth]
}
