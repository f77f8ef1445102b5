//! Files that appear whole or not at all, locks, and users' output files.

pub mod disk;
pub mod lock;
mod old_file;
pub mod output;
pub mod scratch;
pub mod sealed;
pub mod sorted_runs;
