//! Writing to the standard streams, and laying out tables.

use std::fmt::Display;
use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};
use uniqpos::units::grouped;
use uniqpos::{Comparison, Error, ErrorKind, Result};

/// Writes to the standard output. It fails with [`ErrorKind::Stopped`] if the reader has left.
pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).map_err(|cause| match cause.kind() {
        io::ErrorKind::BrokenPipe => Error::new(ErrorKind::Stopped, "stopped"),
        _ => {
            let message =
                format!("cannot write the standard output: {cause}; make room, or write elsewhere");
            Error::new(ErrorKind::Io, message)
        }
    })
}

/// A line on stderr. If that is gone too, there is nobody to tell.
pub fn say(message: &str) {
    let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}

pub fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value)
        .map_err(|cause| Error::new(ErrorKind::Input, format!("cannot write JSON: {cause}")))
}

/// A value that JSON holds as a string, as it must a count that may pass 2^53.
#[derive(Clone, Copy, Debug)]
pub struct Quoted<T>(pub T);

impl<T: Display> Serialize for Quoted<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

/// One object with the keys of all the objects.
pub fn joined<const N: usize>(objects: [Value; N]) -> Value {
    let objects = objects.into_iter().filter_map(|it| serde_json::from_value::<Map<_, _>>(it).ok());
    objects.flatten().collect()
}

/// An object without its keys that are null.
pub fn present(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
    object
}

/// A number, or a string if it is too large for one.
pub fn number(count: u128) -> Value {
    u64::try_from(count).map_or_else(|_| count.to_string().into(), Value::from)
}

/// Columns aligned to the right, but for those whose heading starts with `<`. The rows are made
/// twice, so that they need not be held.
pub fn table(headings: &[&str], rows: impl Iterator<Item = Vec<String>> + Clone) -> String {
    let head: Vec<String> = headings.iter().map(|it| it.trim_start_matches('<').into()).collect();
    let rows = std::iter::once(head).chain(rows);
    let mut widths = vec![0; headings.len()];
    for row in rows.clone() {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }
    let mut text = String::new();
    for row in rows {
        let mut line = String::new();
        for ((cell, &width), heading) in row.iter().zip(&widths).zip(headings) {
            if heading.starts_with('<') {
                line += &format!("{cell:<width$}  ");
            } else {
                line += &format!("{cell:>width$}  ");
            }
        }
        text += line.trim_end();
        text.push('\n');
    }
    text
}

/// A count, with a mark if one is published.
pub fn marked(count: Comparison) -> String {
    let mark = match count.agrees() {
        None => ' ',
        Some(true) => '✓',
        Some(false) => '✗',
    };
    format!("{} {mark}", grouped(count.ours))
}
