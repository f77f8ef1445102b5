//! The commands, and which code runs each.

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use uniqpos::Result;

use crate::commands::{
    analyse, book, build, census, check, cluster, diff, export, lookup, overnight, perft, recount,
    report, solve, stats, status, suite, uci, verify,
};
use crate::flags::{Common, GivenFlags, Positions};
use crate::outcome::{Outcome, exit_code};
use crate::session::{Session, bad_usage};
use crate::ui::output;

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
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

// Defining only the chosen command's flags saves a quarter of the time of the shortest runs.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Enumerate the distinct positions of each ply into the store
    Build(build::BuildArgs),
    /// Count move sequences exactly
    Perft(perft::PerftArgs),
    /// Show the counts and sizes of stored plies
    Stats(stats::StatsArgs),
    /// Check every byte of the store, and print each ply's digest
    Verify(verify::VerifyArgs),
    /// Count each ply's diagrams by kind, and its mates
    Census(census::CensusArgs),
    /// Count a ply, or one formation of it, by a second method that needs no store
    Recount(recount::RecountArgs),
    /// Recount a share of a certificate
    Check(check::CheckArgs),
    /// Say where two certificates, or two stores, differ
    Diff(diff::DiffArgs),
    /// Build, count, verify and check, with a log and a result file
    Overnight(overnight::OvernightArgs),
    /// Show how far a running or stopped job is
    Status,
    /// Give a position's weight at a ply, and the move orders that reach it
    Lookup(lookup::LookupArgs),
    /// Write a ply as EPD, CSV, plain records, Parquet or games
    Export(export::ExportArgs),
    /// Write an HTML page about the store, a summary as text, or a b-file
    Report(report::ReportArgs),
    /// Check a perft suite, with our counter or with another engine, or make one
    Suite(suite::SuiteArgs),
    /// Speak UCI: for perft tools and `go mate`, or as a book in front of another engine
    Uci(uci::UciArgs),
    /// Run a long command as work units, with Slurm or GNU parallel
    #[command(subcommand)]
    Cluster(cluster::ClusterCommand),
    /// Solve mates, selfmates, stalemates, helped play and proof games
    Solve(solve::SolveArgs),
    /// Analyse a position and a line from it at once, with an engine or for forced mates
    Analyse(analyse::AnalyseArgs),
    /// Build, probe, update and audit opening books
    #[command(subcommand)]
    Book(book::BookCommand),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    /// It has no arm for "all others", so that a new command cannot ignore a flag unnoticed.
    fn positions(&self) -> Positions {
        use Command::*;
        match self {
            Build(_)
            | Stats(_)
            | Verify(_)
            | Census(_)
            | Recount(_)
            | Overnight(_)
            | Status
            | Export(_)
            | Report(_)
            | Book(book::BookCommand::Probe { .. }) => Positions::FromFlags,
            Check(_) | Diff(_) | Book(_) => Positions::From("its files"),
            Perft(args) => Positions::from_file_if(args.each.is_some()),
            Lookup(args) => Positions::from_file_if(args.each.is_some()),
            Suite(args) => Positions::from_file_if(args.file.is_some()),
            Solve(args) => args.problem.positions(),
            Analyse(args) => Positions::from_file_if(args.pgn.is_some()),
            Uci(args) if args.book.is_some() => Positions::From("the GUI"),
            Uci(_) => Positions::FromFlags,
            Cluster(command) => command.positions(),
            Completions { .. } => Positions::From("nowhere"),
        }
    }

    fn refuse_unused(&self, common: &Common) -> Result<()> {
        if common.json && matches!(self, Command::Uci(_) | Command::Completions { .. }) {
            return Err(bad_usage(
                "--json cannot be used here, as this command has its own format",
            ));
        }
        self.positions().refuse_unused(common)
    }
}

/// Does what the command line says, and returns the exit code.
pub fn run() -> u8 {
    let mut parser = Cli::command();
    let matches = parser.get_matches_mut();
    let Cli { common, command } =
        Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    if let Err(error) = command.refuse_unused(&common) {
        return exit_code(Err(error), &output::say);
    }
    if let Command::Overnight(args) = command {
        return overnight::run(common, &args);
    }
    let given = GivenFlags::new(&parser, &matches);
    exit_code(
        Session::start(common).and_then(|session| run_in(&session, command, &given)),
        &output::say,
    )
}

fn run_in(session: &Session, command: Command, given: &GivenFlags) -> Result<Outcome> {
    match command {
        Command::Build(args) => build::run(session, &args),
        Command::Perft(args) => perft::run(session, &args),
        Command::Stats(args) => stats::run(session, &args),
        Command::Verify(args) => verify::run(session, &args),
        Command::Census(args) => census::run(session, &args),
        Command::Recount(args) => recount::run(session, &args),
        Command::Check(args) => check::run(session, &args),
        Command::Diff(args) => diff::run(session, &args),
        Command::Overnight(_) => unreachable!("it starts a session of its own"),
        Command::Status => status::run(session),
        Command::Lookup(args) => lookup::run(session, &args),
        Command::Export(args) => export::run(session, &args),
        Command::Report(args) => report::run(session, &args),
        Command::Suite(args) => suite::run(session, &args),
        Command::Uci(args) => uci::run(session, &args),
        Command::Cluster(command) => cluster::run(session, command, given),
        Command::Solve(args) => solve::run(session, &args),
        Command::Analyse(args) => analyse::run(session, &args),
        Command::Book(command) => book::run(session, &command),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "uniqpos", &mut script);
            session.print_text(&String::from_utf8_lossy(&script))?;
            Ok(Outcome::Done)
        }
    }
}
