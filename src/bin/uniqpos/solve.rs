//! `uniqpos solve`

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{ArgGroup, Args};
use serde::Serialize;
use uniqpos::solve::{
    Collection, Grade, GradedProblem, Helpmates, MAX_MATE_LENGTH, MateSearch, Try,
};
use uniqpos::units::{duration, grouped};
use uniqpos::{Position, Result};

use crate::listing::{Listing, Nothing};
use crate::output::Quoted;
use crate::session::Session;
use crate::verdict::{MateResult, Verdict};
use crate::{Outcome, args};

#[derive(Args)]
#[command(group(ArgGroup::new("task").required(true).multiple(true).args(["mate", "helpmate", "epd"])))]
#[command(after_help = "Examples:
  uniqpos solve --mate 2 --tries --fen \"kbK5/pp6/1P6/8/8/8/8/R7 w - -\"
  uniqpos solve --epd problems.epd --time 10
  uniqpos solve --helpmate 2")]
pub struct SolveArgs {
    /// Find every first move that forces mate within N moves
    #[arg(long, value_name = "N", value_parser = args::moves())]
    mate: Option<u8>,
    /// List every line of exactly N moves that ends in mate; 2.5 is 5 plies
    #[arg(long, value_name = "N", value_parser = half_moves, conflicts_with_all = ["mate", "epd", "tries", "pgn", "tree"])]
    helpmate: Option<u32>,
    /// Solve a collection and check its `bm #N` or `dm N`; answers are kept under --dir, so it resumes
    #[arg(long, value_name = "FILE", conflicts_with_all = ["tries", "pgn", "tree"])]
    epd: Option<PathBuf>,
    /// Give up on a problem after this long, with what is proved by then
    #[arg(long, value_name = "SECONDS", value_parser = args::seconds)]
    time: Option<Duration>,
    /// Also list the moves that fail to exactly one defence
    #[arg(long)]
    tries: bool,
    /// Show the solution to this many plies
    #[arg(long, value_name = "PLIES", default_value = "3")]
    tree: u32,
    /// Write the solution tree as PGN with variations
    #[arg(long, value_name = "FILE")]
    pgn: Option<PathBuf>,
    /// List only this many helpmate solutions [default: all]
    #[arg(long, value_name = "MAX", requires = "helpmate")]
    lines: Option<u64>,
}

fn half_moves(text: &str) -> Result<u32, String> {
    let plies = text.parse::<f64>().map(|moves| 2.0 * moves).ok();
    let plies = plies.filter(|plies| {
        plies.fract() == 0.0 && (1.0..=2.0 * f64::from(MAX_MATE_LENGTH)).contains(plies)
    });
    plies
        .map(|plies| plies as u32)
        .ok_or_else(|| format!("expected whole or half moves from 0.5 to {MAX_MATE_LENGTH}"))
}

#[derive(Serialize)]
struct MateJson<'a> {
    #[serde(flatten)]
    verdict: &'a Verdict,
    nodes: Quoted<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    main_line: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tries: Option<Vec<TryJson>>,
}

#[derive(Serialize)]
struct TryJson {
    r#move: String,
    defence: String,
}

#[derive(Serialize)]
struct ProblemJson<'a> {
    #[serde(flatten)]
    verdict: &'a Verdict,
    line: u64,
    fen: Quoted<Position>,
    expected: Option<i32>,
    ok: bool,
    seconds: f64,
    cached: bool,
}

#[derive(Default, Serialize)]
struct CollectionJson {
    solved: u64,
    failed: u64,
    unknown: u64,
    bad_lines: u64,
}

#[derive(Serialize)]
struct HelpmateJson {
    result: MateResult,
    moves: Option<Length>,
    keys: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    solutions: Option<Quoted<u128>>,
}

/// A helpmate's moves.
#[derive(Serialize)]
#[serde(untagged)]
enum Length {
    Whole(u32),
    WithHalf(f64),
}

impl Length {
    fn of_plies(plies: u32) -> Length {
        if plies.is_multiple_of(2) {
            Length::Whole(plies / 2)
        } else {
            Length::WithHalf(f64::from(plies) / 2.0)
        }
    }
}

pub fn run(session: &Session, args: &SolveArgs) -> Result<Outcome> {
    match (&args.epd, args.helpmate) {
        (Some(file), _) => {
            run_collection(session, &collection(session, file, args.mate, args.time))
        }
        (None, Some(plies)) => helpmate(session, args, plies),
        (None, None) => direct(session, args),
    }
}

