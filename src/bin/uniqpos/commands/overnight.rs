//! `uniqpos overnight`

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use uniqpos::{Build, Error, ErrorKind, Night, Overnight, Result};

use crate::commands::build::Keep;
use crate::flags::{self, Common};
use crate::outcome::{Outcome, exit_code};
use crate::session::Session;
use crate::ui::monitor::Monitor;
use crate::ui::{forecast, output};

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
    #[arg(long, value_name = "N", value_parser = flags::plies())]
    ply: u32,
    /// The plies to count from there
    #[arg(long, value_name = "D", value_parser = flags::plies())]
    depth: u32,
    /// Recount this share of the count's units by an independent route [default: 0.2%, unless
    /// one unit would be most of the run]
    #[arg(long, value_name = "SHARE", value_parser = flags::share)]
    recheck: Option<f64>,
    /// Write the count's certificate
    #[arg(long, value_name = "FILE")]
    certificate: Option<PathBuf>,
    /// Shards for each new ply [default: chosen from --mem]
    #[arg(long, value_name = "K", value_parser = flags::shards())]
    shards: Option<u32>,
    /// Which plies stay stored
    #[arg(long, value_enum, default_value = "all")]
    keep: Keep,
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

fn overnight(session: &Session, args: &OvernightArgs) -> Result<Overnight> {
    let mut build = Build::to_ply(args.ply);
    build.origin = session.origin(args.roots.as_deref())?;
    build.shards = args.shards;
    build.keep_last = args.keep == Keep::Last;
    let mut overnight = Overnight::new(build, args.depth);
    overnight.recheck = args.recheck;
    overnight.certificate = args.certificate.clone();
    Ok(overnight)
}

fn foresee(session: &Session, args: &OvernightArgs) -> Result<Outcome> {
    let found = overnight(session, args)?.forecast(&session.common.dir, &session.options)?;
    forecast::print(session, &found).map(|()| Outcome::Done)
}

fn work(session: &Session, args: &OvernightArgs) -> Result<Outcome> {
    let night = overnight(session, args)?.run(&session.common.dir, &session.options)?;
    let text = describe(&night);
    session.say(text.trim_end());
    session.print(&night, || text)?;
    Ok(Outcome::Done)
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
