//! Cuts one game's text into tokens. Comments are passed over.

use super::skim::len_of_plain_moves;
use super::words::{Ending, ending_at, len_before_ending};
use super::{BOM, Tag, line, markup_len, tag};

pub enum Token<'a> {
    Tag(Tag<'a>),
    Word(&'a [u8]),
    /// A move's number with its dots, standing alone.
    Number(&'a [u8]),
    Ending(Ending),
    Open,
    Close,
}

#[derive(Clone)]
pub struct Tokens<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8]) -> Tokens<'a> {
        Tokens { text, at: 0 }
    }

    /// The next token and where it starts.
    #[inline(always)]
    pub fn next(&mut self) -> Option<(usize, Token<'a>)> {
        loop {
            if let (start, Some(token)) = self.next_piece()? {
                return Some((start, token));
            }
        }
    }

    /// As [`Tokens::next`], but it also stops at each space, comment or mark that is no token.
    #[inline(always)]
    pub fn next_piece(&mut self) -> Option<(usize, Option<Token<'a>>)> {
        let start = self.at;
        let (before, rest) = self.text.split_at_checked(start)?;
        let is_line_start = || start == 0 || before.ends_with(b"\n") || before.ends_with(BOM);
        let (len, token) = match *rest {
            [] => return None,
            [0..=b' ', ..] => (1, None),
            [b'{', ..] => (memchr::memchr(b'}', rest).map_or(rest.len(), |end| end + 1), None),
            [b';', ..] => (line(rest).len(), None),
            [b'%', ..] if is_line_start() => (line(rest).len(), None),
            [b'(', ..] => (1, Some(Token::Open)),
            [b')', ..] => (1, Some(Token::Close)),
            // Where files were joined: a byte order mark. A space of no width, or an ellipsis.
            [0xef, 0xbb, 0xbf, ..] | [0xe2, 0x80, 0x8b | 0xa6, ..] => (3, None),
            // A no-break space.
            [0xc2, 0xa0, ..] => (2, None),
            [b'[', ..] => bracket(rest),
            [b'<' | b'`', ..] => markup_len(rest).map_or_else(|| word(rest), |len| (len, None)),
            [b'1'..=b'9', ..] => number(rest).unwrap_or_else(|| word(rest)),
            _ => word(rest),
        };
        self.at += len;
        Some((start, token))
    }

    /// Where the next token is looked for.
    pub fn offset(&self) -> usize {
        self.at
    }

    /// Passes over some of the coming tokens, if they are only moves and their numbers.
    #[inline(always)]
    pub fn skim(&mut self) {
        self.at += len_of_plain_moves(&self.text[self.at..]);
    }

    /// The next token, only if it is a tag.
    pub fn next_tag(&mut self) -> Option<(usize, Tag<'a>)> {
        let mut ahead = self.clone();
        let (offset, Token::Tag(tag)) = ahead.next()? else { return None };
        *self = ahead;
        Some((offset, tag))
    }
}

/// A tag, markup, a time such as `[1:30]`, or else a broken tag, which is a word that no move matches.
fn bracket(text: &[u8]) -> (usize, Option<Token<'_>>) {
    if let Some(tag) = tag(text) {
        return (tag.len, Some(Token::Tag(tag)));
    }
    if let Some(len) = markup_len(text) {
        return (len, None);
    }
    let line = line(text);
    match memchr::memchr(b']', line) {
        Some(end) if matches!(line[1], b'0'..=b'9' | b'%') => (end + 1, None),
        _ => (line.len(), Some(Token::Word(line))),
    }
}

#[inline(always)]
fn number(text: &[u8]) -> Option<(usize, Option<Token<'_>>)> {
    let digits = text.iter().position(|byte| !byte.is_ascii_digit())?;
    let len = match text[digits..] {
        [b'.', b' ', ..] => digits + 1,
        [b'.', b'.', b'.', b' ', ..] => digits + 3,
        _ => return None,
    };
    Some((len, Some(Token::Number(&text[..len]))))
}

#[inline(always)]
fn word(text: &[u8]) -> (usize, Option<Token<'_>>) {
    if let Some((ending, len)) = ending_at(text) {
        let is_castling = ending == Ending::Forfeit && text[0] == b'0' && text[len - 1] == b'0';
        if !is_castling {
            return (len, Some(Token::Ending(ending)));
        }
    }
    let ends = |&at: &usize| {
        matches!(
            text[at..],
            [0..=b' ' | b'{' | b'(' | b')' | b';' | b'[' | b'$', ..]
                | [0xef, 0xbb, ..]
                | [0xc2, 0xa0, ..]
        )
    };
    let len = match (1..text.len()).find(ends).unwrap_or(text.len()) {
        // Scoresheets put a promotion in brackets.
        len if matches!(
            text[len - 1..],
            [b'1' | b'8', b'(', b'Q' | b'R' | b'B' | b'N', b')', ..]
        ) =>
        {
            len + 3
        }
        len => len_before_ending(&text[..len]),
    };
    (len, Some(Token::Word(&text[..len])))
}
