//! Cuts a stream into games. It knows tags and comments, and nothing of chess.

use std::io::{self, Read};
use std::ops::Range;

use super::{BOM, Reason, Skip, line, result, tag};

/// The most text that one game may have.
pub const MAX_GAME_BYTES: usize = 1 << 20;
const BATCH: usize = 1 << 17;

/// Some games' text, for one worker.
#[derive(Default)]
pub struct Batch {
    pub text: Vec<u8>,
    /// Each game's first line, its place in the text, and what is already known to be wrong.
    pub games: Vec<(u64, Range<usize>, Option<Skip>)>,
}

pub struct Splitter<R> {
    reader: R,
    buffer: Vec<u8>,
    at: usize,
    line: u64,
    ended: bool,
    /// Set after an overlong game, until the next one's first tag.
    lost: bool,
}

impl<R: Read> Splitter<R> {
    pub fn new(reader: R) -> Splitter<R> {
        Splitter { reader, buffer: Vec::new(), at: 0, line: 1, ended: false, lost: false }
    }

    /// Keeps a longest game's worth ahead, so that no decision depends on where a read ended.
    fn refill(&mut self) -> io::Result<()> {
        if self.ended || self.buffer.len() - self.at > MAX_GAME_BYTES {
            return Ok(());
        }
        self.buffer.drain(..std::mem::take(&mut self.at));
        let (old, wanted) = (self.buffer.len(), MAX_GAME_BYTES * 2 - self.buffer.len());
        self.buffer.reserve_exact(wanted + 64);
        self.ended =
            self.reader.by_ref().take(wanted as u64).read_to_end(&mut self.buffer)? < wanted;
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
    pub fn next_batch(&mut self, batch: &mut Batch) -> io::Result<bool> {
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
                self.lost = fault.as_ref().is_some_and(|skip| skip.reason == Reason::TooLong);
                let start = batch.text.len();
                batch.text.extend_from_slice(&window[..len]);
                batch.games.push((self.line, start..batch.text.len(), fault));
                len
            };
            self.line += memchr::memchr_iter(b'\n', &window[..len]).count() as u64;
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

/// Whether a word names a square or is a result.
fn is_movetext(word: &[u8]) -> bool {
    word.windows(2).any(|pair| matches!(pair, [b'a'..=b'h', b'1'..=b'8'])) || result(word).is_some()
}

/// The length of the game that starts the window, and its fault if it has one.
fn measure(window: &[u8], is_last: bool) -> (usize, Option<Skip>) {
    let too_long = |at: usize| {
        (
            at.max(1),
            Some(Skip::new(
                Reason::TooLong,
                at,
                "the game, or a line or comment in it, is over 1 MiB",
            )),
        )
    };
    let (mut at, mut word) = (0, 0..0);
    let (mut first_tag, mut after_blank, mut in_moves): (Option<&[u8]>, _, _) =
        (None, false, false);
    while let Some(&byte) = window.get(at) {
        let line_start = at == 0 || window[at - 1] == b'\n' || window[..at].ends_with(BOM);
        match byte {
            b'\n' if result(&window[word.clone()]).is_some() => return (at + 1, None),
            b'\n' => after_blank |= line_start || window[..at].ends_with(b"\n\r"),
            b';' | b'%' if byte == b';' || line_start => at += line(&window[at..]).len() - 1,
            b'[' => match tag(&window[at..]) {
                Some((name, ..))
                    if in_moves
                        || first_tag.is_some_and(|first| {
                            first == name || after_blank && name == b"Event"
                        }) =>
                {
                    return (at, None);
                }
                Some((name, _, len)) => {
                    (first_tag, after_blank, at) = (first_tag.or(Some(name)), false, at + len - 1)
                }
                // A broken tag: the parser reports it, and the tags below still belong to this game.
                None if !in_moves => at += line(&window[at..]).len() - 1,
                None => {}
            },
            b'{' => {
                let close = memchr::memchr(b'}', &window[at..]);
                let comment = &window[at..at + close.unwrap_or(window.len() - at)];
                // A tag in a comment is only text, unless the brace that closes it is another's.
                let swallowed = tag_lines(comment)
                    .next()
                    .filter(|&tag| close.is_none() || comment[tag..].contains(&b'{'));
                match (swallowed.or((close.is_none() && is_last).then_some(comment.len())), close) {
                    (Some(end), _) => {
                        return (
                            at + end,
                            Some(Skip::new(Reason::UnclosedComment, at, "a comment is not closed")),
                        );
                    }
                    (None, Some(close)) => at += close,
                    (None, None) => return too_long(at),
                }
            }
            0xef if window[at..].starts_with(BOM) => at += BOM.len() - 1,
            ..=b' ' => {}
            _ => {
                let ends = |&byte: &u8| byte <= b' ' || matches!(byte, b'{' | b'[' | b';' | 0xef);
                word = at..at
                    + 1
                    + window[at + 1..].iter().position(ends).unwrap_or(window.len() - at - 1);
                // Stray text among the tags must not make two games of one.
                in_moves |=
                    first_tag.is_none() || after_blank || is_movetext(&window[word.clone()]);
                at = word.end - 1;
            }
        }
        at += 1;
    }
    if is_last { (window.len(), None) } else { too_long(window.len() - (1 << 16)) }
}
