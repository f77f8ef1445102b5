//! perft(2), where nearly all counting time goes.
//!
//! Positions come as the rows of a [`tile`], or [`loose`]. Either way they are put in the order
//! that suits the kernel, and cut into each [`batch`] that [`sliced`] counts at once.

mod batch;
mod each;
mod loose;
mod sliced;
#[cfg(test)]
mod tests;
mod tile;
mod weighted;

pub use each::EachCount;
pub use weighted::{Nodes, TwoPlies};

use chess::{Color, Half, Position};

/// Each half is as its owner sees it. Whose turn it is makes no difference to a count.
#[inline(always)]
fn position_of(mover: &Half, member: &Half) -> Position {
    Position { us: *mover, them: member.flipped(), turn: Color::White }
}
