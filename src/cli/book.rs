//! `uniqpos book`

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use serde_json::{Map, Value, json};

use super::session::Session;
use super::{Outcome, args, output};
use crate::book::make::Recipe;
use crate::formats::pgn::{GameFilter, parse_date};
use crate::book::probe::{self, BookMove, Pick};
use crate::book::{MoveFilter, polyglot, text};
use crate::chess::{Color, Position, fen};
use crate::error::{Error, Result};
use crate::runtime::units::grouped;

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
        pick: Pick,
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

#[derive(Args)]
pub struct GameArgs {
    /// PGN files, plain or zstd; `-` is the standard input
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
    #[arg(long, value_name = "DATE", value_parser = date)]
    since: Option<RangeInclusive<u32>>,
    /// Played on or before this date
    #[arg(long, value_name = "DATE", value_parser = date)]
    until: Option<RangeInclusive<u32>>,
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

fn date(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    parse_date(text).ok_or("expected a date such as 2024, 2024-05 or 2024-05-17")
}

impl GameArgs {
    fn criteria(&self, session: &Session) -> GameFilter {
        let range = |low: Option<u32>, high: Option<u32>| {
            low.or(high).map(|_| low.unwrap_or(0)..=high.unwrap_or(u32::MAX))
        };
        GameFilter {
            max_ply: self.max_ply,
            rating: range(self.min_rating, self.max_rating),
            date: range(
                self.since.as_ref().map(|days| *days.start()),
                self.until.as_ref().map(|days| *days.end()),
            ),
            castling: session.castling(),
        }
    }
}

impl FilterArgs {
    fn filter(&self) -> MoveFilter {
        MoveFilter { min_games: self.min_games, min_score: self.min_score, only: None }
    }
}

pub fn run(session: &Session, command: &BookCommand) -> Result<Outcome> {
    let recipe = match command {
        BookCommand::Probe { book, pick, seed, filter } => {
            return run_probe(session, book, *pick, *seed, &filter.filter());
        }
        BookCommand::Build { out, games, filter, color } => {
            let filter = MoveFilter {
                only: color.map(|side| Color::BOTH[side as usize]),
                ..filter.filter()
            };
            Recipe {
                games: &games.files,
                books: &[],
                out,
                criteria: games.criteria(session),
                filter,
                strict: games.strict,
            }
        }
        BookCommand::Learn { book, games } => {
            let criteria = GameFilter {
                max_ply: games.max_ply.or(text::max_ply_of(book)?),
                ..games.criteria(session)
            };
            let books = std::slice::from_ref(book);
            Recipe {
                games: &games.files,
                books,
                out: book,
                criteria,
                filter: MoveFilter::default(),
                strict: games.strict,
            }
        }
        BookCommand::Merge { books, out, filter } => {
            let criteria = GameFilter { castling: session.castling(), ..GameFilter::default() };
            Recipe {
                games: &[],
                books,
                out,
                criteria,
                filter: filter.filter(),
                strict: false,
            }
        }
    };
    let made = recipe.make(&session.context, &session.disk)?;
    let skipped: u64 = made.skipped.values().sum();
    let reasons: Map<_, _> =
        made.skipped.iter().map(|(reason, &count)| (reason.name().into(), count.into())).collect();
    let json = json!({"games": made.used + skipped, "used": made.used, "skipped": skipped, "positions": made.positions, "skipped_by_reason": reasons});
    session.print(json, || {
        let [games, used, skipped, positions] =
            [made.used + skipped, made.used, skipped, made.positions].map(grouped);
        let mut text = if recipe.games.is_empty() {
            String::new()
        } else {
            format!("{games} games read, {used} used, {skipped} skipped\n")
        };
        text.extend(made.skipped.iter().map(|(reason, &count)| {
            format!("  {}: {}\n", reason.name().replace('_', " "), grouped(count))
        }));
        text + &format!("{positions} positions\n")
    })?;
    if made.positions == 0 {
        session.warn(
            "no position is left for the book, so any older file of that name stays as it is",
        );
    }
    Ok(Outcome::done_if(made.positions > 0))
}

fn run_probe(
    session: &Session,
    book: &std::path::Path,
    pick: Pick,
    seed: Option<u64>,
    filter: &MoveFilter,
) -> Result<Outcome> {
    if probe::is_polyglot(book) && (filter.min_games > 1 || filter.min_score > 0.0) {
        return Err(Error::input(
            "a Polyglot book has weights, not games or scores; set --min-games and --min-score when building it",
        ));
    }
    let (position, castling) = (session.position()?, session.castling());
    let moves = probe::moves(&session.context, book, &position, passed_pawn(session)?, castling)?;
    let choice = probe::choose(
        &position,
        &moves,
        pick,
        filter,
        seed.unwrap_or_else(|| fastrand::u64(..)),
    );
    let entry = |&BookMove { mv, results, weight }: &BookMove| {
        let (uci, san) = (position.uci(mv, castling), position.raw_san(mv));
        match results {
            Some(it) => {
                json!({"uci": uci, "san": san, "white": it.white, "draws": it.draws, "black": it.black, "score": it.score(position.turn)})
            }
            None => {
                json!({"uci": uci, "san": san, "white": null, "draws": null, "black": null, "weight": weight as u64})
            }
        }
    };
    let json = json!({"moves": moves.iter().map(entry).collect::<Value>(), "choice": choice.map(|mv| position.uci(mv, castling))});
    session.print(json, || {
        let verdict = match choice {
            Some(mv) => format!("Choice: {}\n", position.raw_san(mv)),
            None if moves.is_empty() => return "Out of book\n".into(),
            None => "No move has enough games or score\n".into(),
        };
        table(&position, &moves) + &verdict
    })?;
    Ok(Outcome::done_if(choice.is_some()))
}

/// The pawn whose double step led to the position, which a Polyglot key may count.
fn passed_pawn(session: &Session) -> Result<u64> {
    let parsed =
        session.common.fen.as_deref().and_then(|text| fen::parse(text, session.castling()).ok());
    let (start, passed) =
        parsed.map_or((Position::START, 0), |parsed| (parsed.position, parsed.passed));
    let last = start.parse_raw_line(session.common.moves.as_deref().unwrap_or_default())?.pop();
    Ok(last.map_or(passed, polyglot::passed_pawn))
}

/// Wins, losses and score are those of the side to move.
fn table(position: &Position, moves: &[BookMove]) -> String {
    let (turn, total) =
        (position.turn, moves.iter().map(|found| found.weight).sum::<u128>().max(1));
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    let rows = moves.iter().map(|found| {
        let mut row = vec![position.raw_san(found.mv), grouped(found.weight)];
        match found.results {
            Some(it) => row.extend(
                [it.wins(turn), it.draws, it.wins(!turn)]
                    .map(grouped)
                    .into_iter()
                    .chain([percent(it.score(turn))]),
            ),
            None => row.push(percent(found.weight as f64 / total as f64)),
        }
        row
    });
    match moves.iter().all(|found| found.results.is_some()) {
        true => output::table(&["<move", "games", "wins", "draws", "losses", "score"], rows),
        false => output::table(&["<move", "weight", "share"], rows),
    }
}
