//! Chess problems, solved exactly. Draw rules play no part, as problemists have it.
//!
//! ```
//! use uniqpos::solve::MateSearch;
//! use uniqpos::{Options, Position};
//!
//! let position: Position = "kbK5/pp6/1P6/8/8/8/8/R7 w - -".parse()?;
//! let mate = MateSearch::within(2).run(&position, &Options::default())?;
//! assert_eq!(mate.proof.shortest(), Some(2));
//! assert_eq!(position.san(mate.proof.keys[0].mv)?, "Ra6");
//! # Ok::<(), uniqpos::Error>(())
//! ```

mod answers;
pub(crate) mod collection;
pub(crate) mod direct;
mod grade;
pub(crate) mod helped;
pub(crate) mod last_move;
pub(crate) mod long;
mod mate;
pub(crate) mod problems;
mod proof_number;
mod replay;
mod review;
pub(crate) mod search;
mod split;
mod stipulation;
mod table;
#[cfg(test)]
mod tests;
mod tree;

pub use answers::Proof;
pub use collection::Collection;
pub use direct::{Key, MateProof};
pub use grade::{Grade, GradedProblem};
pub use helped::{HelpedPlay, HelpedProof, HelpedSearch};
pub use mate::{Mate, MateSearch, Try};
pub use review::{Continuation, Review};
pub(crate) use search::Solver;
pub use split::SplitProblem;
pub use stipulation::{Aim, HelpedAim, Stipulation};
pub use tree::SolutionTree;

use crate::error::{Error, Result};

/// The longest mate that can be asked for, in moves.
pub const MAX_MATE_LENGTH: u8 = 200;

pub(crate) fn check_length(moves: u8) -> Result<()> {
    if !(1..=MAX_MATE_LENGTH).contains(&moves) {
        return Err(Error::input(format!("a mate's length is from 1 to {MAX_MATE_LENGTH}")));
    }
    Ok(())
}
