//! The Polyglot format: 16-byte entries of key, move, weight and a spare word, sorted by key.

mod file;
mod import;

use std::path::Path;

use base::error::Result;
use base::fs::output::{OldFile, OutputKind};
use chess::bitboard::{Bitboard, beside, rank, squares};
use chess::{Color, Position, RawMove};

use self::file::PolyglotFile;
pub(crate) use self::import::{copy, walk};
use super::filter::MoveFilter;
use super::{Entry, Results};

pub const ENTRY: u64 = 16;
/// Large weights are scaled down to this, which every small ratio divides.
const TOP_WEIGHT: u128 = 65_520;

pub const KIND: OutputKind =
    OutputKind::new("a Polyglot book", &["bin"]).replacing(looks_like_book);

/// The format has no mark. But its keys are in order, and no promotion is past the queen. We
/// leave the last field 0, so a book that has one holds what an engine has learned.
fn looks_like_book(old: &OldFile) -> bool {
    let (entries, _) = old.head.as_chunks::<{ ENTRY as usize }>();
    old.len.is_multiple_of(ENTRY)
        && std::str::from_utf8(&old.head).is_err()
        && entries.is_sorted_by_key(|entry| &entry[..8])
        && entries.iter().all(|entry| entry[8] < 0x50 && entry[12..] == [0; 4])
}

/// Two for a win and one for a draw. What has no result counts as little as it can and be played.
pub fn worth(results: &Results, mover: Color) -> u128 {
    results.half_points(mover) + u128::from(results.unfinished) + u128::from(results.by_engine)
}

/// What the entries of one key say of a move.
struct Weighed {
    code: u32,
    results: Results,
    mover: Color,
    /// Whether a Polyglot book has had it.
    is_copied: bool,
}

impl Weighed {
    fn worth(&self) -> u128 {
        worth(&self.results, self.mover)
    }

    /// A move that never scored is left out, as Polyglot leaves it out. But a book that has a move
    /// of weight 0 knows it, and does not play it.
    fn is_kept(&self, filter: &MoveFilter) -> bool {
        match self.worth() {
            0 => self.is_copied && filter.min_games <= 1,
            _ => filter.admit(&self.results, self.mover),
        }
    }
}

/// Appends the moves of entries that share one key, best first. Returns the number of copied moves
/// that the filter has left out.
pub fn render(entries: &[Entry], filter: &MoveFilter, out: &mut Vec<u8>) -> Result<u64> {
    let mut moves: Vec<Weighed> = Vec::new();
    for entry in entries.iter().filter(|entry| (1..Entry::PRUNED).contains(&entry.mv)) {
        let Entry { mv: code, results, record, .. } = *entry;
        let mover = record.turn();
        match moves.iter_mut().find(|known| known.code == code) {
            Some(known) => {
                known.results.add(&results)?;
                known.mover = mover;
            }
            None => {
                moves.push(Weighed { code, results, mover, is_copied: record == Entry::NO_RECORD })
            }
        }
    }
    for pruned in entries.iter().filter(|entry| entry.mv >= Entry::PRUNED) {
        moves.retain(|it| it.code != pruned.mv ^ Entry::PRUNED);
    }
    let dropped = moves.iter().filter(|it| it.is_copied && !it.is_kept(filter)).count();
    moves.retain(|it| it.is_kept(filter));
    moves.sort_by_key(|it| (!it.worth(), it.code));
    let most = moves.first().map_or(0, Weighed::worth);
    for mv in moves {
        let scaled = || ((mv.worth() * TOP_WEIGHT + most / 2) / most).max(mv.worth().min(1));
        let weight = if most > u16::MAX.into() { scaled() } else { mv.worth() };
        out.extend_from_slice(&entries[0].key.to_be_bytes());
        out.extend_from_slice(&(mv.code as u16).to_be_bytes());
        out.extend_from_slice(&(weight as u16).to_be_bytes());
        out.extend_from_slice(&[0; 4]);
    }
    Ok(dropped as u64)
}

/// No pawn, and then each that can just have made a double step past a pawn that may not take it.
/// Each of them gives the same position another key.
pub(crate) fn double_steps(position: &Position) -> impl Iterator<Item = Bitboard> {
    let empty = !position.occupied();
    let passers =
        position.them.pawns() & rank(4) & beside(position.us.pawns()) & empty >> 8 & empty >> 16;
    let candidates = squares(passers).filter(|_| position.them.passant_pawn() == 0);
    let safe = candidates.map(|pawn| pawn.bit()).filter(|&it| position.passant_capturers(it) == 0);
    std::iter::once(0).chain(safe)
}

/// The legal moves that a book has under a key, with their weights.
pub fn probe(path: &Path, position: &Position, key: u64) -> Result<Vec<(RawMove, u64)>> {
    let book = PolyglotFile::open(path)?;
    book.moves(position, key, book.first_entry(key)?)
}

#[cfg(test)]
mod tests {
    use chess::Record;

    use super::*;
    use crate::Arrival;
    use crate::keys::{code, key};

    #[test]
    fn keys_are_the_published_ones() {
        for (moves, expected) in [
            ("", 0x463b96181691fc9c),
            ("e4", 0x823c9b50fd114196),
            ("e4 d5 e5 f5", 0x22a48b5a8e47ff78),
            ("e4 d5 e5 f5 Ke2 Kf7", 0x00fdd303c946bdd9),
            ("a4 b5 h4 b4 c4", 0x3c8123ea7b067637),
            ("f4 e6 Kf2 Qf6 f5 g5", 0x2e4a2a43668395e5),
            ("f4 g5 Kf2 e6 f5 Qf6", 0x598c0b8ff9303166),
        ] {
            let passed = Position::START
                .parse_raw_line(moves)
                .unwrap()
                .pop()
                .map_or(0, RawMove::double_stepper);
            assert_eq!(key(&Position::START.after(moves).unwrap(), passed), expected, "{moves}");
        }
    }

    #[test]
    fn castling_is_king_takes_rook() {
        let position: Position = "4k3/8/8/8/8/8/8/4K2R w K -".parse().unwrap();
        assert_eq!(code(&position, position.find_raw_move(b"O-O").unwrap()), 0x0107);
    }

    #[test]
    fn large_weights_keep_their_ratio() {
        let entry = |mv, white| Entry {
            mv,
            ..Entry::position(
                Record::from(&Position::START),
                Arrival::NONE,
                Results { white, ..Results::default() },
            )
        };
        let mut out = Vec::new();
        render(&[entry(1, 20_000), entry(2, 40_000)], &MoveFilter::default(), &mut out).unwrap();
        assert_eq!([&out[8..12], &out[24..28]], [[0, 2, 0xff, 0xf0], [0, 1, 0x7f, 0xf8]]);
    }
}
