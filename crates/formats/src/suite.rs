//! Perft suites, in the layouts that are in use:
//!
//! - counts that name their depth: `;D1 20`, `perft 1 20`, `;1 20`, or a column such as `perft(1)`;
//! - a `depth` with its `nodes`, by name or as two bare numbers;
//! - counts from depth 1 on: `FEN,20,400`;
//! - any of the first two on lines of their own, below the position.

use std::path::Path;

use base::MAX_PLY;
use base::error::Result;
use base::message::{Message, excerpt};
use base::sort::cold_sort;
use chess::{Castling, Position};

use super::Line;
use super::scoresheet::Scoresheet;
use super::table::{Cell, Item, Row, Table, parse_count};
use super::unpack::Reader;
use super::weights::WEIGHT_NAMES;

const DEPTH_NAMES: &[&str] = &["depth", "d", "ply", "plies", "maxdepth"];
const NODES_NAMES: &[&str] = &[
    "nodes",
    "nodecount",
    "nodecounts",
    "counts",
    "perft",
    "perfts",
    "expected",
    "expectednodes",
    "leaves",
    "leafnodes",
    "results",
    "depths",
];
/// These are nodes only beside a depth.
const VAGUE_NAMES: &[&str] = &["count", "result", "total", "value", "positions"];
/// No position has more moves.
const MAX_MOVES: u128 = 218;
/// A bare number above this is taken for a count of moves, sooner than for a depth.
const MAX_LIKELY_DEPTH: u128 = 12;

/// One position's counts.
pub struct Case {
    pub line: u64,
    pub start: Scoresheet,
    /// Depths and their counts, shallowest first.
    pub counts: Vec<(u32, u128)>,
    pub warnings: Vec<Message>,
}

/// Hands `visit` each position with its counts, or the error that costs a line.
pub fn read(
    name: &Path,
    text: Reader,
    castling: Castling,
    visit: &mut dyn FnMut(Result<Case>) -> Result<()>,
) -> Result<()> {
    // Further counts may follow a position, so it waits for the next.
    let mut open: Option<Case> = None;
    let mut hand_over = |case: Result<Case>| {
        visit(case.map(|mut case| {
            cold_sort(&mut case.counts, Clone::clone);
            case
        }))
    };
    Table { name, castling, usual_counts: 0 }.read(text, &mut |item| match item {
        Ok(Item::Comment(_)) => Ok(()),
        Ok(Item::Addition(line, cells)) => match (named_counts(&line, &cells), &mut open) {
            (Ok(counts), _) if counts.is_empty() => Ok(()),
            (Ok(counts), Some(case)) => {
                case.counts.extend(counts);
                Ok(())
            }
            (Ok(_), None) => hand_over(Err(line.error("no sound FEN stands above this count"))),
            (Err(error), _) => hand_over(Err(error)),
        },
        Ok(Item::Row(row)) => {
            open.take().map_or(Ok(()), |case| hand_over(Ok(case)))?;
            case_of(row).map(|case| open = Some(case)).or_else(|error| hand_over(Err(error)))
        }
        Err(error) => {
            open.take().map_or(Ok(()), |case| hand_over(Ok(case)))?;
            hand_over(Err(error))
        }
    })?;
    open.map_or(Ok(()), |case| hand_over(Ok(case)))
}

fn case_of(row: Row) -> Result<Case> {
    let line = &row.line;
    let mut counts = named_counts(line, &row.cells)?;
    if row.cells[..row.leading].iter().any(|cell| cell.name.is_none() && cell.is_number()) {
        return Err(line.error("a number stands before the FEN; name the columns in a header"));
    }
    let nameless: Vec<&Cell> = row.nameless().collect();
    let first = nameless.iter().position(|cell| cell.is_number());
    let last = nameless.iter().rposition(|cell| cell.is_number());
    if let Some((first, last)) = first.zip(last) {
        counts.extend(bare_counts(line, &row.fen.position, &nameless[first..=last])?);
    }
    // Numbers after the four fields are clocks, unless they are the counts.
    let clocks = if nameless.is_empty() { row.fen.rest } else { "" };
    let start = Scoresheet::starting(row.fen.position, row.fen.passed).with_clocks(clocks);
    Ok(Case { line: line.number, start, counts, warnings: row.fen.warnings })
}

