//! Being an engine: for perft tools, and for GUIs that look for mates.
//!
//! One thread obeys commands in order. Another reads ahead of it, so that `stop` and `isready`
//! are heard during a search.

use std::io::{Read, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use base::error::{Error, ErrorKind, Result};
use base::fs::output::stream_error;
use base::message::excerpt;
use base::options::Options;
use base::runtime::{MAX_THREADS, MIB, MIN_MEMORY, lock};
use chess::{Castling, Position};
use formats::uci::{read_gui_lines, read_position};
use plies::perft::{Divide, Measure, perft};

use super::go::{self, Limits, Signals};

const COMMANDS: [&str; 12] = [
    "uci",
    "debug",
    "isready",
    "setoption",
    "register",
    "ucinewgame",
    "position",
    "go",
    "stop",
    "ponderhit",
    "quit",
    "perft",
];
/// The commands that may wait their turn. Beyond them, reading waits too.
const MAX_WAITING: usize = 64;
/// Short work can be piped in: a search gets this long after the end of the input, and a count
/// after a `stop` that follows a later `go`.
const GRACE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(10);

struct Output<'a>(Mutex<&'a mut (dyn Write + Send)>);

impl Output<'_> {
    fn send(&self, text: &str) -> Result<()> {
        let mut output = lock(&self.0);
        output.write_all(text.as_bytes()).and_then(|()| output.flush()).map_err(stream_error)
    }
}

struct GuiCommand {
    words: Vec<String>,
    signals: Arc<Signals>,
}

/// A `go` that is running or waiting. Its signals are gone once it has been answered.
struct Outstanding {
    signals: Weak<Signals>,
    is_count: bool,
    /// When it is to be stopped.
    deadline: Option<Instant>,
}

