//! The rules of chess and Chess960. This crate knows no files.
//!
//! A board is always held as the side to move sees it, with its home on the first rank, so the
//! move generator has no colours. Notation and records turn it the right way up again.

pub mod attacks;
pub mod bitboard;
mod castling;
pub mod checks;
pub mod chess960;
mod direction;
pub mod fen;
pub mod half;
pub mod hash;
pub mod legal;
pub mod moves;
pub mod notation;
pub mod piece;
mod play;
pub mod position;
pub mod reach;
pub mod record;
pub mod square;
pub mod testing;
#[cfg(test)]
mod tests;
mod weighted;

pub use castling::Castling;
pub use direction::{Direction, Slide};
pub use half::Half;
pub use legal::Legal;
pub use moves::{MoveKind, RawMove};
pub use piece::{Color, Role};
pub use play::Move;
pub use position::Position;
pub use record::Record;
pub use square::Square;
pub use weighted::{Visit, Weighted};
