//! `uniqpos cluster`

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args, Subcommand, value_parser};
use serde_json::json;

use super::build::{GoalArgs, Keep};
use super::perft::{Answer, measure};
use super::session::Session;
use super::solve::{Verdict, run_collection};
use super::stats::Summary;
use super::{Outcome, args};
use crate::enumerate::Goal;
use crate::enumerate::shuffle::Task;
use crate::cluster::slurm::{self, Batch, Request, quote};
use crate::cluster::{Phase, Stage, Work, gather, run_unit};
use crate::error::{Error, Result};
use crate::perft::ledger::Ledger;
use crate::perft::plan::CountSpec;
use crate::solve::collection::{self, Problem};
use crate::store::lock::Access;
use crate::store::{Store, Writer};

const MAX_TASKS: i64 = 1 << 16;

#[derive(Subcommand)]
#[command(after_help = "Examples:
  uniqpos cluster submit --tasks 64 --sbatch=--time=4:00:00 build --ply 10 --mem 8G --threads 8
  uniqpos cluster plan perft --from-ply 7 --depth 2 | parallel")]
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
        #[arg(long, value_enum)]
        phase: Phase,
        /// The ply being built
        #[arg(long, value_name = "PLY", value_parser = args::plies())]
        at: Option<u32>,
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
    /// Add up result files into the store, refusing any that is missing, foreign or in conflict
    Sum {
        /// Result files, or folders of them
        results: Vec<PathBuf>,
        #[command(flatten)]
        count: CountArgs,
    },
}

#[derive(Args)]
pub struct TaskArg {
    /// Take the units whose number is I modulo N
    #[arg(long, value_name = "I/N", default_value = "0/1", value_parser = parse_task)]
    task: Task,
}

fn parse_task(text: &str) -> Result<Task, &'static str> {
    let task = text
        .split_once('/')
        .and_then(|(index, of)| Some(Task { index: index.parse().ok()?, of: of.parse().ok()? }));
    task.filter(|task| task.index < task.of).ok_or("expected I/N with I from 0 to N - 1")
}

#[derive(Args)]
pub struct SharedJob {
    /// Tasks that each phase is split into
    #[arg(long, global = true, value_name = "N", default_value = "16", value_parser = value_parser!(u32).range(1..=MAX_TASKS))]
    tasks: u32,
    #[command(subcommand)]
    job: JobArgs,
}

#[derive(Subcommand)]
enum JobArgs {
    /// Build plies
    Build(GoalArgs),
    /// Count from a ply, first building what is missing
    Perft(CountArgs),
    /// Solve a collection, or one problem split at its first moves
    #[command(group(ArgGroup::new("problems").required(true).multiple(true).args(["mate", "epd"])))]
    Solve {
        #[arg(long, value_name = "N", value_parser = args::moves())]
        mate: Option<u8>,
        #[arg(long, value_name = "FILE")]
        epd: Option<PathBuf>,
        /// For each problem or first move
        #[arg(long, value_name = "SECONDS", value_parser = args::seconds)]
        time: Option<f64>,
    },
}

#[derive(Args)]
pub struct CountArgs {
    #[arg(long, value_name = "P", value_parser = args::plies())]
    from_ply: u32,
    #[arg(long, value_name = "D", value_parser = args::plies())]
    depth: u32,
    #[arg(long)]
    breakdown: bool,
    /// Each unit reads one shard and no spill, so it can run without the shared disk
    #[arg(long)]
    standalone: bool,
}

impl CountArgs {
    fn question(&self) -> Result<CountSpec> {
        CountSpec {
            from_ply: self.from_ply,
            depth: self.depth,
            measure: measure(self.breakdown),
            standalone: self.standalone,
        }
        .checked()
    }
}

/// An absolute path, as one line of text.
fn spell(path: &Path) -> Result<String> {
    let absolute = std::path::absolute(path).map_err(|cause| Error::io("resolve", path, cause))?;
    let text = absolute.to_str().filter(|text| !text.contains(char::is_control));
    text.map(str::to_owned).ok_or_else(|| {
        Error::input(format!(
            "{path:?} cannot stand in a script: use a path in UTF-8, without control characters"
        ))
    })
}

impl SharedJob {
    fn work(&self, session: &Session) -> Result<Work> {
        if session.common.max_disk.is_some() {
            return Err(Error::input(
                "cluster jobs spill a whole ply at once, so --max-disk is for local runs only",
            ));
        }
        let (mut goal, question) = match &self.job {
            JobArgs::Build(args) => (args.goal(), None),
            JobArgs::Perft(args) => {
                (Goal { ply: args.from_ply, ..Goal::default() }, Some(args.question()?))
            }
            JobArgs::Solve { mate, epd, time } => {
                let problems = match epd {
                    Some(file) => {
                        collection::read(&session.context, file, session.castling(), *mate)?
                    }
                    None => Problem::split(&session.position()?, mate.unwrap_or(1)),
                };
                return Ok(Work::Problems { problems, seconds: *time });
            }
        };
        if let Some((store, root)) = Store::find(&session.common.dir)?.zip(session.root()?) {
            store.expect_root(&root)?;
        }
        goal.hints.tasks = self.tasks;
        Ok(Work::Plies { goal, question })
    }

