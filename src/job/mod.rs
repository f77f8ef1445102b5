//! Jobs.

pub mod spill;
