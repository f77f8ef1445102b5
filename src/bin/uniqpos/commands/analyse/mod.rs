//! `uniqpos analyse`

mod annotate;
mod args;
mod console;
mod engine;
mod mates;
mod panes;
mod screen;
mod steered;
mod steering;

use uniqpos::{Result, Scoresheet};

pub use self::args::AnalyseArgs;
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};

pub fn run(session: &Session, args: &AnalyseArgs) -> Result<Outcome> {
    let engine = args.engine.setup(session.castling());
    if let (Some(engine), Some(games), Some(out)) = (engine.clone(), &args.pgn, &args.annotate) {
        return annotate::run(session, engine, games, out, args.time);
    }
    let (game, anchor) = match &args.pgn {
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
    match engine {
        Some(setup) => engine::run(session, args, setup, game, anchor),
        None => mates::run(session, args, game.position(anchor)),
    }
}
