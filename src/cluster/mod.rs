//! The phases of a local run, as tasks that any scheduler can run on a shared store.
//!
//! A task only adds files, each under a private name first and then by an atomic link or rename.
//! So it may be killed anywhere, or run twice at once.
//!
//! ```
//! use uniqpos::cluster::{Cluster, Work};
//! use uniqpos::{Build, Options, Store};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let dir = folder.path();
//! let options = Options::default().memory(64 << 20);
//! let cluster = Cluster::new(Work::Build(Build::to_ply(4)), dir, 3);
//! for stage in cluster.stages(&options)? {
//!     for &task in &stage.tasks {
//!         cluster.run_task(stage.step, task, &options)?; // on any machine
//!     }
//! }
//! assert_eq!(Store::open(dir)?.ply(4)?.unique(), 72_078);
//! # Ok::<(), uniqpos::Error>(())
//! ```

mod chain;
mod gather;

use std::path::{Path, PathBuf};

pub use chain::{Stage, Step};
pub use gather::{Sum, count_into, files, sum};

use self::chain::Chain;
use crate::api::{Build, Count};
use crate::enumerate::{Goal, Roots};
use crate::error::{Error, Result};
use crate::job::Place;
pub use crate::job::Task;
use crate::options::Options;
use crate::perft::count_job::CountJob;
use crate::perft::ledger::Ledger;
use crate::perft::plan::CountSpec;
use crate::solve::collection::{ProblemSource, SolveJob};
use crate::solve::{Collection, SplitMate};
use crate::store::lock::Access;
use crate::store::{StoreFolder, Writer};

/// What a cluster can do. Once its stages have run, the work's own method returns the result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Work {
    /// Plies.
    Build(Build),
    /// A count, after the plies that it needs.
    Count(Count),
    /// A collection, one problem a unit.
    Collection(Collection),
    /// One mate, one first move a unit.
    Mate(SplitMate),
}

/// Some work, cut into tasks.
#[derive(Clone, Debug)]
pub struct Cluster {
    work: Work,
    dir: PathBuf,
    tasks: u32,
}

/// What to do with the chain of jobs, whichever kind it is.
#[derive(Clone, Copy)]
enum Request {
    Stages,
    Run(Step, Task),
}

impl Cluster {
    /// Work in the shared folder `dir`, with each phase cut into `tasks` tasks.
    pub fn new(work: Work, dir: impl Into<PathBuf>, tasks: u32) -> Cluster {
        Cluster { work, dir: dir.into(), tasks: tasks.max(1) }
    }

    /// All that is left to do, in order. It is empty once the work is finished.
    pub fn stages(&self, options: &Options) -> Result<Vec<Stage>> {
        self.serve(Request::Stages, options)
    }

    /// Runs one task of one step. The stages before it must have ended.
    pub fn run_task(&self, step: Step, task: Task, options: &Options) -> Result<()> {
        self.serve(Request::Run(step, task), options).map(drop)
    }

    fn serve(&self, request: Request, options: &Options) -> Result<Vec<Stage>> {
        if options.disk.max_disk.is_some() {
            return Err(Error::input(
                "cluster jobs spill a whole ply at once, and take no disk limit",
            ));
        }
        match &self.work {
            Work::Build(build) => self.serve_plies(request, build, None, options),
            Work::Count(count) => {
                let origin = count.origin.clone();
                let build = Build { origin, ..Build::to_ply(count.from_ply) };
                self.serve_plies(request, &build, Some(count.spec()?), options)
            }
            Work::Collection(collection) => {
                let source = collection.source(options.context()?.memory, options)?;
                self.serve_problems(request, &source, collection.time, options)
            }
            Work::Mate(mate) => self.serve_problems(request, &mate.source()?, mate.time, options),
        }
    }

    fn place<'a>(&'a self, options: &'a Options) -> Place<'a> {
        Place { dir: &self.dir, tmp: options.disk.tmp.as_deref() }
    }

    fn serve_plies(
        &self,
        request: Request,
        build: &Build,
        count: Option<CountSpec>,
        options: &Options,
    ) -> Result<Vec<Stage>> {
        options.run(|context| {
            let origin = build.origin.open(context, &options.disk)?;
            let goal = self.goal(build, origin.roots())?;
            let Request::Run(step, task) = request else {
                let jobs = unfinished(origin.find_store(&self.dir)?.as_ref(), goal, count)?;
                return chain::stages(&jobs, self.place(options), self.tasks);
            };
            let writer =
                Writer::open(&self.dir, origin.root.as_ref(), &options.disk, Access::Shared)?;
            let jobs = || unfinished(Some(&writer.store), goal, count);
            chain::run_task(context, &writer, jobs, step, task)?;
            Ok(Vec::new())
        })
    }

    fn goal<'a>(&self, build: &Build, roots: Option<&'a dyn Roots>) -> Result<Goal<'a>> {
        let mut goal = build.goal(roots)?;
        goal.hints.tasks = self.tasks;
        Ok(goal)
    }

    fn serve_problems(
        &self,
        request: Request,
        source: &ProblemSource,
        time: Option<std::time::Duration>,
        options: &Options,
    ) -> Result<Vec<Stage>> {
        let jobs = || -> Result<Chain<Path>> {
            Ok(vec![Box::new(SolveJob { source, time, report: None })])
        };
        let Request::Run(step, task) = request else {
            return chain::stages(&jobs()?, self.place(options), self.tasks);
        };
        options.run(|context| chain::run_task(context, self.dir.as_path(), jobs, step, task))?;
        Ok(Vec::new())
    }
}

/// The plies that are missing, and then the count.
fn unfinished<'a>(
    store: Option<&StoreFolder>,
    goal: Goal<'a>,
    count: Option<CountSpec>,
) -> Result<Chain<'a, Writer>> {
    let mut chain: Chain<Writer> = Vec::new();
    if let (Some(store), Some(spec)) = (store, count)
        && Ledger::new(store, spec).result()?.is_some()
    {
        return Ok(chain);
    }
    for ply in goal.jobs(store)? {
        chain.push(Box::new(ply));
    }
    if let Some(spec) = count {
        chain.push(Box::new(CountJob { hints: goal.hints, ..CountJob::new(spec) }));
    }
    Ok(chain)
}
