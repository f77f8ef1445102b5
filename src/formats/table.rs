//! Lines that hold a FEN and some counts, with any common separator and an optional header.

use super::{Line, epd};
use crate::chess::{Castling, Position};
use crate::error::{Error, Result};
use crate::message::{Message, excerpt};

/// What a column may be called, as [`plain_name`] spells it.
pub const FEN_NAMES: &[&str] = &["fen", "epd", "position"];
pub const WEIGHT_NAMES: &[&str] = &["weight", "weights", "paths", "count"];

const SEPARATORS: [char; 4] = ['\t', ';', '|', ','];
/// Lines of title that may stand above a header.
const MAX_TITLE_LINES: u32 = 8;

/// Reads rows with `N` counts. Each count has a list of names that a header may call it by.
pub struct Table<const N: usize> {
    names: [&'static [&'static str]; N],
    /// Once a header is seen: its width, and each count's column.
    header: Option<(usize, [usize; N])>,
    /// The first line that could be a title; it is an error unless a header follows.
    title: Option<(Error, u32)>,
    started: bool,
    has_warned: bool,
    castling: Castling,
}

pub struct TableRow<const N: usize> {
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

pub fn plain_name(name: &str) -> String {
    name.to_lowercase().replace([' ', '_', '-'], "")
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
        Table { names, header: None, title: None, started: false, has_warned: false, castling }
    }

    /// `None` for a comment, a title or a header.
    pub fn row(&mut self, line: &Line, warn: &dyn Fn(Message)) -> Result<Option<TableRow<N>>> {
        if line.is_comment() {
            return Ok(None);
        }
        let cells = cells(line.text.split_once(" # ").map_or(line.text, |(row, _)| row));
        let Some(at) = cells.iter().position(|cell| is_fen(cell)) else {
            return self.other_line(line, &cells).map(|()| None);
        };
        self.finish()?;
        self.started = true;
        let parsed = epd::position(line, cells[at], self.castling)?;
        parsed.warnings.into_iter().for_each(warn);

        let words: Vec<&str> = parsed.rest.split_whitespace().collect();
        let is_operation = |text: &&str| text.starts_with(char::is_alphabetic);
        let has_operation_cell = self.header.is_none()
            && line.text.contains(';')
            && cells.get(1).is_some_and(is_operation);
        let found = if at == 0 && (words.iter().any(is_operation) || has_operation_cell) {
            self.operands(line, warn)?
        } else if cells.len() > 1 {
            self.cells_with_counts(line, cells, at)?
        } else {
            self.words_with_counts(&words)
        };
        let count = |text: &str| parse_count(text).map_err(|cause| line.error(cause));
        let counts = found.into_iter().map(count).collect::<Result<Vec<_>>>()?;
        let position = parsed.position;
        match <[u128; N]>::try_from(counts) {
            Ok(counts) => Ok(Some(TableRow { position, counts: Some(counts) })),
            Err(counts) if counts.is_empty() => Ok(Some(TableRow { position, counts: None })),
            Err(counts) => Err(line.error(format!(
                "expected {} after the FEN, but found {} numbers",
                self.expected(),
                counts.len()
            ))),
        }
    }

    /// The operands of the EPD operations that name the counts.
    fn operands<'a>(&mut self, line: &Line<'a>, warn: &dyn Fn(Message)) -> Result<Vec<&'a str>> {
        let rest = epd::position(line, line.text, self.castling)?.rest;
        let mut found = [None; N];
        for (opcode, operands) in epd::operations(rest) {
            if let Some(place) = self.names.iter().position(|names| names.contains(&&*opcode)) {
                if found[place].replace(operands).is_some() {
                    return Err(line.error(format!("the {} is given twice", self.names[place][0])));
                }
            } else if epd::is_unexplained_number(&opcode, operands) && !self.has_warned {
                self.has_warned = true;
                let cause = format!(
                    "`{}` is not read as {}, here or below",
                    excerpt(&opcode),
                    self.expected()
                );
                warn(line.locate(cause));
            }
        }
        Ok(found.into_iter().flatten().collect())
    }

    fn cells_with_counts<'a>(
        &self,
        line: &Line,
        mut cells: Vec<&'a str>,
        fen_at: usize,
    ) -> Result<Vec<&'a str>> {
        while cells.last() == Some(&"") {
            cells.pop();
        }
        let Some((width, columns)) = self.header else {
            cells.remove(fen_at);
            return Ok(cells);
        };
        if cells.len() > width {
            let cause = format!("the line has {} cells, but the header {width}", cells.len());
            return Err(line.error(cause));
        }
        Ok(columns.map(|column| cells.get(column).copied().unwrap_or_default()).to_vec())
    }

    /// With spaces alone, only the number of words tells the clocks from the counts.
    fn words_with_counts<'a>(&self, words: &[&'a str]) -> Vec<&'a str> {
        let clocks = if words.len() == N || words.len() < 2 { 0 } else { 2 };
        let counts = &words[clocks..];
        match self.header {
            Some((_, columns)) if counts.len() == N => {
                let place = |own: usize| columns.iter().filter(|&&other| other < own).count();
                columns.map(|column| counts[place(column)]).to_vec()
            }
            _ => counts.to_vec(),
        }
    }

    pub fn expected(&self) -> String {
        self.names.map(|names| names[0]).join(", ")
    }

    fn other_line(&mut self, line: &Line, cells: &[&str]) -> Result<()> {
        let words: Vec<String> = match cells {
            [one] => one.split_whitespace().map(plain_name).filter(|word| word != "wins").collect(),
            _ => cells.iter().copied().map(plain_name).collect(),
        };
        let column_of =
            |names: &[&str]| words.iter().position(|word| names.contains(&word.as_str()));
        if column_of(FEN_NAMES).is_some() && words.len() <= cells.len().max(N + 1) {
            let columns: Vec<usize> =
                self.names.iter().filter_map(|names| column_of(names)).collect();
            self.header = columns.try_into().ok().map(|columns| (words.len(), columns));
            self.title = None;
            // A header of `fen` alone says nothing about the counts.
            if self.header.is_none() && words.iter().filter(|word| !word.is_empty()).count() > 1 {
                let cause = format!("the header should name the columns fen, {}", self.expected());
                return Err(line.error(cause));
            }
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
