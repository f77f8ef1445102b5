//! The one UCI client: another engine, which may hang, die or talk nonsense.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use base::error::{Error, ErrorKind, Result};
use base::message::{Remedy, excerpt};
use base::runtime::{Context, MIB, lock, units};
use chess::{Castling, Position};

use super::process::{Process, words_of};
use crate::scoresheet::Scoresheet;

/// Without a timeout, an engine gets this long beyond what its work should take.
const PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(50);
/// Generous for an engine with its default table.
const CODE_AND_NETWORKS: u64 = 512 * MIB;
const MAX_GREETING_LINES: usize = 1024;
pub const CHESS960: &str = "UCI_Chess960";

/// Which engine to run, and how.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EngineSetup {
    /// A program's path, or a program and its arguments as a shell would split them.
    pub command: String,
    /// UCI options by name. They come after ours, and so win.
    pub options: Vec<(String, String)>,
    /// How castling is spelled to it. Rights that standard chess has not always make it Chess960.
    pub castling: Castling,
    /// How long to wait for an answer that is due; 10 s unless it is set.
    pub timeout: Option<Duration>,
    /// Whether the engine may write to our standard error.
    pub shows_errors: bool,
}

impl EngineSetup {
    /// An engine with its own defaults.
    pub fn new(command: impl Into<String>) -> EngineSetup {
        EngineSetup {
            command: command.into(),
            options: Vec::new(),
            castling: Castling::Standard,
            timeout: None,
            shows_errors: true,
        }
    }

    fn own_option(&self, wanted: &str) -> Option<&str> {
        let found = self.options.iter().rfind(|(name, _)| name.eq_ignore_ascii_case(wanted));
        found.map(|(_, value)| value.as_str())
    }

    /// The files that make the engine what it is: its program, and any that its arguments and
    /// options name, such as a script or a network.
    #[doc(hidden)]
    pub fn files(&self) -> Vec<PathBuf> {
        let words = words_of(&self.command).unwrap_or_default();
        let folders = std::env::var_os("PATH").unwrap_or_default();
        let mut on_path =
            std::env::split_paths(&folders).filter_map(|folder| Some(folder.join(words.first()?)));
        let program = on_path.find(|path| path.is_file());
        let values = self.options.iter().filter(|(name, _)| !name.to_lowercase().contains("log"));
        let named = words.iter().chain(values.map(|(_, value)| value)).map(PathBuf::from);
        program.into_iter().chain(named.filter(|path| path.is_file())).collect()
    }

    /// The memory to leave for one such engine: its `Hash` option, and room for its networks.
    pub fn memory(&self) -> u64 {
        let hash = self.own_option("Hash").and_then(|it| it.parse::<u32>().ok());
        CODE_AND_NETWORKS + MIB * u64::from(hash.unwrap_or(0))
    }

    /// Chess960, if the root needs it, or if the castling or an option says so.
    #[doc(hidden)]
    pub fn castling_for(&self, root: &Position) -> Castling {
        let is_asked = self.own_option(CHESS960).is_some_and(|it| it.eq_ignore_ascii_case("true"));
        if root.castles_as_standard() && !is_asked { self.castling } else { Castling::Chess960 }
    }
}

/// What an engine that searches may use.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub memory: u64,
    pub threads: usize,
}

pub struct Engine {
    process: Process,
    pub setup: EngineSetup,
    /// Its `id` and `option` lines.
    pub greeting: Vec<String>,
    /// How it now spells castling.
    pub mode: Castling,
    /// The lines that it now shows.
    lines: usize,
    last_command: String,
}

impl Engine {
    /// Starts the engine, and sets its options.
    pub fn start(
        context: &Context,
        setup: &EngineSetup,
        allowance: Option<Allowance>,
    ) -> Result<Engine> {
        let mut engine = Engine {
            process: Process::start(&setup.command, setup.shows_errors)?,
            setup: setup.clone(),
            greeting: Vec::new(),
            mode: Castling::Standard,
            lines: 1,
            last_command: String::new(),
        };
        let mut greeting = Vec::new();
        engine.send("uci");
        engine.wait_for(context, Duration::ZERO, |line| {
            let is_kept = matches!(line.split_whitespace().next(), Some("id" | "option"));
            if is_kept && greeting.len() < MAX_GREETING_LINES {
                greeting.push(line.to_owned());
            }
            Ok(line.eq_ignore_ascii_case("uciok"))
        })?;
        engine.greeting = greeting;
        if let Some(Allowance { memory, threads }) = allowance {
            engine.set_spin("Threads", threads as u64);
            // The other half is for the engine's code and networks, and for us.
            engine.set_spin("Hash", (memory / 2 / MIB).max(1));
            // It is to search every position, and with no regard for who its opponent is.
            for (name, value) in [("OwnBook", "false"), ("UCI_AnalyseMode", "true")] {
                if engine.has_option(name) {
                    engine.set_option(name, value);
                }
            }
        }
        for (name, value) in &setup.options {
            if !engine.has_option(name) || value.contains(char::is_control) {
                let name = excerpt(name);
                return Err(Error::input(format!("the engine takes no such option as \"{name}\"")));
            }
            engine.set_option(name, value);
        }
        let chess960 = setup.own_option(CHESS960).or(engine.property(CHESS960, "default"));
        let mode =
            Castling::chess960_if(chess960.is_some_and(|it| it.eq_ignore_ascii_case("true")));
        engine.mode = mode;
        Ok(engine)
    }

