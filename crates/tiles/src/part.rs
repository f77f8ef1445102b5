//! The parts that a ply is cut into for machines that share nothing.
//!
//! A part is a range of positions. Their order goes by the opponent's material, then by the rest of
//! its signature, and then by the mover. A side's own move changes its material only by promoting.
//! So most tiles of the ply before have children in one part only, and the others leave them unread.
//! A part also has whole signatures, as a shard does, so few halves are numbered by two parts.

use std::cmp::Ordering;
use std::fmt;

use base::fs::sealed::decimal;
use chess::bitboard::{Bitboard, LIGHT_SQUARES, beside, rank, squares};
use chess::{Half, Position, Role};
use serde::{Deserialize, Serialize};

use super::{Mover, MoverRange, Signature};

/// A position's place in the order of parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PartKey {
    #[serde(with = "decimal")]
    opponent: u64,
    #[serde(with = "decimal")]
    mover: u128,
}

impl PartKey {
    pub const MIN: PartKey = PartKey { opponent: 0, mover: 0 };
    pub const MAX: PartKey = PartKey { opponent: u64::MAX, mover: u128::MAX };

    #[inline(never)]
    pub fn of(position: &Position) -> PartKey {
        PartKey {
            opponent: key_of(Signature::of(&position.them.flipped())),
            mover: MoverRange::key_of(&position.us),
        }
    }
}

impl fmt::Display for PartKey {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.opponent, self.mover)
    }
}

#[inline(always)]
fn key_of(signature: Signature) -> u64 {
    u64::from(signature.material()) << u32::BITS | u64::from(signature.files())
}

#[inline(always)]
fn may_promote(men: &Half) -> bool {
    men.pawns() & rank(6) != 0
}

/// The positions whose keys run from `start` up to `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartRange {
    pub start: PartKey,
    pub end: PartKey,
}

impl PartRange {
    #[inline(never)]
    pub fn has(&self, position: &Position) -> bool {
        self.movers_against(Signature::of(&position.them.flipped())).has(&position.us)
    }

    /// That is all of them or none, but for the first and the last signature of the part.
    #[inline(always)]
    pub fn movers_against(&self, opponents: Signature) -> MoverRange {
        let key = key_of(opponents);
        let bound = |at: PartKey| match key.cmp(&at.opponent) {
            Ordering::Less => u128::MAX,
            Ordering::Equal => at.mover,
            Ordering::Greater => 0,
        };
        let movers = MoverRange { start: bound(self.start), end: bound(self.end) };
        if movers.is_empty() { MoverRange::NONE } else { movers }
    }

    /// A range that has its movers against any opponent.
    #[inline(always)]
    fn movers(&self) -> MoverRange {
        let within_signature = MoverRange { start: self.start.mover, end: self.end.mover };
        if self.start.opponent == self.end.opponent { within_signature } else { MoverRange::ALL }
    }

    #[inline(always)]
    fn meets_material_of(&self, signature: Signature) -> bool {
        let materials = self.start.opponent >> u32::BITS..=self.end.opponent >> u32::BITS;
        materials.contains(&signature.material().into())
    }

    /// The ways into the part for a mover of the ply before.
    #[inline(never)]
    fn ways_of(&self, men: &Half) -> WaysIn {
        if may_promote(men) {
            return WaysIn::ALL;
        }
        let signature = Signature::of(men);
        let mut ways = WaysIn { against: self.movers_against(signature), pawn_targets: 0 };
        if ways.against == MoverRange::ALL || !self.meets_material_of(signature) {
            return ways;
        }
        for from in squares(men.pawns()) {
            for neighbour in squares(beside(from.bit())) {
                let after = signature.with_pawn_moved(from.file(), neighbour.file());
                if !self.movers_against(after).is_empty() {
                    let in_passing = neighbour.bit() & rank(4);
                    ways.pawn_targets |= neighbour.bit() << 8 | in_passing;
                }
            }
        }
        ways
    }

    /// The men whose loss may leave a half that has a way into the part. It is all squares if the
    /// half may have one as it is.
    #[inline(never)]
    fn losses_of(&self, men: &Half) -> Bitboard {
        let signature = Signature::of(men);
        if may_promote(men) || self.meets_material_of(signature) {
            return Bitboard::MAX;
        }
        let mut losses = 0;
        for role in [Role::Pawn, Role::Knight, Role::Bishop, Role::Rook, Role::Queen] {
            for alike in [men.of(role) & LIGHT_SQUARES, men.of(role) & !LIGHT_SQUARES] {
                let leads_in = |one| self.meets_material_of(signature.without(role, one));
                losses |= if squares(alike).next().is_some_and(leads_in) { alike } else { 0 };
            }
        }
        losses
    }
}

/// The moves by which some movers may lead into a restriction. It has those that do, and a few more.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct WaysIn {
    /// Any move may, if it leaves the other side in this range.
    against: MoverRange,
    /// So may a pawn's capture of a man on these squares, as the movers see them.
    pawn_targets: Bitboard,
}