fn depth_of(line: &Line, text: &str) -> Result<u32> {
    let depth = parse_count(text).ok().filter(|&depth| depth <= MAX_PLY.into());
    let cause = || format!("\"{}\" is no depth from 0 to {MAX_PLY}", excerpt(text));
    depth.map(|depth| depth as u32).ok_or_else(|| line.error(cause()))
}

/// A depth and its count in one text, as in `2 284` or `2: 284`.
fn split_pair(text: &str) -> Option<(&str, &str)> {
    let is_gap = |c: char| matches!(c, ' ' | '\t' | ':' | '=');
    text.split_once(is_gap).map(|(depth, count)| (depth, count.trim_start_matches(is_gap)))
}

fn pair_of(line: &Line, (depth, count): (&str, &str)) -> Result<(u32, u128)> {
    Ok((depth_of(line, depth)?, parse_count(count).map_err(|cause| line.error(cause))?))
}

/// The counts of the cells that have names.
fn named_counts(line: &Line, cells: &[Cell]) -> Result<Vec<(u32, u128)>> {
    let has_depth = cells.iter().any(|cell| cell.is_called(DEPTH_NAMES));
    let mut counts = Vec::new();
    let mut depths = Vec::new();
    let mut nodes = Vec::new();
    for cell in cells {
        let Some(name) = cell.name.as_deref() else { continue };
        let (stem, digits) = name.split_at(name.trim_end_matches(char::is_numeric).len());
        let takes_depth = DEPTH_NAMES.contains(&stem) || matches!(stem, "perft" | "nodes" | "");
        // A row of a table has an empty cell for each depth that it lacks, but an opcode needs more.
        if cell.text.is_empty() && matches!(cell.name, Some(std::borrow::Cow::Borrowed(_))) {
            continue;
        }
        let is_pair = |pair: &(&str, &str)| !has_depth || stem != "perft" || pair.1.is_empty();
        match split_pair(cell.text).filter(is_pair) {
            _ if takes_depth && !digits.is_empty() => {
                counts.push(pair_of(line, (digits, cell.text))?);
            }
            Some(pair) if takes_depth && !matches!(stem, "nodes" | "") => {
                counts.push(pair_of(line, pair)?);
            }
            _ if cell.is_called(DEPTH_NAMES) => depths.push(depth_of(line, cell.text)?),
            _ if cell.is_called(NODES_NAMES) || has_depth && cell.is_called(VAGUE_NAMES) => {
                nodes.push(cell.count(line)?);
            }
            _ if has_depth || cell.is_called(WEIGHT_NAMES) => {}
            _ if cell.is_unexplained_count() => {
                let cause = format!("{} looks like a count, but names no depth", cell.quoted());
                return Err(line.error(cause));
            }
            _ => {}
        }
    }
    let is_empty_depth = |cell: &&Cell| cell.is_called(DEPTH_NAMES) && cell.text.is_empty();
    if let Some(cell) = cells.iter().find(is_empty_depth).filter(|_| !nodes.is_empty()) {
        let name = cell.name.as_deref().unwrap_or_default();
        return Err(line.error(format!("the cell `{name}` is empty, so the count has no depth")));
    }
    match depths[..] {
        _ if depths.len() == nodes.len() => counts.extend(depths.into_iter().zip(nodes)),
        [] if counts.is_empty() => counts = from_depth_one(line, nodes)?,
        // A depth that only says how far the counts go.
        [last] if last as usize == nodes.len() => counts.extend(from_depth_one(line, nodes)?),
        [_] if nodes.is_empty() && !counts.is_empty() => {}
        _ => return Err(line.error("each `depth` needs its `nodes`, and each of those a depth")),
    }
    Ok(counts)
}

fn from_depth_one(line: &Line, nodes: Vec<u128>) -> Result<Vec<(u32, u128)>> {
    match nodes.first() {
        Some(&first) if first > MAX_MOVES => Err(line.error(format!(
            "{first} is too large for perft(1), and names no depth; write `;D3 {first}`, or name \
             the columns in a header"
        ))),
        _ => Ok((1..).zip(nodes).collect()),
    }
}

