//! The text book: a FEN and three counts a line. We write it in order of key and end it with a
//! seal, so that a probe can bisect it; we read it in any order.

use std::fs::File;
use std::path::Path;

use super::Results;
use crate::chess::{Castling, Position, Record};
use crate::error::{Error, ErrorKind, Result};
use crate::formats::table::Table;
use crate::formats::{Line, Lines};
use crate::fs::disk::read_at;
use crate::runtime::Context;

/// Version 2 has two more columns. It is written only if they are used.
const VERSION: u32 = 2;
const TITLE: &str = "# uniqpos book, version ";
const MAX_PLY: &str = ", max-ply ";
/// By version.
const COLUMNS: [&str; 2] = ["fen,white,black,draws\n", "fen,white,black,draws,unfinished,engine\n"];
const NAMES: [&[&str]; 5] = [
    &["white", "whitewins", "w"],
    &["black", "blackwins", "b"],
    &["draws", "draw", "d"],
    &["unfinished"],
    &["engine"],
];
const SEAL: &str = "# In key order up to byte ";
/// A smaller book is simply read whole, which no edit can fool.
const BISECTED_FROM: u64 = 1 << 20;
/// Two of our longest lines.
const WINDOW: usize = 448;
const MAX_COMMENTS: usize = 1 << 20;

/// What a book holds besides positions.
#[derive(Clone, Debug, Default)]
pub struct Preamble {
    pub max_ply: Option<u32>,
    /// People's own comment lines, which are kept at the top.
    pub comments: String,
}

impl Preamble {
    pub fn render(&self, has_marks: bool) -> String {
        let max_ply = self.max_ply.map(|plies| format!("{MAX_PLY}{plies}")).unwrap_or_default();
        let version = 1 + usize::from(has_marks);
        format!("{TITLE}{version}{max_ply}\n{}{}", self.comments, COLUMNS[version - 1])
    }

