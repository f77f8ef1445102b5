//! `uniqpos book`

mod args;
mod audit;
pub mod probe;

use std::path::PathBuf;

use clap::Subcommand;
use serde_json::{Value, json};
use uniqpos::book::{BookMaker, BookSummary, Conversion};
use uniqpos::units::grouped;
use uniqpos::{Color, Result};

use self::args::{FilterArgs, GameArgs, Side};
use self::audit::AuditArgs;
use self::probe::PickArgs;
use crate::outcome::Outcome;
use crate::session::Session;

#[derive(Subcommand)]
#[command(
    defer = true,
    after_help = "Examples:
  uniqpos book build games.pgn.zst --max-ply 20 --min-games 3 --out book.txt
  uniqpos book build games.pgn --max-ply 30 --out book.bin
  uniqpos book probe --book book.txt --moves \"e4 c5\" --min-games 10
  uniqpos book learn --book book.txt new.pgn
  uniqpos book audit --book book.txt --engine stockfish --extend better.txt
  uniqpos book convert better.txt --out book.bin
  uniqpos book convert book.bin --max-ply 8 --out openings.pgn"
)]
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
        #[arg(long, value_enum, ignore_case = true)]
        color: Option<Side>,
    },
    /// Show a position's book moves, and choose one
    Probe {
        /// A text or Polyglot book
        #[arg(long, value_name = "FILE")]
        book: PathBuf,
        #[command(flatten)]
        pick: PickArgs,
    },
    /// Add the results of new games to a book, or start one
    Learn {
        /// The book, which is replaced in one step
        #[arg(long, value_name = "FILE")]
        book: PathBuf,
        #[command(flatten)]
        games: GameArgs,
    },
    /// Write a book as text, as Polyglot, or as openings for a match
    Convert {
        /// A text or Polyglot book
        book: PathBuf,
        /// What to write: a text book, or by its name a .bin, a .pgn or an .epd
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        #[command(flatten)]
        filter: FilterArgs,
        /// Keep only this side's moves
        #[arg(long, value_enum, ignore_case = true)]
        color: Option<Side>,
        /// Keep only the moves up to this ply
        #[arg(long, value_name = "N")]
        max_ply: Option<u32>,
    },
    /// Have an engine judge a book's moves, and the positions in which it ends
    Audit(AuditArgs),
    /// Join books, adding up their counts or weights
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

pub fn run(session: &Session, command: &BookCommand) -> Result<Outcome> {
    let options = &session.options;
    match command {
        BookCommand::Probe { book, pick } => probe::run(session, book, pick),
        BookCommand::Audit(args) => audit::run(session, args),
        BookCommand::Convert { book, out, filter, color, max_ply } => {
            let mut conversion = Conversion::new(book);
            conversion.castling = session.castling();
            conversion.move_filter = filter.filter();
            conversion.move_filter.only = color.map(Color::from);
            conversion.max_ply = *max_ply;
            let written = conversion.write(out, options)?;
            let [positions, moves] = [written.positions, written.moves];
            session.print(&json!({"positions": positions, "moves": moves}), || {
                format!("{} positions, {} moves\n", grouped(positions), grouped(moves))
            })?;
            Ok(outcome_for(session, positions))
        }
        BookCommand::Build { out, games, filter, color } => {
            let mut maker = games.maker(session);
            maker.move_filter = filter.filter();
            maker.move_filter.only = color.map(Color::from);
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
    let reasons = summary.skipped.iter().map(|(reason, &count)| (reason.name(), count));
    let json = json!({
        "games": used + skipped,
        "used": used,
        "skipped": skipped,
        "positions": positions,
        "skipped_by_reason": Value::from_iter(reasons.clone()),
    });
    session.print(&json, || {
        let mut text = String::new();
        if !maker.games.is_empty() {
            let [games, used, skipped] = [used + skipped, used, skipped].map(grouped);
            text += &format!("{games} games read, {used} used, {skipped} skipped\n");
        }
        for (reason, count) in reasons {
            text += &format!("  {}: {}\n", reason.replace('_', " "), grouped(count));
        }
        text + &format!("{} positions\n", grouped(positions))
    })?;
    Ok(outcome_for(session, positions))
}

fn outcome_for(session: &Session, positions: u64) -> Outcome {
    if positions == 0 {
        session.warn(
            "no position is left for the book, so any older file of that name stays as it is",
        );
    }
    Outcome::done_if(positions > 0)
}