/// The counts of cells that have no names.
fn bare_counts(line: &Line, position: &Position, cells: &[&Cell]) -> Result<Vec<(u32, u128)>> {
    // Since perft(1) is below 1,000, a gap in the first cell sets off a depth.
    if split_pair(cells[0].text).is_some() {
        let pair = |cell: &&Cell| pair_of(line, split_pair(cell.text).unwrap_or((cell.text, "")));
        return cells.iter().map(pair).collect();
    }
    let numbers: Vec<u128> = cells.iter().map(|cell| cell.count(line)).collect::<Result<_>>()?;
    let &[first, second] = &numbers[..] else { return from_depth_one(line, numbers) };

    // Two numbers are perft(1) and perft(2), or a depth and its nodes.
    let moves = position.raw_moves();
    let replies = || moves.iter().map(|&mv| u128::from(position.apply(mv).count_moves())).sum();
    let may_be_counts = second <= first.saturating_mul(MAX_MOVES);
    let fits_moves = first == moves.len() as u128 && may_be_counts;
    if first > MAX_MOVES
        || first > MAX_LIKELY_DEPTH && may_be_counts
        || fits_moves && second == replies()
    {
        return from_depth_one(line, numbers);
    }
    if fits_moves && first > 2 {
        return Err(line.error(format!(
            "{first} and {second} may be a depth and its nodes, or perft(1) and perft(2); name the \
             columns in a header"
        )));
    }
    Ok(vec![(first as u32, second)])
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: &str = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1";

    /// `@` stands for the start position.
    fn counts(text: &str) -> Result<Vec<(u32, u128)>> {
        let text = Box::new(std::io::Cursor::new(text.replace('@', START)));
        let mut all = Vec::new();
        let mut keep = |case: Result<Case>| case.map(|case| all.extend(case.counts));
        read(Path::new("suite"), text, Castling::Standard, &mut keep)?;
        Ok(all)
    }

    #[test]
    fn counts_are_read_in_every_layout() {
        for text in [
            "@ ;D1 20 ;D3 8902",
            "@ D1 20 D3 8,902",
            "@; d1=20; D3: 8902; id \"x\"; c0 \"7\"",
            "@;perft 1 20; perft(3) = 8902",
            "@ ;1 20 ;3 8 902",
            "@,1,20\n@,3,8902",
            "@ 1 20\n@ 3 8902",
            "@; depth 1; nodes 20\n@ depth 3 nodes 8902",
            "name=\"a b\" fen=\"@\" depth=1 nodes=20\ndepth=3, fen=@, nodes=8902",
            "id start\nepd @\nperft 1 20\nperft 3 8902",
            "My suite\nNodes\tDepth\tFEN\tCaptures\n20\t1\t@\t0\n8902\t3\t@\t34",
            "| id | fen | D1 | D2 | D3 |\n|---|---|---|---|---|\n| 7 | @ | 20 | | 8902 |",
            r#"[{"depth": 1, "nodes": 20, "fen": "@"}, {"fen": "@", "nodes": "8902", "depth": 3}]"#,
            "```csv\n@;D1 20;D3 8902\n```",
            "```json\n// Two depths\n{\"fen\": \"@\", \"d1\": 20, \"d3\": 8902}\n```",
            r#"{"tests": [{"fen": "@", "perft": {"1": 20, "3": 8902}}]}"#,
            "{\"fen\": \"@\", \"d1\": 20}\n{\"fen\": \"@\", \"d3\": 8902}\n",
        ] {
            assert_eq!(
                counts(text).map_err(|it| it.to_string()),
                Ok(vec![(1, 20), (3, 8902)]),
                "{text}"
            );
        }
        for text in
            ["@;20;400", "name,fen,counts\nstart,@,20,400", r#"[{"fen":"@","nodes":[20,400]}]"#]
        {
            assert_eq!(counts(text).unwrap(), [(1, 20), (2, 400)], "{text}");
        }
    }

    #[test]
    fn a_weight_is_no_count() {
        for text in ["@ weight 2;", "fen,weight\n@,2"] {
            assert_eq!(counts(text).unwrap(), [], "{text}");
        }
    }

    #[test]
    fn a_count_is_never_passed_over() {
        for text in [
            "@;D1 20 ;nodes 400",
            "@;D1 many",
            "@;D1",
            "@;D1000 1",
            "@;P2 400",
            "@,8902",
            "3,@,8902",
            "@,20,,8902",
            "fen,depth\n@,3",
            "fen,depth,nodes\n@,,20",
            r#"[{"fen": "@", "depth": null, "nodes": 20}]"#,
            r#"[{"fen": "@", "depth": 14, "nodes": 61885021521585529237}]"#,
        ] {
            assert!(counts(text).is_err(), "{text}");
        }
    }
}
