//! The waiting king's own moves: his steps and his castling.
//!
//! They are found once, as replies to a pass, together with the squares that each depends on. A
//! move then has only those looked at again that it touches.

use base::simd::{Simd, Vector};
use chess::bitboard::{Bitboard, beside, rank, several, squares};
use chess::legal::castling_path;
use chess::{Color, Slide, Square, attacks};

use super::board::Board;
use super::men::Kind;
use super::ours::{Movers, Ours};
use super::tally::{LaneTally, Tally};

/// In Chess960 a rook on b8 can be all that shields c8 from this square.
const CORNER: Square = Square::at(0, 7);

/// What one of our moves does.
#[derive(Clone, Copy)]
pub struct Change<V> {
    pub from: Square,
    pub to: Square,
    /// What the man may attack from there, even through the king.
    pub aims: Bitboard,
    /// Castling moves two men, so all must be looked at again.
    pub castles: bool,
    /// Whether it gives check in any lane.
    pub checks: bool,
    /// The lanes that have the move, and those of them in which it is no check.
    pub lanes: V,
    pub unchecked: V,
}

struct Castle<V> {
    rook: Square,
    /// The squares that the king walks, and those that must be empty.
    walk: Bitboard,
    clear: Bitboard,
    /// The squares on which a change may matter.
    watched: Bitboard,
    /// The lanes that have the right and none of his own men in the way, and those of them in
    /// which it answers a pass.
    entitled: V,
    lanes: V,
}

pub struct Flights<V> {
    /// The squares to which the king can step after a pass, and for each the lanes.
    open: Bitboard,
    safe: [V; 64],
    /// By square: the steps that may depend on what stands there.
    dependent: [Bitboard; 64],
    castles: Vec<Castle<V>>,
}

impl<V: Vector> Flights<V> {
    pub fn new(zero: V) -> Flights<V> {
        Flights { open: 0, safe: [zero; 64], dependent: [0; 64], castles: Vec::new() }
    }

    #[inline(always)]
    pub fn count_after_pass<S: Simd<Vector = V>, M: Movers<V>>(
        &mut self,
        ours: &Ours<M>,
        board: &Board<S>,
        replies: &mut LaneTally<S>,
    ) {
        self.open = 0;
        self.dependent = [0; 64];
        for step in squares(attacks::king(board.king)) {
            self.dependent[step.index()] |= step.bit();
            if board.men.always & step.bit() != 0 {
                continue;
            }
            let free = board.lanes & !board.occupied(step);
            for square in squares(watched_for(step, ours, board, free)) {
                self.dependent[square.index()] |= step.bit();
            }
            let lanes = unattacked(step, ours, board, free);
            self.safe[step.index()] = lanes;
            self.open |= u64::from(lanes.any()) << step.index();
            replies.add(lanes);
        }
        self.count_castles_after_pass(ours, board, replies);
    }

    #[inline(always)]
    fn count_castles_after_pass<S: Simd<Vector = V>, M: Movers<V>>(
        &mut self,
        ours: &Ours<M>,
        board: &Board<S>,
        replies: &mut LaneTally<S>,
    ) {
        self.castles.clear();
        for rook in squares(board.men.squares(Kind::Marked) & rank(7)) {
            let (walk, clear) =
                castling_path(board.king.seen_by(Color::Black), rook.seen_by(Color::Black));
            let (walk, clear) = (walk.swap_bytes() & !board.king.bit(), clear.swap_bytes());
            // A capture leaves a square occupied, so no move opens a path that his own men close.
            let entitled =
                board.where_vacant(clear, board.lanes & board.men.at(Kind::Marked, rook));
            if !entitled.any() {
                continue;
            }
            let mut watched = clear | rook.bit() | CORNER.bit();
            for square in squares(walk) {
                watched |= watched_for(square, ours, board, entitled);
            }
            let mut castle = Castle { rook, walk, clear, watched, entitled, lanes: entitled };
            castle.lanes = castle.where_legal(ours, board, entitled);
            replies.add(castle.lanes);
            self.castles.push(castle);
        }
    }

