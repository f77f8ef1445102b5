//! Turns the games of PGN files into entries, on any number of threads.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use base::error::{Error, Result};
use base::fs::scratch::Scratch;
use base::message::{Message, Remedy};
use base::runtime::{Context, MIB, WorkerUse, lock};
use chess::{Position, RawMove, Record};
use formats::input;
use formats::pgn::{Game, GameBatch, Parser, Skip, Splitter};
use formats::unpack::Reader;

use super::merge::Feeder;
use super::repeats::SeenGames;
use super::{Arrival, BookMaker, BookSummary, Entry, GameFilter, Results, SkipReason, keys};

/// Bad games beyond this many are counted, but not each reported.
const MAX_REPORTS: u64 = 200;

pub struct Games<'a> {
    context: &'a Context,
    maker: &'a BookMaker,
    is_polyglot: bool,
    /// To tell repeated games, they are read to their end.
    filter: GameFilter,
    seen_games: Option<Mutex<SeenGames>>,
    total_bytes: u64,
    supply: Mutex<Supply<'a>>,
    reports: AtomicU64,
    /// The bad games whose fault is their file's way of writing, and the first such fault.
    misread: Mutex<(u64, Option<Message>)>,
}

struct Supply<'a> {
    unopened: std::slice::Iter<'a, PathBuf>,
    open: Option<OpenPgn<'a>>,
}

struct OpenPgn<'a> {
    path: &'a Path,
    splitter: Splitter<Reader>,
    consumed: Arc<AtomicU64>,
}

/// The positions and moves of a game since its last capture or pawn move.
type Seen = Vec<(Position, Option<RawMove>)>;

