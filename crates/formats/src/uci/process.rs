//! A child process that is spoken to in lines, and that never outlives this one.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use base::error::{Error, Result};
use base::message::excerpt;

use crate::unpack::decode;

const MAX_LINE_BYTES: u64 = 1 << 16;
const MAX_WAITING_LINES: usize = 64;
/// How long a process gets to save its files and end, after `quit`.
const TIME_TO_QUIT: Duration = Duration::from_secs(5);
/// The same, for one that hangs or has closed its output.
const LAST_WORDS: Duration = Duration::from_millis(100);

pub struct Process {
    child: Child,
    /// Threads do the reading and the writing, so that a process that hangs cannot hang us.
    input: Sender<String>,
    output: Receiver<String>,
    time_to_quit: Duration,
    /// Keeps the thread that spawned it alive.
    _parent: Sender<()>,
}

impl Process {
    /// `command` is a program's path, or a program and its arguments as a shell would split them.
    pub fn start(command: &str, shows_errors: bool) -> Result<Process> {
        let cannot = |cause: &dyn fmt::Display| {
            Error::input(format!("cannot start the engine \"{}\": {cause}", excerpt(command)))
        };
        let words =
            words_of(command).ok_or_else(|| cannot(&"it is empty, or a quote is not closed"))?;

        // Linux ends the child with the thread that spawned it, so it gets a thread of its own.
        let (spawned, outcome) = mpsc::channel();
        let (_parent, until_dropped) = mpsc::channel::<()>();
        std::thread::spawn(move || {
            let _ = spawned.send(spawn_first_found(&words, shows_errors));
            let _ = until_dropped.recv();
        });
        let outcome = outcome.recv().map_err(|cause| cannot(&cause))?;
        let mut child = outcome.map_err(|cause| cannot(&format!("{cause}; check the path")))?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (stdin, stdout) = pipes.ok_or_else(|| cannot(&"it has no input or output"))?;
        Ok(Process {
            child,
            input: write_lines(stdin),
            output: read_lines(stdout),
            time_to_quit: TIME_TO_QUIT,
            _parent,
        })
    }

    /// Notes that the process no longer answers, and so is not worth waiting for.
    pub fn give_up(&mut self) {
        self.time_to_quit = LAST_WORDS;
    }

    /// If the process has died, that shows where its output ends.
    pub fn send(&self, line: &str) {
        let _ = self.input.send(format!("{line}\n"));
    }

    /// The next line, unless none comes in time. The error says how the process has ended.
    pub fn receive(&mut self, wait: Duration) -> Result<Option<String>, String> {
        match self.output.recv_timeout(wait) {
            Ok(line) => Ok(Some(line)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => {
                std::thread::sleep(LAST_WORDS);
                let status = self.child.try_wait().ok().flatten();
                Err(status.map_or("it closed its output".into(), |status| status.to_string()))
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.send("quit");
        // The end of its input tells a process that does not know `quit`.
        self.input = mpsc::channel().0;
        let deadline = Instant::now() + self.time_to_quit;
        while Instant::now() < deadline && matches!(self.child.try_wait(), Ok(None)) {
            if self.output.try_recv().is_err() {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        // The group holds whatever a wrapper script has started. Its id is not given to another
        // process while any of them is left.
        #[cfg(unix)]
        // SAFETY: the call takes plain integers.
        unsafe {
            libc::kill(-(self.child.id() as i32), libc::SIGKILL);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A bare name is looked up as a shell would, and then in the working folder.
/// A program's path, or a program and its arguments as a shell would split them.
pub fn words_of(command: &str) -> Option<Vec<String>> {
    let is_path = Path::new(command).is_file();
    let words = if is_path { Some(vec![command.to_owned()]) } else { shlex::split(command) };
    words.filter(|words| !words.is_empty())
}

fn spawn_first_found(words: &[String], shows_errors: bool) -> io::Result<Child> {
    let in_working_folder = Path::new(".").join(&words[0]);
    match spawn(Path::new(&words[0]), &words[1..], shows_errors) {
        Err(_) if in_working_folder.is_file() => {
            spawn(&in_working_folder, &words[1..], shows_errors)
        }
        spawned => spawned,
    }
}

fn spawn(program: &Path, arguments: &[String], shows_errors: bool) -> io::Result<Child> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
    command.stderr(if shows_errors { Stdio::inherit() } else { Stdio::null() });
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    #[cfg(target_os = "linux")]
    // SAFETY: between fork and exec, the closure makes two system calls with plain integers.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(&mut command, || {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            // We turn huge pages off under a small memory cap, and a child would inherit that.
            libc::prctl(libc::PR_SET_THP_DISABLE, 0, 0, 0, 0);
            Ok(())
        });
    }
    command.spawn()
}

fn write_lines(mut pipe: impl Write + Send + 'static) -> Sender<String> {
    let (sender, lines) = mpsc::channel::<String>();
    std::thread::spawn(move || lines.iter().try_for_each(|line| pipe.write_all(line.as_bytes())));
    sender
}

/// The lines of a stream as they come, without the spaces around them. A thread reads them, and may
/// stay blocked in that after the receiver is dropped. A line of over 64 KiB comes in pieces.
pub fn read_lines(pipe: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, lines) = mpsc::sync_channel(MAX_WAITING_LINES);
    std::thread::spawn(move || {
        let mut pipe = BufReader::new(decode(Box::new(pipe)));
        loop {
            let mut line = Vec::new();
            let read = pipe.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line);
            let line = String::from_utf8_lossy(&line).trim().to_owned();
            if !read.is_ok_and(|len| len > 0) || sender.send(line).is_err() {
                return;
            }
        }
    });
    lines
}
