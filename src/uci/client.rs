//! Another UCI engine, as a child process that may hang or die.

use std::fmt;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::chess::{Castling, Position, Square};
use crate::error::{Error, Result};
use crate::message::{Message, Remedy, excerpt};
use crate::runtime::{Context, units};

/// Without a timeout, an engine gets this long, and a second for each million nodes.
const PATIENCE: f64 = 10.0;
const MAX_MOVES: usize = 1024;

#[derive(Debug)]
pub enum EngineFailure {
    Hung { command: String, seconds: f64 },
    Died { command: String, how: String },
}

impl EngineFailure {
    pub fn message(&self) -> Message {
        match self {
            EngineFailure::Hung { command, seconds } => {
                let waited = units::duration(*seconds);
                let cause = format!("the engine hangs: no answer to `{command}` in {waited}");
                Message::from(cause).with(Remedy::LongerTimeout)
            }
            EngineFailure::Died { command, how } => {
                format!("the engine died ({how}) after `{command}`").into()
            }
        }
    }
}

#[derive(Default)]
pub struct Reply {
    pub nodes: u128,
    pub divide: Vec<(String, u128)>,
}

pub struct Engine {
    child: Child,
    lines: Receiver<String>,
    castling: Castling,
    timeout: Option<Duration>,
    /// What the engine was last told, once it has answered `uci`.
    mode: Option<Castling>,
}

impl Engine {
    /// `command` is a program's path, or a program and its arguments as a shell would split them.
    pub fn start(command: &str, castling: Castling, timeout: Option<Duration>) -> Result<Engine> {
        let cannot = |cause: &dyn fmt::Display| {
            Error::input(format!("cannot start the engine \"{}\": {cause}", excerpt(command)))
        };
        let words = if Path::new(command).is_file() {
            Some(vec![command.to_owned()])
        } else {
            shlex::split(command)
        };
        let Some([program, arguments @ ..]) = words.as_deref() else {
            return Err(cannot(&"it is empty, or a quote is not closed"));
        };
        let spawn = |program: &Path| {
            Command::new(program)
                .args(arguments)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
        };
        // A bare name is looked up as a shell would, and then in the working folder.
        let in_working_folder = Path::new(".").join(program);
        let spawned = match spawn(Path::new(program)) {
            Err(_) if in_working_folder.is_file() => spawn(&in_working_folder),
            spawned => spawned,
        };
        let mut child = spawned.map_err(|cause| cannot(&cause))?;
        let (sender, lines) = mpsc::sync_channel(256);
        let mut output =
            BufReader::new(child.stdout.take().ok_or_else(|| cannot(&"it has no output"))?);
        std::thread::spawn(move || {
            let mut line = Vec::new();
            while output.by_ref().take(4096).read_until(b'\n', &mut line).is_ok_and(|len| len > 0)
                && sender.send(String::from_utf8_lossy(&line).trim().to_ascii_lowercase()).is_ok()
            {
                line.clear();
            }
        });
        Ok(Engine { child, lines, castling, timeout, mode: None })
    }

    pub fn castling_for(&self, root: &Position) -> Castling {
        if root.castles_as_standard() { self.castling } else { Castling::Chess960 }
    }

    /// Sends lines, and hands over the engine's until `done` is satisfied.
    fn ask(
        &mut self,
        context: &Context,
        lines: &str,
        seconds: f64,
        mut done: impl FnMut(&str) -> bool,
    ) -> Result<Result<(), EngineFailure>> {
        // An engine that has died is noticed below, where its output ends.
        let _ = self.child.stdin.as_mut().map(|input| writeln!(input, "{lines}"));
        let command = lines.lines().last().unwrap_or_default().to_owned();
        let start = Instant::now();
        let seconds = self.timeout.map_or(seconds, |timeout| timeout.as_secs_f64());
        while start.elapsed().as_secs_f64() < seconds {
            context.check()?;
            match self.lines.recv_timeout(Duration::from_millis(50)) {
                Ok(line) if done(&line) => return Ok(Ok(())),
                Err(RecvTimeoutError::Disconnected) => {
                    std::thread::sleep(Duration::from_millis(50));
                    let status = self.child.try_wait().ok().flatten();
                    let how =
                        status.map_or("it closed its output".into(), |status| status.to_string());
                    return Ok(Err(EngineFailure::Died { command, how }));
                }
                _ => {}
            }
        }
        Ok(Err(EngineFailure::Hung { command, seconds }))
    }

    /// Asks for `go perft`, which should take about `nodes`.
    pub fn perft(
        &mut self,
        context: &Context,
        root: &Position,
        moves: &[String],
        depth: u32,
        nodes: u128,
    ) -> Result<Result<Reply, EngineFailure>> {
        if self.mode.is_none()
            && let Err(failure) = self.ask(context, "uci", PATIENCE, |line| line == "uciok")?
        {
            return Ok(Err(failure));
        }
        let mode = self.castling_for(root);
        let mut setup = String::new();
        if self.mode.replace(mode).unwrap_or_default() != mode {
            setup = format!("setoption name UCI_Chess960 value {}\n", mode == Castling::Chess960);
        }
        let moves =
            if moves.is_empty() { String::new() } else { format!(" moves {}", moves.join(" ")) };
        setup += &format!("position fen {root}{moves}\nisready");
        if let Err(failure) = self.ask(context, &setup, PATIENCE, |line| line == "readyok")? {
            return Ok(Err(failure));
        }
        let mut reply = Reply::default();
        let asked = self.ask(
            context,
            &format!("go perft {depth}"),
            PATIENCE + nodes as f64 / 1e6,
            |line| reply.take(line),
        )?;
        Ok(asked.map(|()| reply))
    }
}

impl Reply {
    /// Reads `e2e4: 600` or `Nodes searched: 8902`, and tells whether that was the total.
    fn take(&mut self, line: &str) -> bool {
        let mut words = line.split([' ', '\t', ':', '=']).filter(|word| !word.is_empty());
        let (Some(first), Some(count)) = (words.next(), words.find_map(|word| word.parse().ok()))
        else {
            return false;
        };
        let is_square =
            |at: usize| first.as_bytes().get(at..at + 2).and_then(Square::parse).is_some();
        if is_square(0) && is_square(2) && first.len() <= 5 && self.divide.len() < MAX_MOVES {
            self.divide.push((excerpt(first), count));
        }
        self.nodes = count;
        ["nodes", "total"].contains(&first)
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        let _ = self.child.stdin.take().map(|mut input| writeln!(input, "quit"));
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
