//! `uniqpos uci`

use std::path::PathBuf;

use clap::Args;
use uniqpos::Result;
use uniqpos::book::BookPlayer;

use crate::commands::book::probe::PickArgs;
use crate::flags::EngineArgs;
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};

#[derive(Args)]
#[command(after_help = "Example:
  uniqpos uci --book book.txt --engine stockfish --pick random --learn")]
pub struct UciArgs {
    /// Play from this book while it has a move, and pass all else to --engine
    #[arg(long, value_name = "FILE", requires = "engine")]
    pub book: Option<PathBuf>,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    pick: PickArgs,
    /// Add the games that end in mate, stalemate or bare material to the text book
    #[arg(long, requires = "book")]
    learn: bool,
}

pub fn run(session: &Session, args: &UciArgs) -> Result<Outcome> {
    session.monitor.silence();
    let input = std::io::stdin();
    let output = std::io::stdout();
    match (&args.book, args.engine.setup(session.castling())) {
        (Some(book), Some(engine)) => {
            let mut player = BookPlayer::new(book, engine);
            player.pick = args.pick.pick();
            player.move_filter = args.pick.filter_for(book)?;
            player.learn = args.learn;
            player.serve(input, output, &session.options)?;
        }
        (None, Some(_)) => return Err(bad_usage("--engine takes over from a --book; name one")),
        _ if args.pick.has_filter() => {
            return Err(bad_usage("--min-games and --min-score are for a --book; name one"));
        }
        _ => uniqpos::uci::serve(
            input,
            output,
            &session.position()?,
            session.castling(),
            &session.options,
        )?,
    }
    Ok(Outcome::Done)
}
