//! Play with no defence: helpmates, help-stalemates, help-selfmates, series-movers and proof games.

mod goal;
mod immobile;
mod nets;
mod pictures;
pub mod proof;
pub mod search;
pub(crate) mod turns;

use std::time::Duration;

pub use self::goal::Goal;
use base::error::Result;
use base::options::Options;
use base::runtime::Context;
use chess::{Move, Position, RawMove};

use self::proof::{HelpedProof, MAX_LISTED};
use self::search::{LineVisitor, Memo};
use self::turns::{LineCounter, Root};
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
    /// Stop at this many solutions.
    pub most: Option<u128>,
    /// Stop once there is a shorter solution.
    pub stops_if_short: bool,
}

/// What a [`HelpedSearch`] found.
pub struct HelpedPlay {
    /// The solutions in figures, and the first of them.
    pub proof: HelpedProof,
    /// The composer's verdict, if it was asked for.
    pub review: Option<Review>,
    start: Position,
    plies: u32,
    counter: LineCounter,
}

impl std::fmt::Debug for HelpedPlay {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("HelpedPlay").field("proof", &self.proof).finish_non_exhaustive()
    }
}

impl HelpedSearch {
    /// A search with no limit of time.
    pub fn new(aim: HelpedAim, plies: u32) -> HelpedSearch {
        HelpedSearch {
            aim,
            plies,
            exact: false,
            time: None,
            review: false,
            solutions: 1,
            most: None,
            stops_if_short: false,
        }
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
        let first_moves = Stipulation::Helped(self.aim, self.plies).start(diagram).raw_moves();
        let search = HelpedSearch { exact: true, most: Some(most as u128), ..*self };
        let mut lines = Vec::new();
        search.solve(context, diagram, &first_moves)?.visit_lines(context, &mut |line| {
            lines.push(line.into());
            Ok(lines.len() < most)
        })?;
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
        let mut memo = Memo::new(context, Goal::of(self.aim, diagram));
        memo.most = self.most.unwrap_or(u128::MAX).max(1);
        let mut counter = LineCounter::new(memo, &start, plies);
        let mut solve_in = |position: &Position, first_moves: &[RawMove], plies| {
            prove(context, &mut counter, Root { position, first_moves, plies })
        };
        let mut short = HelpedProof::default();
        let has_two_sides = aim != HelpedAim::Diagram && !aim.is_series();
        for length in aim.least_plies()..plies {
            let is_comparable = !has_two_sides || length % 2 == plies % 2;
            if is_comparable && !self.exact && short.solutions == 0 {
                short = solve_in(&start, first_moves, length)?;
            }
        }
        let mut proof = if self.stops_if_short && short.solutions > 0 {
            HelpedProof { is_partial: true, ..HelpedProof::default() }
        } else {
            solve_in(&start, first_moves, plies)?
        };
        proof.shortest = short.shortest.or(proof.shortest);

        let mut review = None;
        if self.review {
            let mut set_play = HelpedProof::default();
            let set_plies = match aim {
                HelpedAim::SeriesHelpmate | HelpedAim::SeriesHelpStalemate => Some(1),
                _ => (has_two_sides && plies > aim.least_plies()).then_some(plies - 1),
            };
            if let Some(plies) = set_plies.filter(|_| !start.is_check() && !proof.is_partial) {
                set_play = solve_in(&start.passed(), &start.passed().raw_moves(), plies)?;
            }
            let numbered = Stipulation::Helped(aim, plies).numbered_side(&start);
            let found =
                HelpedFindings { proof: &proof, short: &short, set_play, intended: self.solutions };
            review = Some(review_helped(&start, numbered, found)?);
        }
        Ok(HelpedPlay { proof, review, start, plies, counter })
    }
}

/// The solutions of one length.
fn prove(context: &Context, counter: &mut LineCounter, root: Root) -> Result<HelpedProof> {
    let counts = counter.count(context, root)?;
    let Root { position, first_moves, plies } = root;
    let mut search = None;
    let mut proof = HelpedProof::default();
    for (&mv, solutions) in first_moves.iter().zip(counts).filter(|&(_, count)| count > 0) {
        let mut lines = Vec::new();
        let room = solutions.min((MAX_LISTED - proof.lines.len()) as u128) as usize;
        if room > 0 {
            let search = search.get_or_insert_with(|| counter.search(context, plies));
            search.each_line_after(position, mv, plies - 1, &mut Vec::new(), &mut |line| {
                lines.push(line.into());
                Ok(lines.len() < room)
            })?;
        }
        let keys = vec![position.to_move(mv)];
        let shortest = Some(plies);
        proof.absorb(HelpedProof { solutions, shortest, keys, lines, is_partial: false })?;
    }
    proof.is_partial = proof.solutions == counter.memo.most;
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
        self.visit_lines(&options.context()?, &mut visit)
    }

    fn visit_lines(&self, context: &Context, visit: LineVisitor) -> Result<()> {
        if self.proof.solutions <= MAX_LISTED as u128 {
            for line in &self.proof.lines {
                if !visit(line)? {
                    break;
                }
            }
            return Ok(());
        }
        let mut left = self.proof.solutions;
        let mut search = self.counter.search(context, self.plies);
        let mut counted = |line: &[Move]| {
            left -= 1;
            Ok(visit(line)? && left > 0)
        };
        search.each_line(&self.start, self.plies, &mut Vec::new(), &mut counted).map(drop)
    }
}
