//! Flags that several commands share, and how their values are read.

mod common;
mod engine;
mod given;
mod part;
mod uses;
mod values;

pub use self::uses::Positions;
pub use common::{Common, DEFAULT_DIR};
pub use engine::EngineArgs;
pub use given::GivenFlags;
pub use part::PartArgs;
pub use values::{Start, moves, plies, seconds, shards, share};