    /// The name that it gives itself, if any.
    pub fn name(&self) -> &str {
        self.greeting.iter().find_map(|line| line.strip_prefix("id name ")).unwrap_or_default()
    }

    /// What follows the name in an option's line.
    fn option(&self, wanted: &str) -> Option<&str> {
        self.greeting.iter().find_map(|line| {
            let (name, rest) = line.split_once(" name ")?.1.split_once(" type ")?;
            name.trim().eq_ignore_ascii_case(wanted).then_some(rest)
        })
    }

    pub fn has_option(&self, name: &str) -> bool {
        self.option(name).is_some()
    }

    /// What an option's line gives as its `default`, `min` or `max`.
    fn property(&self, name: &str, property: &str) -> Option<&str> {
        self.option(name)?.split_whitespace().skip_while(|&word| word != property).nth(1)
    }

    /// Sets a number, as nearly as the engine allows, and returns it. `None` if it has no such option.
    fn set_spin(&mut self, name: &str, wanted: u64) -> Option<u64> {
        self.option(name)?;
        let limit = |property| self.property(name, property).and_then(|it| it.parse().ok());
        let value = wanted.min(limit("max").unwrap_or(u64::MAX)).max(limit("min").unwrap_or(0));
        self.set_option(name, &value.to_string());
        Some(value)
    }

    /// Has it show this many best lines, and returns how many it will.
    pub fn show_lines(&mut self, wanted: usize) -> usize {
        if wanted != self.lines {
            self.lines = self.set_spin("MultiPV", wanted as u64).map_or(1, |it| it.max(1) as usize);
        }
        self.lines
    }

    pub fn spell_castling(&mut self, mode: Castling) {
        if std::mem::replace(&mut self.mode, mode) != mode {
            self.set_option(CHESS960, &(mode == Castling::Chess960).to_string());
        }
    }

    fn set_option(&mut self, name: &str, value: &str) {
        let value = if value.is_empty() { String::new() } else { format!(" value {value}") };
        self.send(&format!("setoption name {name}{value}"));
    }

    pub fn send(&mut self, line: &str) {
        self.process.send(line);
        self.last_command = excerpt(line);
    }

    /// Sends a command, and has the engine say when it has dealt with it.
    pub fn send_before_isready(&mut self, line: &str) {
        self.send(line);
        self.process.send("isready");
    }

    /// Its next line, unless none comes in time.
    pub fn receive(&mut self, wait: Duration) -> Result<Option<String>> {
        self.process.receive(wait).map_err(|how| {
            let cause = format!("the engine died ({how}) after `{}`", self.last_command);
            Error::new(ErrorKind::Engine, cause)
        })
    }

    /// How long to wait for work that should take `expected`.
    pub fn patience(&self, expected: Duration) -> Duration {
        expected.saturating_add(self.setup.timeout.unwrap_or(PATIENCE))
    }

    pub fn hang(&mut self, waited: Duration) -> Error {
        self.process.give_up();
        let waited = units::duration(waited.as_secs_f64());
        let cause = format!("the engine hangs: no answer to `{}` in {waited}", self.last_command);
        Error::new(ErrorKind::Engine, cause).with(Remedy::LongerTimeout)
    }

    /// Hands over the engine's lines until `is_last` is satisfied.
    pub fn wait_for(
        &mut self,
        context: &Context,
        expected: Duration,
        mut is_last: impl FnMut(&str) -> Result<bool>,
    ) -> Result<()> {
        let start = Instant::now();
        let patience = self.patience(expected);
        while start.elapsed() < patience {
            context.check()?;
            if let Some(line) = self.receive(POLL)?
                && is_last(&line)?
            {
                return Ok(());
            }
        }
        Err(self.hang(patience))
    }

    /// Gives the engine a game up to a ply, and waits until it is ready.
    pub fn set_position(&mut self, context: &Context, game: &Scoresheet, ply: usize) -> Result<()> {
        let root = game.position(0);
        let mode = self.setup.castling_for(&root);
        self.spell_castling(mode);
        let mut command = format!("position fen {}", game.fen_as_given(0));
        for (index, mv) in root.to_line(game.raw_moves(ply)).into_iter().enumerate() {
            command += if index == 0 { " moves " } else { " " };
            command += &mv.uci(mode);
        }
        self.send_before_isready(&command);
        self.wait_for(context, Duration::ZERO, |line| Ok(line.eq_ignore_ascii_case("readyok")))
    }
}

/// Engines for workers to borrow. One is started whenever none is idle.
pub struct EnginePool {
    pub setup: EngineSetup,
    allowance: Option<Allowance>,
    idle: Mutex<Vec<Engine>>,
}

impl EnginePool {
    pub fn new(setup: &EngineSetup, allowance: Option<Allowance>) -> EnginePool {
        EnginePool { setup: setup.clone(), allowance, idle: Mutex::default() }
    }

    /// An engine whose work fails is not lent again.
    pub fn lend<T>(
        &self,
        context: &Context,
        work: impl FnOnce(&mut Engine) -> Result<T>,
    ) -> Result<T> {
        let idle = lock(&self.idle).pop();
        let mut engine =
            idle.map_or_else(|| Engine::start(context, &self.setup, self.allowance), Ok)?;
        let outcome = work(&mut engine)?;
        lock(&self.idle).push(engine);
        Ok(outcome)
    }
}
