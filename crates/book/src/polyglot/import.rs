//! Takes a Polyglot book in: entry by entry for another of its kind, or else as positions.

use std::path::Path;

use base::error::{Error, Result};
use base::fs::output::loses_input;
use base::fs::scratch::{DiskList, Scratch};
use base::runtime::{Context, WorkerUse};
use chess::bitboard::Bitboard;
use chess::{Position, Record};

use super::double_steps;
use super::file::PolyglotFile;
use crate::entry::as_games;
use crate::keys::Keys;
use crate::merge::Feeder;
use crate::text::VisitLine;
use crate::{Arrival, Entry, Known};

fn note_lack_of_results(context: &Context, book: &Path) {
    context.note(format!(
        "{} is a Polyglot book, which holds no results, so each weight counts as that many unfinished games.",
        book.display()
    ));
}

/// Feeds in all moves of a book. If it `is_replaced`, it must hold nothing else.
pub fn copy(context: &Context, path: &Path, is_replaced: bool, feeder: &mut Feeder) -> Result<()> {
    let mut notes = 0u64;
    PolyglotFile::open(path)?.each_entry(&mut |entry| {
        context.check()?;
        // Some books keep a header under the key 0.
        let is_move = entry.key != 0 && entry.code != 0;
        notes += u64::from(!is_move || entry.learned != 0);
        if is_move {
            feeder.put(&Entry::copied(entry.key, entry.code, entry.weight))?;
        }
        Ok(())
    })?;
    let loss = format!("the header or the learning that {notes} of its entries hold");
    if notes > 0 && is_replaced {
        return Err(loses_input(path, &loss));
    }
    if notes > 0 {
        context.warn(format!("{}: {loss} is not kept", path.display()));
    }
    note_lack_of_results(context, path);
    Ok(())
}

/// Visits the position after each move of a book.
///
/// A key does not tell its position, so we follow the lines from the start position. They may leave
/// the book for a move, since it lacks those that never scored, and perhaps all of one side's.
pub fn walk(context: &Context, path: &Path, scratch: &Scratch, visit: VisitLine) -> Result<()> {
    let book = PolyglotFile::open(path)?;
    let words = (book.entries / 2).clamp(1, context.budget.for_worker(WorkerUse::Seen) as u64 / 8);
    let mut filter = vec![0; words as usize];
    book.each_entry(&mut |entry| {
        filter[(entry.key % words) as usize] |= filter_bits(entry.key);
        context.check()
    })?;
    let is_taken = scratch.list("taken")?.with_len(book.entries + 1)?;
    let queue = scratch.list("queue")?;
    let mut walk = Walk { book, filter, keys: Keys::default(), is_taken, queue, moves: 0, visit };
    walk.push(&Position::START, 0)?;
    let mut next = 0;
    while next < walk.queue.len() {
        context.check()?;
        let [record @ .., passed] = walk.queue.get(next)?;
        next += 1;
        let position = Record::from_bytes(bytemuck::cast(record)).position()?;
        walk.take(&position, passed)?;
        for mv in position.raw_moves() {
            walk.take(&position.apply(mv), mv.double_stepper())?;
        }
    }
    let (name, entries) = (path.display(), walk.book.entries);
    if walk.moves == 0 && entries > 0 {
        return Err(Error::input(format!("{name} has no line from the start position")));
    }
    if walk.moves < entries {
        context.warn(format!(
            "{} of the {entries} entries of {name} are left out: they have no weight, repeat a move, or are on no line from the start position",
            entries - walk.moves
        ));
    }
    note_lack_of_results(context, path);
    Ok(())
}

fn filter_bits(key: u64) -> u64 {
    1 << (key >> 58) | 1 << (key >> 52 & 63)
}

struct Walk<'a> {
    book: PolyglotFile<'a>,
    /// Two bits for each key of the book. It spares most lookups the disk.
    filter: Vec<u64>,
    keys: Keys,
    /// For the first entry of each key: whether its moves have been visited.
    is_taken: DiskList<u8>,
    /// The positions after those moves, each with any pawn that has just made a double step.
    queue: DiskList<[u64; 4]>,
    moves: u64,
    visit: VisitLine<'a>,
}

impl Walk<'_> {
    fn push(&mut self, position: &Position, passed: Bitboard) -> Result<()> {
        let [a, b, c] = bytemuck::cast(*Record::from(position).as_bytes());
        self.queue.push([a, b, c, passed])
    }

    /// Visits the moves of a position, if the book has any and this is the first time.
    fn take(&mut self, position: &Position, passed: Bitboard) -> Result<()> {
        let key = self.keys.of(position, passed);
        if filter_bits(key) & !self.filter[(key % self.filter.len() as u64) as usize] != 0 {
            return Ok(());
        }
        let first = self.book.first_entry(key)?;
        if self.is_taken.get(first)? != 0 {
            return Ok(());
        }
        let moves = self.book.moves(position, key, first)?;
        self.is_taken.set(first, (!moves.is_empty()).into())?;
        let passed = double_steps(position).find(|&pawn| pawn == passed).unwrap_or(0);
        for (mv, weight) in moves.into_iter().filter(|&(_, weight)| weight > 0) {
            let after = position.apply(mv);
            let arrival = Arrival::of(position, mv, &after);
            let weighed = arrival.after_double_step(passed);
            let known = Known {
                results: as_games(weight),
                arrivals: vec![arrival, weighed],
                weights: vec![(weighed, weight)],
            };
            (self.visit)(&after, known)?;
            self.moves += 1;
            self.push(&after, mv.double_stepper())?;
        }
        Ok(())
    }
}
