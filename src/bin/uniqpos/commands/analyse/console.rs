//! The conversation with an analysis: on a screen, or in lines through a pipe.

use std::io::IsTerminal;
use std::sync::mpsc::TryRecvError;
use std::time::{Duration, Instant};

use uniqpos::Result;
use uniqpos::uci::read_lines;

use super::screen;
use super::steered::{Steered, is_quit, obey};
use crate::flags;
use crate::session::{Session, bad_usage};
use crate::ui::output;

const POLL: Duration = Duration::from_millis(10);

pub fn has_screen(session: &Session) -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal() && !session.common.json
}

pub fn converse(
    session: &Session,
    analysis: &mut impl Steered,
    time: Option<Duration>,
) -> Result<()> {
    let deadline = time.map(|time| Instant::now() + time);
    if has_screen(session) {
        return screen::run(analysis, deadline);
    }
    let time_left = || deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
    let commands = read_lines(std::io::stdin());
    while time_left() != Some(Duration::ZERO) {
        let command = match commands.try_recv() {
            Ok(command) => command,
            Err(TryRecvError::Disconnected) => return analysis.finish(time_left()),
            Err(TryRecvError::Empty) => {
                analysis.work(POLL)?;
                continue;
            }
        };
        let command = command.as_str();
        let message = match command.strip_prefix("wait").map(str::trim) {
            None if is_quit(command) => break,
            None => obey(analysis, command),
            Some(seconds) => {
                let asked = (!seconds.is_empty()).then(|| flags::seconds(seconds));
                analysis.wait(asked.transpose().map_err(bad_usage)?, time_left())?;
                String::new()
            }
        };
        let text =
            analysis.describe()? + if message.is_empty() { analysis.help() } else { &message };
        if session.common.json { session.inform(&text) } else { output::print(&(text + "\n"))? }
    }
    analysis.stop()
}
