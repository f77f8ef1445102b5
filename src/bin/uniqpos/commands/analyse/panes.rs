//! The anchor and the scout of `analyse`, side by side.

use uniqpos::analysis::{MateAnalysisState, ScoutResult};
use uniqpos::units::grouped;
use uniqpos::{Move, Position, Result};

const PANE_WIDTH: usize = 38;
/// What stays of the start of a line that is too long.
const KEPT_START: usize = 12;

pub fn end_of(root: &Position, line: &[Move]) -> Result<Position> {
    line.iter().try_fold(*root, |position, &mv| position.play(mv))
}

pub fn panes(root: &Position, state: &MateAnalysisState) -> Result<String> {
    Ok(side_by_side(&anchor_pane(root, state)?, &scout_pane(root, state)?))
}

/// The left pane is the longer.
pub fn side_by_side(anchor: &str, scout: &str) -> String {
    let mut text = String::new();
    for (left, right) in anchor.lines().zip(scout.lines().chain(std::iter::repeat(""))) {
        text += format!("{:PANE_WIDTH$} | {}", fit(left), fit(right)).trim_end();
        text.push('\n');
    }
    text
}

fn anchor_pane(root: &Position, state: &MateAnalysisState) -> Result<String> {
    let keys: Vec<String> =
        state.proof.keys.iter().map(|key| root.san(key.mv)).collect::<Result<_>>()?;
    let depth = if state.proof.is_complete {
        format!("{}, done", state.searched)
    } else {
        (state.searched + 1).to_string()
    };
    let proved = match state.proof.shortest() {
        Some(moves) => format!("mate in {moves}: {}", keys.join(" ")),
        None => format!("no mate within {}", state.searched),
    };
    let lines = [
        "ANCHOR at the root".to_owned(),
        root.diagram(),
        format!("depth   {depth}"),
        format!("proved  {proved}"),
        format!("nodes   {}", grouped(state.anchor_nodes)),
        format!("hits    {}", grouped(state.hits)),
        format!("  from the scout  {}", grouped(state.hits_from_scout)),
    ];
    Ok(lines.join("\n"))
}

fn scout_pane(root: &Position, state: &MateAnalysisState) -> Result<String> {
    let title = if state.line.is_empty() {
        "SCOUT awaits a move".into()
    } else {
        format!("SCOUT after {}", root.san_line(&state.line)?)
    };
    let depth = match state.scouting {
        Some((ply, moves)) => format!("{moves}, at ply {ply} of the line"),
        None => "idle".into(),
    };
    let proved = match state.at_end {
        Some(ScoutResult::MateIn(0) | ScoutResult::MatedIn(0)) => "this is mate".into(),
        Some(ScoutResult::MateIn(moves)) => format!("{} mates in {moves} more", root.turn()),
        Some(ScoutResult::MatedIn(moves)) => format!("{} mates in {moves} more", !root.turn()),
        Some(ScoutResult::NoMateWithin(moves)) => format!("no mate within {moves} more"),
        _ => "nothing yet".into(),
    };
    let lines = [
        title,
        end_of(root, &state.line)?.diagram(),
        format!("depth   {depth}"),
        format!("proved  {proved}"),
        format!("nodes   {}", grouped(state.scout_nodes)),
    ];
    Ok(lines.join("\n"))
}

fn fit(text: &str) -> String {
    let len = text.chars().count();
    if len <= PANE_WIDTH {
        return text.into();
    }
    let start: String = text.chars().take(KEPT_START).collect();
    let end: String = text.chars().skip(len + KEPT_START + 1 - PANE_WIDTH).collect();
    format!("{start}…{end}")
}
