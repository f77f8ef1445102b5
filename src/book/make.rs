//! Makes a book from games, from other books, or from both.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::games::Games;
use super::lock::BookLock;
use super::merge::{Buckets, Feeder};
use super::text::{self, Preamble};
use super::{Entry, GameFilter, MoveFilter, Results, SkipReason, is_polyglot, polyglot};
use crate::chess::Position;
use crate::error::{Error, Result};
use crate::formats::Lines;
use crate::options::Options;
use crate::runtime::{Context, lock};
use crate::store::DiskOptions;
use crate::store::disk::{Disk, parent};
use crate::store::output::OutputFile;

/// What goes into a book.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BookMaker {
    /// PGN files, packed or not. `-` is the standard input.
    pub games: Vec<PathBuf>,
    /// Text books, whose counts are added.
    pub books: Vec<PathBuf>,
    /// Which games are taken, and how far.
    pub game_filter: GameFilter,
    /// Which moves are kept.
    pub move_filter: MoveFilter,
    /// Stop at the first bad game, and write nothing.
    pub strict: bool,
}

/// What went into a book.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BookSummary {
    /// The games that were taken.
    pub used: u64,
    /// The others, by reason.
    pub skipped: BTreeMap<SkipReason, u64>,
    /// The positions in the book. If there are none, an older file of its name is left as it is.
    pub positions: u64,
}

/// A stretch of the book's file.
#[derive(Default)]
struct Rendered {
    bytes: Vec<u8>,
    positions: u64,
}

impl BookMaker {
    /// A book of every game in some PGN files.
    pub fn of_games(files: impl IntoIterator<Item = impl Into<PathBuf>>) -> BookMaker {
        BookMaker { games: files.into_iter().map(Into::into).collect(), ..BookMaker::default() }
    }

    /// Writes the book, which replaces any file `out` in one step. A name that ends in `.bin`
    /// gives Polyglot.
    pub fn write(&self, out: impl AsRef<Path>, options: &Options) -> Result<BookSummary> {
        self.check_files(out.as_ref())?;
        options.run(|context| self.make(context, out.as_ref(), &options.disk))
    }

    /// Adds to a text book. Games are taken to the book's own depth, unless the filter has one.
    pub fn add_to(&self, book: impl AsRef<Path>, options: &Options) -> Result<BookSummary> {
        let book = book.as_ref();
        let mut maker = self.clone();
        maker.books.insert(0, book.into());
        maker.check_files(book)?;
        if maker.game_filter.max_ply.is_none() {
            maker.game_filter.max_ply = text::max_ply_of(book, options.context()?.memory)?;
        }
        maker.write(book, options)
    }

    fn check_files(&self, out: &Path) -> Result<()> {
        let mut books = self.books.iter().map(PathBuf::as_path).chain([out]);
        if !self.books.is_empty()
            && let Some(path) = books.find(|path| is_polyglot(path))
        {
            return Err(Error::input(format!(
                "{} is a Polyglot book, which holds no results; learn and merge take text books",
                path.display()
            )));
        }
        for path in self.games.iter().chain(&self.books).filter(|path| *path != Path::new("-")) {
            path.metadata().map_err(|cause| Error::reading_input(path, cause))?;
        }
        let is_out = |path: &PathBuf| same_file::is_same_file(path, out).unwrap_or(false);
        if out.is_file() && self.games.iter().filter(|path| path.is_file()).any(is_out) {
            return Err(Error::input("the book would replace one of its PGN files; name another"));
        }
        Ok(())
    }

    fn make(&self, context: &Context, out: &Path, options: &DiskOptions) -> Result<BookSummary> {
        let mut file = OutputFile::create(out)?;
        let _lock = BookLock::acquire(context, out)?;
        let near = if out.starts_with("/dev") { Path::new(".") } else { parent(out) };
        let folder = options.scratch_folder(near)?;
        let mut disk = Disk::scratch();
        disk.set_limit(options.max_disk, &[]);

        let is_polyglot = is_polyglot(out);
        let games = Games::new(context, self, is_polyglot);
        let preamble = Mutex::new(Preamble::default());
        let feed = |thread: usize, feeder: &mut Feeder| {
            if thread == 0 {
                *lock(&preamble) = self.read_books(context, feeder)?;
            }
            games.feed(feeder)
        };
        // One reader keeps "the first bad game" the same in every run.
        let threads = if self.strict { 1 } else { context.workers() };
        let memory = context.worker_memory() / 3;
        let (buckets, parts) =
            Buckets::fill(context, &disk, folder.path(), (threads, memory), feed)?;
        let mut summary = BookSummary::default();
        for part in parts {
            summary.used += part.used;
            for (reason, count) in part.skipped {
                *summary.skipped.entry(reason).or_default() += count;
            }
        }

        context.progress.begin("book", 256.0, "buckets");
        context.progress.phase("merge", 0.0);
        let head = if is_polyglot { String::new() } else { lock(&preamble).render() };
        file.write(head.as_bytes())?;
        let mut len = head.len() as u64;
        buckets.drain(&|entries| self.render(entries, is_polyglot), &mut |part: Rendered| {
            len += part.bytes.len() as u64;
            summary.positions += part.positions;
            file.write(&part.bytes)
        })?;
        if !is_polyglot {
            file.write(text::seal(len).as_bytes())?;
        } else if len == 0 {
            // A position without a move is not in a Polyglot book.
            summary.positions = 0;
        }
        if summary.positions > 0 || !out.exists() {
            file.commit()?;
        }
        Ok(summary)
    }

    /// Feeds in the books, and returns the preamble of the new one.
    fn read_books(&self, context: &Context, feeder: &mut Feeder) -> Result<Preamble> {
        let mut preamble = Preamble::default();
        let mut depths = Vec::new();
        if !self.games.is_empty() {
            depths.push(self.game_filter.max_ply);
        }
        let mut put =
            |position: &Position, results| feeder.put(&Entry::position(position.into(), results));
        for path in &self.books {
            let lines = Lines::open(path, context.memory)?;
            text::read(context, lines, self.game_filter.castling, &mut preamble, &mut put)?;
            depths.push(preamble.max_ply.take());
        }
        // The book is as deep as its deepest source, and has no limit if one of them has none.
        let limits: Option<Vec<u32>> = depths.into_iter().collect();
        preamble.max_ply = limits.and_then(|limits| limits.into_iter().max());
        Ok(preamble)
    }

    fn render(&self, entries: &[Entry], is_polyglot: bool) -> Result<Rendered> {
        let mut out = Rendered::default();
        for same_key in entries.chunk_by(|one, next| one.key == next.key) {
            if is_polyglot {
                polyglot::render(same_key, &self.move_filter, &mut out.bytes)?;
            }
            for same_position in same_key.chunk_by(|one, next| one.record == next.record) {
                let record = same_position[0].record;
                let mut results = Results::default();
                for entry in same_position.iter().filter(|entry| entry.counts_position) {
                    results.add(&entry.results)?;
                }
                if !self.move_filter.admit(&results, !record.turn()) {
                    continue;
                }
                out.positions += 1;
                if !is_polyglot && let Some(position) = record.trusted_position() {
                    text::write_line(&position, &results, &mut out.bytes);
                }
            }
        }
        Ok(out)
    }
}