fn direct(session: &Session, args: &SolveArgs) -> Result<Outcome> {
    let root = session.position()?;
    let castling = session.castling();
    let mut search = MateSearch::within(args.mate.unwrap_or(1));
    search.time = args.time;
    search.tries = args.tries;
    search.tree_plies = args.tree;
    search.pgn = args.pgn.clone();
    let mate = search.run(&root, &session.options)?;

    let verdict = Verdict::new(&root, castling, &mate.proof)?;
    let mut text = format!("{}\n", verdict.text);
    let mut json =
        MateJson { verdict: &verdict, nodes: Quoted(mate.nodes), main_line: None, tries: None };
    if let Some(tree) = &mate.tree {
        json.main_line = Some(tree.main_line().iter().map(|mv| mv.uci(castling)).collect());
        text += &tree.outline();
    } else if mate.proof.is_complete {
        session.warn("the time ran out before the tries and the tree were done");
    }
    if let Some(tries) = &mate.tries {
        let to_json =
            |it: &Try| TryJson { r#move: it.mv.uci(castling), defence: it.defence.uci(castling) };
        json.tries = Some(tries.iter().map(to_json).collect());
        text += if tries.is_empty() { "No tries\n" } else { "Tries:\n" };
        for &Try { mv, defence, .. } in tries {
            text += &format!("  {}? {}!\n", root.san(mv)?, root.play(mv)?.san(defence)?);
        }
    }
    session.print(&json, || text)?;
    Ok(verdict.outcome())
}

pub fn collection(
    session: &Session,
    file: &Path,
    moves: Option<u8>,
    time: Option<Duration>,
) -> Collection {
    let mut collection = Collection::new(file);
    collection.castling = session.castling();
    collection.moves = moves;
    collection.time = time;
    collection
}

pub fn run_collection(session: &Session, collection: &Collection) -> Result<Outcome> {
    let mut listing = Listing::begin(session, &Nothing {}, "problems", "")?;
    let mut counts = CollectionJson::default();
    collection.solve(&session.common.dir, &session.options, |graded| match graded {
        Ok(problem) => {
            match problem.grade {
                Grade::Solved => counts.solved += 1,
                Grade::Unknown => counts.unknown += 1,
                _ => counts.failed += 1,
            }
            list_problem(session, &mut listing, &problem)
        }
        Err(bad_line) => {
            counts.bad_lines += 1;
            session.complain(&bad_line);
            Ok(())
        }
    })?;
    let CollectionJson { solved, failed, unknown, bad_lines } = counts;
    let unread =
        if bad_lines > 0 { format!("; lines not read: {bad_lines}") } else { String::new() };
    listing
        .end(&counts, &format!("{solved} solved, {failed} failed, {unknown} unknown{unread}\n"))?;
    Ok(if bad_lines > 0 { Outcome::BadInput } else { Outcome::done_if(failed + unknown == 0) })
}

fn list_problem(session: &Session, listing: &mut Listing, problem: &GradedProblem) -> Result<()> {
    let verdict = Verdict::new(&problem.position, session.castling(), &problem.proof)?;
    let json = ProblemJson {
        verdict: &verdict,
        line: problem.line,
        fen: Quoted(problem.position),
        expected: problem.claimed,
        ok: problem.grade == Grade::Solved,
        seconds: problem.elapsed.as_secs_f64(),
        cached: problem.cached,
    };
    listing.push(&json, || {
        let objection = match (&problem.grade, problem.claimed) {
            (Grade::WrongLength, Some(claimed)) => format!("; but the file says mate in {claimed}"),
            (Grade::WrongKey(key), _) => format!("; but the file gives the key {key}"),
            _ => String::new(),
        };
        let when = if problem.cached { "solved earlier".into() } else { duration(json.seconds) };
        format!("line {}: {}{objection} ({when})\n", problem.line, verdict.text)
    })?;
    listing.show()
}

fn helpmate(session: &Session, args: &SolveArgs, plies: u32) -> Result<Outcome> {
    let root = session.position()?;
    let castling = session.castling();
    let Some(found) = Helpmates::solve(&root, plies, args.time, &session.options)? else {
        let json = HelpmateJson {
            result: MateResult::Unknown,
            moves: None,
            keys: Vec::new(),
            solutions: None,
        };
        session.print(&json, || "Unknown: the time ran out\n".into())?;
        return Ok(Outcome::Negative);
    };
    let mut json = HelpmateJson {
        result: if found.solutions > 0 { MateResult::Mate } else { MateResult::None },
        moves: found.shortest.map(Length::of_plies),
        keys: found.keys.iter().map(|mv| mv.uci(castling)).collect(),
        solutions: Some(Quoted(found.solutions)),
    };
    json.keys.sort();
    let mut text = format!("Solutions of {plies} plies: {}", grouped(found.solutions));
    if let Some(shortest) = found.shortest.filter(|&shortest| shortest < plies) {
        text += &format!("; the shortest has {shortest}");
    }

    let mut listing = Listing::begin(session, &json, "lines", &(text + "\n"))?;
    let mut room = args.lines.unwrap_or(u64::MAX);
    if room > 0 && found.solutions > 0 {
        found.each_line(&session.options, |line| {
            listing.push_line(&root, line, castling)?;
            room -= 1;
            Ok(room > 0)
        })?;
    }
    listing.end(&Nothing {}, "")?;
    Ok(Outcome::done_if(found.solutions > 0))
}
