//! What a problem asks for.

use std::fmt;
use std::str::FromStr;

use super::MAX_MATE_LENGTH;
use crate::chess::{Castling, Color, Position, fen};
use crate::error::{Error, Result};
use crate::message::{Message, excerpt};

/// What the first player forces. It displays as a word, such as `Mate`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aim {
    /// He mates.
    Mate,
    /// He stalemates.
    Stalemate,
    /// He makes the other side mate him.
    Selfmate,
}

impl fmt::Display for Aim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Aim::Mate => "Mate",
            Aim::Stalemate => "Stalemate",
            Aim::Selfmate => "Selfmate",
        })
    }
}

/// What both players reach together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HelpedAim {
    /// The last move mates.
    Mate,
    /// The last move stalemates.
    Stalemate,
    /// The problem's diagram, from the start position: a proof game.
    Diagram,
}

/// It parses from and displays as `#3`, `s#2`, `=2`, `h#2.5`, `h=2` or `dia4.5`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stipulation {
    /// Against any defence, within this many moves.
    Forced(Aim, u8),
    /// With both sides helping, in exactly this many plies.
    Helped(HelpedAim, u32),
}

const FORCED: [(&str, Aim); 3] = [("#", Aim::Mate), ("=", Aim::Stalemate), ("s#", Aim::Selfmate)];
const HELPED: [(&str, HelpedAim); 3] =
    [("h#", HelpedAim::Mate), ("h=", HelpedAim::Stalemate), ("dia", HelpedAim::Diagram)];

impl Stipulation {
    pub(crate) fn checked(self) -> Result<Stipulation> {
        let moves = match self {
            Stipulation::Forced(_, moves) => moves,
            Stipulation::Helped(_, plies) => u8::try_from(plies.div_ceil(2)).unwrap_or(0),
        };
        super::check_length(moves).map(|()| self)
    }

    /// The side to move in the diagram, as problemists have it.
    pub(crate) fn usual_turn(self) -> Color {
        match self {
            Stipulation::Helped(HelpedAim::Diagram, plies) if plies % 2 == 1 => Color::Black,
            Stipulation::Helped(HelpedAim::Mate | HelpedAim::Stalemate, plies)
                if plies % 2 == 0 =>
            {
                Color::Black
            }
            _ => Color::White,
        }
    }

    /// The position from which play starts, given the problem's own.
    pub fn start(self, diagram: &Position) -> Position {
        match self {
            Stipulation::Helped(HelpedAim::Diagram, _) => Position::START,
            _ => *diagram,
        }
    }

    /// Reads a problem's position, with any warnings. In a FEN, the side to move begins. A bare
    /// placement follows problemists: White moves last or begins, and castling is allowed if king
    /// and rook are at home. Of a proof game's FEN, only the placement counts.
    ///
    /// # Errors
    ///
    /// `Input`, if the text is no position.
    pub fn read_position(self, text: &str, castling: Castling) -> Result<(Position, Vec<Message>)> {
        let mut fields = text.split_whitespace();
        let placement = fields.next().unwrap_or_default();
        if fields.next().is_some() && !matches!(self, Stipulation::Helped(HelpedAim::Diagram, _)) {
            return Position::from_fen(text, castling);
        }
        Ok((fen::set_up(placement, self.usual_turn(), castling)?, Vec::new()))
    }
}

impl FromStr for Stipulation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Stipulation> {
        let plain = text.to_lowercase().replace(' ', "").replace(',', ".");
        let (kind, length) = plain.split_at(plain.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        let (whole, has_half) = length.strip_suffix(".5").map_or((length, false), |it| (it, true));
        let moves = whole.strip_suffix(".0").unwrap_or(whole).parse::<u16>().ok();
        let forced = FORCED.into_iter().find(|&(name, _)| name == kind);
        let helped = HELPED.into_iter().find(|&(name, _)| name == kind);
        let stipulation = match (moves, forced, helped) {
            (Some(_), Some(_), _) if has_half => {
                return Err(Error::input("only helped play and proof games have half moves"));
            }
            (Some(moves), Some((_, aim)), _) => {
                Stipulation::Forced(aim, moves.try_into().unwrap_or(0))
            }
            (Some(moves), _, Some((_, aim))) => {
                Stipulation::Helped(aim, 2 * u32::from(moves) + u32::from(has_half))
            }
            _ => {
                return Err(Error::input(format!(
                    "the stipulation \"{}\" is not one of #N, s#N, =N, h#N, h=N and diaN, with N up to {MAX_MATE_LENGTH}",
                    excerpt(text)
                )));
            }
        };
        stipulation.checked()
    }
}

impl fmt::Display for Stipulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn name_of<T: PartialEq>(names: [(&'static str, T); 3], aim: T) -> &'static str {
            names.into_iter().find(|(_, named)| *named == aim).map_or("", |(name, _)| name)
        }
        match *self {
            Stipulation::Forced(aim, moves) => write!(f, "{}{moves}", name_of(FORCED, aim)),
            Stipulation::Helped(aim, plies) => {
                write!(f, "{}{}", name_of(HELPED, aim), f64::from(plies) / 2.0)
            }
        }
    }
}
