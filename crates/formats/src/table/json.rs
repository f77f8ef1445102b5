//! Tables in JSON, or in JSON Lines, read as they come.
//!
//! Any object with a FEN is a row, however deep it lies. Its other values are its cells, each under
//! the nearest key, so that `"nodes": [20, 400]` gives two cells of one name.

use std::cell::Cell as Shared;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use base::error::{Error, Result};
use chess::Castling;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::row::{Cell, FEN_NAMES, Item, Row, Visit, is_fen, plain_name};
use crate::lines::FENCE;
use crate::unpack::Reader;
use crate::{Line, epd};

/// The text between the ends of two rows, all of which may have to be held.
const MAX_ROW_BYTES: u64 = 1 << 16;

/// Whether a line is a comment or a fence, which people put around JSON. No string spans lines.
fn is_aside(line: &[u8]) -> bool {
    [FENCE, "//", "#"].iter().any(|mark| line.trim_ascii_start().starts_with(mark.as_bytes()))
}

pub fn starts_file(head: &[u8]) -> bool {
    let lines = head.split(|&byte| byte == b'\n');
    let mut marks = lines.filter(|line| !is_aside(line)).flatten().filter(|&&byte| byte > b' ');
    matches!(
        (marks.next(), marks.next()),
        (Some(b'['), Some(b'{' | b'"')) | (Some(b'{'), Some(b'"'))
    )
}

/// How far the parser has read.
#[derive(Default)]
struct Place {
    line_ends: Shared<u64>,
    bytes_of_row: Shared<u64>,
}

/// The parser takes a byte at a time from this, so the place is exact.
struct Tracking<'a> {
    reader: BufReader<Reader>,
    place: &'a Place,
    is_in_line: bool,
}

impl Read for Tracking<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Place { line_ends, bytes_of_row } = self.place;
        while !self.is_in_line
            && is_aside(self.reader.fill_buf()?.split(|&it| it == b'\n').next().unwrap_or(&[]))
        {
            self.reader.skip_until(b'\n')?;
            line_ends.set(line_ends.get() + 1);
        }
        let len = self.reader.read(buffer)?;
        self.is_in_line = buffer[..len] != *b"\n";
        line_ends.set(line_ends.get() + u64::from(!self.is_in_line));
        bytes_of_row.set(bytes_of_row.get() + len as u64);
        if bytes_of_row.get() > MAX_ROW_BYTES {
            return Err(io::Error::other("no object with a `fen` ends within 64 KiB"));
        }
        Ok(len)
    }
}

struct Field {
    key: String,
    text: String,
    line: u64,
}

struct Rows<'a> {
    name: &'a Path,
    castling: Castling,
    place: &'a Place,
    visit: Visit<'a>,
    /// The values of the objects that are open.
    fields: Vec<Field>,
    /// What `visit` has failed with.
    failure: Option<Error>,
}

pub fn read(name: &Path, text: Reader, castling: Castling, visit: Visit) -> Result<()> {
    let failed = |cause| Error::reading_input(name, cause);
    let text = BufReader::new(text);
    let place = &Place::default();
    let mut rows = Rows { name, castling, place, visit, fields: Vec::new(), failure: None };
    let mut parser =
        serde_json::Deserializer::from_reader(Tracking { reader: text, place, is_in_line: false });
    loop {
        if let Err(cause) = (Value { rows: &mut rows, key: "" }).deserialize(&mut parser) {
            return Err(rows.failure.unwrap_or_else(|| failed(cause.into())));
        }
        rows.fields.clear();
        match parser.end() {
            Ok(()) => return Ok(()),
            Err(cause) if cause.is_io() => return Err(failed(cause.into())),
            Err(_) => {}
        }
    }
}

impl Rows<'_> {
    /// Hands over the fields from `start` on as a row, if one of them is a position.
    fn end_row<E: de::Error>(&mut self, start: usize) -> Result<(), E> {
        let own = &self.fields[start..];
        let has_name = |name: &&str| own.iter().position(|it| it.key == *name && is_fen(&it.text));
        let Some(at) = FEN_NAMES.iter().find_map(has_name) else { return Ok(()) };
        let mut fields = self.fields.split_off(start);
        let position = fields.remove(at);
        let line = Line { path: self.name, number: position.line, text: &position.text };
        let cells = fields.iter().map(|it| Cell { name: Some((&it.key).into()), text: &it.text });
        let row = epd::position(&line, line.text, self.castling)
            .map(|fen| Item::Row(Row { line, fen, cells: cells.collect(), leading: 0 }));
        self.place.bytes_of_row.set(0);
        (self.visit)(row).map_err(|error| E::custom(self.failure.insert(error)))
    }
}

/// Any value, under the nearest key.
struct Value<'r, 'a> {
    rows: &'r mut Rows<'a>,
    key: &'r str,
}

impl Value<'_, '_> {
    fn keep<E>(self, text: impl ToString) -> Result<(), E> {
        let line = self.rows.place.line_ends.get() + 1;
        self.rows.fields.push(Field { key: self.key.into(), text: text.to_string(), line });
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Value<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Value<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.keep("")
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.keep(value)
    }

    fn visit_u64<E>(self, number: u64) -> Result<(), E> {
        self.keep(number)
    }

    fn visit_i64<E>(self, number: i64) -> Result<(), E> {
        self.keep(number)
    }

    /// With an exponent, a number that has lost digits is refused as a count.
    fn visit_f64<E>(self, number: f64) -> Result<(), E> {
        let is_small_whole = number.fract() == 0.0 && number.abs() < 1e11;
        if is_small_whole { self.keep(number) } else { self.keep(format!("{number:e}")) }
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.keep(text.trim())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Value { rows, key } = self;
        loop {
            let start = rows.fields.len();
            if items.next_element_seed(Value { rows: &mut *rows, key })?.is_none() {
                return Ok(());
            }
            // A list of bare positions has a row for each.
            if let [only] = &mut rows.fields[start..]
                && is_fen(&only.text)
            {
                only.key = FEN_NAMES[0].into();
                rows.end_row(start)?;
            }
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let start = self.rows.fields.len();
        while let Some(key) = entries.next_key::<String>()? {
            entries.next_value_seed(Value { rows: &mut *self.rows, key: &plain_name(&key) })?;
        }
        self.rows.end_row(start)
    }
}
