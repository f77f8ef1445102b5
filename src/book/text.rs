//! The text book: a FEN and three counts a line. We write it in order of key and end it with a
//! seal, so that a probe can bisect it; we read it in any order.

use std::fs::File;
use std::path::Path;

use super::Results;
use crate::chess::{Castling, Position, Record};
use crate::error::{Error, ErrorKind, Result};
use crate::formats::table::Table;
use crate::formats::{Line, Lines};
use crate::runtime::Context;
use crate::store::disk::read_at;

const VERSION: u32 = 1;
const TITLE: &str = "# uniqpos book, version ";
const MAX_PLY: &str = ", max-ply ";
const COLUMNS: &str = "fen,white,black,draws\n";
const SEAL: &str = "# In key order up to byte ";
/// A smaller book is simply read whole, which no edit can fool.
const BISECTED_FROM: u64 = 1 << 20;
/// Two of our longest lines.
const WINDOW: usize = 384;
const MAX_COMMENTS: usize = 1 << 20;

/// What a book holds besides positions.
#[derive(Clone, Debug, Default)]
pub struct Preamble {
    pub max_ply: Option<u32>,
    /// People's own comment lines, which are kept at the top.
    pub comments: String,
}

impl Preamble {
    pub fn render(&self) -> String {
        let max_ply = self.max_ply.map(|plies| format!("{MAX_PLY}{plies}")).unwrap_or_default();
        format!("{TITLE}{VERSION}{max_ply}\n{}{COLUMNS}", self.comments)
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

pub fn write_line(position: &Position, results: &Results, out: &mut Vec<u8>) {
    position.write_fen(out);
    for count in [results.white, results.black, results.draws] {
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
    let names: [&[&str]; 3] =
        [&["white", "whitewins", "w"], &["black", "blackwins", "b"], &["draws", "draw", "d"]];
    let mut table = Table::new(names, castling);
    while let Some(line) = lines.next_line()? {
        context.check()?;
        if line.is_comment() {
            preamble.take(&line)?;
        } else if let Some(row) = table.row(&line, &|warning| context.warn(warning))? {
            let counts = row.counts.ok_or_else(|| {
                line.error(format!("expected {} after the FEN", table.expected()))
            })?;
            let [Ok(white), Ok(black), Ok(draws)] = counts.map(u64::try_from) else {
                return Err(line.error("a count in a book is below 2^64"));
            };
            visit(&row.position, Results { white, black, draws })?;
        }
    }
    table.finish()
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
        Lines::open(path, context.memory)?,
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
        let header =
            [4096, len.min(2 * MAX_COMMENTS as u64) as usize].into_iter().find_map(|size| {
                let mut head = vec![0; size];
                read_at(&file, 0, &mut head)
                    .ok()
                    .filter(|()| head.starts_with(format!("{TITLE}{VERSION}").as_bytes()))?;
                let ours = matches!(head[TITLE.len() + 1], b',' | b'\n');
                memchr::memmem::find(&head, format!("\n{COLUMNS}").as_bytes()).filter(|_| ours)
            })?;
        (end.checked_add(seal(end).len() as u64) == Some(len))
            .then(|| SortedBook { file, rows: (header + COLUMNS.len()) as u64..end })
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
        let mut count = || cells.next()?.parse().ok();
        let results = Results { white: count()?, black: count()?, draws: count()? };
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
