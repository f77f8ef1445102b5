//! Every distinct chess position at each ply, on disk and within a memory cap, and exact deep
//! perft counts from those sets.
//!
//! ```
//! use uniqpos::{Build, Count, Options, Position};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let dir = folder.path();
//! let options = Options::default().memory(64 << 20);
//! let store = Build::to_ply(4).run(dir, &options)?;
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
//! assert_eq!(Count::new(4, 2).run(dir, &options)?.nodes, 119_060_324);
//! # Ok::<(), uniqpos::Error>(())
//! ```

pub mod analysis;
mod api;
mod block;
pub mod book;
mod certificate;
mod chess;
pub mod cluster;
mod enumerate;
mod error;
mod formats;
mod fs;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod job;
mod kernel;
mod message;
mod options;
mod perft;
mod query;
mod runtime;
mod simd;
pub mod solve;
mod store;
pub mod uci;
mod verify;

pub use api::{
    Build, Census, Count, Counted, Forecast, Lookup, Night, Origin, Overnight, Ply, Positions,
    ShardStats, Store, Verify, breakdown, divide, perft,
};
pub use certificate::{Certificate, Check, Checked};
pub use chess::{Castling, Color, Move, Position, Record, Role, Square};
pub use enumerate::dry_run::PlyForecast;
pub use enumerate::some_shards::{CountedShard, CountedShards, ShardChoice};
#[cfg(feature = "bench")]
#[doc(hidden)]
pub use enumerate::stages;
pub use error::{Error, ErrorKind, Result};
pub use formats::scoresheet::Scoresheet;
pub use job::{Phase, PhaseState, UnitId};
pub use message::{Message, Remedy};
pub use options::{Options, Resources};
pub use perft::dry_run::CountForecast;
pub use perft::{Breakdown, Divide};
pub use query::census::CensusCounts;
pub use query::condition::{Condition, Material};
pub use query::export::{Export, Exported, Format};
pub use query::histogram::Bin;
pub use query::material::MaterialRow;
pub use query::stats::{CensusRow, PlyStats};
pub use query::status::{Status, UnfinishedJob};
pub use query::summary::{FinishedCount, Summary};
pub use runtime::{Progress, units};
pub use store::layout::MAX_SHARDS;
pub use store::manifest::{MAX_PLY, Machine, Seconds};
pub use verify::check::{PlyCheck, Verification};
pub use verify::diff::{Difference, StoreDiff};
pub use verify::published::{Comparison, Published};
pub use verify::recheck::Recheck;

/// The examples of the library's manual run as tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryManual;
