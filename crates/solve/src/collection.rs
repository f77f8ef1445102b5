//! Problems as a job. Answers are kept on disk, so a collection resumes and can be shared out.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use base::error::{Error, Result};
use base::fs::output::OutputFile;
use base::job::{self, Effort, Job, JobState, Phase, PhaseState, Place, PlannedJob, UnitId};
use base::options::Options;
use base::runtime::{Context, lock};
use chess::Castling;
use formats::input::Rereadable;

use super::answers::Answers;
use super::grade::{GradedProblem, grade, grow_tree, list_solutions, review};
use super::problem_file::{ProblemFile, Problems};
use super::problems::{Problem, Reading, Terms};
use super::{Stipulation, tree};

/// A file of problems, to be solved and checked against what it claims.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Collection {
    /// EPD, PGN, a table or Popeye's language. `-` is the standard input.
    pub file: PathBuf,
    /// How castling rights are read.
    pub castling: Castling,
    /// Solve every problem for this, whatever the file says.
    pub stipulation: Option<Stipulation>,
    /// In forced play, stop at the first key that is proved.
    pub any: bool,
    /// Also judge each problem as a composer would, with its tries.
    pub review: bool,
    /// Also find the moves that fail to exactly one defence.
    pub tries: bool,
    /// The solutions that each composer intends. Without it, that is one in Popeye's language or
    /// under review, and elsewhere any number will do.
    pub solutions: Option<u128>,
    /// Give each solution as a tree, which in forced play goes this many plies deep.
    pub tree_plies: Option<u32>,
    /// List only this many solutions of helped play. Without it, all that fit in memory.
    pub lines: Option<u64>,
    /// A file to write each solution to, as PGN with variations.
    pub pgn: Option<PathBuf>,
    /// Give up on a problem after this long.
    pub time: Option<Duration>,
}

/// Receives each problem in order, or the error that costs its line.
pub type Report<'a> = &'a mut (dyn FnMut(Result<GradedProblem>) -> Result<()> + Send);

impl Collection {
    /// The problems of a file, each with no limit of time.
    pub fn new(file: impl Into<PathBuf>) -> Collection {
        Collection {
            file: file.into(),
            castling: Castling::Standard,
            stipulation: None,
            any: false,
            review: false,
            tries: false,
            solutions: None,
            tree_plies: None,
            lines: None,
            pgn: None,
            time: None,
        }
    }

    /// Solves the problems, and hands `report` each in order, or the error that costs its line.
    /// Answers are kept under `dir`, so a second run resumes.
    ///
    /// # Errors
    ///
    /// `Input`, if the file cannot be read or holds no problem. `Damaged`, for a kept answer. Any
    /// error of `report`.
    pub fn solve(
        &self,
        dir: impl AsRef<Path>,
        options: &Options,
        mut report: impl FnMut(Result<GradedProblem>) -> Result<()> + Send,
    ) -> Result<()> {
        let create = |file| OutputFile::create(file, &tree::KIND, options.replace);
        let mut pgn = self.pgn.as_deref().map(create).transpose()?;
        let mut has_games = false;
        let mut report = |graded: Result<GradedProblem>| {
            if let (Some(file), Ok(GradedProblem { tree: Some(tree), title, stipulation, .. })) =
                (&mut pgn, &graded)
            {
                file.write((tree.pgn(format!("{title} {stipulation}").trim()) + "\n").as_bytes())?;
                has_games = true;
            }
            report(graded)
        };
        options.run(|context| {
            let source = self.source(options)?;
            let job = SolveJob { source: &source, report: Some(&Mutex::new(&mut report)) };
            job::run(context, &job, dir.as_ref())
        })?;
        // Without a solution there is nothing to take the place of an older file.
        pgn.filter(|_| has_games).map_or(Ok(()), OutputFile::commit)
    }

    #[doc(hidden)]
    pub fn source(&self, options: &Options) -> Result<ProblemSource> {
        let Collection { castling, any, review, tries, solutions, lines, time, .. } = *self;
        let tries = tries || review;
        let tree_plies = self.tree_plies.or(self.pgn.is_some().then_some(tree::USUAL_PLIES));
        let stipulation = self.stipulation.map(Stipulation::checked).transpose()?;
        let reading = Reading {
            castling,
            stipulation,
            terms: Terms {
                any,
                review,
                tries,
                solutions,
                tree_plies,
                lines,
                time,
                ..Terms::default()
            },
        };
        let file = Rereadable::new(&self.file, &options.budget()?)?;
        let memory = options.budget()?.memory();
        Ok(ProblemSource::File(Box::new(ProblemFile { file, reading, memory })))
    }
}

pub enum ProblemSource {
    File(Box<ProblemFile>),
    /// One part for each first move of a problem.
    FirstMoves(Box<Problem>),
}

impl ProblemSource {
    fn open(&self) -> Result<Problems> {
        match self {
            ProblemSource::File(file) => file.open(),
            ProblemSource::FirstMoves(whole) => {
                let first_moves = whole.first_moves().into_iter();
                let whole = Problem::clone(whole);
                Ok(Box::new(
                    first_moves
                        .map(move |mv| Ok(Ok(Problem { first_move: Some(mv), ..whole.clone() }))),
                ))
            }
        }
    }
}

