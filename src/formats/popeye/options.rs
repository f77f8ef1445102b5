//! Popeye's `Option` command.

use std::time::Duration;

use super::words::{Words, keyword};
use crate::chess::Square;
use crate::error::Result;
use crate::message::Message;

/// What the options of a problem come to.
#[derive(Clone, Default)]
pub struct ProblemOptions {
    pub wants_variations: bool,
    pub wants_tries: bool,
    pub white_begins: bool,
    /// The problem is solved with the colours' parts exchanged: as well, or instead.
    pub is_duplex: bool,
    pub is_half_duplex: bool,
    /// The kings and rooks that have moved.
    pub no_castling: Vec<Square>,
    /// The square that a pawn has just skipped.
    pub passant: Option<Square>,
    pub time: Option<Duration>,
    pub warnings: Vec<Message>,
}

#[derive(Clone, Copy)]
enum OptionKind {
    Variations,
    Tries,
    WhiteToPlay,
    Duplex,
    HalfDuplex,
    NoCastling,
    EnPassant,
    MaxTime,
    /// It changes only what Popeye prints, or how quick it is.
    Harmless,
    /// It makes Popeye leave out some of the play.
    Shortcut,
    /// It changes the rules.
    Unorthodox,
}

const OPTIONS: [(&str, OptionKind); 33] = [
    ("variation", OptionKind::Variations),
    ("setplay", OptionKind::Variations),
    ("try", OptionKind::Tries),
    ("defence", OptionKind::Tries),
    ("whitetoplay", OptionKind::WhiteToPlay),
    ("duplex", OptionKind::Duplex),
    ("halfduplex", OptionKind::HalfDuplex),
    ("nocastling", OptionKind::NoCastling),
    ("enpassant", OptionKind::EnPassant),
    ("maxtime", OptionKind::MaxTime),
    ("movenumbers", OptionKind::Harmless),
    ("noboard", OptionKind::Harmless),
    ("nothreat", OptionKind::Harmless),
    ("noshortvariations", OptionKind::Harmless),
    ("intelligent", OptionKind::Harmless),
    ("beep", OptionKind::Harmless),
    ("suppressgrid", OptionKind::Harmless),
    ("writegrid", OptionKind::Harmless),
    ("keepmatingpiece", OptionKind::Shortcut),
    ("threat", OptionKind::Shortcut),
    ("maxflightsquares", OptionKind::Shortcut),
    ("maxsolutions", OptionKind::Shortcut),
    ("nontrivial", OptionKind::Shortcut),
    ("startmovenumber", OptionKind::Shortcut),
    ("stoponshortsolutions", OptionKind::Shortcut),
    ("nowk", OptionKind::Unorthodox),
    ("nobk", OptionKind::Unorthodox),
    ("nullmoves", OptionKind::Unorthodox),
    ("postkeyplay", OptionKind::Unorthodox),
    ("quodlibet", OptionKind::Unorthodox),
    ("castlingmutuallyexclusive", OptionKind::Unorthodox),
    ("lastcapture", OptionKind::Unorthodox),
    ("goalisend", OptionKind::Unorthodox),
];
const MAX_WARNINGS: usize = 16;

impl ProblemOptions {
    /// Reads options, for as long as they come.
    pub fn read(&mut self, words: &mut Words) -> Result<()> {
        let number = |word: &str| word.parse::<u32>().ok();
        while let Some((name, kind)) =
            words.take_if(|word| Some((word.to_owned(), keyword(word, &OPTIONS)?)))
        {
            match kind {
                OptionKind::Variations => self.wants_variations = true,
                OptionKind::Tries => self.wants_tries = true,
                OptionKind::WhiteToPlay => self.white_begins = true,
                OptionKind::Duplex => self.is_duplex = true,
                OptionKind::HalfDuplex => self.is_half_duplex = true,
                OptionKind::NoCastling => {
                    self.no_castling.extend(words.squares()?);
                    self.no_castling.sort();
                    self.no_castling.dedup();
                }
                // The square that is skipped, alone or between the pawn's own two.
                OptionKind::EnPassant => {
                    self.passant = words.squares().map(|it| Some(it[it.len() / 2]))?
                }
                OptionKind::MaxTime => {
                    self.time = Some(Duration::from_secs(words.expect("seconds", number)?.into()));
                }
                OptionKind::Shortcut if self.warnings.len() < MAX_WARNINGS => {
                    let cause = format!("the option {name} is left out, and all play is searched");
                    self.warnings.push(words.locate(cause));
                }
                OptionKind::Harmless | OptionKind::Shortcut => {}
                OptionKind::Unorthodox => {
                    return Err(words.error(format!("the option {name} is not supported")));
                }
            }
            while words.take_if(number).is_some() {}
        }
        Ok(())
    }
}
