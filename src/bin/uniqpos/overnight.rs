//! `uniqpos overnight`

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use clap::{Args, Parser};
use uniqpos::{Error, ErrorKind, Result};

use crate::args::{Cli, Common};
use crate::build::Keep;
use crate::monitor::Monitor;
use crate::session::{Session, bad_usage};
use crate::unit_command::{Words, spell};
use crate::{Outcome, args, exit_code, output};

const LOG: &str = "overnight.log";

#[derive(Args)]
#[command(
    after_help = "Run it again after any stop or crash, and it goes on. It leaves overnight.log and
result-PLY+DEPTH.json in the store.
Example:
  nohup uniqpos overnight --ply 8 --depth 3 --mem 512M --certificate perft11.json &"
)]
pub struct OvernightArgs {
    /// The last ply to build
    #[arg(long, value_name = "N", value_parser = args::plies())]
    ply: u32,
    /// The plies to count from there
    #[arg(long, value_name = "D", value_parser = args::plies())]
    depth: u32,
    /// Recount this share of the count's units by an independent route
    #[arg(long, value_name = "SHARE", default_value = "0.2%", value_parser = args::share)]
    recheck: f64,
    /// Write the count's certificate
    #[arg(long, value_name = "FILE")]
    certificate: Option<PathBuf>,
    /// Shards for each new ply [default: chosen from --mem]
    #[arg(long, value_name = "K", value_parser = args::shards())]
    shards: Option<u32>,
    /// Which plies stay stored
    #[arg(long, value_enum, default_value = "all")]
    keep: Keep,
    /// Start from the positions in this file
    #[arg(long, value_name = "FILE")]
    roots: Option<PathBuf>,
}

/// Returns the exit code, which the log ends with.
pub fn run(mut common: Common, args: &OvernightArgs) -> u8 {
    let log_path = common.dir.join(LOG);
    let opened = std::fs::create_dir_all(&common.dir)
        .and_then(|()| File::options().create(true).append(true).open(&log_path));
    let monitor = match opened {
        Ok(log) => Arc::new(Monitor::new(common.quiet, Some(log))),
        Err(cause) => return exit_code(Err(cannot_write(&log_path, cause)), &output::say),
    };
    // Each step's JSON goes into the result file.
    let wants_json = std::mem::replace(&mut common.json, true);
    let session = Session::with_monitor(common, Arc::clone(&monitor));
    let code =
        exit_code(session.and_then(|session| run_steps(&session, args, wants_json)), &|message| {
            monitor.say(message);
            output::say(message);
        });
    monitor.say(&format!("{} ended with exit {code}", now()));
    if code != 0 {
        output::say(&format!("uniqpos: ended with exit {code}; see {}", log_path.display()));
    }
    code
}

fn now() -> impl std::fmt::Display {
    humantime::format_rfc3339_seconds(SystemTime::now())
}

fn cannot_write(path: &Path, cause: io::Error) -> Error {
    Error::new(
        ErrorKind::Io,
        format!("cannot write {}: {cause}; mend that and try again", path.display()),
    )
}

/// Runs another command, and returns its JSON unless it turned out badly.
fn step(session: &Session, line: &str) -> Result<Result<String, Outcome>> {
    session.say(&format!("{} uniqpos {line}", now()));
    let words = shlex::split(&format!("uniqpos {line}")).unwrap_or_default();
    let command = Cli::try_parse_from(words).map_err(|cause| bad_usage(cause.to_string()))?.command;
    let (outcome, json) = session.capture(|| crate::run(session, command));
    Ok(match outcome? {
        Outcome::Done => Ok(json.trim_end().into()),
        other => Err(other),
    })
}

fn run_steps(session: &Session, args: &OvernightArgs, wants_json: bool) -> Result<Outcome> {
    let path = session.common.dir.join(format!("result-{}+{}.json", args.ply, args.depth));
    let mut parts = Vec::new();
    for (name, line) in ["build", "verify", "perft"].into_iter().zip(args.steps()?) {
        let mut done = step(session, &line);
        if name == "build" && done.as_ref().is_err_and(|error| error.kind() == ErrorKind::Damaged) {
            done = step(session, "verify --repair").and_then(|_| step(session, &line));
        }
        match done? {
            Ok(json) => parts.push(format!("\"{name}\":{json}")),
            Err(outcome) => return Ok(outcome),
        }
        // The build has refused any other root, so an earlier result is this one.
        let earlier = std::fs::read_to_string(&path).unwrap_or_default();
        if !earlier.is_empty() && args.certificate.as_ref().is_none_or(|file| file.exists()) {
            return print(session, &path, &earlier, wants_json);
        }
    }
    let result = format!("{{{}}}\n", parts.join(","));
    replace(&path, &result).map_err(|cause| cannot_write(&path, cause))?;
    print(session, &path, &result, wants_json)
}

impl OvernightArgs {
    fn steps(&self) -> Result<[String; 3]> {
        let mut build = Words::default();
        build.flag("--ply", self.ply);
        build.optional("--shards", self.shards);
        build.optional("--keep", (self.keep == Keep::Last).then_some("last"));
        build.optional("--roots", self.roots.as_deref().map(spell).transpose()?);
        let mut perft = Words::default();
        perft.flag("--from-ply", self.ply);
        perft.flag("--depth", self.depth);
        perft.flag("--recheck", self.recheck);
        perft.optional("--certificate", self.certificate.as_deref().map(spell).transpose()?);
        Ok([format!("build {build}"), "verify --deep --repair".into(), format!("perft {perft}")])
    }
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    let part = path.with_extension("json.part");
    let mut file = File::create(&part)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()?;
    std::fs::rename(part, path)
}

fn print(session: &Session, path: &Path, result: &str, wants_json: bool) -> Result<Outcome> {
    let damaged = |_| {
        Error::new(
            ErrorKind::Damaged,
            format!("{} is damaged; delete it, and run this again", path.display()),
        )
    };
    let json: serde_json::Value = serde_json::from_str(result).map_err(damaged)?;
    let nodes = json["perft"]["nodes"].as_str().unwrap_or_default();
    let text = format!(
        "perft({}) = {nodes}\nBuilt, verified and rechecked. The result is in {}.\n",
        json["perft"]["depth"],
        path.display()
    );
    session.print_text(if wants_json { result } else { &text })?;
    Ok(Outcome::Done)
}
