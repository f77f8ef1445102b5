//! `uniqpos census`

use clap::Args;
use serde::Serialize;
use uniqpos::{Census, CensusCounts, CensusRow, Result};

use crate::commands::stats;
use crate::flags;
use crate::outcome::Outcome;
use crate::session::Session;
use crate::ui::output;

#[derive(Args)]
#[command(after_help = "A diagram is a piece placement. It is new if no shorter game reaches it.
Example:
  uniqpos census --ply 6")]
pub struct CensusArgs {
    /// The last ply; those that are missing are built first
    #[arg(long, value_name = "N", value_parser = flags::plies())]
    pub ply: u32,
}

#[derive(Serialize)]
struct CensusJson {
    plies: Vec<RowJson>,
}

#[derive(Serialize)]
struct RowJson {
    ply: u32,
    unique: u64,
    once: u64,
    #[serde(flatten)]
    counts: CensusCounts,
    agrees_with_published: Option<bool>,
}

impl CensusArgs {
    pub fn census(&self, session: &Session) -> Result<Census> {
        let mut census = Census::to_ply(self.ply);
        census.origin = session.origin(None)?;
        Ok(census)
    }
}

pub fn run(session: &Session, args: &CensusArgs) -> Result<Outcome> {
    let rows = args.census(session)?.run(&session.common.dir, &session.options)?;
    let row_json = |row: &CensusRow| RowJson {
        ply: row.stats.ply,
        unique: row.stats.unique,
        once: row.stats.once,
        counts: row.counts,
        agrees_with_published: stats::compare(session, row.stats.ply, row.comparisons()),
    };
    let json = CensusJson { plies: rows.iter().map(row_json).collect() };
    session.print(&json, || {
        let headings = [
            "ply",
            "unique  ",
            "once  ",
            "diagrams  ",
            "once  ",
            "new  ",
            "new, once  ",
            "mating games  ",
        ];
        let cells = |row: &CensusRow| {
            [row.stats.ply.to_string()]
                .into_iter()
                .chain(row.comparisons().map(output::marked))
                .collect()
        };
        let legend = if json.plies[0].agrees_with_published.is_some() { stats::LEGEND } else { "" };
        output::table(&headings, rows.iter().map(cells)) + legend
    })?;
    Ok(Outcome::done_if(json.plies.iter().all(|row| row.agrees_with_published != Some(false))))
}