impl Outstanding {
    fn is_overdue(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

/// Speaks UCI until `quit` or the end of the input, starting from `position`.
///
/// `go perft N` counts, and any other `go` looks for a forced mate. `Hash` cannot raise the memory
/// cap of `options`.
///
/// # Errors
///
/// `Io`, if the output fails. A bad command is answered, and is no error.
pub fn serve(
    input: impl Read + Send + 'static,
    mut output: impl Write + Send,
    position: &Position,
    castling: Castling,
    options: &Options,
) -> Result<()> {
    let output = &Output(Mutex::new(&mut output));
    let resources = options.resources()?;
    let mut engine = OwnEngine {
        output,
        options: options.clone(),
        max_memory: resources.memory,
        threads: resources.threads,
        castling,
        position: Some(*position),
    };
    let (sender, commands) = mpsc::sync_channel::<GuiCommand>(MAX_WAITING);
    std::thread::scope(|scope| {
        let worker =
            scope.spawn(move || commands.iter().try_for_each(|command| engine.take(&command)));
        let mut listener = Listener { output, interrupt: &options.stop, outstanding: Vec::new() };
        let listened = listener.listen(&read_gui_lines(input), sender);
        let deadline = Instant::now() + GRACE;
        while !worker.is_finished() {
            let has_failed = listened.is_err() || options.stop.load(Relaxed);
            listener.stop(|go| {
                has_failed || go.is_overdue() || !go.is_count && Instant::now() > deadline
            });
            std::thread::sleep(POLL / 10);
        }
        let worked = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        if options.stop.load(Relaxed) { Err(Error::stopped()) } else { listened.and(worked) }
    })
}

struct Listener<'a, 'o> {
    output: &'a Output<'o>,
    interrupt: &'a AtomicBool,
    outstanding: Vec<Outstanding>,
}

impl Listener<'_, '_> {
    fn stop(&self, is_meant: impl Fn(&Outstanding) -> bool) {
        let meant = self.outstanding.iter().filter(|go| is_meant(go));
        for signals in meant.filter_map(|go| go.signals.upgrade()) {
            signals.stop.store(true, Relaxed);
        }
    }

    fn obey_stop(&mut self) {
        let now = Instant::now();
        for (age, go) in self.outstanding.iter_mut().rev().enumerate() {
            go.deadline.get_or_insert(if go.is_count && age > 0 { now + GRACE } else { now });
        }
        self.stop(Outstanding::is_overdue);
    }

    fn listen(
        &mut self,
        lines: &Receiver<Result<String>>,
        worker: SyncSender<GuiCommand>,
    ) -> Result<()> {
        while !self.interrupt.load(Relaxed) {
            self.stop(Outstanding::is_overdue);
            let line = match lines.recv_timeout(POLL) {
                Ok(line) => line?,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => break,
            };
            self.outstanding.retain(|go| go.signals.strong_count() > 0);
            let mut words: Vec<&str> = line.split_whitespace().collect();
            // The protocol says to pass over unknown words, and to try the rest of the line.
            words.drain(..words.iter().position(|word| COMMANDS.contains(word)).unwrap_or(0));
            let is_searching = self.outstanding.iter().any(|go| !go.is_count);
            match words[..] {
                ["stop", ..] => self.obey_stop(),
                ["ponderhit", ..] => {
                    let waiting = self.outstanding.iter().filter_map(|go| go.signals.upgrade());
                    waiting.for_each(|signals| signals.is_hit.store(true, Relaxed));
                }
                // As in Stockfish, a count is finished first, so that one can be piped in.
                ["quit", ..] => {
                    self.stop(|go| !go.is_count);
                    break;
                }
                ["isready", ..] if is_searching => self.output.send("readyok\n")?,
                _ => {
                    let signals = Arc::default();
                    if let ["go" | "perft", ..] = words[..] {
                        let is_count = words.contains(&"perft");
                        self.outstanding.push(Outstanding {
                            signals: Arc::downgrade(&signals),
                            is_count,
                            deadline: None,
                        });
                    }
                    let words = words.into_iter().map(String::from).collect();
                    if worker.send(GuiCommand { words, signals }).is_err() {
                        break;
                    }
                }
            }
        }
        Ok(())
    }
}

struct OwnEngine<'a, 'o> {
    output: &'a Output<'o>,
    options: Options,
    max_memory: u64,
    threads: usize,
    castling: Castling,
    /// `None` after a bad `position`, so that no answer is given for the wrong board.
    position: Option<Position>,
}

impl OwnEngine<'_, '_> {
    /// Fails only if the output does.
    fn take(&mut self, command: &GuiCommand) -> Result<()> {
        let words: Vec<&str> = command.words.iter().map(String::as_str).collect();
        let options = self.options.clone().stop_when(Arc::clone(&command.signals.stop));
        let answer = match words[..] {
            ["uci", ..] => Ok(self.identify()),
            ["isready", ..] => Ok("readyok\n".into()),
            ["debug" | "register", ..] => Ok(String::new()),
            ["ucinewgame", ..] => self.set_position(&["startpos"]),
            ["position", ref rest @ ..] => self.set_position(rest),
            ["setoption", "name", name, "value", value] => self.set_option(name, value),
            ["go", "perft", depth, ..] | ["perft", depth] => self.perft(depth, &options),
            ["go", ref rest @ ..] => Ok(self.go(rest, &command.signals, &options)),
            _ => Err(Error::input(format!("unknown command \"{}\"", excerpt(&words.join(" "))))),
        };
        self.output.send(&answer.unwrap_or_else(|error| error_line(&error)))
    }

    fn identify(&self) -> String {
        let version = env!("CARGO_PKG_VERSION");
        let threads = self.threads;
        let hash = self.max_memory / MIB;
        let chess960 = self.castling == Castling::Chess960;
        format!(
            "id name uniqpos {version}\nid author the uniqpos developers\n\
             option name Threads type spin default {threads} min 1 max {MAX_THREADS}\n\
             option name Hash type spin default {hash} min 1 max 16777216\n\
             option name UCI_Chess960 type check default {chess960}\nuciok\n"
        )
    }

    fn set_option(&mut self, name: &str, value: &str) -> Result<String> {
        let options = self.options.clone();
        match name.to_lowercase().as_str() {
            "threads" => {
                self.options = options.threads((number(value)? as usize).clamp(1, MAX_THREADS))
            }
            "hash" => {
                let wanted = u64::from(number(value)?) * MIB;
                self.options = options.memory(wanted.clamp(MIN_MEMORY, self.max_memory));
                if wanted > self.max_memory {
                    let cap = self.max_memory / MIB;
                    return Ok(format!(
                        "info string Hash is held to the memory cap of {cap} MiB\n"
                    ));
                }
            }
            "uci_chess960" => {
                self.castling = Castling::chess960_if(value.eq_ignore_ascii_case("true"))
            }
            _ => return Err(Error::input(format!("unknown option \"{}\"", excerpt(name)))),
        }
        Ok(String::new())
    }

    fn set_position(&mut self, words: &[&str]) -> Result<String> {
        self.position = None;
        let (game, warnings) = read_position(words, self.castling)?;
        self.position = Some(game.end());
        Ok(warnings.iter().map(|warning| format!("info string warning: {warning}\n")).collect())
    }

    fn position(&self) -> Result<Position> {
        self.position.ok_or_else(|| Error::input("the last position was refused; send another"))
    }

    fn perft(&self, depth: &str, options: &Options) -> Result<String> {
        let root = self.position()?;
        let depth = number(depth)?;
        let tally = options.run(|context| perft(context, &root, depth, Measure::Divide))?;
        Ok(Divide::new(&root, &tally).listing(self.castling) + "\n")
    }

    /// Whoever sent `go` waits for a best move, whatever goes wrong.
    fn go(&self, words: &[&str], signals: &Signals, options: &Options) -> String {
        let root = match self.position() {
            Ok(root) => root,
            Err(error) => return error_line(&error) + "bestmove 0000\n",
        };
        let mut text = String::new();
        let limits = Limits::parse(words, &root, |cause| text += &error_line(&Error::input(cause)));
        let mut best = None;
        match limits.keep_time(signals, || self.search(&root, &limits, options)) {
            Ok(answer) => {
                text += &answer.info;
                best = answer.key;
            }
            Err(error) => text += &error_line(&error),
        }
        // A failure of the output shows again with the best move.
        let _ = self.output.send(&text);
        limits.hold_answer(signals);
        format!("bestmove {}\n", best.unwrap_or_else(|| limits.any_move(&root, self.castling)))
    }

    fn search(&self, root: &Position, limits: &Limits, options: &Options) -> Result<go::GoAnswer> {
        let unstoppable = options.clone().threads(1).stop_when(Arc::default()).context()?;
        go::search(&options.context()?, &unstoppable, root, self.castling, limits)
    }
}

fn error_line(error: &Error) -> String {
    let kind = if error.kind() == ErrorKind::Stopped { "" } else { "error: " };
    format!("info string {kind}{error}\n")
}

fn number(text: &str) -> Result<u32> {
    text.parse().map_err(|_| Error::input(format!("\"{}\" is not a number", excerpt(text))))
}
