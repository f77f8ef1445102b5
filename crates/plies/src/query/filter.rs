//! Tests positions against the conditions of an export.

use base::error::Result;
use chess::bitboard::{Bitboard, beside, rank, squares};
use chess::{Color, MoveKind, Position, RawMove, Weighted};
use store::{FinishedPly, StoreFolder};

use super::condition::{Condition, Material};

/// All of some conditions.
#[derive(Default)]
pub struct Filter<'a> {
    conditions: &'a [Condition],
    previous: Option<FinishedPly>,
}

fn needs_ply_before(condition: &Condition) -> bool {
    match condition {
        Condition::Not(inner) => needs_ply_before(inner),
        plain => *plain == Condition::EnPassantDenied,
    }
}

impl<'a> Filter<'a> {
    pub fn new(conditions: &'a [Condition], store: &StoreFolder, ply: u32) -> Result<Filter<'a>> {
        let before = ply.checked_sub(1).filter(|_| conditions.iter().any(needs_ply_before));
        Ok(Filter { conditions, previous: before.map(|ply| store.stored_ply(ply)).transpose()? })
    }

    pub fn is_empty(&self) -> bool {
        self.conditions.is_empty()
    }

    pub fn passes(&self, one: &Weighted) -> Result<bool> {
        for condition in self.conditions {
            if !self.meets(one, condition)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn meets(&self, one: &Weighted, condition: &Condition) -> Result<bool> {
        let position = &one.position;
        Ok(match condition {
            Condition::Check => position.is_check(),
            Condition::Mate => position.is_checkmate(),
            Condition::Stalemate => position.is_stalemate(),
            Condition::EnPassant => position.them.passant_pawn() != 0,
            Condition::EnPassantDenied => self.denied_pawn(position)? != 0,
            Condition::Weight(range) => range.contains(&one.weight),
            Condition::Men(range) => range.contains(&position.occupied().count_ones().into()),
            &Condition::Material(white, black) => {
                position.sides().map(|half| Material::of(&half)) == [white, black]
            }
            Condition::Not(inner) => !self.meets(one, inner)?,
        })
    }

    /// If denied captures are what is asked for, gives each position its en passant square. That
    /// is for writing FENs: no move may be made from them afterwards.
    pub fn mark_denied_captures(&self, positions: &mut [Weighted]) -> Result<()> {
        if self.conditions.contains(&Condition::EnPassantDenied) {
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
