//! Shows progress: a bar on a terminal, a plain line now and then in a log, and a file for `status`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::output;
use crate::error::Result;
use crate::query::status;
use crate::runtime::{Progress, Snapshot, lock, units};

const TICK: Duration = Duration::from_millis(200);
const HEARTBEAT: Duration = Duration::from_secs(1);
const LOG_LINE: Duration = Duration::from_secs(30);
const BAR_STEPS: f64 = 1000.0;

pub struct Monitor {
    display: Arc<Mutex<Display>>,
    ticker: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

struct Display {
    progress: Arc<Progress>,
    quiet: bool,
    bar: Option<ProgressBar>,
    /// The store that this process writes to.
    store: Option<PathBuf>,
    next_beat: Instant,
    next_line: Instant,
}

impl Monitor {
    pub fn start(progress: &Arc<Progress>, quiet: bool) -> Monitor {
        let now = Instant::now();
        let display = Arc::new(Mutex::new(Display {
            progress: Arc::clone(progress),
            quiet,
            bar: None,
            store: None,
            next_beat: now,
            next_line: now + LOG_LINE / 6,
        }));
        let ((sender, receiver), shared) = (mpsc::channel(), Arc::clone(&display));
        let thread = std::thread::Builder::new().spawn(move || {
            while receiver.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                lock(&shared).tick();
            }
        });
        // The work matters more than its display, so go on without one.
        Monitor { display, ticker: thread.ok().map(|thread| (sender, thread)) }
    }

    /// Keeps a store's progress file fresh during `work`. It stays behind if the work is cut short.
    pub fn report_to<T>(&self, dir: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
        lock(&self.display).store = Some(dir.into());
        let result = work();
        let mut display = lock(&self.display);
        display.store = None;
        status::beat(dir, display.progress.snapshot().filter(|_| result.is_err()));
        result
    }

    /// Runs `work` with the bar off the screen.
    pub fn pause<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut display = lock(&self.display);
        display.clear();
        display.show_notes();
        work()
    }

    pub fn silence(&self) {
        lock(&self.display).quiet = true;
        self.pause(|| ());
    }

    pub fn say(&self, message: &str) {
        self.pause(|| output::say(message));
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.ticker.take() {
            drop(sender);
            let _ = thread.join();
        }
        self.pause(|| ());
    }
}

impl Display {
    fn clear(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }

    fn show_notes(&mut self) {
        for note in self.progress.take_notes() {
            self.clear();
            output::say(&note);
        }
    }

    fn tick(&mut self) {
        self.show_notes();
        let (Some(snapshot), now) = (self.progress.snapshot(), Instant::now()) else { return };
        if let Some(dir) = self.store.as_ref().filter(|_| now >= self.next_beat) {
            status::beat(dir, Some(snapshot.clone()));
            self.next_beat = now + HEARTBEAT;
        }
        if self.quiet {
            return;
        }
        let label = format!("{}: {}", snapshot.title, snapshot.phase);
        if std::io::stderr().is_terminal() {
            let bar = self.bar.get_or_insert_with(|| {
                let style = ProgressStyle::with_template("{prefix:20} [{wide_bar}] {msg:52}");
                let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
                ProgressBar::new(BAR_STEPS as u64).with_style(style.progress_chars("=> "))
            });
            bar.update(|state| state.set_pos((snapshot.share * BAR_STEPS) as u64));
            bar.set_prefix(label);
            bar.set_message(figures(&snapshot));
        } else if now >= self.next_line {
            output::say(&format!("{label}, {}", figures(&snapshot)));
            self.next_line = now + LOG_LINE;
        }
    }
}

pub fn figures(snapshot: &Snapshot) -> String {
    let mut text = format!("{:.1}%", 100.0 * snapshot.share);
    if let Some((rate, left)) = snapshot.rate.zip(snapshot.seconds_left) {
        let left = units::duration(left);
        text += &format!(", {} {}/s, {left} left", units::roughly(rate), snapshot.noun);
    }
    text
}
