//! The replies to all of the mover's moves. Those to a pass are counted once, and each move then
//! adds only its difference.

use base::simd::{Simd, Vector};
use chess::bitboard::{Bitboard, rank, squares};
use chess::{MoveKind, RawMove, attacks};

use super::board::Board;
use super::costs::{Costs, count_pawns_touching_both};
use super::flights::{Change, Flights};
use super::men::{Halves, Kind, Scratch};
use super::moves::LaneMove;
use super::ours::{Movers, Ours};
use super::tally::{LaneTally, Tally, add_up};
use super::threats::{Threats, checking_leapers, count_passant};

/// The table of costs is made for one register at a time, so wider vectors are quicker without it.
const MOST_PARTS_FOR_TABLE: usize = 2;
/// Following rays takes about the moves times the replies. From this much for each register on,
/// the table is quicker.
const LEAST_WORK_FOR_TABLE: usize = 5000;

/// A lane's count is `unchecking` x `pass` + `changes`.
pub struct Replies<S: Simd> {
    pub board: Board<S>,
    flights: Flights<S::Vector>,
    /// Made when first needed, which a small count never does.
    costs: Option<Box<Costs<S>>>,
    threats_after_pass: Threats<S::Vector>,
    threats_after_move: Threats<S::Vector>,
    /// By square: the lines of the pins that may depend on what stands there.
    dependent_pins: [Bitboard; 64],
    /// Our moves that give no check.
    unchecking: LaneTally<S>,
    /// The knights' moves, which are the same for every mover.
    leaps: LaneTally<S>,
    /// The replies to a pass.
    pass: LaneTally<S>,
    /// What each move adds to those or takes from them, and all the replies to a check.
    changes: LaneTally<S>,
}

impl<S: Simd> Replies<S> {
    pub fn new(simd: S) -> Self {
        Replies {
            board: Board::new(simd),
            flights: Flights::new(simd.splat(0)),
            costs: None,
            threats_after_pass: Threats::new(),
            threats_after_move: Threats::new(),
            dependent_pins: [0; 64],
            unchecking: LaneTally::new(simd),
            leaps: LaneTally::new(simd),
            pass: LaneTally::new(simd),
            changes: LaneTally::new(simd),
        }
    }

    #[inline(always)]
    pub fn load(&mut self, opponents: &mut Halves, scratch: &mut Scratch<S::Vector>) {
        self.board.load(opponents, scratch);
        self.leaps.clear();
        for from in squares(self.board.men.squares(Kind::Knight)) {
            self.board.count_leaps(from, self.board.lanes, &mut self.leaps);
        }
    }

    /// Comes first, since the mover's moves depend on what the sliders attack.
    #[inline(always)]
    pub fn trace_sliders<M: Movers<S::Vector>>(&mut self, ours: &Ours<M>) {
        self.pass.start_from(&mut self.leaps);
        self.board.trace_sliders(ours, &mut self.pass);
    }

    #[inline(always)]
    pub fn count_after_pass<M: Movers<S::Vector>>(&mut self, ours: &Ours<M>) {
        let Replies { board, pass, threats_after_pass: threats, .. } = self;
        let all = board.lanes;
        for from in squares(board.men.squares(Kind::Pawn)) {
            board.count_pawn_moves(from, !0, ours, all, pass);
        }
        self.flights.count_after_pass(ours, board, pass);
        threats.find(!0, ours, board, all);
        threats.count_pinned_moves(!0, ours, board, all, &mut pass.lowering());
        threats.list_dependent(ours, board, &mut self.dependent_pins);
    }

    /// It leaves each move only the lanes in which it is no check.
    #[inline(always)]
    pub fn count_after_each<M: Movers<S::Vector>>(
        &mut self,
        ours: &Ours<M>,
        moves: &mut [LaneMove<S::Vector>],
    ) {
        let by_table = S::Vector::PARTS <= MOST_PARTS_FOR_TABLE
            && moves.len() * self.pass.len() >= LEAST_WORK_FOR_TABLE * S::Vector::PARTS;
        for legal in &mut *moves {
            self.count_after(ours, legal, by_table);
        }
        if by_table {
            let costs = self.costs.get_or_insert_with(|| Costs::new(self.board.simd));
            costs.add_changes(ours, &self.board.men, moves, self.changes.all_planes());
        }
    }

