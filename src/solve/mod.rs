//! Chess problems, solved exactly. Draw rules play no part, as problemists have it.

pub mod analysis;
pub mod collection;
pub mod direct;
pub mod helpmate;
mod search;
mod table;
#[cfg(test)]
mod tests;
pub mod tree;

pub use search::Solver;

/// The longest mate that can be asked for, in moves.
pub const MAX_MATE_LENGTH: u8 = 100;
