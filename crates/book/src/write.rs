//! Writes a book in either format, from entries in any order.

use std::path::Path;

use base::error::Result;
use base::fs::disk::parent;
use base::fs::output::{OutputFile, OutputKind, Replace, loses_input};
use base::fs::scratch::Scratch;
use base::runtime::{Budget, Context, WorkerUse};
use xxhash_rust::xxh3::Xxh3;

use super::filter::MoveFilter;
use super::lock::BookLock;
use super::merge::{Buckets, Feeder};
use super::{Entry, Known, is_polyglot, polyglot, text};

/// What a book was given.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Written {
    /// Its positions, or its openings. If there are none, an older file of its name is left as it is.
    pub positions: u64,
    /// Its moves.
    pub moves: u64,
}

pub fn kind_of(book: &Path) -> &'static OutputKind {
    if is_polyglot(book) { &polyglot::KIND } else { &text::KIND }
}

/// A folder for temporary files, near a book unless the budget names another.
pub fn scratch_near(book: &Path, budget: &Budget) -> Result<Scratch> {
    Scratch::new(if book.starts_with("/dev") { Path::new(".") } else { parent(book) }, budget)
}

/// A book that is being replaced. No other writer can meanwhile.
pub struct BookFile<'a> {
    pub context: &'a Context,
    pub path: &'a Path,
    pub scratch: Scratch,
    /// Set if the book is one of its own sources, which a filter must then take nothing from.
    pub must_keep_all: bool,
    file: OutputFile,
    _lock: Option<BookLock>,
}

/// A stretch of the book's file.
#[derive(Default)]
struct Rendered {
    bytes: Vec<u8>,
    positions: u64,
    moves: u64,
    /// The positions with games that the filter has left out.
    dropped: u64,
}

impl<'a> BookFile<'a> {
    pub fn create(context: &'a Context, path: &'a Path, replace: Replace) -> Result<BookFile<'a>> {
        let file = OutputFile::create(path, kind_of(path), replace)?;
        let _lock = BookLock::acquire(context, path)?;
        let scratch = scratch_near(path, &context.budget)?;
        Ok(BookFile { context, path, scratch, must_keep_all: false, file, _lock })
    }

    /// Has each of some threads call `feed` with its number. After that, `head` gives the lines
    /// before the positions of a text book, or fails.
    pub fn write(
        mut self,
        threads: usize,
        feed: &(dyn Fn(usize, &mut Feeder) -> Result<()> + Sync),
        head: &dyn Fn() -> Result<String>,
        filter: &MoveFilter,
    ) -> Result<Written> {
        let context = self.context;
        let memory = context.budget.for_worker(WorkerUse::BookEntries);
        let scratch = &self.scratch;
        let (buckets, _) =
            Buckets::fill(context, &scratch.disk, scratch.path(), threads, memory, feed)?;
        let is_polyglot = is_polyglot(self.path);
        let head = Some(head()?).filter(|_| !is_polyglot).unwrap_or_default();

        context.progress.begin("book", 256.0, "buckets");
        context.progress.phase("merge", 0.0);
        let mut len = 0;
        let mut checksum = Xxh3::new();
        let mut written = Written::default();
        let mut emit = |part: Rendered| {
            if self.must_keep_all && part.dropped > 0 {
                return Err(loses_input(self.path, "the positions that the filter leaves out"));
            }
            len += part.bytes.len() as u64;
            checksum.update(&part.bytes);
            written.positions += part.positions;
            written.moves += part.moves;
            self.file.write(&part.bytes)
        };
        emit(Rendered { bytes: head.into(), ..Rendered::default() })?;
        buckets.drain(&|entries| render(entries, filter, is_polyglot), &mut emit)?;
        if is_polyglot {
            written.moves = len / polyglot::ENTRY;
        } else {
            self.file.write(text::seal(len, checksum.digest()).as_bytes())?;
        }
        // A position without a move is not in a Polyglot book.
        if len == 0 {
            written.positions = 0;
        }
        if written.positions > 0 || !self.path.exists() {
            self.file.commit()?;
        }
        Ok(written)
    }
}

fn render(entries: &[Entry], filter: &MoveFilter, is_polyglot: bool) -> Result<Rendered> {
    let mut out = Rendered::default();
    for same_key in entries.chunk_by(|one, next| one.key == next.key) {
        if is_polyglot {
            out.dropped += polyglot::render(same_key, filter, &mut out.bytes)?;
        }
        for same_position in same_key.chunk_by(|one, next| one.record == next.record) {
            let record = same_position[0].record;
            if record == Entry::NO_RECORD {
                // It is counted below, if another entry knows it.
                out.positions += u64::from(same_position.len() == same_key.len());
                continue;
            }
            let known = Known::of(same_position)?;
            if !filter.admit(&known.results, !record.turn()) {
                out.dropped += u64::from(known.results.weight() > 0);
                continue;
            }
            out.positions += 1;
            if !is_polyglot && let Some(position) = record.trusted_position() {
                out.moves += known.arrivals.len() as u64;
                text::write_line(&position, &known, &mut out.bytes);
            }
        }
    }
    Ok(out)
}
