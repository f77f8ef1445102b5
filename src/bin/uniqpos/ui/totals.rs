//! The totals of a ply's certificate, or of a part, ready to print.

use std::path::Path;

use serde_json::{Value, json};
use uniqpos::cluster::Task;
use uniqpos::units::grouped;
use uniqpos::{Comparison, CountedPart, PartTotals, PlyCertificate, Published, Result};

use super::output::{self, Quoted, joined, marked, present};
use crate::commands::stats;
use crate::outcome::Outcome;
use crate::session::Session;

const HEADINGS: [&str; 5] =
    ["ply", "positions  ", "reached once  ", "diagrams  ", "reached once  "];

fn table(ply: u32, totals: [Comparison; 4]) -> String {
    let row = std::iter::once(ply.to_string()).chain(totals.map(marked)).collect();
    output::table(&HEADINGS, [row].into_iter())
}

pub fn text(certificate: &PlyCertificate) -> String {
    let legend = if certificate.agrees_with_published().is_some() { stats::LEGEND } else { "" };
    table(certificate.ply(), certificate.comparisons()) + legend
}

/// Names the totals that are not the published ones.
pub fn compare(session: &Session, certificate: &PlyCertificate) -> Outcome {
    let agrees = stats::compare(session, certificate.ply(), certificate.comparisons());
    Outcome::done_if(agrees != Some(false))
}

/// `depth` is the ply, or the depth of the count.
pub fn print_part(
    session: &Session,
    depth: u32,
    part: Task,
    out: &Path,
    counted: &CountedPart,
) -> Result<Outcome> {
    let (totals, text) = match &counted.totals {
        PartTotals::Ply(counts) => {
            let totals = counts.comparisons(&Published::default());
            let object = Value::from_iter(totals.map(|it| (it.name, output::number(it.ours))));
            (joined([json!({"ply": depth}), object]), table(depth, totals))
        }
        PartTotals::Count(nodes, breakdown) => {
            let object = json!({"depth": depth, "nodes": Quoted(nodes), "breakdown": breakdown});
            (present(object), format!("{} nodes of perft({depth})\n", grouped(*nodes)))
        }
    };
    let out = out.display().to_string();
    let json = joined([json!({"part": part, "out": out, "cached": counted.cached}), totals]);
    let when = if counted.cached { "was finished earlier, and " } else { "" };
    session.print(&json, || format!("{text}Part {part} {when}is in {out}.\n"))?;
    Ok(Outcome::Done)
}
