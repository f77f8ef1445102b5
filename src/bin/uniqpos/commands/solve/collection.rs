//! `uniqpos solve FILE`

use serde::Serialize;
use serde_json::json;
use uniqpos::solve::{Collection, Grade, GradedProblem, Proof, Stipulation};
use uniqpos::units::duration;
use uniqpos::{Castling, Position, Result};

use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};
use crate::ui::listing::Listing;
use crate::ui::output::{Quoted, joined, present};
use crate::ui::verdict::{HelpedVerdict, Verdict, in_uci, review_json};

#[derive(Serialize)]
#[serde(untagged)]
enum AnyVerdict {
    Forced(Verdict),
    Helped {
        #[serde(flatten)]
        verdict: HelpedVerdict,
        lines: Vec<Vec<String>>,
        /// The solutions that are not among the lines.
        unlisted: Quoted<u128>,
    },
}

/// A proof of either kind, ready to print.
#[derive(Serialize)]
pub struct ProofReport {
    #[serde(flatten)]
    verdict: AnyVerdict,
    /// The solutions of helped play, a line each.
    #[serde(skip)]
    pub listed: String,
}

impl ProofReport {
    pub fn new(
        diagram: &Position,
        stipulation: Stipulation,
        proof: &Proof,
        castling: Castling,
    ) -> Result<ProofReport> {
        let mut listed = String::new();
        let verdict = match (proof, stipulation.plain()) {
            (Proof::Forced(proof), _) => {
                AnyVerdict::Forced(Verdict::new(diagram, castling, proof)?)
            }
            (Proof::Helped(proof), Stipulation::Helped(aim, plies)) => {
                let mut lines = Vec::new();
                for line in proof.iter().flat_map(|proof| &proof.lines) {
                    listed += &format!("{}\n", stipulation.spell(diagram, line)?);
                    lines.push(in_uci(line, castling));
                }
                let unlisted = proof.as_ref().map_or(0, |it| it.solutions - it.lines.len() as u128);
                if unlisted > 0 {
                    listed += &format!("and {unlisted} more, which are not listed\n");
                }
                AnyVerdict::Helped {
                    verdict: HelpedVerdict::new(proof.as_ref(), aim, plies, castling),
                    unlisted: Quoted(unlisted),
                    lines,
                }
            }
            _ => return Err(bad_usage(format!("this program cannot show {stipulation}"))),
        };
        Ok(ProofReport { verdict, listed })
    }

    pub fn headline(&self) -> &str {
        match &self.verdict {
            AnyVerdict::Forced(verdict) => &verdict.text,
            AnyVerdict::Helped { verdict, .. } => &verdict.text,
        }
    }

    pub fn outcome(&self) -> Outcome {
        match &self.verdict {
            AnyVerdict::Forced(verdict) => verdict.outcome(),
            AnyVerdict::Helped { verdict, .. } => verdict.outcome(),
        }
    }
}

#[derive(Default, Serialize)]
struct Grades {
    solved: u64,
    cooked: u64,
    failed: u64,
    unknown: u64,
    bad_lines: u64,
}

pub fn run(session: &Session, collection: &Collection) -> Result<Outcome> {
    let mut listing = Listing::begin(session, &json!({}), "problems", "")?;
    let mut counts = Grades::default();
    collection.solve(&session.common.dir, &session.options, |graded| match graded {
        Ok(problem) => {
            match problem.grade {
                Grade::Solved => counts.solved += 1,
                Grade::Cooked => counts.cooked += 1,
                Grade::Unknown => counts.unknown += 1,
                _ => counts.failed += 1,
            }
            list_problem(session, &mut listing, &problem, collection.tree_plies.is_some())
        }
        Err(bad_line) => {
            counts.bad_lines += 1;
            session.complain(&bad_line);
            Ok(())
        }
    })?;
    let Grades { solved, cooked, failed, unknown, bad_lines } = counts;
    let cooks = if cooked > 0 { format!(", {cooked} cooked") } else { String::new() };
    let unread =
        if bad_lines > 0 { format!("; lines not read: {bad_lines}") } else { String::new() };
    listing.end(
        &counts,
        &format!("{solved} solved{cooks}, {failed} failed, {unknown} unknown{unread}\n"),
    )?;
    Ok(if bad_lines > 0 {
        Outcome::BadInput
    } else {
        Outcome::done_if(cooked + failed + unknown == 0)
    })
}

fn list_problem(
    session: &Session,
    listing: &mut Listing,
    problem: &GradedProblem,
    shows_tree: bool,
) -> Result<()> {
    let castling = session.castling();
    let report =
        ProofReport::new(&problem.position, problem.stipulation, &problem.proof, castling)?;
    let seconds = problem.elapsed.as_secs_f64();
    let own = json!({
        "line": problem.line,
        "fen": Quoted(problem.position),
        "stipulation": Quoted(problem.stipulation),
        "expected": problem.claimed,
        "ok": problem.grade == Grade::Solved,
        "cooked": problem.grade == Grade::Cooked,
        "seconds": seconds,
        "cached": problem.cached,
    });
    let title = present(json!({"title": Some(&problem.title).filter(|it| !it.is_empty())}));
    let json = joined([json!(report), own, title, review_json(problem.review.as_ref(), castling)]);
    listing.push(&json, || {
        let objection = match (&problem.grade, problem.claimed) {
            (Grade::WrongLength, Some(claimed)) => format!("; but the file says mate in {claimed}"),
            (Grade::WrongKey(key), _) => format!("; but the file gives the key {key}"),
            (Grade::Cooked, _) => "; it is cooked".into(),
            _ => String::new(),
        };
        let title = if problem.title.is_empty() {
            String::new()
        } else {
            format!("{}, {}: ", problem.title, problem.stipulation)
        };
        let when = if problem.cached { "solved earlier".into() } else { duration(seconds) };
        let tree = problem.tree.as_ref().filter(|_| shows_tree && report.listed.is_empty());
        let details = tree.map_or_else(|| report.listed.clone(), |tree| tree.outline())
            + &problem.review.as_ref().map(ToString::to_string).unwrap_or_default();
        let details: String = details.lines().map(|line| format!("  {line}\n")).collect();
        format!(
            "line {}: {title}{}{objection} ({when})\n{details}",
            problem.line,
            report.headline()
        )
    })?;
    listing.show()
}
