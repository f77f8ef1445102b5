//! Cuts a stream into games. It knows tags and comments, and nothing of chess.

use std::io::{self, Read};
use std::ops::Range;

use super::tokens::{Token, Tokens};
use super::words::{Ending, ending, names_square};
use super::{BOM, MAX_TAG_BYTES, Skip, SkipReason, tag};

/// The most text that one game may have.
pub const MAX_GAME_BYTES: usize = 1 << 20;
const BATCH: usize = 1 << 17;

/// Some games' text, for one worker.
#[derive(Default)]
pub struct GameBatch {
    pub text: Vec<u8>,
    pub games: Vec<GameText>,
}

pub struct GameText {
    /// The line of the file on which it starts.
    pub line: u64,
    /// The bytes of the stream before it.
    pub offset: u64,
    /// Its place in the batch's text.
    pub range: Range<usize>,
    /// What is already known to be wrong with it.
    pub fault: Option<Skip>,
}

pub struct Splitter<R> {
    reader: R,
    buffer: Vec<u8>,
    at: usize,
    line: u64,
    offset: u64,
    ended: bool,
    is_cut_short: bool,
    /// Set after an overlong game, until the next one's first tag.
    lost: bool,
}

impl<R: Read> Splitter<R> {
    pub fn new(reader: R) -> Splitter<R> {
        Splitter {
            reader,
            buffer: Vec::new(),
            at: 0,
            line: 1,
            offset: 0,
            ended: false,
            is_cut_short: false,
            lost: false,
        }
    }

    /// Whether the stream is a packed file that ends too early. Its last, partial game is left out.
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }

    /// Keeps a longest game's worth ahead, so that no decision depends on where a read ended.
    fn refill(&mut self) -> io::Result<()> {
        if self.ended || self.buffer.len() - self.at > MAX_GAME_BYTES {
            return Ok(());
        }
        self.buffer.drain(..std::mem::take(&mut self.at));
        let old = self.buffer.len();
        let wanted = MAX_GAME_BYTES * 2 - self.buffer.len();
        self.buffer.reserve_exact(wanted + 64);
        match self.reader.by_ref().take(wanted as u64).read_to_end(&mut self.buffer) {
            Ok(len) => self.ended = len < wanted,
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                self.ended = true;
                self.is_cut_short = true;
            }
            Err(cause) => return Err(cause),
        }
        if memchr::memchr(b'\r', &self.buffer[old..]).is_some() {
            for at in old.saturating_sub(1)..self.buffer.len() - 1 {
                if self.buffer[at] == b'\r' && !matches!(self.buffer[at + 1], b'\n' | b'\r') {
                    self.buffer[at] = b'\n';
                }
            }
        }
        Ok(())
    }

    /// False when the stream is used up.
    pub fn next_batch(&mut self, batch: &mut GameBatch) -> io::Result<bool> {
        batch.text.clear();
        batch.games.clear();
        while batch.text.len() < BATCH && batch.games.len() < BATCH / 64 {
            self.refill()?;
            let window = &self.buffer[self.at..];
            let is_last = window.len() <= MAX_GAME_BYTES;
            let window = &window[..window.len().min(MAX_GAME_BYTES)];
            if window.is_empty() {
                break;
            }
            let len = if self.lost {
                let found = next_game(window);
                self.lost = found.is_none();
                // A tag may straddle the window's end.
                found.unwrap_or(if is_last { window.len() } else { window.len() / 2 })
            } else {
                let (len, fault) = measure(window, is_last);
                if self.is_cut_short && is_last && len == window.len() && !ends_in_result(window) {
                    self.at += len;
                    break;
                }
                self.lost = fault.as_ref().is_some_and(|skip| skip.reason == SkipReason::TooLong);
                let start = batch.text.len();
                batch.text.extend_from_slice(&window[..len]);
                batch.games.push(GameText {
                    line: self.line,
                    offset: self.offset,
                    range: start..batch.text.len(),
                    fault,
                });
                len
            };
            self.line += memchr::memchr_iter(b'\n', &window[..len]).count() as u64;
            self.offset += len as u64;
            self.at += len;
        }
        Ok(!batch.games.is_empty())
    }
}

fn unmarked(text: &[u8]) -> &[u8] {
    text.strip_prefix(BOM).unwrap_or(text)
}

