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
/// In the last two plies, one of their pawns can move and another can be taken. So to bar fewer
/// squares than this drops nothing from the ply before those.
const LEAST_BARRED: u32 = 3;
/// From the middle outward, as the pawns in the middle move most.
const FILES: [Squares; 8] = [
    FILE_A << 4,
    FILE_A << 3,
    FILE_A << 2,
    FILE_A << 5,
    FILE_A << 1,
    FILE_A << 6,
    FILE_A,
    FILE_A << 7,
];

/// One side's pawns in the end: they are on all squares of `needed`, and on none of `barred`.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Pattern {
    pub needed: Squares,
    pub barred: Squares,
}

impl Pattern {
    /// The squares of which it says whether they have a pawn.
    fn settled(&self) -> Squares {
        self.needed | self.barred
    }

    /// With a pawn on one more square, and without.
    fn cut(self, square: Squares) -> [Pattern; 2] {
        let with = Pattern { needed: self.needed | square, ..self };
        [with, Pattern { barred: self.barred | square, ..self }]
    }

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

    /// Cuts it into smaller ones. To find that a slice does not fit takes as long as to fill the
    /// memory, so a half that is hardly smaller than the whole is cut again at once.
    pub fn pieces(&self, root: &Root) -> Option<Vec<Slice>> {
        if let Some(halves) = self.halves_by_lost_pawn(root) {
            return Some(cut_on(halves, |rest| rest.halves_by_lost_pawn(root)));
        }
        let bars_too_few =
            |rest: &Slice| (1..LEAST_BARRED).contains(&rest.theirs.barred.count_ones());
        Some(cut_on(self.halves(root)?, |rest| rest.halves(root).filter(|_| bars_too_few(rest))))
    }

    /// Without a spare pawn of ours, and with it. Positions in which one has been taken are spread
    /// thinly over the columns, so they take much of the memory.
    fn halves_by_lost_pawn(&self, root: &Root) -> Option<[Slice; 2]> {
        let [with, without] = self.cut_ours(self.spare_pawn(root)?);
        Some([without, with])
    }

    /// One of our pawns that starts at home, on a file where the formation has none.
    fn spare_pawn(&self, root: &Root) -> Option<Squares> {
        if !self.is_formation() {
            return None;
        }
        let at_home = root.ours.pawns & !self.ours.settled();
        let free_files = FILES.into_iter().filter(|file| file & self.ours.needed == 0);
        free_files.map(|file| file & at_home).find(|&square| square != 0)
    }

    fn is_formation(&self) -> bool {
        self.ours.settled() & ADVANCED == ADVANCED
    }

    /// Cuts it in two, by whether one more square has a pawn. The squares on which pawns start are
    /// the best, since a pawn that has left one never comes back. Then come those ahead of them.
    fn halves(&self, root: &Root) -> Option<[Slice; 2]> {
        let mut ours = if self.is_formation() { 0 } else { root.ours.pawns };
        let mut theirs = root.theirs.pawns;
        while ours | theirs != 0 && self.cuts < MOST_CUTS {
            for file in FILES {
                if let Some(square) = each(ours & file & !self.ours.settled()).next() {
                    return Some(self.cut_ours(1 << square));
                }
                if let Some(square) = each(theirs & file & !self.theirs.settled()).next() {
                    return Some(self.cut_theirs(1 << square));
                }
            }
            ours = ours << 8 & !END_RANKS;
            theirs = theirs >> 8 & !END_RANKS;
        }
        None
    }

    fn cut_ours(&self, square: Squares) -> [Slice; 2] {
        self.ours.cut(square).map(|ours| Slice { ours, cuts: self.cuts + 1, ..*self })
    }

    fn cut_theirs(&self, square: Squares) -> [Slice; 2] {
        self.theirs.cut(square).map(|theirs| Slice { theirs, cuts: self.cuts + 1, ..*self })
    }
}

/// Keeps the first half, and cuts the second for as long as `cut` does.
fn cut_on(halves: [Slice; 2], cut: impl Fn(&Slice) -> Option<[Slice; 2]>) -> Vec<Slice> {
    let mut pieces = halves.to_vec();
    while let Some(halves) = pieces.last().and_then(&cut) {
        pieces.pop();
        pieces.extend(halves);
    }
    pieces
}
