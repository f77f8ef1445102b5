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

pub use solve::{
    Aim, Collection, Continuation, Grade, GradedProblem, HelpedAim, HelpedPlay, HelpedProof,
    HelpedSearch, Key, MAX_MATE_LENGTH, Mate, MateProof, MateSearch, Proof, Review, SolutionTree,
    SplitProblem, Stipulation, Try,
};
