//! What the caller grants a piece of work, and how it hears from it.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::error::Result;
use crate::fs::output::Replace;
use crate::job::Place;
use crate::message::Message;
use crate::runtime::{Budget, Context, Progress, machine};

/// How often progress is reported.
const TICK: Duration = Duration::from_millis(200);

/// What a job may use. The default is all cores, as much disk as there is, and 512 MiB of memory for each
/// thread, but at least 1 GiB. It takes no more than half of the free memory, or three quarters of a
/// container's limit.
#[derive(Clone, Debug, Default)]
pub struct Options {
    memory: Option<u64>,
    threads: Option<usize>,
    max_disk: Option<u64>,
    assumes_max_disk: bool,
    tmp: Option<PathBuf>,
    #[doc(hidden)]
    pub replace: Replace,
    #[doc(hidden)]
    pub stop: Arc<AtomicBool>,
    on_progress: Option<Callback<Progress>>,
    on_note: Option<Callback<Message>>,
}

type Handler<T> = Arc<dyn Fn(&T) + Send + Sync>;

struct Callback<T>(AssertUnwindSafe<Handler<T>>);

impl<T> Clone for Callback<T> {
    fn clone(&self) -> Self {
        Callback(AssertUnwindSafe(Arc::clone(&self.0)))
    }
}

impl<T> fmt::Debug for Callback<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Callback")
    }
}

/// What some [`Options`] come to on this machine.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Resources {
    /// The memory cap.
    pub memory: u64,
    /// The threads that may work.
    pub threads: usize,
    /// The vector instructions in use: `avx512`, `avx2`, `neon` or `portable`.
    pub cpu_path: &'static str,
    /// Whether the cap has room for an allocator to round large tables up to huge pages.
    pub affords_huge_pages: bool,
}

impl Options {
    /// The memory that the job plans with; at least 32 MiB.
    #[must_use]
    pub fn memory(self, bytes: u64) -> Options {
        Options { memory: Some(bytes), ..self }
    }

    /// The number of worker threads.
    #[must_use]
    pub fn threads(self, threads: usize) -> Options {
        Options { threads: Some(threads), ..self }
    }

    /// The folder for spill and other temporary files.
    #[must_use]
    pub fn tmp(self, folder: impl Into<PathBuf>) -> Options {
        Options { tmp: Some(folder.into()), ..self }
    }

    /// A limit on the store and its spill together.
    #[must_use]
    pub fn max_disk(self, bytes: u64) -> Options {
        Options { max_disk: Some(bytes), ..self }
    }

    /// Lets an output replace a file of another kind, or an input that holds more than it will.
    #[must_use]
    pub fn force(self, force: bool) -> Options {
        Options { replace: if force { Replace::Anything } else { Replace::SameKind }, ..self }
    }

    /// Once `flag` is true, the job soon ends with [`ErrorKind::Stopped`](crate::error::ErrorKind).
    #[must_use]
    pub fn stop_when(self, flag: Arc<AtomicBool>) -> Options {
        Options { stop: flag, ..self }
    }

    /// Calls `report` about five times a second during long work, from another thread.
    #[must_use]
    pub fn on_progress(self, report: impl Fn(&Progress) + Send + Sync + 'static) -> Options {
        Options { on_progress: Some(Callback(AssertUnwindSafe(Arc::new(report)))), ..self }
    }

    /// Calls `report` with each warning or note, from any thread. Without it they are lost.
    #[must_use]
    pub fn on_note(self, report: impl Fn(&Message) + Send + Sync + 'static) -> Options {
        Options { on_note: Some(Callback(AssertUnwindSafe(Arc::new(report)))), ..self }
    }

    /// What these options come to, or an error if they cannot be used.
    ///
    /// # Errors
    ///
    /// `Input`, if the memory cap or the number of threads is out of range.
    pub fn resources(&self) -> Result<Resources> {
        let context = self.context()?;
        Ok(Resources {
            memory: context.budget.memory(),
            threads: context.budget.threads(),
            cpu_path: context.cpu.name(),
            affords_huge_pages: context.budget.affords_huge_pages(),
        })
    }

    #[doc(hidden)]
    pub fn budget(&self) -> Result<Budget> {
        let threads = self.threads.unwrap_or_else(machine::cores);
        let memory = self.memory.unwrap_or_else(|| machine::default_memory(threads));
        let budget = Budget::new(memory, Some(threads))?;
        Ok(budget.with_disk(self.max_disk, self.tmp.clone()))
    }

    /// Makes forecasts plan for another machine, if [`Options::max_disk`] is set: its disk is that
    /// large, and it has a core for each thread.
    pub fn assume_max_disk(self) -> Options {
        Options { assumes_max_disk: true, ..self }
    }

    /// Where a job's files are, if its store is in `dir`.
    #[doc(hidden)]
    pub fn place<'a>(&'a self, dir: &'a Path) -> Place<'a> {
        Place {
            dir,
            tmp: self.tmp.as_deref(),
            assumes_max_disk: self.assumes_max_disk && self.max_disk.is_some(),
        }
    }

    #[doc(hidden)]
    pub fn context(&self) -> Result<Context> {
        let mut context = Context::new(self.budget()?)?;
        context.stop = Arc::clone(&self.stop);
        context.on_note = self.on_note.as_ref().map(|callback| Arc::clone(&callback.0));
        Ok(context)
    }

    /// Runs `work`, and reports its progress to the caller.
    #[doc(hidden)]
    pub fn run<T>(&self, work: impl FnOnce(&Context) -> Result<T>) -> Result<T> {
        let context = self.context()?;
        let Some(report) = &self.on_progress else { return work(&context) };
        watch(&context, TICK, &**report.0, || work(&context))
    }
}

/// Runs `work`, while another thread hands its progress to `report` at intervals.
pub fn watch<T>(
    context: &Context,
    interval: Duration,
    report: &(dyn Fn(&Progress) + Sync),
    work: impl FnOnce() -> T,
) -> T {
    let mut work = Some(work);
    let mut result = None;
    watch_over(context, interval, report, &mut || result = work.take().map(|work| work()));
    result.expect("the work has run")
}

/// It is not generic, so that the program has one copy of the code that starts a thread.
fn watch_over(
    context: &Context,
    interval: Duration,
    report: &(dyn Fn(&Progress) + Sync),
    work: &mut dyn FnMut(),
) {
    let (finished, wait) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        // The work matters more than its display, so it goes on if no thread can be had.
        let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
            while wait.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                if let Some(progress) = context.progress.snapshot() {
                    report(&progress);
                }
            }
        });
        let _finished = finished;
        work()
    })
}
