//! The UCI protocol from both sides: being an engine, and driving another.

pub(crate) mod client;
mod fault;
mod go;
mod gui;
mod perft;
mod process;
pub(crate) mod search;
mod server;
mod suite;
mod suite_maker;

pub use client::EngineSetup;
pub use fault::Fault;
pub(crate) use gui::{GO_KEYWORDS, read_gui_lines, read_position};
pub use perft::PerftCommand;
pub use process::read_lines;
pub use search::{Evaluation, Score};
pub use server::serve;
pub use suite::{Suite, SuiteFailure, SuiteSummary};
pub use suite_maker::SuiteMaker;
