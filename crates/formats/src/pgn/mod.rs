//! PGN as it is found. [`Splitter`] cuts a stream into games, and [`Parser`] plays each.

mod annotate;
mod filter;
mod parse;
mod results;
mod skim;
mod split;
#[cfg(test)]
mod tests;
mod time_control;
mod tokens;
mod whole;
mod words;
mod write;

pub use annotate::{GameSource, Note};
pub use filter::{DateRange, GameFilter};
pub use parse::{Game, Parser};
pub use results::Results;
pub use split::{GameBatch, Splitter};
pub use time_control::TimeControl;
pub use whole::{rewrite, whole_games};
pub use write::{SOFTWARE_TAG, is_all_by, write_game};

use std::borrow::Cow;

use base::message::Message;

/// Why a game is not in a book.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum SkipReason {
    /// A move is illegal.
    IllegalMove,
    /// A move could be either of two.
    AmbiguousMove,
    /// The main line has a null move.
    NullMove,
    /// A word or a tag cannot be read.
    Unreadable,
    /// A comment is not closed.
    UnclosedComment,
    /// A variation is not closed, not opened, or nested too deeply.
    BadVariation,
    /// The game is over 1 MiB or 18,000 plies long.
    TooLong,
    /// The `FEN` tag is no position.
    BadFen,
    /// The `Result` tag and the result after the moves differ.
    ConflictingResult,
    /// It is a game of another variant.
    OtherVariant,
    /// It is unfinished, or a forfeit.
    NoResult,
    /// A rating is missing, or outside those wanted.
    Rating,
    /// The date is missing, or outside those wanted.
    Date,
    /// It is not a game of the players wanted.
    Player,
    /// The time control is missing, or not one of those wanted.
    TimeControl,
    /// The time control cannot be read, so the game may or may not be wanted.
    UnreadableTimeControl,
    /// The same game has come before.
    Repeated,
}

impl SkipReason {
    /// The name in snake case.
    pub fn name(self) -> &'static str {
        match self {
            SkipReason::IllegalMove => "illegal_move",
            SkipReason::AmbiguousMove => "ambiguous_move",
            SkipReason::NullMove => "null_move",
            SkipReason::Unreadable => "unreadable",
            SkipReason::UnclosedComment => "unclosed_comment",
            SkipReason::BadVariation => "bad_variation",
            SkipReason::TooLong => "too_long",
            SkipReason::BadFen => "bad_fen",
            SkipReason::ConflictingResult => "conflicting_result",
            SkipReason::OtherVariant => "other_variant",
            SkipReason::NoResult => "no_result",
            SkipReason::Rating => "rating",
            SkipReason::Date => "date",
            SkipReason::Player => "player",
            SkipReason::TimeControl => "time_control",
            SkipReason::UnreadableTimeControl => "unreadable_time_control",
            SkipReason::Repeated => "repeated",
        }
    }

    /// Whether the game is bad, and not just unwanted.
    pub fn is_fault(self) -> bool {
        self < SkipReason::OtherVariant
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skip {
    pub reason: SkipReason,
    /// In the game's text.
    pub offset: usize,
    /// It has a remedy if the whole file is likely to share the fault.
    pub detail: Message,
}

impl Skip {
    fn new(reason: SkipReason, offset: usize, detail: impl Into<Message>) -> Skip {
        Skip { reason, offset, detail: detail.into() }
    }
}

/// The value of a tag, whatever the case of its name.
pub fn value_of<'a>(tags: &'a [(String, String)], name: &str) -> Option<&'a str> {
    tags.iter().find(|(held, _)| held.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

/// A tag's value as text. The standard's encoding is Latin-1, but files come in many.
fn text_of(value: &[u8]) -> Cow<'_, str> {
    let mut detector = chardetng::EncodingDetector::new();
    detector.feed(value, true);
    detector.guess(None, true).decode_without_bom_handling(value).0
}

/// The length of the markup that starts a text, if it is what forums and web pages put around
/// games: `[pgn]`, `</pgn>`, `[code]`, or a fence of backticks.
fn markup_len(text: &[u8]) -> Option<usize> {
    let line = line(&text[..text.len().min(256)]);
    let (close, inner) = match line {
        [b'`', b'`', b'`', ..] => {
            let is_in_fence = |byte: &&u8| **byte == b'`' || byte.is_ascii_alphabetic();
            return Some(line.iter().take_while(is_in_fence).count());
        }
        [b'[', inner @ ..] => (b']', inner),
        [b'<', inner @ ..] => (b'>', inner),
        _ => return None,
    };
    let name =
        inner.strip_prefix(b"/").unwrap_or(inner).split(|it| !it.is_ascii_alphabetic()).next()?;
    ["pgn", "code", "pre", "quote"].iter().find(|it| it.as_bytes().eq_ignore_ascii_case(name))?;
    memchr::memchr(close, line).filter(|_| tag(text).is_none()).map(|end| end + 1)
}

pub const BOM: &[u8] = b"\xef\xbb\xbf";

/// The line that `text` starts with, without its end.
fn line(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(b'\n', text).unwrap_or(text.len())]
}

/// A tag's name and value, and the length of its text.
pub struct Tag<'a> {
    name: &'a [u8],
    value: &'a [u8],
    len: usize,
}

/// The lines that the value of a tag may be broken over.
const MAX_TAG_LINES: usize = 8;
const MAX_TAG_BYTES: usize = 1 << 16;

/// Reads `[Name "value"]` at the start of a text.
fn tag(text: &[u8]) -> Option<Tag<'_>> {
    let text = &text[..text.len().min(MAX_TAG_BYTES)];
    let first_line = line(text);
    let inner = first_line.strip_prefix(b"[")?.trim_ascii_start();
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-+".contains(byte);
    let (name, rest) = inner.split_at(inner.iter().position(|byte| !is_in_name(byte))?);
    // Text copied from a web page has no-break spaces.
    let gap = rest.iter().position(|&byte| byte > b' ' && !matches!(byte, 0xc2 | 0xa0))?;
    let value = rest[gap..].strip_prefix(b"\"").filter(|_| !name.is_empty())?;
    let start = first_line.len() - value.len();

    let mut at = start;
    let mut part = value;
    for _ in 0..MAX_TAG_LINES {
        if let Some((value_end, tag_end)) = end_of_value(part) {
            return Some(Tag { name, value: &text[start..at + value_end], len: at + tag_end });
        }
        at += part.len() + 1;
        part = line(text.get(at..)?);
        if part.trim_ascii().first().is_none_or(|&byte| byte == b'[') {
            return None;
        }
    }
    None
}

/// Where a value and its tag end in a line. That is at the first `"]` that is not escaped, so
/// quotes in a value may be escaped or not. If the quote is missing, a `]` that ends the line does.
fn end_of_value(line: &[u8]) -> Option<(usize, usize)> {
    for quote in memchr::memchr_iter(b'"', line) {
        if let Some(after) = line[quote + 1..].trim_ascii_start().strip_prefix(b"]")
            && !(line[..quote].ends_with(b"\\") && after.contains(&b'"'))
        {
            return Some((quote, line.len() - after.len()));
        }
    }
    let value = line.trim_ascii_end().strip_suffix(b"]")?;
    Some((value.len(), value.len() + 1))
}
