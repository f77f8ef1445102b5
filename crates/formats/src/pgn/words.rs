//! The words of movetext, as programs and scoresheets write them: results, moves and marks.

use base::message::{Message, Remedy, excerpt};
use chess::notation::BadMove;
use chess::{Position, RawMove};

use super::{Results, Skip, SkipReason};

/// How a game ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Decided(Results),
    /// `*`
    Open,
    /// A score such as `0-0` or `1/2-0`, which no game over the board has.
    Forfeit,
}

/// The spellings of one side's score, longest first, in half points.
const SCORES: [(&[u8], u8); 6] =
    [(b"1/2", 1), (b"0.5", 1), (b"\xc2\xbd", 1), (b"\xbd", 1), (b"1", 2), (b"0", 0)];
/// In ASCII, UTF-8 and Windows-1252.
const DASHES: [&[u8]; 7] =
    [b"-", b":", b"\xe2\x80\x93", b"\xe2\x80\x94", b"\xe2\x88\x92", b"\x96", b"\x97"];

fn score(text: &[u8]) -> Option<(u8, &[u8])> {
    SCORES.iter().find_map(|&(spelling, points)| Some((points, text.strip_prefix(spelling)?)))
}

fn after_spaces(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|&&byte| byte == b' ').count()..]
}

/// The result that starts a text, and its length. `0-0` is one here, though it may be castling.
#[inline(always)]
pub fn ending_at(text: &[u8]) -> Option<(Ending, usize)> {
    match text {
        [b'*', ..] => Some((Ending::Open, 1)),
        [b'0' | b'1' | 0xbd | 0xc2, ..] => scores_at(text),
        _ => None,
    }
}

fn scores_at(text: &[u8]) -> Option<(Ending, usize)> {
    let (white, after_white) = score(text)?;
    let after_dash = DASHES.iter().find_map(|dash| after_spaces(after_white).strip_prefix(*dash));
    let (black, rest) = match after_dash.and_then(|rest| score(after_spaces(rest))) {
        Some(found) => found,
        None if text.starts_with(b"1/2") => (1, after_white),
        None => return None,
    };
    if rest.first().is_some_and(|byte| byte.is_ascii_alphanumeric() || b"-/:".contains(byte)) {
        return None;
    }
    let ending = match (white, black) {
        (2, 0) => Ending::Decided(Results { white: 1, ..Results::default() }),
        (0, 2) => Ending::Decided(Results { black: 1, ..Results::default() }),
        (1, 1) => Ending::Decided(Results { draws: 1, ..Results::default() }),
        _ => Ending::Forfeit,
    };
    Some((ending, text.len() - rest.len()))
}

/// The result that is all of a text.
pub fn ending(text: &[u8]) -> Option<Ending> {
    match text {
        b"+/-" | b"-/+" | b"+:-" | b"-:+" | b"-:-" | b"+--" | b"--+" | b"1F-0F" | b"0F-1F" => {
            Some(Ending::Forfeit)
        }
        _ => ending_at(text).filter(|&(_, len)| len == text.len()).map(|(ending, _)| ending),
    }
}

/// The length of a word without a result that is glued to its end, as in `Nc31-0`.
#[inline(always)]
pub fn len_before_ending(word: &[u8]) -> usize {
    const GLUED: [&[u8]; 5] = [b"1-0", b"0-1", b"1/2-1/2", b"\xc2\xbd-\xc2\xbd", b"*"];
    let head = GLUED.iter().find_map(|ending| word.strip_suffix(*ending));
    head.filter(|head| head.len() > 1).unwrap_or(word).len()
}

pub fn names_square(word: &[u8]) -> bool {
    word.windows(2).any(|pair| matches!(pair, [b'a'..=b'h', b'1'..=b'8']))
}

/// The number before a move, if the word has one, and the rest of the word.
#[inline(always)]
pub fn split_number(word: &[u8]) -> (&[u8], &[u8]) {
    let (number, mut rest) =
        word.split_at(word.iter().take_while(|it| it.is_ascii_digit()).count());
    let is_numeric_move = number.len() >= 4 && !rest.starts_with(b".");
    let is_castling = word.starts_with(b"0") && !rest.starts_with(b".");
    if is_castling || is_numeric_move {
        return (&[], word);
    }
    while let [b'.', tail @ ..] | [0xe2, 0x80, 0xa6, tail @ ..] = rest {
        rest = tail;
    }
    (number, rest)
}

