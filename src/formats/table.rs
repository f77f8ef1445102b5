//! Lines that hold a FEN and some counts, with any common separator and an optional header.

use super::{Line, epd};
use crate::chess::{Castling, Position, fen};
use crate::error::{Error, Result, excerpt};
use crate::runtime::Context;

const SEPARATORS: [char; 4] = ['\t', ';', '|', ','];
/// Lines of title that may stand above a header.
const MAX_TITLE_LINES: u32 = 8;

/// Reads rows with `N` counts. Each count has a list of names that a header may call it by.
pub struct Table<const N: usize> {
    names: [&'static [&'static str]; N],
    /// Once a header is seen: its width, and each count's column if it has one.
    header: Option<(usize, [Option<usize>; N])>,
    /// The first line that could be a title; it is an error unless a header follows.
    title: Option<(Error, u32)>,
    started: bool,
    castling: Castling,
}

pub struct Row<const N: usize> {
    pub position: Position,
    /// `None` if the line has no counts at all.
    pub counts: Option<[u128; N]>,
}

/// Splits a line at the separator that it uses, outside quotes.
fn cells(text: &str) -> Vec<&str> {
    let split = |separator: char| {
        let mut quoted = false;
        let ends = move |c: char| {
            quoted ^= c == '"';
            c == separator && !quoted
        };
        text.split(ends)
            .map(|cell| cell.trim().trim_matches(['"', '\'', '“', '”']).trim())
            .collect::<Vec<_>>()
    };
    // Tabs may also stand between the fields of a FEN, which is then no separator's doing.
    let whole = |cell: &&str| !is_fen(cell) || cell.split_whitespace().nth(3).is_some();
    let mut splits = SEPARATORS.into_iter().map(split);
    splits.find(|cells| cells.len() > 1 && cells.iter().all(whole)).unwrap_or_else(|| split('\n'))
}

fn is_fen(cell: &str) -> bool {
    cell.matches('/').count() >= 5
}

/// A spreadsheet's `1.2345E+04`. From twelve digits on it may have rounded, so all must be there.
fn parse_exponent(text: &str) -> Option<u128> {
    let (mantissa, exponent) = text.split_once(['e', 'E'])?;
    let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    let exponent = exponent.parse::<usize>().ok().filter(|&it| it < 11 || it <= fraction.len())?;
    let padded = format!("{fraction:0<width$}", width = exponent.min(64));
    let (kept, dropped) = padded.split_at_checked(exponent)?;
    dropped.bytes().all(|digit| digit == b'0').then(|| format!("{whole}{kept}").parse().ok())?
}

/// A whole number, perhaps with its thousands set off, with `.0` after it, or with an exponent.
pub fn parse_count(text: &str) -> Result<u128, String> {
    let bad =
        || format!("\"{}\" is not a whole number below 2^128, with all its digits", excerpt(text));
    let text = text.trim_start_matches('+');
    let whole = [".0", ".00", ",0", ",00"]
        .iter()
        .find_map(|zeros| text.strip_suffix(zeros))
        .unwrap_or(text);
    let mut groups = whole.split([',', '_', '\'', ' ', '\u{a0}', '\u{202f}']);
    let first = groups.next().unwrap_or_default();
    let digits = groups
        .try_fold(first.to_owned(), |digits, group| (group.len() == 3).then(|| digits + group));
    digits.and_then(|digits| digits.parse().ok()).or_else(|| parse_exponent(text)).ok_or_else(bad)
}

