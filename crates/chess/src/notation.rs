//! Moves as text: UCI and SAN, in and out.

use base::error::{Error, Result};
use base::message::excerpt;

use super::bitboard::{Bitboard, FILE_A, beside, rank};
use super::castling::Castling;
use super::{Color, Legal, MoveKind, Position, RawMove, Role, Square, attacks};

/// Why a text names no single move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadMove {
    Unreadable,
    Illegal,
    Ambiguous,
}

impl BadMove {
    pub fn describe(self) -> &'static str {
        match self {
            BadMove::Unreadable => "not a move in UCI or SAN",
            BadMove::Illegal => "illegal",
            BadMove::Ambiguous => "ambiguous",
        }
    }
}

/// What a text says about a move, in real squares.
struct MovePattern {
    role: Option<Role>,
    file: Option<u8>,
    rank: Option<u8>,
    to: Square,
    promotion: Option<Role>,
}

impl MovePattern {
    /// The squares that its file and rank allow, as the mover sees them.
    #[inline(always)]
    fn origins(&self, mover: Color) -> Bitboard {
        let origins = self.file.map_or(!0, |file| FILE_A << file) & self.rank.map_or(!0, rank);
        if mover == Color::White { origins } else { origins.swap_bytes() }
    }

    #[inline(always)]
    fn read(mut text: &[u8]) -> Option<MovePattern> {
        let mut promotion = None;
        if let [head @ .., last] = text
            && !last.is_ascii_digit()
        {
            promotion = Some(Role::from_letter(*last)?.0);
            text = head.strip_suffix(b"=").or(head.strip_suffix(b"/")).unwrap_or(head);
        }
        let (mut head, to) = text.split_at_checked(text.len().checked_sub(2)?)?;
        let mut pattern =
            MovePattern { role: None, file: None, rank: None, to: Square::parse(to)?, promotion };
        if let [letter @ b'A'..=b'Z', rest @ ..] = head {
            (pattern.role, head) = (Some(Role::from_letter(*letter)?.0), rest);
        }
        if let [file @ b'a'..=b'h', rest @ ..] = head {
            (pattern.file, head) = (Some(file - b'a'), rest);
        }
        if let [rank @ b'1'..=b'8', rest @ ..] = head {
            (pattern.rank, head) = (Some(rank - b'1'), rest);
        }
        if pattern.role.is_none() && pattern.file.and(pattern.rank).is_none() {
            // SAN without a letter is a pawn's move, and stays on its file unless it names another.
            pattern.role = Some(Role::Pawn);
            pattern.file = pattern.file.or(head.is_empty().then_some(pattern.to.file()));
        }
        matches!(head, [] | [b'x' | b'-' | b':']).then_some(pattern)
    }
}

/// Drops check marks, annotations and "e.p.".
fn bare(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text {
            [head @ .., b'+' | b'#' | b'!' | b'?'] => head,
            [head @ .., b'e', b'p'] | [head @ .., b'e', b'.', b'p', b'.'] => head,
            _ => return text,
        };
    }
}

impl Position {
    /// The one legal move that `text` names, in UCI or SAN.
    #[inline(always)]
    #[doc(hidden)]
    pub fn find_raw_move(&self, text: &[u8]) -> Result<RawMove, BadMove> {
        let text = bare(text);
        match MovePattern::read(text).and_then(|pattern| self.find_usual_move(&pattern)) {
            Some(mv) => Ok(mv),
            None => self.search_moves(text),
        }
    }

    /// Looks back from the destination, for an ordinary move that only one man could make.
    #[inline(always)]
    fn find_usual_move(&self, pattern: &MovePattern) -> Option<RawMove> {
        let role = pattern.role.filter(|_| pattern.promotion.is_none())?;
        let to = pattern.to.seen_by(self.turn);
        let origins = match role {
            Role::Pawn => self.usual_pawn_origins(to),
            _ => attacks::piece(role, to, self.occupied()),
        };
        let men = origins & self.us.of(role) & pattern.origins(self.turn);
        if !men.is_power_of_two() || self.us.all() & to.bit() != 0 {
            return None;
        }
        let mv = RawMove::ordinary(Square::lowest(men), to);
        (self.apply(mv).passed().checkers() == 0).then_some(mv)
    }

    /// Promotions are not usual, nor is en passant or a step that might allow it.
    #[inline(always)]
    fn usual_pawn_origins(&self, to: Square) -> Bitboard {
        let target = to.bit() & !rank(7);
        let empty = !self.occupied();
        let captures = beside(target & self.them.all()) >> 8;
        let single = (target & empty) >> 8;
        let passed = (target & empty & rank(3) & !beside(self.them.pawns())) >> 8;
        captures | single | (passed & empty) >> 8
    }

    /// Compares a text with every legal move.
    #[inline(never)]
    fn search_moves(&self, text: &[u8]) -> Result<RawMove, BadMove> {
        let legal = Legal::new(self);
        let castle = |fits: &dyn Fn(RawMove) -> bool| {
            let mut found = Err(BadMove::Illegal);
            legal.each_rare(|mv| {
                if mv.kind == MoveKind::Castle && fits(mv) {
                    found = Ok(mv);
                }
            });
            found
        };
        match text {
            b"O-O" | b"0-0" | b"o-o" | b"OO" => return castle(&|mv| mv.to > mv.from),
            b"O-O-O" | b"0-0-0" | b"o-o-o" | b"OOO" => return castle(&|mv| mv.to < mv.from),
            _ => {}
        }
        let pattern = MovePattern::read(text).ok_or(BadMove::Unreadable)?;
        let to = pattern.to.seen_by(self.turn);
        let movers: Bitboard = pattern.role.map_or(!0, |role| self.us.of(role));
        let starts_right = |mv: RawMove| movers & pattern.origins(self.turn) & mv.from.bit() != 0;
        let mut found = Err(BadMove::Illegal);
        let mut consider = |mv: RawMove| {
            if mv.to == to && mv.promotion() == pattern.promotion && starts_right(mv) {
                let first = found == Err(BadMove::Illegal);
                found = if first { Ok(mv) } else { Err(BadMove::Ambiguous) };
            }
        };
        legal.each_ordinary(to.bit(), &mut consider);
        legal.each_rare(&mut consider);
        if found == Err(BadMove::Illegal) && pattern.role.is_none() && pattern.promotion.is_none() {
            return castle(&|mv| starts_right(mv) && mv.castled_squares().0 == to);
        }
        found
    }