/// Each problem is a unit.
#[derive(Clone, Copy)]
pub struct SolveJob<'a, 'r> {
    pub source: &'a ProblemSource,
    pub report: Option<&'a Mutex<Report<'r>>>,
}

impl SolveJob<'_, '_> {
    fn units(&self, dir: &Path) -> Result<PhaseState> {
        let answers = Answers { dir };
        let mut state = PhaseState::new(Phase::Solve, 0, |_| true);
        for problem in self.source.open()? {
            if let Ok(problem) = problem?
                && answers.recall(&problem)?.is_none()
            {
                state.missing.push(UnitId(state.units));
            }
            let too_many = || Error::input("a collection holds fewer than 2^32 problems");
            state.units = state.units.checked_add(1).ok_or_else(too_many)?;
        }
        if let ProblemSource::File(problems) = self.source
            && state.units == 0
        {
            return Err(Error::input(format!(
                "{} holds no positions",
                problems.file.name.display()
            )));
        }
        Ok(state)
    }
}

impl Job<Path> for SolveJob<'_, '_> {
    fn title(&self) -> String {
        "collection".into()
    }

    fn phases(&self) -> &'static [Phase] {
        &[Phase::Solve]
    }

    fn state(&self, place: Place) -> Result<JobState> {
        let units = self.units(place.dir)?;
        Ok(if units.missing.is_empty() {
            JobState::Finished
        } else {
            JobState::Planned(vec![units])
        })
    }

    fn plan<'a>(&'a self, context: &'a Context, dir: &'a Path) -> Result<Box<dyn PlannedJob + 'a>> {
        let units = self.units(dir)?;
        context.progress.begin(self.title(), units.units.into(), "problems");
        let cursor = Mutex::new(ProblemCursor { problems: self.source.open()?, next: 0 });
        let answers = Answers { dir };
        Ok(Box::new(PlannedSolve { job: *self, context, answers, units, cursor }))
    }
}

/// Units run in order, so the file is read once however long it is.
struct ProblemCursor {
    problems: Problems,
    next: u32,
}

struct PlannedSolve<'a, 'r> {
    job: SolveJob<'a, 'r>,
    context: &'a Context,
    answers: Answers<'a>,
    /// As they were when the job was planned.
    units: PhaseState,
    cursor: Mutex<ProblemCursor>,
}

impl PlannedSolve<'_, '_> {
    /// Solves unit `last`, and on the way reports the units before it, if there is a report.
    fn advance_to(&self, last: UnitId) -> Result<()> {
        let mut cursor = lock(&self.cursor);
        while cursor.next <= last.0 {
            let Some(problem) = cursor.problems.next().transpose()? else { break };
            if cursor.next == last.0 || self.job.report.is_some() {
                let graded = match problem {
                    Ok(problem) => Ok(self.solve(problem)?),
                    Err(bad_line) => Err(bad_line),
                };
                self.job.report.map_or(Ok(()), |report| lock(report)(graded))?;
            }
            cursor.next += 1;
        }
        Ok(())
    }

    fn solve(&self, problem: Problem) -> Result<GradedProblem> {
        self.context.check()?;
        let start = Instant::now();
        for warning in &problem.warnings {
            self.context.warn(warning.clone());
        }
        let kept = self.answers.recall(&problem)?;
        let cached = kept.is_some();
        let mut proof = match kept {
            Some(proof) => proof,
            None => self.answers.solve(self.context, &problem)?,
        };
        if !cached {
            self.context.progress.advance(1.0 / f64::from(self.units.units));
        }
        let mut reviewed = None;
        let mut tree = None;
        if self.job.report.is_some() {
            list_solutions(self.context, &problem, &mut proof)?;
            reviewed = review(self.context, &problem, &proof)?;
            tree = grow_tree(self.context, &problem, &proof)?;
        }
        let stipulation = match problem.stipulation {
            Stipulation::Forced(aim, moves) if problem.is_after_key => {
                Stipulation::Forced(aim, moves + 1)
            }
            other => other,
        };
        let sign = if problem.defender_moves { -1 } else { 1 };
        Ok(GradedProblem {
            line: problem.line,
            position: problem.position,
            claimed: problem.claimed.map(|length| sign * i32::from(length)),
            grade: grade(&problem, &proof),
            stipulation,
            title: problem.title,
            proof,
            review: reviewed,
            tree,
            cached,
            elapsed: start.elapsed(),
        })
    }
}

impl PlannedJob for PlannedSolve<'_, '_> {
    fn phases(&self) -> Vec<Phase> {
        vec![Phase::Solve]
    }

    fn missing(&self, _: Phase) -> Result<Vec<UnitId>> {
        Ok(self.units.missing.clone())
    }

    fn share_done(&self) -> f64 {
        f64::from(self.units.done()) / f64::from(self.units.units.max(1))
    }

    fn run_unit(&self, _: Phase, unit: UnitId) -> Result<()> {
        self.advance_to(unit)
    }

    fn finish(&self, _: Effort) -> Result<()> {
        self.advance_to(UnitId(self.units.units))
    }

    fn has_parallel_units(&self) -> bool {
        false
    }
}
