//! Formations, by which the positions of a ply are counted.

use std::fmt;
use std::str::FromStr;

use base::error::{Error, Result};
use base::fs::sealed::decimal;
use base::message::excerpt;
use base::sort::cold_sort;
use chess::bitboard::{Bitboard, rank, squares};
use chess::{Color, Half, Position, Square};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tiles::formation_of;

const MOST_PAWNS: u32 = 8;

/// The squares of those pawns of the side to move that have left their home rank.
///
/// It displays and parses as those squares in alphabetical order, such as `d4 e4`, or as `none`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Formation(#[doc(hidden)] pub Bitboard);

impl Formation {
    /// The formation of a position.
    pub fn of(position: &Position) -> Formation {
        Formation::of_men(&position.us, position.turn())
    }

    pub(crate) fn of_men(men: &Half, color: Color) -> Formation {
        let pawns = formation_of(men);
        Formation(if color == Color::Black { pawns.swap_bytes() } else { pawns })
    }

    /// Fails if a pawn of this side would still be at home on one of the squares.
    #[doc(hidden)]
    pub fn expect_side(self, color: Color, ply: u32) -> Result<Formation> {
        let home = rank(if color == Color::White { 1 } else { 6 });
        match squares(self.0 & home).next() {
            Some(square) => Err(Error::input(format!(
                "{color} is to move at ply {ply}, and a pawn on {square} has not left its home rank; leave it out"
            ))),
            None => Ok(self),
        }
    }

    /// Those that have one pawn more or less.
    #[doc(hidden)]
    pub fn neighbours(self) -> impl Iterator<Item = Formation> {
        let others = squares(!(rank(0) | rank(7))).map(move |square| self.0 ^ square.bit());
        others.filter(|pawns| pawns.count_ones() <= MOST_PAWNS).map(Formation)
    }
}

impl fmt::Display for Formation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names: Vec<String> = squares(self.0).map(|square| square.to_string()).collect();
        cold_sort(&mut names, Clone::clone);
        f.pad(&if names.is_empty() { "none".into() } else { names.join(" ") })
    }
}

/// The squares may come in any order, with spaces, commas or `+` between them.
impl FromStr for Formation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Formation> {
        let refuse = |cause: &str| {
            let text = excerpt(text);
            Error::input(format!(
                "\"{text}\" is no formation, such as \"d4 e4\" or \"none\": {cause}"
            ))
        };
        let lower = text.trim().to_lowercase();
        if lower == "none" {
            return Ok(Formation(0));
        }
        let mut pawns = 0;
        for name in lower.split([' ', ',', '+']).filter(|name| !name.is_empty()) {
            let square = Square::parse(name.as_bytes()).filter(|it| (1..7).contains(&it.rank()));
            let square = square.ok_or_else(|| refuse("pawns stand on a2 to h7"))?;
            if pawns & square.bit() != 0 {
                return Err(refuse("it has a square twice"));
            }
            pawns |= square.bit();
        }
        if !(1..=MOST_PAWNS).contains(&pawns.count_ones()) {
            return Err(refuse("it must have 1 to 8 squares"));
        }
        Ok(Formation(pawns))
    }
}

impl Serialize for Formation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Formation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Formation, D::Error> {
        decimal::deserialize(deserializer)
    }
}
