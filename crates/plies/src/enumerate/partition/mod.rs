//! The partition: sends what a ply's positions give rise to toward the shards of the next ply.
//!
//! A position's shard depends on its mover, and on the signature of its opponent. A *quiet* move
//! takes nothing and promotes nothing, so it changes neither the waiting side, which is the next
//! mover, nor its own side's signature. All quiet children of a position therefore fall into one
//! shard, and it is enough to send the parent there. The merge makes them. Only the *noisy* moves,
//! about one in ten, are made here: captures, promotions, castling, and double steps beside a pawn.
//!
//! Both are sent a row at a time. Here White is to move, and Black has played e5:
//!
//! ```text
//!                  lanes:  e4   d4   f4   Nc3
//! row of e5                 1    1    1    1    -> as parents, to the shard of "e5"
//! its captures on e5        .    1    .    .    -> as children, to the shard of "e5 taken"
//!                           .    .    1    .       and of White's new signature
//! ```
//!
//! A row of this ply is a column of the next, since the sides change places.
//!
//! ```text
//! for each tile:
//!     transpose its movers into a set of lanes for each square
//!     for each row:
//!         send the row, with the movers as parents
//!         for each noisy move that any lane has against the row's opponent:
//!             lanes = those in which it is legal
//!             send those lanes, with the movers after the move as children
//! ```
//!
//! [`noisy`] finds the moves, and [`router`] their shards, for which [`packing`] makes parcels. A
//! mover is sent in full only once, and then by one of the [`aliases`]. [`sieve`] passes over rows
//! that give nothing to the shards of the current pass.

mod actions;
mod aliases;
mod batch;
mod children;
mod lists;
mod noisy;
mod one_row;
mod packing;
mod router;
mod sieve;

pub use batch::{Batch, Cells, Entry, Turns};
pub use children::ChildRouter;
pub use router::Router;
