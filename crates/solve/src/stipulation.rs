//! What a problem asks for.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use base::error::{Error, Result};
use base::message::{Message, excerpt};
use chess::{Castling, Color, Move, Position, fen};

use super::continuation::Continuation;
use crate::continuation::mating_moves;

/// The longest mate that can be asked for, in moves.
pub const MAX_MATE_LENGTH: u8 = 200;

pub fn check_length(moves: u8) -> Result<()> {
    if !(1..=MAX_MATE_LENGTH).contains(&moves) {
        return Err(Error::input(format!("a mate's length is from 1 to {MAX_MATE_LENGTH}")));
    }
    Ok(())
}

/// What the first player forces. It displays in words, such as `Mate`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aim {
    /// He mates.
    Mate,
    /// He stalemates.
    Stalemate,
    /// He makes the other side mate him.
    Selfmate,
    /// The same, where either side must mate if it can.
    Reflexmate,
    /// He mates with his last move, and never sooner.
    ExactMate,
    /// He is mated after his last move, and never sooner.
    ExactSelfmate,
    /// A selfmate, where only the other side must mate if it can.
    SemiReflexmate,
}

impl Aim {
    /// Whether reaching it in fewer moves is a failure.
    pub fn is_exact(self) -> bool {
        matches!(self, Aim::ExactMate | Aim::ExactSelfmate)
    }

    /// Whether the last move is the defender's.
    pub(crate) fn ends_with_defence(self) -> bool {
        matches!(self, Aim::Selfmate | Aim::Reflexmate | Aim::ExactSelfmate | Aim::SemiReflexmate)
    }

    /// Those of some lengths that count as a solution, if the last is the one asked for.
    pub(crate) fn lengths(self, all: RangeInclusive<u8>) -> RangeInclusive<u8> {
        let (first, last) = all.into_inner();
        if self.is_exact() { first.max(last)..=last } else { first..=last }
    }
}

impl fmt::Display for Aim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Aim::Mate => "Mate",
            Aim::Stalemate => "Stalemate",
            Aim::Selfmate => "Selfmate",
            Aim::Reflexmate => "Reflexmate",
            Aim::SemiReflexmate => "Semi-reflexmate",
            Aim::ExactMate => "Exact mate",
            Aim::ExactSelfmate => "Exact selfmate",
        })
    }
}

/// What is reached where nobody defends.
///
/// In a *series* one side makes move after move, and only the last of them may give check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HelpedAim {
    /// The last move mates.
    Mate,
    /// The last move stalemates.
    Stalemate,
    /// The problem's diagram, from the start position: a proof game.
    Diagram,
    /// The last move mates, and there is no other kind of move to make.
    Selfmate,
    /// A series ends with mate.
    SeriesMate,
    /// A series ends with stalemate.
    SeriesStalemate,
    /// After a series, the other side mates.
    SeriesHelpmate,
    /// After a series, the other side stalemates.
    SeriesHelpStalemate,
    /// After a series, the other side has only moves that mate.
    SeriesSelfmate,
    /// The last move mates, and neither side has passed over a mate before.
    Reflexmate,
    /// After a series that passes over no mate, the other side can mate, and so must.
    SeriesReflexmate,
    /// White reaches the problem's diagram from the start position, by a series.
    SeriesDiagram,
}

impl HelpedAim {
    /// For a series: the plies that follow it.
    pub(crate) fn plies_after_series(self) -> Option<u32> {
        use HelpedAim::*;
        match self {
            Mate | Stalemate | Diagram | Selfmate | Reflexmate => None,
            SeriesMate | SeriesStalemate | SeriesDiagram => Some(0),
            SeriesHelpmate | SeriesHelpStalemate | SeriesSelfmate | SeriesReflexmate => Some(1),
        }
    }

    /// The plies at the end that are forced, and so make no further solutions.
    pub(crate) fn forced_plies(self) -> u32 {
        use HelpedAim::*;
        matches!(self, Selfmate | SeriesSelfmate | Reflexmate | SeriesReflexmate).into()
    }

