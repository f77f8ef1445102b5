//! The common flags that a command has no use for, and so refuses.
//!
//! Limits such as `--mem` hold for every command, and `--dir`, `--force` and `--quiet` only say
//! what to do if the case arises. The flags that say what to work on must never be ignored.

use uniqpos::Result;

use super::Common;
use crate::session::bad_usage;

/// Where a command gets its positions.
#[derive(Clone, Copy)]
pub enum Positions {
    /// From `--fen`, `--start` and `--moves`, if those are given.
    FromFlags,
    /// From this, as in "its file".
    From(&'static str),
}

impl Positions {
    pub fn from_file_if(has_file: bool) -> Positions {
        if has_file { Positions::From("its file") } else { Positions::FromFlags }
    }

    pub fn refuse_unused(self, common: &Common) -> Result<()> {
        let given = [
            ("--start", common.start.is_some()),
            ("--fen", common.fen.is_some()),
            ("--moves", common.moves.is_some()),
        ];
        match (self, given.iter().find(|(_, is_given)| *is_given)) {
            (Positions::From(source), Some((flag, _))) => Err(bad_usage(format!(
                "{flag} cannot be used here, as this command takes its positions from {source}"
            ))),
            _ => Ok(()),
        }
    }
}
