//! Counting from a stored ply.

use std::path::Path;

use super::Origin;
use crate::chess::Position;
use crate::enumerate::Goal;
use crate::error::Result;
use crate::options::Options;
use crate::perft::count_job::CountJob;
use crate::perft::ledger::{CountResult, Ledger};
use crate::perft::plan::CountSpec;
use crate::perft::{Breakdown, Measure};
use crate::query::status::write_to_store;
use crate::store::StoreFolder;
use crate::verify::recheck::{Recheck, recheck};

/// perft(`from_ply` + `depth`), counted from a ply of a store. It resumes, and is remembered.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Count {
    /// Where the store's ply 0 comes from.
    pub origin: Origin,
    /// The ply to count from. It is built if it is missing.
    pub from_ply: u32,
    /// The plies to count from there.
    pub depth: u32,
    /// Also count captures, checks, mates and so on.
    pub breakdown: bool,
    /// Count each shard on its own. That needs no spill, but is slower at depth 3 and more.
    pub standalone: bool,
    /// Count everything again, and compare with any earlier result.
    pub fresh: bool,
}

/// The result of a [`Count`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Counted {
    /// The store's root, unless it has several.
    pub root: Option<Position>,
    /// The ply that was counted from.
    pub from_ply: u32,
    /// The plies from the root.
    pub total_depth: u32,
    /// The move sequences.
    pub nodes: u128,
    /// The breakdown, if it was asked for.
    pub breakdown: Option<Breakdown>,
    /// The units that the work was cut into.
    pub units: u32,
    /// Whether the result was there from an earlier run.
    pub cached: bool,
}

impl Counted {
    pub(crate) fn new(result: &CountResult, cached: bool) -> Counted {
        Counted {
            root: result.root.position(),
            from_ply: result.spec.from_ply,
            total_depth: result.spec.total_depth(),
            nodes: result.tally.nodes(),
            breakdown: (result.spec.measure == Measure::Breakdown).then(|| result.tally.into()),
            units: result.units,
            cached,
        }
    }
}

impl Count {
    /// A count of nodes alone.
    pub fn new(from_ply: u32, depth: u32) -> Count {
        let origin = Origin::AsStored;
        Count { origin, from_ply, depth, breakdown: false, standalone: false, fresh: false }
    }

    /// Opens or creates the store in `dir`, and does what is missing of the count.
    pub fn run(&self, dir: impl AsRef<Path>, options: &Options) -> Result<Counted> {
        let dir = dir.as_ref();
        let spec = self.spec()?;
        options.run(|context| {
            let origin = self.origin.open(context, &options.disk)?;
            if !self.fresh
                && let Some(store) = origin.find_store(dir)?
                && let Some(result) = Ledger::new(&store, spec).result()?
            {
                return Ok(Counted::new(&result, true));
            }
            write_to_store(context, dir, origin.root.as_ref(), &options.disk, |writer| {
                Goal { roots: origin.roots(), ..Goal::of_ply(spec.from_ply) }
                    .reach(context, writer)?;
                let job = CountJob { fresh: self.fresh, ..CountJob::new(spec) };
                Ok(Counted::new(&job.run(context, writer)?, false))
            })
        })
    }

    /// Counts a share (0 to 1) of a finished count's units again, by an independent route.
    /// The seed picks the units.
    pub fn recheck(
        &self,
        dir: impl AsRef<Path>,
        share: f64,
        seed: u64,
        options: &Options,
    ) -> Result<Recheck> {
        let store = StoreFolder::open(dir.as_ref())?;
        options.run(|context| recheck(context, &store, self.spec()?, share, seed))
    }

    pub(crate) fn spec(&self) -> Result<CountSpec> {
        let measure = if self.breakdown { Measure::Breakdown } else { Measure::Nodes };
        let Count { from_ply, depth, standalone, .. } = *self;
        CountSpec { from_ply, depth, measure, standalone }.checked()
    }
}
