//! EPD: a position, then operations such as `D1 20;` or `bm #3;`.

use base::error::Result;
use base::fs::output::OldFile;
use chess::fen::{self, ParsedFen};
use chess::{Castling, Square};

use super::Line;

/// The opcodes of the EPD standard whose operands are numbers. None is a weight or a perft.
pub const STANDARD_NUMBERS: [&str; 9] =
    ["acd", "acn", "acs", "ce", "dm", "fmvn", "hmvc", "id", "rc"];
/// Further opcodes that a number follows, besides those such as `D5` and `perft(5)`.
const COUNTS: [&str; 7] = ["count", "depth", "nodes", "occurrences", "paths", "perft", "weight"];
const MOVE_LISTS: [&str; 6] = ["am", "bm", "pm", "pv", "sm", "sv"];
const TEXTS: [&str; 5] = ["eco", "id", "nic", "stip", "stipulation"];

/// An opcode, in lower case, and its operands.
pub type Operation<'a> = (String, &'a str);

fn is_gap(c: char) -> bool {
    c.is_whitespace() || c == ':' || c == '='
}

/// Cuts a text at each `separator` outside quotes.
pub fn split_unquoted(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    text.split(move |c: char| {
        is_quoted ^= c == '"';
        c == separator && !is_quoted
    })
}

/// What follows a position, cut at each `;`. Clocks and a `#` comment are dropped.
pub fn segments(rest: &str) -> impl Iterator<Item = &str> {
    // A quote that closes the whole FEN is no start of a string.
    let rest =
        rest.trim_start_matches(|c: char| c.is_ascii_digit() || c.is_whitespace() || c == '"');
    let segments = split_unquoted(rest, ';').map(str::trim).filter(|segment| !segment.is_empty());
    segments.take_while(|segment| !segment.starts_with('#'))
}

/// The first word of a text, and the rest. People also put `:` or `=` between them.
pub fn operation(text: &str) -> Operation<'_> {
    let (opcode, operands) = text.split_once(is_gap).unwrap_or((text, ""));
    (opcode.to_lowercase(), operands.trim_start_matches(is_gap))
}

/// Whether an opcode is that of a comment or of a variation's name: `c0` to `v9`.
pub fn is_remark(opcode: &str) -> bool {
    matches!(opcode.as_bytes(), [b'c' | b'v', b'0'..=b'9'])
}

/// Whether a text starts with a known opcode, and an operand of its kind. That tells the opcodes
/// `c4` and `D4` from the moves.
pub fn starts_operation(text: &str) -> bool {
    let (opcode, operands) = operation(text);
    let opcode = opcode.as_str();
    let stem = opcode.trim_end_matches(|c: char| c.is_ascii_digit() || c == '(' || c == ')');
    let takes_number = stem == "d" || COUNTS.contains(&stem) || STANDARD_NUMBERS.contains(&opcode);
    let first = operands.split(' ').next().unwrap_or_default();
    let has_number = first.trim_start_matches(['"', '#', '+', '-']).starts_with(char::is_numeric)
        && !first.contains("0-0");
    takes_number && has_number
        || is_remark(opcode) && operands.starts_with('"')
        || (MOVE_LISTS.contains(&opcode) || TEXTS.contains(&opcode)) && !operands.is_empty()
}

/// The operations of one segment. It has several if semicolons were left out, as in `bm Ra6 dm 2`.
pub fn operations_of(segment: &str) -> Vec<Operation<'_>> {
    let mut starts = vec![0];
    let mut is_quoted = false;
    for (at, c) in segment.char_indices() {
        is_quoted ^= c == '"';
        if c.is_whitespace() && !is_quoted && starts_operation(&segment[at + c.len_utf8()..]) {
            starts.push(at + c.len_utf8());
        }
    }
    // In `bm d4 1-0` the square is an operand, since every operation has one.
    starts.dedup_by(|next, last| {
        let is_square = segment.as_bytes().get(*next..*next + 2).and_then(Square::parse).is_some();
        is_square && operation(&segment[*last..*next]).1.is_empty()
    });
    starts.push(segment.len());
    let operations = starts.windows(2).map(|ends| operation(&segment[ends[0]..ends[1]]));
    let is_trim = |c: char| c.is_whitespace() || c == '"' || c == ',';
    operations.map(|(opcode, operands)| (opcode, operands.trim_matches(is_trim))).collect()
}

pub fn operations(rest: &str) -> impl Iterator<Item = Operation<'_>> {
    segments(rest).flat_map(operations_of)
}

/// Reads the position that starts a text. Errors and warnings name the line.
pub fn position<'a>(line: &Line, text: &'a str, castling: Castling) -> Result<ParsedFen<'a>> {
    let mut parsed = fen::parse(text, castling).map_err(|cause| line.error(cause))?;
    for warning in &mut parsed.warnings {
        *warning = line.locate(warning.clone());
    }
    Ok(parsed)
}

/// Whether a file is a bare list of positions, which anybody may have made.
pub fn has_only_positions(old: &OldFile) -> bool {
    old.lines().all(|line| line == b"fen" || line.split(|&byte| byte == b'/').count() == 8)
}

#[cfg(test)]
mod tests {
    #[test]
    fn operations_need_no_semicolons() {
        let read = |text| {
            let spelled = super::operations(text).map(|(opcode, rest)| format!("{opcode}({rest})"));
            spelled.collect::<Vec<_>>().join(" ")
        };
        assert_eq!(read("0 1 bm Ra6 dm 2"), "bm(Ra6) dm(2)");
        assert_eq!(read("bm c4 d4 c0 \"dm 3; x\" id 7"), "bm(c4 d4) c0(dm 3; x) id(7)");
        assert_eq!(read("D1 20, D2 8 902; weight: 5"), "d1(20) d2(8 902) weight(5)");
    }
}
