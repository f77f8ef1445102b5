//! From one ply to the next: partition into spill, then deduplicate shard by shard.

mod cut;
pub mod disk_outlook;
pub mod dry_run;
pub mod estimate;
pub mod formation;
pub mod formations;
pub mod goal;
mod hints;
pub mod merge;
pub mod overlay;
mod overlay_run;
mod parcel;
pub mod part;
mod partition;
pub mod plan;
pub mod ply_files;
mod ply_sink;
pub mod ply_step;
mod quiet;
pub mod roots;
pub mod sample;
pub mod shuffle;
mod skew;
mod source;
#[cfg(feature = "bench")]
pub mod stages;
mod tally;
#[cfg(test)]
mod tests;
mod tile_men;
mod two_steps;
pub mod workers;

use base::MAX_PLY;
use base::error::{Error, Result};

pub use self::goal::{Ending, Goal};
pub use self::hints::PlanHints;
pub use self::source::Roots;
pub use self::source::Source;

pub fn check_ply(ply: u32) -> Result<()> {
    if ply > MAX_PLY {
        return Err(Error::input(format!("the highest ply, and the greatest depth, is {MAX_PLY}")));
    }
    Ok(())
}
