//! What an export may ask of a position, and how that is written.

use std::fmt;
use std::ops::{Not, RangeInclusive};
use std::str::FromStr;

use base::error::{Error, Result};
use base::message::excerpt;
use chess::{Color, Half, Role};
use serde::{Serialize, Serializer};

const SYNTAX: &str = "check, mate, stalemate, ep, ep-denied, weight>=N, weight=A..B, men<N or \
                      material=KQPvKR, each perhaps after `not`";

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
    /// Reads conditions with commas or `and` between them.
    ///
    /// # Errors
    ///
    /// `Input`, if one of them is not understood.
    pub fn parse_list(text: &str) -> Result<Vec<Condition>> {
        text.split(',').flat_map(|part| part.split(" and ")).map(str::parse).collect()
    }
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Condition> {
        let bare: String = text.to_lowercase().split_whitespace().collect();
        let negated = ["not-", "not", "no-", "!"].iter().find_map(|not| bare.strip_prefix(not));
        let condition = read_plain(negated.unwrap_or(&bare)).ok_or_else(|| {
            let text = excerpt(text);
            Error::input(format!("the condition \"{text}\" is not understood; there are {SYNTAX}"))
        })?;
        Ok(if negated.is_some() { !condition } else { condition })
    }
}

fn read_plain(text: &str) -> Option<Condition> {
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
