//! `uniqpos census`

use clap::Args;
use serde_json::{Value, json};
use uniqpos::{Census, CensusRow, Result};

use crate::commands::stats;
use crate::flags;
use crate::outcome::Outcome;
use crate::session::Session;
use crate::ui::output::{self, joined};

#[derive(Args)]
#[command(after_help = "A diagram is a piece placement. It is new if no shorter game reaches it.
Example:
  uniqpos census --ply 6")]
pub struct CensusArgs {
    /// The last ply; those that are missing are built first
    #[arg(long, value_name = "N", value_parser = flags::plies())]
    pub ply: u32,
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
    let compare = |row: &CensusRow| stats::compare(session, row.stats.ply, row.comparisons());
    let agreements: Vec<Option<bool>> = rows.iter().map(compare).collect();
    let plies = rows.iter().zip(&agreements).map(|(CensusRow { stats, counts }, agrees)| {
        let totals = json!({"ply": stats.ply, "unique": stats.unique, "once": stats.once});
        joined([totals, json!(counts), json!({"agrees_with_published": agrees})])
    });
    session.print(&json!({"plies": Value::from_iter(plies)}), || {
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
        let legend = if agreements[0].is_some() { stats::LEGEND } else { "" };
        output::table(&headings, rows.iter().map(cells)) + legend
    })?;
    Ok(Outcome::done_if(!agreements.contains(&Some(false))))
}
