//! Writes a book in either format, from entries in any order.

use std::path::Path;
use std::sync::Mutex;

use tempfile::TempDir;

use super::lock::BookLock;
use super::merge::{Buckets, Feeder};
use super::text::{self, Preamble};
use super::{Entry, MoveFilter, Results, is_polyglot, polyglot};
use crate::error::{Error, Result};
use crate::fs::disk::{Disk, parent};
use crate::fs::output::OutputFile;
use crate::runtime::{Budget, Context, WorkerUse, lock};

/// What a book was given.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Written {
    /// Its positions. If there are none, an older file of its name is left as it is.
    pub positions: u64,
    /// The moves of a Polyglot book.
    pub moves: u64,
}

pub fn expect_text(book: &Path) -> Result<()> {
    if is_polyglot(book) {
        let book = book.display();
        return Err(Error::input(format!(
            "{book} is a Polyglot book, which holds no results; name a text book"
        )));
    }
    Ok(())
}

/// A folder for temporary files, near a book unless the budget names another.
pub fn scratch_near(book: &Path, budget: &Budget) -> Result<(TempDir, Disk)> {
    let near = if book.starts_with("/dev") { Path::new(".") } else { parent(book) };
    let mut disk = Disk::scratch();
    disk.set_limit(budget.max_disk(), &[]);
    Ok((budget.scratch_folder(near)?, disk))
}

/// A book that is being replaced. No other writer can meanwhile.
pub struct BookFile<'a> {
    pub context: &'a Context,
    pub path: &'a Path,
    file: OutputFile,
    scratch: (TempDir, Disk),
    _lock: Option<BookLock>,
}

/// A stretch of the book's file.
#[derive(Default)]
struct Rendered {
    bytes: Vec<u8>,
    positions: u64,
}

impl<'a> BookFile<'a> {
    pub fn create(context: &'a Context, path: &'a Path) -> Result<BookFile<'a>> {
        let file = OutputFile::create(path)?;
        let _lock = BookLock::acquire(context, path)?;
        Ok(BookFile { context, path, file, scratch: scratch_near(path, &context.budget)?, _lock })
    }

    pub fn scratch_folder(&self) -> &Path {
        self.scratch.0.path()
    }

    /// Has each of some threads call `feed` with its number. The preamble is read after that.
    pub fn write(
        mut self,
        threads: usize,
        feed: &(dyn Fn(usize, &mut Feeder) -> Result<()> + Sync),
        preamble: &Mutex<Preamble>,
        filter: &MoveFilter,
    ) -> Result<Written> {
        let context = self.context;
        let (folder, disk) = &self.scratch;
        let feed =
            |thread, feeder: &mut Feeder| feed(thread, feeder).map(|()| feeder.fed.has_marks);
        let memory = context.budget.for_worker(WorkerUse::BookEntries);
        let (buckets, marks) =
            Buckets::fill(context, disk, folder.path(), (threads, memory), feed)?;
        let is_polyglot = is_polyglot(self.path);
        let renderer = Renderer { filter, is_polyglot, has_marks: marks.contains(&true) };

        context.progress.begin("book", 256.0, "buckets");
        context.progress.phase("merge", 0.0);
        let head =
            if is_polyglot { String::new() } else { lock(preamble).render(renderer.has_marks) };
        self.file.write(head.as_bytes())?;
        let mut len = head.len() as u64;
        let mut written = Written::default();
        buckets.drain(&|entries| renderer.render(entries), &mut |part: Rendered| {
            len += part.bytes.len() as u64;
            written.positions += part.positions;
            self.file.write(&part.bytes)
        })?;
        if is_polyglot {
            written.moves = len / polyglot::ENTRY;
        } else {
            self.file.write(text::seal(len).as_bytes())?;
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

struct Renderer<'a> {
    filter: &'a MoveFilter,
    is_polyglot: bool,
    has_marks: bool,
}

impl Renderer<'_> {
    fn render(&self, entries: &[Entry]) -> Result<Rendered> {
        let mut out = Rendered::default();
        for same_key in entries.chunk_by(|one, next| one.key == next.key) {
            if self.is_polyglot {
                polyglot::render(same_key, self.filter, &mut out.bytes)?;
            }
            for same_position in same_key.chunk_by(|one, next| one.record == next.record) {
                let record = same_position[0].record;
                let mut results = Results::default();
                for entry in same_position.iter().filter(|entry| entry.counts_position) {
                    results.add(&entry.results)?;
                }
                if !self.filter.admit(&results, !record.turn()) {
                    continue;
                }
                out.positions += 1;
                if !self.is_polyglot
                    && let Some(position) = record.trusted_position()
                {
                    text::write_line(&position, &results, self.has_marks, &mut out.bytes);
                }
            }
        }
        Ok(out)
    }
}
