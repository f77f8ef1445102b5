//! How far the current job is. Workers write here; whoever wants to show it, polls.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::lock;

/// Shares are kept in fixed point, so that adding to them takes no lock.
const WHOLE: f64 = (1u64 << 52) as f64;

#[derive(Default)]
pub struct ProgressMeter {
    job: Mutex<Option<Activity>>,
    share: AtomicU64,
}

struct Activity {
    title: String,
    phase: &'static str,
    pass: u32,
    size: f64,
    noun: &'static str,
    /// When, and from what share, this process took the job up.
    began: Option<(Instant, f64)>,
}

/// How far the current job is.
#[derive(Clone, Debug)]
pub struct Progress {
    /// The job, such as `ply 9` or `perft(11)`.
    pub title: String,
    /// What it is doing now.
    pub phase: String,
    /// The share of the job that is done, from 0 to 1.
    pub share: f64,
    /// How many of `noun` it does each second.
    pub rate: Option<f64>,
    /// What the rate counts, such as `positions`.
    pub noun: String,
    /// The time to the end of the job.
    pub seconds_left: Option<f64>,
    /// The passes over its source that this run has begun; 0 for work that makes none.
    pub pass: u32,
}

impl ProgressMeter {
    /// Starts a job of about `size` things.
    pub fn begin(&self, title: impl Into<String>, size: f64, noun: &'static str) {
        self.share.store(0, Relaxed);
        *lock(&self.job) =
            Some(Activity { title: title.into(), phase: "", size, noun, began: None, pass: 0 });
    }

    /// Enters a phase, with `share` of the whole job done.
    pub fn phase(&self, phase: &'static str, share: f64) {
        self.share.store((share * WHOLE) as u64, Relaxed);
        if let Some(job) = &mut *lock(&self.job) {
            job.phase = phase;
            job.began.get_or_insert((Instant::now(), share));
        }
    }

    pub fn count_pass(&self) {
        if let Some(job) = &mut *lock(&self.job) {
            job.pass += 1;
        }
    }

    pub fn advance(&self, share: f64) {
        self.share.fetch_add((share * WHOLE) as u64, Relaxed);
    }

    pub fn snapshot(&self) -> Option<Progress> {
        let job = lock(&self.job);
        let job = job.as_ref()?;
        let (since, from) = job.began?;
        let share = (self.share.load(Relaxed) as f64 / WHOLE).min(1.0);
        let pace =
            Some((share - from) / since.elapsed().as_secs_f64()).filter(|&pace| pace > 1e-12);
        Some(Progress {
            title: job.title.clone(),
            phase: job.phase.to_owned(),
            share,
            pass: job.pass,
            rate: pace.map(|pace| pace * job.size),
            noun: job.noun.to_owned(),
            seconds_left: pace.map(|pace| (1.0 - share) / pace),
        })
    }
}
