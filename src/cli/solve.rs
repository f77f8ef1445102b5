//! `uniqpos solve`

use std::path::PathBuf;
use std::time::Instant;

use clap::{ArgGroup, Args};
use serde_json::{Value, json};

use super::output::LineList;
use super::session::Session;
use super::{Outcome, args, output};
use crate::chess::{Castling, RawMove, Position};
use crate::error::Result;
use crate::runtime::units::{duration, grouped};
use crate::solve::collection::{self, Problem};
use crate::solve::direct::{Solution, Until, solve, tries};
use crate::solve::helpmate::Helpmate;
use crate::solve::tree::Tree;
use crate::solve::{MAX_MATE_LENGTH, Solver};
use crate::store::output::OutputFile;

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
    time: Option<f64>,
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
    let plies = plies
        .filter(|plies| plies.fract() == 0.0 && (1.0..=2.0 * f64::from(MAX_MATE_LENGTH)).contains(plies));
    plies
        .map(|plies| plies as u32)
        .ok_or_else(|| format!("expected whole or half moves from 0.5 to {MAX_MATE_LENGTH}"))
}

pub fn run(session: &Session, args: &SolveArgs) -> Result<Outcome> {
    match (&args.epd, args.helpmate, args.mate) {
        (Some(file), ..) => {
            let problems = collection::read(&session.context, file, session.castling(), args.mate)?;
            run_collection(session, &problems, args.time)
        }
        (None, Some(plies), _) => helpmate(session, args, plies),
        (None, None, moves) => direct(session, args, moves.unwrap_or(1)),
    }
}

/// What is proved of a direct mate, ready to print.
pub struct Verdict {
    pub json: Value,
    pub text: String,
    pub outcome: Outcome,
}

impl Verdict {
    /// `complete` tells whether the search ran to its end.
    pub fn new(
        position: &Position,
        castling: Castling,
        solution: &Solution,
        complete: bool,
    ) -> Verdict {
        let mut keys: Vec<_> = solution
            .keys
            .iter()
            .map(|&(mv, length)| (length, position.uci(mv, castling), position.raw_san(mv)))
            .collect();
        keys.sort();
        let (shortest, none_within) = (solution.shortest(), solution.none_within());
        let name = |(length, _, san): &(u8, String, String)| {
            if Some(*length) == shortest { san.clone() } else { format!("{san} (in {length})") }
        };
        let listed = keys.iter().map(name).collect::<Vec<_>>().join(", ");
        let (result, text) = match (shortest, complete) {
            (Some(moves), true) if keys.len() == 1 => {
                ("mate", format!("Mate in {moves}. Key: {listed}"))
            }
            (Some(moves), true) => {
                ("mate", format!("Mate in {moves}. {} keys: {listed}", keys.len()))
            }
            (None, true) => ("none", format!("No mate within {none_within}")),
            (Some(moves), false) => (
                "unknown",
                format!("Unknown. Mate in {moves} by {listed}, but there may be more keys"),
            ),
            (None, false) => ("unknown", format!("Unknown. No mate within {none_within} so far")),
        };
        let json = json!({
            "result": result,
            "moves": shortest,
            "keys": keys.iter().map(|key| &key.1).collect::<Vec<_>>(),
            "key_lengths": keys.iter().map(|key| key.0).collect::<Vec<_>>(),
            "no_mate_within": none_within,
        });
        Verdict { json, text, outcome: Outcome::done_if(result == "mate") }
    }
}

fn direct(session: &Session, args: &SolveArgs, moves: u8) -> Result<Outcome> {
    let (context, root, castling) = (&session.context, session.position()?, session.castling());
    let pgn = args.pgn.as_deref().map(OutputFile::create).transpose()?;
    let (solver, mut solution) =
        (Solver::new(context, moves, context.workers())?, Solution::default());
    let (mut tree, mut tried) = (None, None);
    context.within(args.time, || {
        solve(&solver, &root, root.raw_moves(), (moves, Until::AllKeys), &mut solution, &|_| ())?;
        solution.keys.sort_by_key(|&(mv, length)| (length, root.uci(mv, castling)));
        tried = args.tries.then(|| tries(&solver, &root, moves)).transpose()?;
        tree = Some(Tree::grow(&solver, &root, &solution.keys, args.tree)?);
        Ok(())
    })?;

    let Verdict { mut json, mut text, outcome } =
        Verdict::new(&root, castling, &solution, solution.searched == moves);
    json["nodes"] = json!(solver.nodes().to_string());
    text.push('\n');
    match &tree {
        Some(tree) => {
            json["main_line"] = json!(tree.main_line(castling));
            text += &tree.outline();
            if let Some(mut file) = pgn {
                file.write(tree.pgn(&format!("Mate in {moves}")).as_bytes())?;
                file.commit()?;
            }
        }
        None if solution.searched == moves => {
            session.warn("the time ran out before the tries and the tree were done")
        }
        None => {}
    }
    if let Some(tried) = tried {
        let entry = |&(mv, defence): &(RawMove, RawMove)| json!({"move": root.uci(mv, castling), "defence": root.apply(mv).uci(defence, castling)});
        json["tries"] = tried.iter().map(entry).collect();
        text += if tried.is_empty() { "No tries\n" } else { "Tries:\n" };
        text.extend(tried.iter().map(|&(mv, defence)| {
            format!("  {}? {}!\n", root.raw_san(mv), root.apply(mv).raw_san(defence))
        }));
    }
    session.print(json, || text)?;
    Ok(outcome)
}

