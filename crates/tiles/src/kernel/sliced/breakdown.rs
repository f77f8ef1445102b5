//! The mover's moves by category. Most of them are sums of masks that the generator has made. Only
//! where a move gives check are the replies looked at, and then only until each lane has one.

use base::simd::{Simd, Vector};
use chess::bitboard::squares;
use chess::{MoveKind, RawMove, attacks};

use super::board::Board;
use super::counts::LaneCounts;
use super::flights::unattacked;
use super::men::Kind;
use super::moves::LaneMove;
use super::ours::{Movers, Ours};
use super::tally::{LaneTally, Tally, Union};
use super::threats::{Threats, count_passant};
use crate::kernel::category::{CATEGORIES, Category};

pub struct Breakdown<S: Simd> {
    /// One for each category.
    tallies: Vec<LaneTally<S>>,
    threats: Threats<S::Vector>,
}

impl<S: Simd> Breakdown<S> {
    pub fn new(simd: S) -> Self {
        let tallies = (0..CATEGORIES).map(|_| LaneTally::new(simd)).collect();
        Breakdown { tallies, threats: Threats::new() }
    }

    #[inline(always)]
    fn add(&mut self, category: Category, lanes: S::Vector) {
        self.tallies[category as usize].add(lanes);
    }

    #[inline(always)]
    pub fn count<M: Movers<S::Vector>>(
        &mut self,
        ours: &Ours<M>,
        board: &Board<S>,
        moves: &[LaneMove<S::Vector>],
        counts: &mut LaneCounts,
    ) {
        let sliders = ours.sliders_aligned_with(board.king);
        for legal in moves {
            let LaneMove { lanes, mv: RawMove { from, to, kind }, role, .. } = *legal;
            self.add(Category::Nodes, lanes);
            match kind {
                MoveKind::Castle => self.add(Category::Castles, lanes),
                MoveKind::Promotion(_) => self.add(Category::Promotions, lanes),
                _ => {}
            }
            if board.men.squares(Kind::Any) & to.bit() != 0 {
                self.add(Category::Captures, lanes & board.occupied(to));
            }
            let aims = attacks::piece(role, to, board.blockers(ours) & !from.bit());
            let may_discover = sliders & attacks::toward(board.king, from) & !from.bit();
            if aims & board.king.bit() | may_discover != 0 || kind == MoveKind::Castle {
                self.count_checks(ours, board, legal);
            }
        }
        for (category, tally) in Category::ALL.into_iter().zip(&mut self.tallies) {
            if !tally.is_empty() {
                tally.take(counts.for_writing(category));
            }
        }
    }

    #[inline(always)]
    fn count_checks<M: Movers<S::Vector>>(
        &mut self,
        before: &Ours<M>,
        board: &Board<S>,
        &LaneMove { lanes, mv, role, .. }: &LaneMove<S::Vector>,
    ) {
        let after = before.after(mv, role);
        let checks = lanes ^ self.threats.find(!0, &after, board, lanes);
        if !self.threats.has_check() {
            return;
        }
        let mut mates = checks;
        for step in squares(attacks::king(board.king) & (!board.men.always | mv.to.bit())) {
            let free = if step == mv.to { mates } else { mates & !board.occupied(step) };
            mates &= !unattacked(step, &after, board, free);
        }
        if mates.any() {
            let mut answered = Union(board.simd.splat(0));
            self.threats.count_evasions(&after, board, &mut answered);
            if mv.kind == MoveKind::Passing {
                count_passant(mv, before, board, mates, &mut answered);
            }
            mates &= !answered.0;
        }

        // Two men that have not moved take a capture en passant, which is none of these moves.
        let moved = if mv.kind == MoveKind::Castle { mv.castled_squares().1 } else { mv.to };
        let direct = self.threats.checks_from(moved.bit(), board);
        let discovered = self.threats.checks_from(!moved.bit(), board);
        for (check, lanes) in [
            (Category::DirectChecks, direct & !discovered),
            (Category::SingleDiscoveredChecks, discovered & !direct),
            (Category::DirectDiscoveredChecks, direct & discovered),
        ] {
            for (category, lanes) in [(check, lanes & !mates), (check.as_mate(), lanes & mates)] {
                if lanes.any() {
                    self.add(category, lanes);
                }
            }
        }
    }
}