/// `None` for a move number or an annotation.
#[inline(always)]
pub fn read_move(position: &Position, word: &[u8], offset: usize) -> Result<Option<RawMove>, Skip> {
    let (_, text) = split_number(word);
    if matches!(text, [] | [b'$', ..]) {
        return Ok(None);
    }
    match position.find_raw_move(text) {
        Ok(mv) => Ok(Some(mv)),
        Err(_) => {
            read_odd_move(position, &String::from_utf8_lossy(text)).map_err(|(reason, why)| {
                let word = excerpt(&String::from_utf8_lossy(word));
                let cause = format!("\"{word}\" is {why}, with {} to move", position.turn);
                let remedy = (why == FOREIGN).then_some(Remedy::EnglishLetters);
                Skip::new(reason, offset, Message::from(cause).with(remedy))
            })
        }
    }
}

const FOREIGN: &str = "a move whose piece letter is not English";

/// Words that scoresheets put on or after a move.
const MARKS: [&str; 16] = [
    "checkmate",
    "stalemate",
    "resigns",
    "resigned",
    "check",
    "mate",
    "draw",
    "drawn",
    "dbl",
    "dis",
    "ch",
    "e.p",
    "ep",
    "tn",
    "n",
    "rr",
];

#[cold]
fn read_odd_move(
    position: &Position,
    text: &str,
) -> Result<Option<RawMove>, (SkipReason, &'static str)> {
    if matches!(text, "--" | "Z0" | "0000" | "@@@@" | "null") {
        return Err((SkipReason::NullMove, "a null move"));
    }
    let mut plain = in_letters(text);
    loop {
        let bad = match position.find_raw_move(plain.as_bytes()) {
            Ok(mv) => return Ok(Some(mv)),
            Err(_) if plain.is_empty() => return Ok(None),
            Err(bad) => bad,
        };
        match (without_mark(&plain), bad) {
            (Some(len), _) => plain.truncate(len),
            (None, BadMove::Illegal) => return Err((SkipReason::IllegalMove, bad.describe())),
            (None, BadMove::Ambiguous) => return Err((SkipReason::AmbiguousMove, bad.describe())),
            (None, BadMove::Unreadable) if has_foreign_letter(&plain) => {
                return Err((SkipReason::Unreadable, FOREIGN));
            }
            (None, BadMove::Unreadable) => return Err((SkipReason::Unreadable, bad.describe())),
        }
    }
}

/// The length of a text without the last symbol or word of [`MARKS`], if it ends in one.
fn without_mark(text: &str) -> Option<usize> {
    let last = text.chars().next_back()?;
    if !last.is_alphanumeric() {
        return Some(text.len() - last.len_utf8());
    }
    let lower = text.to_ascii_lowercase();
    MARKS.iter().find_map(|mark| lower.strip_suffix(mark)).map(str::len)
}

fn has_foreign_letter(text: &str) -> bool {
    text.starts_with(|c: char| c.is_uppercase() && !"KQRBNPO".contains(c))
        && names_square(text.as_bytes())
}

/// Spells figurines, typographic signs and the ICCF's numeric notation in ASCII letters.
fn in_letters(text: &str) -> String {
    if let [from_file @ b'1'..=b'8', from_rank, to_file @ b'1'..=b'8', to_rank, ref rest @ ..] =
        *text.as_bytes()
        && from_rank.is_ascii_digit()
        && to_rank.is_ascii_digit()
    {
        let file = |digit: u8| digit - b'1' + b'a';
        let mut uci = vec![file(from_file), from_rank, file(to_file), to_rank];
        match *rest {
            [digit @ b'1'..=b'4', ..] => uci.push(b"qrbn"[usize::from(digit - b'1')]),
            _ => uci.extend_from_slice(rest),
        }
        return String::from_utf8_lossy(&uci).into_owned();
    }
    let letter = |c: char| match c {
        '♔' | '♚' => Some('K'),
        '♕' | '♛' => Some('Q'),
        '♖' | '♜' => Some('R'),
        '♗' | '♝' => Some('B'),
        '♘' | '♞' => Some('N'),
        '♙' | '♟' | '(' | ')' | '\u{fe0e}' | '\u{fe0f}' => None,
        '×' | 'X' => Some('x'),
        '–' | '—' | '−' | '‑' => Some('-'),
        _ => Some(c),
    };
    text.chars().filter_map(letter).collect()
}