    /// `ours` are the men before the move. With `by_table`, it leaves out what the table will add.
    #[inline(always)]
    fn count_after<M: Movers<S::Vector>>(
        &mut self,
        ours: &Ours<M>,
        legal: &mut LaneMove<S::Vector>,
        by_table: bool,
    ) {
        let LaneMove { lanes, mv, role, .. } = *legal;
        let RawMove { from, to, kind } = mv;
        let after = ours.after(mv, role);
        let castles = kind == MoveKind::Castle;
        let (unchecked, checks) = self.count_threats(ours, &after, legal);

        let blockers = self.board.blockers(&after) & !self.board.king.bit();
        let aims = attacks::piece(role, to, blockers);
        let change = Change { from, to, aims, castles, checks, lanes, unchecked };
        self.flights.count_difference(&change, &after, &self.board, &mut self.changes);

        if checks {
            legal.lanes = unchecked;
        }
        if castles {
            self.count_castling_difference(ours, &after, unchecked);
        } else if by_table {
            count_pawns_touching_both(mv, ours, &self.board, unchecked, &mut self.changes);
        } else {
            self.count_difference(&ours.lifting(from.bit()), legal, unchecked);
        }
        if kind == MoveKind::Passing {
            count_passant(mv, ours, &self.board, lanes, &mut self.changes);
        }
    }

    /// Counts the answers to a check, and how the move changes what pins forbid. It returns the
    /// lanes in which the move is no check, and whether there are others.
    #[inline(always)]
    fn count_threats<M: Movers<S::Vector>>(
        &mut self,
        before: &Ours<M>,
        after: &Ours<M>,
        legal: &LaneMove<S::Vector>,
    ) -> (S::Vector, bool) {
        let Replies { board, changes, threats_after_pass: old, threats_after_move: new, .. } = self;
        let RawMove { from, to, kind } = legal.mv;
        let touched = attacks::toward(board.king, from)
            | attacks::toward(board.king, to)
            | self.dependent_pins[from.index()]
            | self.dependent_pins[to.index()];
        let lines = if kind == MoveKind::Castle { !0 } else { touched };
        let sliders =
            before.sliders_aligned_with(board.king) | after.sliders_aligned_with(board.king);
        if sliders & lines | checking_leapers(board.king, after) == 0 {
            return (legal.lanes, false);
        }

        let unchecked = new.find(lines, after, board, legal.lanes);
        old.count_pinned_moves(lines, before, board, unchecked, changes);
        if new.has_pin() {
            let removed = board.remove(to);
            new.count_pinned_moves(lines, after, board, unchecked, &mut changes.lowering());
            board.restore(removed);
        }
        if new.has_check() {
            new.keep_pins_of(old, lines);
            new.count_evasions(after, board, changes);
        }
        (unchecked, new.has_check())
    }

    /// Castling changes only the first rank, so only the men on it or next to it move otherwise.
    #[inline(always)]
    fn count_castling_difference<M: Movers<S::Vector>>(
        &mut self,
        before: &Ours<M>,
        after: &Ours<M>,
        lanes: S::Vector,
    ) {
        let Replies { board, changes, .. } = self;
        let near =
            board.men.squares(Kind::Straight) & rank(0) | board.men.squares(Kind::Pawn) & rank(1);
        for from in squares(near) {
            board.count_moves(from, !0, before, lanes, &mut changes.lowering());
            board.count_moves(from, !0, after, lanes, changes);
        }
    }

    /// Counts how a move changes the moves of the men other than the king, legal or not. The man
    /// is first lifted, which leaves `others`, and then set down.
    #[inline(always)]
    fn count_difference<M: Movers<S::Vector>>(
        &mut self,
        others: &Ours<M>,
        legal: &LaneMove<S::Vector>,
        lanes: S::Vector,
    ) {
        let Replies { board, changes, .. } = self;
        let RawMove { from, to, .. } = legal.mv;
        let captures = lanes & board.occupied(to);
        let quiet = lanes ^ captures;
        board.count_crossings(from, others, lanes, changes);
        board.count_pawn_captures(from, lanes, &mut changes.lowering());
        board.count_crossings(to, others, quiet, &mut changes.lowering());
        board.count_pawn_captures(to, lanes, changes);

        // A slider that attacked the man from behind still attacks it.
        if let Some(direction) = legal.direction
            && board.is_reached(from, direction)
        {
            let behind = board.incoming(from, direction);
            board.count_ray(to, direction, others, quiet & behind, &mut changes.lowering());
            changes.add(captures & behind);
        }
        if captures.any() {
            board.count_moves(to, !0, others, captures, &mut changes.lowering());
            board.count_guards(to, captures, changes);
        }
    }

    /// Writes each lane's count, and forgets it.
    #[inline(always)]
    pub fn add_up(&mut self, unchecking: &[LaneMove<S::Vector>], counts: &mut [u32]) {
        for legal in unchecking {
            self.unchecking.add(legal.lanes);
        }
        add_up(&mut self.unchecking, &mut self.pass, &mut self.changes, counts);
    }
}
