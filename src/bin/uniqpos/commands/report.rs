//! `uniqpos report`

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum};
use serde_json::json;
use uniqpos::{CertifiedPly, PlyCertificate, Remedy, Result, Store, Summary};

use crate::flags;
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};
use crate::ui::summary::describe;

#[derive(Args)]
#[command(after_help = "Examples:
  uniqpos report --out report.html
  uniqpos report --format text
  uniqpos report --format bfile --column unique --out b083276.txt
  uniqpos report --format text --certificate ply11.json --certificate ply12.json")]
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
    /// Take in the certificate of a ply, with or without a store; may be repeated
    #[arg(long = "certificate", value_name = "FILE")]
    certificates: Vec<PathBuf>,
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
    let store = match session.store() {
        Err(error)
            if error.message().remedy() == Some(Remedy::BuildStore)
                && !is_page
                && !args.certificates.is_empty() =>
        {
            None
        }
        store => Some(store?),
    };
    let text = || {
        let mut summary = summary_of(session, store.as_ref(), args)?;
        if args.format == ReportFormat::Text {
            return describe(store.as_ref(), &summary, &session.options);
        }
        let column = args.column.as_deref().unwrap_or("unique");
        store.iter().try_for_each(|store| fill_gaps(session, store, &mut summary, column))?;
        summary.b_file(column, &session.options)
    };
    let Some(out) = &args.out else {
        if is_page {
            return Err(bad_usage("a page needs --out FILE.html; or try --format text"));
        }
        let text = text()?;
        return session.print(&json!({"text": text}), || text.clone()).map(|()| Outcome::Done);
    };
    if let Some(store) = store.as_ref().filter(|_| is_page) {
        store.write_report_of(
            &summary_of(session, Some(store), args)?,
            out,
            args.ply,
            &session.options,
        )?;
    } else {
        Store::write_summary(out, &session.options, text)?;
    }
    let out = &out.display().to_string();
    session.print(&json!({"out": out}), String::new)?;
    session.inform(&format!("Wrote {out}."));
    Ok(Outcome::Done)
}

fn summary_of(session: &Session, store: Option<&Store>, args: &ReportArgs) -> Result<Summary> {
    let mut summary = store.map(Store::summary).transpose()?.unwrap_or_default();
    for file in &args.certificates {
        summary.add(&PlyCertificate::read(file, &session.options)?, &session.common.dir)?;
    }
    Ok(summary)
}

/// Only the last ply may have a certificate, and a b-file needs every term before it.
fn fill_gaps(session: &Session, store: &Store, summary: &mut Summary, column: &str) -> Result<()> {
    let has_column = |it: &&CertifiedPly| it.totals.iter().any(|total| total.name == column);
    let Some(last) = summary.certified.last().filter(has_column).map(|it| it.ply) else {
        return Ok(());
    };
    let known = summary.terms(column)?;
    for ply in (0..last.min(store.plies()?)).filter(|ply| !known.contains_key(ply)) {
        session.inform(&format!("Counting the diagrams of ply {ply}."));
        summary.add(&store.certificate(ply, &session.options)?, &session.common.dir)?;
    }
    Ok(())
}
