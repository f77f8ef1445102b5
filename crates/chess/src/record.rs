//! The 24-byte record that Stockfish's training tools and lichess also read.

use base::error::{Error, Result};
use base::simd::{Cpu, Nibbles};
use xxhash_rust::xxh3::xxh3_64;

use super::attacks::table;
use super::bitboard::{Bitboard, squares};
use super::fen::{self, Setup};
use super::{Castling, Color, Half, Position, Role, Square};

/// A position in 24 bytes: the occupied squares as a big-endian `u64`, then a nibble for each.
/// Equal records mean equal positions.
///
/// ```
/// # mod uniqpos { pub use {uniqpos_chess::*, base::error::Error}; }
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
        Record::on(Cpu::Portable, position)
    }
}

/// What [`Cpu::pack_nibbles`] gives, by tables.
#[inline(always)]
fn pack_by_rank(Nibbles { mask: occupied, planes }: Nibbles) -> u128 {
    let mut nibbles = 0u128;
    for rank in (0..8).rev() {
        let of_rank = |set: Bitboard| usize::from(set.to_le_bytes()[rank]);
        let mut codes = 0;
        for (bit, plane) in planes.into_iter().enumerate() {
            codes |= SPREAD[of_rank(plane)] << bit;
        }
        let RankPacking { moving, bits } = PACKINGS[of_rank(occupied)];
        for (step, moving) in moving.into_iter().enumerate() {
            codes = codes & !moving | (codes & moving) >> (4 << step);
        }
        nibbles = nibbles << (bits % 64) | u128::from(codes);
    }
    nibbles
}

/// The two words of a product, joined by XOR.
#[inline(always)]
fn folded_product(one: u64, other: u64) -> u64 {
    const LOW: u64 = u32::MAX as u64;
    let lows = (one & LOW) * (other & LOW);
    let first = (one >> 32) * (other & LOW) + (lows >> 32);
    let second = (one & LOW) * (other >> 32) + (first & LOW);
    let highs = (one >> 32) * (other >> 32) + (first >> 32) + (second >> 32);
    highs ^ (second << 32 | lows & LOW)
}

/// Each bit of a byte, as the low bit of a nibble.
static SPREAD: [u32; 256] = table!(256, 0, |byte| {
    let mut nibbles = 0;
    let mut file = 0;
    while file < 8 {
        nibbles |= (byte as u32 >> file & 1) << (4 * file);
        file += 1;
    }
    nibbles
});

/// How the gaps between a rank's men are closed.
#[derive(Clone, Copy)]
struct RankPacking {
    /// The nibbles that move down by one, two and four places.
    moving: [u32; 3],
    /// The length of what is left.
    bits: u32,
}

/// By the rank's occupied squares.
static PACKINGS: [RankPacking; 256] = table!(256, RankPacking { moving: [0; 3], bits: 0 }, |men| {
    let mut moving = [0; 3];
    let mut index = 0;
    while index < 8 * 3 {
        let file = index / 3;
        let step = index % 3;
        let gaps = (!men & ((1usize << file) - 1)).count_ones() as usize;
        if men >> file & gaps >> step & 1 == 1 {
            moving[step] |= 15 << (4 * (file - gaps % (1 << step)));
        }
        index += 1;
    }
    RankPacking { moving, bits: 4 * men.count_ones() }
});

/// The first so many nibbles.
static FIRST_NIBBLES: [u128; 32] = table!(32, 0, |count| (1 << (4 * count)) - 1);

impl Record {
    /// Wraps bytes without checking them; [`Record::position`] does that.
    pub const fn from_bytes(bytes: [u8; 24]) -> Record {
        Record(bytes)
    }

    /// The 24 bytes.
    pub const fn as_bytes(&self) -> &[u8; 24] {
        &self.0
    }

    /// A position's record, made with the instructions of a CPU path.
    #[inline(always)]
    #[doc(hidden)]
    pub fn on(cpu: Cpu, position: &Position) -> Record {
        Record::packed(cpu, Record::nibbles_of(position))
    }

