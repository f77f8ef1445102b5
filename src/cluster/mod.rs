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

pub use crate::api::{SumOfParts, sum_parts};
pub use chain::{Stage, Step};
pub use gather::{Sum, count_into, files, sum};

use base::error::{Error, Result};
use base::fs::lock::Access;
use base::job::{Job, JobState, Place};
use certificates::Check;
use chess::Castling;
use plies::enumerate::{Goal, PlanHints, Roots, check_ply};
use store::scan::ScanJob;

use self::chain::Chain;
use crate::api::{Build, Census, Count, Origin, Verify};
pub use base::job::Subject;
pub use base::job::Task;
use base::options::Options;
use plies::perft::count_job::CountJob;
use plies::perft::files::CountFiles;
use plies::query::census::CensusJob;
use solve::collection::{ProblemSource, SolveJob};
use solve::{Collection, SplitProblem};
use store::manifest::PlyManifest;
use store::{StoreFolder, Writer};

/// What a cluster can do. Once its stages have run, the work's own method returns the result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Work {
    /// Plies.
    Build(Build),
    /// A count, after the plies that it needs.
    Count(Count),
    /// A census, after the plies that it needs.
    Census(Census),
    /// A recount of a certificate's classes, after the plies that it needs.
    Check(Box<Check>),
    /// The digests of a deep verification. Its own method then checks the files, which is quick.
    Verify(Verify),
    /// A collection, one problem a unit.
    Collection(Collection),
    /// One problem, one first move a unit.
    Problem(SplitProblem),
}

/// Some work, cut into tasks.
#[derive(Clone, Debug)]
pub struct Cluster {
    work: Work,
    dir: PathBuf,
    tasks: u32,
}

impl Cluster {
    /// Work in the shared folder `dir`, with each phase cut into `tasks` tasks.
    pub fn new(work: Work, dir: impl Into<PathBuf>, tasks: u32) -> Cluster {
        Cluster { work, dir: dir.into(), tasks: tasks.max(1) }
    }

    /// All that is left to do, in order. It is empty once the work is finished.
    ///
    /// # Errors
    ///
    /// `Input`, if the store has another root. `Damaged` or `Newer`, for a file of the store.
    pub fn stages(&self, options: &Options) -> Result<Vec<Stage>> {
        let place = self.place(options)?;
        if let Some(problems) = self.problems(options)? {
            return chain::stages(&solving(&problems), place, self.tasks);
        }
        options.run(|context| {
            let origin = self.origin().open(context)?;
            let store = origin.find_store(&self.dir)?;
            let jobs = self.unfinished(store.as_ref(), origin.roots(), place)?;
            chain::stages(&jobs, place, self.tasks)
        })
    }

    /// Runs one task of one step. The stages before it must have ended.
    ///
    /// # Errors
    ///
    /// `Input`, if an earlier phase is not done. Otherwise as the local run of the same work.
    pub fn run_task(&self, step: Step, task: Task, options: &Options) -> Result<()> {
        let place = self.place(options)?;
        options.run(|context| {
            if let Some(problems) = self.problems(options)? {
                let jobs = || Ok(solving(&problems));
                return chain::run_task(context, place.dir, jobs, step, task);
            }
            let origin = self.origin().open(context)?;
            let writer =
                Writer::open(place.dir, origin.root.as_ref(), &context.budget, Access::Shared)?;
            let jobs = || self.unfinished(Some(&writer.store), origin.roots(), place);
            chain::run_task(context, &writer, jobs, step, task)
        })
    }

    fn place<'a>(&'a self, options: &'a Options) -> Result<Place<'a>> {
        if options.budget()?.max_disk().is_some() {
            return Err(Error::input(
                "cluster jobs spill a whole ply at once, and take no disk limit",
            ));
        }
        Ok(options.place(&self.dir))
    }

    /// `None` for work in a store.
    fn problems(&self, options: &Options) -> Result<Option<ProblemSource>> {
        match &self.work {
            Work::Collection(collection) => collection.source(options).map(Some),
            Work::Problem(problem) => problem.source().map(Some),
            _ => Ok(None),
        }
    }

    fn origin(&self) -> Origin {
        match &self.work {
            Work::Build(Build { origin, .. })
            | Work::Count(Count { origin, .. })
            | Work::Census(Census { origin, .. })
            | Work::Verify(Verify { origin, .. }) => origin.clone(),
            Work::Check(check) => Origin::Position(check.certificate.root(), Castling::Standard),
            Work::Collection(_) | Work::Problem(_) => Origin::AsStored,
        }
    }

    /// The jobs in a store that are still to do, each after those that it needs.
    fn unfinished<'a>(
        &'a self,
        store: Option<&StoreFolder>,
        roots: Option<&'a dyn Roots>,
        place: Place,
    ) -> Result<Chain<'a, Writer>> {
        let hints = PlanHints { tasks: self.tasks, ..PlanHints::default() };
        let goal = |ply| Goal { roots, hints, ..Goal::of_ply(ply) };
        let mut chain: Chain<Writer> = Vec::new();
        match &self.work {
            Work::Build(build) => {
                let mut goal = build.goal(roots)?;
                goal.hints.tasks = self.tasks;
                chain = building(goal, store)?;
            }
            Work::Count(count) => {
                let asked = count.spec()?;
                let files = store.map(|store| CountFiles::answering(store, asked)).transpose()?;
                let spec = files.as_ref().map_or(asked, |files| files.spec);
                if files.map(|files| files.result()).transpose()?.flatten().is_none() {
                    chain = building(goal(spec.from_ply), store)?;
                    chain.push(Box::new(CountJob { hints, ..CountJob::new(spec) }));
                }
            }
            Work::Census(census) => {
                check_ply(census.ply)?;
                for ply in 0..=census.ply {
                    push_unless_finished(&mut chain, goal(ply).step(ply), place)?;
                    push_unless_finished(&mut chain, CensusJob { ply, hints }, place)?;
                }
            }
            Work::Check(check) => {
                let ply = check.source_ply();
                chain = building(goal(ply), store)?;
                push_unless_finished(
                    &mut chain,
                    ScanJob { scan: Box::new(check.scan()?), ply },
                    place,
                )?;
            }
            Work::Verify(verify) => {
                let store = StoreFolder::open(place.dir)?;
                let scope = verify.scope();
                for ply in store.plies() {
                    let PlyManifest { ply, stored, .. } = ply?.manifest;
                    if stored && scope.plies().contains(&ply) {
                        let scan = Box::new(scope.scan_of(&store, ply));
                        push_unless_finished(&mut chain, ScanJob { scan, ply }, place)?;
                    }
                }
            }
            Work::Collection(_) | Work::Problem(_) => {}
        }
        Ok(chain)
    }
}

fn solving(source: &ProblemSource) -> Chain<'_, Path> {
    vec![Box::new(SolveJob { source, report: None })]
}

fn building<'a>(goal: Goal<'a>, store: Option<&StoreFolder>) -> Result<Chain<'a, Writer>> {
    Ok(goal.steps(store)?.into_iter().map(|job| Box::new(job) as Box<dyn Job<Writer>>).collect())
}

fn push_unless_finished<'a>(
    chain: &mut Chain<'a, Writer>,
    job: impl Job<Writer> + 'a,
    place: Place,
) -> Result<()> {
    if !matches!(job.state(place)?, JobState::Finished) {
        chain.push(Box::new(job));
    }
    Ok(())
}
