//! The UCI protocol: driving an engine, and reading what a GUI sends.

pub mod client;
mod gui;
pub mod perft;
pub mod process;
pub mod search;

pub use client::EngineSetup;
pub use gui::{GO_KEYWORDS, read_gui_lines, read_position};
pub use perft::PerftCommand;
pub use process::read_lines;
pub use search::{Evaluation, Score};
