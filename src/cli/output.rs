//! Writing to the standard streams, and laying out tables.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::session::Session;
use crate::chess::{Castling, RawMove, Position};
use crate::error::Result;
use crate::store::output::stream_error;

pub fn print(bytes: &[u8]) -> Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush()).map_err(|cause| stream_error(cause))
}

/// A line on stderr. If that is gone too, there is nobody to tell.
pub fn say(message: &str) {
    let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}

/// Adds one object's keys to another.
pub fn extend(object: &mut Value, more: &Value) {
    for (key, value) in more.as_object().into_iter().flatten() {
        object[key] = value.clone();
    }
}

/// Columns aligned to the right, but for those whose heading starts with `<`.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let head = headings.iter().map(|heading| heading.trim_start_matches('<').to_owned()).collect();
    let rows: Vec<Vec<String>> = [head].into_iter().chain(rows).collect();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..headings.len()).map(width).collect();
    let mut text = String::new();
    for row in &rows {
        let cells = row.iter().zip(&widths).zip(headings).map(|((cell, &width), heading)| {
            if heading.starts_with('<') {
                format!("{cell:<width$}")
            } else {
                format!("{cell:>width$}")
            }
        });
        text += cells.collect::<Vec<_>>().join("  ").trim_end();
        text.push('\n');
    }
    text
}

/// A result that ends in a list of lines of moves, too many to hold: SAN for people, or UCI
/// under the JSON key `lines`.
pub struct LineList<'a> {
    session: &'a Session,
    root: Position,
    castling: Castling,
    pending: String,
    count: u64,
}

impl<'a> LineList<'a> {
    pub fn begin(
        session: &'a Session,
        mut json: Value,
        text: &str,
        root: Position,
        castling: Castling,
    ) -> LineList<'a> {
        json["lines"] = json!([]);
        let open = || json.to_string().trim_end_matches("]}").to_owned();
        let pending = if session.common.json { open() } else { text.to_owned() };
        LineList { session, root, castling, pending, count: 0 }
    }

    pub fn push(&mut self, line: &[RawMove]) -> Result<()> {
        if self.session.common.json {
            self.pending.extend((self.count > 0).then_some(','));
            self.pending += &json!(self.root.uci_line(line, self.castling)).to_string();
        } else {
            self.pending += &(self.root.raw_san_line(line) + "\n");
        }
        self.count += 1;
        if self.pending.len() > 1 << 14 {
            self.session.print_text(&std::mem::take(&mut self.pending))?;
        }
        Ok(())
    }

    pub fn end(self) -> Result<()> {
        self.session
            .print_text(&(self.pending + if self.session.common.json { "]}\n" } else { "" }))
    }
}
