//! `uniqpos build`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde::Serialize;
use uniqpos::{Build, CountForecast, Forecast, Origin, PlyForecast, Result, units};

use crate::session::Session;
use crate::{Outcome, args, output, stats};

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
    pub fn build(&self, origin: Origin) -> Build {
        let mut build = Build::to_ply(self.ply);
        build.origin = origin;
        build.shards = self.shards;
        build.count_only = self.count_only;
        build.keep_last = self.keep == Keep::Last;
        build
    }
}

#[derive(Serialize)]
struct ForecastJson<'a> {
    root: &'a str,
    dry_run: bool,
    fits: bool,
    plies: Vec<PlyForecastJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<CountForecastJson>,
    /// Of all the work together.
    seconds: f64,
    peak_disk: u64,
}

#[derive(Serialize)]
struct CountForecastJson {
    depth: u32,
    peak_disk: u64,
    passes: u64,
    seconds: f64,
    fits: bool,
}

#[derive(Serialize)]
struct PlyForecastJson {
    ply: u32,
    estimated: bool,
    unique: u64,
    shards: u32,
    bytes: u64,
    peak_disk: u64,
    passes: u64,
    seconds: f64,
    fits: bool,
}

impl From<&PlyForecast> for PlyForecastJson {
    fn from(forecast: &PlyForecast) -> Self {
        let PlyForecast {
            ply,
            estimated,
            unique,
            shards,
            bytes,
            peak_disk,
            passes,
            seconds,
            fits,
            ..
        } = *forecast;
        PlyForecastJson { ply, estimated, unique, shards, bytes, peak_disk, passes, seconds, fits }
    }
}

pub fn run(session: &Session, args: &BuildArgs) -> Result<Outcome> {
    let build = args.goal.build(session.origin(args.roots.as_deref())?);
    if args.dry_run {
        print_forecast(session, &build.forecast(&session.common.dir, &session.options)?)?;
        return Ok(Outcome::Done);
    }
    let store = build.run(&session.common.dir, &session.options)?;
    stats::print_up_to(session, &store, build.ply)
}

pub fn print_forecast(session: &Session, forecast: &Forecast) -> Result<()> {
    let mut json = ForecastJson {
        root: &forecast.root_name,
        dry_run: true,
        fits: forecast.plies.iter().all(|ply| ply.fits),
        plies: forecast.plies.iter().map(PlyForecastJson::from).collect(),
        count: None,
        seconds: forecast.plies.iter().map(|ply| ply.seconds).sum(),
        peak_disk: forecast.plies.iter().map(|ply| ply.peak_disk).max().unwrap_or(0),
    };
    let mut rows: Vec<Vec<String>> = forecast.plies.iter().map(row).collect();
    if let Some(CountForecast { depth, peak_disk, passes, seconds, fits, .. }) = forecast.count {
        json.count = Some(CountForecastJson { depth, peak_disk, passes, seconds, fits });
        json.fits &= fits;
        json.seconds += seconds;
        json.peak_disk = json.peak_disk.max(peak_disk);
        let mut row = vec![
            format!("perft({depth})"),
            String::new(),
            String::new(),
            String::new(),
            units::bytes(peak_disk),
        ];
        row.extend(effort(passes, seconds, fits));
        rows.push(row);
    }
    session.print(&json, || {
        let headings = ["ply", "positions", "shards", "size", "peak disk", "passes", "time", "<"];
        let table = output::table(&headings, rows.into_iter());
        let advice = if json.fits {
            ""
        } else {
            "Try --count-only, --keep last, or --tmp on another disk.\n"
        };
        format!("Estimates for {}\n{table}{advice}", json.root)
    })
}

fn effort(passes: u64, seconds: f64, fits: bool) -> [String; 3] {
    [passes.to_string(), units::duration(seconds), if fits { "" } else { "does not fit" }.into()]
}

fn row(ply: &PlyForecast) -> Vec<String> {
    let unique = if ply.estimated {
        format!("~{}", units::roughly(ply.unique as f64))
    } else {
        units::grouped(ply.unique)
    };
    let mut row = vec![ply.ply.to_string(), unique, ply.shards.to_string()];
    row.extend([ply.bytes, ply.peak_disk].map(units::bytes));
    if ply.estimated {
        row.extend(effort(ply.passes, ply.seconds, ply.fits));
    } else {
        row.extend(["", "", "built"].map(String::from));
    }
    row
}
