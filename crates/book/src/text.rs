//! The text book: a line for each position, with its results and the moves that led there. We
//! write it in order of key and end it with a seal; we read it in any order.

use std::path::Path;

use base::error::{Error, ErrorKind, Result};
use base::fs::output::{OldFile, OutputKind};
use base::message::excerpt;
use base::runtime::Context;
use chess::{Castling, Position};
use formats::table::{Cell, Item, Row, Table, no_fen};
use formats::unpack::{Member, Reader, decode};
use formats::{Line, Lines, input};
use xxhash_rust::xxh3::Xxh3;

use super::{Arrival, Known, Results};

/// Only a book that has weights is written in the last version.
const VERSION: u32 = 4;
pub const TITLE: &str = "# uniqpos book, version ";
const MAX_PLY: &str = ", max-ply ";
/// By version.
pub const COLUMNS: [&str; VERSION as usize] = [
    "fen,white,black,draws\n",
    "fen,white,black,draws,unfinished,engine\n",
    "fen,white,black,draws,unfinished,engine,via\n",
    "fen,white,black,draws,unfinished,engine,via\n",
];
/// What each count may be called. Only the first three are needed.
const COUNT_NAMES: [&[&str]; 5] = [
    &["white", "whitewins", "whitewon", "w", "10"],
    &["black", "blackwins", "blackwon", "b", "01"],
    &["draws", "draw", "drawn", "d", "1212"],
    &["unfinished"],
    &["engine"],
];
const NEEDED_COUNTS: usize = 3;
const VIA: &[&str] = &["via"];
pub const SEAL: &str = "# In key order up to byte ";
pub const MAX_COMMENTS: usize = 1 << 20;

pub const KIND: OutputKind = OutputKind::new("a text book", &["txt", "csv", "book"])
    .replacing(|old| has_no_comments(old) && is_sealed(old))
    .extending(is_sealed);

fn has_no_comments(old: &OldFile) -> bool {
    old.lines().nth(1).is_some_and(|line| line.starts_with(b"fen,"))
}

/// Whether a book still fits the checksum in its last line.
fn is_sealed(old: &OldFile) -> bool {
    let Some(at) = memchr::memmem::rfind(&old.tail, SEAL.as_bytes()) else { return false };
    let last_line = &old.tail[at..];
    let len = old.len - last_line.len() as u64;
    old.checksum(Xxh3::new(), 0..len).is_ok_and(|sum| last_line == seal(len, sum).as_bytes())
}

/// What a book holds besides positions.
#[derive(Clone, Debug, Default)]
pub struct Preamble {
    pub max_ply: Option<u32>,
    /// People's own comment lines, which are kept at the top.
    pub comments: String,
    /// Whether any move has a weight of its own.
    pub has_weights: bool,
    /// The version that the last title gave.
    version: u32,
}

impl Preamble {
    pub fn render(&self) -> String {
        let max_ply = self.max_ply.map(|plies| format!("{MAX_PLY}{plies}")).unwrap_or_default();
        let version = if self.has_weights { VERSION } else { VERSION - 1 };
        format!("{TITLE}{version}{max_ply}\n{}{}", self.comments, COLUMNS[VERSION as usize - 1])
    }

    fn take(&mut self, line: &Line) -> Result<()> {
        let number = |text: &str| text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        let text = line.text.trim_start_matches('"');
        if let Some(rest) = text.strip_prefix(TITLE) {
            self.version = number(rest).unwrap_or(1);
            if self.version > VERSION {
                let cause = "this book is from a newer uniqpos; upgrade to read it";
                return Err(Error::new(ErrorKind::Newer, line.locate(cause)));
            }
            let limit = rest.split_once(MAX_PLY.trim_start_matches(',').trim_start());
            self.max_ply = self.max_ply.max(limit.and_then(|(_, plies)| number(plies)));
        } else if !text.starts_with(SEAL) {
            if self.comments.len() + line.text.len() > MAX_COMMENTS {
                return Err(line.error("a book may have 1 MiB of comments"));
            }
            self.comments.extend([line.text, "\n"]);
        }
        Ok(())
    }
}

/// The depth that a book was built to, if its title says.
pub fn max_ply_of(path: &Path, memory: u64) -> Result<Option<u32>> {
    let mut lines = Lines::open(path, memory)?;
    let mut preamble = Preamble::default();
    while let Some(line) = lines.next_line()?.filter(Line::is_comment) {
        preamble.take(&line)?;
    }
    Ok(preamble.max_ply)
}

/// The last line of a book whose other lines have this length and this xxh3.
pub fn seal(len: u64, checksum: u64) -> String {
    format!("{SEAL}{len} with checksum {checksum:016x}\n")
}

