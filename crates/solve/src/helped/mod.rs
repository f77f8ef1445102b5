//! Play with no defence: helpmates, help-stalemates, help-selfmates, series-movers and proof games.

mod goal;
mod immobile;
mod nets;
pub mod proof;
pub mod search;

use std::time::Duration;

pub use self::goal::Goal;
use base::error::Result;
use base::options::Options;
use base::runtime::Context;
use chess::{Move, Position, RawMove};

use self::proof::{HelpedProof, MAX_LISTED};
use self::search::{LineSearch, Memo, count_by_first_move};
use super::review::{HelpedFindings, Review, review_helped};
use super::{HelpedAim, Stipulation};

/// A search for the lines of one length by which both sides reach an aim together.
///
/// ```
/// # mod uniqpos { pub use {chess::*, base::error::Error, base::options::Options, uniqpos_solve as solve}; }
/// use uniqpos::solve::{HelpedAim, HelpedSearch};
/// use uniqpos::{Options, Position};
///
/// let found = HelpedSearch::new(HelpedAim::Mate, 4).run(&Position::START, &Options::default())?;
/// assert_eq!(found.map(|play| play.proof.solutions), Some(8));
/// # Ok::<(), uniqpos::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct HelpedSearch {
    /// What they reach.
    pub aim: HelpedAim,
    /// The length, in half-moves.
    pub plies: u32,
    /// Look for no shorter solution.
    pub exact: bool,
    /// Give up after this long.
    pub time: Option<Duration>,
    /// Also judge the problem as a composer would.
    pub review: bool,
    /// The solutions that the composer intends; 1 unless changed.
    pub solutions: u128,
}

/// What a [`HelpedSearch`] found.
#[derive(Debug)]
pub struct HelpedPlay {
    /// The solutions in figures, and the first of them.
    pub proof: HelpedProof,
    /// The composer's verdict, if it was asked for.
    pub review: Option<Review>,
    start: Position,
    plies: u32,
    memo: Memo,
}

impl HelpedSearch {
    /// A search with no limit of time.
    pub fn new(aim: HelpedAim, plies: u32) -> HelpedSearch {
        HelpedSearch { aim, plies, exact: false, time: None, review: false, solutions: 1 }
    }

    /// The search that a stipulation asks for. `None` for forced play.
    pub fn of(stipulation: Stipulation) -> Option<HelpedSearch> {
        let Stipulation::Helped(aim, plies) = stipulation.plain() else { return None };
        let exact = stipulation != stipulation.plain();
        Some(HelpedSearch { exact, ..HelpedSearch::new(aim, plies) })
    }

    /// Solves a problem's position, which for a proof game is the one to reach. `None` if the time
    /// runs out first.
    ///
    /// # Errors
    ///
    /// `Input`, if the length is out of range. `Overflow`, if the solutions pass 2^128.
    pub fn run(&self, diagram: &Position, options: &Options) -> Result<Option<HelpedPlay>> {
        let stipulation = Stipulation::Helped(self.aim, self.plies).checked()?;
        let first_moves = stipulation.start(diagram).raw_moves();
        options
            .run(|context| context.within(self.time, || self.solve(context, diagram, &first_moves)))
    }

    /// The first `most` solutions.
    pub(crate) fn list(
        &self,
        context: &Context,
        diagram: &Position,
        most: usize,
    ) -> Result<Vec<Vec<Move>>> {
        let start = Stipulation::Helped(self.aim, self.plies).start(diagram);
        let memo = Memo::new(context, Goal::of(self.aim, diagram));
        let mut lines = Vec::new();
        LineSearch::new(context, &memo).each_line(
            &start,
            self.plies,
            &mut Vec::new(),
            &mut |line| {
                lines.push(line.into());
                Ok(lines.len() < most)
            },
        )?;
        Ok(lines)
    }

    pub(crate) fn solve(
        &self,
        context: &Context,
        diagram: &Position,
        first_moves: &[RawMove],
    ) -> Result<HelpedPlay> {
        let HelpedSearch { aim, plies, .. } = *self;
        let start = Stipulation::Helped(aim, plies).start(diagram);
        let memo = Memo::new(context, Goal::of(self.aim, diagram));
        let solve_in = |root: &Position, first_moves: &[RawMove], plies| {
            prove(context, &memo, root, first_moves, plies)
        };
        let mut short = HelpedProof::default();
        let has_two_sides = aim != HelpedAim::Diagram && !aim.is_series();
        for length in aim.least_plies()..plies {
            let is_comparable = !has_two_sides || length % 2 == plies % 2;
            if is_comparable && !self.exact && short.solutions == 0 {
                short = solve_in(&start, first_moves, length)?;
            }
        }
        let mut proof = solve_in(&start, first_moves, plies)?;
        proof.shortest = short.shortest.or(proof.shortest);

        let mut review = None;
        if self.review {
            let mut set_play = HelpedProof::default();
            let set_plies = match aim {
                HelpedAim::SeriesHelpmate | HelpedAim::SeriesHelpStalemate => Some(1),
                _ => (has_two_sides && plies > aim.least_plies()).then_some(plies - 1),
            };
            if let Some(plies) = set_plies.filter(|_| !start.is_check()) {
                set_play = solve_in(&start.passed(), &start.passed().raw_moves(), plies)?;
            }
            let numbered = Stipulation::Helped(aim, plies).numbered_side(&start);
            let found =
                HelpedFindings { proof: &proof, short: &short, set_play, intended: self.solutions };
            review = Some(review_helped(&start, numbered, found)?);
        }
        Ok(HelpedPlay { proof, review, start, plies, memo })
    }
}

/// The solutions of one length.
fn prove(
    context: &Context,
    memo: &Memo,
    root: &Position,
    first_moves: &[RawMove],
    plies: u32,
) -> Result<HelpedProof> {
    let counts = count_by_first_move(context, memo, root, first_moves, plies)?;
    let mut search = LineSearch::new(context, memo);
    let mut proof = HelpedProof::default();
    for (&mv, solutions) in first_moves.iter().zip(counts).filter(|&(_, count)| count > 0) {
        let mut lines = Vec::new();
        let room = MAX_LISTED - proof.lines.len();
        if room > 0
            && let Some(next) = memo.goal.after(root, mv, plies - 1)
        {
            search.each_line(&next, plies - 1, &mut vec![root.to_move(mv)], &mut |line| {
                lines.push(line.into());
                Ok(lines.len() < room)
            })?;
        }
        let keys = vec![root.to_move(mv)];
        proof.absorb(HelpedProof { solutions, shortest: Some(plies), keys, lines })?;
    }
    Ok(proof)
}

impl HelpedPlay {
    /// Visits all solutions, until `visit` returns false.
    ///
    /// # Errors
    ///
    /// Any error of `visit`.
    pub fn each_line(
        &self,
        options: &Options,
        mut visit: impl FnMut(&[Move]) -> Result<bool>,
    ) -> Result<()> {
        if self.proof.solutions <= MAX_LISTED as u128 {
            for line in &self.proof.lines {
                if !visit(line)? {
                    break;
                }
            }
            return Ok(());
        }
        let context = options.context()?;
        let mut search = LineSearch::new(&context, &self.memo);
        search.each_line(&self.start, self.plies, &mut Vec::new(), &mut visit).map(drop)
    }
}
