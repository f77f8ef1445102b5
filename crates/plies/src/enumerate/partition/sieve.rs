//! Finds the parents that have no child in a wanted shard, before any move is made.
//!
//! A pass wants only some shards. A child's shard follows from the signature of its opponent, of which a
//! tile's movers can become only a few, and from the key of its mover, which is the row's opponent
//! less at most one man. So a row takes one look for each man that may be taken. Rows come in
//! the order of their keys, so a verdict mostly holds for the same capture in the next row too.

use std::ops::RangeInclusive;
use std::rc::Rc;

use chess::bitboard::{Bitboard, FILE_A, beside, rank, squares};
use chess::hash::QuickMap;
use chess::{Half, Role};
use store::layout::{BlockCut, Cut, Layout};
use tiles::{OrderKey, Signature};

/// Ranges of [`OrderKey::head`], in order.
type Keys = Rc<[RangeInclusive<u64>]>;

/// A signature that the movers of a tile may have after a move, and that has wanted movers.
struct Outcome {
    keys: Keys,
    /// Whether a move that takes nothing leads to it.
    is_quiet: bool,
    /// The squares on which a capture may lead to it, as the victims see them.
    targets: Bitboard,
}

/// Whether the keys from `first` to `last` are wanted.
#[derive(Clone, Copy)]
struct Verdict {
    first: u64,
    last: u64,
    is_wanted: bool,
}

impl Verdict {
    const UNKNOWN: Verdict = Verdict { first: u64::MAX, last: 0, is_wanted: false };

    /// Makes it one on `key`, which is wanted if any of some outcomes wants it.
    #[inline(always)]
    fn on<'o>(&mut self, key: OrderKey, outcomes: impl Iterator<Item = &'o Outcome>) -> bool {
        if !(self.first..=self.last).contains(&key.head()) {
            *self = Verdict::around(key.head(), outcomes);
        }
        self.is_wanted
    }

    #[inline(never)]
    fn around<'o>(key: u64, outcomes: impl Iterator<Item = &'o Outcome>) -> Verdict {
        let mut gap = Verdict { first: 0, last: u64::MAX, is_wanted: false };
        for Outcome { keys, .. } in outcomes {
            let (below, above) = keys.split_at(keys.partition_point(|keys| *keys.end() < key));
            if let Some(next) = above.first() {
                if next.contains(&key) {
                    return Verdict { first: *next.start(), last: *next.end(), is_wanted: true };
                }
                gap.last = gap.last.min(next.start() - 1);
            }
            if let Some(before) = below.last() {
                gap.first = gap.first.max(before.end() + 1);
            }
        }
        gap
    }
}

pub struct Sieve<'a> {
    cut: &'a BlockCut,
    is_wanted: Vec<bool>,
    all_keys: Keys,
    keys_of_large: QuickMap<Signature, Keys>,
    /// Of the current tile.
    signatures: Vec<Signature>,
    outcomes: Vec<Outcome>,
    targets: Bitboard,
    may_promote: bool,
    /// The last verdicts on quiet moves, and on the capture of each kind of man on each square.
    quiet: Verdict,
    captures: Box<[[Verdict; 64]; Role::ALL.len()]>,
}

