//! The moves by which a book's positions were reached.
//!
//! A position keeps these, and not the moves that leave it, since a filter may drop the position
//! before. With the man that it took and the rights that it ended, a move fixes that position.

use std::fmt::Write;

use bytemuck::{Pod, Zeroable};
use chess::bitboard::{Bitboard, squares};
use chess::{Color, Position, RawMove, Role, Square};

use super::keys;

/// From the low bits up: Polyglot's code of the move, the man taken, the file of an en passant
/// right that has ended, the files of the mover's rooks that may no longer castle, and a mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub struct Arrival(pub u32);

const TAKEN_AT: u32 = 15;
const PASSANT_AT: u32 = 18;
const ROOKS_AT: u32 = 22;
const PASSED: u32 = 1 << 30;
const BARRED: u32 = 1 << 31;
/// As the man taken, after the five roles: a rook that could have castled.
const CASTLING_ROOK: u32 = 6;

/// Why a book has a move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Standing {
    /// It was played, or the book does not say which moves were.
    Played,
    /// Nobody played it, but it leads to a position of the book. It is never chosen.
    Transposes,
    /// It only transposes, and an audit has passed it.
    Passed,
}

impl Arrival {
    /// For the position that a game starts from.
    pub const NONE: Arrival = Arrival(0);
    /// For a line of a book that does not say. No move goes from h8 to h8.
    pub const ANY: Arrival = Arrival(0xfff);

    /// `after` is what the move makes of `before`.
    #[inline(always)]
    pub fn of(before: &Position, mv: RawMove, after: &Position) -> Arrival {
        let taken = match before.them.role_at(mv.to) {
            _ if before.them.castling_rooks() & mv.to.bit() != 0 => CASTLING_ROOK,
            role => role.map_or(0, |role| role as u32 + 1),
        };
        let passant = squares(before.them.passant_pawn()).next().map_or(0, |it| it.file() + 1);
        let rooks = before.us.castling_rooks() ^ after.them.castling_rooks().swap_bytes();
        let code = u32::from(keys::code(before, mv));
        Arrival(
            code | taken << TAKEN_AT
                | u32::from(passant) << PASSANT_AT
                | (rooks as u32) << ROOKS_AT,
        )
    }

    /// The same move after a double step that cannot be taken, which only a Polyglot key tells apart.
    pub fn after_double_step(self, pawn: Bitboard) -> Arrival {
        let file = squares(pawn).next().map_or(0, |it| it.file() + 1);
        Arrival(self.0 | u32::from(file) << PASSANT_AT)
    }

    pub fn passed(self) -> Arrival {
        Arrival(self.0 | PASSED)
    }

    /// An audit has pruned the move, or a repertoire marks it as bad, though other moves still lead to its position.
    pub fn barred(self) -> Arrival {
        Arrival(self.0 | BARRED)
    }

    /// How a position with these arrivals has the move. `None` if it is barred.
    pub fn standing_among(self, known: &[Arrival]) -> Option<Standing> {
        if known.contains(&self.barred()) {
            None
        } else if known.contains(&self) || known.contains(&Arrival::ANY) {
            Some(Standing::Played)
        } else if known.contains(&self.passed()) {
            Some(Standing::Passed)
        } else {
            Some(Standing::Transposes)
        }
    }

    /// Appends the form `b7a8qxr/a8*`: the move, the man taken, the rights ended, and the mark.
    pub fn write(self, mover: Color, out: &mut String) {
        if self == Arrival::ANY {
            return out.push('?');
        }
        let field = |at: u32, bits: u32| self.0 >> at & ((1 << bits) - 1);
        let letter = |role: u32| char::from(Role::ALL[role as usize].letter(Color::Black));
        let [from, to] = [6, 0].map(|at| Square::new(field(at, 6) as u8));
        out.extend([from.file_char(), from.rank_char(), to.file_char(), to.rank_char()]);
        out.extend((field(12, 3) > 0).then(|| letter(field(12, 3))));
        let mut rights = Vec::new();
        match field(TAKEN_AT, 3) {
            0 => {}
            CASTLING_ROOK => {
                out.push_str("xr");
                rights.push(to);
            }
            taken => out.extend(['x', letter(taken - 1)]),
        }
        rights.extend(squares(field(ROOKS_AT, 8).into()).map(|rook| rook.seen_by(mover)));
        let passant = field(PASSANT_AT, 4).checked_sub(1);
        rights.extend(passant.map(|file| Square::at(file as u8, 5).seen_by(mover)));
        for (index, right) in rights.into_iter().enumerate() {
            let _ = write!(out, "{}{right}", if index == 0 { "/" } else { "" });
        }
        out.extend(
            [(PASSED, '*'), (BARRED, '-')].iter().filter(|it| self.0 & it.0 != 0).map(|it| it.1),
        );
    }

    /// Reads what [`Arrival::write`] writes, or `none`.
    pub fn parse(text: &str, mover: Color) -> Option<Arrival> {
        let (text, mark) = match text.as_bytes() {
            b"?" => return Some(Arrival::ANY),
            b"none" => return Some(Arrival::NONE),
            [rest @ .., b'*'] => (rest, PASSED),
            [rest @ .., b'-'] => (rest, BARRED),
            all => (all, 0),
        };
        let role =
            |letter| Role::from_letter(letter).map(|(role, _)| role as u32).filter(|&it| it < 5);
        let (from, text) = text.split_at_checked(2)?;
        let (to, mut text) = text.split_at_checked(2)?;
        let to = Square::parse(to)?;
        let mut code = mark | (Square::parse(from)?.index() << 6 | to.index()) as u32;
        if let [letter @ (b'n' | b'b' | b'r' | b'q'), rest @ ..] = text {
            code |= role(*letter)? << 12;
            text = rest;
        }
        let mut taken = 0;
        if let [b'x', letter, rest @ ..] = text {
            taken = role(*letter)? + 1;
            text = rest;
        }
        let rights = if text.is_empty() { text } else { text.strip_prefix(b"/")? };
        for right in rights.chunks(2) {
            let right = Square::parse(right)?;
            match right.seen_by(mover).rank() {
                0 => code |= 1 << (ROOKS_AT + u32::from(right.file())),
                5 if code >> PASSANT_AT & 15 == 0 => {
                    code |= u32::from(right.file() + 1) << PASSANT_AT
                }
                7 if right == to => taken = CASTLING_ROOK,
                _ => return None,
            }
        }
        Some(Arrival(code | taken << TAKEN_AT))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn an_arrival_fixes_the_position_before_and_survives_as_text() {
        let root = "r3k2r/1P4p1/8/5P2/2p5/8/1P4p1/R3K2R w KQkq -".parse::<Position>().unwrap();
        let mut level = vec![root];
        let mut parents = HashMap::new();
        for _ in 0..3 {
            for before in std::mem::take(&mut level) {
                for mv in before.raw_moves() {
                    let after = before.apply(mv);
                    let arrival = Arrival::of(&before, mv, &after);
                    assert_eq!(*parents.entry((after, arrival.0)).or_insert(before), before);
                    for marked in [arrival, arrival.passed(), arrival.barred()] {
                        let mut text = String::new();
                        marked.write(before.turn, &mut text);
                        assert_eq!(Arrival::parse(&text, before.turn), Some(marked), "{text}");
                    }
                    level.push(after);
                }
            }
        }
        assert_eq!(Arrival::parse("e2e9", Color::White), None);
    }
}
