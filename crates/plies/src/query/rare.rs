//! Positions of a ply in which move generators go wrong, by depth 2.

use std::collections::{BinaryHeap, HashSet};

use base::error::{Error, Result};
use base::message::Remedy;
use base::runtime::{Context, WorkerUse};
use chess::bitboard::{beside, several, squares};
use chess::legal::castling_path;
use chess::{Legal, MoveKind, Position, RawMove, Record, Role};
use store::FinishedPly;

/// A position, with its moves worked out.
struct Look<'a> {
    position: &'a Position,
    legal: Legal<'a>,
    moves: Vec<RawMove>,
}

impl Look<'_> {
    /// Whether a move of some kind leads to a position that passes a test.
    fn leads_to(&self, kind: MoveKind, test: impl Fn(&Position, RawMove) -> bool) -> bool {
        self.moves.iter().any(|&mv| mv.kind == kind && test(&self.position.apply(mv), mv))
    }

    fn promotes(&self, test: impl Fn(RawMove) -> bool) -> bool {
        self.moves.iter().any(|&mv| mv.promotion().is_some() && test(mv))
    }

    /// Whether only an attack keeps the king from castling.
    fn is_kept_from_castling(&self) -> bool {
        let us = &self.position.us;
        let is_clear = |rook| castling_path(us.king(), rook).1 & self.position.occupied() == 0;
        squares(us.castling_rooks() & !self.legal.castles).any(is_clear)
    }
}

/// Whether the only pawn that could take a double step en passant is on its king's rank, and may not.
fn is_pinned_on_rank(next: &Position, step: RawMove) -> bool {
    let capturers = beside(step.double_stepper()) & next.us.pawns();
    next.them.passant_pawn() == 0
        && !next.is_check()
        && squares(capturers).all(|pawn| pawn.rank() == next.us.king().rank())
}

const CASES: [fn(&Look) -> bool; 21] = [
    |it| it.leads_to(MoveKind::EnPassant, |_, _| true),
    |it| it.legal.castles != 0,
    |it| it.promotes(|mv| !it.position.is_capture(mv)),
    |it| it.legal.pinned != 0,
    |it| it.leads_to(MoveKind::Passing, |next, _| next.them.passant_pawn() == 0),
    |it| it.is_kept_from_castling() && !it.position.is_check(),
    |it| it.promotes(|mv| it.position.is_capture(mv)),
    |it| it.leads_to(MoveKind::Passing, is_pinned_on_rank),
    |it| it.moves.iter().any(|mv| mv.to.bit() & it.position.them.castling_rooks() != 0),
    |it| it.leads_to(MoveKind::Passing, |next, _| next.them.passant_pawn() != 0),
    |it| it.is_kept_from_castling() && it.position.is_check(),
    |it| several(it.position.checkers()),
    |it| it.position.is_check() && it.leads_to(MoveKind::EnPassant, |_, _| true),
    |it| it.leads_to(MoveKind::EnPassant, |next, _| next.is_check()),
    |it| it.leads_to(MoveKind::Castle, |next, _| next.is_check()),
    // Only the rook passes the attacked square.
    |it| {
        let is_attacked = |square| it.position.attackers(square, it.position.occupied()) != 0;
        let king = it.position.us.king();
        squares(it.legal.castles).any(|rook| squares(castling_path(king, rook).1).any(is_attacked))
    },
    |it| it.leads_to(MoveKind::Promotion(Role::Knight), |next, _| next.is_check()),
    |it| it.legal.pinned & it.position.us.pawns() != 0,
    |it| it.promotes(|mv| mv.to.bit() & it.position.them.castling_rooks() != 0),
    |it| it.position.is_check(),
    |_| true,
];

/// A position that compares by a hash, so that the least are a sample.
type Drawn = (u64, Record);

/// Up to `count` positions, taken from each rare case in turn. They depend on the set alone.
pub fn rare_positions(context: &Context, ply: &FinishedPly, count: usize) -> Result<Vec<Position>> {
    let most = context.budget.for_worker(WorkerUse::Scan) / (2 * CASES.len() * size_of::<Drawn>());
    if count > most {
        let cause = format!("a suite of over {most} positions does not fit the memory");
        return Err(Error::input(cause).with(Remedy::MoreMemory));
    }
    let start = || CASES.map(|_| BinaryHeap::<Drawn>::new());
    let by_worker = ply.fold(context, "select", start, |heaps, batch| {
        for position in batch.iter().map(|one| &one.position) {
            let record = Record::from(position);
            let drawn = (record.hash(), record);
            let look = Look { position, legal: Legal::new(position), moves: position.raw_moves() };
            for (heap, has_case) in heaps.iter_mut().zip(CASES) {
                let is_wanted = heap.len() < count || heap.peek().is_some_and(|last| drawn < *last);
                if is_wanted && has_case(&look) {
                    heap.push(drawn);
                }
                if heap.len() > count {
                    heap.pop();
                }
            }
        }
        Ok(())
    })?;
    let mut by_case = Vec::new();
    for case in 0..CASES.len() {
        let mut drawn: Vec<Drawn> = by_worker.iter().flat_map(|it| &it[case]).copied().collect();
        drawn.sort_unstable();
        drawn.truncate(count);
        by_case.push(drawn);
    }
    let in_turns = (0..count).flat_map(|turn| by_case.iter().filter_map(move |it| it.get(turn)));
    let mut taken = HashSet::new();
    let distinct = in_turns.filter(|(_, record)| taken.insert(*record));
    Ok(distinct.filter_map(|(_, record)| record.trusted_position()).take(count).collect())
}
