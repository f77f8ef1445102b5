//! `uniqpos build`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use uniqpos::units::grouped;
use uniqpos::{Build, Comparison, CountedShard, CountedShards, Origin, Result, ShardChoice};

use crate::commands::stats;
use crate::flags;
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};
use crate::ui::{forecast, output};

#[derive(Args)]
#[command(after_help = "Examples:
  uniqpos build --ply 8 --mem 512M
  uniqpos build --ply 9 --dry-run
  uniqpos build --ply 8 --count-only --max-disk 500M
  uniqpos build --ply 10 --no-weights --count-only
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
    /// Count only these shards of the last ply, such as 3,17, or a share of them, such as 1%
    #[arg(long, value_name = "WHICH", requires = "count_only", conflicts_with = "dry_run")]
    only_shards: Option<String>,
    /// The same seed draws the same shards
    #[arg(long, value_name = "S", default_value = "0", requires = "only_shards")]
    seed: u64,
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
    if args.dry_run {
        forecast::print(session, &build.forecast(&session.common.dir, &session.options)?)?;
        return Ok(Outcome::Done);
    }
    if let Some(text) = &args.only_shards {
        return count_shards(session, &build, &choice(text, args.seed)?);
    }
    let store = build.run(&session.common.dir, &session.options)?;
    stats::print_up_to(session, &store, build.ply)
}

fn choice(text: &str, seed: u64) -> Result<ShardChoice> {
    if text.ends_with('%') {
        return Ok(ShardChoice::Drawn(flags::share(text).map_err(bad_usage)?, seed));
    }
    let listed = text.split(',').map(|number| number.trim().parse()).collect::<Result<_, _>>();
    listed.map(ShardChoice::Listed).map_err(|_| bad_usage("--only-shards takes 3,17 or 1%"))
}

fn count_shards(session: &Session, build: &Build, choice: &ShardChoice) -> Result<Outcome> {
    let found = build.count_shards(&session.common.dir, choice, &session.options)?;
    session.print(&found, || {
        let row = |it: &CountedShard| {
            let unique =
                output::marked(Comparison::new("unique", it.unique, it.expected.map(u128::from)));
            vec![it.shard.to_string(), unique, grouped(it.once)]
        };
        let table =
            output::table(&["shard", "unique  ", "reached once"], found.counted.iter().map(row));
        let verdict = match found.agrees() {
            Some(true) => "They agree with the finished ply.",
            Some(false) => "They DISAGREE with the finished ply.",
            None => "The ply is not finished, so they count toward it.",
        };
        let CountedShards { ply, shards, counted, .. } = &found;
        format!("{table}Counted {} of the {shards} shards of ply {ply}. {verdict}\n", counted.len())
    })?;
    Ok(Outcome::done_if(found.agrees() != Some(false)))
}
