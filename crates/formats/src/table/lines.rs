//! Tables with a line for each row.

use std::borrow::Cow;

use base::error::{Error, Result};
use chess::Castling;

use super::row::{Cell, FEN_NAMES, Item, Row, Visit, is_fen, no_fen, plain_name};
use crate::{Line, epd};

/// In the order in which they are tried.
const SEPARATORS: [char; 4] = ['\t', ';', '|', ','];
/// Lines of title that may stand above a header.
pub const MAX_TITLE_LINES: u32 = 8;

struct Header {
    names: Vec<String>,
    fen_at: usize,
    /// `None` if there are only spaces.
    separator: Option<char>,
}

pub struct LineTable {
    castling: Castling,
    usual_counts: usize,
    header: Option<Header>,
    /// The error of the first line that could be a title, and the number of such lines.
    title: Option<(Error, u32)>,
    has_rows: bool,
}

/// Splits a line at the separator that it uses, if it uses one.
pub fn split(text: &str, likeliest: Option<char>) -> (Option<char>, Vec<&str>) {
    fn unquoted(cell: &str) -> &str {
        cell.trim().trim_matches(['"', '\'', '“', '”']).trim()
    }
    // Tabs may also stand between the fields of a FEN, which is then no separator's doing.
    let is_whole = |cell: &&str| !is_fen(cell) || cell.contains(char::is_whitespace);
    for separator in likeliest.into_iter().chain(SEPARATORS).filter(|&it| text.contains(it)) {
        let cells: Vec<&str> = epd::split_unquoted(text, separator).map(unquoted).collect();
        if cells.len() > 1 && cells.iter().all(is_whole) {
            return (Some(separator), cells);
        }
    }
    // A spreadsheet with one column puts a whole line in quotes.
    let whole = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    match whole.filter(|inner| !inner.contains('"')) {
        Some(inner) => split(inner, likeliest),
        None => (None, vec![text]),
    }
}

/// A FEN without the word that announces it in some suites.
fn without_keyword(text: &str) -> &str {
    match epd::operation(text) {
        (keyword, rest) if FEN_NAMES.contains(&&*keyword) => without_keyword(rest),
        _ => text,
    }
}

/// Each operation of a segment, or the segment itself if it starts with none.
fn segment_cells(segment: &str) -> Vec<Cell<'_>> {
    if !segment.starts_with(char::is_alphabetic) {
        return vec![Cell { name: None, text: segment }];
    }
    let named = |(opcode, text): (String, _)| Cell { name: Some(plain_name(&opcode).into()), text };
    epd::operations_of(segment).into_iter().map(named).collect()
}

/// The FEN and the other cells of a line such as `name="a" fen="..." depth=2`.
fn keyed_row(text: &str) -> Option<(&str, Vec<Cell<'_>>)> {
    let is_key = |word: &str| {
        word.split_once('=')
            .is_some_and(|(key, _)| key.chars().all(|c| c.is_alphanumeric() || c == '_'))
    };
    text.split(' ').next().filter(|first| is_key(first))?;
    let mut starts = Vec::new();
    let mut at = 0;
    for word in epd::split_unquoted(text, ' ') {
        starts.extend(is_key(word).then_some(at));
        at += word.len() + 1;
    }
    starts.push(text.len());
    let pairs = starts.windows(2).filter_map(|ends| text[ends[0]..ends[1]].split_once('='));
    let mut cells: Vec<Cell> = pairs
        .map(|(key, value)| Cell {
            name: Some(plain_name(key).into()),
            text: value.trim_matches([' ', '"', '\'', ',', ';']),
        })
        .collect();
    let is_position = |cell: &Cell| {
        cell.is_called(FEN_NAMES) && is_fen(cell.text) && !cell.text.contains([';', ',', '"', '\t'])
    };
    let fen = cells.remove(cells.iter().position(is_position)?);
    Some((fen.text, cells)).filter(|(_, cells)| !cells.is_empty())
}

impl LineTable {
    pub fn new(castling: Castling, usual_counts: usize) -> LineTable {
        LineTable { castling, usual_counts, header: None, title: None, has_rows: false }
    }

    pub fn take(&mut self, line: Line, visit: Visit) -> Result<()> {
        if line.is_comment() {
            // NumPy and gnuplot put a `#` before the header.
            let (separator, cells) = split(line.text.trim_start_matches(['#', '/']), None);
            let is_named = |cell: &&str| !cell.contains(' ');
            if separator.is_some() && cells.iter().all(is_named) {
                self.take_header(separator, &cells);
            }
            return visit(Ok(Item::Comment(line)));
        }
        let text = line.text.split_once(" # ").map_or(line.text, |(row, _)| row);
        if let Some((fen, cells)) = keyed_row(text) {
            self.refuse_title(visit)?;
            self.has_rows = true;
            let fen = epd::position(&line, fen, self.castling);
            return visit(fen.map(|fen| Item::Row(Row { line, fen, cells, leading: 0 })));
        }
        let (separator, cells) = split(text, self.header.as_ref().and_then(|it| it.separator));
        let by_header = self.header.as_ref().map(|header| header.fen_at);
        let mut places = by_header.into_iter().chain(0..cells.len());
        if let Some(at) = places.find(|&at| cells.get(at).is_some_and(|cell| is_fen(cell))) {
            self.refuse_title(visit)?;
            self.has_rows = true;
            return visit(self.row(Line { text, ..line }, separator, cells, at).map(Item::Row));
        }
        if self.take_header(separator, &cells) {
            self.title = None;
            return Ok(());
        }
        if epd::starts_operation(text) {
            let cells = epd::split_unquoted(text, ';').map(str::trim).filter(|it| !it.is_empty());
            return visit(Ok(Item::Addition(line, cells.flat_map(segment_cells).collect())));
        }
        let (_, lines) = self.title.get_or_insert_with(|| (no_fen(&line), 0));
        *lines += 1;
        if self.has_rows || *lines > MAX_TITLE_LINES { self.refuse_title(visit) } else { Ok(()) }
    }

