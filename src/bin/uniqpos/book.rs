//! `uniqpos book`

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand, ValueEnum};
use serde::{Serialize, Serializer};
use uniqpos::book::{
    self, BookMaker, BookMove, BookPosition, BookSummary, DateRange, MoveFilter, Pick,
};
use uniqpos::units::grouped;
use uniqpos::{Color, Position, Result};

use crate::session::{Session, bad_usage};
use crate::{Outcome, args, output};

#[derive(Subcommand)]
#[command(after_help = "Examples:
  uniqpos book build games.pgn.zst --max-ply 20 --min-games 3 --out book.txt
  uniqpos book build games.pgn --max-ply 30 --out book.bin
  uniqpos book probe --book book.txt --moves \"e4 c5\" --pick best --min-games 10
  uniqpos book learn --book book.txt new.pgn")]
pub enum BookCommand {
    /// Make a book from games
    Build {
        /// The book to write; a name that ends in .bin gives Polyglot
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        #[command(flatten)]
        games: GameArgs,
        #[command(flatten)]
        filter: FilterArgs,
        /// Keep only this side's moves
        #[arg(long, value_enum, alias = "colour", ignore_case = true)]
        color: Option<Side>,
    },
    /// Show a position's book moves, and choose one
    Probe {
        /// A text or Polyglot book
        #[arg(long, value_name = "FILE")]
        book: PathBuf,
        /// How to choose
        #[arg(long, value_enum, default_value = "best")]
        pick: PickArg,
        /// For --pick random [default: random]
        #[arg(long)]
        seed: Option<u64>,
        #[command(flatten)]
        filter: FilterArgs,
    },
    /// Add the results of new games to a text book
    Learn {
        /// The book, which is replaced in one step
        #[arg(long, value_name = "FILE")]
        book: PathBuf,
        #[command(flatten)]
        games: GameArgs,
    },
    /// Join text books, adding up their counts
    Merge {
        /// The books to join
        #[arg(required = true)]
        books: Vec<PathBuf>,
        /// The book to write, which may be one of them
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        #[command(flatten)]
        filter: FilterArgs,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Side {
    White,
    Black,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum PickArg {
    /// The highest score
    Best,
    /// The most games
    Popular,
    /// At random, in proportion to games
    Random,
}

#[derive(Args)]
pub struct GameArgs {
    /// PGN files, plain or packed; `-` is the standard input
    #[arg(value_name = "PGN", default_value = "-")]
    files: Vec<PathBuf>,
    /// Take positions up to this ply [default: all; for learn, the book's own]
    #[arg(long, value_name = "N")]
    max_ply: Option<u32>,
    /// Both players are rated at least this
    #[arg(long, value_name = "ELO")]
    min_rating: Option<u32>,
    /// Both players are rated at most this
    #[arg(long, value_name = "ELO")]
    max_rating: Option<u32>,
    /// Played on or after this date: 2024, 2024-05 or 2024-05-17
    #[arg(long, value_name = "DATE")]
    since: Option<DateRange>,
    /// Played on or before this date
    #[arg(long, value_name = "DATE")]
    until: Option<DateRange>,
    /// Stop at the first bad game, and write nothing
    #[arg(long)]
    strict: bool,
}

#[derive(Args)]
pub struct FilterArgs {
    /// A move needs this many games
    #[arg(long, value_name = "N", default_value = "1")]
    min_games: u64,
    /// A move needs this score for the side that makes it: 0.45 or 45%
    #[arg(long, value_name = "SCORE", default_value = "0", value_parser = args::share)]
    min_score: f64,
}

#[derive(Serialize)]
struct BookJson<'a> {
    games: u64,
    used: u64,
    skipped: u64,
    positions: u64,
    #[serde(serialize_with = "as_object")]
    skipped_by_reason: Vec<(&'a str, u64)>,
}

fn as_object<S: Serializer>(pairs: &[(&str, u64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().copied())
}

#[derive(Serialize)]
struct ProbeJson {
    moves: Vec<BookMoveJson>,
    choice: Option<String>,
}

#[derive(Serialize)]
struct BookMoveJson {
    uci: String,
    san: String,
    white: Option<u64>,
    draws: Option<u64>,
    black: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    weight: Option<u128>,
}

impl GameArgs {
    fn maker(&self, session: &Session) -> BookMaker {
        let mut maker = BookMaker::of_games(&self.files);
        maker.strict = self.strict;
        let filter = &mut maker.game_filter;
        filter.max_ply = self.max_ply;
        filter.since = self.since;
        filter.until = self.until;
        filter.castling = session.castling();
        if self.min_rating.is_some() || self.max_rating.is_some() {
            filter.rating =
                Some(self.min_rating.unwrap_or(0)..=self.max_rating.unwrap_or(u32::MAX));
        }
        maker
    }
}

impl FilterArgs {
    fn filter(&self) -> MoveFilter {
        let mut filter = MoveFilter::default();
        filter.min_games = self.min_games;
        filter.min_score = self.min_score;
        filter
    }
}

pub fn run(session: &Session, command: &BookCommand) -> Result<Outcome> {
    let options = &session.options;
    match command {
        BookCommand::Probe { book, pick, seed, filter } => {
            let pick = match pick {
                PickArg::Best => Pick::Best,
                PickArg::Popular => Pick::Popular,
                PickArg::Random => Pick::Random { seed: seed.unwrap_or_else(|| fastrand::u64(..)) },
            };
            probe(session, book, pick, &filter.filter())
        }
        BookCommand::Build { out, games, filter, color } => {
            let mut maker = games.maker(session);
            maker.move_filter = filter.filter();
            maker.move_filter.only = color.map(|side| match side {
                Side::White => Color::White,
                Side::Black => Color::Black,
            });
            print_summary(session, &maker, &maker.write(out, options)?)
        }
        BookCommand::Learn { book, games } => {
            let maker = games.maker(session);
            print_summary(session, &maker, &maker.add_to(book, options)?)
        }
        BookCommand::Merge { books, out, filter } => {
            let mut maker = BookMaker::default();
            maker.books = books.clone();
            maker.game_filter.castling = session.castling();
            maker.move_filter = filter.filter();
            print_summary(session, &maker, &maker.write(out, options)?)
        }
    }
}

fn print_summary(session: &Session, maker: &BookMaker, summary: &BookSummary) -> Result<Outcome> {
    let BookSummary { used, positions, .. } = *summary;
    let skipped: u64 = summary.skipped.values().sum();
    let skipped_by_reason =
        summary.skipped.iter().map(|(reason, &count)| (reason.name(), count)).collect();
    let json = BookJson { games: used + skipped, used, skipped, positions, skipped_by_reason };
    session.print(&json, || {
        let mut text = String::new();
        if !maker.games.is_empty() {
            let [games, used, skipped] = [json.games, used, skipped].map(grouped);
            text += &format!("{games} games read, {used} used, {skipped} skipped\n");
        }
        for &(reason, count) in &json.skipped_by_reason {
            text += &format!("  {}: {}\n", reason.replace('_', " "), grouped(count));
        }
        text + &format!("{} positions\n", grouped(positions))
    })?;
    if positions == 0 {
        session.warn(
            "no position is left for the book, so any older file of that name stays as it is",
        );
    }
    Ok(Outcome::done_if(positions > 0))
}

fn book_position(session: &Session) -> Result<BookPosition> {
    // This gives the FEN's warnings.
    session.position()?;
    let mut at = match session.fen() {
        Some(text) => BookPosition::from_fen(text, session.castling())?,
        None => Position::START.into(),
    };
    for mv in at.position().parse_line(session.moves())? {
        at = at.play(mv)?;
    }
    Ok(at)
}

fn probe(session: &Session, book: &Path, pick: Pick, filter: &MoveFilter) -> Result<Outcome> {
    if book::is_polyglot(book) && (filter.min_games > 1 || filter.min_score > 0.0) {
        return Err(bad_usage(
            "a Polyglot book has weights, not games or scores; set --min-games and --min-score when building it",
        ));
    }
    let at = book_position(session)?;
    let position = at.position();
    let castling = session.castling();
    let moves = book::probe(book, &at, castling, &session.options)?;
    let choice = pick.choose(&moves, position.turn(), filter);

    let mut json = ProbeJson { moves: Vec::new(), choice: choice.map(|mv| mv.uci(castling)) };
    let mut rows = Vec::new();
    let total_weight = moves.iter().map(|found| found.weight).sum();
    for found in &moves {
        let BookMove { mv, results, weight, .. } = *found;
        rows.push(row(position, found, total_weight)?);
        json.moves.push(BookMoveJson {
            uci: mv.uci(castling),
            san: position.san(mv)?,
            white: results.map(|it| it.white),
            draws: results.map(|it| it.draws),
            black: results.map(|it| it.black),
            score: results.map(|it| it.score(position.turn())),
            weight: results.is_none().then_some(weight),
        });
    }
    let table = if book::is_polyglot(book) {
        output::table(&["<move", "weight", "share"], rows.into_iter())
    } else {
        output::table(&["<move", "games", "wins", "draws", "losses", "score"], rows.into_iter())
    };
    let text = match choice {
        Some(mv) => format!("{table}Choice: {}\n", position.san(mv)?),
        None if moves.is_empty() => "Out of book\n".into(),
        None => format!("{table}No move has enough games or score\n"),
    };
    session.print(&json, || text)?;
    Ok(Outcome::done_if(choice.is_some()))
}

/// Wins, losses and score are those of the side to move.
fn row(position: &Position, found: &BookMove, total_weight: u128) -> Result<Vec<String>> {
    let turn = position.turn();
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    let mut row = vec![position.san(found.mv)?, grouped(found.weight)];
    match found.results {
        Some(results) => {
            row.extend([results.wins(turn), results.draws, results.wins(!turn)].map(grouped));
            row.push(percent(results.score(turn)));
        }
        None => row.push(percent(found.weight as f64 / total_weight.max(1) as f64)),
    }
    Ok(row)
}
