//! `uniqpos cluster`

mod args;
mod shell;
mod slurm;
mod sum;
mod unit_command;

use std::path::Path;

use serde_json::json;
use uniqpos::cluster::{self, Cluster, Stage, Step, Subject, Task, Work};
use uniqpos::{Error, ErrorKind, Phase, Result, Store};

use self::args::{JobArgs, SharedJob};
use self::shell::{anchored, anchored_command, spell};
use self::slurm::{SbatchOptions, Submission};
use self::unit_command::UnitCommand;
use crate::commands::perft::{self, CountReport};
use crate::commands::{census, check, solve, stats, verify};
use crate::flags::GivenFlags;
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};

pub use self::args::ClusterCommand;

pub fn run(session: &Session, mut command: ClusterCommand, given: &GivenFlags) -> Result<Outcome> {
    let dir = &session.common.dir;
    if let ClusterCommand::Submit { job, .. } | ClusterCommand::Plan(job) = &mut command {
        match &mut job.job {
            // What is planned must be the very check that the units are given.
            JobArgs::Check(args) => {
                args.engine.engine = args.engine.engine.as_deref().map(anchored_command);
                args.engine.options.iter_mut().for_each(|(_, value)| *value = anchored(value));
            }
            JobArgs::Perft(args) => perft::check_certificate(session, args.certificate.as_deref())?,
            _ => {}
        }
    }
    match &command {
        ClusterCommand::Submit { dry_run, sbatch, job } => {
            submit(session, job, given, sbatch, *dry_run)?
        }
        ClusterCommand::Plan(job) => plan(session, job, given)?,
        ClusterCommand::Unit { phase, at, of, task, out, job } => {
            let subject =
                at.map(Subject::Builds).or(of.map(Subject::Examines)).unwrap_or(Subject::Whole);
            return unit(session, job, Step { phase: *phase, subject }, task.task, out.as_deref());
        }
        ClusterCommand::Files { task, count } => {
            let files = cluster::files(&count.count(session)?, dir, task.task, &session.options)?;
            let files: Vec<String> = files.iter().map(|it| it.display().to_string()).collect();
            session.print(&json!({"files": files}), || as_lines(&files))?;
        }
        ClusterCommand::Sum(args) => return sum::run(session, args),
    }
    Ok(Outcome::Done)
}

fn as_lines(items: &[String]) -> String {
    items.iter().map(|item| format!("{item}\n")).collect()
}

fn cluster_for(session: &Session, work: Work, tasks: u32) -> Cluster {
    let dir = match &work {
        Work::Check(check) => check::store_for(session, check.certificate.root()),
        _ => session.common.dir.clone(),
    };
    Cluster::new(work, dir, tasks)
}

fn stages(session: &Session, job: &SharedJob, tasks: u32) -> Result<Vec<Stage>> {
    let cluster = cluster_for(session, job.job.work(session)?, tasks);
    let stages = cluster.stages(&session.options)?;
    if stages.is_empty() {
        session.inform("Nothing is left to do.");
    }
    Ok(stages)
}

fn plan(session: &Session, job: &SharedJob, given: &GivenFlags) -> Result<()> {
    let command = UnitCommand::new(session, &job.job, given, job.tasks)?;
    let stages = stages(session, job, job.tasks)?;
    let step = stages.first().map(|stage| stage.step);
    let units_of =
        |stage: &Stage| stage.tasks.iter().map(|it| command.unit(stage.step, it)).collect();
    let units: Vec<String> = stages.first().map(units_of).unwrap_or_default();
    let phase = step.map(|step| step.phase.name());
    let ply = step.and_then(|step| step.subject.ply());
    session.print(&json!({"phase": phase, "ply": ply, "units": units}), || as_lines(&units))
}

fn submit(
    session: &Session,
    job: &SharedJob,
    given: &GivenFlags,
    sbatch: &[String],
    dry_run: bool,
) -> Result<()> {
    let options = SbatchOptions::parse(sbatch)?;
    let largest_array = slurm::largest_array(&options).unwrap_or(u32::MAX);
    let has_arrays = largest_array > 0;
    let tasks = if has_arrays { job.tasks.min(largest_array) } else { job.tasks };
    if tasks < job.tasks {
        session.inform(&format!(
            "This site allows arrays of {tasks} tasks, so each task takes more units."
        ));
    }
    let logs = spell(&session.common.dir.join("slurm-logs"))?;
    let threads = session.common.threads.unwrap_or(1);
    let engine = match &job.job {
        JobArgs::Check(args) => args.engine.setup(session.castling()),
        _ => None,
    };
    let submission = Submission {
        command: UnitCommand::new(session, &job.job, given, tasks)?,
        memory: session.task_memory()? + engine.map_or(0, |it| it.memory() * threads as u64),
        threads,
        logs: &logs,
        options,
        has_arrays,
    };
    let chain = submission.chain(&stages(session, job, tasks)?);
    if dry_run {
        let script = slurm::script(&chain, &logs);
        return session.print(&json!({"script": script}), || script);
    }
    std::fs::create_dir_all(&logs)
        .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot create {logs}: {cause}")))?;
    let mut jobs = Vec::new();
    if let Err(error) = slurm::submit(&chain, &mut jobs) {
        let ids: Vec<&str> = jobs.iter().map(|job| job.id.as_str()).collect();
        session.say(&format!("Submitted before the failure, and safe to let run: {ids:?}"));
        return Err(error);
    }
    session.print(&json!({"jobs": jobs}), || {
        jobs.iter().map(|job| format!("{} {} x{}\n", job.id, job.name, job.tasks)).collect()
    })
}

fn unit(
    session: &Session,
    job: &SharedJob,
    step: Step,
    task: Task,
    out: Option<&Path>,
) -> Result<Outcome> {
    let dir = &session.common.dir;
    let work = job.job.work(session)?;
    match (work, out) {
        (Work::Count(count), Some(out)) if step.phase == Phase::Count => {
            cluster::count_into(&count, dir, task, out, &session.options)?;
        }
        (_, Some(_)) => return Err(bad_usage("--out is for the count phase of a perft")),
        (work, None) => {
            cluster_for(session, work, job.tasks).run_task(step, task, &session.options)?
        }
    }
    if step.phase == Phase::Finish {
        return print_result(session, &job.job);
    }
    session.print(&json!({"phase": step.phase.name(), "done": true}), String::new)?;
    Ok(Outcome::Done)
}

fn print_result(session: &Session, job: &JobArgs) -> Result<Outcome> {
    let dir = &session.common.dir;
    match job {
        JobArgs::Build(args) => stats::print_up_to(session, &Store::open(dir)?, args.ply, None),
        JobArgs::Perft(args) => {
            let mut counted = args.count(session)?.run(dir, &session.options)?;
            perft::write_certificate(session, &counted, args.certificate.as_deref())?;
            // It is these tasks that have just counted it.
            counted.cached = false;
            CountReport::new(&counted).print(session)
        }
        JobArgs::Census(args) => census::run(session, args),
        JobArgs::Check(args) => check::run(session, args),
        JobArgs::Verify(args) => verify::run(session, args),
        JobArgs::Solve(args) => solve::print_shared(session, args),
    }
}
