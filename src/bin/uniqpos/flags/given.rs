//! The flags that a command was given, for running it again elsewhere.

use std::any::TypeId;
use std::ffi::OsStr;
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{ArgMatches, Command};

/// The innermost subcommand, as it was parsed.
pub struct GivenFlags<'a> {
    command: &'a Command,
    matches: &'a ArgMatches,
}

/// A switch, or one value of a flag.
pub struct GivenFlag<'a> {
    /// `None` for an argument that has only its place.
    pub long: Option<&'a str>,
    pub value: Option<&'a OsStr>,
    pub is_path: bool,
}

impl<'a> GivenFlags<'a> {
    pub fn new(command: &'a Command, matches: &'a ArgMatches) -> GivenFlags<'a> {
        let inner =
            matches.subcommand().and_then(|(name, it)| Some((command.find_subcommand(name)?, it)));
        inner.map_or(GivenFlags { command, matches }, |(command, matches)| {
            GivenFlags::new(command, matches)
        })
    }

    pub fn command_name(&self) -> &str {
        self.command.get_name()
    }

    /// Those of the subcommand itself, and not those that any command takes.
    pub fn own(&self) -> Vec<GivenFlag<'a>> {
        let mut flags = Vec::new();
        for arg in self.command.get_arguments().filter(|arg| !arg.is_global_set()) {
            let id = arg.get_id().as_str();
            let is_given = self.matches.ids().any(|it| it == id)
                && self.matches.value_source(id) == Some(ValueSource::CommandLine);
            let is_path = arg.get_value_parser().type_id() == TypeId::of::<PathBuf>();
            let values = is_given.then(|| self.matches.get_raw(id)).flatten().into_iter().flatten();
            flags.extend(values.map(|value| GivenFlag {
                long: arg.get_long(),
                value: arg.get_action().takes_values().then_some(value),
                is_path,
            }));
        }
        flags
    }
}
