//! `uniqpos build`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;

use super::session::Session;
use super::stats::Summary;
use super::{Outcome, args, output};
use crate::enumerate::plan::PlanHints;
use crate::enumerate::{Goal, Roots, dry_run};
use crate::chess::Position;
use crate::error::Result;
use crate::runtime::units;
use crate::store::Store;
use crate::store::manifest::Root;

#[derive(Args)]
#[command(after_help = "Examples:
  uniqpos build --ply 8 --mem 512M
  uniqpos build --ply 9 --dry-run
  uniqpos build --ply 8 --count-only --max-disk 500M
  uniqpos build --ply 6 --moves \"e4 c5\" --dir sicilian")]
pub struct BuildArgs {
    #[command(flatten)]
    pub goal: GoalArgs,
    /// Start from the positions in this file: FEN, EPD, CSV or any export, weights optional
    #[arg(long, value_name = "FILE")]
    roots: Option<PathBuf>,
    /// Estimate positions, shards, disk and time, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Args)]
pub struct GoalArgs {
    /// The last ply; a build goes on from what the store already has
    #[arg(long, value_name = "N", value_parser = args::plies())]
    pub ply: u32,
    /// Shards for each new ply [default: chosen from --mem]
    #[arg(long, value_name = "K", value_parser = args::shards())]
    pub shards: Option<u32>,
    /// Count the last ply without storing it
    #[arg(long)]
    pub count_only: bool,
    /// Which plies stay stored; all keep their statistics
    #[arg(long, value_enum, default_value = "all")]
    pub keep: Keep,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Keep {
    All,
    Last,
}

impl GoalArgs {
    pub fn goal(&self) -> Goal<'static> {
        let hints = PlanHints { shards: self.shards, ..PlanHints::default() };
        Goal {
            ply: self.ply,
            count_only: self.count_only,
            keep_last: self.keep == Keep::Last,
            hints,
            roots: None,
        }
    }
}

pub fn run(session: &Session, args: &BuildArgs) -> Result<Outcome> {
    let file = session.roots(args.roots.as_deref())?;
    let root = session.root()?.or(file.as_ref().map(|file| file.root.clone()));
    let goal = Goal { roots: file.as_ref().map(|file| file as &dyn Roots), ..args.goal.goal() };
    if args.dry_run {
        return forecast(session, root, &goal);
    }
    let store = session.write(root.as_ref(), |writer| {
        goal.reach(&session.context, writer)?;
        Ok(writer.store.clone())
    })?;
    Summary::of(&store, 0..=goal.ply)?.print(session)
}

fn forecast(session: &Session, root: Option<Root>, goal: &Goal) -> Result<Outcome> {
    let dir = &session.common.dir;
    let root = root.or(Store::find(dir)?.map(|store| store.manifest.root));
    let root = root.unwrap_or_else(|| Root::single(&Position::START, session.castling()));
    let plies = dry_run::forecast(&session.context, dir, &root, goal, &session.disk)?;
    let fits = plies.iter().all(|ply| ply.fits);
    session.print(
        json!({"root": root.describe(), "dry_run": true, "fits": fits, "plies": plies}),
        || {
            let rows = plies.iter().map(|ply| {
                let unique = match ply.estimated {
                    true => format!("~{}", units::roughly(ply.unique as f64)),
                    false => units::grouped(ply.unique),
                };
                let (passes, time, note) = match (ply.estimated, ply.fits) {
                    (false, _) => (String::new(), String::new(), "built"),
                    (true, fits) => (
                        ply.passes.to_string(),
                        units::duration(ply.seconds),
                        if fits { "" } else { "does not fit" },
                    ),
                };
                let [bytes, peak] = [ply.bytes, ply.peak_disk].map(units::bytes);
                vec![
                    ply.ply.to_string(),
                    unique,
                    ply.shards.to_string(),
                    bytes,
                    peak,
                    passes,
                    time,
                    note.into(),
                ]
            });
            let advice = if fits {
                ""
            } else {
                "Try --count-only, --keep last, or --tmp on another disk.\n"
            };
            let table = output::table(
                &["ply", "positions", "shards", "size", "peak disk", "passes", "time", "<"],
                rows,
            );
            format!("Estimates for {}\n{table}{advice}", root.describe())
        },
    )?;
    Ok(Outcome::Done)
}
