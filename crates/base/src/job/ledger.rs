//! The ledger of a phase: a small sealed file for each unit that is done, with what it found.

use std::marker::PhantomData;
use std::path::PathBuf;

use super::{Phase, PhaseState, UnitId};
use crate::error::{Error, ErrorKind, Result};
use crate::fs::disk::{Disk, names, numbered};
use crate::fs::sealed::{self, Sealed};

/// What one unit leaves.
pub trait Receipt: Sealed {
    /// What ties it to its job. A file that was copied from another one lacks that.
    type Job: ?Sized;
    /// The digits of the unit's number in its name, and what follows them.
    const DIGITS: usize = 7;
    const ENDING: &'static str = ".json";

    fn is_for(&self, job: &Self::Job, unit: UnitId) -> bool;
}

pub struct UnitLedger<R> {
    folder: PathBuf,
    /// How the names of its files start.
    prefix: String,
    receipts: PhantomData<fn() -> R>,
}

impl<R: Receipt> UnitLedger<R> {
    pub fn new(folder: impl Into<PathBuf>, prefix: impl Into<String>) -> UnitLedger<R> {
        UnitLedger { folder: folder.into(), prefix: prefix.into(), receipts: PhantomData }
    }

    pub fn name(&self, UnitId(unit): UnitId) -> String {
        format!("{}{unit:0digits$}{}", self.prefix, R::ENDING, digits = R::DIGITS)
    }

    pub fn path(&self, unit: UnitId) -> PathBuf {
        self.folder.join(self.name(unit))
    }

    /// The files that are named as its own.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let is_ours = |name: &String| numbered(name, &self.prefix, R::ENDING).is_some();
        names(&self.folder).filter(is_ours).map(|name| self.folder.join(name))
    }

    pub fn has(&self, unit: UnitId) -> bool {
        self.path(unit).exists()
    }

    pub fn state(&self, phase: Phase, units: u32) -> PhaseState {
        PhaseState::new(phase, units, |unit| self.has(unit))
    }

    /// If the unit has run twice, the first receipt stands.
    pub fn write(&self, disk: &Disk, unit: UnitId, receipt: &R) -> Result<()> {
        sealed::draft(disk, &self.path(unit), receipt)?.publish()
    }

    pub fn read(&self, job: &R::Job, unit: UnitId) -> Result<Option<R>> {
        match sealed::read::<R>(&self.path(unit))? {
            Some(found) if !found.is_for(job, unit) => {
                Err(Error::damaged(&self.path(unit), "it belongs to another job, unit or store"))
            }
            found => Ok(found),
        }
    }

    /// A damaged receipt is cleared away, so that its unit runs again.
    pub fn read_or_discard(&self, disk: &Disk, job: &R::Job, unit: UnitId) -> Result<Option<R>> {
        match self.read(job, unit) {
            Err(error) if error.kind() == ErrorKind::Damaged => {
                disk.discard(&self.path(unit), sealed::START).map(|()| None)
            }
            outcome => outcome,
        }
    }

    pub fn clear(&self, disk: &Disk) -> Result<()> {
        self.files().try_for_each(|file| disk.discard(&file, sealed::START))
    }
}
