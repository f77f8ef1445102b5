//! `uniqpos analyse --engine`: for a time, or steered by lines of commands.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::mpsc::TryRecvError;
use std::time::{Duration, Instant};

use serde::Serialize;
use uniqpos::analysis::{EngineAnalysis, Searcher};
use uniqpos::uci::{EngineSetup, Score};
use uniqpos::units::{grouped, roughly};
use uniqpos::{Castling, Result, Scoresheet};

use super::panes::side_by_side;
use super::{AnalyseArgs, read_commands, screen};
use crate::session::{Session, bad_usage};
use crate::solve::verdict::in_uci;
use crate::{Outcome, args, output, wording};

const HELP: &str =
    "Type moves, or: next, back, root, anchor, show, wait [SECONDS], save [FILE], quit";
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
    best: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    score_cp: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mate: Option<i32>,
    depth: u32,
    nodes: u64,
    pv: Vec<String>,
    settled_at: u64,
}

impl PaneJson {
    fn new(analysis: &EngineAnalysis, searcher: Searcher, castling: Castling) -> PaneJson {
        let ply = analysis.ply(searcher);
        let pane = analysis.pane(ply);
        let evaluation = pane.evaluation.as_ref();
        let pv = evaluation.map(|it| in_uci(&it.line, castling)).unwrap_or_default();
        let (score_cp, mate) = match evaluation.map(|it| it.score) {
            Some(Score::Centipawns(value)) => (Some(value), None),
            Some(Score::Mate(moves)) => (None, Some(moves)),
            None => (None, None),
        };
        PaneJson {
            fen: analysis.line().fen(ply),
            best: pane.best.map(|mv| mv.uci(castling)),
            score_cp,
            mate,
            depth: evaluation.map_or(0, |it| it.depth),
            nodes: pane.nodes,
            pv,
            settled_at: pane.settled_at,
        }
    }
}

/// What a pane shows.
pub struct PaneText {
    pub title: String,
    pub figures: String,
    pub line: String,
}

impl PaneText {
    pub fn new(analysis: &EngineAnalysis, searcher: Searcher) -> Result<PaneText> {
        let game = analysis.line();
        let ply = analysis.ply(searcher);
        let name = if searcher == Searcher::Anchor { "ANCHOR" } else { "SCOUT" };
        let title = match ply.checked_sub(1) {
            Some(before) => format!(
                "{name} after {}",
                game.numbered_san(before, &game.moves()[before..ply])?.concat()
            ),
            None => format!("{name} at the start"),
        };
        let pane = analysis.pane(ply);
        let Some(evaluation) = pane.evaluation else {
            let figures = if pane.best.is_some() { "no score" } else { "nothing yet" }.into();
            let line = game.numbered_san(ply, pane.best.as_slice())?.concat();
            return Ok(PaneText { title, figures, line });
        };
        let turn = game.position(ply).turn();
        let figures = match evaluation.score {
            Score::Mate(0) => format!("{turn} is mated"),
            _ if evaluation.line.is_empty() => "stalemate".into(),
            score => format!(
                "depth {}  {score} for {turn}  {} nodes",
                evaluation.depth,
                roughly(pane.nodes as f64)
            ),
        };
        Ok(PaneText { title, figures, line: game.numbered_san(ply, &evaluation.line)?.join(" ") })
    }
}

/// Both boards, and below them what each search says.
fn describe(analysis: &EngineAnalysis) -> Result<String> {
    let mut boards = Vec::new();
    let mut text = String::new();
    for searcher in [Searcher::Anchor, Searcher::Scout] {
        let PaneText { title, figures, line } = PaneText::new(analysis, searcher)?;
        boards.push(format!(
            "{title}\n{}",
            analysis.line().position(analysis.ply(searcher)).diagram()
        ));
        text += &format!("{title}: {figures}\n  {line}\n");
    }
    Ok(format!(
        "{}{text}{} nodes in all\n",
        side_by_side(&boards[0], &boards[1]),
        grouped(analysis.total_nodes())
    ))
}

/// Carries out the commands that a pipe and the screen share.
pub struct Steering<'a> {
    pub analysis: &'a mut EngineAnalysis,
    /// Where the game is saved, once that is settled.
    pub file: Option<PathBuf>,
}

impl Steering<'_> {
    /// Returns what to tell the user.
    pub fn obey(&mut self, command: &str) -> String {
        self.try_to_obey(command).unwrap_or_else(|error| wording::of(error.message()))
    }

    fn try_to_obey(&mut self, command: &str) -> Result<String> {
        let analysis = &mut *self.analysis;
        let cursor = analysis.ply(Searcher::Scout);
        match command.split_once(' ').unwrap_or((command, "")) {
            ("" | "show" | "help", "") => {}
            ("next" | "forward", "") => analysis.move_cursor(cursor + 1),
            ("back" | "undo", "") => analysis.move_cursor(cursor.saturating_sub(1)),
            ("root", "") => analysis.move_cursor(analysis.ply(Searcher::Anchor)),
            ("end", "") => analysis.move_cursor(usize::MAX),
            ("anchor", "") => analysis.move_anchor(),
            ("save", name) => {
                let named = Some(name.trim()).filter(|name| !name.is_empty()).map(PathBuf::from);
                let file = named.or(self.file.clone()).unwrap_or_else(unused_name);
                analysis.save(&file)?;
                return Ok(format!("Saved {}", self.file.insert(file).display()));
            }
            _ => analysis.play(&analysis.line().position(cursor).parse_line(command)?)?,
        }
        Ok(String::new())
    }
}

fn unused_name() -> PathBuf {
    let names = (2..).map(|number| format!("analysis-{number}.pgn"));
    std::iter::once("analysis.pgn".into())
        .chain(names)
        .find(|name| !Path::new(name).exists())
        .unwrap_or_default()
        .into()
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
                        args::seconds(seconds).map_err(bad_usage)?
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
