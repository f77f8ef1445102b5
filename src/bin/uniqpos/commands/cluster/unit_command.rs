//! The command lines by which a scheduler runs this program again, for the same job.

use std::fmt::Display;
use std::path::Path;

use uniqpos::cluster::{Step, Subject};
use uniqpos::{Error, ErrorKind, Result};

use super::args::JobArgs;
use super::shell::{anchored, anchored_command, expect_one_line, quote, spell};
use crate::commands::check::store_for;
use crate::flags::GivenFlags;
use crate::session::{Session, bad_usage};

/// Both parts are quoted for a shell.
pub struct UnitCommand {
    program: String,
    job: String,
}

/// The arguments of a command, not yet quoted.
#[derive(Default)]
struct Words(Vec<String>);

impl Words {
    fn flag(&mut self, long: &str, value: impl Display) {
        let value = value.to_string();
        if value.starts_with('-') {
            self.0.push(format!("--{long}={value}"));
        } else {
            self.0.extend([format!("--{long}"), value]);
        }
    }

    fn switch(&mut self, long: &str, is_on: bool) {
        self.0.extend(is_on.then(|| format!("--{long}")));
    }

    /// The job's own flags as they were given, with each file by its absolute path.
    fn job(&mut self, given: &GivenFlags) -> Result<()> {
        self.0.push(given.command_name().into());
        for flag in given.own() {
            let Some(value) = flag.value else {
                self.switch(flag.long.unwrap_or_default(), true);
                continue;
            };
            let text =
                value.to_str().ok_or_else(|| bad_usage(format!("{value:?} is not UTF-8")))?;
            let text = match (flag.long, text.split_once('=')) {
                _ if flag.is_path => spell(Path::new(text))?,
                (Some("engine"), _) => anchored_command(text),
                (Some("option"), Some((name, value))) => {
                    format!("{name}={}", anchored(value.trim()))
                }
                _ => text.into(),
            };
            match flag.long {
                Some(long) => self.flag(long, text),
                None => self.0.push(text),
            }
        }
        Ok(())
    }
}

impl UnitCommand {
    pub fn new(
        session: &Session,
        job: &JobArgs,
        given: &GivenFlags,
        tasks: u32,
    ) -> Result<UnitCommand> {
        let common = &session.common;
        let mut words = Words::default();
        words.flag("tasks", tasks);
        words.job(given)?;
        let dir = match job {
            JobArgs::Check(args) => store_for(session, args.check(session)?.certificate.root()),
            _ => common.dir.clone(),
        };
        words.flag("dir", spell(&dir)?);
        if let Some(tmp) = &common.tmp {
            words.flag("tmp", spell(tmp)?);
        }
        match job {
            _ if session.has_all_starts() => words.flag("start", "all"),
            _ if !session.names_position() => {}
            JobArgs::Solve(args) => words.flag("fen", args.split(session)?.position),
            _ => words.flag("fen", session.position()?),
        }
        words.switch("chess960", common.chess960);
        words.flag("mem", format!("{}M", session.task_memory()? >> 20));
        // This machine's cores say nothing of the others'.
        words.flag("threads", common.threads.unwrap_or(1));
        words.switch("force", common.force);
        words.switch("quiet", common.quiet);
        words.0.iter().try_for_each(|word| expect_one_line(word))?;
        let program = std::env::current_exe().map_err(|cause| {
            Error::new(ErrorKind::Io, format!("cannot find this program: {cause}"))
        })?;
        let job = Vec::from_iter(words.0.iter().map(|word| quote(word))).join(" ");
        Ok(UnitCommand { program: quote(&spell(&program)?), job })
    }

    /// `task` is shell text.
    pub fn unit(&self, step: Step, task: impl Display) -> String {
        let UnitCommand { program, job } = self;
        let at = match step.subject {
            Subject::Builds(ply) => format!(" --at {ply}"),
            Subject::Examines(ply) => format!(" --of {ply}"),
            _ => String::new(),
        };
        format!("{program} cluster unit --phase {}{at} --task {task} {job}", step.phase.name())
    }

    /// Submits what is left of the job.
    pub fn submit(&self, sbatch: &[String]) -> String {
        let option = |word: &String| quote(&format!("--sbatch={}", quote(word))) + " ";
        let options: String = sbatch.iter().map(option).collect();
        format!("{} cluster submit {options}{}", self.program, self.job)
    }
}