    /// Returns the words before and after a unit's own, quoted. A unit gets one thread unless
    /// told otherwise, since this machine's cores say nothing of the others'.
    fn command(&self, session: &Session, tasks: u32) -> Result<(String, String)> {
        let (common, mut words) = (&session.common, vec!["--tasks".to_owned(), tasks.to_string()]);
        let mut flag = |name: &str, value: Option<String>| {
            words.extend(
                value
                    .map(|value| [name.to_owned(), value])
                    .into_iter()
                    .flatten()
                    .filter(|word| !word.is_empty()),
            )
        };
        let (text, switch) =
            (|number: u32| Some(number.to_string()), |on: bool| on.then(String::new));
        match &self.job {
            JobArgs::Build(args) => {
                flag("build", switch(true));
                flag("--ply", text(args.ply));
                flag("--shards", args.shards.and_then(text));
                flag("--count-only", switch(args.count_only));
                flag("--keep", (args.keep == Keep::Last).then(|| "last".into()));
            }
            JobArgs::Perft(args) => {
                flag("perft", switch(true));
                flag("--from-ply", text(args.from_ply));
                flag("--depth", text(args.depth));
                flag("--breakdown", switch(args.breakdown));
                flag("--standalone", switch(args.standalone));
            }
            JobArgs::Solve { mate, epd, time } => {
                flag("solve", switch(true));
                flag("--mate", mate.map(u32::from).and_then(text));
                flag("--epd", epd.as_deref().map(spell).transpose()?);
                flag("--time", time.map(|seconds| seconds.to_string()));
            }
        }
        flag("--dir", Some(spell(&common.dir)?));
        flag("--tmp", common.tmp.as_deref().map(spell).transpose()?);
        flag("--fen", session.root()?.and_then(|root| root.fen));
        flag("--chess960", switch(common.chess960));
        flag("--mem", Some(format!("{}M", common.mem >> 20)));
        flag("--threads", Some(common.threads.unwrap_or(1).to_string()));
        flag("--quiet", switch(common.quiet));
        let program = std::env::current_exe()
            .map_err(|cause| Error::io("find", Path::new("this program"), cause))?;
        Ok((
            quote(&spell(&program)?),
            words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" "),
        ))
    }

    fn stages(&self, session: &Session, tasks: u32) -> Result<Vec<Stage>> {
        let stages = self.work(session)?.stages(
            &session.common.dir,
            session.common.tmp.as_deref(),
            tasks,
        )?;
        if stages.is_empty() {
            session.inform("Nothing is left to do.");
        }
        Ok(stages)
    }
}

fn unit_line((program, job): &(String, String), stage: &Stage, task: &str) -> String {
    let at = stage.ply.map(|ply| format!(" --at {ply}")).unwrap_or_default();
    format!("{program} cluster unit --phase {}{at} --task {task} {job}", stage.phase.name())
}

pub fn run(session: &Session, command: &ClusterCommand) -> Result<Outcome> {
    match command {
        ClusterCommand::Submit { dry_run, sbatch, job } => submit(session, job, sbatch, *dry_run)?,
        ClusterCommand::Plan(job) => {
            let (stage, command) = (
                job.stages(session, job.tasks)?.into_iter().next(),
                job.command(session, job.tasks)?,
            );
            let lines =
                |stage: &Stage| {
                    Vec::from_iter(stage.tasks.iter().map(|task| {
                        unit_line(&command, stage, &format!("{}/{}", task.index, task.of))
                    }))
                };
            let units = stage.as_ref().map(lines).unwrap_or_default();
            let json = json!({"phase": stage.as_ref().map(|it| it.phase.name()), "ply": stage.and_then(|it| it.ply), "units": units});
            session.print(json, || units.iter().map(|line| format!("{line}\n")).collect())?;
        }
        ClusterCommand::Unit { phase, at, task, out, job } => {
            return unit(session, job, (*phase, *at), task.task, out.as_deref());
        }
        ClusterCommand::Files { task, count } => {
            let files = gather::files(&session.store()?, count.question()?, task.task)?;
            session.print(json!({"files": files}), || {
                files.iter().map(|file| format!("{}\n", file.display())).collect()
            })?;
        }
        ClusterCommand::Sum { results, count } => {
            let (root, question) = (session.store()?.manifest.root, count.question()?);
            let sum =
                session.write(Some(&root), |writer| gather::sum(writer, question, results))?;
            if !sum.duplicates.is_empty() {
                session.say(&format!(
                    "{} units came more than once, and their copies agree.",
                    sum.duplicates.len()
                ));
            }
            let mut answer = Answer::of(&sum.finished, false);
            answer.extra["duplicates"] = json!(sum.duplicates);
            return answer.print(session);
        }
    }
    Ok(Outcome::Done)
}

