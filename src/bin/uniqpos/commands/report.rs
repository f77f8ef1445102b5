//! `uniqpos report`

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum};
use serde_json::json;
use uniqpos::{Result, Store, Summary};

use crate::flags;
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};
use crate::ui::summary::describe;

#[derive(Args)]
#[command(after_help = "Examples:
  uniqpos report --out report.html
  uniqpos report --format text
  uniqpos report --format bfile --column unique --out b083276.txt")]
pub struct ReportArgs {
    /// A page, a summary to paste into a forum, or lines of `n value` for OEIS
    #[arg(long, value_enum, default_value = "html")]
    format: ReportFormat,
    /// The file to write; a page needs one [default: the standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The sequence of a b-file [default: unique]
    #[arg(long, value_parser = PossibleValuesParser::new(Summary::COLUMNS))]
    column: Option<String>,
    /// The ply whose shards, weights and heaviest positions a page shows [default: the last stored]
    #[arg(long, value_name = "N", value_parser = flags::plies())]
    ply: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ReportFormat {
    Html,
    Text,
    Bfile,
}

pub fn run(session: &Session, args: &ReportArgs) -> Result<Outcome> {
    let is_page = args.format == ReportFormat::Html;
    if args.column.is_some() && args.format != ReportFormat::Bfile || args.ply.is_some() && !is_page
    {
        return Err(bad_usage("--column is for --format bfile, and --ply for a page"));
    }
    let store = session.store()?;
    let text = || match args.format {
        ReportFormat::Bfile => {
            store.summary()?.b_file(args.column.as_deref().unwrap_or("unique"), &session.options)
        }
        _ => describe(&store, &session.options),
    };
    let Some(out) = &args.out else {
        if is_page {
            return Err(bad_usage("a page needs --out FILE.html; or try --format text"));
        }
        let text = text()?;
        return session.print(&json!({"text": text}), || text.clone()).map(|()| Outcome::Done);
    };
    if is_page {
        store.write_report(out, args.ply, &session.options)?;
    } else {
        Store::write_summary(out, &session.options, text)?;
    }
    let out = &out.display().to_string();
    session.print(&json!({"out": out}), String::new)?;
    session.inform(&format!("Wrote {out}."));
    Ok(Outcome::Done)
}
