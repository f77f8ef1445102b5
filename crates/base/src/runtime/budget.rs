//! What a run may use of the machine, and how that is shared out. All that sizes itself by the
//! memory cap or the disk limit asks here.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use tempfile::TempDir;

use super::{machine, units};
use crate::error::{Error, Result};

pub const MIB: u64 = 1 << 20;
pub const MIN_MEMORY: u64 = 32 * MIB;
pub const MAX_THREADS: usize = 4096;

/// The program's image. A kernel with large pages in its file cache maps code whether it runs or
/// not. `scripts/check-size.sh` fails if the release binary outgrows this, or is far below it.
const IMAGE: u64 = 11 * MIB;
/// The image, and stacks and manifests.
const PROCESS_OVERHEAD: u64 = IMAGE + 2 * MIB;
/// A worker's compressors and block buffers.
const WORKER_OVERHEAD: u64 = 4 * MIB;
/// What rounding a worker's tables up to huge pages can add.
const HUGE_PAGE_SLACK: u64 = 32 * MIB;
const MIN_WORKER: u64 = 8 * MIB;
/// Small workers make small shards, which pack badly. Under a disk limit each gets this much.
const WORKER_MEMORY_UNDER_DISK_LIMIT: u64 = 64 * MIB;

/// What one worker needs memory for. Those that are needed together add up to no more than all.
#[derive(Clone, Copy)]
pub enum WorkerUse {
    /// A check or a sort that needs nothing else.
    Everything,
    /// The tables of a merge, or a shard's dictionary, beside [`WorkerUse::KernelRows`].
    Shard,
    /// The rows that are put in order before they are counted.
    KernelRows,
    /// A shard's dictionary, beside whatever its positions go to.
    Scan,
    /// The chunks of spill that are not yet written, beside a scan. They come and go in all sizes,
    /// which leaves gaps in the heap.
    OpenChunks,
    /// Which movers each shard has been sent, beside those chunks.
    SentMovers,
    /// The heaviest positions so far, beside a scan; and later, merging their runs.
    Selection,
    SelectionMerge,
    /// The entries of a book on their way to spill, beside its games or its index.
    BookEntries,
    /// The entries of an index on their way to spill, beside those of a book.
    IndexEntries,
    /// What tells the games or the positions of a book that have been met before.
    Seen,
    /// The mating nets of a helpmate, beside [`SharedUse::LineCounts`].
    MatingNets,
}

/// What all workers need memory for together.
#[derive(Clone, Copy)]
pub enum SharedUse {
    Everything,
    /// The positions that an export formats at a time, beside the scans.
    ExportRound,
    /// The index of the positions of earlier plies, beside those.
    EarlierPositions,
    /// The positions of a file that are looked up at a time, with their weights.
    LookupRound,
    /// The moves of a book that are next to be judged, beside its index.
    AuditRound,
    /// A page of Parquet, packed and unpacked. Two columns have one each, and a dictionary.
    ParquetPage,
    /// The solutions of one problem, as moves and as text.
    Solutions,
    /// The table of the search that does most of the work, and of one that only helps it.
    Search,
    SecondSearch,
    /// The counts of helped play, and its final pictures.
    LineCounts,
    Pictures,
    /// The hash tables of other programs.
    Engines,
}

#[derive(Clone, Debug)]
pub struct Budget {
    memory: u64,
    threads: usize,
    /// A job may find that it ends sooner with fewer workers, which then have more memory each.
    most_workers: OnceLock<usize>,
    /// A limit on the store and its spill together.
    max_disk: Option<u64>,
    /// The folder for spill and other temporary files.
    tmp: Option<PathBuf>,
    /// The bytes of the temporary files that lie outside a store.
    scratch_bytes: Arc<AtomicU64>,
}

impl Budget {
    /// With no number of threads, all cores work. The disk has no limit.
    pub fn new(memory: u64, threads: Option<usize>) -> Result<Budget> {
        if memory < MIN_MEMORY {
            let given = units::bytes(memory);
            return Err(Error::input(format!(
                "a memory cap of {given} is too low: the least is 32M"
            )));
        }
        let threads = threads.unwrap_or_else(machine::cores);
        if !(1..=MAX_THREADS).contains(&threads) {
            return Err(Error::input(format!("threads must be from 1 to {MAX_THREADS}")));
        }
        Ok(Budget {
            memory,
            threads,
            most_workers: OnceLock::new(),
            max_disk: None,
            tmp: None,
            scratch_bytes: Arc::default(),
        })
    }

