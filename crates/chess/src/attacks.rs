//! What each man attacks. All tables are made by the compiler, so a process starts at once.
//!
//! Sliders use one multiplication per line and 8 KB of tables, which stay in the first cache
//! beside the pipeline's own data and need no PEXT (slow on Zen 1 and 2, absent on ARM).

use super::bitboard::{Bitboard, FILE_A, beside, east, west};
use super::{Role, Square};

/// The squares met from `square` in steps of (`files`, `ranks`), up to and with a blocker.
pub(super) const fn ray(square: usize, files: i32, ranks: i32, blockers: Bitboard) -> Bitboard {
    let mut file = square as i32 % 8 + files;
    let mut rank = square as i32 / 8 + ranks;
    let mut met = 0;
    while file >= 0 && file < 8 && rank >= 0 && rank < 8 && met & blockers == 0 {
        met |= 1 << (rank * 8 + file);
        file += files;
        rank += ranks;
    }
    met
}

const fn both_ways(square: usize, files: i32, ranks: i32, blockers: Bitboard) -> Bitboard {
    ray(square, files, ranks, blockers) | ray(square, -files, -ranks, blockers)
}

macro_rules! table {
    ($len:expr, $zero:expr, |$index:ident| $value:expr) => {{
        let mut table = [$zero; $len];
        let mut $index = 0;
        while $index < $len {
            table[$index] = $value;
            $index += 1;
        }
        table
    }};
}

pub(super) use table;

static KNIGHT: [Bitboard; 64] = table!(64, 0, |square| knights(1 << square));
static KING: [Bitboard; 64] = table!(64, 0, |square| {
    let row = beside(1 << square) | 1 << square;
    beside(1 << square) | row << 8 | row >> 8
});
static RISING: [Bitboard; 64] = table!(64, 0, |square| both_ways(square, 1, 1, 0));
static FALLING: [Bitboard; 64] = table!(64, 0, |square| both_ways(square, -1, 1, 0));

/// By a slider's file and the blockers on files b to g: the files that it reaches.
static ACROSS: [[Bitboard; 64]; 8] = table!(8, [0; 64], |file| {
    table!(64, 0, |inner| both_ways(file, 1, 0, (inner as u64) << 1) * FILE_A)
});

/// By a slider's rank and the gathered blockers of its file: what it reaches on the a-file.
static ALONG: [[Bitboard; 64]; 8] = table!(8, [0; 64], |rank| {
    let mut row = [0; 64];
    let mut inner = 0;
    while inner < 64 {
        let mut blockers = 0;
        let mut bit = 0;
        while bit < 6 {
            blockers |= ((inner >> bit) & 1) << (8 * bit + 8);
            bit += 1;
        }
        row[gather_file(blockers)] = both_ways(rank * 8, 0, 1, blockers);
        inner += 1;
    }
    row
});

/// The ray from the first square through the second, to the edge; empty if there is none.
static TOWARD: [[Bitboard; 64]; 64] = table!(64, [0; 64], |from| {
    table!(64, 0, |to| {
        let files = to as i32 % 8 - from as i32 % 8;
        let ranks = to as i32 / 8 - from as i32 / 8;
        let aligned = files == 0 || ranks == 0 || files.abs() == ranks.abs();
        if from != to && aligned { ray(from, files.signum(), ranks.signum(), 0) } else { 0 }
    })
});

/// Packs a2 to a7 into six bits.
#[inline(always)]
const fn gather_file(blockers: Bitboard) -> usize {
    ((blockers & FILE_A).wrapping_mul(0x0004_0810_2040_8000) >> 58) as usize
}

/// Attacks along a line that has at most one square on each file.
#[inline(always)]
fn across(square: Square, line: Bitboard, occupied: Bitboard) -> Bitboard {
    let inner = (occupied & line).wrapping_mul(FILE_A << 1) >> 58;
    ACROSS[square.file() as usize][inner as usize] & line
}

#[inline(always)]
pub fn bishop(square: Square, occupied: Bitboard) -> Bitboard {
    across(square, rising(square), occupied) | across(square, falling(square), occupied)
}

#[inline(always)]
pub fn rook(square: Square, occupied: Bitboard) -> Bitboard {
    let file = square.file();
    let along = ALONG[square.index() >> 3][gather_file(occupied >> file)] << file;
    along | across(square, 0xff << (square.index() & 56), occupied)
}

#[inline(always)]
pub fn knight(square: Square) -> Bitboard {
    KNIGHT[square.index()]
}

#[inline(always)]
pub const fn knights(set: Bitboard) -> Bitboard {
    let one = beside(set);
    let two = west(west(set)) | east(east(set));
    one << 16 | one >> 16 | two << 8 | two >> 8
}

#[inline(always)]
pub fn king(square: Square) -> Bitboard {
    KING[square.index()]
}

/// What a man attacks; a pawn, as the side to move sees it.
#[inline(always)]
pub fn piece(role: Role, square: Square, occupied: Bitboard) -> Bitboard {
    match role {
        Role::Pawn => beside(square.bit()) << 8,
        Role::Knight => knight(square),
        Role::Bishop => bishop(square, occupied),
        Role::Rook => rook(square, occupied),
        Role::Queen => bishop(square, occupied) | rook(square, occupied),
        Role::King => king(square),
    }
}

/// The a1-h8 diagonal through a square, without it.
#[inline(always)]
pub fn rising(square: Square) -> Bitboard {
    RISING[square.index()]
}

/// The h1-a8 diagonal through a square, without it.
#[inline(always)]
pub fn falling(square: Square) -> Bitboard {
    FALLING[square.index()]
}

#[inline(always)]
pub fn diagonals(square: Square) -> Bitboard {
    rising(square) | falling(square)
}

#[inline(always)]
pub fn straights(square: Square) -> Bitboard {
    (FILE_A << square.file()) ^ (0xff << (square.index() & 56))
}

#[inline(always)]
pub fn toward(from: Square, through: Square) -> Bitboard {
    TOWARD[from.index()][through.index()]
}

/// The squares strictly between two that share a line.
#[inline(always)]
pub fn between(one: Square, other: Square) -> Bitboard {
    toward(one, other) & toward(other, one)
}
