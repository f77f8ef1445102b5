//! One problem of forced play, with all that is shown of it.

use std::path::PathBuf;
use std::time::Duration;

use base::error::Result;
use base::fs::output::OutputFile;
use base::options::Options;
use base::sort::cold_sort;
use chess::{Position, RawMove};

use super::direct::{MateProof, Solution, Until};
use super::long::ForcedSearch;
use super::magazine::Magazine;
use super::review::{Brief, Review, Try, review_forced, review_tries};
use super::{Aim, SolutionTree, Solver, check_length, tree};

const LAID_OUT_MOVES: u8 = 2;

/// A search for every first move that forces mate, or another aim, within some number of moves.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MateSearch {
    /// What is forced; mate, unless it is changed.
    pub aim: Aim,
    /// Stop at the first key that is proved, whether its mate is the shortest or not.
    pub any: bool,
    /// Also judge the problem as a composer would, with its tries.
    pub review: bool,
    /// The keys that the composer intends; 1 unless changed.
    pub solutions: u128,
    /// Also lay the quickest keys out as a magazine would, as far as the second move.
    pub layout: bool,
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
    /// The tries and the layout as text, or else the review, as far as they were asked for.
    pub text: String,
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
            solutions: 1,
            layout: false,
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
        let mut shown = Shown::default();
        let tree = context.within(time, || {
            search.run(&mut solver, &mut solution)?;
            cold_sort(&mut solution.keys, |&(mv, length)| (length, root.to_move(mv).to_string()));
            shown = self.show(&solver, root, &solution.keys)?;
            SolutionTree::grow(&solver, root, &solution.keys, self.tree_plies)
        })?;
        let tree = match solution.unshortened {
            Some(_) if solution.keys.is_empty() => {
                Some(SolutionTree::of_line(root, &solution.line))
            }
            _ => tree,
        };
        let proof = solution.proof(root, aim, moves, until);

        // Without a key there is nothing to take the place of an older file.
        if let (Some(file), Some(tree)) = (pgn, &tree)
            && (!proof.keys.is_empty() || self.pgn.as_ref().is_some_and(|path| !path.is_file()))
        {
            file.finish_with(tree.pgn(&format!("{aim} in {moves}")).as_bytes())?;
        }
        let Shown { tries, review, text } = shown;
        Ok(Mate { proof, nodes: solver.nodes(), tries, review, text, tree })
    }

    /// `keys` come with the quickest first.
    fn show(&self, solver: &Solver, root: &Position, keys: &[(RawMove, u8)]) -> Result<Shown> {
        let MateSearch { moves, solutions, .. } = *self;
        if self.review && !self.any {
            let brief = Brief { moves, solutions, keys: Vec::new(), wants_tries: true };
            let review = review_forced(solver, root, keys.into(), &brief)?;
            let tries = Some(review.tries.clone());
            return Ok(Shown { tries, text: review.to_string(), review: Some(review) });
        }
        let mut shown = Shown::default();
        if self.tries {
            let (tries, text) = review_tries(solver, root, moves)?;
            shown.text = if tries.is_empty() { "No tries\n".into() } else { text };
            shown.tries = Some(tries);
        }
        let mut magazine = Magazine::new(solver, LAID_OUT_MOVES);
        for &(key, moves) in keys.iter().filter(|key| self.layout && key.1 == keys[0].1) {
            shown.text += &magazine.solution(root, key, moves)?;
        }
        Ok(shown)
    }
}

#[derive(Default)]
struct Shown {
    tries: Option<Vec<Try>>,
    review: Option<Review>,
    text: String,
}
