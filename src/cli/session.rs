//! The common flags, turned into what the library works with.

use std::io::IsTerminal;
use std::path::Path;

use serde_json::Value;

use super::args::Common;
use super::monitor::Monitor;
use super::output;
use crate::chess::{Castling, Position, fen};
use crate::error::{Error, Result};
use crate::enumerate::roots::RootsFile;
use crate::runtime::Context;
use crate::store::lock::Access;
use crate::store::manifest::Root;
use crate::store::{DiskOptions, Store, Writer};

pub struct Session {
    pub common: Common,
    pub context: Context,
    pub disk: DiskOptions,
    monitor: Monitor,
}

impl Session {
    pub fn start(common: Common) -> Result<Session> {
        let context = Context::new(common.mem, common.threads)?;
        let disk = DiskOptions { tmp: common.tmp.clone(), max_disk: common.max_disk };
        let monitor = Monitor::start(&context.progress, common.quiet);
        Ok(Session { common, context, disk, monitor })
    }

    pub fn castling(&self) -> Castling {
        Castling::chess960_if(self.common.chess960)
    }

    /// The position that `--fen` and `--moves` name, starting from `default` if there is no FEN.
    pub fn position_from(&self, default: Position, castling: Castling) -> Result<Position> {
        let start = match &self.common.fen {
            Some(text) if text.trim() == "startpos" => Position::START,
            Some(text) => {
                let parsed = fen::parse_alone(text, castling)?;
                parsed.warnings.iter().for_each(|warning| self.warn(warning));
                parsed.position
            }
            None => default,
        };
        start.after(self.common.moves.as_deref().unwrap_or_default())
    }

    pub fn position(&self) -> Result<Position> {
        self.position_from(Position::START, self.castling())
    }

    pub fn names_position(&self) -> bool {
        self.common.fen.is_some() || self.common.moves.is_some()
    }

    /// The root that the flags name, if they name one.
    pub fn root(&self) -> Result<Option<Root>> {
        let position = self.names_position().then(|| self.position()).transpose()?;
        Ok(position.map(|position| Root::single(&position, self.castling())))
    }

    /// Opens the store for reading, refusing it if the flags name another root.
    pub fn store(&self) -> Result<Store> {
        let root = self.root()?;
        let store = Store::open(&self.common.dir)?;
        root.map_or(Ok(()), |root| store.expect_root(&root))?;
        Ok(store)
    }

    /// Runs `work` as the store's one writer, keeping `status` informed.
    pub fn write<T>(
        &self,
        root: Option<&Root>,
        work: impl FnOnce(&Writer) -> Result<T>,
    ) -> Result<T> {
        let writer = Writer::open(&self.common.dir, root, &self.disk, Access::Exclusive)?;
        self.monitor.report_to(&self.common.dir, || work(&writer))
    }

    pub fn warn(&self, message: &str) {
        self.monitor.say(&format!("warning: {message}"));
    }

    /// Tells the user something that is no result, unless `--quiet` is set.
    pub fn inform(&self, message: &str) {
        if !self.common.quiet {
            self.say(message);
        }
    }

    pub fn say(&self, message: &str) {
        self.monitor.say(message);
    }

    /// Prints the result in the form that was asked for.
    pub fn print(&self, json: Value, text: impl FnOnce() -> String) -> Result<()> {
        self.print_text(&if self.common.json { format!("{json}\n") } else { text() })
    }

    /// The standard output, for a long stream. On a terminal it takes the place of the bar.
    pub fn stream(&self) -> std::io::Stdout {
        if std::io::stdout().is_terminal() {
            self.monitor.silence();
        }
        std::io::stdout()
    }

    /// The file of roots, if one is named.
    pub fn roots(&self, file: Option<&Path>) -> Result<Option<RootsFile<'_>>> {
        if file.is_some() && self.names_position() {
            return Err(Error::input("--roots cannot be used with --fen or --moves"));
        }
        file.map(|file| RootsFile::open(&self.context, file, self.castling(), &self.disk))
            .transpose()
    }

    pub fn print_text(&self, text: &str) -> Result<()> {
        self.monitor.pause(|| output::print(text.as_bytes()))
    }
}
