//! Makes a book from games, from other books, or from both.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use base::error::{Error, Result};
use base::fs::output::{Replace, is_same_file};
use base::options::Options;
use base::runtime::{Context, lock};
use chess::Position;

use super::games::Games;
use super::index::{BookIndex, read_positions};
use super::merge::Feeder;
use super::recipe::{BookMaker, BookSummary};
use super::text::{self, Preamble};
use super::write::BookFile;
use super::{Conversion, is_polyglot, polyglot, to_polyglot};

impl BookMaker {
    /// A book of every game in some PGN files.
    pub fn of_games(files: impl IntoIterator<Item = impl Into<PathBuf>>) -> BookMaker {
        BookMaker { games: files.into_iter().map(Into::into).collect(), ..BookMaker::default() }
    }

    /// Writes the book, which replaces an older one in one step. A name that ends in `.bin` gives
    /// Polyglot.
    ///
    /// # Errors
    ///
    /// `Input`, if a file cannot be read or would lose much, or the name is that of another kind of
    /// file. `Newer`, for a book of a later version. `Space`, if the disk or its limit is too
    /// small.
    pub fn write(&self, out: impl AsRef<Path>, options: &Options) -> Result<BookSummary> {
        let out = out.as_ref();
        self.check_files(out)?;
        let is_input = self.books.iter().any(|book| is_same_file(book, out));
        options.run(|context| {
            let replace = if is_input { Replace::Anything } else { options.replace };
            let mut file = BookFile::create(context, out, replace)?;
            file.must_keep_all = is_input && options.replace == Replace::SameKind;
            self.make(file)
        })
    }

    /// Adds to a book, or starts it. Games are taken to a text book's own depth, unless the filter has one.
    ///
    /// # Errors
    ///
    /// As [`BookMaker::write`].
    pub fn add_to(&self, book: impl AsRef<Path>, options: &Options) -> Result<BookSummary> {
        let book = book.as_ref();
        self.check_files(book)?;
        options.run(|context| {
            // Only the holder of the lock can tell whether the book is there.
            let replace = if book.exists() { Replace::Anything } else { options.replace };
            let mut file = BookFile::create(context, book, replace)?;
            file.must_keep_all = book.exists() && options.replace == Replace::SameKind;
            let mut maker = self.clone();
            if book.exists() {
                maker.books.insert(0, book.into());
                if maker.game_filter.max_ply.is_none() && !is_polyglot(book) {
                    maker.game_filter.max_ply = text::max_ply_of(book, context.budget.memory())?;
                }
            }
            maker.make(file)
        })
    }

    fn check_files(&self, out: &Path) -> Result<()> {
        for book in &self.books {
            self.move_filter.expect_usable_on(book)?;
        }
        for path in self.games.iter().chain(&self.books).filter(|path| *path != Path::new("-")) {
            path.metadata().map_err(|cause| Error::reading_input(path, cause))?;
        }
        if self.games.iter().any(|games| is_same_file(games, out)) {
            return Err(Error::input("the book would replace one of its PGN files; name another"));
        }
        Ok(())
    }

    fn make(&self, file: BookFile) -> Result<BookSummary> {
        let BookFile { context, path: out, must_keep_all, .. } = file;
        let games = Games::new(context, self, is_polyglot(file.path), &file.scratch)?;
        let preamble = Mutex::new(Preamble::default());
        let summary = Mutex::new(BookSummary::default());
        let feed = |thread: usize, feeder: &mut Feeder| {
            if thread == 0 {
                *lock(&preamble) = self.read_books(context, out, must_keep_all, feeder)?;
            }
            let part = games.feed(feeder)?;
            let mut summary = lock(&summary);
            summary.used += part.used;
            for (reason, count) in part.skipped {
                *summary.skipped.entry(reason).or_default() += count;
            }
            Ok(())
        };
        // One reader keeps "the first bad game" the same in every run. An index needs all threads.
        let needs_index = is_polyglot(out) && !self.books.iter().all(|book| is_polyglot(book));
        let threads = if self.strict || needs_index { 1 } else { context.workers() };
        let head = || {
            let summary = lock(&summary);
            // A book of nothing is refused anyway.
            if summary.used > 0 || !self.books.is_empty() {
                games.refuse_if_much_is_lost(&summary)?;
            }
            Ok(lock(&preamble).render())
        };
        let written = file.write(threads, &feed, &head, &self.move_filter)?;
        Ok(BookSummary { positions: written.positions, ..std::mem::take(&mut *lock(&summary)) })
    }

    /// Feeds in the books, and returns the preamble of the new one.
    fn read_books(
        &self,
        context: &Context,
        out: &Path,
        must_keep_all: bool,
        feeder: &mut Feeder,
    ) -> Result<Preamble> {
        let castling = self.game_filter.castling;
        let mut preamble = Preamble::default();
        for book in &self.books {
            if !is_polyglot(out) {
                let mut put = |position: &Position, known| feeder.put_known(position, &known);
                read_positions(context, book, castling, &mut preamble, &mut put)?;
            } else if is_polyglot(book) && self.move_filter.only.is_none() {
                polyglot::copy(context, book, must_keep_all && is_same_file(book, out), feeder)?;
            } else {
                let index = BookIndex::read(context, book, castling)?;
                to_polyglot::feed(context, &Conversion::new(book), &index, feeder)?;
            }
        }
        // The book has the deepest limit that its sources state. New games give none to a book
        // that had none.
        if self.books.is_empty() || preamble.max_ply.is_some() {
            preamble.max_ply = preamble.max_ply.max(self.game_filter.max_ply);
        }
        Ok(preamble)
    }
}
