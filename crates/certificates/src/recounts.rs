//! Counts by the second method, and the record that checks keep of them.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use base::error::{Error, ErrorKind, Result};
use base::fs::disk::Disk;
use base::fs::sealed::{self, Sealed};
use base::options::Options;
use base::runtime::Context;
use base::sort::cold_sort;
use chess::{Color, Position, Record};
use serde::{Deserialize, Serialize};

use crate::{Formation, Mismatch, PlyCertificate};
use plies::enumerate::check_ply;

pub use recount::Counts;

/// A count of distinct positions by the second method. It starts from nothing, needs no store, and
/// shares no rules of chess, no hashing and no merging with the enumerator.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recount {
    /// The position at ply 0.
    pub root: Position,
    /// The ply to count.
    pub ply: u32,
    /// If there are any, only the positions of these formations are counted.
    pub formations: Vec<Formation>,
}

/// What a [`Recount`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recounted {
    /// Of all that was asked for.
    pub totals: Counts,
    /// Of each formation that has any position.
    pub formations: BTreeMap<Formation, Counts>,
}

impl Recount {
    /// A count of a whole ply.
    pub fn new(root: Position, ply: u32) -> Recount {
        Recount { root, ply, formations: Vec::new() }
    }

    /// Counts. A long count keeps a small file in `dir` until it is done, and resumes from that.
    ///
    /// # Errors
    ///
    /// `Input`, if a formation has a pawn on its home rank, or if the memory cap is too low.
    pub fn run(&self, dir: impl AsRef<Path>, options: &Options) -> Result<Recounted> {
        options.run(|context| self.run_in(context, dir.as_ref(), None))
    }

    /// The side to move at its ply.
    pub(crate) fn side(&self) -> Color {
        let is_white = (self.root.turn() == Color::White) == self.ply.is_multiple_of(2);
        if is_white { Color::White } else { Color::Black }
    }

    /// The size of the formations in `certificate` serves only to show the progress.
    pub(crate) fn run_in(
        &self,
        context: &Context,
        dir: &Path,
        certificate: Option<&PlyCertificate>,
    ) -> Result<Recounted> {
        check_ply(self.ply)?;
        let pawns = self.formations.iter().map(|it| Ok(it.expect_side(self.side(), self.ply)?.0));
        let mut formations = pawns.collect::<Result<Vec<_>>>()?;
        cold_sort(&mut formations, |&pawns| pawns);
        formations.dedup();
        let fen = &self.root.to_string();
        let claimed = certificate.and_then(|it| NonZeroU64::new(claimed_by(it, &formations)));
        let recount = recount::Recount { fen, ply: self.ply, formations: &formations, claimed };
        let found = recount.run(context, dir)?;
        let mut totals = Counts::default();
        found.values().try_for_each(|&counts| totals.add(counts))?;
        let formations = found.into_iter().map(|(pawns, counts)| (Formation(pawns), counts));
        Ok(Recounted { totals, formations: formations.collect() })
    }
}

/// The positions that it lists for some formations. None at all stands for the whole ply.
fn claimed_by(certificate: &PlyCertificate, formations: &[u64]) -> u64 {
    if formations.is_empty() {
        return certificate.totals().unique;
    }
    let sizes = formations.iter().map(|&pawns| certificate.counts_of(Formation(pawns)).unique);
    sizes.fold(0, u64::saturating_add)
}

/// All that checks have recounted of one ply. It holds figures and no verdicts, so it speaks of any
/// certificate of that ply, and goes on speaking against a wrong one.
#[derive(Default, Serialize, Deserialize)]
pub struct Recounts {
    root: String,
    ply: u32,
    /// Those that came out empty are listed too.
    pub formations: BTreeMap<Formation, Counts>,
    /// Whether every formation that is not listed is known to be empty.
    pub is_whole: bool,
    /// The seed of a check that has not ended.
    pub open_seed: Option<u64>,
    /// The seeds of the checks that have drawn formations.
    pub seeds: Vec<u64>,
}

