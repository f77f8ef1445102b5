//! Legal move generation. Moves come as sets of destinations, so one generator counts and expands.

use super::bitboard::{Bitboard, FILE_A, beside, east, rank, several, squares, west};
use super::{MoveKind, Position, RawMove, Role, Square, attacks};

const LAST_RANK: Bitboard = rank(7);

/// The legal moves of a position. Knights and sliders are worked out on request.
pub struct Legal<'a> {
    position: &'a Position,
    occupied: Bitboard,
    king: Square,
    pub pinned: Bitboard,
    /// Where a man other than the king may land.
    open: Bitboard,
    pub king_targets: Bitboard,
    /// The rooks that can castle now.
    pub castles: Bitboard,
    /// Destinations of pawns, by kind of step.
    pub single: Bitboard,
    pub double: Bitboard,
    pub take_west: Bitboard,
    pub take_east: Bitboard,
}

impl<'a> Legal<'a> {
    #[inline(always)]
    pub fn new(position: &'a Position) -> Legal<'a> {
        let mut legal = Legal::heedless_of_danger(position);
        if legal.king_targets != 0 || position.us.marked() != 0 {
            let danger = legal.danger();
            legal.king_targets &= !danger;
            legal.castles = legal.find_castles(danger);
        }
        legal
    }

    /// Whether one ordinary move is legal. That takes far less than listing them all.
    #[inline(always)]
    pub fn has_ordinary(position: &Position, RawMove { from, to, .. }: RawMove) -> bool {
        let legal = Legal::heedless_of_danger(position);
        let occupied = legal.occupied;
        let targets = match position.us.role_at(from) {
            None => 0,
            Some(Role::Pawn) => {
                let pushes = legal.single & from.bit() << 8
                    | (legal.double ^ legal.passing()) & from.bit() << 16;
                let captures =
                    legal.take_west & from.bit() << 7 | legal.take_east & from.bit() << 9;
                (pushes | captures) & !LAST_RANK
            }
            Some(Role::King) if position.attackers(to, occupied ^ from.bit()) != 0 => 0,
            Some(Role::King) => legal.king_targets,
            Some(Role::Knight) => attacks::knight(from) & legal.allowed(from),
            Some(Role::Bishop) => attacks::bishop(from, occupied) & legal.allowed(from),
            Some(Role::Rook) => attacks::rook(from, occupied) & legal.allowed(from),
            Some(Role::Queen) => {
                (attacks::bishop(from, occupied) | attacks::rook(from, occupied))
                    & legal.allowed(from)
            }
        };
        targets & to.bit() != 0
    }

    /// All but the king's moves: he may step anywhere, and cannot castle.
    #[inline(always)]
    fn heedless_of_danger(position: &'a Position) -> Legal<'a> {
        let us = &position.us;
        let them = &position.them;
        let own = us.all();
        let foes = them.all();
        let occupied = own | foes;
        let king = us.king();

        let mut checkers =
            attacks::knight(king) & them.knights() | beside(king.bit()) << 8 & them.pawns();
        let mut pinned = 0;
        let mut blocks = 0;
        let aligned =
            attacks::diagonals(king) & them.diagonal() | attacks::straights(king) & them.straight();
        for slider in squares(aligned) {
            let gap = attacks::between(king, slider);
            if gap & occupied == 0 {
                checkers |= slider.bit();
                blocks |= gap;
            } else if !several(gap & occupied) {
                pinned |= gap & own;
            }
        }
        let open = match checkers {
            0 => !own,
            _ if several(checkers) => 0,
            _ => checkers | blocks,
        };

        // A pinned pawn keeps the one kind of step that runs along its pin.
        let free = |line: Bitboard| us.pawns() & (!pinned | line);
        let single = free(FILE_A << king.file()) << 8 & !occupied;
        Legal {
            position,
            occupied,
            king,
            pinned,
            open,
            king_targets: attacks::king(king) & !own,
            castles: 0,
            single: single & open,
            double: (single & rank(2)) << 8 & !occupied & open,
            take_west: west(free(attacks::falling(king))) << 8 & foes & open,
            take_east: east(free(attacks::rising(king))) << 8 & foes & open,
        }
    }

    /// Every attacked square, looking through our king, who cannot hide behind himself.
    #[inline(always)]
    fn danger(&self) -> Bitboard {
        let them = &self.position.them;
        let blockers = self.occupied ^ self.king.bit();
        let mut danger = beside(them.pawns()) >> 8
            | attacks::knights(them.knights())
            | attacks::king(them.king());
        for slider in squares(them.diagonal()) {
            danger |= attacks::bishop(slider, blockers);
        }
        for slider in squares(them.straight()) {
            danger |= attacks::rook(slider, blockers);
        }
        danger
    }

    #[inline(always)]
    fn find_castles(&self, danger: Bitboard) -> Bitboard {
        let mut castles = 0;
        for rook in squares(self.position.us.marked()) {
            let (walk, clear) = castling_path(self.king, rook);
            // In Chess960 a rook on b1 can be all that shields c1 from a1.
            let shields = (self.position.them.straight() & 1) << 1 & rook.bit();
            if clear & self.occupied | walk & danger | shields == 0 {
                castles |= rook.bit();
            }
        }
        castles
    }

    /// Calls `visit` with each man that is no pawn and its destinations, castling aside.
    #[inline(always)]
    pub fn each_piece(&self, mut visit: impl FnMut(Square, Bitboard)) {
        let us = &self.position.us;
        let queens = us.of(Role::Queen);
        for from in squares(us.knights()) {
            visit(from, attacks::knight(from) & self.allowed(from));
        }
        for from in squares(us.diagonal() ^ queens) {
            visit(from, attacks::bishop(from, self.occupied) & self.allowed(from));
        }
        for from in squares(us.straight() ^ queens) {
            visit(from, attacks::rook(from, self.occupied) & self.allowed(from));
        }
        for from in squares(queens) {
            let reach = attacks::bishop(from, self.occupied) | attacks::rook(from, self.occupied);
            visit(from, reach & self.allowed(from));
        }
        visit(self.king, self.king_targets);
    }

    #[inline(always)]
    fn allowed(&self, from: Square) -> Bitboard {
        if self.pinned & from.bit() == 0 {
            self.open
        } else {
            self.open & attacks::toward(self.king, from)
        }
    }

    /// Destinations of the double steps that end beside an enemy pawn.
    #[inline(always)]
    pub fn passing(&self) -> Bitboard {
        self.double & beside(self.position.them.pawns())
    }

    /// The pawns that can capture en passant.
    #[inline(always)]
    pub fn passant_capturers(&self) -> Bitboard {
        match self.position.them.passant_pawn() {
            0 => 0,
            victim => self.position.passant_capturers(victim),
        }
    }

    #[inline(always)]
    pub fn count_pawn_moves_and_castles(&self) -> u32 {
        let promotions = (self.single | self.take_west) >> 56 | self.take_east >> 56 << 8;
        // Sets that cannot share a square are counted together.
        (self.single | self.double | self.take_west).count_ones()
            + (self.take_east | self.castles | self.passant_capturers()).count_ones()
            + 3 * promotions.count_ones()
    }

    #[inline(always)]
    pub fn count(&self) -> u32 {
        let mut count = self.count_pawn_moves_and_castles();
        self.each_piece(
            #[inline(always)]
            |_, targets| count += targets.count_ones(),
        );
        count
    }

    /// Visits the ordinary pawn moves that end on `onto`.
    #[inline(always)]
    pub fn each_pawn_move(&self, onto: Bitboard, mut visit: impl FnMut(RawMove)) {
        let double = self.double ^ self.passing();
        for (targets, step) in
            [(self.single, 8), (double, 16), (self.take_west, 7), (self.take_east, 9)]
        {
            for to in squares(targets & onto & !LAST_RANK) {
                visit(RawMove::ordinary(to.back(step), to));
            }
        }
    }

    /// Visits the ordinary moves that end on `onto`.
    #[inline(always)]
    pub fn each_ordinary(&self, onto: Bitboard, mut visit: impl FnMut(RawMove)) {
        self.each_pawn_move(onto, inlined(&mut visit));
        self.each_piece(
            #[inline(always)]
            |from, targets| {
                for to in squares(targets & onto) {
                    visit(RawMove::ordinary(from, to));
                }
            },
        );
    }

    /// Visits the moves that are not ordinary.
    #[inline(always)]
    pub fn each_rare(&self, mut visit: impl FnMut(RawMove)) {
        for to in squares(self.passing()) {
            visit(RawMove { from: to.back(16), to, kind: MoveKind::Passing });
        }
        for to in squares(self.castles) {
            visit(RawMove { from: self.king, to, kind: MoveKind::Castle });
        }
        for from in squares(self.passant_capturers()) {
            let to = Square::lowest(self.position.them.passant_pawn() << 8);
            visit(RawMove { from, to, kind: MoveKind::EnPassant });
        }
        if (self.single | self.take_west | self.take_east) & LAST_RANK != 0 {
            for (targets, step) in [(self.single, 8), (self.take_west, 7), (self.take_east, 9)] {
                for to in squares(targets & LAST_RANK) {
                    for role in Role::PROMOTIONS {
                        visit(RawMove { from: to.back(step), to, kind: MoveKind::Promotion(role) });
                    }
                }
            }
        }
    }

    /// Visits every legal move.
    #[inline(always)]
    pub fn each(&self, mut visit: impl FnMut(RawMove)) {
        self.each_ordinary(!0, inlined(&mut visit));
        self.each_rare(visit);
    }

    #[inline(always)]
    pub fn list(&self) -> Vec<RawMove> {
        let mut moves = Vec::with_capacity(64);
        self.each(|mv| moves.push(mv));
        moves
    }
}

impl Position {
    #[doc(hidden)]
    pub fn raw_moves(&self) -> Vec<RawMove> {
        Legal::new(self).list()
    }

    #[inline(always)]
    #[doc(hidden)]
    pub fn count_moves(&self) -> u32 {
        Legal::new(self).count()
    }

    /// Whether the side to move is checkmated.
    pub fn is_checkmate(&self) -> bool {
        self.is_check() && self.count_moves() == 0
    }

    /// Whether the side to move has no move and is not in check.
    pub fn is_stalemate(&self) -> bool {
        !self.is_check() && self.count_moves() == 0
    }
}

/// Lends a closure. A bare `&mut` would call it through a shim, which is compiled for any CPU.
#[inline(always)]
pub fn inlined(visit: &mut impl FnMut(RawMove)) -> impl FnMut(RawMove) {
    #[inline(always)]
    move |mv| visit(mv)
}

/// The squares that a castling king walks, and those that must be empty.
#[inline(always)]
pub fn castling_path(king: Square, rook: Square) -> (Bitboard, Bitboard) {
    let span =
        |one: Square, other: Square| (one.bit().max(other.bit()) << 1) - one.bit().min(other.bit());
    let (king_to, rook_to) = RawMove::ordinary(king, rook).castled_squares();
    let walk = span(king, king_to);
    (walk, (walk | span(rook, rook_to)) & !(king.bit() | rook.bit()))
}
