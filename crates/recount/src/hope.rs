//! Drops the positions whose pawns on our side can no longer lead into the slice.
//!
//! Many columns have a pawn too many, and lead there only if it is taken. If that must happen with
//! their next move, the column is *doomed*, and the squares on which they must take are its
//! *rescues*. The row tells whether they can.

use rustc_hash::FxHashMap;

use crate::board::{END_RANKS, Facing, Squares, each};
use crate::matrix::Word;
use crate::planes::Planes;
use crate::side::{Kind, Side, each_pawn_move};
use crate::slice::Pattern;

pub struct Hope {
    /// The columns that may lead there even if their next move takes nothing.
    sure: Vec<u64>,
    /// For the others, the squares on which it must take.
    rescues: Planes,
    /// If they move next, the words from this one on have no column that is sure.
    first_doomed: u32,
}

/// Judges pawns with `left` plies to go, and remembers what it has found.
pub struct Judge<'a> {
    pattern: &'a Pattern,
    left: u32,
    known: FxHashMap<Squares, Option<Squares>>,
}

impl<'a> Judge<'a> {
    pub fn new(pattern: &'a Pattern, left: u32) -> Judge<'a> {
        Judge { pattern, left, known: FxHashMap::default() }
    }

    /// The squares on one of which their next move must take, unless it need not.
    pub fn rescues(&mut self, pawns: Squares) -> Option<Squares> {
        let Judge { pattern, left, .. } = *self;
        // Most pawns match as they are, and need no look in the table.
        if pattern.needed & !pawns | pattern.barred & pawns == 0 {
            return None;
        }
        let judge = || (!is_sure(pattern, pawns, left)).then(|| rescues(pattern, pawns, left));
        *self.known.entry(pawns).or_insert_with(judge)
    }
}

/// Whether some pawns may match a pattern, with `left` plies to go and no loss at the next chance.
fn is_sure(pattern: &Pattern, pawns: Squares, left: u32) -> bool {
    pattern.may_reach(pawns, Facing::Up, left / 2, left.saturating_sub(1) / 2)
}

fn rescues(pattern: &Pattern, pawns: Squares, left: u32) -> Squares {
    let mut found = 0;
    if left % 2 == 1 {
        for square in each(pawns & pattern.barred) {
            found |= u64::from(is_sure(pattern, pawns ^ 1 << square, left)) << square;
        }
    } else if left > 0 {
        found = rescues(pattern, pawns, left - 1);
        each_pawn_move(pawns, Facing::Up, Squares::MAX, |mv| {
            let squares =
                rescues(pattern, (pawns ^ 1 << mv.from | mv.target()) & !END_RANKS, left - 1);
            let in_passing =
                if mv.kind == Kind::DoubleStep { (squares & mv.target()) >> 8 } else { 0 };
            found |= squares | in_passing;
        });
    }
    found
}

impl Hope {
    pub fn new(mut judge: Judge, columns: &[Side]) -> Hope {
        let mut sure = vec![0; columns.len().div_ceil(64)];
        for (column, side) in columns.iter().enumerate() {
            sure[column / 64] |= u64::from(judge.rescues(side.pawns).is_none()) << (column % 64);
        }
        let with_sure = sure.iter().rposition(|&sure| sure != 0).map_or(0, |last| last as u32 + 1);
        let first_doomed = if judge.left % 2 == 1 { with_sure } else { u32::MAX };
        let rescues = Planes::new(columns, |side| judge.rescues(side.pawns).unwrap_or(0));
        Hope { sure, rescues, first_doomed }
    }

    /// How many of the last words of a row are doomed, and their rescues.
    #[inline(always)]
    pub fn doomed_among(&self, words: &[Word]) -> (usize, Squares) {
        let doomed = words.iter().rev().take_while(|word| word.index >= self.first_doomed);
        let rescues = doomed.map(|word| self.rescues.squares_of(word.index));
        rescues.fold((0, 0), |(count, all), more| (count + 1, all | more))
    }

    /// The squares on which they may take, as far as that matters here. A mark in `theirs` is on
    /// the file of our pawn that they may take, or of their own that we may.
    #[inline(always)]
    pub fn attacked_by(&self, theirs: &Side) -> Squares {
        if self.rescues.used == 0 {
            return 0;
        }
        let marked = u64::from(theirs.passant) << 24;
        let far = theirs.without(theirs.pawns & marked << 8).far_attacks(0);
        theirs.near_attacks(Facing::Down) | far | marked
    }

    #[inline(always)]
    pub fn prune(&self, theirs: &Side, words: &mut [Word]) {
        let attacked = self.attacked_by(theirs);
        for word in words {
            let sure = self.sure[word.index as usize];
            if word.reached & !sure != 0 {
                word.reached &= sure | self.rescues.on(attacked, word.index);
            }
        }
    }
}