fn submit(session: &Session, job: &SharedJob, sbatch: &[String], dry_run: bool) -> Result<()> {
    let split = |text: &String| {
        shlex::split(text).ok_or_else(|| Error::input("a quote in --sbatch is not closed"))
    };
    let options = sbatch.iter().map(split).collect::<Result<Vec<_>>>()?.concat();
    let tasks = job.tasks.min(slurm::largest_array().unwrap_or(u32::MAX)).max(1);
    if tasks < job.tasks {
        session.inform(&format!(
            "This site allows arrays of {tasks} tasks, so each task takes more units."
        ));
    }
    let (command, logs) =
        (job.command(session, tasks)?, spell(&session.common.dir.join("slurm-logs"))?);
    let request = Request {
        memory: session.common.mem,
        threads: session.common.threads.unwrap_or(1),
        logs: &logs,
        options: &options,
    };
    let stages = job.stages(session, tasks)?;
    let batches: Vec<_> = stages
        .iter()
        .map(|stage| Batch::new(stage, &request, |task| unit_line(&command, stage, task)))
        .collect();
    if dry_run {
        let script = slurm::script(&batches, &logs);
        return session.print(json!({"script": script}), || script.clone());
    }
    std::fs::create_dir_all(&logs)
        .map_err(|cause| Error::io("create", Path::new(&logs), cause))?;
    let mut ids: Vec<String> = Vec::new();
    for batch in &batches {
        let submitted = batch.submit(ids.last().map(String::as_str));
        ids.push(submitted.inspect_err(|_| {
            session.say(&format!("Submitted before the failure, and safe to let run: {ids:?}"))
        })?);
    }
    let jobs = || {
        ids.iter()
            .zip(&batches)
            .zip(&stages)
            .map(|((id, batch), stage)| (id, &batch.name, stage.tasks.len()))
    };
    let json = json!({"jobs": Vec::from_iter(jobs().map(|(id, name, tasks)| json!({"id": id, "name": name, "tasks": tasks})))});
    session
        .print(json, || jobs().map(|(id, name, tasks)| format!("{id} {name} x{tasks}\n")).collect())
}

fn unit(
    session: &Session,
    job: &SharedJob,
    stage: (Phase, Option<u32>),
    task: Task,
    out: Option<&Path>,
) -> Result<Outcome> {
    let (context, dir) = (&session.context, &session.common.dir);
    match (job.work(session)?, stage.0, out) {
        (Work::Plies { question: Some(question), .. }, Phase::Count, Some(out)) => {
            gather::count_into(context, &session.store()?, question, task, out)?;
        }
        (.., Some(_)) => return Err(Error::input("--out is for the count phase of a perft")),
        (Work::Plies { goal, question }, phase, None) => {
            let writer =
                Writer::open(dir, session.root()?.as_ref(), &session.disk, Access::Shared)?;
            run_unit(context, &writer, (&goal, question), stage, task)?;
            let counted = question
                .map(|question| Ledger::new(&writer.store, question).result())
                .transpose()?;
            match counted.flatten() {
                _ if phase != Phase::Finish => {}
                Some(finished) => return Answer::of(&finished, false).print(session),
                None => return Summary::of(&writer.store, 0..=goal.ply)?.print(session),
            }
        }
        (Work::Problems { problems, seconds }, phase @ (Phase::Solve | Phase::Finish), None) => {
            if phase == Phase::Finish && matches!(job.job, JobArgs::Solve { epd: Some(_), .. }) {
                return run_collection(session, &problems, seconds);
            }
            let own = (0..)
                .zip(&problems)
                .filter(|&(number, _)| phase == Phase::Finish || task.has(number));
            let answer = |(_, part): (u32, &Problem)| {
                part.recall(dir, seconds)?.map_or_else(|| part.solve(context, dir, seconds), Ok)
            };
            let parts = own.map(answer).collect::<Result<Vec<_>>>()?;
            if let (Phase::Finish, JobArgs::Solve { mate: Some(moves), .. }) = (phase, &job.job) {
                let whole = collection::join(&parts, *moves);
                let verdict = Verdict::new(
                    &session.position()?,
                    session.castling(),
                    &whole,
                    whole.searched == *moves,
                );
                session.print(verdict.json, || verdict.text + "\n")?;
                return Ok(verdict.outcome);
            }
        }
        (Work::Problems { .. }, ..) => {
            return Err(Error::input("solving has the phases solve and finish"));
        }
    }
    session.print(json!({"phase": stage.0.name(), "done": true}), String::new)?;
    Ok(Outcome::Done)
}
