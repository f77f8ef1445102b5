//! Counting from a stored ply.

use std::path::Path;

use super::{Forecast, Origin};
use crate::certificate::Certificate;
use crate::chess::Position;
use crate::enumerate::Goal;
use crate::error::{Error, Result};
use crate::options::Options;
use crate::perft::count_job::CountJob;
use crate::perft::ledger::{CountResult, Ledger};
use crate::perft::plan::CountSpec;
use crate::perft::{Breakdown, Measure, dry_run};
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
    /// Also count the classes of a [`Certificate`]. It needs one root, and no breakdown.
    pub certificate: bool,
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
    /// The certificate, if it was asked for.
    pub certificate: Option<Certificate>,
    /// The units that the work was cut into.
    pub units: u32,
    /// Whether the result was there from an earlier run.
    pub cached: bool,
}

impl Counted {
    pub(crate) fn new(result: &CountResult, cached: bool) -> Counted {
        let CountResult { spec, tally, .. } = result;
        let root = result.root.position();
        let certified = root.filter(|_| spec.measure == Measure::Classes);
        Counted {
            root,
            certificate: certified.map(|root| Certificate::new(root, spec.total_depth(), tally)),
            from_ply: spec.from_ply,
            total_depth: spec.total_depth(),
            nodes: tally.nodes(),
            breakdown: (spec.measure == Measure::Breakdown).then(|| tally.into()),
            units: result.units,
            cached,
        }
    }
}

impl Count {
    /// A count of nodes alone.
    pub fn new(from_ply: u32, depth: u32) -> Count {
        let origin = Origin::AsStored;
        Count {
            origin,
            from_ply,
            depth,
            breakdown: false,
            certificate: false,
            standalone: false,
            fresh: false,
        }
    }

    /// Opens or creates the store in `dir`, and does what is missing of the count.
    pub fn run(&self, dir: impl AsRef<Path>, options: &Options) -> Result<Counted> {
        let dir = dir.as_ref();
        let spec = self.spec()?;
        options.run(|context| {
            let origin = self.origin.open(context)?;
            if self.certificate && origin.root_in(dir)?.fen.is_none() {
                return Err(Error::input("a certificate needs a store with one root"));
            }
            if !self.fresh
                && let Some(store) = origin.find_store(dir)?
                && let Some(result) = Ledger::new(&store, spec).result()?
            {
                return Ok(Counted::new(&result, true));
            }
            write_to_store(context, dir, origin.root.as_ref(), |writer| {
                Goal { roots: origin.roots(), ..Goal::of_ply(spec.from_ply) }
                    .reach(context, writer)?;
                let job = CountJob { fresh: self.fresh, ..CountJob::new(spec) };
                Ok(Counted::new(&job.run(context, writer)?, false))
            })
        })
    }

    /// Counts a share (0 to 1) of a finished count's units again, by an independent route.
    /// The seed picks the units. Without one they are random, and a stopped recheck goes on with
    /// its own.
    pub fn recheck(
        &self,
        dir: impl AsRef<Path>,
        share: f64,
        seed: Option<u64>,
        options: &Options,
    ) -> Result<Recheck> {
        let store = StoreFolder::open(dir.as_ref())?;
        options.run(|context| recheck(context, &store, self.spec()?, share, seed))
    }

    /// Estimates the plies that are missing and the count, and writes nothing.
    pub fn forecast(&self, dir: impl AsRef<Path>, options: &Options) -> Result<Forecast> {
        let place = options.place(dir.as_ref());
        let context = options.context()?;
        let origin = self.origin.open(&context)?;
        let root = origin.root_in(place.dir)?;
        let spec = self.spec()?;
        let goal = Goal { roots: origin.roots(), ..Goal::of_ply(spec.from_ply) };
        let (plies, count) = dry_run::forecast(&context, place, (&root, goal), spec)?;
        Ok(Forecast { root_name: root.describe(), plies, count: Some(count) })
    }

    pub(crate) fn spec(&self) -> Result<CountSpec> {
        let Count { mut from_ply, mut depth, standalone, .. } = *self;
        let measure = match (self.breakdown, self.certificate) {
            (true, true) => return Err(Error::input("a certificate has no breakdown")),
            (true, false) => Measure::Breakdown,
            (false, true) => Measure::Classes,
            (false, false) => Measure::Nodes,
        };
        // The classes are those of the positions two plies before the end.
        while self.certificate && depth < measure.bulk_plies() && from_ply > 0 {
            from_ply -= 1;
            depth += 1;
        }
        CountSpec { from_ply, depth, measure, standalone }.checked()
    }
}
