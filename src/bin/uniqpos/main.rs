//! The `uniqpos` command. It parses, calls the library, and prints.

mod allocator;
mod analyse;
mod args;
mod book;
mod build;
mod census;
mod check;
mod cluster;
mod cluster_args;
mod diff;
mod engine_args;
mod export;
mod listing;
mod lookup;
mod monitor;
mod output;
mod overnight;
mod perft;
mod process;
mod session;
mod slurm;
mod solve;
mod stats;
mod status;
mod suite;
mod uci;
mod unit_command;
mod verify;
mod wording;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use uniqpos::{ErrorKind, Result};

use self::args::{Cli, Command};
use self::session::Session;

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

/// How a command turned out, and so the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Done = 0,
    /// A check disagreed, or nothing was found.
    Negative = 1,
    BadInput = 2,
    SystemFailure = 3,
    Damaged = 4,
}

impl Outcome {
    fn done_if(holds: bool) -> Outcome {
        if holds { Outcome::Done } else { Outcome::Negative }
    }
}

fn main() -> ExitCode {
    let Cli { common, command } = Cli::parse();
    process::prepare();
    ExitCode::from(match command {
        Command::Overnight(args) => overnight::run(common, &args),
        _ => exit_code(
            Session::start(common).and_then(|session| run(&session, command)),
            &output::say,
        ),
    })
}

fn run(session: &Session, command: Command) -> Result<Outcome> {
    match command {
        Command::Build(args) => build::run(session, &args),
        Command::Perft(args) => perft::run(session, &args),
        Command::Stats(args) => stats::run(session, &args),
        Command::Verify(args) => verify::run(session, &args),
        Command::Census(args) => census::run(session, &args),
        Command::Check(args) => check::run(session, &args),
        Command::Diff(args) => diff::run(session, &args),
        Command::Overnight(_) => unreachable!("it starts a session of its own"),
        Command::Status => status::run(session),
        Command::Lookup(args) => lookup::run(session, &args),
        Command::Export(args) => export::run(session, &args),
        Command::Report(args) => export::run_report(session, &args),
        Command::Suite(args) => suite::run(session, &args),
        Command::Uci(args) => uci::run(session, &args),
        Command::Cluster(command) => cluster::run(session, command),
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

/// Tells `say` of any error.
fn exit_code(result: Result<Outcome>, say: &dyn Fn(&str)) -> u8 {
    let error = match result {
        Ok(outcome) => return outcome as u8,
        Err(error) => error,
    };
    let outcome = match error.kind() {
        ErrorKind::Stopped => {
            // Without a signal, it was the reader of our output that left.
            let Some(signal) = process::signal_received() else { return Outcome::Done as u8 };
            say("uniqpos: stopped; work in a store goes on from here with the same command");
            return 128 + signal;
        }
        ErrorKind::Disagreement => Outcome::Negative,
        ErrorKind::Input => Outcome::BadInput,
        ErrorKind::Damaged | ErrorKind::Newer => Outcome::Damaged,
        _ => Outcome::SystemFailure,
    };
    say(&format!("error: {}", wording::of(error.message())));
    outcome as u8
}
