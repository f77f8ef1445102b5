//! Every distinct chess position at each ply, on disk and within a memory cap, and exact deep
//! perft counts from those sets.
//!
//! ```
//! use uniqpos::{Options, Position, Store};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let dir = folder.path();
//! let options = Options::default().memory(64 << 20);
//! let store = Store::build(dir, &Position::START, 4, &options)?;
//!
//! let ply = store.ply(4)?;
//! assert_eq!((ply.unique(), ply.paths()), (72_078, 197_281));
//! assert_eq!(ply.weight(&Position::START.after("Nf3 Nf6 Nc3 Nc6")?)?, 4);
//!
//! let mut mates = 0;
//! for entry in ply.iter() {
//!     let (position, weight) = entry?;
//!     mates += if position.is_checkmate() { weight } else { 0 };
//! }
//! assert_eq!(mates, 8);
//!
//! assert_eq!(Store::open(dir)?.perft(4, 2, &options)?, 119_060_324);
//! # Ok::<(), uniqpos::Error>(())
//! ```

mod api;
mod book;
mod chess;
#[doc(hidden)]
pub mod cli;
mod cluster;
mod enumerate;
mod error;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod formats;
mod job;
mod query;
mod simd;
mod perft;
mod runtime;
mod solve;
mod store;
mod uci;
mod verify;

pub use api::{Options, Ply, Positions, Store, perft};
pub use chess::{Position, Record};
pub use error::{Error, ErrorKind, Result};
