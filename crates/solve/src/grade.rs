//! How what is proved of a problem compares with what its file claims.

use std::time::Duration;

use base::error::Result;
use base::message::excerpt;
use base::runtime::{Context, SharedUse};
use chess::{Move, Position, RawMove};

use super::direct::MateProof;
use super::helped::HelpedSearch;
use super::problems::Problem;
use super::review::{Brief, Review, review_after_key, review_forced};
use super::{Aim, Proof, SolutionTree, Solver, Stipulation};

/// A solution of helped play as moves, as text and as JSON, generously.
const BYTES_PER_PLY: u64 = 96;

/// How a problem compares with what its file claims.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grade {
    /// It is solved as claimed.
    Solved,
    /// It has no solution, and the file gives no length for one.
    NoMate,
    /// The shortest mate is not of the length claimed.
    WrongLength,
    /// This move, which the file gives, is no key.
    WrongKey(String),
    /// It has more solutions than its composer intends, or a shorter one.
    Cooked,
    /// The time ran out.
    Unknown,
}

/// One problem of a collection, solved.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GradedProblem {
    /// Its line in the file.
    pub line: u64,
    /// Its title, with a twin's letter, if the file gives any.
    pub title: String,
    /// Its position.
    pub position: Position,
    /// What it asks for.
    pub stipulation: Stipulation,
    /// The length that the file gives: 0 or negative if the side to move is the one mated.
    pub claimed: Option<i32>,
    /// What is proved.
    pub proof: Proof,
    /// The composer's verdict, if the caller or the file asks for it, and there was time.
    pub review: Option<Review>,
    /// The solution, if the caller asks for its tree or for PGN, and there was time.
    pub tree: Option<SolutionTree>,
    /// How that compares with the claim.
    pub grade: Grade,
    /// Whether the answer was there from an earlier run.
    pub cached: bool,
    /// The time that this run spent on it.
    pub elapsed: Duration,
}

pub fn grade(problem: &Problem, proof: &Proof) -> Grade {
    let grade = match proof {
        Proof::Forced(proof) => grade_forced(problem, proof),
        Proof::Helped(None) => Grade::Unknown,
        Proof::Helped(Some(proof)) if proof.is_partial => grade_keys(problem, |_| true),
        Proof::Helped(Some(proof)) if proof.solutions == 0 => Grade::NoMate,
        Proof::Helped(Some(proof)) => grade_keys(problem, |mv| proof.keys.contains(&mv)),
    };
    if grade == Grade::Solved && is_cooked(problem, proof) { Grade::Cooked } else { grade }
}

fn is_cooked(problem: &Problem, proof: &Proof) -> bool {
    if problem.terms.solutions.is_none() && !problem.terms.review {
        return false;
    }
    let intended = problem.intended_solutions();
    match (problem.stipulation.plain(), proof) {
        (Stipulation::Forced(_, moves), Proof::Forced(proof)) => {
            proof.keys.len() as u128 > intended || proof.length().is_some_and(|it| it < moves)
        }
        (Stipulation::Helped(_, plies), Proof::Helped(Some(proof))) => {
            proof.solutions > intended || proof.shortest.is_some_and(|it| it < plies)
        }
        _ => false,
    }
}

/// Lists as many solutions of helped play as are wanted and fit in memory. An answer keeps few.
pub fn list_solutions(context: &Context, problem: &Problem, proof: &mut Proof) -> Result<()> {
    let (Stipulation::Helped(aim, plies), Proof::Helped(Some(proof))) =
        (problem.stipulation.plain(), proof)
    else {
        return Ok(());
    };
    let room = context.budget.shared(SharedUse::Solutions) / BYTES_PER_PLY / u64::from(plies + 2);
    let most = problem.terms.lines.map_or(room, |lines| lines.min(room));
    let wanted = proof.solutions.min(most.into()) as usize;
    if wanted > proof.lines.len() {
        let list = || HelpedSearch::new(aim, plies).list(context, &problem.position, wanted);
        if let Some(lines) = context.within(problem.terms.time, list)? {
            proof.lines = lines;
        }
    }
    proof.lines.truncate(wanted);
    Ok(())
}

