//! Second routes to what a store says, and mending what is damaged.

pub mod check;
pub mod diff;
pub mod digest;
pub mod published;
pub mod recheck;
pub mod repair;
pub mod shard;
