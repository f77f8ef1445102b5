//! Tables of positions with weights: a file of roots, or one of our own exports.

use std::path::Path;

use base::error::{Error, Result};
use base::message::Message;
use chess::{Castling, Visit, Weighted};

use super::line_ends;
use super::table::{Cell, Item, Row, Table, no_fen};
use super::unpack::{Reader, peek};

/// What a weight may be called.
pub const WEIGHT_NAMES: &[&str] = &[
    "weight",
    "weights",
    "paths",
    "count",
    "occurrences",
    "occurrence",
    "multiplicity",
    "frequency",
    "freq",
    "times",
];
/// Counts that go with a position, and are surely not its weight.
const OTHER_COUNTS: [&str; 8] = ["d", "depth", "nodes", "perft", "ply", "plies", "move", "result"];

/// Whether the numbers beside a position are looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Weights {
    Read,
    Ignored,
}

pub fn read(
    name: &Path,
    mut text: Reader,
    castling: Castling,
    weights: Weights,
    warn: &dyn Fn(Message),
    visit: Visit,
) -> Result<()> {
    let mut take = |position, row: &Row| {
        row.fen.warnings.iter().cloned().for_each(warn);
        let weight = if weights == Weights::Read { weight_of(row)? } else { 1 };
        visit(&[Weighted { position, weight }])
    };
    let head = peek(&mut text).map_err(|cause| Error::reading_input(name, cause))?;
    if let Some(layout) = line_ends::layout_of(&head) {
        return line_ends::read(name, text, layout, castling, &mut |row| {
            take(row.fen.position, &row)
        });
    }
    Table { name, castling, usual_counts: 1 }.read(text, &mut |item| match item? {
        Item::Row(row) => take(line_ends::end_of_row(&row)?, &row),
        Item::Addition(line, cells) if cells.iter().any(|cell| cell.is_called(WEIGHT_NAMES)) => {
            Err(no_fen(&line))
        }
        Item::Addition(..) | Item::Comment(_) => Ok(()),
    })
}

/// Whether a value that is not called a weight may be one all the same.
pub fn may_be_weight(cell: &Cell) -> bool {
    let stem = cell.name.as_deref().unwrap_or_default().trim_end_matches(char::is_numeric);
    cell.is_unexplained_count() && !OTHER_COUNTS.contains(&stem)
}

pub fn doubtful_weight(what: &str) -> String {
    format!("{what} may be a weight; call it `weight` if it is, or else leave it out")
}

fn weight_of(row: &Row) -> Result<u128> {
    let line = &row.line;
    let mut nameless: Vec<&Cell> = row.nameless().collect();
    if nameless.iter().any(|cell| cell.is_number()) {
        nameless.retain(|cell| cell.is_number());
    }
    let cell = match (row.cell(WEIGHT_NAMES)?, &nameless[..]) {
        (Some(cell), []) | (None, &[cell]) => cell,
        (None, []) => {
            return match row.cells.iter().find(|cell| may_be_weight(cell)) {
                Some(cell) => Err(line.error(doubtful_weight(&cell.quoted()))),
                None => Ok(1),
            };
        }
        _ => {
            let cause = "several values may be the weight; name the columns in a header";
            return Err(line.error(cause));
        }
    };
    match cell.count(line)? {
        0 => Err(line.error("a weight is at least 1; of a FEN's two clocks, give both or none")),
        weight => Ok(weight),
    }
}
