//! What every long job works with: its memory cap, its threads, its progress and its stop flag.

mod progress;
pub mod units;

use crate::message::{Message, Remedy};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::time::Duration;

pub use progress::{Progress, ProgressMeter};

use crate::error::{Error, ErrorKind, Result};
use crate::simd::Cpu;

pub const MIB: u64 = 1 << 20;
pub const MIN_MEMORY: u64 = 32 * MIB;
pub const MAX_THREADS: usize = 4096;

/// Code, stacks and manifests. Some kernels map most of the program, whether it runs or not.
const PROCESS_OVERHEAD: u64 = 11 * MIB;
/// A worker's compressors and block buffers.
const WORKER_OVERHEAD: u64 = 4 * MIB;
/// What rounding a worker's tables up to huge pages can add.
const HUGE_PAGE_SLACK: u64 = 24 * MIB;
const MIN_WORKER: u64 = 8 * MIB;

pub type NoteHandler = Arc<dyn Fn(&Message) + Send + Sync>;

pub struct Context {
    pub memory: u64,
    /// The threads asked for; [`Context::workers`] may be fewer.
    pub threads: usize,
    pub cpu: Cpu,
    pub stop: Arc<AtomicBool>,
    pub progress: ProgressMeter,
    /// Receives notes and warnings, on any thread.
    pub on_note: Option<NoteHandler>,
    /// Set while one worker's failure winds the others down.
    failed: AtomicBool,
    /// Set while the time limit of [`Context::within`] has run out.
    expired: AtomicBool,
    pool: OnceLock<Result<rayon::ThreadPool>>,
}

impl Context {
    /// With no number of threads, all cores work.
    pub fn new(memory: u64, threads: Option<usize>) -> Result<Context> {
        if memory < MIN_MEMORY {
            let given = units::bytes(memory);
            return Err(Error::input(format!(
                "a memory cap of {given} is too low: the least is 32M"
            )));
        }
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = threads.unwrap_or_else(cores);
        if !(1..=MAX_THREADS).contains(&threads) {
            return Err(Error::input(format!("threads must be from 1 to {MAX_THREADS}")));
        }
        Ok(Context {
            memory,
            threads,
            cpu: Cpu::choose()?,
            stop: Arc::default(),
            progress: ProgressMeter::default(),
            on_note: None,
            failed: AtomicBool::new(false),
            expired: AtomicBool::new(false),
            pool: OnceLock::new(),
        })
    }

    /// The memory that jobs may plan with; the rest covers the process and the allocator's slack.
    pub fn usable_memory(&self) -> u64 {
        self.memory - self.memory / 16 - PROCESS_OVERHEAD
    }

    /// The threads that the memory cap can feed.
    pub fn workers(&self) -> usize {
        self.threads.min(usize::try_from(self.usable_memory() / MIN_WORKER).unwrap_or(usize::MAX))
    }

    /// The bytes that one worker may fill with its own tables.
    pub fn worker_memory(&self) -> usize {
        let slack = if self.affords_huge_pages() { HUGE_PAGE_SLACK } else { 0 };
        let share = self.usable_memory() / self.workers() as u64 - WORKER_OVERHEAD - slack;
        usize::try_from(share).unwrap_or(usize::MAX)
    }

    pub fn affords_huge_pages(&self) -> bool {
        self.usable_memory() / self.workers() as u64 >= 4 * HUGE_PAGE_SLACK
    }