/// The starts of the lines that begin with a tag, the first line aside.
fn tag_lines(text: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr_iter(b'\n', text).map(|end| end + 1).filter(|&start| {
        let indent = text[start..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        tag(unmarked(&text[start + indent..])).is_some()
    })
}

/// The first tag that no other tag stands right above: a game's start, and not its middle.
fn next_game(text: &[u8]) -> Option<usize> {
    tag_lines(text).find(|&start| {
        !text[..start - 1].trim_ascii_end().ends_with(b"\"]")
            || unmarked(&text[start..]).starts_with(b"[Event ")
    })
}

fn is_result(word: &[u8]) -> bool {
    matches!(ending(word), Some(Ending::Decided(_) | Ending::Open))
}

fn ends_in_result(text: &[u8]) -> bool {
    text.trim_ascii_end().rsplit(u8::is_ascii_whitespace).next().is_some_and(is_result)
}

/// The length of the game that starts the window, and its fault if it has one.
fn measure(window: &[u8], is_last: bool) -> GameEnd {
    let mut tokens = Tokens::new(window);
    let mut game = GameSoFar::default();
    while let Some((start, token)) = tokens.next_piece() {
        let end = match (token, window[start]) {
            (Some(token), _) => game.is_ended_by(&token).then_some((start, None)),
            (None, b'\n') => game.ends_with_line(&window[..start]).then_some((start + 1, None)),
            (None, b'{') => unclosed_comment(&window[start..tokens.offset()], start, is_last),
            (None, _) => continue,
        };
        if let Some(end) = end {
            return end;
        }
        if game.is_in_moves && !game.has_result {
            tokens.skim();
        }
    }
    if is_last { (window.len(), None) } else { too_long(window.len() - MAX_TAG_BYTES) }
}

type GameEnd = (usize, Option<Skip>);

fn too_long(at: usize) -> GameEnd {
    let cause = "the game, or a line or comment in it, is over 1 MiB";
    (at.max(1), Some(Skip::new(SkipReason::TooLong, at, cause)))
}

#[derive(Default)]
struct GameSoFar<'a> {
    first_tag: Option<&'a [u8]>,
    is_after_blank: bool,
    is_in_moves: bool,
    /// Whether the last token is a result.
    has_result: bool,
    /// The variations that are open.
    depth: usize,
}

impl<'a> GameSoFar<'a> {
    /// Takes in a token, unless that starts the next game.
    #[inline(always)]
    fn is_ended_by(&mut self, token: &Token<'a>) -> bool {
        self.has_result = matches!(token, Token::Ending(Ending::Decided(_) | Ending::Open));
        match token {
            Token::Tag(tag) => {
                let starts_again =
                    |first| first == tag.name || self.is_after_blank && tag.name == b"Event";
                if self.is_in_moves || self.first_tag.is_some_and(starts_again) {
                    return true;
                }
                self.first_tag.get_or_insert(tag.name);
                self.is_after_blank = false;
            }
            // A broken tag: the parser reports it, and the tags below still belong to this game.
            Token::Word([b'[', ..]) => {}
            Token::Open => self.depth += 1,
            Token::Close => self.depth = self.depth.saturating_sub(1),
            // Stray text among the tags must not make two games of one.
            _ => {
                self.is_in_moves = self.is_in_moves
                    || self.first_tag.is_none()
                    || self.is_after_blank
                    || self.has_result
                    || matches!(token, Token::Word(word) if names_square(word));
            }
        }
        false
    }

    /// Takes in the end of a line. A result in a variation ends only that, unless the variation is
    /// never closed.
    fn ends_with_line(&mut self, before: &[u8]) -> bool {
        let before = before.strip_suffix(b"\r").unwrap_or(before);
        let is_blank = before.is_empty() || before.ends_with(b"\n") || before.ends_with(BOM);
        self.is_after_blank |= is_blank;
        self.has_result && (self.depth == 0 || is_blank)
    }
}

/// The end of a game whose comment, at `start`, runs on into the next game or to the window's end.
fn unclosed_comment(comment: &[u8], start: usize, is_last: bool) -> Option<GameEnd> {
    let is_closed = comment.ends_with(b"}");
    // A tag in a comment is only text, unless the brace that closes it is another's.
    let is_swallowed = |&tag: &usize| !is_closed || comment[tag..].contains(&b'{');
    let len = match tag_lines(comment).next().filter(is_swallowed) {
        Some(next_game) => next_game,
        None if is_closed => return None,
        None if is_last => comment.len(),
        None => return Some(too_long(start)),
    };
    Some((
        start + len,
        Some(Skip::new(SkipReason::UnclosedComment, start, "a comment is not closed")),
    ))
}
