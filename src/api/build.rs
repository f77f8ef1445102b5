//! Building plies, and foreseeing what that takes.

use std::path::Path;

use base::error::{Error, Result};
use base::options::Options;
use plies::enumerate::dry_run::{self, PlyForecast};
use plies::enumerate::some_shards::{CountedShards, ShardChoice, count_shards};
use plies::enumerate::{Goal, PlanHints, Roots, check_ply};
use plies::perft::dry_run::CountForecast;
use plies::query::status::write_to_store;
use store::layout::MAX_SHARDS;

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

/// What a [`Build`] or a [`Count`](super::Count) would take.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Forecast {
    /// The root, as [`Store::root_name`] gives it.
    pub root_name: String,
    /// Every ply, from ply 0.
    pub plies: Vec<PlyForecast>,
    /// For a count, what follows the plies.
    pub count: Option<CountForecast>,
    /// For a night, the time that verifying and rechecking take.
    pub checking_seconds: f64,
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
        let dir = dir.as_ref();
        options.run(|context| {
            let origin = self.origin.open(context)?;
            let goal = self.goal(origin.roots())?;
            write_to_store(context, dir, origin.root.as_ref(), |writer| goal.reach(context, writer))
        })?;
        Store::open(dir)
    }

    /// Counts some shards of the last ply alone, by the plan that the store has or else by a new
    /// one. It builds the plies that this needs.
    ///
    /// # Errors
    ///
    /// `Input`, if the ply has no such shards. Otherwise as [`Build::run`].
    pub fn count_shards(
        &self,
        dir: impl AsRef<Path>,
        choice: &ShardChoice,
        options: &Options,
    ) -> Result<CountedShards> {
        options.run(|context| {
            let origin = self.origin.open(context)?;
            let goal = Build { count_only: true, ..self.clone() }.goal(origin.roots())?;
            check_ply(goal.ply)?;
            write_to_store(context, dir.as_ref(), origin.root.as_ref(), |writer| {
                count_shards(context, writer, goal, choice)
            })
        })
    }

    /// Estimates positions, shards, disk and time, and writes nothing.
    ///
    /// # Errors
    ///
    /// `Input`, if the store has another root. `Damaged` or `Newer`, for a file of the store.
    pub fn forecast(&self, dir: impl AsRef<Path>, options: &Options) -> Result<Forecast> {
        let place = options.place(dir.as_ref());
        let context = options.context()?;
        let origin = self.origin.open(&context)?;
        let root = origin.root_in(place.dir)?;
        let goal = self.goal(origin.roots())?;
        let plies = dry_run::forecast(&context, place, &root, &goal)?;
        Ok(Forecast { root_name: root.describe(), plies, count: None, checking_seconds: 0.0 })
    }

    pub(crate) fn goal<'a>(&self, roots: Option<&'a dyn Roots>) -> Result<Goal<'a>> {
        if self.shards.is_some_and(|shards| !(1..=MAX_SHARDS).contains(&shards)) {
            return Err(Error::input(format!("a ply has from 1 to {MAX_SHARDS} shards")));
        }
        Ok(Goal {
            ply: self.ply,
            count_only: self.count_only,
            skips_parent: self.count_only && self.skip_parent && self.ply > 1,
            keep_last: self.keep_last,
            hints: PlanHints {
                shards: self.shards,
                is_capped: self.no_weights,
                ..PlanHints::default()
            },
            roots,
            borrowed: None,
            ready: None,
        })
    }
}
