//! One side's men, and the moves that they have if the other side is not in the way.

use std::hash::{Hash, Hasher};

use crate::board::{END_RANKS, Facing, LINES, Squares, around, beside, diagonals, each, straights};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(C, packed(4))]
pub struct Side {
    pub pawns: Squares,
    pub knights: Squares,
    /// Bishops and queens, and rooks and queens.
    pub diagonal: Squares,
    pub straight: Squares,
    pub king: u8,
    /// The files of the rooks that may castle.
    pub castling: u8,
    /// The file of a pawn that may be taken en passant.
    pub passant: u8,
}

impl Hash for Side {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let rest = u64::from_le_bytes([self.king, self.castling, self.passant, 0, 0, 0, 0, 0]);
        let officers = self.knights.wrapping_mul(0x9e37_79b1_85eb_ca87)
            ^ self.diagonal.wrapping_mul(0xc2b2_ae3d_27d4_eb4f).rotate_left(21)
            ^ self.straight.wrapping_mul(0x1656_67b1_9e37_79f9).rotate_left(42);
        let mixed = officers
            ^ (self.pawns << 16 ^ self.pawns >> 24 ^ rest).wrapping_mul(0x2545_f491_4f6c_dd1d);
        state.write_u64(mixed ^ mixed >> 32);
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    /// An officer's or the king's, which may or may not take.
    #[default]
    Officer,
    /// A pawn's steps, which must not take, and its capture, which must.
    Push,
    DoubleStep,
    PawnCapture,
    /// The move goes from the king to the rook.
    Castle,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub from: u8,
    pub to: u8,
    pub kind: Kind,
    /// The letter of what a pawn becomes, or 0.
    pub promotion: u8,
}

impl Move {
    pub fn new(from: usize, to: usize, kind: Kind) -> Move {
        Move { from: from as u8, to: to as u8, kind, promotion: 0 }
    }

    pub fn target(self) -> Squares {
        1 << self.to
    }

    /// Its target, if it may take there.
    pub fn prey(self) -> Squares {
        u64::from(matches!(self.kind, Kind::Officer | Kind::PawnCapture)) << self.to
    }

    /// The squares that it crosses, on which no man may stand.
    #[inline(always)]
    pub fn gap(self) -> Squares {
        let [from, to] = [self.from, self.to].map(|square| usize::from(square) % 64);
        if self.kind != Kind::Castle {
            return LINES.between[from][to];
        }
        let (king, rook) = self.castled();
        (span(from, king) | span(to, rook)) & !(1 << from | 1 << to)
    }

    /// Where castling puts the king and the rook.
    fn castled(self) -> (usize, usize) {
        let corner = usize::from(self.from & !7);
        if self.to > self.from { (corner + 6, corner + 5) } else { (corner + 2, corner + 3) }
    }

    /// The squares that must not be attacked before castling.
    pub fn king_walk(self) -> Squares {
        span(self.from.into(), self.castled().0)
    }
}

fn span(from: usize, to: usize) -> Squares {
    LINES.between[from][to] | 1 << from | 1 << to
}

/// The moves of some pawns, as far as no other of them is in the way. They take only on `prey`.
pub fn each_pawn_move(pawns: Squares, facing: Facing, prey: Squares, mut visit: impl FnMut(Move)) {
    for from in each(pawns) {
        let ahead = facing.ahead(1 << from);
        let double = facing.ahead(ahead & facing.rank(2) & !pawns);
        for (kind, targets) in [
            (Kind::Push, ahead),
            (Kind::DoubleStep, double),
            (Kind::PawnCapture, beside(ahead) & prey),
        ] {
            for to in each(targets & !pawns) {
                let promotions: &[u8] = if END_RANKS >> to & 1 == 1 { b"nbrq" } else { &[0] };
                promotions
                    .iter()
                    .for_each(|&promotion| visit(Move { promotion, ..Move::new(from, to, kind) }));
            }
        }
    }
}

impl Side {
    pub fn officers(&self) -> Squares {
        self.knights | self.diagonal | self.straight
    }

    pub fn men(&self) -> Squares {
        self.pawns | self.officers() | 1 << self.king
    }

