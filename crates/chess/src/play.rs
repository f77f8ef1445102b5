//! Moves and men as the library's users see them: on their real squares, and checked.

use std::fmt;

use base::error::{Error, Result};

use super::{Castling, Color, Legal, MoveKind, Position, RawMove, Role, Square};

/// A move that is legal in the position that it came from. It displays in UCI.
///
/// ```
/// # mod uniqpos { pub use {uniqpos_chess::*, base::error::Error}; }
/// use uniqpos::Position;
///
/// let mv = Position::START.parse_move("Nf3")?;
/// assert_eq!(mv.to_string(), "g1f3");
/// assert!(Position::START.legal_moves().into_iter().any(|legal| legal == mv));
///
/// let next = Position::START.play(mv)?;
/// assert!(next.play(mv).is_err());
/// # Ok::<(), uniqpos::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Move {
    from: Square,
    /// For castling, the rook's square.
    to: Square,
    promotion: Option<Role>,
    /// For castling, how its position spells it.
    castling: Option<Castling>,
}

impl Move {
    /// The square that the man leaves.
    pub fn from(self) -> Square {
        self.from
    }

    /// The square on which it arrives. For castling, that is the king's.
    pub fn to(self) -> Square {
        if !self.is_castling() {
            return self.to;
        }
        let (king, _) = RawMove::ordinary(self.from, self.to).castled_squares();
        Square::at(king.file(), self.from.rank())
    }

    /// What a pawn becomes.
    pub fn promotion(self) -> Option<Role> {
        self.promotion
    }

    /// Whether it castles.
    pub fn is_castling(self) -> bool {
        self.castling.is_some()
    }

    /// The move in UCI. Castling is the king taking his rook if `castling` is Chess960, or if the
    /// position has rights that standard chess has not.
    pub fn uci(self, castling: Castling) -> String {
        let takes_rook =
            castling == Castling::Chess960 || self.castling == Some(Castling::Chess960);
        let mut text = format!("{}{}", self.from, if takes_rook { self.to } else { self.to() });
        text.extend(self.promotion.map(|role| char::from(role.letter(Color::Black))));
        text
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.uci(Castling::Standard))
    }
}

impl Position {
    /// The side to move.
    pub fn turn(&self) -> Color {
        self.turn
    }

    /// The man on a square, if there is one.
    ///
    /// ```
    /// # mod uniqpos { pub use {uniqpos_chess::*, base::error::Error}; }
    /// use uniqpos::{Color, Position, Role, Square};
    ///
    /// let square: Square = "e1".parse()?;
    /// assert_eq!(Position::START.piece_at(square), Some((Color::White, Role::King)));
    /// # Ok::<(), uniqpos::Error>(())
    /// ```
    pub fn piece_at(&self, square: Square) -> Option<(Color, Role)> {
        let mut sides = self.sides().into_iter().zip(Color::BOTH);
        sides.find_map(|(half, color)| Some((color, half.role_at(square)?)))
    }

    /// The squares of one side's men of one kind, a bit each, with a1 as bit 0.
    #[inline]
    pub fn men(&self, color: Color, role: Role) -> u64 {
        let seen = if color == self.turn { self.us.of(role) } else { self.them.of(role) };
        if self.turn == Color::White { seen } else { seen.swap_bytes() }
    }

    /// Every legal move, in no promised order.
    pub fn legal_moves(&self) -> Vec<Move> {
        let mut moves = Vec::with_capacity(64);
        Legal::new(self).each(|mv| moves.push(self.to_move(mv)));
        moves
    }

    /// The position after a move.
    ///
    /// # Errors
    ///
    /// `Input`, if the move is not legal here.
    #[inline]
    pub fn play(&self, mv: Move) -> Result<Position> {
        Ok(self.apply(self.to_raw(mv)?))
    }

    /// The one legal move that a text names, in UCI or SAN.
    ///
    /// # Errors
    ///
    /// `Input`, unless the text names exactly one legal move.
    pub fn parse_move(&self, text: &str) -> Result<Move> {
        match self.parse_line(text)?[..] {
            [mv] => Ok(mv),
            _ => Err(Error::input("expected exactly one move")),
        }
    }

    /// Reads moves in UCI or SAN, separated by spaces or commas. Move numbers are skipped.
    ///
    /// # Errors
    ///
    /// `Input`, if a move cannot be read, is not legal, or could be either of two.
    pub fn parse_line(&self, text: &str) -> Result<Vec<Move>> {
        Ok(self.to_line(&self.parse_raw_line(text)?))
    }

    /// A legal move in standard algebraic notation.
    ///
    /// # Errors
    ///
    /// `Input`, if the move is not legal here.
    pub fn san(&self, mv: Move) -> Result<String> {
        Ok(self.raw_san(self.to_raw(mv)?))
    }

    /// A legal line in standard algebraic notation, with move numbers that count from 1.
    ///
    /// # Errors
    ///
    /// `Input`, if a move is not legal.
    pub fn san_line(&self, line: &[Move]) -> Result<String> {
        Ok(self.raw_san_line(&self.to_raw_line(line)?))
    }

    /// The board as lines of text, from White's side.
    pub fn diagram(&self) -> String {
        let home_rank = if self.turn == Color::White { 0 } else { 7 };
        let mut text = String::new();
        for (rank, row) in self.letters().chunks(8).enumerate().rev() {
            text += &format!("{} ", rank + 1);
            for &letter in row {
                text.extend([' ', if letter == 0 { '.' } else { char::from(letter) }]);
            }
            if rank == home_rank {
                text += &format!("   {} to move", self.turn);
            }
            text.push('\n');
        }
        text + "   a b c d e f g h\n"
    }

    #[inline]
    #[doc(hidden)]
    pub fn to_move(self, mv: RawMove) -> Move {
        let spelling = || Castling::chess960_if(!self.castles_as_standard());
        Move {
            from: mv.from.seen_by(self.turn),
            to: mv.to.seen_by(self.turn),
            promotion: mv.promotion(),
            castling: (mv.kind == MoveKind::Castle).then(spelling),
        }
    }

    #[inline]
    #[doc(hidden)]
    pub fn to_raw(self, mv: Move) -> Result<RawMove> {
        let ordinary = RawMove::ordinary(mv.from.seen_by(self.turn), mv.to.seen_by(self.turn));
        if mv.promotion.is_none() && !mv.is_castling() && Legal::has_ordinary(&self, ordinary) {
            return Ok(ordinary);
        }
        self.find_rare(mv)
    }

    #[cold]
    fn find_rare(self, mv: Move) -> Result<RawMove> {
        let mut found = None;
        Legal::new(&self).each_rare(|raw| {
            let legal = self.to_move(raw);
            let is_same = Move { castling: mv.castling, ..legal } == mv;
            if is_same && legal.is_castling() == mv.is_castling() {
                found = Some(raw);
            }
        });
        found.ok_or_else(|| Error::input(format!("{mv} is illegal in {self}")))
    }

    #[doc(hidden)]
    pub fn to_line(mut self, raw_line: &[RawMove]) -> Vec<Move> {
        let mut line = Vec::new();
        for &mv in raw_line {
            line.push(self.to_move(mv));
            self = self.apply(mv);
        }
        line
    }

    #[doc(hidden)]
    pub fn to_raw_line(mut self, line: &[Move]) -> Result<Vec<RawMove>> {
        let mut raw_line = Vec::new();
        for &mv in line {
            let raw = self.to_raw(mv)?;
            raw_line.push(raw);
            self = self.apply(raw);
        }
        Ok(raw_line)
    }
}
