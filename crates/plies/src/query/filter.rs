//! Tests positions against the conditions of an export.

use base::error::Result;
use base::runtime::Context;
use chess::bitboard::{Bitboard, beside, rank, squares};
use chess::{Color, Half, MoveKind, Position, RawMove, Weighted};
use store::{FinishedPly, StoreFolder};
use tiles::HalfTest;

use super::condition::{Condition, Material};
use super::earlier::EarlierPositions;
use crate::enumerate::formation::Formation;

/// All of some conditions.
#[derive(Default)]
pub struct Filter<'a> {
    conditions: &'a [Condition],
    previous: Option<FinishedPly>,
    earlier: Option<EarlierPositions>,
}

/// Whether it tells apart any weights over 1.
fn needs_weights(condition: &Condition) -> bool {
    let Condition::Weight(range) = condition else { return false };
    *range.start() > 2 || (2..u128::MAX).contains(range.end())
}

/// The answer that one side's men give to a condition, if they settle it. They are as it sees them.
fn settled_by(condition: &Condition, men: &Half, side: Color, is_to_move: bool) -> Option<bool> {
    let settle = |part| settled_by(part, men, side, is_to_move);
    // One part with this answer settles the whole, and so do all parts with the other.
    let join = |parts: &[Condition], decisive: bool| {
        let mut whole = Some(!decisive);
        for part in parts {
            match settled_by(part, men, side, is_to_move) {
                Some(answer) if answer == decisive => return Some(decisive),
                Some(_) => {}
                None => whole = None,
            }
        }
        whole
    };
    let below_king = men.kings() - 1;
    match *condition {
        Condition::On(color, role, square) if color == side => {
            Some(men.of(role) & square.seen_by(side).bit() != 0)
        }
        Condition::CastlesShort(color) if color == side => {
            Some(men.castling_rooks() & !below_king != 0)
        }
        Condition::CastlesLong(color) if color == side => {
            Some(men.castling_rooks() & below_king != 0)
        }
        Condition::Formation(formation) if is_to_move => {
            Some(Formation::of_men(men, side) == formation)
        }
        Condition::EnPassant if !is_to_move => Some(men.passant_pawn() != 0),
        Condition::Material(white, black) => {
            (Material::of(men) != [white, black][side as usize]).then_some(false)
        }
        Condition::Not(ref inner) => settle(inner).map(|answer| !answer),
        Condition::All(ref parts) => join(parts, false),
        Condition::Any(ref parts) => join(parts, true),
        _ => None,
    }
}

impl HalfTest for Filter<'_> {
    fn may_pass(&self, men: &Half, side: Color, is_to_move: bool) -> bool {
        self.conditions.iter().all(|it| settled_by(it, men, side, is_to_move) != Some(false))
    }
}

impl<'a> Filter<'a> {
    pub fn new(
        context: &Context,
        conditions: &'a [Condition],
        store: &StoreFolder,
        ply: &FinishedPly,
    ) -> Result<Filter<'a>> {
        let mut filter = Filter { conditions, ..Filter::default() };
        if conditions.iter().any(|it| it.has_part(&needs_weights)) {
            ply.expect_weights()?;
        }
        if filter.asks_for(&Condition::EnPassantDenied) && ply.number() > 0 {
            filter.previous = Some(store.stored_ply(ply.number() - 1)?);
        }
        if filter.asks_for(&Condition::New) {
            filter.earlier = Some(EarlierPositions::gather(context, store, ply.number())?);
        }
        Ok(filter)
    }

    fn asks_for(&self, wanted: &Condition) -> bool {
        self.conditions.iter().any(|it| it.has_part(&|part| part == wanted))
    }

    /// What lets a scan pass over whole tiles and rows.
    pub fn half_test(&self) -> Option<&dyn HalfTest> {
        (!self.is_empty()).then_some(self)
    }

    pub fn is_empty(&self) -> bool {
        self.conditions.is_empty()
    }

    pub fn passes(&self, one: &Weighted) -> Result<bool> {
        self.has_answer(one, self.conditions, false).map(|has_failed| !has_failed)
    }

    /// Whether any of some conditions has this answer.
    fn has_answer(&self, one: &Weighted, conditions: &[Condition], answer: bool) -> Result<bool> {
        for condition in conditions {
            if self.meets(one, condition)? == answer {
                return Ok(true);
            }
        }
        Ok(false)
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
            Condition::Moves(range) => range.contains(&position.count_moves().into()),
            Condition::New => !self.earlier.as_ref().map_or(Ok(false), |it| it.has(position))?,
            Condition::On(..)
            | Condition::CastlesShort(_)
            | Condition::CastlesLong(_)
            | Condition::Formation(_) => {
                let Position { us, them, turn } = *position;
                let by_waiting = || settled_by(condition, &them.flipped(), !turn, false);
                settled_by(condition, &us, turn, true).or_else(by_waiting) == Some(true)
            }
            Condition::Not(inner) => !self.meets(one, inner)?,
            Condition::All(parts) => !self.has_answer(one, parts, false)?,
            Condition::Any(parts) => self.has_answer(one, parts, true)?,
        })
    }

    /// If denied captures are what is asked for, gives each position its en passant square. That
    /// is for writing FENs: no move may be made from them afterwards.
    pub fn mark_denied_captures(&self, positions: &mut [Weighted]) -> Result<()> {
        if self.asks_for(&Condition::EnPassantDenied) {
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
