//! What the console and the screen need of an analysis, with an engine or without.

use std::time::Duration;

use uniqpos::analysis::Searcher;
use uniqpos::{Result, Scoresheet};

use crate::ui::wording;

/// What a pane shows.
pub struct PaneText {
    pub title: String,
    pub figures: String,
    pub lines: Vec<String>,
}

/// All that the screen shows at one moment.
pub struct View {
    pub line: Scoresheet,
    /// The plies of the line at which the anchor and the cursor are, and at which it leaves the game.
    pub anchor: usize,
    pub cursor: usize,
    pub branch: Option<usize>,
    /// The anchor's and the scout's.
    pub panes: [PaneText; 2],
    pub searching: Option<Searcher>,
    /// The keys that do something.
    pub keys: &'static str,
}

pub trait Steered {
    /// The commands that it takes.
    fn help(&self) -> &'static str;

    /// Lets the searches go on for a moment.
    fn work(&mut self, time: Duration) -> Result<()>;

    /// Lets them go on for the time that is asked, or until they have a result, but not past `most`.
    fn wait(&mut self, asked: Option<Duration>, most: Option<Duration>) -> Result<()>;

    /// The commands have come to an end, with this much of the time left.
    fn finish(&mut self, time: Option<Duration>) -> Result<()>;

    /// The user has quit, or the time is up.
    fn stop(&mut self) -> Result<()> {
        Ok(())
    }

    /// Returns what to tell the user.
    fn try_to_obey(&mut self, command: &str) -> Result<String>;

    /// Both panes as plain text.
    fn describe(&self) -> Result<String>;

    fn view(&self) -> Result<View>;
}

pub fn is_quit(command: &str) -> bool {
    matches!(command, "quit" | "q" | "exit")
}

/// A command that fails ends nothing. Returns what to tell the user.
pub fn obey(analysis: &mut impl Steered, command: &str) -> String {
    analysis.try_to_obey(command).unwrap_or_else(|error| wording::of(error.message()))
}
