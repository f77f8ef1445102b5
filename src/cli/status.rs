//! `uniqpos status`

use serde_json::json;

use super::session::Session;
use super::{Outcome, monitor};
use crate::error::Result;
use crate::query::status::{Phase, Status, status};

pub fn run(session: &Session) -> Result<Outcome> {
    let status = status(&session.store()?, session.common.tmp.as_deref())?;
    let state = match (&status.holder, status.unfinished.is_empty()) {
        (Some(_), _) => "running",
        (None, false) => "stopped",
        (None, true) => "idle",
    };
    let (report, job) = (status.last_report.as_ref(), status.unfinished.first());
    let jobs = status.unfinished.iter().map(|job| json!({"job": job.title, "phases": job.phases}));
    let counts = status
        .counts
        .iter()
        .map(|(depth, nodes)| json!({"depth": depth, "nodes": nodes.to_string()}));
    let json = json!({
        "state": state,
        "holder": status.holder,
        "job": report.map(|report| &report.title).or(job.map(|job| &job.title)),
        "phase": report.map(|report| report.phase.as_str()).or(job.map(|job| job.phase())),
        "share": report.map(|report| report.share).or(job.map(|job| job.share())),
        "seconds_left": report.and_then(|report| report.seconds_left),
        "last_ply": status.finished_plies.checked_sub(1),
        "unfinished": jobs.collect::<Vec<_>>(),
        "counts": counts.collect::<Vec<_>>(),
    });
    session.print(json, || describe(&status, state))?;
    Ok(Outcome::Done)
}

fn describe(status: &Status, state: &str) -> String {
    let mut lines = vec![match &status.holder {
        Some(holder) => format!("{state}: {holder}"),
        None if state == "stopped" => {
            "stopped, or waiting for cluster tasks; the same command goes on".into()
        }
        None => state.into(),
    }];
    let report = status.last_report.iter();
    lines.extend(report.map(|it| format!("{}: {}, {}", it.title, it.phase, monitor::figures(it))));
    for job in &status.unfinished {
        lines.extend(job.phases.iter().map(|phase| format!("{}: {}", job.title, units(phase))));
    }
    lines.extend(
        status.finished_plies.checked_sub(1).map(|last| format!("plies 0 to {last} are finished")),
    );
    lines.extend(status.counts.iter().map(|(depth, nodes)| format!("perft({depth}) = {nodes}")));
    lines.join("\n") + "\n"
}

fn units(phase: &Phase) -> String {
    let runs: Vec<&[u32]> = phase.missing.chunk_by(|one, next| one + 1 == *next).collect();
    let name = |run: &&[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let mut missing: Vec<String> = runs.iter().take(12).map(name).collect();
    missing.extend((runs.len() > 12).then(|| "…".into()));
    let missing =
        if runs.is_empty() { String::new() } else { format!("; missing {}", missing.join(", ")) };
    format!("{}, {} of {} units done{missing}", phase.phase, phase.done, phase.units)
}
