//! Counting from a stored ply.

use std::path::Path;

use base::error::{Error, Result};
use base::options::Options;
use certificates::Certificate;
use chess::Position;
use plies::enumerate::{Goal, workers};
use plies::perft::count_job::CountJob;
use plies::perft::files::{CountFiles, CountResult};
use plies::perft::spec::CountSpec;
use plies::perft::{Breakdown, Divide, Measure, dry_run};
use plies::query::status::write_to_store;
use plies::verify::recheck::{Recheck, recheck};
use store::StoreFolder;

use super::{Forecast, Origin};

/// perft(`from_ply` + `depth`), counted from a ply of a store. It resumes, and is remembered.
///
/// ```
/// use uniqpos::{Count, Options};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let dir = folder.path();
/// let mut count = Count::new(2, 2);
/// count.breakdown = true;
/// let counted = count.run(dir, &Options::default())?;
/// assert_eq!((counted.nodes, counted.breakdown.map(|it| it.mates)), (197_281, Some(8)));
/// # Ok::<(), uniqpos::Error>(())
/// ```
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
    /// Also count by first move. It needs one root, and no breakdown or certificate.
    pub divide: bool,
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
    /// The count by first move, if it was asked for.
    pub divide: Option<Divide>,
    /// The units that the work was cut into.
    pub units: u32,
    /// Whether the result was there from an earlier run.
    pub cached: bool,
}

impl Counted {
    /// `spec` is what was asked for, which the result answers.
    pub(crate) fn new(spec: CountSpec, result: &CountResult, cached: bool) -> Counted {
        let tally = &result.tally;
        let root = result.root.position();
        let certified = root.filter(|_| spec.measure == Measure::Classes);
        Counted {
            root,
            certificate: certified.map(|root| Certificate::new(root, spec.total_depth(), tally)),
            divide: root
                .filter(|_| spec.measure == Measure::Divide)
                .map(|root| Divide::new(&root, tally)),
            from_ply: result.spec.from_ply,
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
            divide: false,
            standalone: false,
            fresh: false,
        }
    }

    /// Opens or creates the store in `dir`, and does what is missing of the count.
    ///
    /// # Errors
    ///
    /// `Input`, if the store has another root or the choices do not go together. `Disagreement`, if
    /// a fresh count differs from the earlier one. `Locked`, if another process is writing to the
    /// store. `Space`, if the disk or its limit is too small. `Damaged` or `Newer`, for a file of
    /// the store. `Overflow`, if a count passes 2^128.
    pub fn run(&self, dir: impl AsRef<Path>, options: &Options) -> Result<Counted> {
        let spec = self.spec()?;
        let (result, cached) = self.result_of(spec, dir.as_ref(), options)?;
        Ok(Counted::new(spec, &result, cached))
    }

    /// Also tells whether the result was there before.
    pub(super) fn result_of(
        &self,
        spec: CountSpec,
        dir: &Path,
        options: &Options,
    ) -> Result<(CountResult, bool)> {
        options.run(|context| {
            let origin = self.origin.open(context)?;
            if (self.certificate || self.divide) && origin.root_in(dir)?.fen.is_none() {
                let asked = if self.divide { "a count by first move" } else { "a certificate" };
                return Err(Error::input(format!("{asked} needs a store with one root")));
            }
            if !self.fresh
                && let Some(store) = origin.find_store(dir)?
                && let Some(result) = CountFiles::answering(&store, spec)?.result()?
            {
                return Ok((result, true));
            }
            write_to_store(context, dir, origin.root.as_ref(), |writer| {
                workers::choose(context, writer.store.root().position(), spec.bulk_ply())?;
                let answering = CountFiles::answering(&writer.store, spec)?.spec;
                Goal { roots: origin.roots(), ..Goal::of_ply(answering.from_ply) }
                    .reach(context, writer)?;
                let job = CountJob { fresh: self.fresh, ..CountJob::new(answering) };
                Ok((job.run(context, writer)?, false))
            })
        })
    }

    /// Counts in a temporary store, as [`perft`](crate::perft()) does.
    ///
    /// # Errors
    ///
    /// As [`Count::run`].
    pub fn run_and_forget(&self, options: &Options) -> Result<Counted> {
        self.run(options.budget()?.scratch_folder(Path::new("."))?, options)
    }

    /// Counts a share (0 to 1) of a finished count's units again, by an independent route.
    /// The seed picks the units. Without one they are random, and a stopped recheck goes on with
    /// its own.
    ///
    /// # Errors
    ///
    /// `Input`, if the count is not finished. `Disagreement`, if a working ply is wrong. `Damaged`
    /// or `Newer`, for a file of the store.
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
    ///
    /// # Errors
    ///
    /// `Input`, if the store has another root. `Damaged` or `Newer`, for a file of the store.
    pub fn forecast(&self, dir: impl AsRef<Path>, options: &Options) -> Result<Forecast> {
        self.forecast_of(self.spec()?, dir.as_ref(), options)
    }

    pub(super) fn forecast_of(
        &self,
        spec: CountSpec,
        dir: &Path,
        options: &Options,
    ) -> Result<Forecast> {
        let place = options.place(dir);
        let context = options.context()?;
        let origin = self.origin.open(&context)?;
        let root = origin.root_in(place.dir)?;
        let goal = Goal { roots: origin.roots(), ..Goal::of_ply(spec.from_ply) };
        let (plies, count) = dry_run::forecast(&context, place, &root, goal, spec)?;
        Ok(Forecast {
            root_name: root.describe(),
            plies,
            count: Some(count),
            checking_seconds: 0.0,
        })
    }

    pub(crate) fn spec(&self) -> Result<CountSpec> {
        let Count { from_ply, depth, standalone, .. } = *self;
        let measure = match (self.breakdown, self.certificate, self.divide) {
            (true, true, _) => return Err(Error::input("a certificate has no breakdown")),
            (false, false, true) if !standalone => Measure::Divide,
            (_, _, true) => {
                return Err(Error::input(
                    "a count by first move has no breakdown or certificate, and is not standalone",
                ));
            }
            (true, false, false) => Measure::Breakdown,
            (false, _, false) => Measure::Nodes,
        };
        let spec = CountSpec { from_ply, depth, measure, standalone, part: None }.checked()?;
        Ok(if self.certificate { spec.with_classes() } else { spec })
    }
}
