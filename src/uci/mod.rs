//! The UCI protocol from both sides: being an engine, and driving another.

mod causes;
mod fault;
mod go;
mod server;
mod suite;
mod suite_maker;
mod symptoms;

pub use causes::{Cause, Causes};
pub use fault::Fault;
pub use formats::uci::{EngineSetup, Evaluation, PerftCommand, Score, read_lines};
pub use server::serve;
pub use suite::{Suite, SuiteFailure, SuiteSummary};
pub use suite_maker::SuiteMaker;
