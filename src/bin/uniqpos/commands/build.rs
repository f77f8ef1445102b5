//! `uniqpos build`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use uniqpos::{Build, Origin, PlyCertificate, Result, Store};

use crate::commands::stats;
use crate::flags::{self, PartArgs};
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};
use crate::ui::{forecast, totals};

#[derive(Args)]
#[command(after_help = "Examples:
  uniqpos build --ply 8 --mem 512M
  uniqpos build --ply 9 --dry-run
  uniqpos build --ply 8 --count-only --max-disk 500M
  uniqpos build --ply 10 --no-weights --count-only --certificate ply10.json
  uniqpos build --ply 11 --no-weights --count-only --part 0/16 --out part-0.json
  uniqpos build --ply 6 --moves \"e4 c5\" --dir sicilian")]
pub struct BuildArgs {
    #[command(flatten)]
    pub goal: GoalArgs,
    /// Start from the positions in this file: FEN, EPD, CSV or any export, weights optional
    #[arg(long, value_name = "FILE")]
    roots: Option<PathBuf>,
    /// Write the last ply's counts by formation, which anyone can check; .zst is packed
    #[arg(long, value_name = "FILE", conflicts_with = "part")]
    certificate: Option<PathBuf>,
    #[command(flatten)]
    part: PartArgs,
    /// Estimate positions, shards, disk and time, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Args)]
pub struct GoalArgs {
    /// The last ply; a build goes on from what the store already has
    #[arg(long, value_name = "N", value_parser = flags::plies())]
    pub ply: u32,
    /// Shards for each new ply [default: chosen from --mem]
    #[arg(long, value_name = "K", value_parser = flags::shards())]
    pub shards: Option<u32>,
    /// Count the last ply without storing it
    #[arg(long)]
    pub count_only: bool,
    /// With --count-only: do not store the ply before either [default: only if the disk is short]
    #[arg(long, requires = "count_only")]
    pub skip_parent: bool,
    /// Keep only whether a position is reached once or more often, which is quicker and smaller
    #[arg(long)]
    pub no_weights: bool,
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
        build.skip_parent = self.skip_parent;
        build.no_weights = self.no_weights;
        build.keep_last = self.keep == Keep::Last;
        build
    }
}

pub fn run(session: &Session, args: &BuildArgs) -> Result<Outcome> {
    let build = args.goal.build(session.origin(args.roots.as_deref())?);
    let dir = &session.common.dir;
    let options = &session.options;
    if args.part.part.is_some() && !build.count_only {
        return Err(bad_usage("--part needs --count-only, as a part of a ply is not stored"));
    }
    if args.dry_run {
        let foresee = |options: &_| match args.part.part {
            Some(part) => build.forecast_part(dir, part, options),
            None if args.certificate.is_some() => build.forecast_certificate(dir, options),
            None => build.forecast(dir, options),
        };
        return forecast::print(session, foresee).map(|()| Outcome::Done);
    }
    if let Some(part) = args.part.part {
        let out = args.part.out()?;
        return totals::print_part(
            session,
            build.ply,
            part,
            out,
            &build.run_part(dir, part, out, options)?,
        );
    }
    let Some(file) = &args.certificate else {
        return stats::print_up_to(session, &build.run(dir, options)?, build.ply, None);
    };
    PlyCertificate::check_path(file, options)?;
    let certificate = build.certify(dir, options)?;
    certificate.write(file, options)?;
    stats::print_up_to(session, &Store::open(dir)?, build.ply, Some(&certificate))
}
