//! The command lines by which a scheduler runs this program again, for the same job.

use std::fmt::Display;
use std::path::Path;

use uniqpos::cluster::{Step, Subject};
use uniqpos::solve::{Aim, Stipulation};
use uniqpos::{Error, ErrorKind, Result};

use crate::build::Keep;
use crate::check::{CheckArgs, store_for};
use crate::cluster_args::JobArgs;
use crate::session::{Session, bad_usage};

/// Both parts are quoted for a shell.
pub struct UnitCommand {
    program: String,
    job: String,
}

/// A word that any POSIX shell reads back exactly.
pub fn quote(word: &str) -> String {
    shell_escape::unix::escape(word.into()).into_owned()
}

/// Commands stand one to a line, in scripts and in lists of units, and no text may end its line.
pub fn expect_one_line(text: &str) -> Result<()> {
    if text.contains(char::is_control) {
        let cause = format!("{text:?} cannot stand in a script: leave out its control characters");
        return Err(bad_usage(cause));
    }
    Ok(())
}

/// An absolute path, as one line of text.
pub fn spell(path: &Path) -> Result<String> {
    let absolute = std::path::absolute(path).ok();
    let text =
        absolute.as_deref().and_then(Path::to_str).filter(|it| !it.contains(char::is_control));
    text.map(str::to_owned).ok_or_else(|| {
        bad_usage(format!(
            "{path:?} cannot stand in a script: use a path in UTF-8, without control characters"
        ))
    })
}

/// Words for a shell.
#[derive(Default)]
pub struct Words(Vec<String>);

impl Display for Words {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.join(" "))
    }
}

impl Words {
    fn word(&mut self, word: &str) {
        self.0.push(quote(word));
    }

    pub fn flag(&mut self, name: &str, value: impl Display) {
        self.word(name);
        self.word(&value.to_string());
    }

    pub fn optional(&mut self, name: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.flag(name, value);
        }
    }

    fn switch(&mut self, name: &str, is_on: bool) {
        if is_on {
            self.word(name);
        }
    }

    fn job(&mut self, job: &JobArgs) -> Result<()> {
        match job {
            JobArgs::Build(args) => {
                self.word("build");
                self.flag("--ply", args.ply);
                self.optional("--shards", args.shards);
                self.switch("--count-only", args.count_only);
                self.optional("--keep", (args.keep == Keep::Last).then_some("last"));
            }
            JobArgs::Perft(args) => {
                self.word("perft");
                self.flag("--from-ply", args.from_ply);
                self.flag("--depth", args.depth);
                self.switch("--breakdown", args.breakdown);
                self.switch("--standalone", args.standalone);
                self.optional("--certificate", args.certificate.as_deref().map(spell).transpose()?);
            }
            JobArgs::Census(args) => {
                self.word("census");
                self.flag("--ply", args.ply);
            }
            JobArgs::Check(args) => self.check(args)?,
            JobArgs::Verify(args) => {
                self.word("verify");
                self.word("--deep");
                self.optional("--ply", args.ply);
            }
            JobArgs::Solve(args) => {
                self.word("solve");
                match args.stipulation() {
                    Some(Stipulation::Forced(Aim::Mate, moves)) => self.flag("--mate", moves),
                    other => self.optional("--stip", other),
                }
                self.optional("--epd", args.file().map(spell).transpose()?);
                self.optional("--time", args.time.map(|time| time.as_secs_f64()));
                self.optional("--solutions", args.solutions);
                self.switch("--any", args.any);
                self.switch("--sound", args.sound);
            }
        }
        Ok(())
    }

    fn check(&mut self, args: &CheckArgs) -> Result<()> {
        self.word("check");
        self.word(&spell(&args.file)?);
        self.optional("--share", args.classes.is_empty().then_some(args.share));
        self.optional("--seed", args.seed);
        for class in &args.classes {
            self.flag("--class", class);
        }
        if let Some(engine) = &args.engine.engine {
            self.flag("--engine", engine);
            self.flag("--perft-command", &args.perft_command);
        }
        for (name, value) in &args.engine.options {
            self.flag("--option", format!("{name}={value}"));
        }
        self.optional("--timeout", args.engine.timeout.map(|time| time.as_secs_f64()));
        Ok(())
    }
}

impl UnitCommand {
    pub fn new(session: &Session, job: &JobArgs, tasks: u32) -> Result<UnitCommand> {
        let common = &session.common;
        let mut words = Words::default();
        words.flag("--tasks", tasks);
        words.job(job)?;
        let dir = match job {
            JobArgs::Check(args) => store_for(session, args.check(session)?.certificate.root()),
            _ => common.dir.clone(),
        };
        words.flag("--dir", spell(&dir)?);
        words.optional("--tmp", common.tmp.as_deref().map(spell).transpose()?);
        match job {
            _ if !session.names_position() => {}
            JobArgs::Solve(args) => words.flag("--fen", args.split(session)?.position),
            _ => words.flag("--fen", session.position()?),
        }
        words.switch("--chess960", common.chess960);
        words.flag("--mem", format!("{}M", session.resources.memory >> 20));
        // This machine's cores say nothing of the others'.
        words.flag("--threads", common.threads.unwrap_or(1));
        words.switch("--force", common.force);
        words.switch("--quiet", common.quiet);
        words.0.iter().try_for_each(|word| expect_one_line(word))?;
        let program = std::env::current_exe().map_err(|cause| {
            Error::new(ErrorKind::Io, format!("cannot find this program: {cause}"))
        })?;
        Ok(UnitCommand { program: quote(&spell(&program)?), job: words.to_string() })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_words_come_back_unchanged() {
        for word in ["", "plain", "a b", "it's \"here\"", "$(x) `y` \\ * ~ ; !"] {
            assert_eq!(shlex::split(&quote(word)), Some(vec![word.to_owned()]));
        }
    }
}
