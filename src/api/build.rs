//! Building plies, and foreseeing what that takes.

use std::path::Path;

use base::error::{Error, Result};
use base::options::Options;
use base::runtime::Context;
use certificates::{PlyCertificate, certify};
use plies::cost;
use plies::enumerate::{Ending, Goal, PlanHints, Roots, dry_run, workers};
use plies::query::status::write_to_store;
use store::Writer;
use store::layout::MAX_SHARDS;
use store::manifest::Root;

use super::forecast::Forecast;
use super::{Origin, Store};

/// A build of every ply up to some ply. It goes on from what its store already has.
///
/// ```
/// use uniqpos::{Build, Castling, Options, Origin, Position};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let dir = folder.path();
/// let mut build = Build::to_ply(2);
/// build.origin = Origin::Position(Position::START.after("e4")?, Castling::Standard);
/// assert_eq!(build.run(dir, &Options::default())?.stats(2)?.paths, 600);
/// # Ok::<(), uniqpos::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Build {
    /// Where ply 0 comes from.
    pub origin: Origin,
    /// The last ply.
    pub ply: u32,
    /// The shards of each new ply, up to [`MAX_SHARDS`]. By default the memory cap decides.
    pub shards: Option<u32>,
    /// Count the last ply without storing it.
    pub count_only: bool,
    /// With `count_only`: do not store the ply before either. Without this, that is so only if the
    /// disk is short, or if that ply has been counted already.
    pub skip_parent: bool,
    /// Keep only whether a position is reached once or more often, which is quicker and smaller.
    pub no_weights: bool,
    /// Drop the positions of each ply once the next is stored. Its statistics stay.
    pub keep_last: bool,
}

impl Build {
    /// A build that stores every ply up to this one.
    pub fn to_ply(ply: u32) -> Build {
        Build {
            origin: Origin::AsStored,
            ply,
            shards: None,
            count_only: false,
            skip_parent: false,
            no_weights: false,
            keep_last: false,
        }
    }

    /// Opens or creates the store in `dir`, and builds what is missing.
    ///
    /// # Errors
    ///
    /// `Input`, if the store has another root. `Locked`, if another process is writing to the
    /// store. `Space`, if the disk or its limit is too small. `Damaged` or `Newer`, for a file of
    /// the store. `Overflow`, if a count passes 2^128.
    pub fn run(&self, dir: impl AsRef<Path>, options: &Options) -> Result<Store> {
        self.write(dir.as_ref(), options, |context, writer, goal| goal.reach(context, writer))?;
        Store::open(dir)
    }

    /// As [`Build::run`], and counts the last ply by formation. It needs one root.
    ///
    /// ```
    /// use uniqpos::{Build, FormationCheck, Options};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let dir = folder.path();
    /// let options = Options::default();
    /// let certificate = Build::to_ply(4).certify(dir, &options)?;
    /// assert_eq!(certificate.totals().diagrams, 71_852);
    /// assert!(FormationCheck::new(certificate).run(dir, &options)?.is_confirmed());
    /// # Ok::<(), uniqpos::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`Build::run`]. `Disagreement`, if the totals differ from those of an earlier count.
    pub fn certify(&self, dir: impl AsRef<Path>, options: &Options) -> Result<PlyCertificate> {
        self.single_root(dir.as_ref(), options)?;
        self.write(dir.as_ref(), options, certify::certify)
    }

    pub(super) fn single_root(&self, dir: &Path, options: &Options) -> Result<Root> {
        let root = self.origin.open(&options.context()?)?.root_in(dir)?;
        certify::single_root(&root)?;
        Ok(root)
    }

    /// Does some work toward its goal, as the one writer of the store.
    pub(super) fn write<T>(
        &self,
        dir: &Path,
        options: &Options,
        work: impl FnOnce(&Context, &Writer, Goal) -> Result<T>,
    ) -> Result<T> {
        options.run(|context| {
            let origin = self.origin.open(context)?;
            let goal = self.goal(origin.roots())?;
            // A forecast refuses a number of shards that would take many times as long.
            if self.shards.is_some() {
                dry_run::forecast(context, options.place(dir), &origin.root_in(dir)?, &goal)?;
            }
            write_to_store(context, dir, origin.root.as_ref(), |writer| {
                if self.shards.is_none() {
                    workers::choose(context, writer.store.root().position(), self.ply)?;
                }
                work(context, writer, goal)
            })
        })
    }

    /// Estimates positions, shards, disk and time, and writes nothing.
    ///
    /// # Errors
    ///
    /// `Input`, if the store has another root. `Damaged` or `Newer`, for a file of the store.
    pub fn forecast(&self, dir: impl AsRef<Path>, options: &Options) -> Result<Forecast> {
        self.forecast_of(dir.as_ref(), false, options)
    }

    /// As [`Build::forecast`], for [`Build::certify`].
    ///
    /// # Errors
    ///
    /// As [`Build::forecast`].
    pub fn forecast_certificate(
        &self,
        dir: impl AsRef<Path>,
        options: &Options,
    ) -> Result<Forecast> {
        self.single_root(dir.as_ref(), options)?;
        let mut forecast = self.forecast_of(dir.as_ref(), true, options)?;
        // A ply that is to be stored is counted first.
        if let Some(last) = forecast.plies.last_mut().filter(|_| !self.count_only) {
            last.seconds *= 2.0 - cost::WRITING_SHARE;
        }
        Ok(forecast)
    }

    fn forecast_of(&self, dir: &Path, by_formation: bool, options: &Options) -> Result<Forecast> {
        let place = options.place(dir);
        let context = options.context()?;
        let origin = self.origin.open(&context)?;
        let root = origin.root_in(place.dir)?;
        let goal = Goal { by_formation, ..self.goal(origin.roots())? };
        let plies = dry_run::forecast(&context, place, &root, &goal)?;
        Ok(Forecast { root_name: root.describe(), plies, count: None, checking_seconds: 0.0 })
    }

    pub(crate) fn goal<'a>(&self, roots: Option<&'a dyn Roots>) -> Result<Goal<'a>> {
        if self.shards.is_some_and(|shards| !(1..=MAX_SHARDS).contains(&shards)) {
            return Err(Error::input(format!("a ply has from 1 to {MAX_SHARDS} shards")));
        }
        Ok(Goal {
            ply: self.ply,
            ending: match (self.count_only, self.skip_parent) {
                (false, _) => Ending::Stored,
                (true, false) => Ending::Counted,
                (true, true) => Ending::BothCounted,
            },
            keep_last: self.keep_last,
            hints: PlanHints {
                shards: self.shards,
                no_weights: self.no_weights,
                ..PlanHints::default()
            },
            roots,
            ..Goal::default()
        })
    }
}
