//! Problems as the rows of a table, or as FENs with a caption above each and its solution below.

use std::path::PathBuf;

use base::error::{Error, Result};
use base::message::{Message, excerpt};
use chess::{Position, Square};
use formats::table::{Cell, Item, LineTable, Row, is_fen, no_fen};
use formats::{Line, Lines};

use super::problem_file::Visit;
use super::problems::{Claim, Problem, Reading};
use super::{Aim, Stipulation};

const STIPULATION_NAMES: &[&str] = &["stip", "stipulation"];
const LENGTH_NAMES: &[&str] = &["dm", "mate", "matein", "bm", "moves", "length"];
const SOLUTION_NAMES: &[&str] = &["bm", "key", "keys", "bestmove", "solution", "moves", "pv"];
/// The cells that may say "Mate in Two".
const KIND_NAMES: &[&str] = &["type", "title", "name", "event", "description"];
const TITLE_NAMES: &[&str] = &["title", "name", "id", "puzzleid"];
const NUMERALS: [&str; 9] =
    ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine"];
/// A caption or a solution is kept up to here.
const MAX_TEXT_BYTES: usize = 4096;

/// The claim of a text such as "White mates in 2" or "Mate in Two".
fn announced(text: &str) -> Option<Claim> {
    let text = text.to_lowercase();
    let words: Vec<&str> =
        text.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let is_direct = !["help", "self", "reflex"].iter().any(|kind| text.contains(kind));
    let length =
        words.windows(3).find(|it| matches!(it, ["mate" | "mates", "in", _]) && is_direct)?[2];
    let numeral = NUMERALS.iter().position(|it| *it == length).map(|at| at as i64 + 1);
    numeral.or_else(|| length.parse().ok()).map(Claim::Mate)
}

/// The first move of a text such as `1. Kc7! Ka7`, if it starts with one.
fn first_move(text: &str) -> Option<&str> {
    let moves = text.trim_start_matches(|c: char| c.is_ascii_digit() || ".… (".contains(c));
    let word = moves.split([' ', '\t', ';', ',', ')']).next()?;
    let names_square = word.as_bytes().windows(2).any(|it| Square::parse(it).is_some());
    let is_move = names_square && word.len() <= 9 || word.starts_with("O-O");
    is_move.then_some(word)
}

impl Reading {
    /// A solution gives the length only if nothing else does, since it may be a short variation.
    fn claim_of_solution(self, start: &Position, solution: &str) -> Option<Claim> {
        let plies = start.parse_raw_line(solution).ok()?.len();
        let is_mate = start.after(solution).ok()?.is_checkmate();
        (is_mate && plies > 0 && self.stipulation.is_none()).then(|| Claim::of_mating_line(plies))
    }

    fn row(self, row: &Row) -> Result<Problem, Message> {
        let called = |names: &'static [&str]| {
            row.cells.iter().filter(move |cell| cell.is_called(names) && !cell.text.is_empty())
        };
        let length_of =
            |cell: &Cell| cell.text.trim_start_matches('#').parse().ok().map(Claim::Mate);
        let stated: Option<Stipulation> =
            called(STIPULATION_NAMES).next().map(|cell| cell.text.parse()).transpose()?;
        let claim = stated
            .map(Claim::Stipulated)
            .or_else(|| called(LENGTH_NAMES).find_map(length_of))
            .or_else(|| called(KIND_NAMES).find_map(|cell| announced(cell.text)));
        let mut solutions = called(SOLUTION_NAMES).chain(row.nameless().take(1));
        let cell = solutions.find(|cell| first_move(cell.text).is_some());
        let mut solution = cell.map_or("", |cell| cell.text);

        // A puzzle of Lichess starts with the opponent's move, and so has an even number of them.
        let mut position = row.fen.position;
        let is_direct =
            matches!(self.stipulation.or(stated), None | Some(Stipulation::Forced(Aim::Mate, _)));
        let is_puzzle = called(&["puzzleid"]).next().is_some()
            || is_direct
                && position.parse_raw_line(solution).is_ok_and(|line| line.len() % 2 == 0)
                && position.after(solution).is_ok_and(|end| end.is_checkmate());
        if let Some((first, rest)) = solution.split_once(' ').filter(|_| is_puzzle) {
            position = position.after(first)?;
            solution = rest;
        }
        let claim = claim.or_else(|| self.claim_of_solution(&position, solution));
        let mut problem = self.problem(claim, |_| Ok((position, row.fen.warnings.clone())))?;
        problem.line = row.line.number;
        problem.title =
            called(TITLE_NAMES).next().map(|cell| excerpt(cell.text)).unwrap_or_default();
        if cell.is_some_and(|cell| cell.is_called(&["bm", "keys"])) {
            problem.claimed_keys.extend(solution.split_whitespace().map(String::from));
        } else {
            problem.claimed_keys.extend(first_move(solution).map(String::from));
        }
        Ok(problem)
    }
}

