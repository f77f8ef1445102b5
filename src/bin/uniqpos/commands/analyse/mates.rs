//! `uniqpos analyse` without an engine: forced mates, exactly.

use std::io::IsTerminal;
use std::sync::mpsc::TryRecvError;
use std::time::{Duration, Instant};

use serde::Serialize;
use uniqpos::analysis::{MateAnalysis, MateAnalysisState, ScoutResult};
use uniqpos::{Position, Result};

use super::args::AnalyseArgs;
use super::console::read_commands;
use super::panes::{end_of, panes};
use crate::outcome::Outcome;
use crate::session::Session;
use crate::ui::output::Quoted;
use crate::ui::verdict::Verdict;
use crate::ui::{output, wording};

const PROMPT_HELP: &str = "Type moves to send the scout on, or: back, root, show, wait, quit";
const POLL: Duration = Duration::from_millis(5);
const REDRAW: Duration = Duration::from_millis(200);

#[derive(Serialize)]
struct CursorJson {
    fen: Quoted<Position>,
    /// For the side to move there: negative if it is mated, and 0 if it is mated now.
    mate: Option<i32>,
}

#[derive(Serialize)]
struct AnalysisJson<'a> {
    #[serde(flatten)]
    verdict: &'a Verdict,
    anchor_nodes: Quoted<u64>,
    scout_nodes: Quoted<u64>,
    anchor_nodes_to_first_proof: Option<Quoted<u64>>,
    anchor_hits: Quoted<u64>,
    anchor_hits_from_scout: Quoted<u64>,
    scout: CursorJson,
}

pub fn run(session: &Session, args: &AnalyseArgs, root: Position) -> Result<Outcome> {
    let line = root.parse_line(args.line.as_deref().unwrap_or_default())?;
    let is_typed = std::io::stdin().is_terminal();
    let is_plain = args.line.is_none() && !session.common.json;
    let converses = args.interactive || is_plain && (is_typed || args.mate.is_none());
    let is_live = converses && is_typed && std::io::stdout().is_terminal() && !session.common.json;
    let state =
        MateAnalysis::run(&root, &line, args.mate, args.time, &session.options, |analysis| {
            let mut console = Console {
                session,
                analysis,
                root,
                has_limit: args.mate.is_some(),
                is_live,
                drawn: Instant::now(),
            };
            if converses {
                console.converse()
            } else {
                console.wait(|state| state.proof.is_complete)
            }
        })?;

    let verdict = Verdict::new(&root, session.castling(), &state.proof)?;
    let end = end_of(&root, &state.line)?;
    let sign = if end.turn() == root.turn() { 1 } else { -1 };
    let mate = match state.at_end {
        Some(ScoutResult::MateIn(moves)) => Some(sign * i32::from(moves)),
        Some(ScoutResult::MatedIn(moves)) => Some(-sign * i32::from(moves)),
        _ => None,
    };
    let json = AnalysisJson {
        scout: CursorJson { fen: Quoted(end), mate },
        verdict: &verdict,
        anchor_nodes: Quoted(state.anchor_nodes),
        scout_nodes: Quoted(state.scout_nodes),
        anchor_nodes_to_first_proof: state.nodes_to_first_key.map(Quoted),
        anchor_hits: Quoted(state.hits),
        anchor_hits_from_scout: Quoted(state.hits_from_scout),
    };
    let above = if is_live { "\n".into() } else { panes(&root, &state)? };
    session.print(&json, || format!("{above}{}\n", verdict.text))?;
    Ok(verdict.outcome())
}

struct Console<'a> {
    session: &'a Session,
    analysis: &'a MateAnalysis<'a>,
    root: Position,
    has_limit: bool,
    /// Whether the panes are redrawn in place.
    is_live: bool,
    drawn: Instant,
}

impl Console<'_> {
    fn wait(&mut self, until: impl Fn(&MateAnalysisState) -> bool) -> Result<()> {
        while !until(&self.analysis.state()) {
            self.tick()?;
        }
        Ok(())
    }

    fn tick(&mut self) -> Result<()> {
        self.analysis.check()?;
        std::thread::sleep(POLL);
        if self.is_live && self.drawn.elapsed() >= REDRAW {
            self.drawn = Instant::now();
            let panes = panes(&self.root, &self.analysis.state())?.replace('\n', "\x1b[K\n");
            // The cursor goes back to where the user is typing.
            output::print(&format!("\x1b7\x1b[H{panes}\x1b8"))?;
        }
        Ok(())
    }

    fn show(&self, message: &str) -> Result<()> {
        let text = format!("{}{message}\n", panes(&self.root, &self.analysis.state())?);
        if self.is_live {
            output::print(&format!("\x1b[H\x1b[2J{text}> "))
        } else if self.session.common.json {
            self.session.inform(&text);
            Ok(())
        } else {
            output::print(&text)
        }
    }

    /// At the end of a pipe's input, the anchor is left to finish.
    fn converse(&mut self) -> Result<()> {
        let commands = read_commands();
        self.show(PROMPT_HELP)?;
        loop {
            match commands.try_recv() {
                Ok(command) if matches!(command.as_str(), "quit" | "q" | "exit") => return Ok(()),
                Ok(command) => self.obey(&command)?,
                Err(TryRecvError::Empty) => self.tick()?,
                Err(TryRecvError::Disconnected) if self.is_live => return Ok(()),
                Err(TryRecvError::Disconnected) => {
                    return self.wait(|state| state.proof.is_complete);
                }
            }
        }
    }

    fn obey(&mut self, command: &str) -> Result<()> {
        let line = self.analysis.state().line;
        let has_limit = self.has_limit;
        match command {
            "show" | "help" | "" => {}
            "wait" => self.wait(|state| {
                state.proof.is_complete && (state.scouting.is_none() || !has_limit)
            })?,
            "root" => self.analysis.point(&[])?,
            "back" | "undo" => self.analysis.point(&line[..line.len().saturating_sub(1)])?,
            moves => match end_of(&self.root, &line)?.parse_line(moves) {
                Ok(more) => self.analysis.point(&[line, more].concat())?,
                Err(error) => return self.show(&wording::of(error.message())),
            },
        }
        self.show(PROMPT_HELP)
    }
}
