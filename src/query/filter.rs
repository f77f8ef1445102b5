//! The conditions of an export.

use crate::chess::Weighted;
use std::ops::RangeInclusive;

use crate::chess::bitboard::{Bitboard, beside, rank, squares};
use crate::chess::{Color, Half, MoveKind, Position, RawMove, Role};
use crate::error::{Error, Result};
use crate::message::excerpt;
use crate::store::{FinishedPly, StoreFolder};

const SYNTAX: &str = "check, mate, stalemate, ep, ep-denied, weight>=N, weight=A..B, men<N or material=KQPvKR, each perhaps after `not`";

#[derive(Clone, Debug)]
enum Test {
    Check,
    Mate,
    Stalemate,
    /// An en passant capture is legal.
    Passant,
    /// A double step can have been the last move, and the pawn beside it may not capture.
    PassantDenied,
    Weight(RangeInclusive<u128>),
    Men(RangeInclusive<u128>),
    /// The number of each role, for White and for Black.
    Material([[u32; 6]; 2]),
}

/// All of some conditions.
#[derive(Default)]
pub struct Filter {
    /// Each test, and the outcome wanted of it.
    tests: Vec<(Test, bool)>,
    previous: Option<FinishedPly>,
}

impl Filter {
    /// Conditions are separated by commas or `and`.
    pub fn parse(texts: &[String], store: &StoreFolder, ply: u32) -> Result<Filter> {
        let mut filter = Filter::default();
        for term in
            texts.iter().flat_map(|text| text.split(',')).flat_map(|text| text.split(" and "))
        {
            let bare: String = term.to_lowercase().split_whitespace().collect();
            let negated = ["not-", "not", "no-", "!"].iter().find_map(|not| bare.strip_prefix(not));
            let test = Test::parse(negated.unwrap_or(&bare)).ok_or_else(|| {
                Error::input(format!(
                    "the condition \"{}\" is not understood; there are {SYNTAX}",
                    excerpt(term)
                ))
            })?;
            if matches!(test, Test::PassantDenied) && ply > 0 {
                filter.previous = Some(store.stored_ply(ply - 1)?);
            }
            filter.tests.push((test, negated.is_none()));
        }
        Ok(filter)
    }

    pub fn is_empty(&self) -> bool {
        self.tests.is_empty()
    }

    pub fn passes(&self, Weighted { position, weight }: &Weighted) -> Result<bool> {
        for (test, wanted) in &self.tests {
            let holds = match test {
                Test::Check => position.is_check(),
                Test::Mate => position.is_checkmate(),
                Test::Stalemate => position.is_stalemate(),
                Test::Passant => position.them.passant_pawn() != 0,
                Test::PassantDenied => self.denied_pawn(position)? != 0,
                Test::Weight(range) => range.contains(weight),
                Test::Men(range) => range.contains(&position.occupied().count_ones().into()),
                Test::Material(material) => {
                    position.sides().map(|half| count_roles(&half)) == *material
                }
            };
            if holds != *wanted {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// If denied captures are what is asked for, gives each position its en passant square. That
    /// is for writing FENs: no move may be made from them afterwards.
    pub fn mark_denied_captures(&self, positions: &mut [Weighted]) -> Result<()> {
        if self.tests.iter().any(|test| matches!(test, (Test::PassantDenied, true))) {
            for Weighted { position, .. } in positions {
                position.them = position.them.with_marks(self.denied_pawn(position)?);
            }
        }
        Ok(())
    }

    /// A position does not record a capture that is illegal, so take the step back and ask the
    /// ply before.
    fn denied_pawn(&self, position: &Position) -> Result<Bitboard> {
        let Some(previous) = self.previous.as_ref().filter(|_| position.them.passant_pawn() == 0)
        else {
            return Ok(0);
        };
        let empty = !position.occupied();
        let stepped = position.them.pawns()
            & rank(4)
            & beside(position.us.pawns())
            & empty >> 8
            & empty >> 16;
        for pawn in squares(stepped).filter(|pawn| position.passant_capturers(pawn.bit()) == 0) {
            let mut before = position.passed();
            let to = pawn.seen_by(Color::Black);
            let step = RawMove { from: to.back(16), to, kind: MoveKind::Passing };
            before.us = before.us.moved(to, step.from);
            // The step may have passed up an en passant capture of its own.
            let open = squares(before.them.pawns() & rank(4))
                .map(|victim| before.with_passant(victim.bit()));
            for candidate in open.filter(|open| *open != before).chain([before]) {
                if previous.weight_of(&candidate)?.0 > 0 && candidate.raw_moves().contains(&step) {
                    return Ok(pawn.bit());
                }
            }
        }
        Ok(0)
    }
}

fn count_roles(half: &Half) -> [u32; 6] {
    Role::ALL.map(|role| half.of(role).count_ones())
}

impl Test {
    fn parse(text: &str) -> Option<Test> {
        if let Some(rest) = text.strip_prefix("weight") {
            return range(rest).map(Test::Weight);
        }
        if let Some(rest) = text.strip_prefix("men").or(text.strip_prefix("pieces")) {
            return range(rest).map(Test::Men);
        }
        if let Some(rest) = text.strip_prefix("material=") {
            let (white, black) = rest.split_once('v')?;
            return Some(Test::Material([material(white)?, material(black)?]));
        }
        Some(match text.replace(['_', '-'], "").as_str() {
            "check" => Test::Check,
            "mate" | "checkmate" => Test::Mate,
            "stalemate" => Test::Stalemate,
            "ep" | "enpassant" => Test::Passant,
            "epdenied" => Test::PassantDenied,
            _ => return None,
        })
    }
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

fn material(letters: &str) -> Option<[u32; 6]> {
    let mut counts = [0; 6];
    for letter in letters.bytes() {
        counts[Role::from_letter(letter)?.0 as usize] += 1;
    }
    (counts[Role::King as usize] == 1).then_some(counts)
}