impl<'a> Sieve<'a> {
    /// There is none if every shard is wanted, or if shards do not go by whole signatures.
    pub fn new(layout: &'a Layout, wants: impl Fn(u32) -> bool) -> Option<Sieve<'a>> {
        let Cut::ByBlock(cut) = &layout.cut else { return None };
        if cut.coarse || (0..layout.shards).all(&wants) {
            return None;
        }
        let with_keys = |signature| (signature, layout.route(signature).keys_in(&wants).into());
        Some(Sieve {
            cut,
            is_wanted: (0..layout.shards).map(&wants).collect(),
            all_keys: Rc::new([0..=u64::MAX]),
            keys_of_large: cut.large.iter().map(|large| with_keys(large.signature)).collect(),
            signatures: Vec::new(),
            outcomes: Vec::new(),
            targets: 0,
            may_promote: false,
            quiet: Verdict::UNKNOWN,
            captures: Box::new([[Verdict::UNKNOWN; 64]; Role::ALL.len()]),
        })
    }

    /// `reach` has the squares on which the movers may capture.
    #[inline(always)]
    pub fn set_movers(&mut self, movers: &[Half], reach: Bitboard) {
        self.signatures.clear();
        self.signatures.extend(movers.iter().map(Signature::of));
        self.signatures.sort_unstable();
        self.signatures.dedup();
        let pawns = movers.iter().fold(0, |pawns, mover| pawns | mover.pawns());
        self.may_promote = pawns & rank(6) != 0;
        self.outcomes.clear();
        self.targets = 0;
        self.quiet = Verdict::UNKNOWN;
        self.captures.as_flattened_mut().fill(Verdict::UNKNOWN);
        for index in 0..self.signatures.len() {
            let signature = self.signatures[index];
            self.add_outcome(signature, true, reach);
            for from in (0..8).filter(|&file| signature.has_pawn_on(file)) {
                let flanks = beside(pawns & FILE_A << from);
                let in_passing = flanks & rank(4);
                let attacked = flanks << 8 | in_passing;
                for to in (0..8).filter(|&file| attacked & FILE_A << file != 0) {
                    let after = signature.with_pawn_moved(from, to);
                    self.add_outcome(after, false, attacked & FILE_A << to);
                }
            }
        }
    }

    fn add_outcome(&mut self, signature: Signature, is_quiet: bool, targets: Bitboard) {
        let home = self.cut.home_of(signature, self.is_wanted.len() as u32);
        let keys = match self.keys_of_large.get(&signature) {
            Some(keys) if !keys.is_empty() => keys,
            None if self.is_wanted[home as usize] => &self.all_keys,
            _ => return,
        };
        let targets = targets.swap_bytes();
        self.targets |= targets;
        self.outcomes.push(Outcome { keys: Rc::clone(keys), is_quiet, targets });
    }

    /// The squares on which it may be worth taking one of a row's men, as the movers see them.
    /// It gives `None` if the row has no wanted child at all.
    #[inline(always)]
    pub fn victims_among(&mut self, men: &Half) -> Option<Bitboard> {
        if self.may_promote {
            return Some(Bitboard::MAX);
        }
        let signature = Signature::of(men);
        let key = OrderKey::new(signature, men.king(), men.all());
        let is_quiet_wanted = self.quiet.on(key, self.outcomes.iter().filter(|it| it.is_quiet));
        let victims = self.victims_of(men, signature, Role::Pawn)
            | self.victims_of(men, signature, Role::Knight)
            | self.victims_of(men, signature, Role::Bishop)
            | self.victims_of(men, signature, Role::Rook)
            | self.victims_of(men, signature, Role::Queen);
        (is_quiet_wanted || victims != 0).then_some(victims.swap_bytes())
    }

    #[inline(always)]
    fn victims_of(&mut self, men: &Half, signature: Signature, role: Role) -> Bitboard {
        let mut victims = 0;
        for square in squares(men.of(role) & self.targets) {
            let left = men.all() ^ square.bit();
            let key = OrderKey::new(signature.without(role, square), men.king(), left);
            let outcomes = self.outcomes.iter().filter(move |it| it.targets & square.bit() != 0);
            if self.captures[role as usize][square.index()].on(key, outcomes) {
                victims |= square.bit();
            }
        }
        victims
    }
}

#[cfg(test)]
mod tests {
    use chess::testing::{played, scattered};
    use tiles::Mover;

    use super::*;
    use crate::enumerate::PlanHints;
    use crate::enumerate::cut::{Load, even_layout};
    use crate::enumerate::sample::Pick;

    #[test]
    fn it_keeps_each_wanted_child_and_drops_many_parents() {
        let parents: Vec<_> = played(1, 3000).into_iter().chain(scattered(2, 1000, 16)).collect();
        let cut = BlockCut::default();
        let mut loads = Vec::new();
        for &position in &parents {
            Load::of_children(
                &cut,
                PlanHints::default(),
                &Pick { position, stands_for: 1.0, fill: 1 },
                &mut loads,
            );
        }
        let layout = even_layout(cut, loads, 200);
        let wants = |shard: u32| shard.is_multiple_of(9);
        let mut sieve = Sieve::new(&layout, wants).unwrap();
        let mut dropped = 0;
        for parent in &parents {
            sieve.set_movers(&[parent.us], Bitboard::MAX);
            let victims = sieve.victims_among(&parent.them.flipped());
            dropped += usize::from(victims.is_none());
            for mv in parent.raw_moves() {
                let (mover, opponent) = Mover::of(&parent.apply(mv));
                let taken = parent.them.all() & mv.to.bit();
                let is_kept = victims.is_some_and(|victims| victims & taken == taken);
                assert!(is_kept || !wants(layout.shard_of(&mover, &opponent)), "{parent}, {mv:?}");
            }
        }
        assert!(dropped > parents.len() / 2, "{dropped}");
    }
}
