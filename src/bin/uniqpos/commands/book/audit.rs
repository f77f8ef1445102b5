//! `uniqpos book audit`

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use serde::Serialize;
use serde_json::json;
use uniqpos::book::{Audit, BadMove, Exit, ExitVerdict, Finding, Standing};
use uniqpos::uci::Score;
use uniqpos::{Color, Move, Position, Result};

use super::args::Side;
use crate::flags::{self, EngineArgs};
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};
use crate::ui::listing::Listing;
use crate::ui::output::{Quoted, joined, number, present};
use crate::ui::verdict::in_uci;

#[derive(Args)]
pub struct AuditArgs {
    /// A text or Polyglot book; judgements are kept under --dir, so it resumes
    #[arg(long, value_name = "FILE")]
    book: PathBuf,
    #[command(flatten)]
    engine: EngineArgs,
    /// The engine's time for each position [default: 0.25, unless --depth is given]
    #[arg(long, value_name = "SECONDS", value_parser = flags::seconds)]
    time: Option<Duration>,
    /// The engine's depth for each position
    #[arg(long, value_name = "PLIES", value_parser = value_parser!(u32).range(1..))]
    depth: Option<u32>,
    /// A move may lose this many centipawns, and a side stand worse by them
    #[arg(long, value_name = "CP", default_value = "100")]
    threshold: u32,
    /// The side whose book it is [default: each move is judged for the side that plays it]
    #[arg(long, value_enum, ignore_case = true)]
    color: Option<Side>,
    /// Leave out the exits and moves with fewer games
    #[arg(long, value_name = "N", default_value = "0")]
    min_games: u64,
    /// Judge only the most played N exits, and N moves
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Write a book without the bad moves and exits
    #[arg(long, value_name = "OUT")]
    prune: Option<PathBuf>,
    /// Write a book with the only move of each sharp exit; with the same OUT, it is pruned too
    #[arg(long, value_name = "OUT")]
    extend: Option<PathBuf>,
}

#[derive(Default, Serialize)]
struct Verdicts {
    sound: u64,
    sharp: u64,
    bad: u64,
    moves_judged: u64,
    bad_moves: u64,
    removed: usize,
    added: usize,
    passed: usize,
}

pub fn run(session: &Session, args: &AuditArgs) -> Result<Outcome> {
    let engine = args
        .engine
        .setup(session.castling())
        .ok_or_else(|| bad_usage("name the engine with --engine"))?;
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
        Listing::begin(session, &json!({}), "exits", "verdict    games   score  best     line\n")?;
    let mut counts = Verdicts::default();
    let summary = audit.run(&session.common.dir, &session.options, |finding| match finding {
        Finding::Exit(exit) => {
            let (verdict, count) = match exit.verdict {
                ExitVerdict::Bad => ("bad", &mut counts.bad),
                ExitVerdict::Sharp => ("sharp", &mut counts.sharp),
                _ => ("sound", &mut counts.sound),
            };
            *count += 1;
            list_exit(session, &mut listing, &exit, verdict)
        }
        Finding::BadMove(bad) => {
            if counts.bad_moves == 0 {
                listing.next_list("moves", "\nbad move   games    loss  best     line\n");
            }
            counts.bad_moves += 1;
            list_move(session, &mut listing, &bad)
        }
    })?;
    if counts.bad_moves == 0 {
        listing.next_list("moves", "");
    }
    counts.moves_judged = summary.moves;
    counts.removed = summary.removed;
    counts.added = summary.added;
    counts.passed = summary.passed;
    let Verdicts { sound, sharp, bad, moves_judged, bad_moves, passed, .. } = counts;
    let mut text = format!("{sound} sound, {sharp} sharp, {bad} bad\n");
    text += &format!("{moves_judged} moves judged, {bad_moves} of them bad\n");
    if passed > 0 {
        text += &format!("{passed} moves that only transpose may now be played\n");
    }
    if let Some(out) = &args.prune {
        text += &format!("{}: {} positions pruned\n", out.display(), counts.removed);
    }
    if let Some(out) = &args.extend {
        text += &format!("{}: {} moves added\n", out.display(), counts.added);
    }
    listing.end(&counts, &text)?;
    let has_judged = sound + sharp + bad + moves_judged > 0;
    if !has_judged {
        session.say("error: nothing was judged; check the book, --min-games and --limit");
    }
    Ok(Outcome::done_if(has_judged))
}

/// A line in SAN, after its first position unless that is the usual one.
fn spell(start: Position, line: &[Move]) -> Result<String> {
    let from = if start == Position::START { String::new() } else { format!("{start}: ") };
    Ok(from + &start.san_line(line)?)
}

fn list_move(session: &Session, listing: &mut Listing, bad: &BadMove) -> Result<()> {
    let castling = session.castling();
    let transposes = bad.standing != Standing::Played;
    let json = json!({
        "fen": Quoted(bad.position),
        "move": bad.mv.uci(castling),
        "games": number(bad.games),
        "loss_cp": bad.loss,
        "verdict": "bad",
        "best": bad.best.uci(castling),
        "line": in_uci(&bad.line, castling),
        "transposes": transposes,
    });
    let mv = bad.position.san(bad.mv)?;
    let best = bad.position.san(bad.best)?;
    let loss = f64::from(bad.loss) / 100.0;
    let line = spell(bad.start, &[&bad.line[..], &[bad.mv]].concat())?;
    let remark = if transposes { " (only transposes)" } else { "" };
    listing.push(&json, || {
        format!("{mv:<7} {:>8} {loss:>7.2}  {best:<8} {line}{remark}\n", bad.games)
    })?;
    listing.show()
}

fn list_exit(
    session: &Session,
    listing: &mut Listing,
    exit: &Exit,
    verdict: &'static str,
) -> Result<()> {
    let castling = session.castling();
    let from = Some(exit.start).filter(|&start| start != Position::START);
    let mate = if let Score::Mate(moves) = exit.score { Some(moves) } else { None };
    let always = json!({
        "fen": Quoted(exit.position),
        "line": in_uci(&exit.line, castling),
        "games": number(exit.games),
        "score_cp": exit.score.centipawns(),
        "best": exit.best.map(|mv| mv.uci(castling)),
        "verdict": verdict,
    });
    let json = joined([always, present(json!({"from": from.map(Quoted), "mate": mate}))]);
    let best = exit.best.map_or(Ok("-".into()), |mv| exit.position.san(mv))?;
    let line = spell(exit.start, &exit.line)?;
    listing.push(&json, || {
        format!("{verdict:<7} {:>8} {:>7}  {best:<8} {line}\n", exit.games, exit.score)
    })?;
    listing.show()
}