    /// Counts how a move changes the replies to a pass. In the lanes where it gives check those do
    /// not count, so the king's moves are all gains there. `ours` are the men after the move.
    #[inline(always)]
    pub fn count_difference<S: Simd<Vector = V>, M: Movers<V>>(
        &self,
        change: &Change<V>,
        ours: &Ours<M>,
        board: &Board<S>,
        changes: &mut LaneTally<S>,
    ) {
        let Change { from, to, aims, castles, checks, .. } = *change;
        let doubtful = if castles {
            attacks::king(board.king) & (!board.men.always | to.bit())
        } else {
            self.dependent[from.index()] | self.dependent[to.index()]
        };
        for step in squares(doubtful) {
            if self.open & step.bit() != 0 {
                changes.subtract(change.unchecked & self.safe[step.index()]);
            }
            let free = if step == to { change.lanes } else { change.lanes & !board.occupied(step) };
            changes.add(unattacked(step, ours, board, free));
        }
        if checks {
            for step in squares(self.open & !doubtful) {
                changes.add((change.lanes ^ change.unchecked) & self.safe[step.index()]);
            }
        }
        for step in squares(aims & self.open & !doubtful) {
            let gap = attacks::between(to, step) & !board.king.bit();
            changes.subtract(board.where_empty(gap, ours, change.lanes & self.safe[step.index()]));
        }
        for castle in &self.castles {
            if castles || castle.watched & (from.bit() | to.bit()) | castle.walk & aims != 0 {
                changes.subtract(change.unchecked & castle.lanes);
                changes.add(castle.where_legal(ours, board, change.unchecked & castle.entitled));
            }
        }
    }
}

impl<V: Vector> Castle<V> {
    /// `lanes` are entitled, and have no check.
    #[inline(always)]
    fn where_legal<S: Simd<Vector = V>, M: Movers<V>>(
        &self,
        ours: &Ours<M>,
        board: &Board<S>,
        lanes: V,
    ) -> V {
        if (self.clear | self.rook.bit()) & ours.always != 0 {
            return board.simd.splat(0);
        }
        let mut lanes = ours.without_any(self.clear, lanes);
        if (ours.squares(Kind::Straight) & CORNER.bit()) << 1 & self.rook.bit() != 0 {
            lanes &= !ours.with(Kind::Straight, CORNER, lanes);
        }
        for square in squares(self.walk) {
            lanes = unattacked(square, ours, board, lanes);
        }
        lanes
    }
}

/// For each kind of our men but the sliders, those that attack a square.
#[inline(always)]
fn leapers_attacking<M: Copy>(square: Square, ours: &Ours<M>) -> [(Kind, Bitboard); 3] {
    [
        (Kind::Pawn, beside(square.bit()) >> 8 & ours.squares(Kind::Pawn)),
        (Kind::Knight, attacks::knight(square) & ours.squares(Kind::Knight)),
        (Kind::King, attacks::king(square) & ours.squares(Kind::King)),
    ]
}

/// The squares of our men that may attack a square in some of `lanes`, and those on which a move
/// may open or close such a line.
#[inline(always)]
fn watched_for<S: Simd, M: Movers<S::Vector>>(
    square: Square,
    ours: &Ours<M>,
    board: &Board<S>,
    lanes: S::Vector,
) -> Bitboard {
    let mut watched = 0;
    for (_, men) in leapers_attacking(square, ours) {
        watched |= men;
    }
    for slider in squares(ours.sliders_aligned_with(square)) {
        let gap = attacks::between(square, slider) & !board.king.bit();
        let shields = gap & ours.always;
        if several(shields)
            || !board.where_vacant(gap, ours.with_slider(slider, square, lanes)).any()
        {
            continue;
        }
        watched |= if shields == 0 { gap | slider.bit() } else { shields };
    }
    watched
}

/// Those of `lanes` in which none of our men attacks a square, even through the king.
#[inline(always)]
pub fn unattacked<S: Simd, M: Movers<S::Vector>>(
    square: Square,
    ours: &Ours<M>,
    board: &Board<S>,
    mut lanes: S::Vector,
) -> S::Vector {
    let leapers = leapers_attacking(square, ours);
    if leapers[0].1 | leapers[1].1 | leapers[2].1 != 0 {
        if !M::DIFFER {
            return board.simd.splat(0);
        }
        for (kind, men) in leapers {
            for from in squares(men) {
                lanes &= !ours.with(kind, from, lanes);
            }
        }
    }
    let blockers = board.blockers(ours) & !board.king.bit();
    let straight = Slide::Straight.attacks(square, blockers) & ours.squares(Kind::Straight);
    let diagonal = Slide::Diagonal.attacks(square, blockers) & ours.squares(Kind::Diagonal);
    for from in squares(straight | diagonal) {
        let gap = attacks::between(square, from) & !board.king.bit();
        lanes &= !board.where_empty(gap, ours, ours.with_slider(from, square, lanes));
    }
    lanes
}
