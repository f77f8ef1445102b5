//! The Polyglot format: 16-byte entries of key, move, weight and a spare word, sorted by key.

use std::fs::File;
use std::path::Path;

use base::error::{Error, Result};
use base::fs::disk::read_at;
use base::fs::output::{OldFile, OutputKind};
use base::fs::scratch::Scratch;
use base::runtime::Context;
use chess::{Color, Position, RawMove, Record};

use super::filter::MoveFilter;
use super::keys::{code, key};
use super::text::VisitLine;
use super::{Arrival, Entry, Known, Results};

pub const ENTRY: u64 = 16;
/// Large weights are scaled down to this, which every small ratio divides.
const TOP_WEIGHT: u128 = 65_520;
/// No position has more moves, however often a book repeats them.
const MAX_ENTRIES: u64 = 4096;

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

/// Appends the moves of entries that share one key, best first. A move that never scored is left
/// out, as Polyglot leaves it out.
pub fn render(entries: &[Entry], filter: &MoveFilter, out: &mut Vec<u8>) -> Result<()> {
    let mut moves: Vec<(u32, Results, Color)> = Vec::new();
    for entry in entries.iter().filter(|entry| entry.mv != 0) {
        match moves.iter_mut().find(|(mv, ..)| *mv == entry.mv) {
            Some((_, results, _)) => results.add(&entry.results)?,
            None => moves.push((entry.mv, entry.results, entry.record.turn())),
        }
    }
    moves.retain(|(_, results, mover)| filter.admit(results, *mover) && worth(results, *mover) > 0);
    moves.sort_by_key(|&(mv, results, mover)| (!worth(&results, mover), mv));
    let most =
        moves.first().map_or(0, |(_, results, mover)| worth(results, *mover)).max(TOP_WEIGHT);
    for (mv, results, mover) in moves {
        let weight = ((worth(&results, mover) * TOP_WEIGHT + most / 2) / most).max(1) as u16;
        out.extend_from_slice(&entries[0].key.to_be_bytes());
        out.extend_from_slice(
            &[(mv as u16).to_be_bytes(), weight.to_be_bytes(), [0; 2], [0; 2]].concat(),
        );
    }
    Ok(())
}

/// The legal moves that a book has under a key, with their weights.
pub fn probe(path: &Path, position: &Position, key: u64) -> Result<Vec<(RawMove, u64)>> {
    let book = PolyglotFile::open(path)?;
    book.moves(position, key, book.first_entry(key)?)
}

/// Visits the position after each move that a line of the book reaches from the start position.
/// A move's weight counts as so many unfinished games.
pub fn walk(context: &Context, path: &Path, scratch: &Scratch, visit: VisitLine) -> Result<()> {
    let book = PolyglotFile::open(path)?;
    let mut is_taken = scratch.list::<u8>("taken")?.with_len(book.entries + 1)?;
    // Each position that is met, and its key.
    let mut queue = scratch.list::<[u64; 4]>("queue")?;
    let waiting = |position: &Position, passed| {
        let [a, b, c] = bytemuck::cast(*Record::from(position).as_bytes());
        [a, b, c, key(position, passed)]
    };
    queue.push(waiting(&Position::START, 0))?;
    visit(&Position::START, Known { results: Results::UNFINISHED, arrivals: Vec::new() })?;
    let mut next = 0;
    while next < queue.len() {
        context.check()?;
        let [record @ .., key] = queue.get(next)?;
        next += 1;
        let position = Record::from_bytes(bytemuck::cast(record)).position()?;
        let first = book.first_entry(key)?;
        let moves = book.moves(&position, key, first)?;
        if moves.is_empty() || is_taken.get(first)? != 0 {
            continue;
        }
        is_taken.set(first, 1)?;
        for (mv, weight) in moves.into_iter().filter(|&(_, weight)| weight > 0) {
            let after = position.apply(mv);
            let results = Results { unfinished: weight, ..Results::default() };
            visit(&after, Known { results, arrivals: vec![Arrival::of(&position, mv, &after)] })?;
            queue.push(waiting(&after, mv.double_stepper()))?;
        }
    }
    Ok(())
}

struct PolyglotFile<'a> {
    path: &'a Path,
    file: File,
    entries: u64,
}

impl PolyglotFile<'_> {
    fn open(path: &Path) -> Result<PolyglotFile<'_>> {
        let failed = |cause| Error::reading_input(path, cause);
        let file = File::open(path).map_err(failed)?;
        let len = file.metadata().map_err(failed)?.len();
        let book = PolyglotFile { path, file, entries: len / ENTRY };
        if len % ENTRY != 0 {
            return Err(book.refuse("its length is no multiple of 16"));
        }
        Ok(book)
    }

    fn refuse(&self, cause: &str) -> Error {
        Error::input(format!("{} is not a Polyglot book: {cause}", self.path.display()))
    }

    /// A key, a move's code and its weight.
    fn entry(&self, index: u64) -> Result<(u64, u16, u16)> {
        let mut bytes = [0; ENTRY as usize];
        let read = read_at(&self.file, index * ENTRY, &mut bytes);
        read.map_err(|cause| Error::reading_input(self.path, cause))?;
        let entry = u128::from_be_bytes(bytes);
        Ok(((entry >> 64) as u64, (entry >> 48) as u16, (entry >> 32) as u16))
    }

    /// The first entry whose key is not below this one.
    fn first_entry(&self, key: u64) -> Result<u64> {
        let mut low = 0;
        let mut high = self.entries;
        let mut bounds = 0..=u64::MAX;
        while low < high {
            let middle = low.midpoint(high);
            match self.entry(middle)?.0 {
                found if !bounds.contains(&found) => {
                    return Err(self.refuse("its keys are not in order"));
                }
                found if found < key => (low, bounds) = (middle + 1, found..=*bounds.end()),
                found => (high, bounds) = (middle, *bounds.start()..=found),
            }
        }
        Ok(low)
    }

    fn moves(&self, position: &Position, key: u64, first: u64) -> Result<Vec<(RawMove, u64)>> {
        let mut moves: Vec<(RawMove, Option<u64>)> =
            position.raw_moves().into_iter().map(|mv| (mv, None)).collect();
        for index in first..self.entries.min(first + MAX_ENTRIES) {
            let (found, coded, weight) = self.entry(index)?;
            if found != key {
                break;
            }
            if let Some((_, sum)) = moves.iter_mut().find(|(mv, _)| code(position, *mv) == coded) {
                *sum.get_or_insert(0) += u64::from(weight);
            }
        }
        Ok(moves.into_iter().filter_map(|(mv, weight)| Some((mv, weight?))).collect())
    }
}

#[cfg(test)]
mod tests {
    use chess::Record;

    use super::*;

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
