//! Runs the library's work without the GIL, while the calling thread serves Python.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use pyo3::prelude::*;
use uniqpos::{Message, Options, Progress};

use crate::{InputError, OrRaise};

/// How often Python gets to see a Ctrl-C.
const POLL: Duration = Duration::from_millis(50);
/// The solver recurses as deep as a problem is long.
const STACK_BYTES: usize = 16 << 20;
const WAITING_EVENTS: usize = 64;

enum Event {
    Progress(Progress),
    Note(Message),
}

/// What a call may use, and whom it tells of its progress and its notes.
#[pyclass(frozen)]
pub struct Limits {
    pub options: Options,
    on_progress: Option<Py<PyAny>>,
    on_note: Py<PyAny>,
}

fn bytes(size: &str) -> PyResult<u64> {
    let bytes = parse_size::Config::new().with_binary().parse_size(size).ok();
    let refuse = || InputError::new_err(format!("{size:?} is no size such as 512M or 1.5G"));
    bytes.filter(|&bytes| bytes < 1 << 62).ok_or_else(refuse)
}

#[pymethods]
impl Limits {
    #[new]
    fn new(
        mem: Option<&str>,
        threads: Option<usize>,
        tmp: Option<PathBuf>,
        max_disk: Option<&str>,
        on_progress: Option<Py<PyAny>>,
        on_note: Py<PyAny>,
    ) -> PyResult<Limits> {
        let mut options = Options::default();
        if let Some(size) = mem {
            options = options.memory(bytes(size)?);
        }
        if let Some(threads) = threads {
            options = options.threads(threads);
        }
        if let Some(folder) = tmp {
            options = options.tmp(folder);
        }
        if let Some(size) = max_disk {
            options = options.max_disk(bytes(size)?);
        }
        options.resources().or_raise()?;
        Ok(Limits { options, on_progress, on_note })
    }
}

impl Limits {
    pub fn warn(&self, py: Python, warning: &Message) -> PyResult<()> {
        self.on_note.call1(py, (format!("warning: {warning}"),)).map(drop)
    }

    fn serve(&self, py: Python, event: Option<Event>) -> PyResult<()> {
        match (event, &self.on_progress) {
            (Some(Event::Note(note)), _) => drop(self.on_note.call1(py, (note.to_string(),))?),
            (Some(Event::Progress(it)), Some(report)) => {
                report.call1(py, (it.title, it.phase, it.share, it.seconds_left))?;
            }
            _ => {}
        }
        py.check_signals()
    }

    /// A Ctrl-C, or an exception in a callback, stops the work and is raised once that has ended.
    pub fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&Options) -> uniqpos::Result<T> + Send,
    ) -> PyResult<T> {
        let stop = Arc::<AtomicBool>::default();
        let (notes, events) = mpsc::sync_channel(WAITING_EVENTS);
        let mut options = self.options.clone().stop_when(Arc::clone(&stop));
        if self.on_progress.is_some() {
            let reports = notes.clone();
            options =
                options.on_progress(move |it| drop(reports.send(Event::Progress(it.clone()))));
        }
        options = options.on_note(move |note| drop(notes.send(Event::Note(note.clone()))));
        py.detach(move || {
            thread::scope(|scope| {
                let builder = thread::Builder::new().stack_size(STACK_BYTES);
                // The events end when the worker drops its options.
                let worker = builder.spawn_scoped(scope, move || work(&options))?;
                let mut served = Ok(());
                loop {
                    let event = match events.recv_timeout(POLL) {
                        Err(RecvTimeoutError::Disconnected) => break,
                        event => event.ok(),
                    };
                    served = served.and_then(|()| Python::attach(|py| self.serve(py, event)));
                    stop.store(served.is_err(), Relaxed);
                }
                let outcome =
                    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                served.and(outcome.or_raise())
            })
        })
    }
}
