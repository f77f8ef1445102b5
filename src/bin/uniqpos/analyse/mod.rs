//! `uniqpos analyse`

mod engine;
mod mates;
mod panes;
mod screen;

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use clap::{Args, value_parser};
use uniqpos::{Result, Scoresheet};

use crate::engine_args::EngineArgs;
use crate::session::{Session, bad_usage};
use crate::{Outcome, args};

const MAX_COMMAND_BYTES: u64 = 1 << 16;

#[derive(Args)]
#[command(
    after_help = "Without --engine it analyses forced mates only. On a terminal it is interactive, unless --json is
given, or --time with an engine, or --line without one.
Examples:
  uniqpos analyse --engine stockfish --pgn game.pgn --at 20
  uniqpos analyse --engine stockfish --moves \"e4 e5 Nf3 Nf6 Nxe5 d6 Nf3 Nxe4 Qe2\" --line \"d5 d3\" --time 2
  uniqpos analyse --mate 2 --line \"Ra6 bxa6\" --fen \"kbK5/pp6/1P6/8/8/8/8/R7 w - -\""
)]
pub struct AnalyseArgs {
    #[command(flatten)]
    engine: EngineArgs,
    /// Send the scout to the end of these moves, and back toward the anchor
    #[arg(long, value_name = "MOVES")]
    line: Option<String>,
    /// Load a game from this file
    #[arg(long, value_name = "FILE")]
    pgn: Option<PathBuf>,
    /// Which game of the file, from 1
    #[arg(long, value_name = "N", requires = "pgn", default_value = "1", value_parser = value_parser!(u64).range(1..))]
    game: u64,
    /// Put the anchor after this many half-moves of the game [default: 0]
    #[arg(long, value_name = "PLY", requires = "pgn")]
    at: Option<usize>,
    /// Put the cursor after this many half-moves of the game [default: at the anchor]
    #[arg(long, value_name = "PLY", requires_all = ["pgn", "engine"], conflicts_with = "line")]
    cursor: Option<usize>,
    /// Where the game is saved with its evaluations [default: a new file analysis.pgn, on request]
    #[arg(long, value_name = "FILE", requires = "engine")]
    save: Option<PathBuf>,
    /// The first slice of time; later ones grow [default: 0.05]
    #[arg(long, value_name = "SECONDS", requires = "engine", value_parser = args::seconds)]
    slice: Option<Duration>,
    /// Find every key within N moves [default: deepen until a mate is found]
    #[arg(long, value_name = "N", conflicts_with = "engine", value_parser = args::moves())]
    mate: Option<u8>,
    /// Stop after this long, with what is known by then
    #[arg(long, value_name = "SECONDS", value_parser = args::seconds)]
    time: Option<Duration>,
    /// Take commands from the standard input, whatever it is
    #[arg(long, short)]
    interactive: bool,
}

pub fn run(session: &Session, args: &AnalyseArgs) -> Result<Outcome> {
    let (game, anchor) = match &args.pgn {
        Some(_) if session.names_position() => {
            return Err(bad_usage("--pgn cannot be used with --fen or --moves"));
        }
        Some(file) => (
            Scoresheet::from_pgn(file, args.game, session.castling(), &session.options)?,
            args.at.unwrap_or(0),
        ),
        None => session.game().map(|game| (game.clone(), game.plies()))?,
    };
    if !(anchor..=game.plies()).contains(&args.cursor.unwrap_or(anchor)) {
        let plies = game.plies();
        return Err(bad_usage(format!(
            "the game has {plies} half-moves; --at and then --cursor lie within them"
        )));
    }
    match args.engine.setup(session) {
        Some(setup) => engine::run(session, args, setup, (game, anchor)),
        None => mates::run(session, args, game.position(anchor)),
    }
}

fn read_commands() -> Receiver<String> {
    let (sender, receiver) = mpsc::sync_channel(16);
    std::thread::spawn(move || {
        let mut input = BufReader::new(encoding_rs_io::DecodeReaderBytes::new(std::io::stdin()));
        loop {
            let mut line = Vec::new();
            let read = input.by_ref().take(MAX_COMMAND_BYTES).read_until(b'\n', &mut line);
            let command = String::from_utf8_lossy(&line).trim().to_owned();
            if !read.is_ok_and(|len| len > 0) || sender.send(command).is_err() {
                return;
            }
        }
    });
    receiver
}
