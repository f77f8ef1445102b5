//! What an export may ask of a position, and how that is written.

use std::fmt;
use std::ops::{Not, RangeInclusive};
use std::str::FromStr;

use base::error::{Error, Result};
use base::message::excerpt;
use chess::{Color, Half, Role, Square};
use serde::{Serialize, Serializer};

use crate::enumerate::formation::Formation;

const SYNTAX: &str = "check, mate, stalemate, ep, ep-denied, new, weight>=N, weight=A..B, men<N, \
                      moves>=N, on=Ne5, castling=KQ, formation=d4+e4 and material=KQPvKR, each \
                      perhaps after `not`";

/// What an exported position must meet. It parses from the words of `export --where`, such as
/// `not check`, `weight=10..20` or `material=KQPvKR`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Condition {
    /// The side to move is in check.
    Check,
    /// It is mated.
    Mate,
    /// It is stalemated.
    Stalemate,
    /// An en passant capture is legal.
    EnPassant,
    /// A double step can have been the last move, and the pawn beside it may not capture. This
    /// needs the ply before.
    EnPassantDenied,
    /// The weight is in this range.
    Weight(RangeInclusive<u128>),
    /// The number of men is in this range.
    Men(RangeInclusive<u128>),
    /// White and Black have exactly these men.
    Material(Material, Material),
    /// The other condition is not met. `!` makes this.
    Not(Box<Condition>),
    /// Such a man stands on this square.
    On(Color, Role, Square),
    /// This side has the right to castle short.
    CastlesShort(Color),
    /// This side has the right to castle long.
    CastlesLong(Color),
    /// The number of legal moves is in this range.
    Moves(RangeInclusive<u128>),
    /// The side to move has this formation.
    Formation(Formation),
    /// No earlier ply has the position. This needs those plies.
    New,
    /// All of these are met.
    All(Vec<Condition>),
    /// At least one of these is met.
    Any(Vec<Condition>),
}

/// The men of one side. It parses from and displays as their letters, such as `KQPP`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Material([u32; Role::ALL.len()]);

impl Material {
    pub(crate) fn of(half: &Half) -> Material {
        Material(Role::ALL.map(|role| half.of(role).count_ones()))
    }
}

impl fmt::Display for Material {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letters = |role: Role| {
            char::from(role.letter(Color::White)).to_string().repeat(self.0[role as usize] as usize)
        };
        f.pad(&Role::ALL.into_iter().rev().map(letters).collect::<String>())
    }
}

impl Serialize for Material {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl FromStr for Material {
    type Err = Error;

    fn from_str(letters: &str) -> Result<Material> {
        let bad = || Error::input(format!("\"{}\" is not a king and other men", excerpt(letters)));
        let mut counts = [0; Role::ALL.len()];
        for letter in letters.bytes() {
            counts[Role::from_letter(letter).ok_or_else(bad)?.0 as usize] += 1;
        }
        if counts[Role::King as usize] == 1 { Ok(Material(counts)) } else { Err(bad()) }
    }
}

impl Not for Condition {
    type Output = Condition;

    fn not(self) -> Condition {
        match self {
            Condition::Not(inner) => *inner,
            plain => Condition::Not(Box::new(plain)),
        }
    }
}

impl Condition {
    /// Reads conditions with commas between them, which must all be met. Within each, `and` binds
    /// more tightly than `or`.
    ///
    /// # Errors
    ///
    /// `Input`, if one of them is not understood.
    pub fn parse_list(text: &str) -> Result<Vec<Condition>> {
        let mut list = Vec::new();
        for part in text.split(',') {
            match part.parse()? {
                Condition::All(parts) => list.extend(parts),
                other => list.push(other),
            }
        }
        Ok(list)
    }

