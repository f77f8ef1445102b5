//! The flags of `uniqpos stats`.

use clap::{Args, ValueEnum};

use crate::flags;

#[derive(Args, Default)]
pub struct StatsArgs {
    /// Only this ply
    #[arg(long, value_name = "N", value_parser = flags::plies())]
    pub ply: Option<u32>,
    /// List each shard
    #[arg(long)]
    pub shards: bool,
    /// List the N heaviest positions, and the histogram (reads the ply)
    #[arg(long, value_name = "N")]
    pub top: Option<u32>,
    /// Show how many positions have each weight (reads the ply)
    #[arg(long)]
    pub histogram: bool,
    /// Count distinct piece placements (deduplicates the ply once more)
    #[arg(long)]
    pub diagrams: bool,
    /// Show how many positions have each kind of this (reads the ply)
    #[arg(long, value_enum)]
    pub by: Option<Kind>,
    /// CSV has one table: the one that a flag asks for, or else that of the plies
    #[arg(long, value_enum, default_value = "text")]
    pub format: TableFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Kind {
    Material,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum TableFormat {
    #[default]
    Text,
    Csv,
}
