//! One problem of forced play, with all that is shown of it.

use std::path::PathBuf;
use std::time::Duration;

use super::direct::{MateProof, Solution, Until, tries};
use super::long::ForcedSearch;
use super::review::{Review, review_forced};
use super::{Aim, SolutionTree, check_length, tree};
use crate::chess::{Move, Position, RawMove};
use crate::error::{Result};
use crate::fs::output::{OutputFile};
use crate::options::{Options};

/// A search for every first move that forces mate, or another aim, within some number of moves.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MateSearch {
    /// What is forced; mate, unless it is changed.
    pub aim: Aim,
    /// Stop at the first key that is proved, whether its mate is the shortest or not.
    pub any: bool,
    /// Also judge the problem as a composer would.
    pub review: bool,
    /// The attacker's moves, from 1 to [`MAX_MATE_LENGTH`](super::MAX_MATE_LENGTH).
    pub moves: u8,
    /// Give up after this long, with what is proved by then.
    pub time: Option<Duration>,
    /// Also find the moves that fail to exactly one defence.
    pub tries: bool,
    /// How deep the solution tree goes; 3 unless changed.
    pub tree_plies: u32,
    /// A file to write the tree to, as PGN with variations.
    pub pgn: Option<PathBuf>,
}

/// A first move that fails to exactly one defence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Try {
    /// The move.
    pub mv: Move,
    /// The one reply that saves.
    pub defence: Move,
}

impl Try {
    pub(super) fn of(root: &Position, (mv, defence): (RawMove, RawMove)) -> Try {
        Try { mv: root.to_move(mv), defence: root.apply(mv).to_move(defence) }
    }
}

/// What a [`MateSearch`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Mate {
    /// The keys, and how far the search got.
    pub proof: MateProof,
    /// The positions that were searched.
    pub nodes: u64,
    /// The tries, if they were asked for and there was time.
    pub tries: Option<Vec<Try>>,
    /// The composer's verdict, if it was asked for and there was time.
    pub review: Option<Review>,
    /// The solution, if there was time. For a mate that may not be the shortest, it is one line.
    pub tree: Option<SolutionTree>,
}

impl MateSearch {
    /// A search within this many moves, with no limit of time.
    pub fn within(moves: u8) -> MateSearch {
        MateSearch {
            aim: Aim::Mate,
            any: false,
            review: false,
            moves,
            time: None,
            tries: false,
            tree_plies: tree::USUAL_PLIES,
            pgn: None,
        }
    }

    /// Searches a position, with the attacker to move.
    ///
    /// # Errors
    ///
    /// `Input`, if the length is out of range, the tree is too large, or the PGN would replace
    /// another kind of file.
    pub fn run(&self, root: &Position, options: &Options) -> Result<Mate> {
        check_length(self.moves)?;
        let context = &options.context()?;
        let pgn = self
            .pgn
            .as_deref()
            .map(|file| OutputFile::create(file, &tree::KIND, options.replace))
            .transpose()?;
        let until = if self.any { Until::AnyKey } else { Until::AllKeys };
        let MateSearch { aim, moves, time, .. } = *self;
        let search =
            ForcedSearch { root: *root, first_moves: root.raw_moves(), aim, moves, until, time };
        let mut solver = search.solver(context)?;
        let mut solution = Solution::default();
        let mut found_tries = None;
        let mut review = None;
        let tree = context.within(time, || {
            search.run(&mut solver, &mut solution)?;
            solution.keys.sort_by_key(|&(mv, length)| (length, root.to_move(mv).to_string()));
            if self.tries {
                found_tries = Some(tries(&solver, root, moves)?);
            }
            if self.review && !self.any {
                review = Some(review_forced(&solver, root, moves, &solution.keys, None)?);
            }
            SolutionTree::grow(&solver, root, &solution.keys, self.tree_plies)
        })?;
        let tree = match solution.unshortened {
            Some(_) if solution.keys.is_empty() => {
                Some(SolutionTree::of_line(root, &solution.line))
            }
            _ => tree,
        };
        let proof = solution.proof(root, (aim, moves), until);

        // Without a key there is nothing to take the place of an older file.
        if let (Some(file), Some(tree)) = (pgn, &tree)
            && (!proof.keys.is_empty() || self.pgn.as_ref().is_some_and(|path| !path.is_file()))
        {
            file.finish_with(tree.pgn(&format!("{aim} in {moves}")).as_bytes())?;
        }
        let tries =
            found_tries.map(|found| found.into_iter().map(|it| Try::of(root, it)).collect());
        Ok(Mate { proof, nodes: solver.nodes(), tries, review, tree })
    }
}
