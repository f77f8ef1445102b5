//! UCI.

mod client;
mod suite;

pub use client::*;
pub use suite::*;
