//! `uniqpos export`

use std::io::IsTerminal;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum, value_parser};
use serde_json::json;
use uniqpos::units::grouped;
use uniqpos::{Column, Condition, Export, Format, Result};

use crate::flags;
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};
use crate::ui::output::Quoted;

#[derive(Args)]
#[command(after_help = "Examples:
  uniqpos export --ply 4 --where mate
  uniqpos export --ply 6 --format parquet --out ply6.parquet
  uniqpos export --ply 6 --where \"not check, men=32\" --sample 1000 --seed 7
  uniqpos export --ply 6 --count --where \"on=Ne5 or on=ne4\"
  uniqpos export --ply 5 --split 100000 --out unit.epd")]
pub struct ExportArgs {
    /// The ply to write
    #[arg(long, value_name = "N", value_parser = flags::plies())]
    ply: u32,
    /// What to write [default: by the extension of --out, or epd]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<FormatArg>,
    /// Keep positions that meet all of: check, mate, stalemate, ep, ep-denied, new, weight>=N, weight=A..B, men<N, moves>=N, on=Ne5, castling=KQ, formation=d4+e4, material=KQPvKR; with `not`, `and` and `or`
    #[arg(long = "where", value_name = "CONDITIONS")]
    conditions: Vec<String>,
    /// Write nothing, and only count the positions and their paths
    #[arg(long, conflicts_with_all = ["format", "columns", "sample", "out"])]
    count: bool,
    /// The columns of Parquet, of fen, weight, board and turn [default: fen,weight]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    columns: Vec<Column>,
    /// Draw this many different positions
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    sample: Option<u64>,
    /// The same seed draws the same sample, however the ply was built
    #[arg(long, value_name = "S", default_value = "0", requires = "sample")]
    seed: u64,
    /// Draw in proportion to weight, not uniformly
    #[arg(long, requires = "sample")]
    by_weight: bool,
    /// The file to write [default: the standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write numbered files of this many positions
    #[arg(long, value_name = "N", requires = "out")]
    split: Option<NonZeroU64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatArg {
    Epd,
    Csv,
    Bin,
    Parquet,
    Pgn,
}

impl ExportArgs {
    fn export(&self) -> Result<Export> {
        let mut export = Export::default();
        export.out = self.out.clone().filter(|out| out != Path::new("-") || self.split.is_some());
        let extension = export.out.as_ref().and_then(|out| out.extension()?.to_str());
        export.format = match self.format.or_else(|| FormatArg::from_str(extension?, true).ok()) {
            None | Some(FormatArg::Epd) => Format::Epd,
            Some(FormatArg::Csv) => Format::Csv,
            Some(FormatArg::Bin) => Format::Bin,
            Some(FormatArg::Parquet) => Format::Parquet,
            Some(FormatArg::Pgn) => Format::Pgn,
        };
        for text in &self.conditions {
            export.conditions.extend(Condition::parse_list(text)?);
        }
        export.columns = self.columns.clone();
        export.sample = self.sample;
        export.seed = self.seed;
        export.by_weight = self.by_weight;
        export.split = self.split;
        Ok(export)
    }
}

pub fn run(session: &Session, args: &ExportArgs) -> Result<Outcome> {
    let export = args.export()?;
    if args.count {
        return count(session, args.ply, &export.conditions);
    }
    let is_text = matches!(export.format, Format::Epd | Format::Csv | Format::Pgn);
    let is_terminal = std::io::stdout().is_terminal();
    if export.out.is_none() && (session.common.json || is_terminal && !is_text) {
        return Err(bad_usage(
            "the positions cannot share the standard output with JSON or a terminal; pass --out FILE",
        ));
    }
    if export.out.is_none() && is_terminal {
        session.monitor.silence();
    }
    let store = session.store()?;
    let done = store.export(args.ply, &export, std::io::stdout(), &session.options)?;

    let paths = store.stats(args.ply)?.has_weights.then_some(done.paths);
    let files: Vec<String> = done.files.iter().map(|file| file.display().to_string()).collect();
    let positions = done.positions;
    let json = json!({"ply": args.ply, "positions": positions, "paths": paths.map(Quoted), "files": files});
    session.print(&json, String::new)?;
    let place = match &files[..] {
        [] => String::new(),
        [file] => format!(" to {file}"),
        [first, .., last] => format!(" to {} files, {first} to {last}", files.len()),
    };
    let weight =
        paths.map(|paths| format!(" of total weight {}", grouped(paths))).unwrap_or_default();
    session.inform(&format!("Wrote {} positions{weight}{place}.", grouped(done.positions)));
    Ok(Outcome::done_if(done.positions > 0 || args.conditions.is_empty()))
}

fn count(session: &Session, ply: u32, conditions: &[Condition]) -> Result<Outcome> {
    let store = session.store()?;
    let counted = store.count(ply, conditions, &session.options)?;
    let paths = store.stats(ply)?.has_weights.then_some(counted.paths);
    session.print(&json!({"positions": counted.positions, "paths": paths.map(Quoted)}), || {
        let paths = paths.map(|paths| format!(", {} paths", grouped(paths))).unwrap_or_default();
        format!("{} positions{paths}\n", grouped(counted.positions))
    })?;
    Ok(Outcome::Done)
}