/// The solution tree, if it is wanted and there is a solution.
pub fn grow_tree(
    context: &Context,
    problem: &Problem,
    proof: &Proof,
) -> Result<Option<SolutionTree>> {
    let Some(plies) = problem.terms.tree_plies else { return Ok(None) };
    let root = &problem.start();
    match (problem.stipulation, proof) {
        (Stipulation::Forced(aim, moves), Proof::Forced(proof)) if !proof.keys.is_empty() => {
            context.within(problem.terms.time, || {
                let solver = solver_for(context, aim, moves)?;
                SolutionTree::grow(&solver, root, &raw_keys(root, proof)?, plies)
            })
        }
        (_, Proof::Helped(Some(proof))) if !proof.lines.is_empty() => {
            SolutionTree::of_lines(root, &proof.lines).map(Some)
        }
        _ => Ok(None),
    }
}

fn solver_for(context: &Context, aim: Aim, moves: u8) -> Result<Solver<'_>> {
    let mut solver = Solver::new(context, moves, context.workers())?;
    solver.aim = aim;
    Ok(solver)
}

fn raw_keys(root: &Position, proof: &MateProof) -> Result<Vec<(RawMove, u8)>> {
    proof.keys.iter().map(|key| Ok((root.to_raw(key.mv)?, key.moves))).collect()
}

fn grade_forced(problem: &Problem, proof: &MateProof) -> Grade {
    let length = proof.length().or(proof.mated_in);
    let is_refuted = |claimed: u8| {
        length.is_some_and(|length| length < claimed)
            || proof.no_mate_within >= claimed && length != Some(claimed)
    };
    match length {
        _ if problem.claimed.is_some_and(is_refuted) => Grade::WrongLength,
        _ if !proof.is_complete => Grade::Unknown,
        None => Grade::NoMate,
        // The defender has no keys, and any legal move of his loses.
        Some(_) if problem.defender_moves || !proof.has_all_keys => grade_keys(problem, |_| true),
        Some(_) => grade_keys(problem, |mv| proof.keys.iter().any(|key| key.mv == mv)),
    }
}

fn grade_keys(problem: &Problem, is_key: impl Fn(Move) -> bool) -> Grade {
    let is_wrong = |text: &&String| !problem.start().parse_move(text).is_ok_and(&is_key);
    problem
        .claimed_keys
        .iter()
        .find(is_wrong)
        .map_or(Grade::Solved, |text| Grade::WrongKey(excerpt(text)))
}

/// The composer's verdict, if it is wanted and the proof is complete.
pub fn review(context: &Context, problem: &Problem, proof: &Proof) -> Result<Option<Review>> {
    let root = &problem.position;
    let solutions = problem.intended_solutions();
    let search = problem.helped_search();
    // An answer does not keep the moves of a short solution.
    let has_short_cook = match (search, proof) {
        (Some(search), Proof::Helped(Some(proof))) => {
            problem.terms.solutions.is_some() && proof.shortest.is_some_and(|it| it < search.plies)
        }
        _ => false,
    };
    let is_wanted = problem.terms.review || problem.terms.tries || has_short_cook;
    let reviewed = context.within(problem.terms.time, || match (problem.stipulation, proof) {
        (Stipulation::Forced(aim, moves), Proof::Forced(proof))
            if problem.is_after_key && proof.mated_in.is_some() =>
        {
            review_after_key(&solver_for(context, aim, moves)?, root, moves).map(Some)
        }
        _ if !is_wanted || problem.defender_moves => Ok(None),
        (Stipulation::Forced(aim, moves), Proof::Forced(proof)) if proof.has_all_keys => {
            let solver = solver_for(context, aim, moves)?;
            let keys = raw_keys(root, proof)?;
            let named = |key: &String| root.find_raw_move(key.as_bytes()).ok();
            let brief = Brief {
                moves,
                solutions,
                keys: problem.claimed_keys.iter().filter_map(named).collect(),
                wants_tries: problem.terms.tries,
            };
            review_forced(&solver, root, keys, &brief).map(Some)
        }
        (_, Proof::Helped(Some(_))) => {
            let Some(search) = search else { return Ok(None) };
            let search = HelpedSearch { review: true, solutions, ..search };
            Ok(search.solve(context, root, &problem.first_moves())?.review)
        }
        _ => Ok(None),
    })?;
    Ok(reviewed.flatten())
}