    /// Whether a line is a header, or is a row under one.
    pub fn claims(&mut self, text: &str) -> bool {
        let (separator, cells) = split(text, None);
        self.header.is_some() || separator.is_some() && self.take_header(separator, &cells)
    }

    /// Reports lines that were taken for a title, and had no header below them.
    pub fn refuse_title(&mut self, visit: Visit) -> Result<()> {
        self.title.take().map_or(Ok(()), |(error, _)| visit(Err(error)))
    }

    /// False if the line is no header.
    fn take_header(&mut self, separator: Option<char>, cells: &[&str]) -> bool {
        let mut names: Vec<String> = match separator {
            Some(_) => cells.iter().copied().map(plain_name).collect(),
            None => cells[0].split_whitespace().map(plain_name).filter(|it| it != "wins").collect(),
        };
        let column = |wanted: &&str| names.iter().position(|name| name == wanted);
        let Some(fen_at) = FEN_NAMES.iter().find_map(column) else { return false };
        if separator.is_none() && fen_at > 0 {
            return false;
        }
        while names.last().is_some_and(String::is_empty) {
            names.pop();
        }
        // A header of `fen` alone says nothing about what else there is.
        self.header = (names.len() > 1).then_some(Header { names, fen_at, separator });
        true
    }

    fn row<'a>(
        &'a self,
        line: Line<'a>,
        separator: Option<char>,
        mut texts: Vec<&'a str>,
        fen_at: usize,
    ) -> Result<Row<'a>> {
        let fen = epd::position(&line, without_keyword(texts.remove(fen_at)), self.castling)?;
        while texts.len() > fen_at && texts.last() == Some(&"") {
            texts.pop();
        }
        let words: Vec<&str> = fen.rest.split_whitespace().collect();
        let first_operation = words.iter().position(|word| word.starts_with(char::is_alphabetic));
        let is_in_columns = self.header.as_ref().is_some_and(|header| match separator {
            Some(';') if texts.iter().any(|text| epd::starts_operation(text)) => {
                header.separator == separator
            }
            Some(_) => true,
            None => first_operation.is_none_or(|at| at > 2),
        });
        let mut cells = Vec::new();
        if first_operation.is_some_and(|at| at <= 2) && fen_at == 0 && !is_in_columns {
            // Commas among operations set off thousands, and no cells.
            let whole = epd::position(&line, without_keyword(line.text), self.castling)?;
            cells.extend(epd::segments(whole.rest).flat_map(segment_cells));
            return Ok(Row { line, fen, cells, leading: 0 });
        }
        let numbers = self.after_clocks(&words, texts.is_empty());
        texts.splice(fen_at..fen_at, numbers.iter().copied());
        if let Some(header) = self.header.as_ref().filter(|_| is_in_columns) {
            cells = header.cells(&line, &texts, separator.map(|_| fen_at))?;
            return Ok(Row { line, fen, cells, leading: fen_at });
        }
        for (at, text) in texts.into_iter().enumerate() {
            match text {
                _ if at < fen_at => cells.push(Cell { name: None, text }),
                _ if text.starts_with('#') && separator == Some(';') => break,
                _ if separator == Some(';') || epd::starts_operation(text) => {
                    cells.extend(segment_cells(text));
                }
                _ => cells.push(Cell { name: None, text }),
            }
        }
        Ok(Row { line, fen, cells, leading: fen_at })
    }

    /// Only the number of words after a FEN tells its clocks from counts.
    fn after_clocks<'w, 'a>(&self, words: &'w [&'a str], is_whole_row: bool) -> &'w [&'a str] {
        let fills_header = self.header.as_ref().is_some_and(|header| {
            words.len() == header.names.len() - 1
                && (words.len() != 2 || header.separator.is_none())
        });
        match words {
            _ if words.iter().take(3).any(|word| word.starts_with(char::is_alphabetic)) => &[],
            _ if is_whole_row && (fills_header || words.len() == self.usual_counts) => words,
            [_] | [] => &[],
            [_, _, rest @ ..] => rest,
        }
    }
}

impl Header {
    /// Names a row's cells. Those past the last column go on with it, and missing ones are empty.
    fn cells<'a>(
        &'a self,
        line: &Line,
        texts: &[&'a str],
        fen_at: Option<usize>,
    ) -> Result<Vec<Cell<'a>>> {
        if let Some(at) = fen_at.filter(|&at| at != self.fen_at) {
            let cause = format!(
                "the FEN is in column {}, but the header has it in {}",
                at + 1,
                self.fen_at + 1
            );
            return Err(line.error(cause));
        }
        let name_at = |at: usize| {
            let column = at + usize::from(at >= self.fen_at);
            let is_past = column >= self.names.len();
            let last = self.names.len() - 1;
            (!is_past || last != self.fen_at).then(|| Cow::Borrowed(&*self.names[column.min(last)]))
        };
        let places = 0..texts.len().max(self.names.len() - 1);
        Ok(places
            .map(|at| Cell { name: name_at(at), text: texts.get(at).unwrap_or(&"") })
            .collect())
    }
}
