//! Looks positions up in a text book: by bisection, if it is large and still in our order.

use std::cmp::Ordering;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use base::error::Result;
use base::fs::disk::read_at;
use base::runtime::{Context, lock};
use chess::{Castling, Position, Record};
use xxhash_rust::xxh3::Xxh3;

use super::text::{self, COLUMNS, MAX_COMMENTS, Preamble, SEAL, TITLE};
use super::{Known, Results};

/// A smaller book is simply read whole.
const BISECTED_FROM: u64 = 1 << 20;
/// Room for two lines, unless very many moves lead to them.
const WINDOWS: [u64; 2] = [512, 1 << 15];
const TAIL_BYTES: usize = 96;
/// A file that is younger could change again within the same tick of the file system's clock.
const SETTLED: Duration = Duration::from_secs(2);

/// The last book that was found in order, with its length and its time. A player probes the same
/// one at every move.
static VERIFIED: Mutex<Option<(PathBuf, u64, SystemTime)>> = Mutex::new(None);

/// What a book says of each of some positions.
pub fn lookup(
    context: &Context,
    path: &Path,
    castling: Castling,
    positions: &[Position],
) -> Result<Vec<Known>> {
    let bisected = SortedBook::open(path)
        .and_then(|book| positions.iter().map(|position| book.find(position)).collect());
    if let Some(found) = bisected {
        return Ok(found);
    }
    let mut found = vec![Known::default(); positions.len()];
    text::read(context, path, castling, &mut Preamble::default(), &mut |position, known| {
        let Some(at) = positions.iter().position(|wanted| wanted == position) else {
            return Ok(());
        };
        let arrivals = &mut found[at].arrivals;
        arrivals.extend(known.arrivals);
        arrivals.sort_unstable();
        arrivals.dedup();
        found[at].weights.extend(known.weights);
        found[at].results.add(&known.results)
    })?;
    Ok(found)
}

/// Where a position stands in our order.
type Place = (u64, Record);

/// Every method gives `None` for what is not as we write it, and the whole book is then read.
struct SortedBook {
    file: File,
    /// From the end of the line before the first position, to the seal.
    rows: Range<u64>,
}

impl SortedBook {
    fn open(path: &Path) -> Option<SortedBook> {
        path.metadata().ok().filter(|it| it.is_file() && it.len() >= BISECTED_FROM)?;
        let file = File::open(path).ok()?;
        let metadata = file.metadata().ok()?;
        let len = metadata.len();
        let mut tail = [0; TAIL_BYTES];
        read_at(&file, len.checked_sub(TAIL_BYTES as u64)?, &mut tail).ok()?;
        let seal = &tail[memchr::memmem::rfind(&tail, SEAL.as_bytes())?..];
        if memchr::memchr(b'\n', seal)? + 1 < seal.len() {
            return None;
        }
        let header_end = |size: usize| {
            let mut head = vec![0; size];
            read_at(&file, 0, &mut head).ok()?;
            let &[version, b',' | b'\n', ..] = head.strip_prefix(TITLE.as_bytes())? else {
                return None;
            };
            let columns = COLUMNS.get(usize::from(version.checked_sub(b'1')?))?;
            let end = memchr::memmem::find(&head, format!("\n{columns}").as_bytes())?;
            let is_all_comments =
                head[..end].split(|&byte| byte == b'\n').all(|it| it.starts_with(b"#"));
            is_all_comments.then_some(end + columns.len())
        };
        let start =
            header_end(4096).or_else(|| header_end(len.min(2 * MAX_COMMENTS as u64) as usize))?;
        let book = SortedBook { file, rows: start as u64..len - seal.len() as u64 };

        let modified = metadata.modified().ok()?;
        let stamp = Some((path.to_owned(), len, modified));
        if *lock(&VERIFIED) != stamp {
            if book.true_seal()?.as_bytes() != seal {
                book.check_order()?;
            }
            *lock(&VERIFIED) = stamp.filter(|_| modified.elapsed().is_ok_and(|age| age > SETTLED));
        }
        Some(book)
    }

    fn true_seal(&self) -> Option<String> {
        let mut checksum = Xxh3::new();
        let mut buffer = vec![0; 1 << 17];
        for start in (0..self.rows.end).step_by(buffer.len()) {
            buffer.truncate(usize::try_from(self.rows.end - start).unwrap_or(usize::MAX));
            read_at(&self.file, start, &mut buffer).ok()?;
            checksum.update(&buffer);
        }
        Some(text::seal(self.rows.end, checksum.digest()))
    }

    /// For a book that was edited, or whose version has no checksum.
    fn check_order(&self) -> Option<()> {
        let mut at = self.rows.start;
        let mut last = None;
        while at + 1 < self.rows.end {
            let (end, place, _) = self.line_after(at)?;
            last = Some(Some(place).filter(|&place| Some(place) > last)?);
            at = end;
        }
        Some(())
    }

    /// The line that starts after `offset`: where it ends, its place, and what it says.
    fn line_after(&self, offset: u64) -> Option<(u64, Place, Known)> {
        WINDOWS.into_iter().find_map(|size| {
            let mut window = vec![0; size.min(self.rows.end - offset) as usize];
            read_at(&self.file, offset, &mut window).ok()?;
            let mut ends = memchr::memchr_iter(b'\n', &window);
            let start = ends.next()? + 1;
            let end = ends.next()?;
            let (place, known) = read_line(std::str::from_utf8(&window[start..end]).ok()?)?;
            Some((offset + end as u64, place, known))
        })
    }

    fn find(&self, position: &Position) -> Option<Known> {
        let wanted = place_of(position);
        let mut low = self.rows.start;
        let mut high = self.rows.end;
        while low + 1 < self.rows.end {
            let is_bisecting = high.saturating_sub(low) > 4 * WINDOWS[0];
            let from = if is_bisecting { low.midpoint(high) } else { low };
            let (end, place, known) = self.line_after(from)?;
            match place.cmp(&wanted) {
                Ordering::Equal => return Some(known),
                Ordering::Less => low = end,
                Ordering::Greater if is_bisecting => high = from,
                Ordering::Greater => break,
            }
        }
        Some(Known::default())
    }
}

fn place_of(position: &Position) -> Place {
    let record = Record::from(position);
    (record.hash(), record)
}

fn read_line(line: &str) -> Option<(Place, Known)> {
    let cells: Vec<&str> = line.split(',').collect();
    let (4 | 6 | 7) = cells.len() else { return None };
    let position = cells[0].parse().ok()?;
    let mut counts = [0; 5];
    for (count, cell) in counts.iter_mut().zip(&cells[1..]) {
        *count = cell.parse().ok()?;
    }
    let via = cells.get(6).unwrap_or(&"").split_whitespace();
    Some((place_of(&position), text::read_via(via, &position, Results::from_cells(counts)).ok()?))
}
