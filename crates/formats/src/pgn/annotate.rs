//! Adds notes to a game's own text, so that all that it had stays as it was written.

use chess::Castling;

use super::tokens::{Token, Tokens};
use super::words::split_number;
use super::write::LINE_WIDTH;
use super::{Game, GameFilter, Parser};

const EVALUATION: &[u8] = b"[%eval ";

/// What is added at one place of a game: before its first move, or after a move.
#[derive(Clone, Default)]
pub struct Note {
    /// A mark such as `$4`, unless the move has one of its own.
    pub glyph: Option<&'static str>,
    /// The value of an `[%eval]` comment, which takes the place of any older one.
    pub evaluation: Option<String>,
    /// Further movetext, in words between which a line may be broken.
    pub words: Vec<String>,
}

impl Note {
    /// Adds a line in place of the move, unless an earlier run has left one that starts alike.
    pub fn add_variation(&mut self, line: Vec<String>, game: &GameSource) {
        let words: Vec<&[u8]> =
            game.text.split(u8::is_ascii_whitespace).filter(|it| !it.is_empty()).collect();
        let start = line.first().map(|first| [&b"("[..], first.as_bytes()]);
        if start.is_some_and(|start| !words.windows(2).any(|pair| pair == start)) {
            self.words.extend([vec!["(".into()], line, vec![")".into()]].concat());
        }
    }
}

/// A game as its file has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GameSource {
    pub text: Vec<u8>,
    /// The bytes of the file before it.
    pub offset: u64,
    /// Where its tags end, where each move of its main line starts, and where those end.
    marks: Vec<usize>,
}

struct Writer(Vec<u8>);

impl Writer {
    fn word(&mut self, word: &str) {
        let column = self.0.iter().rev().take_while(|&&byte| byte != b'\n').count();
        if column > 0 && column + word.len() >= LINE_WIDTH {
            self.0.truncate(self.0.len() - usize::from(self.0.ends_with(b" ")));
            self.0.push(b'\n');
        } else if self.0.last().is_some_and(|byte| !byte.is_ascii_whitespace()) {
            self.0.push(b' ');
        }
        self.0.extend_from_slice(word.as_bytes());
        self.0.push(b' ');
    }
}

impl GameSource {
    /// The first game of a text, unless it is bad.
    pub fn of(text: &[u8]) -> Option<GameSource> {
        let filter = GameFilter { castling: Castling::Chess960, ..GameFilter::default() };
        let mut game = Game::default();
        Parser::new(text, &filter).keeping_tags().next_game(&mut game)?.ok()?;
        Some(GameSource { text: text.into(), ..GameSource::cut(text, 0, &game.offsets) })
    }

    /// The game at `offsets`, as the parser gives them, of a text that starts at `offset`.
    pub(super) fn cut(text: &[u8], offset: u64, offsets: &[usize]) -> GameSource {
        let [start, marks @ .., end] = offsets else { unreachable!("a game has two ends") };
        GameSource {
            text: text[*start..*end].to_vec(),
            offset: offset + *start as u64,
            marks: marks.iter().map(|mark| mark - start).collect(),
        }
    }

    /// The game with `tags` after its own, and a note for its start and for each of its moves.
    pub fn annotated(&self, tags: &str, notes: &[Note]) -> Vec<u8> {
        let mut out = Writer(self.text[..self.marks[0]].to_vec());
        if !tags.is_empty() {
            out.0.extend_from_slice(if self.marks[0] == 0 && self.offset == 0 {
                b""
            } else {
                b"\n"
            });
            out.0.extend_from_slice(tags.as_bytes());
            out.0.extend_from_slice(if self.marks[0] == 0 { b"\n\n" } else { b"" });
        }
        for (ply, (ends, note)) in self.marks.windows(2).zip(notes).enumerate() {
            write_stretch(&self.text[ends[0]..ends[1]], ply > 0, note, &mut out);
        }
        out.0.extend_from_slice(&self.text[self.marks[self.marks.len() - 1]..]);
        out.0
    }
}

/// Writes the text from one move of the main line to the next. It has the move, its marks and
/// comments, its variations, and the next move's number, and a note's parts go between those.
fn write_stretch(text: &[u8], has_move: bool, note: &Note, out: &mut Writer) {
    let mut tokens = Tokens::new(text);
    if has_move {
        tokens.next();
    }
    let move_end = tokens.offset();
    let mut has_glyph = text[..move_end].ends_with(b"?") || text[..move_end].ends_with(b"!");
    let mut variations = None;
    let mut number = None;
    while let Some((offset, token)) = tokens.next() {
        let is_number = match token {
            Token::Open => {
                variations.get_or_insert(offset);
                false
            }
            Token::Word([b'$', b'1'..=b'6'] | [b'?' | b'!', ..]) => {
                has_glyph |= variations.is_none();
                false
            }
            Token::Word(word) => split_number(word).1.is_empty(),
            token => matches!(token, Token::Number(_)),
        };
        number = is_number.then_some(number.unwrap_or(offset));
    }
    let number = number.unwrap_or(text.len());
    let variations = variations.unwrap_or(number);

    out.0.extend_from_slice(&text[..move_end]);
    if let Some(glyph) = note.glyph.filter(|_| !has_glyph) {
        out.0.extend_from_slice(format!(" {glyph}").as_bytes());
    }
    let comments = &text[move_end..variations];
    match (&note.evaluation, find_evaluation(comments)) {
        (Some(value), Some(old)) => {
            out.0.extend([&comments[..old.start], value.as_bytes(), &comments[old.end..]].concat());
        }
        (value, _) => {
            out.0.extend_from_slice(comments);
            value.iter().for_each(|value| out.word(&format!("{{[%eval {value}]}}")));
        }
    }
    out.0.extend_from_slice(&text[variations..number]);
    note.words.iter().for_each(|word| out.word(word));
    out.0.extend_from_slice(&text[number..]);
}

/// The value of an `[%eval]` among some comments.
fn find_evaluation(comments: &[u8]) -> Option<std::ops::Range<usize>> {
    let start = memchr::memmem::find(comments, EVALUATION)? + EVALUATION.len();
    let len = comments[start..].iter().position(|byte| matches!(byte, b']' | b'}'))?;
    Some(start..start + len)
}
