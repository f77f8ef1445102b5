//! The flags of `uniqpos cluster`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand, value_parser};
use uniqpos::cluster::{Task, Work};
use uniqpos::{Count, Phase, Result};

use super::sum::SumArgs;
use crate::commands::build::GoalArgs;
use crate::commands::census::CensusArgs;
use crate::commands::check::CheckArgs;
use crate::commands::solve::ProblemArgs;
use crate::commands::verify::VerifyArgs;
use crate::flags;
use crate::session::{Session, bad_usage};

const MAX_TASKS: i64 = 1 << 16;

#[derive(Subcommand)]
#[command(
    defer = true,
    after_help = "Examples:
  uniqpos cluster submit --tasks 64 --sbatch=--time=4:00:00 build --ply 10 --mem 8G --threads 8
  uniqpos cluster plan perft --from-ply 7 --depth 2 | parallel
  uniqpos cluster sum part-*.json --certificate ply11.json"
)]
pub enum ClusterCommand {
    /// Submit all that is missing of a job, as Slurm arrays joined by dependencies
    Submit {
        /// Print the scripts instead
        #[arg(long, global = true)]
        dry_run: bool,
        /// Options for sbatch, as a shell would split them; may be repeated
        #[arg(long, global = true, value_name = "OPTIONS", allow_hyphen_values = true)]
        sbatch: Vec<String>,
        #[command(flatten)]
        job: SharedJob,
    },
    /// Print the next phase's units, one command a line; nothing once the job is done
    Plan(SharedJob),
    /// Run one unit; `submit` and `plan` write these commands
    Unit {
        /// The phase that the unit belongs to
        #[arg(long, value_parser = phase())]
        phase: Phase,
        /// The ply being built
        #[arg(long, value_name = "PLY", value_parser = flags::plies())]
        at: Option<u32>,
        /// The ply being examined
        #[arg(long, value_name = "PLY", value_parser = flags::plies(), conflicts_with = "at")]
        of: Option<u32>,
        #[command(flatten)]
        task: TaskArg,
        /// For a standalone count: write result files here, and nothing to the store
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        #[command(flatten)]
        job: SharedJob,
    },
    /// List the store's files that one task of a standalone count reads
    Files {
        #[command(flatten)]
        task: TaskArg,
        #[command(flatten)]
        count: CountArgs,
    },
    /// Add up parts or result files, refusing any that is missing, foreign or in conflict
    Sum(SumArgs),
}

#[derive(Args)]
pub struct TaskArg {
    /// Take the units whose number is I modulo N
    #[arg(long, value_name = "I/N", default_value = "0/1")]
    pub task: Task,
}

#[derive(Args)]
pub struct SharedJob {
    /// Tasks that each phase is split into
    #[arg(long, global = true, value_name = "N", default_value = "16", value_parser = value_parser!(u32).range(1..=MAX_TASKS))]
    pub tasks: u32,
    #[command(subcommand)]
    pub job: JobArgs,
}

#[derive(Subcommand)]
pub enum JobArgs {
    /// Build plies
    Build(GoalArgs),
    /// Count from a ply, first building what is missing
    Perft(CountArgs),
    /// Take a census, first building what is missing
    Census(CensusArgs),
    /// Recount some classes of a certificate, first building what is missing
    Check(CheckArgs),
    /// Derive the digests for `verify --deep`
    Verify(VerifyArgs),
    /// Solve a collection, or one problem split at its first moves
    Solve(ProblemArgs),
}

#[derive(Args)]
pub struct CountArgs {
    #[arg(long, value_name = "P", value_parser = flags::plies())]
    pub from_ply: u32,
    #[arg(long, value_name = "D", value_parser = flags::plies())]
    pub depth: u32,
    #[arg(long)]
    pub breakdown: bool,
    /// Each unit reads one shard and no spill, so it can run without the shared disk
    #[arg(long)]
    pub standalone: bool,
    /// Count the classes too, and write the certificate here at the end
    #[arg(long, value_name = "FILE", conflicts_with = "breakdown")]
    pub certificate: Option<PathBuf>,
}

fn phase() -> impl TypedValueParser<Value = Phase> {
    let names = PossibleValuesParser::new(Phase::ALL.iter().map(|phase| phase.name()));
    names.try_map(|name| {
        Phase::ALL.iter().copied().find(|it| it.name() == name).ok_or("no such phase")
    })
}

impl ClusterCommand {
    pub fn positions(&self) -> flags::Positions {
        use ClusterCommand::*;
        match self {
            Submit { job, .. } | Plan(job) | Unit { job, .. } => match &job.job {
                JobArgs::Check(_) => flags::Positions::From("its file"),
                JobArgs::Solve(args) => args.positions(),
                JobArgs::Build(_) | JobArgs::Perft(_) | JobArgs::Census(_) | JobArgs::Verify(_) => {
                    flags::Positions::FromFlags
                }
            },
            Files { .. } | Sum(_) => flags::Positions::FromFlags,
        }
    }
}

impl CountArgs {
    pub fn count(&self, session: &Session) -> Result<Count> {
        let mut count = Count::new(self.from_ply, self.depth);
        count.origin = session.origin(None)?;
        count.breakdown = self.breakdown;
        count.certificate = self.certificate.is_some();
        count.standalone = self.standalone;
        Ok(count)
    }
}

impl JobArgs {
    pub fn work(&self, session: &Session) -> Result<Work> {
        if session.common.max_disk.is_some() {
            return Err(bad_usage(
                "cluster jobs spill a whole ply at once, so --max-disk is for local runs only",
            ));
        }
        Ok(match self {
            JobArgs::Build(args) => Work::Build(args.build(session.origin(None)?)),
            JobArgs::Perft(args) => Work::Count(args.count(session)?),
            JobArgs::Census(args) => Work::Census(args.census(session)?),
            JobArgs::Check(args) => Work::Check(Box::new(args.check(session)?)),
            JobArgs::Verify(args) if !args.deep || args.repair => {
                return Err(bad_usage(
                    "a cluster runs `verify --deep`; repair with the local command",
                ));
            }
            JobArgs::Verify(args) => Work::Verify(args.verify(session)?),
            JobArgs::Solve(args) => match args.file() {
                Some(file) => Work::Collection(args.collection(session, file)),
                None => Work::Problem(args.split(session)?),
            },
        })
    }
}
