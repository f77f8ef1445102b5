//! The commands, and the flags that all of them take.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, value_parser};

use uniqpos::solve::MAX_MATE_LENGTH;
use uniqpos::{MAX_PLY, MAX_SHARDS};

pub const DEFAULT_DIR: &str = "./uniqpos-data";

const EXAMPLES: &str = "\
Examples:
  uniqpos build --ply 8 --mem 512M        every position after 8 half-moves
  uniqpos perft --from-ply 8 --depth 3    perft(11), from that set
  uniqpos stats --ply 8 --shards          what is stored
  uniqpos verify --deep                   check it by a second route
  uniqpos perft --depth 5 --divide --moves \"e4 c5\"

Exit codes:
  0 done   1 a check disagreed, or nothing was found   2 bad usage or input
  3 out of disk, store locked, a count past 2^128, a failing engine, or another I/O failure
  4 damaged store, or one from a newer version   130, 143 stopped by a signal";

/// Every distinct chess position at each ply, and exact deep perft counts from them.
#[derive(Parser)]
#[command(name = "uniqpos", version, after_help = EXAMPLES, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

// Defining only the chosen command's flags saves a quarter of the time of the shortest runs.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Enumerate the distinct positions of each ply into the store
    Build(super::build::BuildArgs),
    /// Count move sequences exactly
    Perft(super::perft::PerftArgs),
    /// Show the counts and sizes of stored plies
    Stats(super::stats::StatsArgs),
    /// Check every byte of the store, and print each ply's digest
    Verify(super::verify::VerifyArgs),
    /// Count each ply's diagrams by kind, and its mates
    Census(super::census::CensusArgs),
    /// Recount some classes of a certificate
    Check(super::check::CheckArgs),
    /// Say where two certificates, or two stores, differ
    Diff(super::diff::DiffArgs),
    /// Build, verify, count and recheck, with a log and a result file
    Overnight(super::overnight::OvernightArgs),
    /// Show how far a running or stopped job is
    Status,
    /// Give a position's weight at a ply, and the move orders that reach it
    Lookup(super::lookup::LookupArgs),
    /// Write a ply as EPD, CSV, plain records or Parquet
    Export(super::export::ExportArgs),
    /// Write one HTML page about the store
    Report(super::export::ReportArgs),
    /// Check a perft suite, with our counter or with another engine
    Suite(super::suite::SuiteArgs),
    /// Speak UCI: for perft tools and `go mate`, or as a book in front of another engine
    Uci(super::uci::UciArgs),
    /// Run a long command as work units, with Slurm or GNU parallel
    #[command(subcommand)]
    Cluster(super::cluster_args::ClusterCommand),
    /// Solve mates, selfmates, stalemates, helped play and proof games
    Solve(super::solve::SolveArgs),
    /// Analyse a position and a line from it at once, with an engine or for forced mates
    Analyse(super::analyse::AnalyseArgs),
    /// Build, probe, update and audit opening books
    #[command(subcommand)]
    Book(super::book::BookCommand),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Common {
    /// The store
    #[arg(long, global = true, env = "UNIQPOS_DIR", default_value = DEFAULT_DIR)]
    pub dir: PathBuf,
    /// Cap on the process's resident memory; at least 32M [default: 1G, or less in a small container]
    #[arg(long, global = true, value_name = "SIZE", value_parser = size)]
    pub mem: Option<u64>,
    /// Worker threads [default: all cores]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<usize>,
    /// The root position [default: the store's root, or the start position]
    #[arg(long, global = true)]
    pub fen: Option<String>,
    /// Moves that lead on to the root, in UCI or SAN
    #[arg(long, global = true)]
    pub moves: Option<String>,
    /// Read KQkq as the outermost rooks, and write castling as king takes rook
    #[arg(long, global = true)]
    pub chess960: bool,
    /// Put spill and other temporary files in this folder
    #[arg(long, global = true, value_name = "DIR")]
    pub tmp: Option<PathBuf>,
    /// Hold peak disk use, of the store and its spill together, by making more passes
    #[arg(long, global = true, value_name = "SIZE", value_parser = size)]
    pub max_disk: Option<u64>,
    /// Let an output replace a file of another kind, or an input with less
    #[arg(long, global = true)]
    pub force: bool,
    /// Print one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Show no progress
    #[arg(long, short, global = true)]
    pub quiet: bool,
}

/// Reads a ply or a depth.
pub fn plies() -> clap::builder::RangedI64ValueParser<u32> {
    value_parser!(u32).range(..=i64::from(MAX_PLY))
}

/// Reads `0.25` or `25%`.
pub fn share(text: &str) -> Result<f64, &'static str> {
    let (number, scale) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let share = number.trim().parse::<f64>().map(|number| number / scale).ok();
    share
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("expected a share from 0 to 1, such as 0.25 or 25%")
}

/// Reads `512M`, `512MB`, `512MiB`, `1.5g` and so on. Every unit is a power of 1024.
fn size(text: &str) -> Result<u64, &'static str> {
    const LIMIT: u64 = 1 << 62;
    let text = if text.starts_with('.') { format!("0{text}") } else { text.into() };
    let size = parse_size::Config::new().with_binary().parse_size(text).ok();
    size.filter(|&size| size < LIMIT).ok_or("expected a size such as 512M or 1.5G")
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected seconds, from 0.001 up")
}

/// Reads the length of a mate.
pub fn moves() -> clap::builder::RangedI64ValueParser<u8> {
    value_parser!(u8).range(1..=i64::from(MAX_MATE_LENGTH))
}

pub fn shards() -> clap::builder::RangedI64ValueParser<u32> {
    value_parser!(u32).range(1..=i64::from(MAX_SHARDS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_binary_however_they_are_spelled() {
        for text in ["512M", "512m", "512MB", "512MiB", "0.5G", ".5G", "512 M", "536870912"] {
            assert_eq!(size(text), Ok(512 << 20), "{text}");
        }
        for text in ["", "M", "-1G", "1.2.3G", "12X", "99999999P"] {
            assert!(size(text).is_err(), "{text}");
        }
    }
}