impl<const N: usize> Table<N> {
    pub fn new(names: [&'static [&'static str]; N], castling: Castling) -> Table<N> {
        Table { names, header: None, title: None, started: false, castling }
    }

    /// `None` for a comment, a title or a header.
    pub fn row(&mut self, context: &Context, line: &Line) -> Result<Option<Row<N>>> {
        if line.is_comment() {
            return Ok(None);
        }
        let mut cells = cells(line.text.split_once(" # ").map_or(line.text, |(row, _)| row));
        let Some(at) = cells.iter().position(|cell| is_fen(cell)) else {
            return self.other_line(line, &cells).map(|()| None);
        };
        self.finish()?;
        self.started = true;
        let (position, rest) = epd::position(context, line, cells[at], self.castling)?;
        let count = |text: &str| parse_count(text).map_err(|cause| line.error(cause));

        let words: Vec<&str> = rest.split_whitespace().collect();
        let is_operation = |cell: &&str| cell.starts_with(char::is_alphabetic);
        let is_epd = at == 0
            && (words.iter().any(is_operation)
                || self.header.is_none()
                    && line.text.contains(';')
                    && cells.get(1).is_some_and(|cell| is_operation(cell) && cell.contains(' ')));
        let found: Vec<&str> = match self.header {
            _ if is_epd => {
                let rest =
                    fen::parse(line.text, self.castling).map_err(|cause| line.error(cause))?.rest;
                let named = |names: &&[&str]| {
                    epd::operations(rest).find(|(opcode, _)| names.contains(opcode))
                };
                self.names.iter().filter_map(named).map(|(_, operand)| operand).collect()
            }
            Some((width, columns)) if cells.len() > 1 => {
                if cells.iter().skip(width).any(|cell| !cell.is_empty()) {
                    return Err(line.error(format!(
                        "the line has {} cells, but the header {width}",
                        cells.len()
                    )));
                }
                columns
                    .iter()
                    .flatten()
                    .map(|&column| cells.get(column).copied().unwrap_or_default())
                    .collect()
            }
            _ if cells.len() > 1 => {
                cells.remove(at);
                cells.truncate(
                    cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1),
                );
                cells
            }
            // With spaces alone, only the number of words tells the clocks from the counts.
            _ => {
                let clocks = if words.len() == N || words.len() < 2 { 0 } else { 2 };
                let mut order: Vec<_> = (0..words.len() - clocks).collect();
                if let Some((_, columns)) = self.header.filter(|_| order.len() == N) {
                    order = columns
                        .map(|own| columns.iter().filter(|&&other| other < own).count())
                        .to_vec();
                }
                order.into_iter().map(|place| words[clocks + place]).collect()
            }
        };
        let counts = found.into_iter().map(count).collect::<Result<Vec<_>>>()?;
        match <[u128; N]>::try_from(counts) {
            Ok(counts) => Ok(Some(Row { position, counts: Some(counts) })),
            Err(counts) if counts.is_empty() => Ok(Some(Row { position, counts: None })),
            Err(counts) => Err(line.error(format!(
                "expected {} after the FEN, but found {} numbers",
                self.expected(),
                counts.len()
            ))),
        }
    }

    pub fn expected(&self) -> String {
        self.names.map(|names| names[0]).join(", ")
    }

    fn other_line(&mut self, line: &Line, cells: &[&str]) -> Result<()> {
        let plain = |cell: &str| cell.to_lowercase().replace([' ', '_', '-'], "");
        let words: Vec<String> = match cells {
            [one] => one.split_whitespace().map(plain).filter(|word| word != "wins").collect(),
            _ => cells.iter().map(|cell| plain(cell)).collect(),
        };
        if words.iter().any(|word| ["fen", "epd", "position"].contains(&word.as_str()))
            && words.len() <= cells.len().max(N + 1)
        {
            let columns = self
                .names
                .map(|names| words.iter().position(|word| names.contains(&word.as_str())));
            if columns.contains(&None) && words.iter().filter(|word| !word.is_empty()).count() > 1 {
                return Err(line.error(format!(
                    "the header should name the columns fen, {}",
                    self.expected()
                )));
            }
            (self.header, self.title) = (Some((words.len(), columns)), None);
            return Ok(());
        }
        let error = line.error(format!("expected a FEN, but found \"{}\"", excerpt(line.text)));
        let (first, lines) = self.title.get_or_insert((error, 0));
        *lines += 1;
        if self.started || *lines > MAX_TITLE_LINES { Err(first.clone()) } else { Ok(()) }
    }

    /// Fails if lines that were taken for a title had no header below them.
    pub fn finish(&mut self) -> Result<()> {
        self.title.take().map_or(Ok(()), |(error, _)| Err(error))
    }
}

#[cfg(test)]
mod tests {
    use super::parse_count;

    #[test]
    fn counts_are_exact_or_refused() {
        for text in ["12345", "12,345", "12 345", "12345.0", "1.2345E+04", "1.234500e4"] {
            assert_eq!(parse_count(text), Ok(12_345), "{text}");
        }
        for text in ["", "12.345", "1,23", "-1", "1.23456E+04", "1.23457E+11", "1e99"] {
            assert!(parse_count(text).is_err(), "{text}");
        }
    }
}
