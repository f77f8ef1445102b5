//! The anchor and the scout of `analyse`, side by side.

use uniqpos::analysis::{MateAnalysisState, ScoutResult};
use uniqpos::units::grouped;
use uniqpos::{Move, Position, Result};

use super::steered::PaneText;

const PANE_WIDTH: usize = 38;
/// What stays of the start of a line that is too long.
const KEPT_START: usize = 12;

pub fn end_of(root: &Position, line: &[Move]) -> Result<Position> {
    line.iter().try_fold(*root, |position, &mv| position.play(mv))
}

pub fn pane_texts(root: &Position, state: &MateAnalysisState) -> Result<[PaneText; 2]> {
    Ok([anchor_pane(root, state)?, scout_pane(root, state)?])
}

/// Each pane has its board between its title and its figures.
pub fn panes(root: &Position, state: &MateAnalysisState) -> Result<String> {
    let [anchor, scout] = pane_texts(root, state)?;
    let with_board = |PaneText { title, figures, lines }, position: &Position| {
        format!("{title}\n{}\n{figures}\n{}", position.diagram(), lines.join("\n"))
    };
    Ok(side_by_side(&with_board(anchor, root), &with_board(scout, &end_of(root, &state.line)?)))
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

fn anchor_pane(root: &Position, state: &MateAnalysisState) -> Result<PaneText> {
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
    let lines = vec![
        format!("proved  {proved}"),
        format!("nodes   {}", grouped(state.anchor_nodes)),
        format!("hits    {}", grouped(state.hits)),
        format!("  from the scout  {}", grouped(state.hits_from_scout)),
    ];
    Ok(PaneText { title: "ANCHOR at the root".into(), figures: format!("depth   {depth}"), lines })
}

fn scout_pane(root: &Position, state: &MateAnalysisState) -> Result<PaneText> {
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
    let lines =
        vec![format!("proved  {proved}"), format!("nodes   {}", grouped(state.scout_nodes))];
    Ok(PaneText { title, figures: format!("depth   {depth}"), lines })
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
