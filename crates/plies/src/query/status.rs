//! What a store is in the middle of. It is read from the files, so it needs no running process.

use std::path::Path;
use std::time::Duration;

use base::error::Result;
use base::fs::disk::{Disk, names};
use base::fs::lock::{Access, Lock};
use base::fs::sealed::{self, Decimal, Sealed};
use base::job::ledger::Receipt;
use base::job::{Job, JobState, Phase, PhaseState, Place};
use base::options::watch;
use base::runtime::{Context, Progress};
use serde::ser::Serializer;
use serde::{Deserialize, Serialize};
use serde_json::json;
use store::manifest::Root;
use store::{StoreFolder, Writer, scan};

use super::census::CensusJob;
use crate::enumerate::ply_files::ShardFormations;
use crate::enumerate::ply_step::Output;
use crate::enumerate::{Goal, PlanHints};
use crate::perft::count_job::CountJob;
use crate::perft::files::CountFiles;
use crate::perft::working::Working;

const HEARTBEAT: &str = "progress.json";
const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(500);

/// What a local run last said of itself. It is advice only, and is ignored if damaged.
#[derive(Serialize, Deserialize)]
struct Heartbeat {
    title: String,
    phase: String,
    share: f64,
    rate: Option<f64>,
    noun: String,
    seconds_left: Option<f64>,
    #[serde(default)]
    pass: u32,
}

impl Sealed for Heartbeat {
    const KIND: &'static str = "progress report";
}

/// Runs `work` as a store's one writer, and keeps the store's progress file fresh meanwhile.
pub fn write_to_store<T>(
    context: &Context,
    dir: &Path,
    root: Option<&Root>,
    work: impl FnOnce(&Writer) -> Result<T>,
) -> Result<T> {
    let writer = Writer::open(dir, root, &context.budget, Access::Exclusive)?;
    let report = |progress: &Progress| beat(dir, Some(progress.clone()));
    let result = watch(context, HEARTBEAT_INTERVAL, &report, || work(&writer));
    beat(dir, None);
    result
}

/// Records a run's progress, or with `None` that it is over. Failing to is harmless.
fn beat(dir: &Path, progress: Option<Progress>) {
    let disk = Disk::scratch();
    let path = dir.join(HEARTBEAT);
    if sealed::read::<Heartbeat>(&path).is_err() {
        return; // Somebody's own file of this name is left alone.
    }
    let _ = match progress {
        Some(Progress { title, phase, share, rate, noun, seconds_left, pass }) => {
            let heartbeat = Heartbeat { title, phase, share, rate, noun, seconds_left, pass };
            sealed::replace(&disk, &path, &heartbeat)
        }
        None => disk.remove(&path),
    };
}

fn last_beat(dir: &Path) -> Option<Progress> {
    let Heartbeat { title, phase, share, rate, noun, seconds_left, pass } =
        sealed::read(&dir.join(HEARTBEAT)).ok()??;
    Some(Progress { title, phase, share, rate, noun, seconds_left, pass })
}

/// What a store holds, and what is under way in it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status {
    /// The process that is writing, if one is.
    pub holder: Option<String>,
    /// The number of finished plies, ply 0 included.
    pub finished_plies: u32,
    /// The jobs that are planned and not finished.
    pub unfinished: Vec<UnfinishedJob>,
    /// The depth and nodes of each finished count.
    pub counts: Vec<(u32, u128)>,
    /// What a local run last reported, while it is running.
    pub last_progress: Option<Progress>,
}

/// A job that is planned and not finished.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UnfinishedJob {
    /// Such as `ply 9` or `perft(11)`.
    pub title: String,
    /// Its phases, in order.
    pub phases: Vec<PhaseState>,
}

impl Status {
    /// `running`, `stopped` or `idle`.
    pub fn state(&self) -> &'static str {
        match (&self.holder, self.unfinished.is_empty()) {
            (Some(_), _) => "running",
            (None, false) => "stopped",
            (None, true) => "idle",
        }
    }
}

impl UnfinishedJob {
    fn current_phase(&self) -> &str {
        let busy = self.phases.iter().find(|state| !state.missing.is_empty());
        busy.map_or("commit", |state| state.phase.name())
    }

