//! The flags of the commands that run another engine.

use std::path::Path;
use std::time::Duration;

use clap::Args;
use uniqpos::uci::EngineSetup;

use crate::args;
use crate::session::Session;
use crate::unit_command::quote;

#[derive(Args)]
pub struct EngineArgs {
    /// A UCI engine: its path, or a command line
    #[arg(long, value_name = "CMD")]
    pub engine: Option<String>,
    /// Set one of the engine's options; may be repeated
    #[arg(long = "option", value_name = "NAME=VALUE", requires = "engine", value_parser = option)]
    pub options: Vec<(String, String)>,
    /// Seconds to wait for an answer that is due [default: 10, plus 1 per million nodes of a perft]
    #[arg(long, value_name = "SECONDS", requires = "engine", value_parser = args::seconds)]
    pub timeout: Option<Duration>,
}

fn option(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.trim().into(), value.trim().into()))
}

/// The absolute path of a file that a word names, or else the word.
fn anchored(word: &str) -> String {
    let path = std::path::absolute(word).ok().filter(|path| path.is_file());
    path.and_then(|path| path.into_os_string().into_string().ok()).unwrap_or_else(|| word.into())
}

impl EngineArgs {
    /// Makes the files that they name the same from any working folder, as a cluster's jobs need.
    pub fn anchor(&mut self) {
        for (_, value) in &mut self.options {
            *value = anchored(value);
        }
        let Some(command) = &mut self.engine else { return };
        if Path::new(command).is_file() {
            *command = anchored(command);
        } else if let Some(words) =
            shlex::split(command).filter(|_| !command.contains(char::is_control))
        {
            *command = Vec::from_iter(words.iter().map(|word| quote(&anchored(word)))).join(" ");
        }
    }

    pub fn setup(&self, session: &Session) -> Option<EngineSetup> {
        let mut setup = EngineSetup::new(self.engine.as_ref()?);
        setup.options = self.options.clone();
        setup.castling = session.castling();
        setup.timeout = self.timeout;
        Some(setup)
    }
}