    /// Reads a line of moves separated by spaces or commas; move numbers are skipped.
    #[doc(hidden)]
    pub fn parse_raw_line(&self, line: &str) -> Result<Vec<RawMove>> {
        let mut position = *self;
        let mut moves = Vec::new();
        for word in line.split(|c: char| c.is_whitespace() || c == ',') {
            let text = match word.trim_start_matches(|c: char| c.is_ascii_digit()) {
                dotted if dotted.starts_with('.') => dotted.trim_start_matches('.'),
                _ => word,
            };
            if bare(text.as_bytes()).is_empty() {
                continue;
            }
            let mv = position.find_raw_move(text.as_bytes()).map_err(|bad| {
                let number = moves.len() + 1;
                let text = excerpt(text);
                let why = bad.describe();
                Error::input(format!("move {number}, \"{text}\", is {why} in {position}"))
            })?;
            moves.push(mv);
            position = position.apply(mv);
        }
        Ok(moves)
    }

    /// The position after a line of moves in UCI or SAN, such as `"e2e4 e7e5"` or `"1. e4 e5"`.
    ///
    /// # Errors
    ///
    /// `Input`, if a move cannot be read, is not legal, or could be either of two.
    pub fn after(&self, moves: &str) -> Result<Position> {
        Ok(self.parse_raw_line(moves)?.into_iter().fold(*self, |position, mv| position.apply(mv)))
    }

    #[doc(hidden)]
    pub fn uci(&self, mv: RawMove, castling: Castling) -> String {
        self.to_move(mv).uci(castling)
    }

    #[doc(hidden)]
    pub fn raw_san(&self, mv: RawMove) -> String {
        let mut text = match mv.kind {
            MoveKind::Castle => String::from(if mv.to > mv.from { "O-O" } else { "O-O-O" }),
            _ => self.san_without_check(mv),
        };
        let next = self.apply(mv);
        if next.is_check() {
            text.push(if next.count_moves() == 0 { '#' } else { '+' });
        }
        text
    }

    fn san_without_check(&self, mv: RawMove) -> String {
        let role = self.us.role_at(mv.from).unwrap_or(Role::Pawn);
        let from = mv.from.seen_by(self.turn);
        let mut text = String::new();
        if role == Role::Pawn {
            text.extend(self.is_capture(mv).then(|| from.file_char()));
        } else {
            text.push(role.letter(Color::White) as char);
            let mut rivals = Vec::new();
            Legal::new(self).each_ordinary(mv.to.bit(), |other| {
                if other.from != mv.from && self.us.of(role) & other.from.bit() != 0 {
                    rivals.push(other.from);
                }
            });
            let same_file = rivals.iter().any(|rival| rival.file() == mv.from.file());
            let same_rank = rivals.iter().any(|rival| rival.rank() == mv.from.rank());
            text.extend(
                (!rivals.is_empty() && (!same_file || same_rank)).then(|| from.file_char()),
            );
            text.extend(same_file.then(|| from.rank_char()));
        }
        text.extend(self.is_capture(mv).then_some('x'));
        text += &mv.to.seen_by(self.turn).to_string();
        if let Some(role) = mv.promotion() {
            text.extend(['=', role.letter(Color::White) as char]);
        }
        text
    }

    /// A line in SAN with move numbers, counting from 1.
    pub(crate) fn raw_san_line(&self, moves: &[RawMove]) -> String {
        self.numbered_san(1, moves).join(" ")
    }

    /// Each move of a line in SAN. The first, and each of White's, has its number.
    #[doc(hidden)]
    pub fn numbered_san(&self, mut number: u32, moves: &[RawMove]) -> Vec<String> {
        let mut position = *self;
        let mut words = Vec::new();
        for &mv in moves {
            let san = position.raw_san(mv);
            words.push(match position.turn {
                Color::White => format!("{number}.{san}"),
                Color::Black if words.is_empty() => format!("{number}...{san}"),
                Color::Black => san,
            });
            number += u32::from(position.turn == Color::Black);
            position = position.apply(mv);
        }
        words
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{played, scattered};

    #[test]
    fn looking_back_from_the_destination_equals_searching_every_move() {
        let mut found = 0;
        for position in played(71, 300).into_iter().chain(scattered(72, 300, 16)) {
            for start in ["", "a", "dx", "e", "N", "B", "R", "Q", "K", "Nb", "R1", "Qd8", "Pe2"] {
                for to in (0..64).map(Square::new) {
                    let text = format!("{start}{to}");
                    let expected = position.search_moves(text.as_bytes());
                    assert_eq!(position.find_raw_move(text.as_bytes()), expected, "{position}");
                    found += usize::from(expected.is_ok());
                }
            }
        }
        assert!(found > 10_000);
    }
}
