//! Each parent's quiet moves, worked out once for all the movers that it meets.

use base::simd::prefetch;
use chess::bitboard::Bitboard;
use chess::{Half, Square};

use super::interner::Interner;
use crate::enumerate::quiet::each_quiet_move;

#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct QuietMove {
    /// The number of the opponent that results, until [`super::edges::Edges`] makes it an edge's.
    pub target: u32,
    /// Which squares must be free: see [`way`].
    pub way: u16,
    pub from: Square,
    pub to: Square,
}

pub const WAYS: usize = 64 * 64;

/// A number for each pair of squares. From a square to itself stands for a pawn's double step,
/// which needs more than a rook's does.
#[inline(always)]
pub fn way(from: Square, to: Square) -> usize {
    64 * from.index() + to.index()
}

/// A parent's quiet moves are those of its other men, and then `king_quiet_moves` of its king.
#[derive(Clone, Copy)]
pub struct Parent {
    pub occupied: Bitboard,
    pub start: u32,
    pub len: u16,
    pub king_quiet_moves: u8,
    pub king: Square,
}

/// Lookups go through three stages, a parent apart, so that no stage waits for memory.
#[derive(Default)]
pub struct MoveTable {
    pub parents: Vec<Parent>,
    pub quiet_moves: Vec<QuietMove>,
    /// The opponents of the last quiet moves: new, located, and fetched.
    stages: [Vec<(Half, u64)>; 3],
    /// The quiet moves whose opponents have their numbers.
    numbered: usize,
}

impl MoveTable {
    /// Adds the quiet moves that `blocked` does not prevent, and that lead to an opponent that is wanted.
    #[inline(always)]
    pub fn add(
        &mut self,
        half: &Half,
        blocked: Bitboard,
        is_wanted: impl Fn(&Half) -> bool,
        opponents: &mut Interner,
    ) {
        self.advance(opponents);
        let start = self.quiet_moves.len();
        let mut king_quiet_moves = 0;
        each_quiet_move(
            half,
            blocked,
            #[inline(always)]
            |from, to| {
                let opponent = half.moved(from, to);
                if is_wanted(&opponent) {
                    let is_double_step = half.pawns() & from.bit() & to.bit() >> 16 != 0;
                    let way = way(from, if is_double_step { from } else { to }) as u16;
                    self.quiet_moves.push(QuietMove { target: 0, way, from, to });
                    self.stages[0].push((opponent, opponents.fetch_slot(&opponent)));
                    king_quiet_moves += u8::from(from == half.king());
                }
            },
        );
        self.parents.push(Parent {
            occupied: half.all(),
            start: start as u32,
            len: (self.quiet_moves.len() - start) as u16,
            king_quiet_moves,
            king: half.king(),
        });
    }

    #[inline(always)]
    fn advance(&mut self, opponents: &mut Interner) {
        let [_, located, fetched] = &mut self.stages;
        for &(_, hash) in &*located {
            opponents.fetch_entry(hash);
        }
        for (quiet_move, (opponent, hash)) in
            self.quiet_moves[self.numbered..].iter_mut().zip(&*fetched)
        {
            quiet_move.target = opponents.id(opponent, *hash);
        }
        self.numbered += fetched.len();
        fetched.clear();
        self.stages.rotate_right(1);
    }

    /// Numbers the opponents that are still on their way.
    pub fn finish(&mut self, opponents: &mut Interner) {
        for _ in 0..self.stages.len() {
            self.advance(opponents);
        }
    }

    /// Starts fetching what the next few inputs will need, with `fetch` for the targets of their
    /// moves. It returns an input whose row is worth fetching now.
    #[inline(always)]
    pub fn fetch_coming(&self, coming: &[u32], fetch: impl Fn(u32)) -> Option<u32> {
        let &[_, next, _, soon, _, later, ..] = coming else { return None };
        prefetch(self.parents.as_ptr().wrapping_add(later as usize));
        if let Some(parent) = self.parents.get(next as usize) {
            self.quiet_moves_of(parent).iter().for_each(|quiet_move| fetch(quiet_move.target));
        }
        if let Some(parent) = self.parents.get(soon as usize) {
            for line in 0..5 {
                prefetch(self.quiet_moves.as_ptr().wrapping_add(parent.start as usize + 8 * line));
            }
        }
        Some(later)
    }

    #[inline(always)]
    pub fn quiet_moves_of(&self, parent: &Parent) -> &[QuietMove] {
        &self.quiet_moves[parent.start as usize..][..parent.len.into()]
    }
}
