//! The flags that every command takes.

use std::path::PathBuf;

use clap::Args;

use super::values::{Start, size, start};

pub const DEFAULT_DIR: &str = "./uniqpos-data";

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Common {
    /// The store
    #[arg(long, global = true, env = "UNIQPOS_DIR", default_value = DEFAULT_DIR)]
    pub dir: PathBuf,
    /// Cap on the process's resident memory; at least 32M [default: 512M for each thread and at least 1G, within half of what is free]
    #[arg(long, global = true, value_name = "SIZE", value_parser = size)]
    pub mem: Option<u64>,
    /// Worker threads [default: all cores]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<usize>,
    /// The root position [default: the store's root, or the start position]
    #[arg(long, global = true)]
    pub fen: Option<String>,
    /// A Chess960 start as the root: its number, White's and Black's as in 12,345, or `all`
    #[arg(long, global = true, value_name = "NUMBER", value_parser = start, conflicts_with = "fen")]
    pub start: Option<Start>,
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
    /// Let an output replace a file of another kind, or an input that holds more than it will
    #[arg(long, global = true)]
    pub force: bool,
    /// Print one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Show no progress
    #[arg(long, short, global = true)]
    pub quiet: bool,
}