pub fn write_line(position: &Position, known: &Known, out: &mut Vec<u8>) {
    position.write_fen(out);
    for count in known.results.cells() {
        out.push(b',');
        out.extend_from_slice(itoa::Buffer::new().format(count).as_bytes());
    }
    let mut via = String::new();
    for arrival in &known.arrivals {
        via.push(if via.is_empty() { ',' } else { ' ' });
        arrival.write(!position.turn, &mut via);
        for (_, weight) in known.weights.iter().filter(|(weighed, _)| weighed == arrival) {
            via.extend([":", itoa::Buffer::new().format(*weight)]);
        }
    }
    out.extend_from_slice(if via.is_empty() { b",none" } else { via.as_bytes() });
    out.push(b'\n');
}

/// Receives each line of a book. A position may come more than once.
pub type VisitLine<'a> = &'a mut dyn FnMut(&Position, Known) -> Result<()>;

/// Visits every line of a book, whoever wrote it.
pub fn read(
    context: &Context,
    path: &Path,
    castling: Castling,
    preamble: &mut Preamble,
    visit: VisitLine,
) -> Result<()> {
    input::open_members(path, path, context.budget.memory())?.try_for_each(|member| {
        let Member { name, reader, .. } = member?;
        read_from(context, &name, decode(reader), castling, preamble, visit)
    })
}

pub fn read_from(
    context: &Context,
    name: &Path,
    text: Reader,
    castling: Castling,
    preamble: &mut Preamble,
    visit: VisitLine,
) -> Result<()> {
    preamble.version = 1;
    Table { name, castling, usual_counts: NEEDED_COUNTS }.read(text, &mut |item| match item? {
        Item::Comment(line) => preamble.take(&line),
        Item::Addition(line, _) => Err(no_fen(&line)),
        Item::Row(row) => {
            context.check()?;
            row.fen.warnings.iter().for_each(|warning| context.warn(warning.clone()));
            let known = known_of(&row, preamble.version)?;
            preamble.has_weights |= !known.weights.is_empty();
            visit(&row.fen.position, known)
        }
    })
}

fn known_of(row: &Row, version: u32) -> Result<Known> {
    let line = &row.line;
    let expected = || line.error("expected white, black and draws beside the FEN");
    let nameless: Vec<&Cell> = row.nameless().collect();
    let mut counts = [None; COUNT_NAMES.len()];
    let mut via: Vec<&Cell> = row.cells.iter().filter(|cell| cell.is_called(VIA)).collect();
    match nameless.len() {
        0 => {
            for (count, names) in counts.iter_mut().zip(COUNT_NAMES) {
                *count = row.cell(names)?.filter(|cell| !cell.text.is_empty());
            }
        }
        // Without a header, the columns are those of the version.
        len if len == NEEDED_COUNTS
            || len == counts.len() && version > 1
            || len > counts.len() && version > 2 =>
        {
            counts = std::array::from_fn(|column| nameless.get(column).copied());
            via.extend(nameless.iter().skip(counts.len()));
        }
        _ => return Err(expected()),
    }
    if counts[..NEEDED_COUNTS].iter().any(Option::is_none) {
        return Err(expected());
    }
    let mut cells = [0; COUNT_NAMES.len()];
    for (cell, count) in cells.iter_mut().zip(counts) {
        let count = count.map_or(Ok(0), |count| count.count(line))?;
        *cell = u64::try_from(count).map_err(|_| line.error("a count in a book is below 2^64"))?;
    }
    let words = via.iter().flat_map(|cell| cell.text.split_whitespace());
    read_via(words, &row.fen.position, Results::from_cells(cells)).map_err(|word| {
        line.error(format!("\"{}\" under `via` is no move such as e2e4 or d1d8xq", excerpt(word)))
    })
}

/// With no word at all, any move may have led there. The error is a word that is no arrival.
pub fn read_via<'a>(
    words: impl Iterator<Item = &'a str>,
    position: &Position,
    results: Results,
) -> Result<Known, &'a str> {
    let mut known = Known { results, ..Known::default() };
    for word in words {
        let (mv, weight) = word.split_once(':').map_or((word, None), |(mv, it)| (mv, Some(it)));
        let arrival = Arrival::parse(mv, !position.turn).ok_or(word)?;
        known.arrivals.push(arrival);
        if let Some(weight) = weight {
            known.weights.push((arrival, weight.parse().map_err(|_| word)?));
        }
    }
    if known.arrivals.is_empty() {
        known.arrivals.push(Arrival::ANY);
    }
    Ok(known)
}
