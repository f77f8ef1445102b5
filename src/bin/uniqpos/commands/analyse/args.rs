//! The flags of `uniqpos analyse`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};

use crate::flags::{self, EngineArgs};

#[derive(Args)]
#[command(
    after_help = "Without --engine it analyses forced mates only. On a terminal it is interactive, unless --json is
given, or --time with an engine, or --line without one.
Examples:
  uniqpos analyse --engine stockfish --pgn game.pgn --at 20
  uniqpos analyse --engine stockfish --moves \"e4 e5 Nf3 Nf6 Nxe5 d6 Nf3 Nxe4 Qe2\" --line \"d5 d3\" --time 2
  uniqpos analyse --engine stockfish --pgn games.pgn --annotate notes.pgn --time 30
  uniqpos analyse --mate 2 --line \"Ra6 bxa6\" --fen \"kbK5/pp6/1P6/8/8/8/8/R7 w - -\""
)]
pub struct AnalyseArgs {
    #[command(flatten)]
    pub engine: EngineArgs,
    /// Send the scout to the end of these moves, and back toward the anchor
    #[arg(long, value_name = "MOVES")]
    pub line: Option<String>,
    /// Load a game from this file
    #[arg(long, value_name = "FILE")]
    pub pgn: Option<PathBuf>,
    /// Which game of the file, from 1
    #[arg(long, value_name = "N", requires = "pgn", default_value = "1", value_parser = value_parser!(u64).range(1..))]
    pub game: u64,
    /// Put the anchor after this many half-moves of the game [default: 0]
    #[arg(long, value_name = "PLY", requires = "pgn")]
    pub at: Option<usize>,
    /// Put the cursor after this many half-moves of the game [default: at the anchor]
    #[arg(long, value_name = "PLY", requires_all = ["pgn", "engine"], conflicts_with = "line")]
    pub cursor: Option<usize>,
    /// Where the game is saved with its evaluations [default: a new file analysis.pgn, on request]
    #[arg(long, value_name = "FILE", requires = "engine")]
    pub save: Option<PathBuf>,
    /// Annotate every game of --pgn, each for --time, and write them all here
    #[arg(long, value_name = "OUT", requires_all = ["engine", "pgn"], conflicts_with_all = ["game", "at", "cursor", "line", "save", "interactive", "lines", "lock", "slice"])]
    pub annotate: Option<PathBuf>,
    /// Show this many best lines in each pane
    #[arg(long, value_name = "N", requires = "engine", default_value = "1", value_parser = value_parser!(u8).range(1..))]
    pub lines: u8,
    /// Have the anchor look at this move alone
    #[arg(long, value_name = "MOVE", requires = "engine")]
    pub lock: Option<String>,
    /// The first slice of time; later ones grow [default: 0.05]
    #[arg(long, value_name = "SECONDS", requires = "engine", value_parser = flags::seconds)]
    pub slice: Option<Duration>,
    /// Find every key within N moves [default: deepen until a mate is found]
    #[arg(long, value_name = "N", conflicts_with = "engine", value_parser = flags::moves())]
    pub mate: Option<u8>,
    /// Stop after this long, with what is known by then
    #[arg(long, value_name = "SECONDS", value_parser = flags::seconds)]
    pub time: Option<Duration>,
    /// Take commands from the standard input, whatever it is
    #[arg(long, short)]
    pub interactive: bool,
}
