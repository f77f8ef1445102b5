//! The classes that a certificate divides a count into. `docs/records.md` defines them for others.

use chess::bitboard::squares;
use chess::{Half, Role, Square};

/// The number of classes in a certificate.
pub const CLASSES: usize = 4096;

/// The first outputs of SplitMix64 from seed 0, modulo [`CLASSES`].
static KEYS: [u16; 6 * 64] = {
    let mut keys = [0; 6 * 64];
    let mut index = 0;
    while index < keys.len() {
        let mut mixed = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        keys[index] = ((mixed ^ mixed >> 31) % CLASSES as u64) as u16;
        index += 1;
    }
    keys
};

/// What one man adds to a class, by XOR.
#[inline(always)]
pub fn key_of(role: Role, square: Square) -> usize {
    KEYS[64 * role as usize + square.index()].into()
}

/// The class of the positions in which these men are to move.
#[inline(always)]
pub fn class_of(movers: &Half) -> usize {
    let mut class = 0;
    for role in Role::ALL {
        for square in squares(movers.of(role)) {
            class ^= key_of(role, square);
        }
    }
    class
}
