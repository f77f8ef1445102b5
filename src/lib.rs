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

#![warn(missing_docs, clippy::missing_errors_doc)]

pub mod analysis;
mod api;
pub mod book;
pub mod cluster;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
pub mod solve;
pub mod uci;

pub use api::{
    Build, Census, Count, Counted, CountedPart, Forecast, Lookup, Night, Origin, Overnight,
    OvernightPly, PartTotals, Ply, PlyNight, PositionFile, Positions, ShardStats, Store, Verify,
    breakdown, divide, perft,
};
pub use base::MAX_PLY;
pub use base::error::{Error, ErrorKind, Result};
pub use base::job::Seconds;
pub use base::job::{Phase, PhaseState, UnitId};
pub use base::message::{Message, Remedy};
pub use base::options::{Options, Resources};
pub use base::runtime::{Progress, units};
pub use certificates::recounts::{Confirmation, Counts as RecountedCounts, Recount, Recounted};
pub use certificates::summary::{CertifiedPly, FinishedCount, Summary};
pub use certificates::{
    AnyCertificate, Certificate, Check, Checked, Formation, FormationCheck, FormationsChecked,
    Mismatch, PlyCertificate,
};
pub use chess::{Castling, Color, Move, Position, Record, Role, Square};
pub use formats::columns::Column;
#[doc(hidden)]
pub use formats::columns::Field;
pub use formats::scoresheet::Scoresheet;
pub use plies::enumerate::dry_run::PlyForecast;
pub use plies::enumerate::formations::PlyCounts;
#[cfg(feature = "bench")]
#[doc(hidden)]
pub use plies::enumerate::stages;
pub use plies::perft::dry_run::CountForecast;
pub use plies::perft::{Breakdown, CheckKinds, Divide};
pub use plies::query::census::CensusCounts;
pub use plies::query::condition::{Condition, Material};
pub use plies::query::export::{Export, Exported, Format};
pub use plies::query::histogram::Bin;
pub use plies::query::material::MaterialRow;
pub use plies::query::stats::{CensusRow, PlyStats};
pub use plies::query::status::{Status, UnfinishedJob};
pub use plies::verify::check::{PlyCheck, Verification};
pub use plies::verify::diff::{Difference, StoreDiff};
pub use plies::verify::published::{Comparison, Published};
pub use plies::verify::recheck::Recheck;
pub use store::layout::MAX_SHARDS;
pub use store::manifest::Machine;

/// The examples of the library's manual run as tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryManual;
