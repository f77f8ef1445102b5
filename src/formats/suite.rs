//! Perft suites, in the layouts that are in use:
//!
//! - `FEN ;D1 20 ;D2 400`, also with `perft 1 20` or `D1=20`, and without the semicolons;
//! - `FEN,20,400` or `FEN;20;400`, from depth 1 on;
//! - a line `epd FEN` or `fen FEN`, and then lines `perft 1 20`.

use super::scoresheet::Scoresheet;
use super::table::parse_count;
use super::{Line, Lines, epd};
use crate::chess::Castling;
use crate::error::Result;
use crate::message::{Message, excerpt};
use crate::store::manifest::MAX_PLY;

/// The counts of one line.
pub struct Case {
    pub line: u64,
    pub start: Scoresheet,
    /// Depths and their counts, shallowest first.
    pub counts: Vec<(u32, u128)>,
    /// Whether the line is a FEN and nothing else.
    pub is_bare: bool,
    pub warnings: Vec<Message>,
}

pub struct SuiteReader {
    lines: Lines,
    castling: Castling,
    /// The position of the current block.
    block: Option<Scoresheet>,
}

impl SuiteReader {
    pub fn new(lines: Lines, castling: Castling) -> SuiteReader {
        SuiteReader { lines, castling, block: None }
    }

    /// The next line that has a position or counts. The inner error costs only that line.
    pub fn next_case(&mut self) -> Result<Option<Result<Case>>> {
        while let Some(line) = self.lines.next_line()? {
            let (keyword, rest) = epd::operation(line.text);
            let case = match keyword.as_str() {
                _ if line.is_comment() => continue,
                "id" => {
                    self.block = None;
                    continue;
                }
                "epd" | "fen" if rest.contains('/') => {
                    let case = read_position(&line, rest, self.castling);
                    self.block = case.as_ref().ok().map(|case| case.start.clone());
                    case
                }
                "perft" => read_block_line(&line, self.block.clone()),
                _ => read_position(&line, line.text, self.castling)
                    .map(|case| Case { is_bare: case.counts.is_empty(), ..case }),
            };
            return Ok(Some(case));
        }
        Ok(None)
    }
}

fn read_block_line(line: &Line, block: Option<Scoresheet>) -> Result<Case> {
    let start = block.ok_or_else(|| line.error("no sound `epd` line stands above this count"))?;
    let counts = read_counts(line.text).map_err(|cause| line.error(cause))?;
    Ok(Case { line: line.number, start, counts, is_bare: false, warnings: Vec::new() })
}

fn read_position(line: &Line, text: &str, castling: Castling) -> Result<Case> {
    let parsed = epd::position(line, text, castling)?;
    let is_clock = |c: char| c.is_ascii_digit() || c.is_whitespace() || c == '"';
    let after_clocks = parsed.rest.trim_start_matches(is_clock);
    let clocks = &parsed.rest[..parsed.rest.len() - after_clocks.len()];
    if clocks.split_whitespace().count() > 2 {
        return Err(
            line.error("the numbers after the clocks have no depths; write `;D1 20 ;D2 400`")
        );
    }
    let counts = match after_clocks.strip_prefix(',') {
        Some(cells) => read_counts(&format!(";{}", cells.replace(',', ";"))),
        None => read_counts(after_clocks),
    };
    let counts = counts.map_err(|cause| line.error(cause))?;
    let start = Scoresheet::starting(parsed.position, parsed.passed);
    Ok(Case { line: line.number, start, counts, is_bare: false, warnings: parsed.warnings })
}

fn read_counts(text: &str) -> Result<Vec<(u32, u128)>, String> {
    let mut counts = Vec::new();
    for segment in epd::segments(text) {
        let (opcode, operands) = epd::operation(segment);
        if segment.starts_with(|c: char| c.is_ascii_digit()) {
            counts.push((counts.len() as u32 + 1, parse_count(segment)?));
        } else if depth_mark(segment).is_some() {
            read_marked_counts(segment, &mut counts)?;
        } else if epd::is_unexplained_number(&opcode, operands) {
            return Err(format!("\"{}\" looks like a count, but names no depth", excerpt(segment)));
        }
    }
    counts.sort_unstable();
    Ok(counts)
}

/// The digits of the depth that `D5`, `depth 5` or `perft(5)` names, and what follows.
fn depth_mark(text: &str) -> Option<(&str, &str)> {
    let (word, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphabetic())?);
    ["d", "depth", "perft"].iter().find(|known| word.eq_ignore_ascii_case(known))?;
    let rest = rest.trim_start_matches([' ', '\t', '(']);
    let (digits, rest) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    (!digits.is_empty()).then(|| (digits, rest.trim_start_matches([' ', '\t', ')', ':', '='])))
}

/// Reads one or more depths, each followed by its count.
fn read_marked_counts(mut text: &str, counts: &mut Vec<(u32, u128)>) -> Result<(), String> {
    while let Some((digits, rest)) = depth_mark(text) {
        let depth = digits.parse().ok().filter(|&depth| depth <= MAX_PLY);
        let depth = depth.ok_or(format!("{} is no depth from 0 to {MAX_PLY}", excerpt(digits)))?;
        let mut word_starts = rest.match_indices([' ', '\t']).map(|(at, _)| at + 1);
        let next_mark = word_starts.find(|&at| depth_mark(&rest[at..]).is_some());
        let (count, rest) = rest.split_at(next_mark.unwrap_or(rest.len()));
        counts.push((depth, parse_count(count.trim_matches([' ', '\t', '"', ',']))?));
        text = rest;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::read_counts;

    #[test]
    fn counts_are_read_or_refused_and_never_passed_over() {
        for text in [
            ";D1 20 ;D3 8902",
            "D1 20 D3 8,902",
            "; d1=20; D3: 8902; id \"x\"; c0 \"7\"",
            ";perft 1 20; perft(3) = 8902",
        ] {
            assert_eq!(read_counts(text), Ok(vec![(1, 20), (3, 8902)]), "{text}");
        }
        assert_eq!(read_counts(";20;400"), Ok(vec![(1, 20), (2, 400)]));
        for text in [";D1 20 ;nodes 400", ";D1 many", ";D1", ";D1000 1", ";P2 400"] {
            assert!(read_counts(text).is_err(), "{text}");
        }
    }
}
