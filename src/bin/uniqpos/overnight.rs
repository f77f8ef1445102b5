//! `uniqpos overnight`

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use clap::{Args, Parser};
use serde_json::{Value, json};
use uniqpos::{Error, ErrorKind, Result};

use crate::args::{Cli, Common};
use crate::build::Keep;
use crate::monitor::Monitor;
use crate::session::{Session, bad_usage};
use crate::unit_command::{Words, spell};
use crate::{Outcome, args, exit_code, output, perft};

const LOG: &str = "overnight.log";
const USUAL_RECHECK: f64 = 0.002;
/// A recheck takes a whole unit, by a far slower route. A smaller count does not notice that, and a
/// larger one has the night for it.
const NOT_RECHECKED: Range<u128> = 10u128.pow(9)..10u128.pow(14);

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
    /// Recount this share of the count's units by an independent route [default: 0.2%, unless
    /// one unit would be most of the run]
    #[arg(long, value_name = "SHARE", value_parser = args::share)]
    recheck: Option<f64>,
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

/// A step that has turned out badly ends the run with its outcome.
enum Stop {
    Failed(Error),
    Ended(Outcome),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Failed(error)
    }
}

/// Runs another command, and returns its JSON.
fn step(session: &Session, line: &str) -> Result<Value, Stop> {
    session.say(&format!("{} uniqpos {line}", now()));
    let words = shlex::split(&format!("uniqpos {line}")).unwrap_or_default();
    let command = Cli::try_parse_from(words).map_err(|cause| bad_usage(cause.to_string()))?.command;
    let (outcome, json) = session.capture(|| crate::run(session, command));
    match outcome? {
        Outcome::Done => Ok(serde_json::from_str(&json).unwrap_or_default()),
        other => Err(Stop::Ended(other)),
    }
}

fn run_steps(session: &Session, args: &OvernightArgs, wants_json: bool) -> Result<Outcome> {
    perft::check_certificate(session, args.certificate.as_deref())?;
    let path = session.common.dir.join(format!("result-{}+{}.json", args.ply, args.depth));
    match args.work(session, &path) {
        Ok((result, deeds)) => {
            let count = &result["perft"];
            let text = format!(
                "perft({}) = {}\nFrom {}\n{deeds} The result is in {}.\n",
                count["depth"],
                count["nodes"].as_str().unwrap_or_default(),
                result["build"]["root"].as_str().unwrap_or_default(),
                path.display()
            );
            session.print_text(&if wants_json { format!("{result}\n") } else { text })?;
            Ok(Outcome::Done)
        }
        Err(Stop::Ended(outcome)) => Ok(outcome),
        Err(Stop::Failed(error)) => Err(error),
    }
}

impl OvernightArgs {
    /// Does what an earlier run has left to do, and returns the steps' JSON and what was done. The
    /// store may have been damaged since that run, so its checksums are always read.
    fn work(&self, session: &Session, path: &Path) -> Result<(Value, String), Stop> {
        let [build_line, repair_line, count_line] = self.lines()?;
        let mut repaired = 0;
        let mut verify = |flags: &str| {
            let found = step(session, &format!("{repair_line}{flags}"))?;
            repaired += found["repaired"].as_array().map_or(0, Vec::len);
            Ok::<_, Stop>((found, repaired))
        };
        let build = match step(session, &build_line) {
            Err(Stop::Failed(error)) if error.kind() == ErrorKind::Damaged => {
                verify("")?;
                step(session, &build_line)?
            }
            built => built?,
        };
        // The build has refused any other root, so an earlier result is of this count.
        let earlier = std::fs::read(path).ok().and_then(|it| serde_json::from_slice(&it).ok());
        let earlier: Value = earlier.unwrap_or_default();
        let (verified, mut deeds) =
            match earlier["verify"].is_object().then(|| verify("")).transpose()? {
                Some((found, 0)) => (found, "Checked the store's checksums.".to_owned()),
                _ => match verify(" --deep")? {
                    (found, 0) => (found, "Built and verified.".into()),
                    (found, files) => {
                        (found, format!("Found damage, repaired {files} files, and verified."))
                    }
                },
            };

        let mut count = step(session, &count_line)?;
        deeds +=
            if count["cached"] == true { " The count was finished earlier." } else { " Counted." };
        let nodes = count["nodes"].as_str().and_then(|it| it.parse().ok()).unwrap_or(0);
        let earlier_recheck = &earlier["perft"]["recheck"];
        let is_usual = !earlier_recheck.is_object() && !NOT_RECHECKED.contains(&nodes);
        let share = self.recheck.unwrap_or(if is_usual { USUAL_RECHECK } else { 0.0 });
        let wanted_units = (share * count["units"].as_f64().unwrap_or(1.0)).ceil();
        if wanted_units > earlier_recheck["units"].as_f64().unwrap_or(0.0) {
            count["recheck"] =
                step(session, &format!("{count_line} --recheck {share}"))?["recheck"].take();
            deeds +=
                &format!(" Rechecked {} of {} units.", count["recheck"]["units"], count["units"]);
        } else if earlier_recheck.is_object() {
            deeds += " So was its recheck.";
        } else {
            deeds += " Not rechecked; --recheck does that.";
        }

        let result = json!({"build": build, "verify": verified, "perft": count});
        if !earlier["verify"].is_object() || result["perft"]["recheck"].is_object() {
            replace(path, &format!("{result}\n")).map_err(|cause| cannot_write(path, cause))?;
        }
        Ok((result, deeds))
    }

    /// The commands that build, repair and count.
    fn lines(&self) -> Result<[String; 3]> {
        let mut roots = Words::default();
        roots.optional("--roots", self.roots.as_deref().map(spell).transpose()?);
        let mut build = Words::default();
        build.flag("--ply", self.ply);
        build.optional("--shards", self.shards);
        build.optional("--keep", (self.keep == Keep::Last).then_some("last"));
        let mut perft = Words::default();
        perft.flag("--from-ply", self.ply);
        perft.flag("--depth", self.depth);
        perft.optional("--certificate", self.certificate.as_deref().map(spell).transpose()?);
        let lines = [
            format!("build {build} {roots}"),
            format!("verify --repair {roots}"),
            format!("perft {perft}"),
        ];
        Ok(lines.map(|line| line.trim_end().into()))
    }
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    let part = path.with_extension("json.part");
    let mut file = File::create(&part)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()?;
    std::fs::rename(part, path)
}
