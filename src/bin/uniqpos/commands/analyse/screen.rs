//! `uniqpos analyse` on a terminal: the board, the moves and two panes.

use std::io;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use ratatui::Frame;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Paragraph, Wrap};
use uniqpos::analysis::Searcher;
use uniqpos::{Error, ErrorKind, Result, Square};

use super::steered::{PaneText, Steered, View, is_quit, obey};

const FRAME: Duration = Duration::from_millis(40);
const MAX_TYPED: usize = 1000;
/// With their borders and labels.
const BOARD_WIDTH: u16 = 29;
const BOARD_HEIGHT: u16 = 11;
const LIGHT_SQUARE: Color = Color::Indexed(180);
const DARK_SQUARE: Color = Color::Indexed(137);
const LAST_MOVE: Color = Color::Indexed(143);

/// Gives the terminal back, however the analysis ends. Ratatui does so for a panic.
struct Restore;

impl Drop for Restore {
    fn drop(&mut self) {
        // The terminal may be gone, and then nobody is left to tell.
        let _ = ratatui::try_restore();
    }
}

fn failed(cause: io::Error) -> Error {
    Error::new(
        ErrorKind::Io,
        format!("cannot use the terminal: {cause}; pass --time, or pipe commands in"),
    )
}

/// Reads on a thread of its own, since crossterm never returns from a terminal that has hung up.
fn events() -> Receiver<io::Result<Event>> {
    let (sender, receiver) = mpsc::sync_channel(MAX_TYPED);
    std::thread::spawn(move || while sender.send(event::read()).is_ok() {});
    receiver
}

pub fn run(analysis: &mut impl Steered, deadline: Option<Instant>) -> Result<()> {
    let _restore = Restore;
    let mut terminal = ratatui::try_init().map_err(failed)?;
    let events = events();
    let mut prompt = Prompt::default();
    while deadline.is_none_or(|deadline| Instant::now() < deadline) {
        let view = analysis.view()?;
        let moves = view.line.numbered_san(0, &view.line.moves())?;
        terminal.draw(|frame| view.draw(frame, &moves, &prompt)).map_err(failed)?;
        analysis.work(FRAME)?;
        for event in events.try_iter() {
            let Event::Key(key) = event.map_err(failed)? else { continue };
            match prompt.press(key).as_deref() {
                Some(command) if is_quit(command) => return Ok(()),
                Some(command) => prompt.message = obey(analysis, command),
                None => {}
            }
        }
    }
    Ok(())
}

#[derive(Default)]
struct Prompt {
    typed: String,
    message: String,
}

impl Prompt {
    /// The command that a key gives, if any.
    fn press(&mut self, key: KeyEvent) -> Option<String> {
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        let command = match key.code {
            _ if key.kind == KeyEventKind::Release => return None,
            KeyCode::Char('c' | 'd') if has_control => "quit",
            KeyCode::Char('s') if has_control => "save",
            // No move starts with a q.
            KeyCode::Char('q') | KeyCode::Esc if self.typed.is_empty() => "quit",
            KeyCode::Left => "back",
            KeyCode::Right => "next",
            KeyCode::Up | KeyCode::Home => "root",
            KeyCode::Down | KeyCode::End => "end",
            KeyCode::Tab => "anchor",
            KeyCode::Enter => return Some(std::mem::take(&mut self.typed).trim().into()),
            other => {
                match other {
                    KeyCode::Char(c) if self.typed.len() < MAX_TYPED && !has_control => {
                        self.typed.push(c)
                    }
                    KeyCode::Backspace => drop(self.typed.pop()),
                    KeyCode::Esc => self.typed.clear(),
                    _ => {}
                }
                return None;
            }
        };
        Some(command.into())
    }
}

