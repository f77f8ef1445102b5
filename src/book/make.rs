//! Makes a book from games, from other books, or from both.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::merge::{Feeder, Heap};
use crate::formats::pgn::{Batch, GameFilter, Game, Parser, Reason, Skip, Splitter};
use super::probe::is_polyglot;
use super::text::{self, Preamble};
use super::{Entry, Results, MoveFilter, polyglot};
use crate::chess::{RawMove, Position, Record};
use crate::error::{Error, Result};
use crate::runtime::{Context, lock};
use crate::store::DiskOptions;
use crate::store::disk::{Disk, parent};
use crate::store::output::OutputFile;
use crate::formats::Lines;

/// Bad games beyond this many are counted, but not each reported.
const MAX_REPORTS: u64 = 200;

pub struct Recipe<'a> {
    pub games: &'a [PathBuf],
    pub books: &'a [PathBuf],
    pub out: &'a Path,
    pub criteria: GameFilter,
    pub filter: MoveFilter,
    /// Stop at the first bad game.
    pub strict: bool,
}

#[derive(Debug, Default)]
pub struct BookSummary {
    pub used: u64,
    pub skipped: BTreeMap<Reason, u64>,
    pub positions: u64,
}

/// Hands out the games of one file after another.
struct Supply<'a> {
    rest: std::slice::Iter<'a, PathBuf>,
    open: Option<(&'a Path, Splitter<Box<dyn Read + Send>>)>,
}

impl<'a> Supply<'a> {
    fn next(&mut self, context: &Context, batch: &mut Batch) -> Result<Option<&'a Path>> {
        loop {
            if let Some((path, splitter)) = &mut self.open
                && splitter.next_batch(batch).map_err(|cause| Error::reading_input(path, cause))?
            {
                return Ok(Some(path));
            }
            self.open = None;
            let Some(path) = self.rest.next() else { return Ok(None) };
            self.open = Some((path, Splitter::new(crate::formats::open(path, context.memory / 4)?)));
        }
    }
}

/// One thread's reading of games.
struct Reader<'a> {
    context: &'a Context,
    recipe: &'a Recipe<'a>,
    reports: &'a AtomicU64,
    polyglot: bool,
    made: BookSummary,
}

impl Reader<'_> {
    #[inline(always)]
    fn read(&mut self, path: &Path, batch: &Batch, feeder: &mut Feeder) -> Result<()> {
        let (mut game, mut seen) = (Game::default(), Vec::new());
        for (line, range, fault) in &batch.games {
            let text = &batch.text[range.clone()];
            let place = |skip: &Skip| {
                format!(
                    "{}:{}",
                    path.display(),
                    line + memchr::memchr_iter(b'\n', &text[..skip.offset]).count() as u64
                )
            };
            if let Some(skip) = fault {
                self.skip(skip, place)?;
                continue;
            }
            let mut parser = Parser::new(text, &self.recipe.criteria);
            while let Some(outcome) = parser.next_game(&mut game) {
                match outcome {
                    Ok(()) => self.add(&game, &mut seen, feeder)?,
                    Err(skip) => self.skip(&skip, place)?,
                }
            }
        }
        Ok(())
    }

    fn skip(&mut self, skip: &Skip, place: impl Fn(&Skip) -> String) -> Result<()> {
        *self.made.skipped.entry(skip.reason).or_default() += 1;
        if skip.reason.is_fault() {
            if self.recipe.strict {
                return Err(Error::input(format!(
                    "{}: {}; without --strict the game is skipped",
                    place(skip),
                    skip.detail
                )));
            }
            match self.reports.fetch_add(1, Relaxed) {
                ..MAX_REPORTS => self.context.note(format!(
                    "warning: {}: game skipped: {}",
                    place(skip),
                    skip.detail
                )),
                MAX_REPORTS => self.context.note("warning: further bad games are only counted"),
                _ => {}
            }
        }
        Ok(())
    }

    /// A position counts once in a game, and so does each move from it.
    #[inline(always)]
    fn add(
        &mut self,
        game: &Game,
        seen: &mut Vec<(Position, Option<RawMove>)>,
        feeder: &mut Feeder,
    ) -> Result<()> {
        self.made.used += 1;
        seen.clear();
        let mut passed = 0;
        for &(position, mv) in &game.plies {
            // Nothing from before a capture or a pawn's move can come again.
            let frame =
                |it: &Position| (it.occupied().count_ones(), it.sides().map(|half| half.pawns()));
            if seen.last().is_some_and(|(last, _)| frame(last) != frame(&position)) {
                seen.clear();
            }
            let is_new = !seen.iter().any(|(earlier, _)| *earlier == position);
            let record = Record::from(&position);
            if !self.polyglot {
                is_new.then(|| feeder.put(&Entry::position(record, game.result))).transpose()?;
            } else if is_new || !seen.contains(&(position, mv)) {
                let (key, coded) = (
                    polyglot::key(&position, passed),
                    mv.map_or(0, |mv| polyglot::code(&position, mv)),
                );
                let mut entry =
                    Entry { key, record, mv: coded, counts_position: is_new, results: game.result };
                // An illegal en passant gives the position a second key. It is counted under its own.
                if passed & !position.them.passant_pawn() != 0 {
                    feeder.put(&Entry { key: polyglot::key(&position, 0), mv: 0, ..entry })?;
                    entry.counts_position = false;
                }
                feeder.put(&entry)?;
            }
            seen.push((position, mv));
            passed = mv.map_or(0, polyglot::passed_pawn);
        }
        Ok(())
    }
}

