//! Plays one game's text.

use std::ops::RangeInclusive;

use super::{BOM, Reason, Skip, line, result, tag};
use super::Results;
use crate::chess::notation::BadMove;
use crate::chess::{Castling, RawMove, Position, fen};
use crate::error::excerpt;

const MAX_VARIATION_DEPTH: u32 = 255;
/// More than the rules allow with every draw declined.
const MAX_GAME_PLIES: usize = 18_000;

/// Which games are wanted, and how much of each.
#[derive(Clone, Debug, Default)]
pub struct GameFilter {
    /// Moves past this are not looked at.
    pub max_ply: Option<u32>,
    /// For both players.
    pub rating: Option<RangeInclusive<u32>>,
    /// As YYYYMMDD.
    pub date: Option<RangeInclusive<u32>>,
    pub castling: Castling,
}

#[derive(Debug, Default)]
pub struct Game {
    /// Every position up to the last ply wanted, with the move played from it.
    pub plies: Vec<(Position, Option<RawMove>)>,
    pub result: Results,
}

/// The earliest and latest day that `2024.05.??`, `2024-05` or `2024` can mean, as YYYYMMDD.
pub fn parse_date(text: &str) -> Option<RangeInclusive<u32>> {
    let mut parts = text.trim().split(['.', '-', '/']);
    let year: u32 = parts.next()?.parse().ok().filter(|year| (1000..=9999).contains(year))?;
    let mut part = |most: u32| match parts.next() {
        None | Some("??" | "?" | "00") => Some((1, most)),
        Some(text) => text
            .parse()
            .ok()
            .filter(|number| (1..=most).contains(number))
            .map(|number| (number, number)),
    };
    let (month, day) = (part(12)?, part(31)?);
    Some(year * 10_000 + month.0 * 100 + day.0..=year * 10_000 + month.1 * 100 + day.1)
}

