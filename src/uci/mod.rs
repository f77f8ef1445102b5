//! The UCI protocol from both sides: being an engine, and checking another against a perft suite.

mod client;
mod fault;
mod go;
mod server;
mod suite;

pub use fault::Fault;
pub use server::serve;
pub use suite::{Suite, SuiteFailure, SuiteSummary};
