//! The kernel: perft(2) of hundreds of positions at once. Nearly all counting time goes here.
//!
//! It rests on two ideas. First, the positions of a batch are *bit-sliced*: a vector holds one fact
//! about all of them, such as "a black knight stands on f6", with a bit for each. A rule of chess
//! is then a few Boolean operations. Second, a move changes few of the replies. So the replies are
//! counted once, as if the mover had passed, and each move adds only its difference.
//!
//! ```text
//! position of the batch           0  1  2  3
//! Black's bishop reaches b4       1  1  0  1     (in position 2 his own pawn is in the way)
//! and goes on to a3               1  1  0  1
//! White can play b4               1  0  1  1     (in position 1 a knight stands on b3)
//! so b4 takes away Ba3            1  0  0  1
//! ```
//!
//! ```text
//! passed = the replies to a pass, for each position
//! for each move (from, to) that any position has:
//!     lanes = the positions in which it is legal
//!     count += passed, in those lanes
//!     count += the replies that now go through `from`, or take on `to`
//!     count -= the replies that went through `to`, and those of a man that is taken
//!     where it checks or pins: count the replies that are left
//! ```
//!
//! A breakdown needs only the first half of that, the moves and their checks.
//!
//! The work grows with the squares that any position of a batch uses, so they should be as alike
//! as can be. Positions come as the rows of a [`tile`], or [`loose`]. Either way they are put in
//! order, and cut into each [`batch`] that [`sliced`] counts at once.

mod batch;
mod category;
mod each;
mod hands;
mod loose;
mod sliced;
#[cfg(test)]
mod tests;
mod tile;
mod weighted;

pub use category::{CATEGORIES, Category, Question};
pub use each::EachCount;
pub use tile::sort_key;
pub use weighted::{BulkCounter, Sums};

use chess::{Color, Half, Position};

/// Each half is as its owner sees it. Whose turn it is makes no difference to a count.
#[inline(always)]
fn position_of(mover: &Half, opponent: &Half) -> Position {
    Position { us: *mover, them: opponent.flipped(), turn: Color::White }
}
