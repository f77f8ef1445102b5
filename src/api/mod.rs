//! The library's interface to counts and stores.

mod build;
mod census;
mod count;
mod each;
mod forecast;
mod origin;
mod overnight;
mod parts;
mod ply;
mod ply_night;
mod store;
mod verify;

pub use build::Build;
pub use census::Census;
pub use count::{Count, Counted};
pub use each::PositionFile;
pub use forecast::Forecast;
pub use origin::Origin;
pub use overnight::{Night, Overnight};
pub use parts::{CountedPart, PartTotals, SumOfParts, sum_parts};
pub use ply::{Lookup, Ply, Positions, ShardStats};
pub use ply_night::{OvernightPly, PlyNight};
pub use store::Store;
pub use verify::Verify;

use base::error::Result;
use base::options::Options;
use chess::Position;
use plies::perft::{self, Breakdown, Divide, Measure, Tally};

/// The number of move sequences of exactly `depth` plies. A large count goes through a temporary
/// store, in the working folder unless [`Options::tmp`] names another.
///
/// ```
/// use uniqpos::{Options, Position, perft};
///
/// assert_eq!(perft(&Position::START, 5, &Options::default())?, 4_865_609);
/// # Ok::<(), uniqpos::Error>(())
/// ```
///
/// # Errors
///
/// `Input`, if the depth is over [`MAX_PLY`](crate::MAX_PLY). `Space`, if the disk or its limit is
/// too small. `Overflow`, if the count passes 2^128.
pub fn perft(root: &Position, depth: u32, options: &Options) -> Result<u128> {
    Ok(tally(root, depth, Measure::Nodes, options)?.nodes())
}

/// As [`perft()`], for each first move.
///
/// # Errors
///
/// As [`perft()`].
pub fn divide(root: &Position, depth: u32, options: &Options) -> Result<Divide> {
    Ok(Divide::new(root, &tally(root, depth, Measure::Divide, options)?))
}

/// As [`perft()`], with the captures, checks, mates and so on among the last moves.
///
/// # Errors
///
/// As [`perft()`].
pub fn breakdown(root: &Position, depth: u32, options: &Options) -> Result<Breakdown> {
    Ok(Breakdown::from(&tally(root, depth, Measure::Breakdown, options)?))
}

fn tally(root: &Position, depth: u32, measure: Measure, options: &Options) -> Result<Tally> {
    options.run(|context| perft::perft(context, root, depth, measure))
}