impl View {
    fn draw(&self, frame: &mut Frame, words: &[String], prompt: &Prompt) {
        let rows = [
            Constraint::Length(BOARD_HEIGHT),
            Constraint::Fill(1),
            Constraint::Length(1),
            Constraint::Length(1),
        ];
        let [top, middle, typing, help] = Layout::vertical(rows).areas(frame.area());
        let [board, moves] =
            Layout::horizontal([Constraint::Length(BOARD_WIDTH), Constraint::Fill(1)]).areas(top);
        frame.render_widget(self.board(), board);
        frame.render_widget(self.move_list(words, moves), moves);
        let halves: [Rect; 2] = Layout::horizontal([Constraint::Fill(1); 2]).areas(middle);
        for ((searcher, text), area) in
            [Searcher::Anchor, Searcher::Scout].into_iter().zip(&self.panes).zip(halves)
        {
            frame.render_widget(self.pane(searcher, text), area);
        }
        frame.render_widget(
            Line::from(vec![
                "> ".into(),
                prompt.typed.as_str().into(),
                "  ".into(),
                prompt.message.as_str().red(),
            ]),
            typing,
        );
        frame.set_cursor_position((typing.x + 2 + prompt.typed.chars().count() as u16, typing.y));
        frame.render_widget(self.keys.dim(), help);
    }

    fn board(&self) -> Paragraph<'_> {
        let cursor = self.cursor;
        let position = self.line.position(cursor);
        let last_move = cursor.checked_sub(1).map(|ply| self.line.moves()[ply]);
        let mut lines = Vec::new();
        for rank in (0..8).rev() {
            let mut spans = vec![format!("{} ", rank + 1).dim()];
            for square in (0..8).filter_map(|file| Square::from_coordinates(file, rank)) {
                let shade = match (square.file() + rank) % 2 {
                    _ if last_move.is_some_and(|mv| [mv.from(), mv.to()].contains(&square)) => {
                        LAST_MOVE
                    }
                    0 => DARK_SQUARE,
                    _ => LIGHT_SQUARE,
                };
                // Letters, as chess glyphs are small or missing in many fonts.
                let (letter, ink) = match position.piece_at(square) {
                    Some((uniqpos::Color::White, role)) => {
                        (b"PNBRQK"[role as usize], Color::Indexed(231))
                    }
                    Some((_, role)) => (b"pnbrqk"[role as usize], Color::Indexed(16)),
                    None => (b'.', shade),
                };
                spans.push(format!(" {} ", char::from(letter)).fg(ink).bg(shade).bold());
            }
            lines.push(Line::from(spans));
        }
        lines.push("   a  b  c  d  e  f  g  h".dim().into());
        Paragraph::new(lines)
            .block(Block::bordered().title(format!(" {} to move ", position.turn())))
    }

    /// The move before the anchor is marked, and the list scrolls to the one before the cursor.
    fn move_list<'a>(&self, words: &'a [String], area: Rect) -> Paragraph<'a> {
        let width = usize::from(area.width.saturating_sub(2));
        let branch = self.branch.unwrap_or(usize::MAX);
        let mut lines = vec![Line::default()];
        let mut cursor_row = 0;
        for (index, word) in words.iter().enumerate() {
            let mut style =
                if index >= branch { Style::new().italic().yellow() } else { Style::new() };
            if index + 1 == self.anchor {
                style = style.cyan().bold().underlined();
            }
            if lines[lines.len() - 1].width() + word.len() > width {
                lines.push(Line::default());
            }
            if index + 1 == self.cursor {
                style = style.reversed();
                cursor_row = lines.len();
            }
            let row = lines.len() - 1;
            lines[row].spans.extend([Span::styled(word, style), " ".into()]);
        }
        let rows = usize::from(area.height.saturating_sub(2));
        let hidden = cursor_row.saturating_sub(rows / 2 + 1).min(lines.len().saturating_sub(rows));
        let players = self.line.tag("White").zip(self.line.tag("Black"));
        let title = players.map_or(" Moves ".into(), |(white, black)| {
            format!(" {white} - {black} ").replace(char::is_control, " ")
        });
        Paragraph::new(lines.split_off(hidden)).block(Block::bordered().title(title))
    }

    fn pane<'a>(&self, searcher: Searcher, text: &'a PaneText) -> Paragraph<'a> {
        let is_searching = self.searching == Some(searcher);
        let title = format!(" {} {}", text.title, if is_searching { "• " } else { "" });
        let title = if searcher == Searcher::Anchor { title.cyan() } else { title.into() };
        let mut lines = vec![Line::from(text.figures.as_str().bold())];
        lines.extend(text.lines.iter().map(|line| Line::from(line.as_str())));
        let pane = Paragraph::new(lines).block(Block::bordered().title(title));
        // Several lines get a row each, so that the first does not crowd out the others.
        if text.lines.len() > 1 { pane } else { pane.wrap(Wrap { trim: true }) }
    }
}
