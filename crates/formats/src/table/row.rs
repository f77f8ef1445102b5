//! A position and what stands beside it, whatever the layout of its file.

use std::borrow::Cow;

use base::error::{Error, Result};
use base::message::excerpt;
use chess::fen::ParsedFen;

use super::count::parse_count;
use crate::{Line, epd};

/// What a column of positions may be called, as [`plain_name`] spells it.
pub const FEN_NAMES: &[&str] =
    &["fen", "epd", "position", "fenstring", "board", "root", "startfen"];
/// The names of numbers that only describe a row: its place, a score, a clock and the like.
const LABEL_NAMES: &[&str] = &[
    "",
    "#",
    "cp",
    "elo",
    "eval",
    "evaluation",
    "fullmove",
    "halfmove",
    "idx",
    "index",
    "line",
    "mate",
    "name",
    "no",
    "nps",
    "nr",
    "number",
    "rating",
    "row",
    "score",
    "seconds",
    "time",
    "unnamed0",
    "version",
    "year",
];

/// A column's name in lower case, with only its letters and digits.
pub fn plain_name(name: &str) -> String {
    name.chars().filter(|&c| c.is_alphanumeric() || c == '#').flat_map(char::to_lowercase).collect()
}

pub fn is_fen(text: &str) -> bool {
    memchr::memchr_iter(b'/', text.as_bytes()).count() >= 5 && !text.contains("://")
}

/// A value of a row.
pub struct Cell<'a> {
    /// Its column's name, its opcode or its key, as [`plain_name`] spells it.
    pub name: Option<Cow<'a, str>>,
    pub text: &'a str,
}

impl Cell<'_> {
    pub fn is_called(&self, names: &[&str]) -> bool {
        self.name.as_deref().is_some_and(|name| names.contains(&name))
    }

    pub fn is_number(&self) -> bool {
        self.text.trim_start_matches(['+', '-']).starts_with(|c: char| c.is_ascii_digit())
    }

    /// Whether it is a count under a name that does not explain it away.
    pub fn is_unexplained_count(&self) -> bool {
        let is_label = |name: &str| {
            LABEL_NAMES.contains(&name)
                || epd::STANDARD_NUMBERS.contains(&name)
                || epd::is_remark(name)
                || name.ends_with("id")
        };
        self.name.as_deref().is_some_and(|name| !is_label(name)) && parse_count(self.text).is_ok()
    }

    pub fn count(&self, line: &Line) -> Result<u128> {
        parse_count(self.text).map_err(|cause| line.error(cause))
    }

    /// The cell as a message shows it.
    pub fn quoted(&self) -> String {
        let name = self.name.as_deref().unwrap_or_default();
        format!("\"{}\"", excerpt(&format!("{name} {}", self.text)))
    }
}

pub struct Row<'a> {
    pub line: Line<'a>,
    pub fen: ParsedFen<'a>,
    /// In the order of the file.
    pub cells: Vec<Cell<'a>>,
    /// How many of the cells stand before the position.
    pub leading: usize,
}

impl Row<'_> {
    /// The one cell that has one of some names.
    pub fn cell(&self, names: &[&str]) -> Result<Option<&Cell<'_>>> {
        let mut found = self.cells.iter().filter(|cell| cell.is_called(names));
        match (found.next(), found.next()) {
            (Some(one), Some(other)) => Err(self.line.error(format!(
                "the {} is given twice, by {} and {}",
                names[0],
                one.quoted(),
                other.quoted()
            ))),
            (one, _) => Ok(one),
        }
    }

    /// The cells that have no name, but for any titles before the position.
    pub fn nameless(&self) -> impl Iterator<Item = &Cell<'_>> {
        let is_value = |(at, cell): &(usize, &Cell)| *at >= self.leading || cell.is_number();
        let values = self.cells.iter().enumerate().filter(is_value);
        values.map(|(_, cell)| cell).filter(|cell| cell.name.is_none())
    }
}

/// What a table has on a line.
pub enum Item<'a> {
    Row(Row<'a>),
    /// Operations without a position, as in the blocks of some suites.
    Addition(Line<'a>, Vec<Cell<'a>>),
    Comment(Line<'a>),
}

/// Receives each item, or the error that costs its line.
pub type Visit<'v> = &'v mut dyn FnMut(Result<Item>) -> Result<()>;

pub fn no_fen(line: &Line) -> Error {
    line.error(format!("expected a FEN, but found \"{}\"", excerpt(line.text)))
}