impl WaysIn {
    pub const ALL: WaysIn = WaysIn { against: MoverRange::ALL, pawn_targets: 0 };
    pub const NONE: WaysIn = WaysIn { against: MoverRange::NONE, pawn_targets: 0 };

    pub fn joined(self, other: WaysIn) -> WaysIn {
        WaysIn {
            against: self.against.joined(other.against),
            pawn_targets: self.pawn_targets | other.pawn_targets,
        }
    }
}

/// What a ply is cut down to, if it is made only for a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Restriction {
    pub range: PartRange,
    /// Whether the part is one of the next ply, so that this one has its parents.
    pub is_of_parents: bool,
    /// About the share of the whole ply's work that is left, in millionths.
    pub millionths: u32,
}

impl Restriction {
    pub fn share(restriction: Option<Restriction>) -> f64 {
        restriction.map_or(1.0, |it| f64::from(it.millionths.max(1)) / 1e6)
    }

    #[inline(never)]
    pub fn has(&self, mover: &Mover, opponent: &Half) -> bool {
        self.has_mover(&mover.men(), Signature::of(opponent)) && self.has_opponent(opponent)
    }

    #[inline(never)]
    pub fn has_mover(&self, men: &Half, opponents: Signature) -> bool {
        if self.is_of_parents {
            return self.range.ways_of(men) != WaysIn::NONE;
        }
        self.range.movers_against(opponents).has(men)
    }

    #[inline(always)]
    pub fn has_opponent(&self, men: &Half) -> bool {
        !self.is_of_parents || self.range.movers().victims_among(men) != 0
    }

    /// Whether it may have any mover against such opponents.
    #[inline(always)]
    pub fn has_signature(&self, opponents: Signature) -> bool {
        self.is_of_parents || !self.range.movers_against(opponents).is_empty()
    }

    /// For a mover of the ply before.
    #[inline(never)]
    pub fn ways_of(&self, men: &Half) -> WaysIn {
        match self.is_of_parents {
            false => self.range.ways_of(men),
            true if self.range.movers().is_within_a_move(men) => WaysIn::ALL,
            true => WaysIn::NONE,
        }
    }

    /// Ways that will do for any mover of the ply before.
    pub fn all_ways(&self) -> WaysIn {
        WaysIn { against: self.range.movers(), pawn_targets: 0 }
    }

    /// For an opponent of the ply before, whose movers have these ways: the men that may be worth
    /// taking, as the movers see them. It is all squares if a quiet move may lead in too.
    #[inline(always)]
    pub fn victims_among(&self, men: &Half, ways: &WaysIn) -> Bitboard {
        if self.is_of_parents {
            return self.range.losses_of(men).swap_bytes();
        }
        let for_any_man = ways.against.victims_among(men);
        for_any_man.swap_bytes() | men.all().swap_bytes() & ways.pawn_targets
    }
}

#[cfg(test)]
mod tests {
    use chess::testing::{played, scattered};

    use super::*;

    fn has(restriction: &Restriction, position: &Position) -> bool {
        let (mover, opponent) = Mover::of(position);
        restriction.has_signature(Signature::of(&opponent)) && restriction.has(&mover, &opponent)
    }

    /// The narrowest part that has a position.
    fn around(position: &Position) -> PartRange {
        let start = PartKey::of(position);
        PartRange { start, end: PartKey { mover: start.mover + 1, ..start } }
    }

    fn assert_is_kept(restriction: &Restriction, parent: &Position, child: &Position) {
        assert!(has(restriction, child), "{child}");
        let taken = parent.them.all() & !child.us.flipped().all();
        let needed = if taken == 0 { Bitboard::MAX } else { taken };
        assert!(restriction.ways_of(&parent.us) != WaysIn::NONE, "{parent} to {child}");
        for ways in [restriction.ways_of(&parent.us), restriction.all_ways()] {
            let victims = restriction.victims_among(&parent.them.flipped(), &ways);
            assert_eq!(victims & needed, needed, "{parent} to {child}");
        }
    }

    #[test]
    fn every_line_into_a_part_is_kept_and_most_others_are_not() {
        let roots: Vec<_> = played(1, 300).into_iter().chain(scattered(2, 300, 16)).collect();
        let mut others_kept = 0;
        let mut lines = 0;
        for (root, other) in roots.iter().zip(roots.iter().rev()) {
            for parent in root.raw_moves().into_iter().map(|mv| root.apply(mv)) {
                for child in parent.raw_moves().into_iter().map(|mv| parent.apply(mv)) {
                    let range = around(&child);
                    let last = Restriction { range, is_of_parents: false, millionths: 0 };
                    let before = Restriction { is_of_parents: true, ..last };
                    assert!(range.has(&child));
                    assert_is_kept(&last, &parent, &child);
                    assert_is_kept(&before, root, &parent);
                    others_kept += usize::from(has(&before, other));
                    lines += 1;
                }
            }
        }
        assert!(others_kept < lines / 10, "{others_kept} of {lines}");
    }
}
