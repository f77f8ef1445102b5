//! `uniqpos export` and `uniqpos report`

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum, value_parser};
use serde_json::json;

use super::session::Session;
use super::{Outcome, args};
use crate::error::{Error, Result};
use crate::query::export::{Export, Format};
use crate::query::filter::{self, Filter};
use crate::query::report::report;
use crate::query::select::Order;
use crate::runtime::units::grouped;
use crate::store::output::OutputFile;

#[derive(Args)]
#[command(after_help = "Examples:
  uniqpos export --ply 4 --where mate
  uniqpos export --ply 6 --format parquet --out ply6.parquet
  uniqpos export --ply 6 --where \"not check, men=32\" --sample 1000 --seed 7
  uniqpos export --ply 5 --split 100000 --out unit.epd")]
pub struct ExportArgs {
    /// The ply to write
    #[arg(long, value_name = "N", value_parser = args::plies())]
    ply: u32,
    /// What to write [default: by the extension of --out, or epd]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    #[arg(long = "where", value_name = "CONDITIONS", help = format!("Keep positions that meet all of: {}", filter::HELP))]
    conditions: Vec<String>,
    /// Draw this many different positions
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    sample: Option<u64>,
    /// The same seed draws the same sample, however the ply was built
    #[arg(long, value_name = "S", default_value = "0", requires = "sample")]
    seed: u64,
    /// Draw in proportion to weight, not uniformly
    #[arg(long, requires = "sample", alias = "weighted")]
    by_weight: bool,
    /// The file to write [default: the standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write numbered files of this many positions
    #[arg(long, value_name = "N", requires = "out", value_parser = value_parser!(u64).range(1..))]
    split: Option<u64>,
}

pub fn run(session: &Session, args: &ExportArgs) -> Result<Outcome> {
    let out = args.out.clone().filter(|out| out != Path::new("-") || args.split.is_some());
    let by_name = || Format::from_str(out.as_ref()?.extension()?.to_str()?, true).ok();
    let format = args.format.or_else(by_name).unwrap_or(Format::Epd);
    let is_text = matches!(format, Format::Epd | Format::Csv);
    if out.is_none() && (session.common.json || !is_text && std::io::stdout().is_terminal()) {
        return Err(Error::input(
            "the positions cannot share the standard output with JSON or a terminal; pass --out FILE",
        ));
    }
    let store = session.store()?;
    let (ply, filter) =
        (store.stored_ply(args.ply)?, Filter::parse(&args.conditions, &store, args.ply)?);
    let seed = args.seed;
    let order =
        if args.by_weight { Order::ShuffledByWeight { seed } } else { Order::Shuffled { seed } };
    let export = Export {
        format,
        filter,
        sample: args.sample.map(|count| (count, order)),
        out,
        split: args.split,
    };
    let done = export.run(&session.context, &ply, &mut session.stream())?;

    let files: Vec<_> = done.files.iter().map(|file| file.display().to_string()).collect();
    let json = json!({"ply": args.ply, "positions": done.positions, "paths": done.paths.to_string(), "files": files});
    session.print(json, String::new)?;
    let place = match &files[..] {
        [] => String::new(),
        [file] => format!(" to {file}"),
        [first, .., last] => format!(" to {} files, {first} to {last}", files.len()),
    };
    session.inform(&format!(
        "Wrote {} positions of total weight {}{place}.",
        grouped(done.positions),
        grouped(done.paths)
    ));
    Ok(Outcome::done_if(done.positions > 0 || args.conditions.is_empty()))
}

#[derive(Args)]
pub struct ReportArgs {
    /// The page to write
    #[arg(long, value_name = "FILE.html")]
    out: PathBuf,
    /// The ply whose shards, weights and heaviest positions are shown [default: the last stored]
    #[arg(long, value_name = "N", value_parser = args::plies())]
    ply: Option<u32>,
}

pub fn run_report(session: &Session, args: &ReportArgs) -> Result<Outcome> {
    let (store, mut file) = (session.store()?, OutputFile::create(&args.out)?);
    file.write(report(&session.context, &store, args.ply)?.as_bytes())?;
    file.commit()?;
    session.print(json!({"out": args.out.display().to_string()}), String::new)?;
    session.inform(&format!("Wrote {}.", args.out.display()));
    Ok(Outcome::Done)
}
