//! The part of a ply that is counted in one go, and which of its ancestors can be dropped.
//!
//! A slice says of some squares whether a pawn stands there in the end. Pawns never go back, so
//! most arrangements at an earlier ply can be seen not to lead there.

use serde::{Deserialize, Serialize};

use crate::board::{END_RANKS, FILE_A, Facing, Squares, each};
use crate::root::Root;
use crate::side::each_pawn_move;

/// Where our pawns stand once they have left home.
pub const ADVANCED: Squares = 0x00ff_ffff_ffff_0000;
/// With more moves left than this, a quick bound stands in for trying them.
const MOST_MOVES_TRIED: u32 = 2;
/// A slice that has been cut this often is hardly made smaller by another cut.
const MOST_CUTS: u32 = 32;

/// One side's pawns in the end: they are on all squares of `needed`, and on none of `barred`.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Pattern {
    pub needed: Squares,
    pub barred: Squares,
}

impl Pattern {
    /// False only if these pawns cannot match after so many moves and so many losses.
    pub fn may_reach(&self, pawns: Squares, facing: Facing, moves: u32, losses: u32) -> bool {
        let missing = self.needed & !pawns;
        let extra = (self.barred & pawns).count_ones();
        if missing == 0 && extra <= losses {
            return true;
        }
        let least_moves: u32 = each(missing).map(|to| moves_to(to, pawns, facing)).sum();
        if least_moves > moves || extra > moves + losses {
            return false;
        }
        // A pawn that is lost may have been in another's way, so none is taken to block.
        let mut may_reach = moves > MOST_MOVES_TRIED;
        for from in each(pawns) {
            each_pawn_move(1 << from, facing, Squares::MAX, |mv| {
                let after = (pawns ^ 1 << from | mv.target()) & !END_RANKS;
                may_reach = may_reach || self.may_reach(after, facing, moves - 1, losses);
            });
        }
        may_reach
    }
}

/// The fewest moves that take any of the pawns to a square, or a great many.
fn moves_to(square: usize, pawns: Squares, facing: Facing) -> u32 {
    const NEVER: u32 = 1 << 16;
    let rank_of = |square: usize| if facing == Facing::Up { square / 8 } else { 7 - square / 8 };
    let moves_from = |from: usize| {
        let ranks = rank_of(square).checked_sub(rank_of(from))?;
        let spare = ranks.checked_sub((square % 8).abs_diff(from % 8))?;
        Some(ranks as u32 - u32::from(rank_of(from) == 1 && spare >= 2))
    };
    each(pawns).filter_map(moves_from).min().unwrap_or(NEVER)
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Slice {
    pub ours: Pattern,
    pub theirs: Pattern,
    pub cuts: u32,
}

impl Slice {
    pub fn of_formation(formation: Squares) -> Slice {
        let ours = Pattern { needed: formation, barred: ADVANCED & !formation };
        Slice { ours, ..Slice::default() }
    }

    /// Cuts it in two, by whether one more square has a pawn. The squares on which pawns start are
    /// the best, since a pawn that has left one never comes back. Then come those ahead of them.
    pub fn halves(&self, root: &Root) -> Option<[Slice; 2]> {
        let is_formation = (self.ours.needed | self.ours.barred) & ADVANCED == ADVANCED;
        let mut ours = if is_formation { 0 } else { root.ours.pawns };
        let mut theirs = root.theirs.pawns;
        while ours | theirs != 0 && self.cuts < MOST_CUTS {
            for file in [4, 3, 2, 5, 1, 6, 0, 7] {
                let cut = |pattern: Pattern, pawns: Squares| {
                    let open = pawns & FILE_A << file & !(pattern.needed | pattern.barred);
                    let square = 1 << each(open).next()?;
                    let with = Pattern { needed: pattern.needed | square, ..pattern };
                    Some([with, Pattern { barred: pattern.barred | square, ..pattern }])
                };
                let cuts = self.cuts + 1;
                if let Some(halves) = cut(self.ours, ours) {
                    return Some(halves.map(|ours| Slice { ours, cuts, ..*self }));
                }
                if let Some(halves) = cut(self.theirs, theirs) {
                    return Some(halves.map(|theirs| Slice { theirs, cuts, ..*self }));
                }
            }
            ours = ours << 8 & !END_RANKS;
            theirs = theirs >> 8 & !END_RANKS;
        }
        None
    }
}
