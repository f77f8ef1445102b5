//! The second method: counts the distinct positions of a ply, by formation, from nothing.
//!
//! It is here to check the enumerator, and so shares none of its rules of chess, its hashing or its
//! merging. From the rest of uniqpos it takes only errors, threads and the writing of one file.
//!
//! *We* are the side to move at the last ply, and *they* are the other. A ply is a matrix of bits,
//! with a row for each arrangement of their men, and a column for each of ours. A bit is set if
//! that pair is a position. Those to which only one line of play leads are kept apart.
//!
//! ```text
//!                  our e4   our d4   our Nf3
//!     their start     1        1        1
//!  they play ...e5    |        |        |        one row is added to another (theirs.rs)
//!     their e5        1        1        1
//!  we play dxe5                 \                one bit goes to another column and row (ours.rs)
//!     their start less e7        -> our pawn on e5
//! ```
//!
//! Only the plies before the last are held, and of those only what can still lead to the pawns
//! that are asked for (`slice.rs`). If that does not fit the memory, the question is cut up.
//!
//! Read the files in the order in which they are listed here.

mod board;

mod side;

mod root;

mod slice;

mod matrix;

mod planes;

mod columns;

mod transfer;

mod hope;

mod edges;

mod step;

mod ours;

mod theirs;

mod tally;

mod walk;

mod memory;

mod journal;

use base::error::{Error, Result};
pub use journal::{Recount, Recounted};
use serde::{Deserialize, Serialize};

/// Some positions, and those of them that only one line of play reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// The distinct positions.
    pub unique: u64,
    /// Those that are reached once.
    pub once: u64,
}

impl Counts {
    #[doc(hidden)]
    pub fn add(&mut self, other: Counts) -> Result<()> {
        self.unique = self.unique.checked_add(other.unique).ok_or_else(Error::overflow)?;
        self.once += other.once;
        Ok(())
    }
}
