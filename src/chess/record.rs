//! The 24-byte record that Stockfish's training tools and lichess also read.

use xxhash_rust::xxh3::xxh3_64;

use super::bitboard::squares;
use super::fen::Setup;
use super::{Castling, Color, Half, Position, Role, fen};
use crate::error::{Error, Result};

/// A position in 24 bytes: the occupied squares as a big-endian `u64`, then a nibble for each.
/// Equal records mean equal positions.
///
/// ```
/// use uniqpos::{Position, Record};
///
/// let record = Record::from(&Position::START);
/// assert_eq!(record.as_bytes()[..8], [0xff, 0xff, 0, 0, 0, 0, 0xff, 0xff]);
/// assert_eq!(Record::from_bytes(*record.as_bytes()).position()?, Position::START);
/// # Ok::<(), uniqpos::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Record([u8; 24]);

const PASSANT_PAWN: u8 = 12;
const WHITE_CASTLING_ROOK: u8 = 13;
const BLACK_CASTLING_ROOK: u8 = 14;
const BLACK_KING_TO_MOVE: u8 = 15;

impl From<&Position> for Record {
    #[inline(always)]
    fn from(position: &Position) -> Record {
        // The four bits of every square's code, as planes.
        let [white, black] = position.sides();
        let both = Half::from_planes([
            white.step | black.step,
            white.diag | black.diag,
            white.orth | black.orth,
        ]);
        let mover = if position.turn == Color::Black { black.kings() } else { 0 };
        let marked = both.marked();
        let kings = both.kings();
        let rooks = both.of(Role::Rook) & !marked;
        let planes = [
            black.all() & !marked | white.castling_rooks(),
            both.knights() | rooks | kings | black.castling_rooks(),
            both.of(Role::Bishop) | rooks | marked | mover,
            both.of(Role::Queen) | kings | marked,
        ];
        let mut nibbles = 0u128;
        let mut rest = both.all();
        while rest != 0 {
            let at = rest.ilog2();
            rest ^= 1 << at;
            let bit = |plane: usize| (planes[plane] >> at & 1) << plane;
            nibbles = nibbles << 4 | u128::from(bit(0) | bit(1) | bit(2) | bit(3));
        }
        let mut bytes = [0; 24];
        bytes[..8].copy_from_slice(&both.all().to_be_bytes());
        bytes[8..].copy_from_slice(&nibbles.to_le_bytes());
        Record(bytes)
    }
}

impl Record {
    /// Wraps bytes without checking them; [`Record::position`] does that.
    pub const fn from_bytes(bytes: [u8; 24]) -> Record {
        Record(bytes)
    }

    /// The 24 bytes.
    pub const fn as_bytes(&self) -> &[u8; 24] {
        &self.0
    }

    pub(crate) fn turn(&self) -> Color {
        let marks = |byte: &u8| byte & 15 == BLACK_KING_TO_MOVE || byte >> 4 == BLACK_KING_TO_MOVE;
        if self.0[8..].iter().any(marks) { Color::Black } else { Color::White }
    }

    /// The hash that digests, samples and books are built on.
    #[inline(always)]
    pub(crate) fn hash(&self) -> u64 {
        xxh3_64(&self.0)
    }

    /// The position, or an error if the bytes are not the record of a legal one.
    pub fn position(&self) -> Result<Position> {
        let bad = |cause: &str| Error::input(format!("not a position record: {cause}"));
        let setup = self.unpack().ok_or_else(|| bad("it has more than 32 men"))?;
        setup.validate().map_err(|cause| bad(&cause))?;
        // The FEN reader holds the rules for castling rights and en passant.
        let claimed = Position::from_sides(setup.sides, setup.turn).to_string();
        match fen::parse(&claimed, Castling::Standard) {
            Ok(parsed) if Record::from(&parsed.position) == *self => Ok(parsed.position),
            _ => Err(bad("its castling rights, en passant pawn or padding are impossible")),
        }
    }

    /// The position of a record that this process made.
    pub(crate) fn trusted_position(&self) -> Option<Position> {
        self.unpack().map(|setup| Position::from_sides(setup.sides, setup.turn))
    }

    fn unpack(&self) -> Option<Setup> {
        let (occupied, nibbles) = self.0.split_first_chunk()?;
        let mut setup =
            Setup { sides: [Half::default(); 2], turn: Color::White, warnings: Vec::new() };
        for (index, square) in squares(u64::from_be_bytes(*occupied)).enumerate() {
            let code = nibbles.get(index / 2)? >> (index % 2 * 4) & 15;
            let [white, black] = &mut setup.sides;
            match code {
                PASSANT_PAWN if square.rank() < 4 => *white = white.with_marks(square.bit()),
                WHITE_CASTLING_ROOK => *white = white.with_marks(square.bit()),
                PASSANT_PAWN | BLACK_CASTLING_ROOK => *black = black.with_marks(square.bit()),
                BLACK_KING_TO_MOVE => {
                    *black = black.with(Role::King, square.bit());
                    setup.turn = Color::Black;
                }
                _ => {
                    let side = if code % 2 == 0 { white } else { black };
                    *side = side.with(Role::ALL[usize::from(code / 2)], square.bit());
                }
            }
        }
        Some(setup)
    }
}
