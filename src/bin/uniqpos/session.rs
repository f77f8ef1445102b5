//! The common flags, turned into what the library works with.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde::Serialize;
use uniqpos::solve::Stipulation;
use uniqpos::{
    Castling, Error, ErrorKind, Message, Options, Origin, Position, Resources, Result, Scoresheet,
    Store,
};

use crate::flags::{Common, Start};
use crate::ui::monitor::Monitor;
use crate::ui::{output, wording};
use crate::{allocator, process};

pub struct Session {
    pub common: Common,
    pub options: Options,
    pub resources: Resources,
    pub monitor: Arc<Monitor>,
    has_reader_left: AtomicBool,
}

pub fn bad_usage(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Input, message.into())
}

impl Session {
    pub fn start(common: Common) -> Result<Session> {
        let monitor = Arc::new(Monitor::new(common.quiet, None));
        Session::with_monitor(common, monitor)
    }

    pub fn with_monitor(mut common: Common, monitor: Arc<Monitor>) -> Result<Session> {
        common.chess960 |= common.start.is_some();
        if let Some(Start::One(position)) = common.start {
            common.fen = Some(position.to_string());
        }
        let for_progress = Arc::clone(&monitor);
        let for_notes = Arc::clone(&monitor);
        let mut options = Options::default()
            .force(common.force)
            .stop_when(process::stop_on_signals())
            .on_progress(move |progress| for_progress.show(progress))
            .on_note(move |note| for_notes.say(&wording::of(note)));
        if let Some(bytes) = common.mem {
            options = options.memory(bytes);
        }
        if let Some(threads) = common.threads {
            options = options.threads(threads);
        }
        if let Some(tmp) = &common.tmp {
            options = options.tmp(tmp);
        }
        if let Some(bytes) = common.max_disk {
            options = options.max_disk(bytes);
        }
        let resources = options.resources()?;
        allocator::use_huge_pages(resources.affords_huge_pages);
        Ok(Session { common, options, resources, monitor, has_reader_left: false.into() })
    }

    /// The memory of one task of a cluster. Its default follows the task's threads, and not ours.
    pub fn task_memory(&self) -> Result<u64> {
        let threads = self.common.threads.unwrap_or(1);
        Ok(self.options.clone().threads(threads).resources()?.memory)
    }

    pub fn castling(&self) -> Castling {
        Castling::chess960_if(self.common.chess960)
    }

    /// The text of `--fen`, unless it stands for the start position.
    pub fn fen(&self) -> Option<&str> {
        self.common.fen.as_deref().filter(|text| text.trim() != "startpos")
    }

    pub fn moves(&self) -> &str {
        self.common.moves.as_deref().unwrap_or_default()
    }

    /// The position that `--fen` and `--moves` name, starting from `default` if there is no FEN.
    pub fn position_from(&self, default: Position, castling: Castling) -> Result<Position> {
        self.expect_one_start()?;
        let Some(text) = self.fen() else {
            let start = if self.common.fen.is_some() { Position::START } else { default };
            return start.after(self.moves());
        };
        let (start, warnings) = Position::from_fen(text, castling)?;
        self.warn_of(warnings);
        start.after(self.moves())
    }

    pub fn has_all_starts(&self) -> bool {
        self.common.start == Some(Start::All)
    }

    fn expect_one_start(&self) -> Result<()> {
        if self.has_all_starts() {
            return Err(bad_usage("this needs one position; give --start a number"));
        }
        Ok(())
    }

    fn warn_of(&self, warnings: Vec<Message>) {
        for warning in warnings {
            self.warn(&wording::of(&warning));
        }
    }

    /// The game that `--fen` and `--moves` name.
    pub fn game(&self) -> Result<Scoresheet> {
        self.expect_one_start()?;
        let mut game = Scoresheet::from(Position::START);
        if let Some(text) = self.fen() {
            self.warn_of(Position::from_fen(text, self.castling())?.1);
            game = Scoresheet::from_fen(text, self.castling())?;
        }
        game.push_line(self.moves())?;
        Ok(game)
    }

    /// A problem's position. Its `--fen` may be a bare placement.
    pub fn diagram(&self, stipulation: Stipulation) -> Result<Position> {
        let Some(text) = self.fen() else { return self.position() };
        let (position, warnings) = stipulation.read_position(text, self.castling())?;
        self.warn_of(warnings);
        position.after(self.moves())
    }

    pub fn position(&self) -> Result<Position> {
        self.position_from(Position::START, self.castling())
    }

    pub fn names_position(&self) -> bool {
        self.common.fen.is_some() || self.common.moves.is_some()
    }

    /// The root that the flags name, or a file of roots.
    pub fn origin(&self, roots: Option<&Path>) -> Result<Origin> {
        match (roots, self.names_position()) {
            (None, false) if self.has_all_starts() => Ok(Origin::Chess960Starts),
            (Some(_), is_named) if is_named || self.has_all_starts() => {
                Err(bad_usage("--roots cannot be used with --fen, --start or --moves"))
            }
            (Some(file), _) => Ok(Origin::File(file.into(), self.castling())),
            (None, true) => Ok(Origin::Position(self.position()?, self.castling())),
            (None, false) => Ok(Origin::AsStored),
        }
    }

    /// Opens the store for reading, refusing it if the flags name another root.
    pub fn store(&self) -> Result<Store> {
        let origin = self.origin(None)?;
        let store = Store::open(&self.common.dir)?;
        store.expect_origin(&origin, &self.options)?;
        Ok(store)
    }

    pub fn say(&self, message: &str) {
        self.monitor.say(message);
    }

    pub fn warn(&self, message: &str) {
        self.say(&format!("warning: {message}"));
    }

    /// Names an error that does not end the command.
    pub fn complain(&self, error: &Error) {
        self.say(&format!("error: {}", wording::of(error.message())));
    }

    /// Tells the user something that is no result, unless `--quiet` is set.
    pub fn inform(&self, message: &str) {
        if !self.common.quiet {
            self.say(message);
        }
    }

    /// Prints the result in the form that was asked for.
    pub fn print(&self, json: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        self.print_text(&if self.common.json { output::to_json(json)? + "\n" } else { text() })
    }

    /// If the reader has left, the text is dropped. The exit code still tells the outcome.
    pub fn print_text(&self, text: &str) -> Result<()> {
        match self.monitor.pause(|| output::print(text)) {
            Err(error) if error.kind() == ErrorKind::Stopped => {
                self.has_reader_left.store(true, Relaxed);
                Ok(())
            }
            result => result,
        }
    }

    /// Ends work that is only output, once nobody reads it.
    pub fn check_reader(&self) -> Result<()> {
        if self.has_reader_left.load(Relaxed) {
            return Err(Error::new(ErrorKind::Stopped, "stopped"));
        }
        Ok(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.monitor.silence();
    }
}
