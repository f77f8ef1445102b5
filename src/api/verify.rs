//! Checking a store, and mending it.

use std::path::Path;

use base::error::{Error, ErrorKind, Result};
use base::message::Remedy;
use base::options::Options;
use plies::verify::check::{Scope, Verification, verify};
use plies::verify::repair::{open_for_repair, repair};

use super::Origin;

/// A check of every byte of a store. The default checks all plies, and changes nothing.
///
/// ```
/// use uniqpos::{Build, Options, Verify};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let dir = folder.path();
/// let options = Options::default();
/// Build::to_ply(2).run(dir, &options)?;
/// let found = Verify::default().run(dir, &options)?;
/// assert!(found.is_sound() && found.plies[2].digest.is_some());
/// # Ok::<(), uniqpos::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Verify {
    /// Where ply 0 came from. A file of roots is needed only to repair that ply.
    pub origin: Origin,
    /// Only this ply.
    pub ply: Option<u32>,
    /// Also derive each digest from the ply before, without deduplicating, and compare.
    pub deep: bool,
    /// Rebuild the damaged files, and only those.
    pub repair: bool,
}

impl Verify {
    pub(crate) fn scope(&self) -> Scope {
        Scope { only: self.ply, deep: self.deep }
    }

    /// Checks the store in `dir`. Damage is reported in the result, not as an error.
    ///
    /// # Errors
    ///
    /// `Input`, if the folder is no store, has another root, or does not store the one ply.
    /// `Newer`, for a store of a later
    /// version. A repair also fails as a [`Build`](super::Build) does.
    pub fn run(&self, dir: impl AsRef<Path>, options: &Options) -> Result<Verification> {
        let dir = dir.as_ref();
        options.run(|context| {
            let origin = self.origin.open(context)?;
            if let Err(error) = origin.open_store(dir)
                && error.kind() != ErrorKind::Damaged
            {
                return Err(error);
            }
            let findings = verify(context, dir, self.scope())?;
            if let (Some(ply), false) = (self.ply, self.deep)
                && findings.is_sound()
                && findings.plies.iter().all(|found| found.digest.is_none())
            {
                let cause = format!("ply {ply} is not stored, so nothing of it could be read");
                return Err(Error::input(cause).with(Remedy::BuildPly(ply)));
            }
            if !self.repair || findings.damage.is_empty() {
                return Ok(findings);
            }
            let writer = open_for_repair(dir, &context.budget)?;
            origin.check(&writer.store)?;
            repair(context, &writer, &findings, origin.roots())?;
            let repaired =
                findings.damage.iter().filter_map(Error::file).map(Path::to_owned).collect();
            Ok(Verification { repaired, ..verify(context, dir, self.scope())? })
        })
    }
}
