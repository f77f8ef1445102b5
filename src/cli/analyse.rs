//! `uniqpos analyse`

use std::io::IsTerminal;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::{Duration, Instant};

use clap::Args;
use serde_json::json;

use super::session::Session;
use super::solve::Verdict;
use super::{Outcome, args, output};
use crate::chess::{RawMove, Position};
use crate::error::Result;
use crate::query::lines::draw;
use crate::runtime::units::grouped;
use crate::solve::analysis::{Analysis, State};
use crate::formats::Lines;

const PROMPT_HELP: &str = "Type moves to send the scout on, or: back, root, show, wait, quit";
const POLL: Duration = Duration::from_millis(5);
const REDRAW: Duration = Duration::from_millis(200);
const PANE: usize = 38;

#[derive(Args)]
#[command(
    after_help = "It analyses forced mates only. On a terminal it is interactive, unless --line or --json is given.

Example:
  uniqpos analyse --mate 2 --line \"Ra6 bxa6\" --fen \"kbK5/pp6/1P6/8/8/8/8/R7 w - -\""
)]
pub struct AnalyseArgs {
    /// Send the scout to the end of these moves, and back toward the root
    #[arg(long, value_name = "MOVES")]
    line: Option<String>,
    /// Find every key within N moves [default: deepen until a mate is found]
    #[arg(long, value_name = "N", value_parser = args::moves())]
    mate: Option<u8>,
    /// Stop after this long, with what is proved by then
    #[arg(long, value_name = "SECONDS", value_parser = args::seconds)]
    time: Option<f64>,
    /// Take commands from the standard input, whatever it is
    #[arg(long, short)]
    interactive: bool,
}

pub fn run(session: &Session, args: &AnalyseArgs) -> Result<Outcome> {
    let (context, root) = (&session.context, session.position()?);
    let analysis = Analysis::new(context, root, args.mate)?;
    analysis.point(root.parse_raw_line(args.line.as_deref().unwrap_or_default())?);
    let by_default = args.line.is_none()
        && !session.common.json
        && (std::io::stdin().is_terminal() || args.mate.is_none());
    let mut console =
        Console { session, analysis: &analysis, live: false, message: PROMPT_HELP.into() };
    context.within(args.time, || {
        analysis.run(|| {
            if args.interactive || by_default {
                console.converse()
            } else {
                console.wait(|state| state.anchor_done)
            }
        })
    })?;

    let state = analysis.state();
    let Verdict { mut json, text, outcome } =
        Verdict::new(&root, session.castling(), &state.solution, state.anchor_done);
    let (anchor, scout) = (analysis.anchor.nodes(), analysis.scout.nodes());
    let counts = json!({
        "anchor_nodes": anchor.to_string(),
        "scout_nodes": scout.to_string(),
        "anchor_nodes_to_first_proof": state.solution.nodes_to_first_key.map(|nodes| nodes.to_string()),
        "anchor_hits": analysis.anchor.counters.hits.load(Relaxed).to_string(),
        "anchor_hits_from_scout": analysis.anchor.counters.scout_hits.load(Relaxed).to_string(),
    });
    output::extend(&mut json, &counts);
    session.print(json, || {
        format!("{}{text}\n", if console.live { "\n".into() } else { panes(&analysis) })
    })?;
    Ok(outcome)
}

struct Console<'a> {
    session: &'a Session,
    analysis: &'a Analysis<'a>,
    /// Whether the panes are redrawn in place.
    live: bool,
    message: String,
}

