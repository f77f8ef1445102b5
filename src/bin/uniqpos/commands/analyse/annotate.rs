//! `uniqpos analyse --annotate`

use std::path::Path;
use std::time::Duration;

use uniqpos::Result;
use uniqpos::analysis::{Annotated, Annotation};
use uniqpos::uci::EngineSetup;

use crate::outcome::Outcome;
use crate::session::Session;

const USUAL_TIME: Duration = Duration::from_secs(20);

pub fn run(
    session: &Session,
    engine: EngineSetup,
    games: &Path,
    out: &Path,
    time: Option<Duration>,
) -> Result<Outcome> {
    let annotation = Annotation::new(games, engine, time.unwrap_or(USUAL_TIME));
    let done = annotation.write(out, &session.options)?;
    let Annotated { games, bad_games, blunders, mistakes, inaccuracies, .. } = done;
    session.print(&done, || {
        let marks =
            format!("blunders: {blunders}; mistakes: {mistakes}; inaccuracies: {inaccuracies}");
        let players: String = done.players.iter().map(|player| format!("  {player}\n")).collect();
        format!("Wrote {}. Games: {games}; {marks}\n{players}", out.display())
    })?;
    Ok(if bad_games > 0 { Outcome::BadInput } else { Outcome::Done })
}