    fn share_done(&self) -> f64 {
        let share = |state: &PhaseState| f64::from(state.done()) / f64::from(state.units.max(1));
        self.phases.iter().map(share).sum::<f64>() / self.phases.len().max(1) as f64
    }
}

/// With the keys of `uniqpos status --json`.
impl Serialize for Status {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let phase = |it: &PhaseState| {
            let name = it.phase.name();
            json!({"phase": name, "units": it.units, "done": it.done(), "missing": it.missing})
        };
        let unfinished = self.unfinished.iter().map(
            |job| json!({"job": job.title, "phases": Vec::from_iter(job.phases.iter().map(phase))}),
        );
        let count =
            |&(depth, nodes): &(u32, u128)| json!({"depth": depth, "nodes": Decimal(nodes)});
        let progress = self.last_progress.as_ref();
        let job = self.unfinished.first();
        let object = json!({
            "state": self.state(),
            "holder": self.holder,
            "job": progress.map(|it| &it.title).or(job.map(|it| &it.title)),
            "phase": progress.map(|it| it.phase.as_str()).or(job.map(UnfinishedJob::current_phase)),
            "share": progress.map(|it| it.share).or(job.map(UnfinishedJob::share_done)),
            "seconds_left": progress.and_then(|it| it.seconds_left),
            "last_ply": self.finished_plies.checked_sub(1),
            "unfinished": Vec::from_iter(unfinished),
            "counts": Vec::from_iter(self.counts.iter().map(count)),
        });
        object.serialize(serializer)
    }
}

pub fn status(store: &StoreFolder, tmp: Option<&Path>) -> Result<Status> {
    let finished_plies = store.count_plies()?;
    let mut next_ply = Goal::counting(finished_plies).in_store(store)?.step(finished_plies);
    if names(&store.ply_folder(finished_plies)).any(|name| name.ends_with(ShardFormations::ENDING))
    {
        next_ply.output = Output::Formations;
    }
    let mut jobs: Vec<Box<dyn Job<Writer>>> = vec![Box::new(next_ply)];
    let mut counts = Vec::new();
    let mut unfinished = Vec::new();
    for files in CountFiles::all(store) {
        if let Some(result) = files.result()?.filter(|_| files.spec.part.is_none()) {
            counts.push((result.spec.total_depth(), result.tally.nodes()));
        }
        let job = CountJob::new(files.spec);
        if files.plan()?.is_none() && Working::of(files.spec, &store.spill_folder(tmp)).exists() {
            let phases = vec![PhaseState::new(Phase::Prepare, 1, |_| false)];
            unfinished.push(UnfinishedJob { title: job.title(), phases });
        }
        jobs.push(Box::new(job));
    }

    for name in names(&store.spill_folder(tmp)) {
        if let Some(title) = Working::title_of(&name) {
            unfinished.push(UnfinishedJob {
                title,
                phases: vec![PhaseState::new(Phase::Count, 1, |_| false)],
            });
        }
    }
    for ply in 0..finished_plies {
        jobs.push(Box::new(CensusJob { ply, hints: PlanHints::default() }));
    }
    for job in jobs {
        let place = Place { dir: &store.dir, tmp, assumes_max_disk: false };
        if let JobState::Planned(mut phases) = job.state(place)? {
            for phase in &mut phases {
                if let Some(missing) = phase.missing_in_pass.take() {
                    phase.missing = missing;
                }
            }
            unfinished.push(UnfinishedJob { title: job.title(), phases });
        }
    }
    let mut holder = Lock::holder(&store.dir);
    for scan in scan::statuses(&store.dir) {
        holder = holder.or(scan.holder);
        if !scan.state.missing.is_empty() {
            unfinished.push(UnfinishedJob { title: scan.title, phases: vec![scan.state] });
        }
    }
    // What a killed run last said may be far behind its files.
    let last_progress = last_beat(&store.dir).filter(|_| holder.is_some());
    Ok(Status { holder, finished_plies, unfinished, counts, last_progress })
}