    /// Fails if the job should end now. Long loops call this several times a second.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.stop.load(Relaxed) || self.failed.load(Relaxed) || self.expired.load(Relaxed) {
            return Err(Error::stopped());
        }
        Ok(())
    }

    /// Runs `work` under a time limit; `None` means that the time ran out.
    pub fn within<T>(
        &self,
        limit: Option<Duration>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<Option<T>> {
        let (finished, wait) = mpsc::channel::<()>();
        let result = std::thread::scope(|scope| {
            if let Some(limit) = limit {
                scope.spawn(move || {
                    self.expired.store(
                        wait.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout),
                        Relaxed,
                    )
                });
            }
            let _finished = finished;
            work()
        });
        let expired = self.expired.swap(false, Relaxed) && !self.stop.load(Relaxed);
        match result {
            Err(error) if expired && error.kind() == ErrorKind::Stopped => Ok(None),
            result => result.map(Some),
        }
    }

    pub fn note(&self, message: impl Into<Message>) {
        if let Some(handle) = &self.on_note {
            handle(&message.into());
        }
    }

    pub fn warn(&self, message: impl Into<Message>) {
        self.note(message.into().after("warning"));
    }

    /// Runs `work` once on each of `count` threads, at most [`Context::workers`].
    /// The first failure stops the others, and is the one returned.
    pub fn on_threads<T: Send>(
        &self,
        count: usize,
        work: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        if count <= 1 {
            return Ok(vec![work(0)?]);
        }
        let pool = self.pool.get_or_init(|| {
            rayon::ThreadPoolBuilder::new().num_threads(self.workers()).build().map_err(no_threads)
        });
        let first_error = OnceLock::new();
        let results = pool.as_ref().map_err(Error::clone)?.broadcast(|thread| {
            if thread.index() >= count {
                return None;
            }
            match work(thread.index()) {
                Ok(result) => Some(result),
                Err(error) => {
                    first_error.get_or_init(|| error);
                    self.failed.store(true, Relaxed);
                    None
                }
            }
        });
        self.failed.store(false, Relaxed);
        match first_error.into_inner() {
            Some(error) => Err(error),
            None => Ok(results.into_iter().flatten().collect()),
        }
    }

    /// Hands out `items` in order to the workers, each of which folds its share into a state.
    pub fn fold<I: Sync, S: Send>(
        &self,
        items: &[I],
        start: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, &I) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let next = AtomicUsize::new(0);
        self.on_threads(self.workers().min(items.len()), |_| {
            let mut state = start();
            while let Some(item) = items.get(next.fetch_add(1, Relaxed)) {
                self.check()?;
                work(&mut state, item)?;
            }
            Ok(state)
        })
    }

    /// What `work` makes of each item, in the order of the items.
    pub fn map<I: Sync, T: Send>(
        &self,
        items: &[I],
        work: impl Fn(&I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let numbered: Vec<(usize, &I)> = items.iter().enumerate().collect();
        let by_worker = self.fold(&numbered, Vec::new, |results, &(number, item)| {
            results.push((number, work(item)?));
            Ok(())
        })?;
        let mut results: Vec<(usize, T)> = by_worker.into_iter().flatten().collect();
        results.sort_by_key(|&(number, _)| number);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    pub fn each<I: Sync>(&self, items: &[I], work: impl Fn(&I) -> Result<()> + Sync) -> Result<()> {
        self.fold(items, || (), |(), item| work(item)).map(drop)
    }
}

pub fn no_threads(cause: rayon::ThreadPoolBuildError) -> Error {
    let error = Error::new(ErrorKind::Io, format!("cannot start threads: {cause}"));
    error.with(Remedy::FewerThreads).caused_by(cause)
}

/// Locks a mutex. A panic elsewhere ends the program anyway, so poison carries no news.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Adds counts that must never wrap.
#[inline(always)]
pub fn add(sum: &mut u128, more: u128) -> Result<()> {
    *sum = sum.checked_add(more).ok_or_else(Error::overflow)?;
    Ok(())
}

#[inline(always)]
pub fn product(weight: u128, count: u64) -> Result<u128> {
    match u64::try_from(weight) {
        Ok(narrow) => Ok(u128::from(narrow) * u128::from(count)),
        Err(_) => weight.checked_mul(count.into()).ok_or_else(Error::overflow),
    }
}

/// Adds `weight` x `count`.
#[inline(always)]
pub fn add_product(sum: &mut u128, weight: u128, count: u64) -> Result<()> {
    add(sum, product(weight, count)?)
}
