//! `uniqpos analyse --engine`: for a time, or steered by lines of commands.

use std::io::IsTerminal;
use std::sync::mpsc::TryRecvError;
use std::time::{Duration, Instant};

use serde::Serialize;
use uniqpos::analysis::{EngineAnalysis, Searcher};
use uniqpos::uci::{EngineSetup, Evaluation, Score};
use uniqpos::units::grouped;
use uniqpos::{Castling, Result, Scoresheet};

use super::args::AnalyseArgs;
use super::console::read_commands;
use super::panes::side_by_side;
use super::screen;
use super::steering::{PaneText, Steering};
use crate::flags;
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};
use crate::ui::output;
use crate::ui::verdict::in_uci;

const HELP: &str = "Type moves, or: next, back, root, anchor, lock [MOVE], unlock, show, wait [SECONDS], save [FILE], quit";
const POLL: Duration = Duration::from_millis(20);
/// How long the engine works, if nothing says: on `wait`, and at the end of the input.
const DEFAULT_TIME: Duration = Duration::from_secs(1);

#[derive(Serialize)]
struct EngineAnalysisJson {
    anchor: PaneJson,
    scout: PaneJson,
    total_nodes: u64,
}

#[derive(Serialize)]
struct PaneJson {
    fen: String,
    #[serde(flatten)]
    first: LineJson,
    depth: u32,
    nodes: u64,
    settled_at: u64,
    lines: Vec<LineJson>,
}

#[derive(Serialize)]
struct LineJson {
    best: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    score_cp: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mate: Option<i32>,
    pv: Vec<String>,
}

impl LineJson {
    fn new(evaluation: Option<&Evaluation>, castling: Castling) -> LineJson {
        let pv = evaluation.map(|it| in_uci(&it.line, castling)).unwrap_or_default();
        let (score_cp, mate) = match evaluation.map(|it| it.score) {
            Some(Score::Centipawns(value)) => (Some(value), None),
            Some(Score::Mate(moves)) => (None, Some(moves)),
            None => (None, None),
        };
        LineJson { best: pv.first().cloned(), score_cp, mate, pv }
    }
}

impl PaneJson {
    fn new(analysis: &EngineAnalysis, searcher: Searcher, castling: Castling) -> PaneJson {
        let ply = analysis.ply(searcher);
        let pane = analysis.pane(ply);
        let evaluation = pane.evaluation.as_ref();
        let best = pane.best.map(|mv| mv.uci(castling));
        PaneJson {
            fen: analysis.line().fen(ply),
            first: LineJson { best, ..LineJson::new(evaluation, castling) },
            depth: evaluation.map_or(0, |it| it.depth),
            nodes: pane.nodes,
            settled_at: pane.settled_at,
            lines: pane.lines.iter().map(|line| LineJson::new(Some(line), castling)).collect(),
        }
    }
}

/// Both boards, and below them what each search says.
fn describe(analysis: &EngineAnalysis) -> Result<String> {
    let mut boards = Vec::new();
    let mut text = String::new();
    for searcher in [Searcher::Anchor, Searcher::Scout] {
        let PaneText { title, figures, lines } = PaneText::new(analysis, searcher)?;
        boards.push(format!(
            "{title}\n{}",
            analysis.line().position(analysis.ply(searcher)).diagram()
        ));
        text += &format!("{title}: {figures}\n  {}\n", lines.join("\n  "));
    }
    Ok(format!(
        "{}{text}{} nodes in all\n",
        side_by_side(&boards[0], &boards[1]),
        grouped(analysis.total_nodes())
    ))
}

pub fn run(
    session: &Session,
    args: &AnalyseArgs,
    mut setup: EngineSetup,
    (game, anchor): (Scoresheet, usize),
) -> Result<Outcome> {
    let is_typed = std::io::stdin().is_terminal();
    let converses = args.interactive
        || args.time.is_none() && (is_typed || args.line.is_none()) && !session.common.json;
    let has_screen =
        converses && is_typed && std::io::stdout().is_terminal() && !session.common.json;
    let line = game.position(anchor).parse_line(args.line.as_deref().unwrap_or_default())?;
    setup.shows_errors = !has_screen;
    let mut analysis = EngineAnalysis::start(&setup, game, anchor, &session.options)?;
    args.save.as_ref().map_or(Ok(()), |file| analysis.check_path(file))?;
    analysis.first_slice = args.slice.unwrap_or(analysis.first_slice);
    analysis.move_cursor(args.cursor.unwrap_or(anchor));
    analysis.play(&line)?;
    analysis.lines = args.lines.into();
    if let Some(text) = &args.lock {
        analysis.lock(Some(analysis.line().position(anchor).parse_move(text)?))?;
    }

    let deadline = args.time.map(|time| Instant::now() + time);
    let mut steering = Steering { analysis: &mut analysis, file: args.save.clone() };
    if has_screen {
        screen::run(&mut steering, deadline)?;
    } else if converses {
        converse(session, &mut steering, deadline)?;
    } else {
        analysis.finish_within(args.time.unwrap_or(DEFAULT_TIME))?;
    }
    args.save.as_ref().map_or(Ok(()), |file| analysis.save(file))?;

    let [anchor, scout] = [Searcher::Anchor, Searcher::Scout]
        .map(|it| PaneJson::new(&analysis, it, session.castling()));
    let text = describe(&analysis)?;
    session.print(
        &EngineAnalysisJson { anchor, scout, total_nodes: analysis.total_nodes() },
        || text,
    )?;
    Ok(Outcome::Done)
}

/// At the end of the input, the engine is left to work until the time is up.
fn converse(session: &Session, steering: &mut Steering, deadline: Option<Instant>) -> Result<()> {
    let time_left = || deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
    let commands = read_commands();
    while time_left() != Some(Duration::ZERO) {
        let message = match commands.try_recv() {
            Err(TryRecvError::Empty) => {
                steering.analysis.work(POLL)?;
                continue;
            }
            Err(TryRecvError::Disconnected) => {
                return steering.analysis.finish_within(time_left().unwrap_or(DEFAULT_TIME));
            }
            Ok(command) if matches!(command.as_str(), "quit" | "q" | "exit") => break,
            Ok(command) => match command.strip_prefix("wait").map(str::trim) {
                Some(seconds) => {
                    let time = if seconds.is_empty() {
                        DEFAULT_TIME
                    } else {
                        flags::seconds(seconds).map_err(bad_usage)?
                    };
                    steering.analysis.finish_within(time.min(time_left().unwrap_or(time)))?;
                    String::new()
                }
                None => steering.obey(&command),
            },
        };
        let text = describe(steering.analysis)? + if message.is_empty() { HELP } else { &message };
        if session.common.json { session.inform(&text) } else { output::print(&(text + "\n"))? }
    }
    steering.analysis.finish_within(Duration::ZERO)
}