impl Console<'_> {
    fn wait(&self, until: impl Fn(&State) -> bool) -> Result<()> {
        let mut drawn = Instant::now();
        while !until(&self.analysis.state()) {
            self.tick(&mut drawn)?;
        }
        Ok(())
    }

    fn tick(&self, drawn: &mut Instant) -> Result<()> {
        self.session.context.check()?;
        std::thread::sleep(POLL);
        if self.live && drawn.elapsed() >= REDRAW {
            *drawn = Instant::now();
            // The cursor goes back to where the user is typing.
            output::print(
                format!("\x1b7\x1b[H{}\x1b8", panes(self.analysis).replace('\n', "\x1b[K\n"))
                    .as_bytes(),
            )?;
        }
        Ok(())
    }

    fn show(&self) -> Result<()> {
        let text = format!("{}{}\n", panes(self.analysis), self.message);
        match (self.live, self.session.common.json) {
            (true, _) => output::print(format!("\x1b[H\x1b[2J{text}> ").as_bytes()),
            (false, false) => output::print(text.as_bytes()),
            (false, true) => {
                self.session.inform(&text);
                Ok(())
            }
        }
    }

    /// At the end of a pipe's input, the anchor is left to finish.
    fn converse(&mut self) -> Result<()> {
        self.live = std::io::stdout().is_terminal()
            && std::io::stdin().is_terminal()
            && !self.session.common.json;
        let (commands, mut drawn) = (read_commands(), Instant::now());
        self.show()?;
        loop {
            match commands.try_recv() {
                Ok(command) if matches!(command.as_str(), "quit" | "q" | "exit") => return Ok(()),
                Ok(command) => self.obey(&command)?,
                Err(TryRecvError::Empty) => self.tick(&mut drawn)?,
                Err(TryRecvError::Disconnected) => {
                    return self.wait(|state| self.live || state.anchor_done);
                }
            }
        }
    }

    fn obey(&mut self, command: &str) -> Result<()> {
        let mut line = self.analysis.state().line;
        self.message = PROMPT_HELP.into();
        match command {
            "show" | "help" | "" => {}
            "wait" => self.wait(|state| {
                state.anchor_done && (state.scouting.is_none() || self.analysis.limit.is_none())
            })?,
            "root" => self.analysis.point(Vec::new()),
            "back" | "undo" => self.analysis.point(line[..line.len().saturating_sub(1)].to_vec()),
            moves => match end_of(&self.analysis.root, &line).parse_raw_line(moves) {
                Ok(more) => {
                    line.extend(more);
                    self.analysis.point(line);
                }
                Err(error) => self.message = error.to_string(),
            },
        }
        self.show()
    }
}

fn read_commands() -> Receiver<String> {
    let (sender, receiver) = mpsc::sync_channel(16);
    std::thread::spawn(move || {
        let mut lines = Lines::of_stdin();
        while matches!(lines.next_line(), Ok(Some(line)) if sender.send(line.text.to_owned()).is_ok())
        {
        }
    });
    receiver
}

fn end_of(root: &Position, line: &[RawMove]) -> Position {
    line.iter().fold(*root, |position, &mv| position.apply(mv))
}

/// The anchor and the scout, side by side.
fn panes(analysis: &Analysis) -> String {
    let (state, root) = (analysis.state(), &analysis.root);
    let (solution, counters) = (&state.solution, &analysis.anchor.counters);
    let keys: Vec<_> = solution.keys.iter().map(|&(mv, _)| root.raw_san(mv)).collect();
    let anchor = [
        "ANCHOR at the root".to_owned(),
        draw(root),
        format!(
            "depth   {}",
            if state.anchor_done {
                format!("{}, done", solution.searched)
            } else {
                (solution.searched + 1).to_string()
            }
        ),
        match solution.shortest() {
            Some(moves) => format!("proved  mate in {moves}: {}", keys.join(" ")),
            None => format!("proved  no mate within {}", solution.searched),
        },
        format!("nodes   {}", grouped(analysis.anchor.nodes())),
        format!("hits    {}", grouped(counters.hits.load(Relaxed))),
        format!("  from the scout  {}", grouped(counters.scout_hits.load(Relaxed))),
    ];
    let scout = [
        if state.line.is_empty() {
            "SCOUT awaits a move".into()
        } else {
            format!("SCOUT after {}", root.raw_san_line(&state.line))
        },
        draw(&end_of(root, &state.line)),
        state.scouting.map_or("depth   idle".into(), |(ply, moves)| {
            format!("depth   {moves}, at ply {ply} of the line")
        }),
        match state.at_end {
            Some((0, true)) => "proved  this is mate".into(),
            Some((moves, true)) => format!("proved  {} mates in {moves} more", root.turn.name()),
            Some((moves, false)) => format!("proved  no mate within {moves} more"),
            None => "proved  nothing yet".into(),
        },
        format!("nodes   {}", grouped(analysis.scout.nodes())),
    ];
    let fit = |text: &str| match text.chars().count() {
        ..=PANE => text.to_owned(),
        len => format!(
            "{}…{}",
            String::from_iter(text.chars().take(12)),
            String::from_iter(text.chars().skip(len + 13 - PANE))
        ),
    };
    let [anchor, scout] = [anchor.join("\n"), scout.join("\n")];
    let rows = anchor.lines().zip(scout.lines().chain(std::iter::repeat("")));
    rows.map(|(left, right)| {
        format!("{:PANE$} | {}", fit(left), fit(right)).trim_end().to_owned() + "\n"
    })
    .collect()
}