    fn take(&mut self, line: &Line) -> Result<()> {
        let number = |text: &str| {
            text.split(|c: char| !c.is_ascii_digit())
                .next()
                .and_then(|digits| digits.parse::<u32>().ok())
        };
        if let Some(rest) = line.text.trim_start_matches('"').strip_prefix(TITLE) {
            if number(rest).is_some_and(|version| version > VERSION) {
                return Err(Error::new(
                    ErrorKind::Newer,
                    line.locate("this book is from a newer uniqpos; upgrade to read it"),
                ));
            }
            self.max_ply =
                self.max_ply.max(rest.split_once(MAX_PLY).and_then(|(_, plies)| number(plies)));
        } else if !line.text.starts_with(SEAL) {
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

/// The last line of a book whose other lines take `len` bytes.
pub fn seal(len: u64) -> String {
    format!("{SEAL}{len}\n")
}

pub fn write_line(position: &Position, results: &Results, has_marks: bool, out: &mut Vec<u8>) {
    position.write_fen(out);
    for count in results.cells().into_iter().take(if has_marks { 5 } else { 3 }) {
        out.push(b',');
        out.extend_from_slice(itoa::Buffer::new().format(count).as_bytes());
    }
    out.push(b'\n');
}

/// Visits every line of a book, whoever wrote it. A position may come more than once.
pub fn read(
    context: &Context,
    mut lines: Lines,
    castling: Castling,
    preamble: &mut Preamble,
    visit: &mut dyn FnMut(&Position, Results) -> Result<()>,
) -> Result<()> {
    let mut plain = Table::new([NAMES[0], NAMES[1], NAMES[2]], castling);
    let mut marked = Table::new(NAMES, castling);
    let mut has_marks = false;
    while let Some(line) = lines.next_line()? {
        context.check()?;
        if line.is_comment() {
            has_marks |= line.text.trim_start_matches('"').starts_with(&format!("{TITLE}2"));
            preamble.take(&line)?;
            continue;
        }
        // A header has the last word on the columns.
        if !line.text.contains('/') && line.text.to_lowercase().contains(NAMES[2][1]) {
            has_marks = line.text.to_lowercase().contains(NAMES[3][0]);
        }
        let row = if has_marks {
            read_row(context, &mut marked, &line)
        } else {
            read_row(context, &mut plain, &line)
        };
        if let Some((position, results)) = row? {
            visit(&position, results)?;
        }
    }
    plain.finish().and(marked.finish())
}

fn read_row<const N: usize>(
    context: &Context,
    table: &mut Table<N>,
    line: &Line,
) -> Result<Option<(Position, Results)>> {
    let Some(row) = table.row(line, &|warning| context.warn(warning))? else { return Ok(None) };
    let missing = || line.error(format!("expected {} after the FEN", table.expected()));
    let mut cells = [0; 5];
    for (cell, count) in cells.iter_mut().zip(row.counts.ok_or_else(missing)?) {
        *cell = u64::try_from(count).map_err(|_| line.error("a count in a book is below 2^64"))?;
    }
    Ok(Some((row.position, Results::from_cells(cells))))
}

/// The results of each of some positions.
pub fn lookup(
    context: &Context,
    path: &Path,
    castling: Castling,
    positions: &[Position],
) -> Result<Vec<Results>> {
    let bisected = SortedBook::open(path)
        .and_then(|book| positions.iter().map(|position| book.find(position)).collect());
    if let Some(found) = bisected {
        return Ok(found);
    }
    let mut found = vec![Results::default(); positions.len()];
    read(
        context,
        Lines::open(path, context.budget.memory())?,
        castling,
        &mut Preamble::default(),
        &mut |position, results| match positions.iter().position(|wanted| wanted == position) {
            Some(at) => found[at].add(&results),
            None => Ok(()),
        },
    )?;
    Ok(found)
}

/// A large book that is as long as we left it. Every method gives `None` at the first sign of an
/// edit, and the whole book is then read.
struct SortedBook {
    file: File,
    /// From the end of the line before the first position, to the seal.
    rows: std::ops::Range<u64>,
}

impl SortedBook {
    fn open(path: &Path) -> Option<SortedBook> {
        let len = path.metadata().ok().filter(|metadata| metadata.is_file())?.len();
        let file = File::open(path).ok().filter(|_| len >= BISECTED_FROM)?;
        let mut tail = [0; 64];
        read_at(&file, len - 64, &mut tail).ok()?;
        let end: u64 =
            std::str::from_utf8(&tail).ok()?.rsplit_once(SEAL)?.1.trim_end().parse().ok()?;
        let header_end = |size: usize| {
            let mut head = vec![0; size];
            read_at(&file, 0, &mut head).ok()?;
            let &[version @ b'1'..=b'2', b',' | b'\n', ..] = head.strip_prefix(TITLE.as_bytes())?
            else {
                return None;
            };
            let columns = COLUMNS[usize::from(version - b'1')];
            Some(memchr::memmem::find(&head, format!("\n{columns}").as_bytes())? + columns.len())
        };
        let start =
            header_end(4096).or_else(|| header_end(len.min(2 * MAX_COMMENTS as u64) as usize))?;
        let is_as_left = end.checked_add(seal(end).len() as u64) == Some(len);
        is_as_left.then_some(SortedBook { file, rows: start as u64..end })
    }

    /// The line that starts after `offset`: where it ends, its place in the order, and its counts.
    fn line_after(&self, offset: u64) -> Option<(u64, (u64, Record), Results)> {
        let mut window =
            vec![0; WINDOW.min(usize::try_from(self.rows.end - offset).unwrap_or(WINDOW))];
        read_at(&self.file, offset, &mut window).ok()?;
        let mut ends = memchr::memchr_iter(b'\n', &window);
        let start = ends.next()? + 1;
        let end = ends.next()?;
        let mut cells = std::str::from_utf8(&window[start..end]).ok()?.split(',');
        let record = Record::from(&cells.next()?.parse().ok()?);
        let results = match cells.map(|cell| cell.parse().ok()).collect::<Option<Vec<u64>>>()?[..] {
            [white, black, draws] => Results::from_cells([white, black, draws, 0, 0]),
            ref all => Results::from_cells(all.try_into().ok()?),
        };
        Some((offset + end as u64, (record.hash(), record), results))
    }

    fn find(&self, position: &Position) -> Option<Results> {
        let record = Record::from(position);
        let wanted = (record.hash(), record);
        let mut low = self.rows.start;
        let mut high = self.rows.end;
        let mut below = None;
        let mut above = None;
        while low + 1 < self.rows.end {
            let bisecting = high.saturating_sub(low) > 4 * WINDOW as u64;
            let from = if bisecting { low.midpoint(high) } else { low };
            let (end, place, results) = self.line_after(from)?;
            if Some(place) <= below || above.is_some_and(|above| place > above) {
                return None;
            }
            match place.cmp(&wanted) {
                std::cmp::Ordering::Equal => return Some(results),
                std::cmp::Ordering::Less => (low, below) = (end, Some(place)),
                std::cmp::Ordering::Greater if bisecting => (high, above) = (from, Some(place)),
                std::cmp::Ordering::Greater => break,
            }
        }
        Some(Results::default())
    }
}