    /// Each square's nibble stands alone, so those of two sides can be made apart and joined.
    #[inline(always)]
    #[doc(hidden)]
    pub fn nibbles_of(position: &Position) -> Nibbles {
        let [white, black] = position.sides();
        let both = Half::from_planes([
            white.leap | black.leap,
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
        Nibbles { mask: both.all(), planes }
    }

    #[inline(always)]
    #[doc(hidden)]
    pub fn packed(cpu: Cpu, nibbles: Nibbles) -> Record {
        match cpu.pack_nibbles(nibbles) {
            Some(packed) => Record::join(nibbles.mask, packed),
            None => Record::join(nibbles.mask, pack_by_rank(nibbles)),
        }
    }

    #[inline(always)]
    #[doc(hidden)]
    pub fn join(occupied: Bitboard, nibbles: u128) -> Record {
        let mut bytes = [0; 24];
        bytes[..8].copy_from_slice(&occupied.to_be_bytes());
        bytes[8..].copy_from_slice(&nibbles.to_le_bytes());
        Record(bytes)
    }

    /// Carries a man's nibble to another square, in place of any that is there. Nothing else
    /// changes: not the turn, and no right.
    #[inline(always)]
    #[doc(hidden)]
    pub fn with_man_moved(&self, from: Square, to: Square) -> Record {
        let occupied = u64::from_be_bytes(std::array::from_fn(|index| self.0[index]));
        let nibbles = u128::from_le_bytes(std::array::from_fn(|index| self.0[8 + index]));
        let others = occupied ^ from.bit();
        let place = |square: Square| (others & (square.bit() - 1)).count_ones() as usize % 32;

        let code = nibbles >> (4 * place(from)) & 15;
        let below = FIRST_NIBBLES[place(from)];
        let nibbles = nibbles & below | nibbles >> 4 & !below;

        let below = FIRST_NIBBLES[place(to)];
        let above = if others & to.bit() == 0 { nibbles << 4 } else { nibbles } & !below << 4;
        Record::join(others | to.bit(), nibbles & below | code << (4 * place(to)) | above)
    }

    #[doc(hidden)]
    pub fn turn(&self) -> Color {
        let marks = |byte: &u8| byte & 15 == BLACK_KING_TO_MOVE || byte >> 4 == BLACK_KING_TO_MOVE;
        if self.0[8..].iter().any(marks) { Color::Black } else { Color::White }
    }

    /// The hash that digests, samples and books are built on.
    #[inline(always)]
    #[doc(hidden)]
    pub fn hash(&self) -> u64 {
        xxh3_64(&self.0)
    }

    /// [`Record::hash`] of the record with these squares and nibbles, for a loop that is to become
    /// vector instructions. Those have no product of 128 bits, so it is made of four narrow ones.
    #[inline(always)]
    #[doc(hidden)]
    pub fn hash_in_vectors(occupied: Bitboard, [low, high]: [u64; 2]) -> u64 {
        // From XXH3's definition for 17 to 32 bytes: two of its primes, and the start of its secret.
        const PRIMES: [u64; 2] = [0x9e37_79b1_85eb_ca87, 0x1656_6791_9e37_79f9];
        const SECRET: [u64; 4] = [
            0xbe4b_a423_396c_feb8,
            0x1cad_21f7_2c81_017c,
            0xdb97_9083_e96d_d4de,
            0x1f67_b3b7_a4a4_4072,
        ];
        let sum = PRIMES[0]
            .wrapping_mul(size_of::<Record>() as u64)
            .wrapping_add(folded_product(occupied.swap_bytes() ^ SECRET[0], low ^ SECRET[1]))
            .wrapping_add(folded_product(low ^ SECRET[2], high ^ SECRET[3]));
        let mixed = (sum ^ sum >> 37).wrapping_mul(PRIMES[1]);
        mixed ^ mixed >> 32
    }

    /// What the position adds to a ply's digest, which is the sum modulo 2^64.
    #[inline(always)]
    #[doc(hidden)]
    pub fn digest(&self, weight: u128) -> u64 {
        self.hash().wrapping_mul(weight as u64)
    }

    /// The position, or an error if the bytes are not the record of a legal one.
    ///
    /// # Errors
    ///
    /// `Input`, if the bytes are not those of any position.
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
    #[doc(hidden)]
    pub fn trusted_position(&self) -> Option<Position> {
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
