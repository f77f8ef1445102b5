//! Positions that are given by the moves which lead to them: games, lines, or a table of openings.

use std::borrow::Cow;
use std::path::Path;

use base::error::Result;
use base::message::Message;
use chess::fen::ParsedFen;
use chess::{Castling, Position};

use super::pgn::{Game, GameFilter, Parser, Splitter, whole_games};
use super::table::{Cell, MAX_TITLE_LINES, Row, is_fen, plain_name, split_cells, starts_json};
use super::unpack::Reader;
use super::{Line, Lines};

/// What a column of moves may be called, the likeliest first.
const MOVES_NAMES: &[&str] = &["pgn", "moves"];

#[derive(Clone, Copy)]
pub enum Layout {
    Games,
    /// One on each line of text.
    Lines,
    /// One in each row below a header, which may have a title above it.
    Table,
}

/// `None` for a file of FENs.
pub fn layout_of(head: &[u8]) -> Option<Layout> {
    let text = String::from_utf8_lossy(head);
    let lines = text.split(['\n', '\r']).map(|line| line.trim_matches(['\u{feff}', ' ', '\t']));
    let mut lines =
        lines.filter(|line| line.contains(char::is_alphanumeric) && !line.starts_with(['#', '`']));
    let is_tag = |line: &str| line.starts_with('[') && line.ends_with("\"]");
    if starts_json(head) {
        return None;
    }
    if lines.clone().any(is_tag) {
        return Some(Layout::Games);
    }
    if lines.clone().any(|line| line.split(|c: char| c.is_whitespace() || c == ',').any(is_fen)) {
        return None;
    }
    let first = lines.clone().next()?;
    // A game without tags may still run over several lines.
    let goes_on = |line: &str| {
        let number = line.split_once('.').and_then(|(number, _)| number.parse::<u32>().ok());
        number.is_some_and(|number| number > 1) || line.ends_with('.')
    };
    let opening = without_keywords(first).split([' ', ',']).next()?;
    if !first.starts_with("1.") && Position::START.parse_move(opening).is_err() {
        let mut top = lines.take(1 + MAX_TITLE_LINES as usize);
        return top.any(|line| header_of(line).is_some()).then_some(Layout::Table);
    }
    Some(if lines.any(goes_on) { Layout::Games } else { Layout::Lines })
}

/// The separator and the names of a header that has a column of moves.
fn header_of(text: &str) -> Option<(Option<char>, Vec<String>)> {
    let (separator, cells) = split_cells(text, None);
    let names = Vec::from_iter(cells.into_iter().map(plain_name));
    names.iter().any(|name| MOVES_NAMES.contains(&&**name)).then_some((separator, names))
}

/// UCI's `position` command is a line of moves too.
fn without_keywords(text: &str) -> &str {
    ["position", "startpos", "moves"]
        .iter()
        .fold(text, |text, it| text.trim_start_matches(it).trim_start())
}

fn end_of_line(line: &Line, moves: &str) -> Result<ParsedFen<'static>> {
    let text = without_keywords(moves).replace(',', " ");
    let filter = GameFilter::all(Castling::Standard);
    let mut parser = Parser::new(text.as_bytes(), &filter).keeping_tags();
    let mut game = Game::default();
    parser.next_game(&mut game).transpose().map_err(|skip| line.error(skip.detail))?;
    if parser.next_game(&mut Game::default()).is_some() {
        return Err(line.error("more moves follow the result; give each game a line of its own"));
    }
    Ok(end_of_game(line, game))
}

fn end_of_game(line: &Line, game: Game) -> ParsedFen<'static> {
    let position = game.plies.last().map_or(Position::START, |&(position, _)| position);
    let warnings = game.warnings.into_iter().map(|warning| line.locate(warning)).collect();
    ParsedFen { position, passed: 0, rest: "", warnings }
}

/// Visits the end of each game or line, with the other cells of its row.
pub fn read(
    name: &Path,
    text: Reader,
    layout: Layout,
    castling: Castling,
    visit: &mut dyn FnMut(Row) -> Result<()>,
) -> Result<()> {
    if let Layout::Games = layout {
        return whole_games(name, Splitter::new(text), GameFilter::all(castling)).try_for_each(
            |found| {
                let (number, game) = found?;
                let line = Line { path: name, number, text: "" };
                let (game, _) = game.map_err(|cause: Message| line.error(cause))?;
                visit(Row { line, fen: end_of_game(&line, game), cells: Vec::new(), leading: 0 })
            },
        );
    }
    let mut lines = Lines::new(name, text);
    let mut header = None;
    while let Some(line) = lines.next_line()? {
        if line.is_comment() {
            continue;
        }
        if let Some(found) = header_of(line.text) {
            header = Some(found);
            continue;
        }
        if matches!(layout, Layout::Table) && header.is_none() {
            continue;
        }
        let mut cells = Vec::new();
        let mut moves = line.text.trim_matches('"');
        if let Some((separator @ Some(_), names)) = &header {
            let (_, texts) = split_cells(line.text, *separator);
            if texts.iter().skip(names.len()).any(|text| !text.is_empty()) {
                return Err(line
                    .error("the row has more cells than the header; quote any with a separator"));
            }
            let named = names.iter().zip(texts);
            cells.extend(
                named.map(|(name, text)| Cell { name: Some(Cow::Borrowed(&**name)), text }),
            );
            let place = moves_among(&cells).filter(|&place| !cells[place].text.is_empty());
            let lacking =
                || line.error("the row has no moves; for the start position, write startpos");
            let place = place.ok_or_else(lacking)?;
            moves = cells.remove(place).text;
        }
        visit(Row { line, fen: end_of_line(&line, moves)?, cells, leading: 0 })?;
    }
    Ok(())
}

fn moves_among(cells: &[Cell]) -> Option<usize> {
    MOVES_NAMES.iter().find_map(|name| cells.iter().position(|cell| cell.is_called(&[name])))
}

/// The position of a row that has a FEN, after any moves that go on from it.
pub fn end_of_row(row: &Row) -> Result<Position> {
    let given = row.fen.position;
    let moves = moves_among(&row.cells).map(|place| row.cells[place].text);
    match moves.filter(|moves| moves.contains(char::is_alphabetic)) {
        // A table of openings may have both the line and its end.
        Some(moves) if !end_of_line(&row.line, moves).is_ok_and(|end| end.position == given) => {
            given.after(moves).map_err(|cause| row.line.error(cause))
        }
        _ => Ok(given),
    }
}