    /// The fewest plies that it can be asked in.
    pub(crate) fn least_plies(self) -> u32 {
        1 + self.plies_after_series().unwrap_or(self.forced_plies())
    }

    /// Whether one side makes move after move.
    pub fn is_series(self) -> bool {
        self.plies_after_series().is_some()
    }

    /// The length of so many plies, as a stipulation gives it.
    pub fn moves(self, plies: u32) -> f64 {
        match self.plies_after_series() {
            Some(after) => f64::from(plies) - f64::from(after),
            None => f64::from(plies) / 2.0,
        }
    }
}

/// It parses from and displays as problemists write it, such as `#3`, `h=2.5` or `ser-h#9`.
///
/// ```
/// # mod uniqpos { pub use {chess::*, base::error::Error, base::options::Options, uniqpos_solve as solve}; }
/// use uniqpos::solve::{HelpedAim, Stipulation};
///
/// assert_eq!("h#2.5".parse::<Stipulation>()?, Stipulation::Helped(HelpedAim::Mate, 5));
/// # Ok::<(), uniqpos::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stipulation {
    /// Against any defence, within this many moves.
    Forced(Aim, u8),
    /// With no defence, in exactly this many plies of both sides together.
    Helped(HelpedAim, u32),
    /// The same, where a shorter way is no flaw.
    ExactHelped(HelpedAim, u32),
}

const FORCED: &[(&str, Aim)] = &[
    ("#", Aim::Mate),
    ("=", Aim::Stalemate),
    ("s#", Aim::Selfmate),
    ("r#", Aim::Reflexmate),
    ("semi-r#", Aim::SemiReflexmate),
    ("exact-#", Aim::ExactMate),
    ("exact-s#", Aim::ExactSelfmate),
];
const HELPED: &[(&str, HelpedAim)] = &[
    ("h#", HelpedAim::Mate),
    ("h=", HelpedAim::Stalemate),
    ("hs#", HelpedAim::Selfmate),
    ("hr#", HelpedAim::Reflexmate),
    ("ser-#", HelpedAim::SeriesMate),
    ("ser-=", HelpedAim::SeriesStalemate),
    ("ser-h#", HelpedAim::SeriesHelpmate),
    ("ser-h=", HelpedAim::SeriesHelpStalemate),
    ("ser-s#", HelpedAim::SeriesSelfmate),
    ("ser-r#", HelpedAim::SeriesReflexmate),
    ("dia", HelpedAim::Diagram),
    ("ser-dia", HelpedAim::SeriesDiagram),
];

impl Stipulation {
    /// The stipulation that has the same solutions, and is no `ExactHelped`.
    #[must_use]
    pub fn plain(self) -> Stipulation {
        match self {
            Stipulation::ExactHelped(aim, plies) => Stipulation::Helped(aim, plies),
            other => other,
        }
    }

    /// What Popeye's `WhiteToPlay` makes of it. `None` for forced play.
    pub(crate) fn a_ply_shorter(mut self) -> Option<Stipulation> {
        let (Stipulation::Helped(aim, plies) | Stipulation::ExactHelped(aim, plies)) = &mut self
        else {
            return None;
        };
        // With a half move, the other side begins already.
        let is_shortened = *aim != HelpedAim::Diagram && !aim.is_series() && *plies % 2 == 1;
        *plies -= u32::from(!is_shortened);
        Some(self)
    }

    pub(crate) fn checked(self) -> Result<Stipulation> {
        let moves = match self {
            Stipulation::Forced(_, moves) => moves,
            Stipulation::ExactHelped(..) => return self.plain().checked().map(|_| self),
            Stipulation::Helped(aim, plies) if plies < aim.least_plies() => 0,
            Stipulation::Helped(aim, plies) => aim.moves(plies).ceil() as u8,
        };
        check_length(moves).map(|()| self)
    }