/// Hands on the problem of a table's row.
pub fn take_item(reading: Reading, item: Result<Item>, visit: Visit) -> Result<()> {
    match item {
        Ok(Item::Row(row)) => visit(reading.row(&row).map_err(|cause| row.line.error(cause))),
        Ok(Item::Addition(line, _)) => visit(Err(no_fen(&line))),
        Ok(Item::Comment(_)) => Ok(()),
        Err(bad_line) => visit(Err(bad_line)),
    }
}

/// Lines that are no FEN, with the error that they are if no bare FEN follows.
struct Caption {
    text: String,
    error: Error,
}

/// A FEN that waits for any solution below it.
struct Diagram {
    path: PathBuf,
    number: u64,
    fen: String,
    caption: String,
    solution: String,
}

fn append(text: &mut String, line: &str) {
    if text.len() < MAX_TEXT_BYTES {
        text.extend([" ", line]);
    }
}

impl Diagram {
    fn problem(self, reading: Reading) -> Result<Problem> {
        let line = Line { path: &self.path, number: self.number, text: &self.fen };
        let by_solution = |setup: &str| {
            let (start, _) = Position::from_fen(setup, reading.castling).ok()?;
            reading.claim_of_solution(&start, &self.solution)
        };
        let problem =
            reading.epd(&line, |setup| announced(&self.caption).or_else(|| by_solution(setup)));
        let mut problem = problem.map_err(|cause| line.error(cause))?;
        problem.title = excerpt(self.caption.trim());
        problem.claimed_keys.extend(first_move(&self.solution).map(String::from));
        Ok(problem)
    }
}

/// Reads EPD, a table with a line for each row, or FENs with captions.
pub fn read_lines(reading: Reading, mut lines: Lines, visit: Visit) -> Result<()> {
    let mut table = LineTable::new(reading.castling, 0);
    let mut caption: Option<Caption> = None;
    let mut diagram: Option<Diagram> = None;
    while let Some(line) = lines.next_line()? {
        let text = line.text;
        if line.is_comment() {
            continue;
        }
        if let Some(diagram) =
            diagram.as_mut().filter(|_| !is_fen(text) && first_move(text).is_some())
        {
            append(&mut diagram.solution, text);
            continue;
        }
        diagram.take().map_or(Ok(()), |diagram| visit(diagram.problem(reading)))?;
        let first_word = text.split([' ', '\t', ',', ';', '|']).next().unwrap_or_default();
        let starts_with_fen =
            first_word.matches('/').count() > 2 && !first_word.contains(['=', '"', ':']);
        if table.claims(text) || is_fen(text) && !starts_with_fen {
            caption = None;
            table.take(line, &mut |item| take_item(reading, item, visit))?;
        } else if starts_with_fen {
            // EPD says all in its own line, so a stray line among it is a fault.
            let is_epd = text
                .split_whitespace()
                .nth(4)
                .is_some_and(|it| it.starts_with(char::is_alphabetic))
                || text.contains(';');
            caption.take_if(|_| is_epd).map_or(Ok(()), |stray| visit(Err(stray.error)))?;
            diagram = Some(Diagram {
                path: line.path.into(),
                number: line.number,
                fen: text.into(),
                caption: caption.take().map(|it| it.text).unwrap_or_default(),
                solution: String::new(),
            });
        } else {
            let blank = || Caption { text: String::new(), error: no_fen(&line) };
            append(&mut caption.get_or_insert_with(blank).text, text);
        }
    }
    diagram.map_or(Ok(()), |diagram| visit(diagram.problem(reading)))?;
    caption.map_or(Ok(()), |stray| visit(Err(stray.error)))?;
    table.refuse_title(&mut |item| take_item(reading, item, visit))
}
