//! Perft suites, and checking another engine against our counter.


use std::collections::BTreeMap;
use std::path::Path;

use super::client::{Engine, Failure};

use crate::chess::{Castling, RawMove, Position};
use crate::error::{Result, excerpt};
use crate::perft;
use crate::runtime::Context;
use crate::store::DiskOptions;
use crate::store::manifest::MAX_PLY;
use crate::formats::epd;
use crate::formats::table::parse_count;

/// A line of a suite.
pub struct Case {
    pub line: u64,
    pub position: Position,
    /// Depths and their counts, shallowest first.
    pub counts: Vec<(u32, u128)>,
}

/// Reads lines such as `FEN ;D1 20 ;D2 400`.
pub fn read_suite(context: &Context, path: &Path, castling: Castling) -> Result<Vec<Case>> {
    epd::read(context, path, castling, |line, position, rest| {
        let mut counts = Vec::new();
        for (opcode, operand) in epd::operations(rest) {
            let Some(depth) = opcode
                .strip_prefix(['D', 'd'])
                .filter(|depth| depth.starts_with(|c: char| c.is_ascii_digit()))
            else {
                continue;
            };
            let depth = depth.parse().ok().filter(|&depth| depth <= MAX_PLY);
            let depth = depth.ok_or_else(|| {
                line.error(format!("\"{}\" is no depth from D0 to D{MAX_PLY}", excerpt(opcode)))
            })?;
            counts.push((depth, parse_count(operand).map_err(|cause| line.error(cause))?));
        }
        if counts.is_empty() {
            return Err(
                line.error("no counts follow the position; expected the form `;D1 20 ;D2 400`")
            );
        }
        counts.sort_unstable();
        Ok(Case { line: line.number, position, counts })
    })
}

/// The place where an engine's count first goes wrong.
pub struct Fault {
    /// The moves from the suite's position, in UCI.
    pub moves: Vec<String>,
    pub position: Position,
    pub description: String,
}

/// Follows the first move whose count differs, down to a move that is missing or illegal.
/// `None` if the engine agrees with our counter.
pub fn find_fault(
    context: &Context,
    options: &DiskOptions,
    engine: &mut Engine,
    root: &Position,
    depth: u32,
) -> Result<Result<Option<Fault>, Failure>> {
    let (mut position, mut moves) = (*root, Vec::new());
    for depth in (1..=depth).rev() {
        let counts = perft::divide(context, &position, depth, options)?;
        let spell = |(mv, count)| (position.uci(mv, engine.castling_for(root)), (mv, count));
        let ours: BTreeMap<String, (RawMove, u128)> = counts.into_iter().map(spell).collect();
        let nodes = ours.values().fold(0u128, |sum, (_, count)| sum.saturating_add(*count));
        let theirs = match engine.perft(context, root, &moves, depth, nodes)? {
            Ok(theirs) => theirs,
            Err(failure) => return Ok(Err(failure)),
        };
        let listed = |uci: &String| theirs.divide.iter().filter(|(their, _)| their == uci).count();
        let differs = |uci: &String, count| {
            theirs.divide.iter().any(|(their, theirs)| their == uci && *theirs != count)
        };
        let description = if theirs.divide.is_empty() && theirs.nodes > 0 {
            "the engine lists no moves, so the fault cannot be followed".into()
        } else if let Some((uci, _)) = theirs.divide.iter().find(|(uci, _)| !ours.contains_key(uci))
        {
            format!("the engine plays the illegal move {uci}")
        } else if let Some(uci) = ours.keys().find(|uci| listed(uci) != 1) {
            format!(
                "the engine {} the legal move {uci}",
                if listed(uci) == 0 { "misses" } else { "repeats" }
            )
        } else if let Some((uci, &(mv, _))) =
            ours.iter().find(|(uci, (_, count))| differs(uci, *count))
        {
            moves.push(uci.clone());
            position = position.apply(mv);
            continue;
        } else if theirs.nodes != nodes {
            format!(
                "the engine's moves are right, but its total is {} and not {nodes}",
                theirs.nodes
            )
        } else if moves.is_empty() {
            return Ok(Ok(None));
        } else {
            "the engine is right when started here, but not on the way: suspect undoing moves, or its hash table".into()
        };
        return Ok(Ok(Some(Fault { moves, position, description })));
    }
    let description = "the engine counts the last move more or less than once".into();
    Ok(Ok((depth > 0).then_some(Fault { moves, position, description })))
}