    pub fn with_disk(self, max_disk: Option<u64>, tmp: Option<PathBuf>) -> Budget {
        let roomy_workers = (self.memory / WORKER_MEMORY_UNDER_DISK_LIMIT).max(2) as usize;
        let threads =
            if max_disk.is_some() { self.threads.min(roomy_workers) } else { self.threads };
        Budget { threads, max_disk, tmp, ..self }
    }

    /// The cap on the whole process.
    pub fn memory(&self) -> u64 {
        self.memory
    }

    /// The threads that may work; [`Budget::workers`] may be fewer.
    pub fn threads(&self) -> usize {
        self.threads
    }

    pub fn max_disk(&self) -> Option<u64> {
        self.max_disk
    }

    pub fn tmp(&self) -> Option<&Path> {
        self.tmp.as_deref()
    }

    pub fn scratch_bytes(&self) -> Arc<AtomicU64> {
        Arc::clone(&self.scratch_bytes)
    }

    /// The memory that jobs may plan with; the rest covers the process and the allocator's slack.
    fn usable(&self) -> u64 {
        self.memory - self.memory / 16 - PROCESS_OVERHEAD
    }

    /// The threads that the memory cap can feed.
    pub fn workers(&self) -> usize {
        let fed = usize::try_from(self.usable() / MIN_WORKER).unwrap_or(usize::MAX);
        self.threads.min(fed).min(self.most_workers.get().copied().unwrap_or(usize::MAX))
    }

    /// The workers that can run at the same time on this machine.
    pub fn busy_cores(&self) -> usize {
        self.workers().min(machine::cores())
    }

    /// Keeps to as many workers as can have `bytes` each, or to two. Only the first call counts.
    pub fn keep_to_workers_of(&self, bytes: u64) {
        let fed = usize::try_from(self.usable() / bytes.max(1)).unwrap_or(usize::MAX);
        self.most_workers.get_or_init(|| fed.max(2));
    }

    /// The cap under which all threads would have `bytes` each.
    pub fn memory_for_workers_of(&self, bytes: u64) -> u64 {
        (bytes.saturating_mul(self.threads as u64) / 15)
            .saturating_mul(16)
            .saturating_add(2 * PROCESS_OVERHEAD)
    }

    pub fn affords_huge_pages(&self) -> bool {
        self.usable() / self.workers() as u64 >= 3 * HUGE_PAGE_SLACK
    }

    /// The bytes that each worker may fill.
    pub fn for_worker(&self, purpose: WorkerUse) -> usize {
        let slack = if self.affords_huge_pages() { HUGE_PAGE_SLACK } else { 0 };
        let all = self.usable() / self.workers() as u64 - WORKER_OVERHEAD - slack;
        let share = match purpose {
            WorkerUse::Everything => all,
            WorkerUse::Shard => all - all / 16,
            WorkerUse::KernelRows => all / 16,
            WorkerUse::Scan | WorkerUse::SelectionMerge => all / 2,
            WorkerUse::BookEntries => all / 3,
            WorkerUse::OpenChunks | WorkerUse::Seen | WorkerUse::MatingNets => all / 4,
            WorkerUse::SentMovers | WorkerUse::Selection | WorkerUse::IndexEntries => all / 8,
        };
        usize::try_from(share).unwrap_or(usize::MAX)
    }

    /// The bytes that all workers may fill together.
    pub fn shared(&self, purpose: SharedUse) -> u64 {
        let all = self.usable();
        match purpose {
            SharedUse::Everything => all,
            SharedUse::Search => all / 4 * 3,
            SharedUse::AuditRound | SharedUse::ParquetPage => all / 6,
            SharedUse::Engines => self.memory / 2,
            SharedUse::ExportRound => all / 3,
            SharedUse::EarlierPositions | SharedUse::LookupRound => all / 12,
            SharedUse::LineCounts => all / 2,
            SharedUse::SecondSearch | SharedUse::Solutions | SharedUse::Pictures => all / 4,
        }
    }

    /// A folder that disappears when dropped. The system's own comes last, as it is often RAM.
    pub fn scratch_folder(&self, near: &Path) -> Result<TempDir> {
        let mut builder = tempfile::Builder::new();
        builder.prefix("uniqpos-scratch-");
        let made = match &self.tmp {
            Some(tmp) => std::fs::create_dir_all(tmp).and_then(|()| builder.tempdir_in(tmp)),
            None => builder.tempdir_in(near).or_else(|_| builder.tempdir()),
        };
        made.map_err(|cause| Error::io("make a folder in", self.tmp().unwrap_or(near), cause))
    }
}
