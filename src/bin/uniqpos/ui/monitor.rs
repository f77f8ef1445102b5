//! Shows progress: a bar on a terminal, and a plain line now and then in a log.

use std::fs::File;
use std::io::{IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use indicatif::{ProgressBar, ProgressStyle};
use uniqpos::{Progress, units};

use crate::ui::output;

const FIRST_LOG_LINE: Duration = Duration::from_secs(5);
const LOG_INTERVAL: Duration = Duration::from_secs(30);
const BAR_STEPS: f64 = 1000.0;

pub struct Monitor {
    screen: Mutex<Screen>,
    /// If there is one, lines go here with their time, and not to the standard error.
    log: Option<File>,
}

struct Screen {
    is_quiet: bool,
    bar: Option<ProgressBar>,
    next_line: Instant,
}

impl Monitor {
    pub fn new(is_quiet: bool, log: Option<File>) -> Monitor {
        let screen = Screen { is_quiet, bar: None, next_line: Instant::now() + FIRST_LOG_LINE };
        Monitor { screen: Mutex::new(screen), log }
    }

    fn screen(&self) -> MutexGuard<'_, Screen> {
        self.screen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn show(&self, progress: &Progress) {
        let mut screen = self.screen();
        if screen.is_quiet {
            return;
        }
        let label = format!("{}: {}", progress.title, progress.phase);
        if std::io::stderr().is_terminal() {
            let bar = screen.bar.get_or_insert_with(new_bar);
            bar.update(|state| state.set_pos((progress.share * BAR_STEPS) as u64));
            bar.set_prefix(label);
            bar.set_message(figures(progress));
        } else if Instant::now() >= screen.next_line {
            self.write_line(&format!("{label}, {}", figures(progress)));
            screen.next_line = Instant::now() + LOG_INTERVAL;
        }
    }

    /// Runs `work` with the bar off the screen.
    pub fn pause<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut screen = self.screen();
        if let Some(bar) = screen.bar.take() {
            bar.finish_and_clear();
        }
        work()
    }

    /// Shows no more progress.
    pub fn silence(&self) {
        self.screen().is_quiet = true;
        self.pause(|| ());
    }

    pub fn say(&self, message: &str) {
        self.pause(|| self.write_line(message));
    }

    fn write_line(&self, line: &str) {
        let now = humantime::format_rfc3339_seconds(SystemTime::now());
        match self.log.as_ref().map(|mut log| writeln!(log, "{now} {line}")) {
            Some(Ok(())) => {}
            _ => output::say(line),
        }
    }
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix:20} [{wide_bar}] {msg:52}");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(BAR_STEPS as u64).with_style(style.progress_chars("=> "))
}

pub fn figures(progress: &Progress) -> String {
    let mut text = format!("{:.1}%", 100.0 * progress.share);
    if let Some((rate, left)) = progress.rate.zip(progress.seconds_left) {
        let left = units::duration(left);
        if !progress.noun.is_empty() {
            text += &format!(", {} {}/s", units::roughly(rate), progress.noun);
        }
        text += &format!(", {left} left");
    }
    text
}