pub fn run_collection(
    session: &Session,
    problems: &[Problem],
    time: Option<f64>,
) -> Result<Outcome> {
    let (context, dir) = (&session.context, &session.common.dir);
    let (mut entries, mut counts) = (Vec::new(), [0u64; 3]);
    context.progress.begin("collection", problems.len() as f64, "problems");
    context.progress.phase("solve", 0.0);
    for problem in problems {
        let (start, kept) = (Instant::now(), problem.recall(dir, time)?);
        let solution = kept.clone().map_or_else(|| problem.solve(context, dir, time), Ok)?;
        let (seconds, complete) =
            (start.elapsed().as_secs_f64(), solution.searched == problem.moves);
        let Verdict { mut json, mut text, .. } =
            Verdict::new(&problem.position, session.castling(), &solution, complete);
        let refuted = |claimed: &u8| {
            solution.none_within() >= *claimed
                || solution.shortest().is_some_and(|it| it < *claimed)
        };
        let wrong = problem.claimed.filter(refuted);
        let kind = match wrong {
            Some(claimed) => {
                text += &format!("; but the file says mate in {claimed}");
                1
            }
            None if complete && solution.shortest().is_some() => 0,
            None => 1 + usize::from(!complete),
        };
        counts[kind] += 1;
        let facts = json!({"line": problem.line, "fen": problem.position.to_string(), "expected": problem.claimed,
            "ok": kind == 0, "seconds": seconds, "cached": kept.is_some()});
        output::extend(&mut json, &facts);
        entries.push(json);
        if !session.common.json {
            let when = if kept.is_some() { "solved earlier".into() } else { duration(seconds) };
            session.print_text(&format!("line {}: {text} ({when})\n", problem.line))?;
        }
        context.progress.advance(1.0 / problems.len() as f64);
    }
    let [solved, failed, unknown] = counts;
    let json = json!({"solved": solved, "failed": failed, "unknown": unknown, "problems": entries});
    session.print(json, || format!("{solved} solved, {failed} failed, {unknown} unknown\n"))?;
    Ok(Outcome::done_if(failed + unknown == 0))
}

fn helpmate(session: &Session, args: &SolveArgs, plies: u32) -> Result<Outcome> {
    let (context, root, castling) = (&session.context, session.position()?, session.castling());
    let solved = context.within(args.time, || {
        let found = Helpmate::solve(context, &root, plies, &session.disk)?;
        Ok((found.keys(context)?, found))
    })?;
    let Some((keys, found)) = solved else {
        session.print(json!({"result": "unknown", "moves": null, "keys": []}), || {
            "Unknown: the time ran out\n".into()
        })?;
        return Ok(Outcome::Negative);
    };
    let mut keys: Vec<_> = keys.into_iter().map(|mv| root.uci(mv, castling)).collect();
    keys.sort();
    let moves = found
        .shortest
        .map(|plies| if plies % 2 == 0 { json!(plies / 2) } else { json!(f64::from(plies) / 2.0) });
    let result = if found.solutions > 0 { "mate" } else { "none" };
    let json = json!({"result": result, "moves": moves, "keys": keys, "solutions": found.solutions.to_string()});
    let shorter = found
        .shortest
        .filter(|&shortest| shortest < plies)
        .map(|plies| format!("; the shortest has {plies}"));
    let text = format!(
        "Solutions of {plies} plies: {}{}\n",
        grouped(found.solutions),
        shorter.unwrap_or_default()
    );

    let (mut list, mut room) =
        (LineList::begin(session, json, &text, root, castling), args.lines.unwrap_or(u64::MAX));
    if room > 0 && found.solutions > 0 {
        found.each(context, &mut Vec::new(), &mut |line| {
            room -= 1;
            list.push(line).map(|()| room > 0)
        })?;
    }
    list.end()?;
    Ok(Outcome::done_if(found.solutions > 0))
}
