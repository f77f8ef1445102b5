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
mod continuation;
pub(crate) mod direct;
mod grade;
pub(crate) mod helped;
pub(crate) mod last_move;
pub(crate) mod long;
mod magazine;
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
pub use continuation::Continuation;
pub use direct::{Key, MateProof};
pub use grade::{Grade, GradedProblem};
pub use helped::proof::HelpedProof;
pub use helped::{HelpedPlay, HelpedSearch};
pub use mate::{Mate, MateSearch};
pub use review::{Review, Try};
pub(crate) use search::Solver;
pub use split::SplitProblem;
pub(crate) use stipulation::check_length;
pub use stipulation::{Aim, HelpedAim, MAX_MATE_LENGTH, Stipulation};
pub use tree::SolutionTree;
