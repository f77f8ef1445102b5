//! The starts of Chess960, by Scharnagl's numbers.

use base::error::{Error, Result};

use super::bitboard::rank;
use super::{Color, Half, Position, Role, Square};

pub const STARTS: u32 = 960;

/// A side's men, with both castling rights. The number's digits place each bishop on its colour,
/// then the queen and the knights on the squares that are left; the rooks flank the king.
fn army(number: u32) -> Half {
    let number = number as usize;
    let bishops = [2 * (number % 4) + 1, 2 * (number / 4 % 4)];
    let mut free: Vec<usize> = (0..8).filter(|file| !bishops.contains(file)).collect();
    let queen = free.remove(number / 16 % 6);
    let mut pairs = (0..5).flat_map(|first| (first + 1..5).map(move |second| (first, second)));
    let (first, second) = pairs.nth(number / 96).unwrap_or_default();
    let knights = [free.remove(second), free.remove(first)];
    let on =
        |files: &[usize]| files.iter().fold(0, |set, &file| set | Square::at(file as u8, 0).bit());
    let rooks = on(&[free[0], free[2]]);
    Half::default()
        .with(Role::Pawn, rank(1))
        .with(Role::Bishop, on(&bishops))
        .with(Role::Queen, on(&[queen]))
        .with(Role::Knight, on(&knights))
        .with(Role::King, on(&[free[1]]))
        .with(Role::Rook, rooks)
        .with_marks(rooks)
}

impl Position {
    /// The Chess960 start in which White and Black have these numbers.
    ///
    /// ```
    /// # mod uniqpos { pub use {uniqpos_chess::*, base::error::Error}; }
    /// use uniqpos::Position;
    ///
    /// assert_eq!(Position::chess960(518, 518)?, Position::START);
    /// assert!(Position::chess960(0, 959)?.to_string().starts_with("rkrnnqbb/"));
    /// assert!(Position::chess960(0, 959)?.to_string().contains("/BBQNNRKR w"));
    /// # Ok::<(), uniqpos::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `Input`, if a number is over 959.
    pub fn chess960(white: u32, black: u32) -> Result<Position> {
        if white.max(black) >= STARTS {
            return Err(Error::input("the starts of Chess960 have the numbers 0 to 959"));
        }
        Ok(Position::from_sides([army(white), army(black).flipped()], Color::White))
    }
}
