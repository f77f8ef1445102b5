//! The commands that steer an engine's analysis, and its panes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use uniqpos::Result;
use uniqpos::analysis::{EngineAnalysis, Searcher};
use uniqpos::uci::Score;
use uniqpos::units::{grouped, roughly};

use super::panes::side_by_side;
use super::steered::{PaneText, Steered, View};

const HELP: &str = "Type moves, or: next, back, root, anchor, lock [MOVE], unlock, show, wait [SECONDS], save [FILE], quit";
const KEYS: &str =
    "←→ move  ↑↓ anchor/end  Tab anchor here  ^S save  Esc quit  or type moves, lock";
/// How long the engine works, if nothing says: on `wait`, and at the end of the input.
const DEFAULT_TIME: Duration = Duration::from_secs(1);

impl PaneText {
    fn new(analysis: &EngineAnalysis, searcher: Searcher) -> Result<PaneText> {
        let game = analysis.line();
        let ply = analysis.ply(searcher);
        let name = if searcher == Searcher::Anchor { "ANCHOR" } else { "SCOUT" };
        let mut title = match ply.checked_sub(1) {
            Some(before) => format!(
                "{name} after {}",
                game.numbered_san(before, &game.moves()[before..ply])?.concat()
            ),
            None => format!("{name} at the start"),
        };
        if let Some(mv) = analysis.locked().filter(|_| searcher == Searcher::Anchor) {
            title += &format!(", only {}", game.position(ply).san(mv)?);
        }
        let pane = analysis.pane(ply);
        let Some(evaluation) = pane.evaluation else {
            let figures = if pane.best.is_some() { "no score" } else { "nothing yet" }.into();
            let lines = game.numbered_san(ply, pane.best.as_slice())?;
            return Ok(PaneText { title, figures, lines });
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
        let mut lines = Vec::new();
        for found in &pane.lines {
            let moves = game.numbered_san(ply, &found.line)?.join(" ");
            lines.push(if pane.lines.len() > 1 {
                format!("{:6} {moves}", found.score)
            } else {
                moves
            });
        }
        Ok(PaneText { title, figures, lines })
    }
}

pub struct Steering<'a> {
    pub analysis: &'a mut EngineAnalysis,
    /// Where the game is saved, once that is settled.
    pub file: Option<PathBuf>,
}

impl Steered for Steering<'_> {
    fn help(&self) -> &'static str {
        HELP
    }

    fn work(&mut self, time: Duration) -> Result<()> {
        self.analysis.work(time)
    }

    fn wait(&mut self, asked: Option<Duration>, most: Option<Duration>) -> Result<()> {
        self.finish(Some(asked.unwrap_or(DEFAULT_TIME).min(most.unwrap_or(Duration::MAX))))
    }

    fn finish(&mut self, time: Option<Duration>) -> Result<()> {
        self.analysis.finish_within(time.unwrap_or(DEFAULT_TIME))
    }

    fn stop(&mut self) -> Result<()> {
        self.analysis.finish_within(Duration::ZERO)
    }

    /// Both boards, and below them what each search says.
    fn describe(&self) -> Result<String> {
        let analysis = &*self.analysis;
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

    fn view(&self) -> Result<View> {
        let analysis = &*self.analysis;
        Ok(View {
            line: analysis.line().clone(),
            anchor: analysis.ply(Searcher::Anchor),
            cursor: analysis.ply(Searcher::Scout),
            branch: analysis.branch(),
            panes: [
                PaneText::new(analysis, Searcher::Anchor)?,
                PaneText::new(analysis, Searcher::Scout)?,
            ],
            searching: analysis.searching().map(|(searcher, _)| searcher),
            keys: KEYS,
        })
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
            ("unlock", "") => analysis.lock(None)?,
            ("lock", text) => {
                let anchor = analysis.ply(Searcher::Anchor);
                let next = analysis.line().moves().get(anchor).copied().filter(|_| text.is_empty());
                let position = analysis.line().position(anchor);
                analysis.lock(Some(next.map_or_else(|| position.parse_move(text), Ok)?))?;
            }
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
