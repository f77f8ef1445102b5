//! Colours and kinds of men.

use std::ops::Not;

/// A side. It displays as `White` or `Black`.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Color {
    White,
    Black,
}

impl Color {
    #[doc(hidden)]
    pub const BOTH: [Color; 2] = [Color::White, Color::Black];

    pub(crate) const fn name(self) -> &'static str {
        match self {
            Color::White => "White",
            Color::Black => "Black",
        }
    }
}

impl std::fmt::Display for Color {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}

impl Not for Color {
    type Output = Color;

    #[inline(always)]
    fn not(self) -> Color {
        match self {
            Color::White => Color::Black,
            Color::Black => Color::White,
        }
    }
}

/// A kind of man.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    Pawn,
    Knight,
    Bishop,
    Rook,
    Queen,
    King,
}

impl Role {
    #[doc(hidden)]
    pub const ALL: [Role; 6] =
        [Role::Pawn, Role::Knight, Role::Bishop, Role::Rook, Role::Queen, Role::King];
    #[doc(hidden)]
    pub const PROMOTIONS: [Role; 4] = [Role::Queen, Role::Rook, Role::Bishop, Role::Knight];

    /// The FEN letter: upper case for White.
    #[doc(hidden)]
    pub const fn letter(self, color: Color) -> u8 {
        let upper = b"PNBRQK"[self as usize];
        match color {
            Color::White => upper,
            Color::Black => upper.to_ascii_lowercase(),
        }
    }

    #[doc(hidden)]
    pub const fn from_letter(letter: u8) -> Option<(Role, Color)> {
        let role = match letter.to_ascii_uppercase() {
            b'P' => Role::Pawn,
            b'N' => Role::Knight,
            b'B' => Role::Bishop,
            b'R' => Role::Rook,
            b'Q' => Role::Queen,
            b'K' => Role::King,
            _ => return None,
        };
        Some((role, if letter.is_ascii_uppercase() { Color::White } else { Color::Black }))
    }
}
