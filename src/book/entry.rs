//! A book in the making: distinct positions whose weight is their results.
//!
//! Entries are partitioned by the top bits of a 64-bit key and merged bucket by bucket, so they
//! come out in the order that both book formats are searched in. The key only orders them:
//! identity is the whole record.

use super::{Results, polyglot};
use crate::chess::bitboard::Bitboard;
use crate::chess::{Position, RawMove, Record};

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub key: u64,
    pub record: Record,
    /// The move played from the position as Polyglot codes it, or 0 for none.
    pub mv: u16,
    /// False if these games are counted for the position by another entry.
    pub counts_position: bool,
    pub results: Results,
}

impl Entry {
    /// A move of a Polyglot book, given the pawn that has just made a double step, if one has.
    pub fn polyglot_move(
        position: &Position,
        passed: Bitboard,
        mv: RawMove,
        results: Results,
    ) -> Entry {
        Entry {
            key: polyglot::key(position, passed),
            record: Record::from(position),
            mv: polyglot::code(position, mv),
            counts_position: false,
            results,
        }
    }

    /// Whether the two are counted together.
    #[inline(always)]
    pub fn is_same_as(&self, other: &Entry) -> bool {
        self.key == other.key
            && self.record == other.record
            && self.mv == other.mv
            && self.counts_position == other.counts_position
    }

    /// A position of a text book.
    pub fn position(record: Record, results: Results) -> Entry {
        Entry { key: record.hash(), record, mv: 0, counts_position: true, results }
    }
}
