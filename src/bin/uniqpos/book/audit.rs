//! `uniqpos book audit`

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use serde::Serialize;
use uniqpos::book::{Audit, Exit, ExitVerdict};
use uniqpos::uci::Score;
use uniqpos::{Color, Position, Result};

use super::Side;
use crate::engine_args::EngineArgs;
use crate::listing::{Listing, Nothing};
use crate::output::Quoted;
use crate::session::{Session, bad_usage};
use crate::solve::verdict::in_uci;
use crate::{Outcome, args};

#[derive(Args)]
pub struct AuditArgs {
    /// The text book; judgements are kept under --dir, so it resumes
    #[arg(long, value_name = "FILE")]
    book: PathBuf,
    #[command(flatten)]
    engine: EngineArgs,
    /// The engine's time for each exit [default: 0.25, unless --depth is given]
    #[arg(long, value_name = "SECONDS", value_parser = args::seconds)]
    time: Option<Duration>,
    /// The engine's depth for each exit
    #[arg(long, value_name = "PLIES", value_parser = value_parser!(u32).range(1..))]
    depth: Option<u32>,
    /// A side stands badly if it is worse than this many centipawns
    #[arg(long, value_name = "CP", default_value = "100")]
    threshold: u32,
    /// Take this side's view [default: that of the side to move]
    #[arg(long, value_enum, alias = "colour", ignore_case = true)]
    color: Option<Side>,
    /// Leave out the exits with fewer games
    #[arg(long, value_name = "N", default_value = "0")]
    min_games: u64,
    /// Judge only the most played N
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Write a book without the lines that lead only into bad exits
    #[arg(long, value_name = "OUT")]
    prune: Option<PathBuf>,
    /// Write a book with the only move of each sharp exit; with the same OUT, it is pruned too
    #[arg(long, value_name = "OUT")]
    extend: Option<PathBuf>,
}

#[derive(Serialize)]
struct ExitJson {
    fen: Quoted<Position>,
    /// Where the line starts, unless that is the start position.
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<Quoted<Position>>,
    line: Vec<String>,
    games: u128,
    score_cp: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    mate: Option<i32>,
    best: Option<String>,
    verdict: &'static str,
}

#[derive(Default, Serialize)]
struct AuditJson {
    sound: u64,
    sharp: u64,
    bad: u64,
    removed: usize,
    added: usize,
}

pub fn run(session: &Session, args: &AuditArgs) -> Result<Outcome> {
    let engine =
        args.engine.setup(session).ok_or_else(|| bad_usage("name the engine with --engine"))?;
    let mut audit = Audit::new(&args.book, engine);
    audit.time = args.time;
    audit.depth = args.depth;
    audit.threshold = args.threshold;
    audit.color = args.color.map(Color::from);
    audit.min_games = args.min_games;
    audit.limit = args.limit;
    audit.prune = args.prune.clone();
    audit.extend = args.extend.clone();

    let mut listing =
        Listing::begin(session, &Nothing {}, "exits", "verdict    games   score  best     line\n")?;
    let mut counts = AuditJson::default();
    let summary = audit.run(&session.common.dir, &session.options, |exit| {
        let (verdict, count) = match exit.verdict {
            ExitVerdict::Bad => ("bad", &mut counts.bad),
            ExitVerdict::Sharp => ("sharp", &mut counts.sharp),
            _ => ("sound", &mut counts.sound),
        };
        *count += 1;
        list_exit(session, &mut listing, &exit, verdict)
    })?;
    counts.removed = summary.removed;
    counts.added = summary.added;
    let mut text = format!("{} sound, {} sharp, {} bad\n", counts.sound, counts.sharp, counts.bad);
    if let Some(out) = &args.prune {
        text += &format!("{}: {} positions pruned\n", out.display(), counts.removed);
    }
    if let Some(out) = &args.extend {
        text += &format!("{}: {} moves added\n", out.display(), counts.added);
    }
    listing.end(&counts, &text)?;
    Ok(Outcome::Done)
}

fn list_exit(
    session: &Session,
    listing: &mut Listing,
    exit: &Exit,
    verdict: &'static str,
) -> Result<()> {
    let castling = session.castling();
    let from = Some(exit.start).filter(|&start| start != Position::START);
    let json = ExitJson {
        fen: Quoted(exit.position),
        from: from.map(Quoted),
        line: in_uci(&exit.line, castling),
        games: exit.games,
        score_cp: exit.score.centipawns(),
        mate: if let Score::Mate(moves) = exit.score { Some(moves) } else { None },
        best: exit.best.map(|mv| mv.uci(castling)),
        verdict,
    };
    let best = exit.best.map_or(Ok("-".into()), |mv| exit.position.san(mv))?;
    let line = from.map(|start| format!("{start}: ")).unwrap_or_default()
        + &exit.start.san_line(&exit.line)?;
    listing.push(&json, || {
        format!("{verdict:<7} {:>8} {:>7}  {best:<8} {line}\n", exit.games, exit.score)
    })?;
    listing.show()
}
