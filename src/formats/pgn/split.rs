//! Cuts a stream into games. It knows tags and comments, and nothing of chess.

use std::io::{self, Read};
use std::ops::Range;

use super::skim::len_of_plain_moves;
use super::words::{Ending, ending, names_square};
use super::{BOM, MAX_TAG_BYTES, Skip, SkipReason, line, markup_len, tag};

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
    let mut scanner = GameScanner { window, is_last, ..GameScanner::default() };
    while scanner.at < window.len() {
        if let Some(end) = scanner.step() {
            return end;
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
struct GameScanner<'a> {
    window: &'a [u8],
    is_last: bool,
    at: usize,
    last_word: &'a [u8],
    first_tag: Option<&'a [u8]>,
    is_after_blank: bool,
    is_in_moves: bool,
    /// The variations that are open.
    depth: usize,
}

impl GameScanner<'_> {
    /// Passes over one thing, unless the game ends there.
    #[inline(always)]
    fn step(&mut self) -> Option<GameEnd> {
        let (before, rest) = self.window.split_at(self.at);
        let is_line_start =
            || before.is_empty() || before.ends_with(b"\n") || before.ends_with(BOM);
        match *rest {
            [b'\n', ..] => {
                let is_blank = is_line_start() || before.ends_with(b"\n\r");
                // A result in a variation ends only that, unless the variation is never closed.
                if is_result(self.last_word) && (self.depth == 0 || is_blank) {
                    return Some((self.at + 1, None));
                }
                self.is_after_blank |= is_blank;
                self.at += 1;
            }
            [..=b' ', ..] => self.at += 1,
            [b';', ..] => self.at += line(rest).len(),
            [b'%', ..] if is_line_start() => self.at += line(rest).len(),
            [b'[', ..] => return self.pass_tag(),
            [b'<' | b'`', ..] => match markup_len(rest) {
                Some(len) => self.at += len,
                None => self.pass_word(),
            },
            [b'{', ..] => return self.pass_comment(),
            [0xef, 0xbb, 0xbf, ..] => self.at += BOM.len(),
            [b'(', ..] => {
                self.depth += 1;
                self.at += 1;
            }
            [b')', ..] => {
                self.depth = self.depth.saturating_sub(1);
                self.last_word = &[];
                self.at += 1;
            }
            _ => self.pass_word(),
        }
        None
    }

    #[inline(always)]
    fn pass_word(&mut self) {
        let rest = &self.window[self.at..];
        let ends = |byte: &u8| matches!(byte, 0..=b' ' | b'{' | b'[' | b';' | b'(' | b')' | 0xef);
        self.last_word = &rest[..1 + rest[1..].iter().position(ends).unwrap_or(rest.len() - 1)];
        self.at += self.last_word.len();
        // Stray text among the tags must not make two games of one.
        self.is_in_moves = self.is_in_moves
            || self.first_tag.is_none()
            || self.is_after_blank
            || names_square(self.last_word)
            || is_result(self.last_word);
        if self.is_in_moves {
            self.at += len_of_plain_moves(&self.window[self.at..]);
        }
    }

    fn pass_tag(&mut self) -> Option<GameEnd> {
        let rest = &self.window[self.at..];
        let Some(tag) = tag(rest) else {
            // A broken tag: the parser reports it, and the tags below still belong to this game.
            let broken = if self.is_in_moves { 1 } else { line(rest).len() };
            self.at += markup_len(rest).unwrap_or(broken);
            return None;
        };
        let starts_again = |first| first == tag.name || self.is_after_blank && tag.name == b"Event";
        if self.is_in_moves || self.first_tag.is_some_and(starts_again) {
            return Some((self.at, None));
        }
        self.first_tag.get_or_insert(tag.name);
        self.is_after_blank = false;
        self.at += tag.len;
        None
    }

    fn pass_comment(&mut self) -> Option<GameEnd> {
        let rest = &self.window[self.at..];
        let close = memchr::memchr(b'}', rest);
        let comment = &rest[..close.unwrap_or(rest.len())];
        // A tag in a comment is only text, unless the brace that closes it is another's.
        let is_swallowed = |&tag: &usize| close.is_none() || comment[tag..].contains(&b'{');
        let len = match (tag_lines(comment).next().filter(is_swallowed), close) {
            (Some(next_game), _) => next_game,
            (None, Some(close)) => {
                self.at += close + 1;
                return None;
            }
            (None, None) if self.is_last => comment.len(),
            (None, None) => return Some(too_long(self.at)),
        };
        let fault = Skip::new(SkipReason::UnclosedComment, self.at, "a comment is not closed");
        Some((self.at + len, Some(fault)))
    }
}
