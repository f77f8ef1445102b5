//! EPD: a position, then operations such as `D1 20;` or `bm #3;`.

use super::Line;
use crate::chess::Castling;
use crate::chess::fen::{self, ParsedFen};
use crate::error::Result;

/// The opcodes of the EPD standard whose operands are numbers. None is a weight or a perft.
const NUMERIC_OPCODES: [&str; 9] = ["acd", "acn", "acs", "ce", "dm", "fmvn", "hmvc", "id", "rc"];

/// What follows a position, cut at each `;` outside quotes. Clocks and a `#` comment are dropped.
pub fn segments(rest: &str) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    let ends = move |c: char| {
        quoted ^= c == '"';
        c == ';' && !quoted
    };
    // A quote that closes the whole FEN is no start of a string.
    let rest =
        rest.trim_start_matches(|c: char| c.is_ascii_digit() || c.is_whitespace() || c == '"');
    let segments = rest.split(ends).map(str::trim).filter(|segment| !segment.is_empty());
    segments.take_while(|segment| !segment.starts_with('#'))
}

/// A segment's opcode, in lower case, and its operands. People also put `:` or `=` between them.
pub fn operation(segment: &str) -> (String, &str) {
    let is_gap = |c: char| c.is_whitespace() || c == ':' || c == '=';
    let (opcode, operands) = segment.split_once(is_gap).unwrap_or((segment, ""));
    (opcode.to_lowercase(), operands.trim_start_matches(is_gap).trim_matches('"'))
}

pub fn operations(rest: &str) -> impl Iterator<Item = (String, &str)> {
    segments(rest).map(operation)
}

/// Whether an operation holds a number that the standard does not account for.
pub fn is_unexplained_number(opcode: &str, operands: &str) -> bool {
    let is_comment = matches!(opcode.as_bytes(), [b'c' | b'v', b'0'..=b'9']);
    let is_number = operands.starts_with(|c: char| c.is_ascii_digit())
        && !operands.contains(char::is_alphabetic);
    is_number && !is_comment && !NUMERIC_OPCODES.contains(&opcode)
}

/// Reads the position that starts a text. Errors and warnings name the line.
pub fn position<'a>(line: &Line, text: &'a str, castling: Castling) -> Result<ParsedFen<'a>> {
    let mut parsed = fen::parse(text, castling).map_err(|cause| line.error(cause))?;
    for warning in &mut parsed.warnings {
        *warning = line.locate(warning.clone());
    }
    Ok(parsed)
}
