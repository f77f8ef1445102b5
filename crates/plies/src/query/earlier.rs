//! The positions of all plies before one, on disk and in the order of their hashes.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use base::error::Result;
use base::fs::scratch::{DiskList, Scratch};
use base::fs::sorted_runs::SortedRuns;
use base::runtime::{Context, SharedUse, WorkerUse, lock};
use chess::{Position, Record};
use store::{FinishedPly, StoreFolder};

/// The records that a lookup reads, if memory allows that many buckets.
const RECORDS_PER_BUCKET: u64 = 8;

type Entry = [[u8; 8]; 3];

/// The records whose hashes are in one range.
#[derive(Clone, Copy, Default)]
struct Bucket {
    start: u64,
    /// Three bits for each of them. It spares most lookups the disk.
    filter: u128,
}

fn filter_bits(hash: u64) -> u128 {
    1 << (hash % 128) | 1 << (hash / 128 % 128) | 1 << (hash / (128 * 128) % 128)
}

pub struct EarlierPositions {
    records: DiskList<Entry>,
    /// The last has only its start.
    buckets: Vec<Bucket>,
    _scratch: Scratch,
}

impl EarlierPositions {
    pub fn gather(context: &Context, store: &StoreFolder, ply: u32) -> Result<EarlierPositions> {
        let has_one_root = store.root().position().is_some();
        let has_same_turn = |earlier: &u32| !has_one_root || earlier % 2 == ply % 2;
        let plies = (0..ply).filter(has_same_turn).map(|it| store.stored_ply(it));
        let plies: Vec<FinishedPly> = plies.collect::<Result<_>>()?;
        let total: u64 = plies.iter().map(FinishedPly::unique).sum();
        let most = context.budget.shared(SharedUse::EarlierPositions) / size_of::<Bucket>() as u64;
        let buckets = vec![Bucket::default(); 2 + most.min(total / RECORDS_PER_BUCKET) as usize];

        let scratch = Scratch::new(Path::new("."), &context.budget)?;
        let runs = sorted_runs(context, &plies, &scratch)?;
        let mut all =
            EarlierPositions { records: scratch.list("all")?, buckets, _scratch: scratch };
        let memory = context.budget.for_worker(WorkerUse::SelectionMerge);
        let keyed = |entry: Entry| (Record::from_bytes(bytemuck::cast(entry)).hash(), entry);
        for next in runs.merge(memory, keyed)? {
            context.check()?;
            let (hash, entry) = next?;
            let bucket = all.bucket_of(hash);
            all.buckets[bucket].filter |= filter_bits(hash);
            all.buckets[bucket + 1].start += 1;
            all.records.push(entry)?;
        }
        for bucket in 1..all.buckets.len() {
            all.buckets[bucket].start += all.buckets[bucket - 1].start;
        }
        Ok(all)
    }

    fn bucket_of(&self, hash: u64) -> usize {
        ((u128::from(hash) * (self.buckets.len() - 1) as u128) >> 64) as usize
    }

    pub fn has(&self, position: &Position) -> Result<bool> {
        let record = Record::from(position);
        let hash = record.hash();
        let bucket = self.bucket_of(hash);
        let Bucket { start, filter } = self.buckets[bucket];
        if filter_bits(hash) & !filter != 0 {
            return Ok(false);
        }
        let len = self.buckets[bucket + 1].start - start;
        Ok(self.records.slice(start, len as usize)?.contains(&bytemuck::cast(*record.as_bytes())))
    }
}

fn sorted_runs(
    context: &Context,
    plies: &[FinishedPly],
    scratch: &Scratch,
) -> Result<SortedRuns<Entry>> {
    let capacity = context.budget.for_worker(WorkerUse::Selection) / size_of::<(u64, Entry)>();
    let runs = Mutex::new(SortedRuns::new(scratch.list("runs")?));
    let write = |run: &mut Vec<(u64, Entry)>| {
        run.sort_unstable_by_key(|&(hash, _)| hash);
        lock(&runs).add(run.drain(..).map(|(_, entry)| entry))
    };
    for ply in plies {
        let mut rests = ply.fold(context, "gather", Vec::new, |run, batch| {
            for record in batch.iter().map(|one| Record::from(&one.position)) {
                run.push((record.hash(), bytemuck::cast(*record.as_bytes())));
            }
            if run.len() >= capacity { write(run) } else { Ok(()) }
        })?;
        rests.iter_mut().try_for_each(write)?;
    }
    Ok(runs.into_inner().unwrap_or_else(PoisonError::into_inner))
}
