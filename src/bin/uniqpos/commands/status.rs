//! `uniqpos status`

use serde::Serialize;
use uniqpos::{PhaseState, Result, Status, UnfinishedJob, UnitId};

use crate::outcome::Outcome;
use crate::session::Session;
use crate::ui::monitor;
use crate::ui::output::Quoted;

/// The runs of missing units that a line names.
const MAX_RUNS: usize = 12;

#[derive(Serialize)]
struct StatusJson<'a> {
    state: &'a str,
    holder: Option<&'a str>,
    job: Option<&'a str>,
    phase: Option<&'a str>,
    share: Option<f64>,
    seconds_left: Option<f64>,
    last_ply: Option<u32>,
    unfinished: Vec<JobJson<'a>>,
    counts: Vec<FinishedCountJson>,
}

#[derive(Serialize)]
struct JobJson<'a> {
    job: &'a str,
    phases: Vec<PhaseJson<'a>>,
}

#[derive(Serialize)]
struct PhaseJson<'a> {
    phase: &'a str,
    units: u32,
    done: u32,
    missing: &'a [UnitId],
}

#[derive(Serialize)]
struct FinishedCountJson {
    depth: u32,
    nodes: Quoted<u128>,
}

impl<'a> From<&'a UnfinishedJob> for JobJson<'a> {
    fn from(job: &'a UnfinishedJob) -> Self {
        let phase = |state: &'a PhaseState| PhaseJson {
            phase: state.phase.name(),
            units: state.units,
            done: state.done(),
            missing: &state.missing,
        };
        JobJson { job: &job.title, phases: job.phases.iter().map(phase).collect() }
    }
}

pub fn run(session: &Session) -> Result<Outcome> {
    let status = session.store()?.status(&session.options)?;
    let state = match (&status.holder, status.unfinished.is_empty()) {
        (Some(_), _) => "running",
        (None, false) => "stopped",
        (None, true) => "idle",
    };
    let progress = status.last_progress.as_ref();
    let job = status.unfinished.first();
    let count = |&(depth, nodes): &_| FinishedCountJson { depth, nodes: Quoted(nodes) };
    let json = StatusJson {
        state,
        holder: status.holder.as_deref(),
        job: progress.map(|it| it.title.as_str()).or(job.map(|it| it.title.as_str())),
        phase: progress.map(|it| it.phase.as_str()).or(job.map(current_phase)),
        share: progress.map(|it| it.share).or(job.map(share_done)),
        seconds_left: progress.and_then(|it| it.seconds_left),
        last_ply: status.finished_plies.checked_sub(1),
        unfinished: status.unfinished.iter().map(JobJson::from).collect(),
        counts: status.counts.iter().map(count).collect(),
    };
    session.print(&json, || describe(&status, state))?;
    Ok(Outcome::Done)
}

fn current_phase(job: &UnfinishedJob) -> &str {
    let busy = job.phases.iter().find(|state| !state.missing.is_empty());
    busy.map_or("commit", |state| state.phase.name())
}

fn share_done(job: &UnfinishedJob) -> f64 {
    let share = |state: &PhaseState| f64::from(state.done()) / f64::from(state.units.max(1));
    job.phases.iter().map(share).sum::<f64>() / job.phases.len().max(1) as f64
}

fn describe(status: &Status, state: &str) -> String {
    let mut text = match &status.holder {
        Some(holder) => format!("{state}: {holder}\n"),
        None if state == "stopped" => {
            "stopped, or waiting for cluster tasks; the same command goes on\n".into()
        }
        None => format!("{state}\n"),
    };
    if let Some(progress) = &status.last_progress {
        text +=
            &format!("{}: {}, {}\n", progress.title, progress.phase, monitor::figures(progress));
    }
    for job in &status.unfinished {
        for phase in &job.phases {
            text += &format!("{}: {}\n", job.title, describe_phase(phase));
        }
    }
    if let Some(last) = status.finished_plies.checked_sub(1) {
        text += &format!("plies 0 to {last} are finished\n");
    }
    for (depth, nodes) in &status.counts {
        text += &format!("perft({depth}) = {nodes}\n");
    }
    text
}

fn describe_phase(state: &PhaseState) -> String {
    let mut text =
        format!("{}, {} of {} units done", state.phase.name(), state.done(), state.units);
    for (index, run) in state.missing.chunk_by(|one, next| one.0 + 1 == next.0).enumerate() {
        text += if index == 0 { "; missing " } else { ", " };
        match run {
            _ if index == MAX_RUNS => return text + "…",
            [first, .., last] => text += &format!("{first}-{last}"),
            _ => text += &run[0].to_string(),
        }
    }
    text
}