impl<'a> Games<'a> {
    pub fn new(
        context: &'a Context,
        maker: &'a BookMaker,
        is_polyglot: bool,
        scratch: &Scratch,
    ) -> Result<Games<'a>> {
        let files = maker.games.iter().filter_map(|path| path.metadata().ok());
        let total_bytes: u64 = files.map(|file| file.len()).sum();
        context.progress.begin("book", total_bytes as f64, "B");
        context.progress.phase("read", 0.0);
        let supply = Mutex::new(Supply { unopened: maker.games.iter(), open: None });
        let mut filter = maker.game_filter.clone();
        let mut seen_games = None;
        if maker.unique_games {
            filter.max_ply = None;
            seen_games = Some(Mutex::new(SeenGames::new(
                scratch,
                context.budget.for_worker(WorkerUse::Seen),
            )?));
        }
        let reports = AtomicU64::new(0);
        Ok(Games {
            context,
            maker,
            is_polyglot,
            filter,
            seen_games,
            total_bytes,
            supply,
            reports,
            misread: Mutex::default(),
        })
    }

    /// One thread's share of the work.
    pub fn feed(&self, feeder: &mut Feeder) -> Result<BookSummary> {
        let mut summary = BookSummary::default();
        let mut batch = GameBatch::default();
        while let Some(path) = self.next_batch(&mut batch)? {
            self.context.cpu.scalar(
                #[inline(always)]
                || self.read(path, &batch, feeder, &mut summary),
            )?;
        }
        Ok(summary)
    }

    /// Fills `batch`, and tells which file its games are from.
    fn next_batch(&self, batch: &mut GameBatch) -> Result<Option<&'a Path>> {
        self.context.check()?;
        let mut supply = lock(&self.supply);
        loop {
            if let Some(OpenPgn { path, splitter, consumed }) = &mut supply.open {
                if splitter.next_batch(batch).map_err(|cause| Error::reading_input(path, cause))? {
                    let bytes = consumed.swap(0, Relaxed);
                    self.context.progress.advance(bytes as f64 / self.total_bytes.max(MIB) as f64);
                    return Ok(Some(path));
                }
                if splitter.is_cut_short() {
                    let cause = format!("{} is cut short", path.display());
                    if !self.maker.lenient {
                        return Err(Error::input(cause).with(Remedy::Lenient).about(path));
                    }
                    self.context.warn(format!("{cause}; its whole games are used"));
                }
            }
            supply.open = None;
            let Some(path) = supply.unopened.next() else { return Ok(None) };
            let input = input::open_text(path, self.context.budget.memory())?;
            let splitter = Splitter::new(input.reader);
            supply.open = Some(OpenPgn { path, splitter, consumed: input.consumed });
        }
    }

    #[inline(always)]
    fn read(
        &self,
        path: &Path,
        batch: &GameBatch,
        feeder: &mut Feeder,
        summary: &mut BookSummary,
    ) -> Result<()> {
        let mut game = Game::default();
        let mut seen = Seen::new();
        for found in &batch.games {
            let text = &batch.text[found.range.clone()];
            let place = |offset: usize| {
                let lines_before = memchr::memchr_iter(b'\n', &text[..offset]).count();
                format!("{}:{}", path.display(), found.line + lines_before as u64)
            };
            if let Some(skip) = &found.fault {
                self.skip(skip, place, summary)?;
                continue;
            }
            let mut parser = Parser::new(text, &self.filter);
            while let Some(outcome) = parser.next_game(&mut game) {
                if let Err(skip) = outcome {
                    self.skip(&skip, place, summary)?;
                    continue;
                }
                for warning in &game.warnings {
                    self.report(warning.after(place(0)));
                }
                if self.is_repeated(&mut game)? {
                    *summary.skipped.entry(SkipReason::Repeated).or_default() += 1;
                    continue;
                }
                summary.used += 1;
                self.add(&game, &mut seen, feeder)?;
                if !game.side_moves.is_empty() {
                    self.add_side_lines(&game, feeder)?;
                }
            }
        }
        Ok(())
    }

    /// It also cuts the game to the plies that are wanted.
    fn is_repeated(&self, game: &mut Game) -> Result<bool> {
        let Some(seen_games) = &self.seen_games else { return Ok(false) };
        let identity = SeenGames::identity(game);
        if let Some(plies) = self.maker.game_filter.max_ply {
            game.cut_at(plies);
        }
        Ok(!lock(seen_games).insert(&identity)?)
    }

    fn skip(
        &self,
        skip: &Skip,
        place: impl Fn(usize) -> String,
        summary: &mut BookSummary,
    ) -> Result<()> {
        *summary.skipped.entry(skip.reason).or_default() += 1;
        if skip.reason.is_fault() {
            let place = place(skip.offset);
            if self.maker.strict {
                return Err(Error::input(skip.detail.after(&place)).with(Remedy::NotStrict));
            }
            if skip.detail.remedy().is_some() {
                let (count, first) = &mut *lock(&self.misread);
                *count += 1;
                first.get_or_insert_with(|| skip.detail.after(&place));
            }
            self.report(skip.detail.after(format_args!("{place}: game skipped")));
        }
        Ok(())
    }

    /// Fails if so many of the wanted games are bad that the book is not the one that was meant.
    /// Any large collection has a few.
    pub fn refuse_if_much_is_lost(&self, summary: &BookSummary) -> Result<()> {
        const FEW: u64 = 10;
        let faults = summary.skipped.iter().filter(|(reason, _)| reason.is_fault());
        let bad: u64 = faults.map(|(_, count)| count).sum();
        let all = bad + summary.used;
        let cause = format!("{bad} of {all} games cannot be read, so no book is written");
        match &*lock(&self.misread) {
            _ if self.maker.lenient => Ok(()),
            (misread, Some(first)) if misread * 10 > all => Err(Error::input(first.after(cause))),
            _ if bad * 2 > all || bad >= FEW && bad * 10 > all => {
                Err(Error::input(cause).with(Remedy::Lenient))
            }
            _ => Ok(()),
        }
    }

    fn report(&self, warning: Message) {
        match self.reports.fetch_add(1, Relaxed) {
            ..MAX_REPORTS => self.context.warn(warning),
            MAX_REPORTS => self.context.warn("further bad games are only counted"),
            _ => {}
        }
    }

    /// A position counts once in a game, and so does each move from it.
    #[inline(always)]
    fn add(&self, game: &Game, seen: &mut Seen, feeder: &mut Feeder) -> Result<()> {
        seen.clear();
        let mut passed = 0;
        let mut last: Option<(Position, RawMove)> = None;
        let mut keys = keys::Keys::default();
        for &(position, mv) in &game.plies {
            // Nothing from before a capture or a pawn's move can come again.
            let frame =
                |it: &Position| (it.occupied().count_ones(), it.sides().map(|half| half.pawns()));
            if seen.last().is_some_and(|(last, _)| frame(last) != frame(&position)) {
                seen.clear();
            }
            let is_new = !seen.iter().any(|(earlier, _)| *earlier == position);
            let record = Record::on(self.context.cpu, &position);
            if !self.is_polyglot {
                let arrival = last
                    .map_or(Arrival::NONE, |(before, mv)| arrival_in(game, &before, mv, &position));
                let results = if is_new { game.result } else { Results::default() };
                feeder.put(&Entry::position(record, arrival, results))?;
                last = mv.map(|mv| (position, mv));
            } else if is_new || !seen.contains(&(position, mv)) {
                let mut entry = Entry {
                    key: keys.of(&position, passed),
                    record,
                    mv: mv
                        .filter(|&mv| !game.marked_bad.contains(&(position, mv)))
                        .map_or(0, |mv| keys::code(&position, mv).into()),
                    counts_position: is_new,
                    results: game.result,
                };
                // An illegal en passant gives the position a second key. It is counted under its own.
                if passed & !position.them.passant_pawn() != 0 {
                    feeder.put(&Entry { key: keys::key(&position, 0), mv: 0, ..entry })?;
                    entry.counts_position = false;
                }
                feeder.put(&entry)?;
            }
            seen.push((position, mv));
            passed = mv.map_or(0, RawMove::double_stepper);
        }
        Ok(())
    }

    /// The game's result says nothing of them, so they count as unfinished.
    fn add_side_lines(&self, game: &Game, feeder: &mut Feeder) -> Result<()> {
        let mut positions: HashSet<Position> = game.plies.iter().map(|ply| ply.0).collect();
        let mut moves: HashSet<_> = game.plies.iter().copied().collect();
        for side in &game.side_moves {
            let after = side.before.apply(side.mv);
            let results =
                if positions.insert(after) { Results::UNFINISHED } else { Results::default() };
            let arrival = arrival_in(game, &side.before, side.mv, &after);
            let mut entry = Entry::position(Record::from(&after), arrival, results);
            if self.is_polyglot {
                entry = Entry { key: keys::key(&after, 0), mv: 0, ..entry };
            }
            feeder.put(&entry)?;
            let is_bad = game.marked_bad.contains(&(side.before, side.mv));
            if self.is_polyglot && !is_bad && moves.insert((side.before, Some(side.mv))) {
                let passed = side.previous.map_or(0, RawMove::double_stepper);
                feeder.put(&Entry::polyglot_move(
                    &side.before,
                    passed,
                    side.mv,
                    Results::UNFINISHED,
                ))?;
            }
        }
        Ok(())
    }
}

/// A move that is marked as bad is barred. The answers to it stay.
#[inline(always)]
fn arrival_in(game: &Game, before: &Position, mv: RawMove, after: &Position) -> Arrival {
    let arrival = Arrival::of(before, mv, after);
    if game.marked_bad.contains(&(*before, mv)) { arrival.barred() } else { arrival }
}