    /// The side to move in the diagram, as problemists have it.
    pub(crate) fn usual_turn(self) -> Color {
        use HelpedAim::*;
        match self.plain() {
            Stipulation::Helped(Diagram | Selfmate | Reflexmate, plies) if plies % 2 == 1 => {
                Color::Black
            }
            Stipulation::Helped(Mate | Stalemate, plies) if plies % 2 == 0 => Color::Black,
            Stipulation::Helped(SeriesHelpmate | SeriesHelpStalemate | SeriesDiagram, _) => {
                Color::Black
            }
            _ => Color::White,
        }
    }

    /// The side whose moves are numbered, if play begins here.
    pub(crate) fn numbered_side(self, start: &Position) -> Color {
        use HelpedAim::*;
        match self.plain() {
            Stipulation::Helped(Mate | Stalemate | Selfmate | Reflexmate, plies)
                if plies % 2 == 1 =>
            {
                !start.turn
            }
            _ => start.turn,
        }
    }

    /// A solution of the problem in `diagram`, as a magazine prints it.
    ///
    /// # Errors
    ///
    /// `Input`, if a move is not legal.
    pub fn spell(self, diagram: &Position, line: &[Move]) -> Result<String> {
        let start = self.start(diagram);
        let mut play = Continuation { line: line.into(), moves: Vec::new() };
        if matches!(self.plain(), Stipulation::Helped(aim, _) if aim.forced_plies() > 0) {
            play.line.pop();
            play.moves = mating_moves(&play.end(&start)?);
        }
        play.spell(&start, self.numbered_side(&start))
    }

    /// The position from which play starts, given the problem's own.
    pub fn start(self, diagram: &Position) -> Position {
        if self.is_proof_game() { Position::START } else { *diagram }
    }

    /// Whether the problem's own position is the one to reach.
    pub(crate) fn is_proof_game(self) -> bool {
        matches!(
            self.plain(),
            Stipulation::Helped(HelpedAim::Diagram | HelpedAim::SeriesDiagram, _)
        )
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
        if fields.next().is_some() && !self.is_proof_game() {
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
        let forced = FORCED.iter().find(|&&(name, _)| name == kind);
        let helped = HELPED.iter().find(|&&(name, _)| name == kind.trim_start_matches("exact-"));
        let has_half_moves = helped.is_some_and(|(_, aim)| !aim.is_series());
        let stipulation = match (moves, forced, helped) {
            (Some(_), ..)
                if has_half && !has_half_moves && (forced.is_some() || helped.is_some()) =>
            {
                return Err(Error::input("only helped play and proof games have half moves"));
            }
            (Some(moves), Some(&(_, aim)), _) => {
                Stipulation::Forced(aim, moves.try_into().unwrap_or(0))
            }
            (Some(moves), _, Some(&(_, aim))) => {
                let moves = u32::from(moves);
                let in_series = aim.plies_after_series().map(|after| moves + after);
                let plies = in_series.unwrap_or(2 * moves + u32::from(has_half));
                if kind.starts_with("exact-") {
                    Stipulation::ExactHelped(aim, plies)
                } else {
                    Stipulation::Helped(aim, plies)
                }
            }
            _ => return Err(unknown(text)),
        };
        stipulation.checked()
    }
}

fn unknown(text: &str) -> Error {
    let forced = FORCED.iter().map(|(name, _)| name);
    let names = forced.chain(HELPED.iter().map(|(name, _)| name));
    let kinds: Vec<String> = names.map(|name| format!("{name}N")).collect();
    Error::input(format!(
        "the stipulation \"{}\" is not one of {}, with N up to {MAX_MATE_LENGTH}",
        excerpt(text),
        kinds.join(", ")
    ))
}

impl fmt::Display for Stipulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn name_of<T: PartialEq>(names: &[(&'static str, T)], aim: T) -> &'static str {
            names.iter().find(|(_, named)| *named == aim).map_or("", |(name, _)| name)
        }
        match *self {
            Stipulation::Forced(aim, moves) => write!(f, "{}{moves}", name_of(FORCED, aim)),
            Stipulation::ExactHelped(..) => write!(f, "exact-{}", self.plain()),
            Stipulation::Helped(aim, plies) => {
                write!(f, "{}{}", name_of(HELPED, aim), aim.moves(plies))
            }
        }
    }
}
