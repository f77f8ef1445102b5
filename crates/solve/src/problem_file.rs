//! Tells the format of a collection, or of each member of an archive, and reads its problems.

use std::path::Path;
use std::sync::mpsc;

use base::error::{Error, Result};
use formats::input::{self, Rereadable};
use formats::pgn::{GameFilter, Splitter, whole_games};
use formats::popeye::{self, PopeyeReader};
use formats::table::{Table, starts_json};
use formats::unpack::{Member, Reader, decode, peek};
use formats::{Line, Lines};

use super::problem_rows::{read_lines, take_item};
use super::problems::{Problem, Reading};

/// A problem, or what is wrong with its line. The outer error ends the file.
pub type Problems = Box<dyn Iterator<Item = Result<Result<Problem>>> + Send>;
/// Receives each problem, or what is wrong with its line.
pub type Visit<'a> = &'a mut dyn FnMut(Result<Problem>) -> Result<()>;

/// The problems that are read ahead of the solver.
const READ_AHEAD: usize = 64;

pub struct ProblemFile {
    pub file: Rereadable,
    pub reading: Reading,
    pub memory: u64,
}

impl ProblemFile {
    /// The readers of tables hand their rows out, so they get a thread that sends them on.
    pub fn open(&self) -> Result<Problems> {
        let mut members = input::open_members(&self.file.name, &self.file.path, self.memory)?;
        let whole = self.file.name.clone();
        let reading = self.reading;
        let (sender, problems) = mpsc::sync_channel(READ_AHEAD);
        std::thread::spawn(move || {
            let read = members.try_for_each(|member| {
                let Member { name, reader, .. } = member?;
                let in_archive = name.strip_prefix(&whole).unwrap_or(&name).display();
                read_member(reading, &name, decode(reader), &mut |mut problem| {
                    if let Ok(Problem { title, .. }) = &mut problem {
                        *title = format!("{in_archive} {title}").trim().into();
                    }
                    sender.send(Ok(problem)).map_err(|_| Error::stopped())
                })
            });
            if let Err(error) = read {
                let _ = sender.send(Err(error));
            }
        });
        Ok(Box::new(problems.into_iter()))
    }
}

fn read_member(reading: Reading, name: &Path, mut text: Reader, visit: Visit) -> Result<()> {
    let head = peek(&mut text).map_err(|cause| Error::reading_input(name, cause))?;
    let is_json = starts_json(&head) || head.trim_ascii() == b"[]";
    let head = String::from_utf8_lossy(&head);
    let is_tag = |line: &str| line.trim_start().starts_with('[');
    if is_json {
        let table = Table { name, castling: reading.castling, usual_counts: 0 };
        table.read(text, &mut |item| take_item(reading, item, visit))
    } else if popeye::starts_file(&head) && !is_tag(&head) && !has_fen(&head) {
        read_popeye(reading, name, text, visit)
    } else if head.lines().any(is_tag) {
        whole_games(name, Splitter::new(text), GameFilter::all(reading.castling)).try_for_each(
            |found| {
                let (number, game) = found?;
                let line = Line { path: name, number, text: "" };
                let problem = game.and_then(|(game, _)| reading.game(&line, &game));
                visit(problem.map_err(|cause| line.error(cause)))
            },
        )
    } else {
        read_lines(reading, Lines::new(name, text), visit)
    }
}

/// Whether a line starts with a FEN, or names its column. A caption or a header may well start
/// with one of Popeye's keywords, such as `Title`.
fn has_fen(head: &str) -> bool {
    head.lines().any(|line| {
        let mut words = line.split_whitespace();
        words.next().is_some_and(formats::table::is_fen) && matches!(words.next(), Some("w" | "b"))
            || line.split([',', ';', '\t']).any(|cell| cell.trim().eq_ignore_ascii_case("fen"))
    })
}

fn read_popeye(reading: Reading, name: &Path, text: Reader, visit: Visit) -> Result<()> {
    for found in PopeyeReader::new(name, Lines::new(name, text)) {
        let found = match found? {
            Ok(found) => found,
            Err(bad_problem) => {
                visit(Err(bad_problem))?;
                continue;
            }
        };
        let line = Line { path: name, number: found.line, text: "" };
        let options = &found.options;
        let ways =
            [(false, !options.is_half_duplex), (true, options.is_duplex || options.is_half_duplex)];
        for (is_reversed, _) in ways.into_iter().filter(|&(_, is_wanted)| is_wanted) {
            visit(reading.popeye(&found, is_reversed).map_err(|cause| line.error(cause)))?;
        }
    }
    Ok(())
}
