//! What every part of uniqpos stands on: errors and messages, the budget of memory and threads,
//! files that appear whole, resumable jobs, and vector instructions. It knows no chess.

pub mod codec;
pub mod error;
pub mod fs;
pub mod id;
pub mod job;
pub mod message;
pub mod options;
pub mod runtime;
pub mod simd;
pub mod sort;

/// The highest ply, and the greatest depth of a count.
pub const MAX_PLY: u32 = 999;