    /// Whether it, or any condition within it, passes a test.
    pub(crate) fn has_part(&self, test: &dyn Fn(&Condition) -> bool) -> bool {
        match self {
            Condition::Not(inner) => inner.has_part(test),
            Condition::All(parts) | Condition::Any(parts) => {
                parts.iter().any(|it| it.has_part(test))
            }
            plain => test(plain),
        }
    }
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Condition> {
        let words: Vec<&str> = text.split_whitespace().collect();
        let read_all = |words: &[&str]| read_joined(words, "and", Condition::All, &read_one);
        read_joined(&words, "or", Condition::Any, &read_all)
    }
}

fn read_joined(
    words: &[&str],
    joint: &str,
    join: fn(Vec<Condition>) -> Condition,
    read: &dyn Fn(&[&str]) -> Result<Condition>,
) -> Result<Condition> {
    let parts = words.split(|word| word.eq_ignore_ascii_case(joint)).map(read);
    let mut parts = parts.collect::<Result<Vec<_>>>()?;
    Ok(if parts.len() == 1 { parts.remove(0) } else { join(parts) })
}

fn read_one(words: &[&str]) -> Result<Condition> {
    let text = words.concat();
    let lower = text.to_ascii_lowercase();
    let not = ["not-", "not", "no-", "!"].into_iter().find(|not| lower.starts_with(not));
    let start = not.map_or(0, str::len);
    let condition = match lower[start..].split_once('=') {
        // In these two, the case of a letter tells its side.
        Some(("on", value)) => read_man(&text[text.len() - value.len()..]),
        Some(("castling", value)) => read_rights(&text[text.len() - value.len()..]),
        Some(("formation", value)) => Some(Condition::Formation(value.parse()?)),
        _ => read_plain(&lower[start..]),
    };
    let condition = condition.ok_or_else(|| {
        let text = excerpt(&words.join(" "));
        Error::input(format!("the condition \"{text}\" is not understood; there are {SYNTAX}"))
    })?;
    Ok(if not.is_some() { !condition } else { condition })
}

fn read_man(text: &str) -> Option<Condition> {
    let (&letter, square) = text.as_bytes().split_first()?;
    let (role, color) = Role::from_letter(letter)?;
    Some(Condition::On(color, role, Square::parse(&square.to_ascii_lowercase())?))
}

fn read_rights(letters: &str) -> Option<Condition> {
    let right = |letter| match Role::from_letter(letter)? {
        (Role::King, color) => Some(Condition::CastlesShort(color)),
        (Role::Queen, color) => Some(Condition::CastlesLong(color)),
        _ => None,
    };
    let rights = |letters: &str| letters.bytes().map(right).collect::<Option<Vec<_>>>();
    match letters {
        "" => None,
        "-" | "none" => Some(!Condition::Any(rights("KQkq")?)),
        _ => rights(letters).map(Condition::All),
    }
}

fn read_plain(text: &str) -> Option<Condition> {
    if let Some(rest) = text.strip_prefix("moves") {
        return range(rest).map(Condition::Moves);
    }
    if let Some(rest) = text.strip_prefix("weight") {
        return range(rest).map(Condition::Weight);
    }
    if let Some(rest) = text.strip_prefix("men").or(text.strip_prefix("pieces")) {
        return range(rest).map(Condition::Men);
    }
    if let Some(rest) = text.strip_prefix("material=") {
        let (white, black) = rest.split_once('v')?;
        return Some(Condition::Material(white.parse().ok()?, black.parse().ok()?));
    }
    Some(match text.replace(['_', '-'], "").as_str() {
        "check" => Condition::Check,
        "new" => Condition::New,
        "mate" | "checkmate" => Condition::Mate,
        "stalemate" => Condition::Stalemate,
        "ep" | "enpassant" => Condition::EnPassant,
        "epdenied" => Condition::EnPassantDenied,
        _ => return None,
    })
}

fn range(text: &str) -> Option<RangeInclusive<u128>> {
    let (operator, number) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
    if let ("=", Some((low, high))) = (operator, number.split_once("..")) {
        return Some(low.parse().ok()?..=high.parse().ok()?);
    }
    let number: u128 = number.parse().ok()?;
    Some(match operator {
        "=" | "==" => number..=number,
        ">=" => number..=u128::MAX,
        "<=" => 0..=number,
        ">" => number.checked_add(1)?..=u128::MAX,
        "<" => 0..=number.checked_sub(1)?,
        _ => return None,
    })
}
