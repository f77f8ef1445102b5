//! Chess problems, solved exactly. Draw rules play no part, as problemists have it.

pub mod analysis;
mod answers;
pub mod collection;
mod continuation;
pub mod direct;
mod grade;
pub mod helped;
pub mod last_move;
pub mod long;
mod magazine;
mod mate;
mod problem_file;
mod problem_rows;
pub mod problems;
mod proof_number;
mod replay;
mod review;
pub mod search;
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
pub use search::Solver;
pub use split::SplitProblem;
pub use stipulation::check_length;
pub use stipulation::{Aim, HelpedAim, MAX_MATE_LENGTH, Stipulation};
pub use tree::SolutionTree;
