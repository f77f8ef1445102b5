//! Taking a census.

use std::path::Path;

use base::error::{Error, ErrorKind, Result};
use base::job;
use base::options::Options;
use plies::enumerate::{Goal, PlanHints, check_ply};
use plies::query::census::{CensusCounts, CensusJob};
use plies::query::stats::{CensusRow, PlyStats};
use plies::query::status::write_to_store;
use store::StoreFolder;

use super::Origin;

/// A count of each ply's diagrams by kind, and of its mates. It resumes, and is remembered.
///
/// ```
/// use uniqpos::{Census, Options};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let dir = folder.path();
/// let rows = Census::to_ply(4).run(dir, &Options::default())?;
/// assert_eq!(rows[4].counts.mating_games, 8);
/// # Ok::<(), uniqpos::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Census {
    /// Where the store's ply 0 comes from.
    pub origin: Origin,
    /// The last ply.
    pub ply: u32,
}

impl Census {
    /// A census of every ply up to this one.
    pub fn to_ply(ply: u32) -> Census {
        Census { origin: Origin::AsStored, ply }
    }

    /// Opens or creates the store in `dir`, builds the plies that are missing, and counts.
    ///
    /// # Errors
    ///
    /// `Input`, if the store has another root. `Locked`, if another process is writing to the
    /// store. `Space`, if the disk or its limit is too small. `Damaged` or `Newer`, for a file of
    /// the store. `Overflow`, if a count passes 2^128.
    pub fn run(&self, dir: impl AsRef<Path>, options: &Options) -> Result<Vec<CensusRow>> {
        let dir = dir.as_ref();
        check_ply(self.ply)?;
        options.run(|context| {
            let origin = self.origin.open(context)?;
            if let Some(store) = origin.find_store(dir)?
                && let Some(rows) = self.rows(&store)?
            {
                return Ok(rows);
            }
            write_to_store(context, dir, origin.root.as_ref(), |writer| {
                for ply in 0..=self.ply {
                    Goal { roots: origin.roots(), ..Goal::of_ply(ply) }.reach(context, writer)?;
                    if CensusCounts::read(&writer.store, ply)?.is_none() {
                        job::run(context, &CensusJob { ply, hints: PlanHints::default() }, writer)?;
                    }
                }
                let lost = || Error::new(ErrorKind::Io, "the census was removed as it was written");
                self.rows(&writer.store)?.ok_or_else(lost)
            })
        })
    }

    /// `None` unless every ply's census is finished.
    fn rows(&self, store: &StoreFolder) -> Result<Option<Vec<CensusRow>>> {
        let mut rows = Vec::new();
        for ply in 0..=self.ply {
            let Some((found, counts)) = store.ply(ply)?.zip(CensusCounts::read(store, ply)?) else {
                return Ok(None);
            };
            rows.push(CensusRow { stats: PlyStats::of(&found.manifest), counts });
        }
        Ok(Some(rows))
    }
}
