//! What every long job works with: its budget, its threads, its progress and its stop flag.

mod budget;
mod cgroup;
pub mod machine;
mod progress;
pub mod units;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::time::Duration;

pub use budget::{Budget, MAX_THREADS, MIB, MIN_MEMORY, SharedUse, WorkerUse};
pub use progress::{Progress, ProgressMeter};

use crate::error::{Error, ErrorKind, Result};
use crate::message::{Message, Remedy};
use crate::simd::Cpu;

pub type NoteHandler = Arc<dyn Fn(&Message) + Send + Sync>;

pub struct Context {
    pub budget: Budget,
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
    pub fn new(budget: Budget) -> Result<Context> {
        Ok(Context {
            budget,
            cpu: Cpu::choose()?,
            stop: Arc::default(),
            progress: ProgressMeter::default(),
            on_note: None,
            failed: AtomicBool::new(false),
            expired: AtomicBool::new(false),
            pool: OnceLock::new(),
        })
    }

    pub fn for_tests(memory: u64, threads: usize) -> Context {
        Context::new(Budget::new(memory, Some(threads)).unwrap()).unwrap()
    }

    pub fn workers(&self) -> usize {
        self.budget.workers()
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
        let results: Vec<Mutex<Option<T>>> = (0..count.max(1)).map(|_| Mutex::new(None)).collect();
        self.broadcast(count, &|index| {
            let result = work(index)?;
            *lock(&results[index]) = Some(result);
            Ok(())
        })?;
        Ok(results.iter().filter_map(|result| lock(result).take()).collect())
    }

    fn broadcast(&self, count: usize, work: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<()> {
        if count <= 1 {
            return work(0);
        }
        let pool = self.pool.get_or_init(|| {
            rayon::ThreadPoolBuilder::new().num_threads(self.workers()).build().map_err(no_threads)
        });
        let first_error = OnceLock::new();
        pool.as_ref().map_err(Error::clone)?.broadcast(|thread| {
            if thread.index() < count
                && let Err(error) = work(thread.index())
            {
                first_error.get_or_init(|| error);
                self.failed.store(true, Relaxed);
            }
        });
        self.failed.store(false, Relaxed);
        first_error.into_inner().map_or(Ok(()), Err)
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
        let slots: Vec<(&I, Mutex<Option<T>>)> =
            items.iter().map(|item| (item, Mutex::new(None))).collect();
        self.each(&slots, |(item, slot)| {
            let result = work(item)?;
            *lock(slot) = Some(result);
            Ok(())
        })?;
        Ok(slots.iter().filter_map(|(_, slot)| lock(slot).take()).collect())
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
