//! How a command turned out, and so the exit code.

use uniqpos::{ErrorKind, Result};

use crate::process;
use crate::ui::wording;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Done = 0,
    /// A check disagreed, or nothing was found.
    Negative = 1,
    BadInput = 2,
    SystemFailure = process::SYSTEM_FAILURE as isize,
    Damaged = 4,
}

impl Outcome {
    pub fn done_if(holds: bool) -> Outcome {
        if holds { Outcome::Done } else { Outcome::Negative }
    }
}

/// Tells `say` of any error.
pub fn exit_code(result: Result<Outcome>, say: &dyn Fn(&str)) -> u8 {
    let error = match result {
        Ok(outcome) => return outcome as u8,
        Err(error) => error,
    };
    let outcome = match error.kind() {
        ErrorKind::Stopped => {
            // Without a signal, it was the reader of our output that left.
            let Some(signal) = process::signal_received() else { return Outcome::Done as u8 };
            say("uniqpos: stopped; work in a store goes on from here with the same command");
            return 128 + signal;
        }
        ErrorKind::Disagreement => Outcome::Negative,
        ErrorKind::Input => Outcome::BadInput,
        ErrorKind::Damaged | ErrorKind::Newer => Outcome::Damaged,
        _ => Outcome::SystemFailure,
    };
    say(&format!("error: {}", wording::of(error.message())));
    outcome as u8
}
