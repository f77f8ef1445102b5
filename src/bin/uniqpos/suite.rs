//! `uniqpos suite`

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use serde::Serialize;
use uniqpos::uci::{Suite, SuiteFailure, SuiteSummary};
use uniqpos::{Position, Result};

use crate::listing::{Listing, Nothing};
use crate::output::Quoted;
use crate::session::Session;
use crate::{Outcome, args, wording};

#[derive(Args)]
#[command(after_help = "Examples:
  uniqpos suite perft.epd --max-depth 5
  uniqpos suite perft.epd --max-depth 4 --engine ./my-engine")]
pub struct SuiteArgs {
    /// Lines such as `FEN ;D1 20 ;D2 400`; `-` is the standard input
    file: PathBuf,
    /// Skip counts deeper than this
    #[arg(long, value_name = "D", value_parser = args::plies())]
    max_depth: Option<u32>,
    /// Check this UCI engine's `go perft` instead, and find where it goes wrong
    #[arg(long, value_name = "CMD")]
    engine: Option<String>,
    /// Seconds to wait for each of the engine's answers [default: 10, plus 1 per million nodes]
    #[arg(long, value_name = "SECONDS", requires = "engine", value_parser = args::seconds)]
    timeout: Option<Duration>,
}

#[derive(Serialize)]
struct FailureJson<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    nodes: Option<Quoted<u128>>,
    expected: Quoted<u128>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fault: Option<FaultJson<'a>>,
    line: u64,
    fen: Quoted<Position>,
    depth: u32,
    message: String,
}

#[derive(Serialize)]
struct FaultJson<'a> {
    moves: &'a [String],
    fen: Quoted<Position>,
    description: &'a str,
}

#[derive(Serialize)]
struct SuiteJson {
    passed: u64,
    failed: u64,
    skipped: u64,
    bad_lines: u64,
}

impl<'a> From<&'a SuiteFailure> for FailureJson<'a> {
    fn from(failure: &'a SuiteFailure) -> Self {
        FailureJson {
            nodes: failure.nodes.map(Quoted),
            expected: Quoted(failure.expected),
            fault: failure.fault.as_ref().map(|fault| FaultJson {
                moves: &fault.moves,
                fen: Quoted(fault.position),
                description: &fault.description,
            }),
            line: failure.line,
            fen: Quoted(failure.position),
            depth: failure.depth,
            message: wording::of(&failure.message),
        }
    }
}

pub fn run(session: &Session, args: &SuiteArgs) -> Result<Outcome> {
    let mut suite = Suite::new(&args.file);
    suite.castling = session.castling();
    suite.max_depth = args.max_depth;
    suite.engine = args.engine.clone();
    suite.timeout = args.timeout;

    let mut listing = Listing::begin(session, &Nothing {}, "failures", "")?;
    let summary = suite.check(&session.options, |found| {
        match found {
            Ok(failure) => {
                let json = FailureJson::from(&failure);
                let SuiteFailure { line, depth, position, .. } = failure;
                let file = args.file.display();
                listing.push(&json, || {
                    format!("{file}:{line}: depth {depth} of {position}: {}\n", json.message)
                })?;
            }
            Err(bad_line) => session.complain(&bad_line),
        }
        listing.show()
    })?;
    let SuiteSummary { passed, failed, skipped, bad_lines, .. } = summary;
    let unread =
        if bad_lines > 0 { format!("; lines not read: {bad_lines}") } else { String::new() };
    let text = format!("{passed} passed, {failed} failed{unread}\n");
    listing.end(&SuiteJson { passed, failed, skipped, bad_lines }, &text)?;
    Ok(if bad_lines > 0 { Outcome::BadInput } else { Outcome::done_if(failed == 0) })
}
