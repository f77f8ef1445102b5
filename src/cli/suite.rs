//! `uniqpos suite`

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use super::session::Session;
use super::{Outcome, args, output};
use crate::uci::{Case, Engine, Failure, find_fault, read_suite};
use crate::error::Result;
use crate::perft::{Measure, perft};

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
    timeout: Option<f64>,
}

/// A count that came out wrong, or not at all.
struct Miss {
    message: String,
    json: Value,
}

pub fn run(session: &Session, args: &SuiteArgs) -> Result<Outcome> {
    let cases = read_suite(&session.context, &args.file, session.castling())?;
    let start = || {
        args.engine
            .as_ref()
            .map(|command| Engine::start(command, session.castling(), args.timeout))
            .transpose()
    };
    let (mut engine, mut passed, mut failures) = (start()?, 0u64, Vec::new());
    let counts = cases
        .iter()
        .flat_map(|case| case.counts.iter().map(move |&(depth, nodes)| (case, depth, nodes)));
    let counts: Vec<_> =
        counts.filter(|&(_, depth, _)| args.max_depth.is_none_or(|most| depth <= most)).collect();
    let (mut breakdowns, mut checked) = (0, 0);
    for &(case, depth, expected) in &counts {
        checked += 1;
        let miss = match &mut engine {
            Some(running) if depth > 0 => {
                match check_engine(session, running, case, depth, expected)? {
                    Ok(miss) => miss,
                    Err(failure) => {
                        (engine, breakdowns) = (start()?, breakdowns + 1);
                        Some(Miss { message: failure.to_string(), json: json!({}) })
                    }
                }
            }
            _ => {
                let nodes =
                    perft(&session.context, &case.position, depth, Measure::Nodes, &session.disk)?
                        .nodes();
                (nodes != expected).then(|| wrong_count(nodes, expected))
            }
        };
        let Some(Miss { message, mut json }) = miss else {
            passed += 1;
            continue;
        };
        if !session.common.json {
            session.print_text(&format!(
                "{}:{}: depth {depth} of {}: {message}\n",
                args.file.display(),
                case.line,
                case.position
            ))?;
        }
        output::extend(
            &mut json,
            &json!({"line": case.line, "fen": case.position.to_string(), "depth": depth, "message": message}),
        );
        failures.push(json);
        if breakdowns == 3 {
            session
                .say("The engine has hung or died three times; the remaining counts are skipped.");
            break;
        }
    }
    let (failed, skipped) = (failures.len(), counts.len() - checked);
    let json =
        json!({"passed": passed, "failed": failed, "skipped": skipped, "failures": failures});
    session.print(json, || format!("{passed} passed, {failed} failed\n"))?;
    Ok(Outcome::done_if(failed == 0))
}

fn wrong_count(nodes: u128, expected: u128) -> Miss {
    let json = json!({"nodes": nodes.to_string(), "expected": expected.to_string()});
    Miss { message: format!("counted {nodes}, expected {expected}"), json }
}

fn check_engine(
    session: &Session,
    engine: &mut Engine,
    case: &Case,
    depth: u32,
    expected: u128,
) -> Result<Result<Option<Miss>, Failure>> {
    let nodes = match engine.perft(&session.context, &case.position, &[], depth, expected)? {
        Ok(reply) if reply.nodes != expected => reply.nodes,
        other => return Ok(other.map(|_| None)),
    };
    let mut miss = wrong_count(nodes, expected);
    let fault = find_fault(&session.context, &session.disk, engine, &case.position, depth)?;
    Ok(fault.map(|fault| {
        match fault {
            None => miss.message += "\n  uniqpos agrees with the engine, so suspect the suite",
            Some(fault) => {
                let after = if fault.moves.is_empty() { String::new() } else { format!("after {}, ", fault.moves.join(" ")) };
                miss.message += &format!("\n  {after}in {}\n  {}", fault.position, fault.description);
                miss.json["fault"] = json!({"moves": fault.moves, "fen": fault.position.to_string(), "description": fault.description});
            }
        }
        Some(miss)
    }))
}
