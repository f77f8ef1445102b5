//! What a search of helped play comes to.

use base::error::Result;
use base::runtime::add;
use chess::Move;

/// The solutions that a [`HelpedProof`] lists.
pub const MAX_LISTED: usize = 100;

/// What is proved of helped play.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HelpedProof {
    /// The lines of exactly the length asked for.
    pub solutions: u128,
    /// The fewest plies in which the aim is reached: against the same side, unless it is a diagram.
    pub shortest: Option<u32>,
    /// The first moves of the solutions.
    pub keys: Vec<Move>,
    /// The first solutions: 100 at most, unless a collection lists more. Where the mate is forced,
    /// each has one of the mating moves.
    pub lines: Vec<Vec<Move>>,
    /// Whether the search was told to stop early, so that there may be more solutions.
    pub is_partial: bool,
}

impl HelpedProof {
    /// Takes in the proof for other first moves.
    pub(crate) fn absorb(&mut self, other: HelpedProof) -> Result<()> {
        self.shortest = self.shortest.into_iter().chain(other.shortest).min();
        self.keys.extend(other.keys);
        self.lines.extend(other.lines);
        self.lines.truncate(MAX_LISTED);
        add(&mut self.solutions, other.solutions)
    }
}
