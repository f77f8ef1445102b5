//! One side's men: the unit that the pipeline groups, interns and stores.

use super::bitboard::{BACK_RANKS, Bitboard};
use super::{MoveKind, RawMove, Role, Square};

/// One side's men as three bit planes.
///
/// | planes set | man |
/// | --- | --- |
/// | `leap` | pawn |
/// | `leap`, `diag` | knight |
/// | `leap`, `orth` | king |
/// | `diag`, `orth` or both | bishop, rook, queen |
/// | all three | *marked*: on a back rank a rook that may castle, elsewhere a pawn that can legally be taken en passant |
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Half {
    pub leap: Bitboard,
    pub diag: Bitboard,
    pub orth: Bitboard,
}

impl From<[Bitboard; 3]> for Half {
    #[inline(always)]
    fn from(planes: [Bitboard; 3]) -> Half {
        Half::from_planes(planes)
    }
}

impl From<Half> for [Bitboard; 3] {
    #[inline(always)]
    fn from(half: Half) -> [Bitboard; 3] {
        half.planes()
    }
}

impl Half {
    #[inline(always)]
    pub const fn from_planes([leap, diag, orth]: [Bitboard; 3]) -> Half {
        Half { leap, diag, orth }
    }

    #[inline(always)]
    pub const fn planes(&self) -> [Bitboard; 3] {
        [self.leap, self.diag, self.orth]
    }

    #[inline(always)]
    pub fn to_bytes(self) -> [u8; 24] {
        let mut bytes = [0; 24];
        bytes[..8].copy_from_slice(&self.leap.to_le_bytes());
        bytes[8..16].copy_from_slice(&self.diag.to_le_bytes());
        bytes[16..].copy_from_slice(&self.orth.to_le_bytes());
        bytes
    }

    #[inline(always)]
    pub const fn all(&self) -> Bitboard {
        self.leap | self.diag | self.orth
    }

    #[inline(always)]
    pub const fn marked(&self) -> Bitboard {
        self.leap & self.diag & self.orth
    }

    #[inline(always)]
    pub const fn castling_rooks(&self) -> Bitboard {
        self.marked() & BACK_RANKS
    }

    #[inline(always)]
    pub const fn passant_pawn(&self) -> Bitboard {
        self.marked() & !BACK_RANKS
    }

    #[inline(always)]
    pub const fn pawns(&self) -> Bitboard {
        self.leap & !(self.diag | self.orth) | self.passant_pawn()
    }

    #[inline(always)]
    pub const fn knights(&self) -> Bitboard {
        self.leap & self.diag & !self.orth
    }

    #[inline(always)]
    pub const fn kings(&self) -> Bitboard {
        self.leap & !self.diag & self.orth
    }

    #[inline(always)]
    pub const fn king(&self) -> Square {
        Square::lowest(self.kings())
    }

    /// Bishops and queens.
    #[inline(always)]
    pub const fn diagonal(&self) -> Bitboard {
        self.diag & !self.leap
    }

    /// Rooks and queens.
    #[inline(always)]
    pub const fn straight(&self) -> Bitboard {
        self.orth & !self.leap | self.castling_rooks()
    }

    #[inline(always)]
    pub const fn of(&self, role: Role) -> Bitboard {
        match role {
            Role::Pawn => self.pawns(),
            Role::Knight => self.knights(),
            Role::Bishop => self.diagonal() & !self.orth,
            Role::Rook => self.straight() & !self.diagonal(),
            Role::Queen => self.diagonal() & self.orth,
            Role::King => self.kings(),
        }
    }

    /// No format depends on it, so it may change.
    #[inline(always)]
    pub fn quick_hash(&self) -> u64 {
        let fold = |one: u64, other: u64| {
            let product = u128::from(one) * u128::from(other);
            product as u64 ^ (product >> 64) as u64
        };
        let first = fold(self.leap ^ 0x9e37_79b9_7f4a_7c15, self.diag ^ 0xc2b2_ae3d_27d4_eb4f);
        fold(first ^ self.orth, 0xd6e8_feb8_6659_fd93)
    }

    pub fn role_at(&self, square: Square) -> Option<Role> {
        Role::ALL.into_iter().find(|&role| self.of(role) & square.bit() != 0)
    }

    /// The same men as the other side sees them.
    #[inline(always)]
    pub const fn flipped(&self) -> Half {
        Half::from_planes([self.leap.swap_bytes(), self.diag.swap_bytes(), self.orth.swap_bytes()])
    }

    #[inline(always)]
    pub const fn without(&self, squares: Bitboard) -> Half {
        Half::from_planes([self.leap & !squares, self.diag & !squares, self.orth & !squares])
    }

    /// Adds men on empty squares.
    #[inline(always)]
    pub const fn with(&self, role: Role, squares: Bitboard) -> Half {
        let [leap, diag, orth] = match role {
            Role::Pawn => [squares, 0, 0],
            Role::Knight => [squares, squares, 0],
            Role::Bishop => [0, squares, 0],
            Role::Rook => [0, 0, squares],
            Role::Queen => [0, squares, squares],
            Role::King => [squares, 0, squares],
        };
        Half::from_planes([self.leap | leap, self.diag | diag, self.orth | orth])
    }

    #[inline(always)]
    pub const fn with_marks(&self, squares: Bitboard) -> Half {
        Half::from_planes([self.leap | squares, self.diag | squares, self.orth | squares])
    }

    #[inline(always)]
    pub const fn without_passant(&self) -> Half {
        let pawn = self.passant_pawn();
        Half::from_planes([self.leap, self.diag ^ pawn, self.orth ^ pawn])
    }

    /// Takes the castling right from the rooks on `squares`.
    #[inline(always)]
    pub const fn without_castling(&self, squares: Bitboard) -> Half {
        let rooks = self.castling_rooks() & squares;
        Half::from_planes([self.leap ^ rooks, self.diag ^ rooks, self.orth])
    }

    /// The same men with no rights, as a diagram has them.
    #[inline(always)]
    pub const fn placement(&self) -> Half {
        self.without_passant().without_castling(!0)
    }

    /// These men after one of their moves. A double step leaves no mark.
    #[inline(always)]
    pub fn after(&self, mv: RawMove) -> Half {
        match mv.kind {
            MoveKind::Promotion(role) => self.without(mv.from.bit()).with(role, mv.to.bit()),
            MoveKind::Castle => {
                let (king, rook) = mv.castled_squares();
                let others = self.without_castling(!0).without(mv.from.bit() | mv.to.bit());
                others.with(Role::King, king.bit()).with(Role::Rook, rook.bit())
            }
            _ => self.moved(mv.from, mv.to),
        }
    }

    /// Moves one man to an empty square; a king or rook gives up its castling rights.
    #[inline(always)]
    pub fn moved(&self, from: Square, to: Square) -> Half {
        let is_king = self.kings() & from.bit() != 0;
        let half = self.without_castling(if is_king { !0 } else { from.bit() });
        let carry =
            |plane: Bitboard| plane & !from.bit() | (plane >> from.index() & 1) << to.index();
        Half::from_planes([carry(half.leap), carry(half.diag), carry(half.orth)])
    }
}
