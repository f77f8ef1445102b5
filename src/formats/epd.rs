//! EPD: a position, then operations such as `D1 20;` or `bm #3;`.

use std::path::Path;

use super::{Line, Lines};
use crate::chess::{Castling, Position, fen};
use crate::error::{Error, Result};
use crate::runtime::Context;

/// Suites and collections are checked whole before any work starts, so they are held in memory.
const BYTES_PER_ENTRY: u64 = 4096;

/// Splits what follows a position into opcodes and their operands. Clocks are skipped.
pub fn operations(rest: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut quoted = false;
    let ends = move |c: char| {
        quoted ^= c == '"';
        c == ';' && !quoted
    };
    // A quote that closes the whole FEN is no start of a string.
    let rest =
        rest.trim_start_matches(|c: char| c.is_ascii_digit() || c.is_whitespace() || c == '"');
    rest.split(ends).map(str::trim).take_while(|operation| !operation.starts_with('#')).filter_map(
        |operation| {
            let (opcode, operand) =
                operation.split_once(char::is_whitespace).unwrap_or((operation, ""));
            (!opcode.is_empty()).then_some((opcode, operand.trim().trim_matches('"')))
        },
    )
}

/// Reads the position that starts a text, and returns what follows it. Warnings become notes.
pub fn position<'a>(
    context: &Context,
    line: &Line,
    text: &'a str,
    castling: Castling,
) -> Result<(Position, &'a str)> {
    let parsed = fen::parse(text, castling).map_err(|cause| line.error(cause))?;
    parsed
        .warnings
        .iter()
        .for_each(|warning| context.note(format!("warning: {}", line.locate(warning))));
    Ok((parsed.position, parsed.rest))
}

/// Reads a whole file, making an entry of each position and its operations.
pub fn read<T>(
    context: &Context,
    path: &Path,
    castling: Castling,
    entry: impl Fn(&Line, Position, &str) -> Result<T>,
) -> Result<Vec<T>> {
    let (mut lines, mut entries) = (Lines::open(path)?, Vec::new());
    let most = context.memory / BYTES_PER_ENTRY;
    while let Some(line) = lines.next_line()? {
        if line.is_comment() {
            continue;
        }
        if entries.len() as u64 == most {
            return Err(line.error(format!(
                "this --mem allows {most} positions; raise it, or split the file"
            )));
        }
        let (position, rest) = position(context, &line, line.text, castling)?;
        entries.push(entry(&line, position, rest)?);
    }
    if entries.is_empty() {
        return Err(Error::input(format!("{} holds no positions", path.display())));
    }
    Ok(entries)
}
