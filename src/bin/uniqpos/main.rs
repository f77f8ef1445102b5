//! The `uniqpos` command. It parses, calls the library, and prints.

mod allocator;
mod cli;
mod commands;
mod flags;
mod outcome;
mod process;
mod session;
mod ui;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

fn main() -> ExitCode {
    process::prepare();
    ExitCode::from(cli::run())
}
