//! How far the current job is. Workers write here; whoever wants to show it, polls.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::lock;

/// Shares are kept in fixed point, so that adding to them takes no lock.
const WHOLE: f64 = (1u64 << 52) as f64;
/// Notes beyond this many, unread, are dropped: a library user may never read them.
const MAX_NOTES: usize = 256;

#[derive(Default)]
pub struct Progress {
    job: Mutex<Option<Job>>,
    share: AtomicU64,
    notes: Mutex<Vec<String>>,
}

struct Job {
    title: String,
    phase: &'static str,
    size: f64,
    noun: &'static str,
    /// When, and from what share, this process took the job up.
    began: Option<(Instant, f64)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub title: String,
    pub phase: String,
    pub share: f64,
    /// Of `noun`, each second.
    pub rate: Option<f64>,
    pub noun: String,
    pub seconds_left: Option<f64>,
}

impl Progress {
    /// Starts a job of about `size` things.
    pub fn begin(&self, title: impl Into<String>, size: f64, noun: &'static str) {
        self.share.store(0, Relaxed);
        *lock(&self.job) = Some(Job { title: title.into(), phase: "", size, noun, began: None });
    }

    /// Enters a phase, with `share` of the whole job done.
    pub fn phase(&self, phase: &'static str, share: f64) {
        self.share.store((share * WHOLE) as u64, Relaxed);
        if let Some(job) = &mut *lock(&self.job) {
            job.phase = phase;
            job.began.get_or_insert((Instant::now(), share));
        }
    }

    pub fn advance(&self, share: f64) {
        self.share.fetch_add((share * WHOLE) as u64, Relaxed);
    }

    pub fn snapshot(&self) -> Option<Snapshot> {
        let job = lock(&self.job);
        let job = job.as_ref()?;
        let (since, from) = job.began?;
        let share = (self.share.load(Relaxed) as f64 / WHOLE).min(1.0);
        let pace =
            Some((share - from) / since.elapsed().as_secs_f64()).filter(|&pace| pace > 1e-12);
        Some(Snapshot {
            title: job.title.clone(),
            phase: job.phase.to_owned(),
            share,
            rate: pace.map(|pace| pace * job.size),
            noun: job.noun.to_owned(),
            seconds_left: pace.map(|pace| (1.0 - share) / pace),
        })
    }

    pub(super) fn note(&self, message: String) {
        let mut notes = lock(&self.notes);
        if notes.len() < MAX_NOTES {
            notes.push(message);
        }
    }

    pub fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.notes))
    }
}
