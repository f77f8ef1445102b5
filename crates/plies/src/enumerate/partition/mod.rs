//! Sends what a source's positions give rise to toward the shards of the new ply.

mod children;
mod loud;
mod router;
mod sieve;

pub use children::ChildRouter;
pub use router::{Entry, Router, Turns};
