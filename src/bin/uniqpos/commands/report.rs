//! `uniqpos report`

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use uniqpos::Result;

use crate::flags;
use crate::outcome::Outcome;
use crate::session::Session;

#[derive(Args)]
pub struct ReportArgs {
    /// The page to write
    #[arg(long, value_name = "FILE.html")]
    out: PathBuf,
    /// The ply whose shards, weights and heaviest positions are shown [default: the last stored]
    #[arg(long, value_name = "N", value_parser = flags::plies())]
    ply: Option<u32>,
}

#[derive(Serialize)]
struct ReportJson<'a> {
    out: &'a str,
}

pub fn run(session: &Session, args: &ReportArgs) -> Result<Outcome> {
    session.store()?.write_report(&args.out, args.ply, &session.options)?;
    let out = &args.out.display().to_string();
    session.print(&ReportJson { out }, String::new)?;
    session.inform(&format!("Wrote {out}."));
    Ok(Outcome::Done)
}
