//! PGN as it is found. [`Splitter`] cuts a stream into games, and [`Parser`] plays each.

mod parse;
mod results;
mod split;
#[cfg(test)]
mod tests;

pub use parse::{GameFilter, Game, Parser, parse_date};
pub use results::Results;
pub use split::{Batch, Splitter};

/// Why a game is not in the book.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    IllegalMove,
    AmbiguousMove,
    NullMove,
    Unreadable,
    UnclosedComment,
    BadVariation,
    TooLong,
    BadFen,
    ConflictingResult,
    OtherVariant,
    NoResult,
    Rating,
    Date,
}

impl Reason {
    /// The JSON key.
    pub fn name(self) -> &'static str {
        [
            "illegal_move",
            "ambiguous_move",
            "null_move",
            "unreadable",
            "unclosed_comment",
            "bad_variation",
            "too_long",
            "bad_fen",
            "conflicting_result",
            "other_variant",
            "no_result",
            "rating",
            "date",
        ][self as usize]
    }

    /// Whether the game is bad, and not just unwanted.
    pub fn is_fault(self) -> bool {
        self < Reason::OtherVariant
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skip {
    pub reason: Reason,
    /// In the game's text.
    pub offset: usize,
    pub detail: String,
}

impl Skip {
    fn new(reason: Reason, offset: usize, detail: impl Into<String>) -> Skip {
        Skip { reason, offset, detail: detail.into() }
    }
}

const BOM: &[u8] = b"\xef\xbb\xbf";

/// The line that `text` starts with, without its end.
fn line(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(b'\n', text).unwrap_or(text.len())]
}

/// Reads `[Name "value"]` at the start of a text: the name, the value, and the length.
/// The value ends at the first `"]` that ends the line or that another tag or a move follows, so
/// quotes in it may be escaped or not.
fn tag(text: &[u8]) -> Option<(&[u8], &[u8], usize)> {
    let line = line(&text[..text.len().min(1 << 16)]);
    let inner = line.strip_prefix(b"[")?.trim_ascii_start();
    let (name, rest) = inner.split_at(
        inner.iter().position(|&byte| !byte.is_ascii_alphanumeric() && !b"_-+".contains(&byte))?,
    );
    // Text copied from a web page has no-break spaces.
    let gap = rest.iter().position(|&byte| byte > b' ' && !matches!(byte, 0xc2 | 0xa0))?;
    let value = rest[gap..].strip_prefix(b"\"").filter(|_| !name.is_empty())?;
    memchr::memchr_iter(b'"', value).find_map(|quote| {
        let after = value[quote + 1..].trim_ascii_start().strip_prefix(b"]")?;
        let escaped = value[..quote].ends_with(b"\\") && after.contains(&b'"');
        (!escaped).then_some((name, &value[..quote], line.len() - after.len()))
    })
}

/// The games' results that a token or tag value means: White's wins, Black's and draws.
fn result(text: &[u8]) -> Option<Results> {
    let [white, black, draws] = match text {
        b"1-0" | b"1\xe2\x80\x930" | b"1\x960" | b"1:0" => [1, 0, 0],
        b"0-1" | b"0\xe2\x80\x931" | b"0\x961" | b"0:1" => [0, 1, 0],
        b"1/2-1/2"
        | b"1/2\xe2\x80\x931/2"
        | b"1/2"
        | b"0.5-0.5"
        | b"\xbd-\xbd"
        | b"\xbd\x96\xbd" => [0, 0, 1],
        b"\xc2\xbd-\xc2\xbd" | b"\xc2\xbd\xe2\x80\x93\xc2\xbd" => [0, 0, 1],
        b"*" => [0, 0, 0],
        _ => return None,
    };
    Some(Results { white, black, draws })
}
