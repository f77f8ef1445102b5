//! `uniqpos status`

use uniqpos::{PhaseState, Result, Status};

use crate::outcome::Outcome;
use crate::session::Session;
use crate::ui::monitor;

/// The runs of missing units that a line names.
const MAX_RUNS: usize = 12;

pub fn run(session: &Session) -> Result<Outcome> {
    let status = session.store()?.status(&session.options)?;
    session.print(&status, || describe(&status, status.state()))?;
    Ok(Outcome::Done)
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