impl Recipe<'_> {
    pub fn make(&self, context: &Context, options: &DiskOptions) -> Result<BookSummary> {
        let polyglot = is_polyglot(self.out);
        if let Some(path) = self
            .books
            .iter()
            .map(PathBuf::as_path)
            .chain([self.out])
            .find(|path| !self.books.is_empty() && is_polyglot(path))
        {
            return Err(Error::input(format!(
                "{} is a Polyglot book, which holds no results; learn and merge take text books",
                path.display()
            )));
        }
        for path in self.games.iter().chain(self.books).filter(|path| *path != Path::new("-")) {
            path.metadata().map_err(|cause| Error::reading_input(path, cause))?;
        }
        if self.games.iter().any(|path| {
            path.canonicalize()
                .is_ok_and(|path| self.out.canonicalize().is_ok_and(|out| out == path))
        }) {
            return Err(Error::input("the book would replace one of its PGN files; name another"));
        }
        let (_lock, mut file) = (lock_book(context, self.out)?, OutputFile::create(self.out)?);
        let folder = options.scratch_folder(if self.out.starts_with("/dev") {
            Path::new(".")
        } else {
            parent(self.out)
        })?;
        let mut disk = Disk::scratch();
        disk.set_limit(options.max_disk, &[]);

        let size: u64 =
            self.games.iter().filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum();
        context.progress.begin("book", size as f64, "B");
        context.progress.phase("read", 0.0);
        let (supply, reports) =
            (Mutex::new(Supply { rest: self.games.iter(), open: None }), AtomicU64::new(0));
        let preamble =
            Mutex::new(Preamble { max_ply: self.criteria.max_ply, comments: String::new() });
        // One reader keeps "the first bad game" the same in every run.
        let threads = if self.strict { 1 } else { context.workers() };
        let (heap, read) = Heap::fill(
            context,
            &disk,
            folder.path(),
            (threads, context.worker_memory() / 3),
            |thread, feeder| {
                for path in self.books.iter().filter(|_| thread == 0) {
                    let mut put = |position: &Position, results| {
                        feeder.put(&Entry::position(position.into(), results))
                    };
                    text::read(
                        context,
                        Lines::open(path)?,
                        self.criteria.castling,
                        &mut lock(&preamble),
                        &mut put,
                    )?;
                }
                let mut reader = Reader {
                    context,
                    recipe: self,
                    reports: &reports,
                    polyglot,
                    made: BookSummary::default(),
                };
                let mut batch = Batch::default();
                loop {
                    context.check()?;
                    let Some(path) = lock(&supply).next(context, &mut batch)? else {
                        return Ok(reader.made);
                    };
                    context.cpu.scalar(
                        #[inline(always)]
                        || reader.read(path, &batch, feeder),
                    )?;
                    context.progress.advance(batch.text.len() as f64 / size.max(1 << 20) as f64);
                }
            },
        )?;
        let mut made = BookSummary::default();
        for part in read {
            made.used += part.used;
            part.skipped
                .into_iter()
                .for_each(|(reason, count)| *made.skipped.entry(reason).or_default() += count);
        }

        context.progress.begin("book", 256.0, "buckets");
        context.progress.phase("merge", 0.0);
        let head = if polyglot { String::new() } else { lock(&preamble).render() };
        file.write(head.as_bytes())?;
        let mut len = head.len() as u64;
        heap.drain(&|entries| self.render(entries, polyglot), &mut |(bytes, positions): (
            Vec<u8>,
            u64,
        )| {
            (len, made.positions) = (len + bytes.len() as u64, made.positions + positions);
            file.write(&bytes)
        })?;
        if !polyglot {
            file.write(text::seal(len).as_bytes())?;
        }
        // An empty book takes the place of no other.
        if made.positions > 0 || !self.out.exists() {
            file.commit()?;
        }
        Ok(made)
    }

    /// The bytes of some merged entries, and the positions among them.
    fn render(&self, entries: &[Entry], polyglot: bool) -> Result<(Vec<u8>, u64)> {
        let (mut out, mut positions) = (Vec::new(), 0);
        for same_key in entries.chunk_by(|one, next| one.key == next.key) {
            if polyglot {
                polyglot::render(same_key, &self.filter, &mut out)?;
            }
            for same in same_key.chunk_by(|one, next| one.record == next.record) {
                let (record, mut results) = (same[0].record, Results::default());
                same.iter()
                    .filter(|entry| entry.counts_position)
                    .try_for_each(|entry| results.add(&entry.results))?;
                if self.filter.admit(&results, !record.turn()) {
                    positions += 1;
                    if let Some(position) = (!polyglot).then(|| record.trusted_position()).flatten()
                    {
                        text::write_line(&position, &results, &mut out);
                    }
                }
            }
        }
        Ok((out, positions))
    }
}

/// Waits to be the only writer of an existing book. The lock is on the file itself, so after
/// waiting for a writer that replaced it, the new file is locked in turn.
fn lock_book(context: &Context, path: &Path) -> Result<Option<File>> {
    let mut told = false;
    while path.is_file() {
        let file = File::options()
            .read(true)
            .write(true)
            .open(path)
            .map_err(|cause| Error::io("open", path, cause))?;
        match file.try_lock() {
            Ok(()) if is_named(&file, path) => return Ok(Some(file)),
            Err(TryLockError::Error(cause)) => return Err(Error::io("lock", path, cause)),
            _ if !std::mem::replace(&mut told, true) => {
                context.note(format!("waiting for another writer of {}", path.display()))
            }
            _ => std::thread::sleep(std::time::Duration::from_millis(20)),
        }
        context.check()?;
    }
    Ok(None)
}

#[cfg(unix)]
fn is_named(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.metadata().is_ok_and(|held| {
        path.metadata().is_ok_and(|named| (held.dev(), held.ino()) == (named.dev(), named.ino()))
    })
}

#[cfg(not(unix))]
fn is_named(_: &File, _: &Path) -> bool {
    true
}
