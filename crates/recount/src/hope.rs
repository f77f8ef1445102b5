//! Drops the positions whose pawns on our side can no longer lead into the slice.
//!
//! Many columns have a pawn too many, and lead there only if it is taken. If that must happen with
//! their next move, the row tells whether it can.

use rustc_hash::FxHashMap;

use crate::board::{END_RANKS, Facing, Squares, each};
use crate::columns::Planes;
use crate::matrix::Word;
use crate::side::{Kind, Side, each_pawn_move};
use crate::slice::Pattern;

pub struct Hope {
    /// The columns that may lead there even if their next move takes nothing.
    sure: Vec<u64>,
    /// For the others, the squares on which it must take.
    rescues: Planes,
}

/// Whether some pawns may match a pattern, with `left` plies to go and no loss at the next chance.
pub fn is_sure(pattern: &Pattern, pawns: Squares, left: u32) -> bool {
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
    pub fn new(pattern: &Pattern, columns: &[Side], left: u32) -> Hope {
        let mut known = FxHashMap::default();
        let mut sure = vec![0; columns.len().div_ceil(64)];
        let rescues =
            Planes::new(columns.iter().enumerate().map(|(column, &Side { pawns, .. })| {
                let judge =
                    || (!is_sure(pattern, pawns, left)).then(|| rescues(pattern, pawns, left));
                let rescues = *known.entry(pawns).or_insert_with(judge);
                sure[column / 64] |= u64::from(rescues.is_none()) << (column % 64);
                rescues.unwrap_or(0)
            }));
        Hope { sure, rescues }
    }

    /// Of the first words, those up to the last that has a column with any hope.
    pub fn words(&self, first: usize) -> u32 {
        let has_hope =
            |word: &u32| self.sure[*word as usize] | self.rescues.on(Squares::MAX, *word) != 0;
        (0..first as u32).rfind(has_hope).map_or(0, |last| last + 1)
    }

    /// A mark in `theirs` is on the file of our pawn that they may take, or of their own that we may.
    #[inline(always)]
    pub fn prune(&self, theirs: &Side, words: &mut [Word]) {
        let mut attacked = 0;
        if self.rescues.used != 0 {
            let marked = u64::from(theirs.passant) << 24;
            let far = theirs.without(theirs.pawns & marked << 8).far_attacks(0);
            attacked = theirs.near_attacks(Facing::Down) | far | marked;
        }
        for word in words {
            let sure = self.sure[word.index as usize];
            if word.reached & !sure != 0 {
                word.reached &= sure | self.rescues.on(attacked, word.index);
            }
        }
    }
}
