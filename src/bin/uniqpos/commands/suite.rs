//! `uniqpos suite`

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};
use uniqpos::Result;
use uniqpos::uci::{Causes, Fault, PerftCommand, Suite, SuiteFailure, SuiteMaker, SuiteSummary};
use uniqpos::units::counted;

use crate::flags::{self, EngineArgs};
use crate::outcome::Outcome;
use crate::session::Session;
use crate::ui::listing::Listing;
use crate::ui::output::{Quoted, present};
use crate::ui::wording;

#[derive(Args)]
#[command(after_help = "Examples:
  uniqpos suite --engine ./my-engine
  uniqpos suite --generate 500 --ply 6 --max-depth 4 --out rare.epd
  uniqpos suite perft.epd --max-depth 5
  uniqpos suite perft.epd --max-depth 4 --engine ./my-engine
  uniqpos suite fens.txt --engine ./my-engine --perft-command \"perft {depth}\"")]
pub struct SuiteArgs {
    /// Lines such as `FEN ;D1 20 ;D2 400`, or with --engine bare FENs; `-` is the standard input [default with --engine: --fen, or else the built-in suite]
    #[arg(required_unless_present_any = ["engine", "generate"])]
    pub file: Option<PathBuf>,
    /// Make a suite of this many positions from a stored ply, rich in the rare cases
    #[arg(long, value_name = "N", requires_all = ["ply", "out"], conflicts_with_all = ["file", "engine"])]
    generate: Option<usize>,
    /// The ply to take them from
    #[arg(long, value_name = "P", requires = "generate", value_parser = flags::plies())]
    ply: Option<u32>,
    /// The suite to write
    #[arg(long, value_name = "FILE", requires = "generate")]
    out: Option<PathBuf>,
    /// Skip counts deeper than this; bare FENs and a new suite are counted to it [default for those: 3]
    #[arg(long, value_name = "D", value_parser = flags::plies())]
    max_depth: Option<u32>,
    #[command(flatten)]
    engine: EngineArgs,
    /// What makes the engine count
    #[arg(long, value_name = "TEXT", requires = "engine", default_value_t)]
    perft_command: PerftCommand,
}

fn failure_json(failure: &SuiteFailure) -> Value {
    let fault =
        |it: &Fault| json!({"moves": it.moves, "fen": it.fen, "description": it.description});
    present(json!({
        "nodes": failure.nodes.map(Quoted),
        "expected": Quoted(failure.expected),
        "fault": failure.fault.as_ref().map(fault),
        "line": failure.line,
        "fen": failure.fen,
        "depth": failure.depth,
        "message": wording::of(&failure.message),
    }))
}

pub fn run(session: &Session, args: &SuiteArgs) -> Result<Outcome> {
    if let (Some(positions), Some(ply), Some(out)) = (args.generate, args.ply, &args.out) {
        let mut maker = SuiteMaker::new(positions, ply);
        maker.max_depth = args.max_depth.unwrap_or(maker.max_depth);
        return generate(session, maker, out);
    }
    let mut suite = match &args.file {
        Some(file) => Suite::new(file),
        None if session.names_position() || session.has_all_starts() => {
            Suite::of_position(&session.game()?)
        }
        None => Suite::built_in(),
    };
    suite.castling = session.castling();
    suite.max_depth = args.max_depth;
    suite.engine = args.engine.setup(session.castling());
    suite.perft_command = args.perft_command.clone();

    let mut listing = Listing::begin(session, &json!({}), "failures", "")?;
    let mut causes = Causes::default();
    let summary = suite.check(&session.options, |found| {
        match found {
            Ok(failure) => {
                // A fault that has been followed is shown with the others of its cause.
                let text = || if failure.fault.is_some() { String::new() } else { spell(&failure) };
                listing.push(&failure_json(&failure), text)?;
                causes.add(failure);
            }
            Err(bad_line) => session.complain(&bad_line),
        }
        listing.show()
    })?;
    if suite.engine.is_some() {
        listing.next_list("causes", "");
        for cause in causes.into_list() {
            let example = failure_json(&cause.example);
            let json = json!({"cause": cause.name, "failures": cause.failures, "example": example});
            listing.push(&json, || {
                let example = cause.example.fault.as_ref().map(|_| spell(&cause.example));
                format!(
                    "{}: {}\n{}\n",
                    counted(cause.failures, "failure"),
                    cause.name,
                    example.unwrap_or_default()
                )
            })?;
        }
    }
    let SuiteSummary { passed, failed, skipped, too_deep, bad_lines, .. } = summary;
    let mut text = format!("{passed} passed, {failed} failed");
    for (what, count) in
        [("skipped", skipped), ("too deep", too_deep), ("lines not read", bad_lines)]
    {
        if count > 0 {
            text += &format!("; {what}: {count}");
        }
    }
    text += "\n";
    listing.end(&summary, &text)?;
    if passed + failed == 0 {
        session.say("error: nothing was tested; raise --max-depth");
    }
    Ok(if bad_lines > 0 { Outcome::BadInput } else { Outcome::done_if(failed == 0 && passed > 0) })
}

fn generate(session: &Session, maker: SuiteMaker, out: &Path) -> Result<Outcome> {
    session.store()?;
    let positions = maker.write(&session.common.dir, out, &session.options)?;
    if positions < maker.positions {
        session.warn(&format!("ply {} has only {positions} positions", maker.ply));
    }
    let out = out.display().to_string();
    let json = json!({"positions": positions, "max_depth": maker.max_depth, "out": out});
    session.print(&json, String::new)?;
    session.inform(&format!("Wrote {positions} positions to {out}."));
    Ok(Outcome::Done)
}

fn spell(failure: &SuiteFailure) -> String {
    let SuiteFailure { line, depth, fen, .. } = failure;
    let message = wording::of(&failure.message);
    let fault = failure.fault.as_ref().map(describe).unwrap_or_default();
    format!("{}:{line}: depth {depth} of {fen}: {message}\n{fault}", failure.file.display())
}

fn describe(fault: &Fault) -> String {
    let after = if fault.moves.is_empty() {
        String::new()
    } else {
        format!("after {}, ", fault.moves.join(" "))
    };
    format!("  {after}in {}: {}\n", fault.fen, fault.description)
}
