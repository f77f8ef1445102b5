//! Works through the slices of a recount, and notes how far it is so that it can go on later.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use base::error::{Error, Result};
use base::fs::disk::{Disk, parent};
use base::fs::sealed::{self, Sealed};
use base::id::IdBuilder;
use base::message::Remedy;
use base::runtime::{Context, SharedUse};
use serde::{Deserialize, Serialize};

use crate::Counts;
use crate::board::Squares;
use crate::memory::Memory;
use crate::root::Root;
use crate::slice::{ADVANCED, Slice};
use crate::walk::Walk;

/// Less work than this is not worth a file.
const SAVE_INTERVAL: Duration = Duration::from_secs(2);
/// Keeps every number of a column, a move or a word below 2^32.
const MOST_BYTES: usize = 1 << 35;
/// In the table of results, and while that is written.
const BYTES_PER_FORMATION: usize = 128;

/// The counts of each formation that has any position. A formation is a set of squares of the real
/// board, with a1 as bit 0.
pub type Recounted = BTreeMap<Squares, Counts>;

pub struct Recount<'a> {
    /// As uniqpos writes it.
    pub fen: &'a str,
    pub ply: u32,
    /// Without any, the whole ply is counted. None may come twice.
    pub formations: &'a [Squares],
    /// The positions that a certificate claims for them. It serves only to show the progress.
    pub claimed: Option<NonZeroU64>,
}

#[derive(Serialize, Deserialize)]
struct Journal {
    question: u64,
    /// The slices that are left, last first.
    slices: Vec<Slice>,
    counts: Recounted,
}

impl Sealed for Journal {
    const KIND: &'static str = "recount";
}

impl Recount<'_> {
    /// A long one keeps a small file in `dir` until it is done.
    pub fn run(&self, context: &Context, dir: &Path) -> Result<Recounted> {
        let root =
            Root::new(self.fen, self.ply).ok_or_else(|| Error::input("the root is no FEN"))?;
        let path = self.journal_path(dir);
        let earlier = sealed::read::<Journal>(&path)?.filter(|it| it.question == self.id());
        let mut journal = earlier.unwrap_or_else(|| self.begin(&root));
        context.progress.begin(format!("recount of ply {}", self.ply), 1.0, "");
        context.progress.phase("count", self.share_done(&journal));
        let mut saved = Instant::now();
        while let Some(slice) = journal.slices.pop() {
            let memory = Memory::new(
                room(context).saturating_sub(journal.counts.len() * BYTES_PER_FORMATION),
            );
            match (Walk { context, memory: &memory, root: &root, slice }).count(self.ply) {
                Ok(found) => {
                    for (formation, counts) in found {
                        journal.counts.entry(root.turned(formation)).or_default().add(counts)?;
                    }
                    context.progress.phase("count", self.share_done(&journal));
                }
                Err(error) if error.message().remedy() == Some(Remedy::MoreMemory) => {
                    journal.slices.extend(slice.pieces(&root).ok_or(error)?);
                }
                Err(error) => return Err(error),
            }
            if saved.elapsed() >= SAVE_INTERVAL && !journal.slices.is_empty() {
                saved = Instant::now();
                journal.save(context, &path);
            }
        }
        if path.exists() {
            Disk::default().remove(&path)?;
            Disk::default().remove_if_empty(dir);
        }
        Ok(journal.counts)
    }

    /// Formations differ in size by many powers of ten, so positions are the better measure.
    /// Without a claim, they all count alike, and so do the halves of a cut.
    fn share_done(&self, journal: &Journal) -> f64 {
        if let Some(claimed) = self.claimed {
            let counted: f64 = journal.counts.values().map(|counts| counts.unique as f64).sum();
            return counted / claimed.get() as f64;
        }
        let left: f64 = journal.slices.iter().map(|slice| 0.5f64.powi(slice.cuts as i32)).sum();
        1.0 - left / self.formations.len().max(1) as f64
    }

    fn journal_path(&self, dir: &Path) -> PathBuf {
        dir.join(format!("recount-{:016x}.json", self.id()))
    }

    fn id(&self) -> u64 {
        let mut id = IdBuilder::default();
        id.text(self.fen).number(self.ply.into());
        self.formations.iter().for_each(|&formation| _ = id.number(formation));
        id.finish()
    }

    fn begin(&self, root: &Root) -> Journal {
        let formations = self.formations.iter().map(|&formation| root.turned(formation));
        let mut slices: Vec<Slice> =
            formations.filter(|it| it & !ADVANCED == 0).map(Slice::of_formation).collect();
        slices.extend(self.formations.is_empty().then(Slice::default));
        Journal { question: self.id(), slices, counts: Recounted::new() }
    }
}

impl Journal {
    /// The count needs no disk, so it goes on without one.
    fn save(&self, context: &Context, path: &Path) {
        let disk = Disk::scratch_within(&context.budget);
        if let Err(error) =
            disk.make_folder(parent(path)).and_then(|()| sealed::replace(&disk, path, self))
        {
            context
                .note(format!("the recount will not resume from here: {}", error.message().text()));
        }
    }
}

/// A quarter of the memory is left for the gaps in the heap.
fn room(context: &Context) -> usize {
    let all = usize::try_from(context.budget.shared(SharedUse::Search)).unwrap_or(usize::MAX);
    all.min(MOST_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_goes_by_positions_where_they_are_claimed() {
        let (small, large) = (1 << 16, 1 << 28);
        let mut recount = Recount { fen: "", ply: 12, formations: &[small, large], claimed: None };
        let journal = Journal {
            question: recount.id(),
            slices: vec![Slice::of_formation(large)],
            counts: Recounted::from([(small, Counts { unique: 1, once: 0 })]),
        };
        assert_eq!(recount.share_done(&journal), 0.5);
        recount.claimed = NonZeroU64::new(8);
        assert_eq!(recount.share_done(&journal), 0.125);
    }
}