#[derive(Default)]
struct Tags<'a> {
    any: bool,
    fen: Option<(usize, &'a [u8])>,
    variant: &'a [u8],
    result: Option<Results>,
    ratings: [&'a [u8]; 2],
    dates: [&'a [u8]; 2],
}

/// Reads the games in a text, which is one unless several share a line.
pub struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    criteria: &'a GameFilter,
}

enum Token<'a> {
    Tag(&'a [u8], &'a [u8]),
    Word(&'a [u8]),
    Open,
    Close,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a [u8], criteria: &'a GameFilter) -> Parser<'a> {
        Parser { text, at: 0, criteria }
    }

    /// The next token and where it starts. Comments are passed over.
    #[inline(always)]
    fn token(&mut self) -> Option<(usize, Token<'a>)> {
        loop {
            let (start, rest) = (self.at, self.text.get(self.at..)?);
            let line_start =
                || start == 0 || self.text[start - 1] == b'\n' || self.text[..start].ends_with(BOM);
            let (len, token) = match *rest {
                [] => return None,
                [0..=b' ', ..] => (1, None),
                [b'{', ..] => (memchr::memchr(b'}', rest).map_or(rest.len(), |end| end + 1), None),
                [byte @ (b';' | b'%'), ..] if byte == b';' || line_start() => {
                    (line(rest).len(), None)
                }
                [b'(', ..] => (1, Some(Token::Open)),
                [b')', ..] => (1, Some(Token::Close)),
                [0xef, 0xbb, 0xbf, ..] | [0xe2, 0x80, 0x8b | 0xa6, ..] => (3, None),
                [0xc2, 0xa0, ..] => (2, None),
                [b'[', ..] => match tag(rest) {
                    Some((name, value, len)) => (len, Some(Token::Tag(name, value))),
                    None => (line(rest).len(), Some(Token::Word(line(rest)))),
                },
                _ => {
                    let ends = |&at: &usize| {
                        matches!(
                            rest[at..],
                            [0..=b' ' | b'{' | b'(' | b')' | b';' | b'[' | b'$' | 0xef, ..]
                                | [0xc2, 0xa0, ..]
                        )
                    };
                    let len = (1..rest.len()).find(ends).unwrap_or(rest.len());
                    (len, Some(Token::Word(&rest[..len])))
                }
            };
            self.at += len;
            if let Some(token) = token {
                return Some((start, token));
            }
        }
    }

    fn tags(&mut self) -> Tags<'a> {
        let mut tags = Tags::default();
        loop {
            let before = self.at;
            let Some((start, Token::Tag(name, value))) = self.token() else {
                self.at = before;
                return tags;
            };
            let value = value.trim_ascii();
            tags.any = true;
            match name {
                b"Result" | b"result" | b"RESULT" => tags.result = result(value),
                b"FEN" | b"Fen" | b"fen" => {
                    tags.fen = Some((start, value)).filter(|_| !value.is_empty())
                }
                b"Variant" | b"variant" | b"VARIANT" => tags.variant = value,
                b"WhiteElo" => tags.ratings[0] = value,
                b"BlackElo" => tags.ratings[1] = value,
                b"Date" => tags.dates[0] = value,
                b"UTCDate" => tags.dates[1] = value,
                _ => {}
            }
        }
    }

    /// The position that the game starts from, if the game is wanted.
    fn start(&self, tags: &Tags) -> Result<Position, Skip> {
        let text = String::from_utf8_lossy;
        let castling = match text(tags.variant).to_lowercase().replace([' ', '-'], "").as_str() {
            "" | "standard" | "chess" | "normal" | "fromposition" | "?" => self.criteria.castling,
            "chess960" | "fischerandom" | "fischerrandom" | "960"
                if self.criteria.castling == Castling::Chess960 =>
            {
                Castling::Chess960
            }
            _ => return Err(Skip::new(Reason::OtherVariant, 0, "")),
        };
        if let Some(range) = &self.criteria.rating
            && !tags
                .ratings
                .iter()
                .all(|rating| text(rating).parse().is_ok_and(|rating| range.contains(&rating)))
        {
            return Err(Skip::new(Reason::Rating, 0, ""));
        }
        if let Some(range) = &self.criteria.date {
            let days = tags.dates.iter().find_map(|date| parse_date(&text(date)));
            if !days.is_some_and(|days| range.contains(days.start()) && range.contains(days.end()))
            {
                return Err(Skip::new(Reason::Date, 0, ""));
            }
        }
        let Some((offset, value)) = tags.fen else { return Ok(Position::START) };
        let parsed = fen::parse(&text(value), castling).map(|parsed| parsed.position);
        parsed.map_err(|cause| Skip::new(Reason::BadFen, offset, cause.to_string()))
    }

    /// Reads the next game into `game`. `None` if no game is left.
    #[inline(always)]
    pub fn next_game(&mut self, game: &mut Game) -> Option<Result<(), Skip>> {
        let tags = self.tags();
        game.plies.clear();
        // After a fault the moves are only passed over, to find the game's end.
        let mut state = self.start(&tags);
        let wanted = self.criteria.max_ply.map_or(usize::MAX, |plies| plies as usize);
        let (mut depth, mut opened, mut ending, mut any) = (0, 0, None, tags.any);
        let fail = |state: &mut Result<Position, Skip>, reason, offset, detail: &str| {
            if state.is_ok() {
                *state = Err(Skip::new(reason, offset, detail));
            }
        };
        while ending.is_none() {
            let Some((offset, token)) = self.token() else { break };
            any = true;
            match token {
                Token::Open if depth == MAX_VARIATION_DEPTH => {
                    fail(&mut state, Reason::BadVariation, offset, "variations nest over 255 deep")
                }
                Token::Open => {
                    (opened, depth) = (if depth == 0 { offset } else { opened }, depth + 1)
                }
                Token::Close if depth == 0 => {
                    fail(&mut state, Reason::BadVariation, offset, "a `)` closes no variation")
                }
                Token::Close => depth -= 1,
                Token::Tag(..) => fail(
                    &mut state,
                    Reason::Unreadable,
                    offset,
                    "stray text stands before this tag",
                ),
                Token::Word(_) if depth > 0 => {}
                Token::Word(word) => {
                    ending = result(word).map(|result| (offset, result));
                    if let (None, Ok(position)) = (ending, state.as_ref().copied())
                        && (game.plies.len() < wanted || word[0] == b'[')
                    {
                        match read_move(&position, word, offset) {
                            Ok(Some(_)) if game.plies.len() == MAX_GAME_PLIES => fail(
                                &mut state,
                                Reason::TooLong,
                                offset,
                                "the game has over 18,000 plies",
                            ),
                            Ok(Some(mv)) => {
                                game.plies.push((position, Some(mv)));
                                state = Ok(position.apply(mv));
                            }
                            Ok(None) => {}
                            Err(skip) => state = Err(skip),
                        }
                    }
                }
            }
        }
        if depth > 0 {
            fail(&mut state, Reason::BadVariation, opened, "a variation is not closed");
        }
        let decided = |result: &Results| result.games() > 0;
        match (tags.result.filter(decided), ending.filter(|(_, result)| decided(result))) {
            (Some(tagged), Some((offset, written))) if tagged != written => {
                fail(
                    &mut state,
                    Reason::ConflictingResult,
                    offset,
                    "the result differs from the Result tag",
                );
            }
            (Some(result), _) | (None, Some((_, result))) => game.result = result,
            (None, None) => fail(&mut state, Reason::NoResult, 0, ""),
        }
        any.then(|| state.map(|last| game.plies.push((last, None))))
    }
}

/// `None` for a move number or an annotation.
#[inline(always)]
fn read_move(position: &Position, word: &[u8], offset: usize) -> Result<Option<RawMove>, Skip> {
    let digits = word.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut text = if word.starts_with(b"0-0") || word == b"0000" { word } else { &word[digits..] };
    while let [b'.', rest @ ..] | [0xe2, 0x80, 0xa6, rest @ ..] = text {
        text = rest;
    }
    let skip = |reason, why: &str| {
        let (word, side) = (excerpt(&String::from_utf8_lossy(word)), position.turn.name());
        Err(Skip::new(reason, offset, format!("\"{word}\" is {why}, with {side} to move")))
    };
    match text {
        b"" | b"ep" | b"e.p." | b"e.p.+" | b"N" | [b'$', ..] => Ok(None),
        b"--" | b"Z0" | b"0000" | b"@@@@" | b"null" => skip(Reason::NullMove, "a null move"),
        [b'!' | b'?' | b'+' | b'-' | b'=' | b'#' | b'~' | 0x80..=0xff, ..]
            if !text.iter().any(u8::is_ascii_alphanumeric) =>
        {
            Ok(None)
        }
        _ => match position.find_raw_move(text) {
            Ok(mv) => Ok(Some(mv)),
            Err(bad @ BadMove::Illegal) => skip(Reason::IllegalMove, bad.describe()),
            Err(bad @ BadMove::Ambiguous) => skip(Reason::AmbiguousMove, bad.describe()),
            Err(bad @ BadMove::Unreadable) => skip(Reason::Unreadable, bad.describe()),
        },
    }
}
