//! `uniqpos analyse` without an engine: forced mates, exactly.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use serde_json::json;
use uniqpos::analysis::{MateAnalysis, ScoutResult};
use uniqpos::{Position, Result, Scoresheet};

use super::args::AnalyseArgs;
use super::console::converse;
use super::panes::{end_of, pane_texts, panes};
use super::steered::{Steered, View};
use crate::outcome::Outcome;
use crate::session::Session;
use crate::ui::output::{Quoted, joined};
use crate::ui::verdict::Verdict;

const HELP: &str = "Type moves to send the scout on, or: back, root, show, wait, quit";
const KEYS: &str = "← back  ↑ to the root  Esc quit  or type moves to send the scout on";
const POLL: Duration = Duration::from_millis(5);

pub fn run(session: &Session, args: &AnalyseArgs, root: Position) -> Result<Outcome> {
    let line = root.parse_line(args.line.as_deref().unwrap_or_default())?;
    let is_typed = std::io::stdin().is_terminal();
    let is_plain = args.line.is_none() && !session.common.json;
    let converses = args.interactive || is_plain && (is_typed || args.mate.is_none());
    let state =
        MateAnalysis::run(&root, &line, args.mate, args.time, &session.options, |analysis| {
            let mut steering = Steering { analysis, root, has_limit: args.mate.is_some() };
            if converses { converse(session, &mut steering, None) } else { steering.finish(None) }
        })?;

    let verdict = Verdict::new(&root, session.castling(), &state.proof)?;
    let end = end_of(&root, &state.line)?;
    let sign = if end.turn() == root.turn() { 1 } else { -1 };
    let mate = match state.at_end {
        Some(ScoutResult::MateIn(moves)) => Some(sign * i32::from(moves)),
        Some(ScoutResult::MatedIn(moves)) => Some(-sign * i32::from(moves)),
        _ => None,
    };
    let own = json!({
        "anchor_nodes": Quoted(state.anchor_nodes),
        "scout_nodes": Quoted(state.scout_nodes),
        "anchor_nodes_to_first_proof": state.nodes_to_first_key.map(Quoted),
        "anchor_hits": Quoted(state.hits),
        "anchor_hits_from_scout": Quoted(state.hits_from_scout),
        "scout": {"fen": Quoted(end), "mate": mate},
    });
    let json = joined([json!(verdict), own]);
    let above = panes(&root, &state)?;
    session.print(&json, || format!("{above}{}\n", verdict.text))?;
    Ok(verdict.outcome())
}

struct Steering<'a> {
    analysis: &'a MateAnalysis<'a>,
    root: Position,
    has_limit: bool,
}

impl Steered for Steering<'_> {
    fn help(&self) -> &'static str {
        HELP
    }

    fn work(&mut self, time: Duration) -> Result<()> {
        std::thread::sleep(time);
        self.analysis.check()
    }

    fn wait(&mut self, asked: Option<Duration>, _: Option<Duration>) -> Result<()> {
        let start = Instant::now();
        loop {
            let state = self.analysis.state();
            let is_done = state.proof.is_complete && (state.scouting.is_none() || !self.has_limit);
            if is_done || asked.is_some_and(|time| start.elapsed() >= time) {
                return Ok(());
            }
            self.work(POLL)?;
        }
    }

    /// The anchor is left to finish.
    fn finish(&mut self, _: Option<Duration>) -> Result<()> {
        while !self.analysis.state().proof.is_complete {
            self.work(POLL)?;
        }
        Ok(())
    }

    fn try_to_obey(&mut self, command: &str) -> Result<String> {
        let line = self.analysis.state().line;
        match command {
            "show" | "help" | "" => {}
            "root" => self.analysis.point(&[])?,
            "back" | "undo" => self.analysis.point(&line[..line.len().saturating_sub(1)])?,
            "next" | "end" | "anchor" | "save" => return Ok("That needs --engine".into()),
            moves => {
                let more = end_of(&self.root, &line)?.parse_line(moves)?;
                self.analysis.point(&[line, more].concat())?;
            }
        }
        Ok(String::new())
    }

    fn describe(&self) -> Result<String> {
        panes(&self.root, &self.analysis.state())
    }

    fn view(&self) -> Result<View> {
        let state = self.analysis.state();
        let mut line = Scoresheet::from(self.root);
        state.line.iter().try_for_each(|&mv| line.push(mv))?;
        let panes = pane_texts(&self.root, &state)?;
        let cursor = line.plies();
        Ok(View { line, anchor: 0, cursor, branch: None, panes, searching: None, keys: KEYS })
    }
}
