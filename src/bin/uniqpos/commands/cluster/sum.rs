//! `uniqpos cluster sum`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use uniqpos::cluster::{self, SumOfParts};
use uniqpos::{AnyCertificate, PartTotals, Result};

use super::args::CountArgs;
use crate::commands::perft::{self, CountReport};
use crate::flags;
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};
use crate::ui::output::joined;
use crate::ui::totals;

#[derive(Args)]
pub struct SumArgs {
    /// Parts or result files, or folders of them
    results: Vec<PathBuf>,
    /// Write the certificate of the whole
    #[arg(long, value_name = "FILE", conflicts_with = "breakdown")]
    certificate: Option<PathBuf>,
    /// For the result files of a count that the store has planned; parts need no such flags
    #[arg(long, value_name = "P", requires = "depth", value_parser = flags::plies())]
    from_ply: Option<u32>,
    #[arg(long, value_name = "D", requires = "from_ply", value_parser = flags::plies())]
    depth: Option<u32>,
    #[arg(long, requires = "from_ply")]
    breakdown: bool,
    #[arg(long, requires = "from_ply")]
    standalone: bool,
}

pub fn run(session: &Session, args: &SumArgs) -> Result<Outcome> {
    let Some((from_ply, depth)) = args.from_ply.zip(args.depth) else {
        return of_parts(session, args);
    };
    let SumArgs { breakdown, standalone, .. } = *args;
    let count =
        CountArgs { from_ply, depth, breakdown, standalone, certificate: args.certificate.clone() };
    let sum =
        cluster::sum(&count.count(session)?, &session.common.dir, &args.results, &session.options)?;
    perft::write_certificate(session, &sum.counted, args.certificate.as_deref())?;
    say_duplicates(session, sum.duplicates.len(), "units");
    CountReport::new(&sum.counted).with(json!({"duplicates": sum.duplicates})).print(session)
}

fn say_duplicates(session: &Session, count: usize, noun: &str) {
    if count > 0 {
        session.say(&format!("{count} {noun} came more than once, and their copies agree."));
    }
}

fn of_parts(session: &Session, args: &SumArgs) -> Result<Outcome> {
    let SumOfParts { root, depth, totals, certificate, parts, duplicates, .. } =
        cluster::sum_parts(&args.results, &session.options)?;
    if session.names_position() && root != Some(session.position()?) {
        return Err(bad_usage(
            "the parts have another root than the flags name; leave the flags out",
        ));
    }
    match (&args.certificate, &certificate) {
        (None, _) => {}
        (Some(file), Some(AnyCertificate::Ply(whole))) => whole.write(file, &session.options)?,
        (Some(file), Some(AnyCertificate::Count(whole))) => perft::write(session, whole, file)?,
        (Some(_), None) => {
            return Err(bad_usage(
                "these parts give no certificate; that needs one root, a --depth of 2 or more, and no breakdown",
            ));
        }
    }
    say_duplicates(session, duplicates.len(), "parts");
    let more = json!({"parts": parts, "duplicates": duplicates});
    match (totals, certificate) {
        (PartTotals::Count(nodes, breakdown), _) => {
            CountReport::of_nodes(root, depth, nodes, breakdown.map(|it| *it))
                .with(more)
                .print(session)
        }
        (_, Some(AnyCertificate::Ply(whole))) => {
            let text = || format!("root: {}\n{}", whole.root(), totals::text(&whole));
            session.print(&joined([whole.totals_json(), more]), text)?;
            Ok(totals::compare(session, &whole))
        }
        _ => unreachable!("the parts of a ply always give a certificate"),
    }
}