impl Sealed for Recounts {
    const KIND: &'static str = "recounts";
}

/// What the second method has confirmed of a certificate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Confirmation {
    /// The formations that were recounted, empty ones included.
    pub formations: usize,
    /// The positions of those that agree.
    pub positions: u64,
    /// Their share of the certificate's positions, from 0 to 1.
    pub share: f64,
    /// The formations that came out differently.
    pub mismatches: Vec<Mismatch>,
    /// The seeds by which formations were drawn.
    pub seeds: Vec<u64>,
}

impl Recounts {
    fn path(dir: &Path, certificate: &PlyCertificate) -> PathBuf {
        let root = Record::from(&certificate.root()).hash();
        dir.join(format!("recounts-{:02}-{root:016x}.json", certificate.ply()))
    }

    pub fn new(certificate: &PlyCertificate) -> Recounts {
        Recounts {
            root: certificate.root().to_string(),
            ply: certificate.ply(),
            ..Recounts::default()
        }
    }

    pub fn read(dir: &Path, certificate: &PlyCertificate) -> Result<Recounts> {
        let empty = Recounts::new(certificate);
        let path = Recounts::path(dir, certificate);
        match sealed::read::<Recounts>(&path) {
            Ok(found) => {
                Ok(found.filter(|it| it.root == empty.root && it.ply == empty.ply).unwrap_or(empty))
            }
            Err(error) if error.kind() == ErrorKind::Damaged => {
                let cause = format!("{} is damaged; move it away, and check again", path.display());
                Err(Error::new(ErrorKind::Damaged, cause).about(&path))
            }
            Err(error) => Err(error),
        }
    }

    /// Changes the record on disk. A check needs no disk, so it goes on without one.
    pub fn update(
        context: &Context,
        dir: &Path,
        certificate: &PlyCertificate,
        change: impl FnOnce(&mut Recounts),
    ) -> Result<()> {
        let mut record = Recounts::read(dir, certificate)?;
        change(&mut record);
        let disk = Disk::scratch_within(&context.budget);
        let saved = disk
            .make_folder(dir)
            .and_then(|()| sealed::replace(&disk, &Recounts::path(dir, certificate), &record));
        if let Err(error) = saved {
            context.warn(format!("this check is not recorded: {}", error.message().text()));
        }
        Ok(())
    }

    /// Takes in a check that has ended.
    pub fn absorb(&mut self, check: &Recounts) {
        if check.is_whole {
            self.formations.clear();
        }
        self.formations.extend(&check.formations);
        self.is_whole |= check.is_whole;
        for &seed in &check.seeds {
            self.open_seed.take_if(|open| *open == seed);
            self.seeds.retain(|&earlier| earlier != seed);
            self.seeds.push(seed);
        }
    }

    pub fn compare(&self, certificate: &PlyCertificate) -> Confirmation {
        let mut recounted = self.formations.clone();
        for &formation in certificate.formations().keys().filter(|_| self.is_whole) {
            recounted.entry(formation).or_default();
        }
        let mut positions = 0u64;
        let mut mismatches = Vec::new();
        for (&formation, &found) in &recounted {
            let claimed = certificate.counts_of(formation);
            if (claimed.unique, claimed.once) == (found.unique, found.once) {
                positions = positions.saturating_add(found.unique);
            } else {
                mismatches.push(Mismatch { formation, claimed, found });
            }
        }
        cold_sort(&mut mismatches, |mismatch| mismatch.formation.to_string());
        let share = match certificate.totals().unique {
            0 => f64::from(self.is_whole && mismatches.is_empty()),
            all => (positions as f64 / all as f64).min(1.0),
        };
        Confirmation {
            formations: recounted.len(),
            positions,
            share,
            mismatches,
            seeds: self.seeds.clone(),
        }
    }
}
