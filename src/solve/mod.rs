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

mod analysis;
mod answers;
pub(crate) mod collection;
pub(crate) mod direct;
mod helpmate;
mod mate;
mod problems;
pub(crate) mod search;
mod split;
mod table;
#[cfg(test)]
mod tests;
mod tree;

pub use analysis::{Analysis, AnalysisState, ScoutResult};
pub use collection::{Collection, Grade, GradedProblem};
pub use direct::{Key, MateProof};
pub use helpmate::Helpmates;
pub use mate::{Mate, MateSearch, Try};
pub(crate) use search::Solver;
pub use split::SplitMate;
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
