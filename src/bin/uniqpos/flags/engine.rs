//! The flags of the commands that run another engine.

use std::time::Duration;

use clap::Args;
use uniqpos::Castling;
use uniqpos::uci::EngineSetup;

use super::values;

#[derive(Args)]
pub struct EngineArgs {
    /// A UCI engine: its path, or a command line
    #[arg(long, value_name = "CMD")]
    pub engine: Option<String>,
    /// Set one of the engine's options; may be repeated
    #[arg(long = "option", value_name = "NAME=VALUE", requires = "engine", value_parser = option)]
    pub options: Vec<(String, String)>,
    /// Seconds to wait for an answer that is due [default: 10, plus 1 per million nodes of a perft]
    #[arg(long, value_name = "SECONDS", requires = "engine", value_parser = values::seconds)]
    pub timeout: Option<Duration>,
}

fn option(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.trim().into(), value.trim().into()))
}

impl EngineArgs {
    pub fn setup(&self, castling: Castling) -> Option<EngineSetup> {
        let mut setup = EngineSetup::new(self.engine.as_ref()?);
        setup.options = self.options.clone();
        setup.castling = castling;
        setup.timeout = self.timeout;
        Some(setup)
    }
}
