//! `uniqpos overnight`

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use serde_json::json;
use uniqpos::{Error, ErrorKind, Night, Overnight, OvernightPly, PlyNight, Result};

use crate::commands::build::GoalArgs;
use crate::commands::check;
use crate::flags::{self, Common};
use crate::outcome::{Outcome, exit_code};
use crate::session::{Session, bad_usage};
use crate::ui::monitor::Monitor;
use crate::ui::{forecast, output, totals};

const LOG: &str = "overnight.log";

#[derive(Args)]
#[command(
    after_help = "Run it again after any stop or crash, and it goes on. It leaves overnight.log and
a result file in the store.
Examples:
  nohup uniqpos overnight --ply 10 --no-weights --count-only --certificate ply10.json &
  nohup uniqpos overnight --ply 8 --depth 3 --mem 512M --certificate perft11.json &"
)]
pub struct OvernightArgs {
    #[command(flatten)]
    goal: GoalArgs,
    /// Count perft(N + D) [default: count the distinct positions of ply N]
    #[arg(long, value_name = "D", value_parser = flags::plies())]
    depth: Option<u32>,
    /// Recount this share by an independent route [default: 1% of a ply; 0.2% of a count's units,
    /// unless one unit would be most of the run]
    #[arg(long, value_name = "SHARE", value_parser = flags::share)]
    recheck: Option<f64>,
    /// Write the certificate of the count, or of the ply
    #[arg(long, value_name = "FILE")]
    certificate: Option<PathBuf>,
    /// Start from the positions in this file
    #[arg(long, value_name = "FILE")]
    roots: Option<PathBuf>,
    /// Estimate the whole night's time and disk, and write nothing
    #[arg(long)]
    dry_run: bool,
}

/// Returns the exit code, which the log ends with.
pub fn run(common: Common, args: &OvernightArgs) -> u8 {
    if args.dry_run {
        return exit_code(Session::start(common).and_then(|it| foresee(&it, args)), &output::say);
    }
    let log_path = common.dir.join(LOG);
    let opened = std::fs::create_dir_all(&common.dir)
        .and_then(|()| File::options().create(true).append(true).open(&log_path));
    let monitor = match opened {
        Ok(log) => Arc::new(Monitor::new(common.quiet, Some(log))),
        Err(cause) => {
            let cause =
                format!("cannot write {}: {cause}; mend that and try again", log_path.display());
            return exit_code(Err(Error::new(ErrorKind::Io, cause)), &output::say);
        }
    };
    let session = Session::with_monitor(common, Arc::clone(&monitor));
    let code = exit_code(session.and_then(|session| work(&session, args)), &|message| {
        monitor.say(message);
        output::say(message);
    });
    monitor.say(&format!("ended with exit {code}"));
    if code != 0 {
        output::say(&format!("uniqpos: ended with exit {code}; see {}", log_path.display()));
    }
    code
}

enum Work {
    Count(Overnight),
    Ply(OvernightPly),
}

fn work_of(session: &Session, args: &OvernightArgs) -> Result<Work> {
    let build = args.goal.build(session.origin(args.roots.as_deref())?);
    let can_count = !build.count_only && !build.no_weights;
    match args.depth {
        Some(depth) if can_count => {
            let mut overnight = Overnight::new(build, depth);
            overnight.recheck = args.recheck;
            overnight.certificate = args.certificate.clone();
            Ok(Work::Count(overnight))
        }
        Some(1..) => Err(bad_usage(
            "a perft needs its ply stored, with weights; leave out --depth, or --count-only and --no-weights",
        )),
        _ => {
            let mut overnight = OvernightPly::new(build);
            overnight.share = args.recheck.unwrap_or(overnight.share);
            overnight.certificate = args.certificate.clone();
            Ok(Work::Ply(overnight))
        }
    }
}

fn foresee(session: &Session, args: &OvernightArgs) -> Result<Outcome> {
    let dir = &session.common.dir;
    let work = work_of(session, args)?;
    forecast::print(session, |options| match &work {
        Work::Count(overnight) => overnight.forecast(dir, options),
        Work::Ply(overnight) => overnight.forecast(dir, options),
    })?;
    Ok(Outcome::Done)
}

fn work(session: &Session, args: &OvernightArgs) -> Result<Outcome> {
    let dir = &session.common.dir;
    let (json, text) = match work_of(session, args)? {
        Work::Count(overnight) => {
            let night = overnight.run(dir, &session.options)?;
            (json!(night), describe(&night))
        }
        Work::Ply(overnight) => {
            let night = overnight.run(dir, &session.options)?;
            (json!(night), describe_ply(&night))
        }
    };
    session.say(text.trim_end());
    session.print(&json, || text)?;
    Ok(Outcome::Done)
}

fn describe_ply(night: &PlyNight) -> String {
    let checked = night
        .checked
        .as_ref()
        .map_or("Not checked; --recheck does that.\n".into(), check::describe);
    format!(
        "root: {}\n{}{checked}The result is in {}.\n",
        night.certificate.root(),
        totals::text(&night.certificate),
        night.file.display()
    )
}

fn describe(night: &Night) -> String {
    let counted = &night.counted;
    let verified = match night.verification.repaired.len() {
        0 if night.is_deep => "Built and verified.".into(),
        0 => "Checked the store's checksums.".into(),
        files => format!("Found damage, repaired {files} files, and verified."),
    };
    let count = if counted.cached { "The count was finished earlier." } else { "Counted." };
    let recheck = match &night.recheck {
        Some(recheck) => format!("Rechecked {} of {} units.", recheck.checked, recheck.units),
        None if night.rechecked_earlier > 0 => "So was its recheck.".into(),
        None => "Not rechecked; --recheck does that.".into(),
    };
    format!(
        "perft({}) = {}\nFrom {}\n{verified} {count} {recheck} The result is in {}.\n",
        counted.total_depth,
        counted.nodes,
        night.root_name,
        night.file.display()
    )
}