    /// Adds a man by its letter in lower case.
    pub fn put(&mut self, letter: u8, square: usize) {
        let if_among = |letters: &[u8]| u64::from(letters.contains(&letter)) << square;
        self.pawns |= if_among(b"p");
        self.knights |= if_among(b"n");
        self.diagonal |= if_among(b"bq");
        self.straight |= if_among(b"rq");
        if letter == b'k' {
            self.king = square as u8;
        }
    }

    /// With no right to be taken en passant, and without the man on a square, if there is one.
    #[inline(always)]
    pub fn without(&self, gone: Squares) -> Side {
        Side {
            pawns: self.pawns & !gone,
            knights: self.knights & !gone,
            diagonal: self.diagonal & !gone,
            straight: self.straight & !gone,
            king: self.king,
            // A king who may castle stands on the rank of his rooks.
            castling: self.castling & !(gone >> (self.king & !7)) as u8,
            passant: 0,
        }
    }

    #[inline(always)]
    pub fn after(&self, mv: Move) -> Side {
        if mv.from == self.king {
            let mut side = Side { king: mv.to, castling: 0, passant: 0, ..*self };
            if mv.kind == Kind::Castle {
                let (king, rook) = mv.castled();
                side.king = king as u8;
                side.straight = side.straight & !mv.target() | 1 << rook;
            }
            return side;
        }
        let mut side = self.without(1 << mv.from);
        if mv.promotion != 0 {
            side.put(mv.promotion, mv.to.into());
            return side;
        }
        let carried = |men: Squares| (men >> mv.from & 1) << mv.to;
        side.pawns |= carried(self.pawns);
        side.knights |= carried(self.knights);
        side.diagonal |= carried(self.diagonal);
        side.straight |= carried(self.straight);
        side
    }

    #[inline(always)]
    fn officer_attacks(&self, from: usize, men: Squares) -> Squares {
        if self.knights >> from & 1 == 1 {
            return LINES.knight[from];
        }
        let diagonal = if self.diagonal >> from & 1 == 1 { diagonals(from, men) } else { 0 };
        let straight = if self.straight >> from & 1 == 1 { straights(from, men) } else { 0 };
        diagonal | straight
    }

    /// What the pawns, the knights and the king attack, which nothing can block.
    pub fn near_attacks(&self, facing: Facing) -> Squares {
        let others = beside(facing.ahead(self.pawns)) | around(1 << self.king) & !(1 << self.king);
        each(self.knights).fold(others, |all, from| all | LINES.knight[from])
    }

    /// What the sliders attack, if the other side has these men.
    pub fn far_attacks(&self, others: Squares) -> Squares {
        let men = self.men() | others;
        each(self.diagonal | self.straight)
            .fold(0, |all, from| all | self.officer_attacks(from, men))
    }

    #[inline(always)]
    pub fn each_officer_move(&self, targets: Squares, mut visit: impl FnMut(Move)) {
        let men = self.men();
        for from in each(self.officers()) {
            for to in each(self.officer_attacks(from, men) & !men & targets) {
                visit(Move::new(from, to, Kind::Officer));
            }
        }
    }

    /// The moves of the pawns and the king, whatever officers are in their way: see
    /// [`Side::allows`]. It tries castling with the rooks of `castling`.
    pub fn each_slow_move(&self, facing: Facing, prey: Squares, mut visit: impl FnMut(Move)) {
        each_pawn_move(self.pawns, facing, prey, &mut visit);
        let king = usize::from(self.king);
        each(around(1 << king) & !(1 << king))
            .for_each(|to| visit(Move::new(king, to, Kind::Officer)));
        each(self.castling.into())
            .for_each(|file| visit(Move::new(king, king & !7 | file, Kind::Castle)));
    }

    /// Whether its own men and rights allow one of those moves.
    #[inline(always)]
    pub fn allows(&self, mv: Move) -> bool {
        match mv.kind {
            Kind::Castle => self.castling >> (mv.to % 8) & 1 == 1 && mv.gap() & self.men() == 0,
            _ => (mv.gap() | mv.target()) & self.men() == 0,
        }
    }
}
