//! Problems as a job. Answers are kept on disk, so a collection resumes and can be shared out.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::answers::Answers;
use super::direct::MateProof;
use super::problems::{Problem, ProblemFile, Problems};
use crate::chess::{Castling, Position};
use crate::error::{Error, Result};
use crate::formats::input::Rereadable;
use crate::job::{self, Job, JobState, Phase, PhaseState, Place, PlannedJob, UnitId};
use crate::options::Options;
use crate::runtime::{Context, lock};
use crate::store::manifest::Seconds;

/// A file of direct mates, to be solved and checked against what it claims.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Collection {
    /// EPD with `bm #N` or `dm N`, or PGN. `-` is the standard input.
    pub file: PathBuf,
    /// How castling rights are read.
    pub castling: Castling,
    /// Search every problem within this many moves, whatever it claims.
    pub moves: Option<u8>,
    /// Give up on a problem after this long.
    pub time: Option<Duration>,
}

/// How a problem compares with what its file claims.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grade {
    /// It is solved as claimed.
    Solved,
    /// There is no mate within the moves searched, and none was claimed.
    NoMate,
    /// The shortest mate is not of the length claimed.
    WrongLength,
    /// This move, which the file gives, is no key.
    WrongKey(String),
    /// The time ran out.
    Unknown,
}

/// One problem of a collection, solved.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GradedProblem {
    /// Its line in the file.
    pub line: u64,
    /// Its position.
    pub position: Position,
    /// The length that the file gives: 0 or negative if the side to move is the one mated.
    pub claimed: Option<i32>,
    /// What is proved.
    pub proof: MateProof,
    /// How that compares with the claim.
    pub grade: Grade,
    /// Whether the answer was there from an earlier run.
    pub cached: bool,
    /// The time that this run spent on it.
    pub elapsed: Duration,
}

/// Receives each problem in order, or the error that costs its line.
pub type Report<'a> = &'a mut (dyn FnMut(Result<GradedProblem>) -> Result<()> + Send);

impl Collection {
    /// The problems of a file, each with no limit of time.
    pub fn new(file: impl Into<PathBuf>) -> Collection {
        Collection { file: file.into(), castling: Castling::Standard, moves: None, time: None }
    }

    /// Solves the problems, and hands `report` each in order, or the error that costs its line.
    /// Answers are kept under `dir`, so a second run resumes.
    pub fn solve(
        &self,
        dir: impl AsRef<Path>,
        options: &Options,
        mut report: impl FnMut(Result<GradedProblem>) -> Result<()> + Send,
    ) -> Result<()> {
        options.run(|context| {
            let source = self.source(context.memory, options)?;
            let job = SolveJob {
                source: &source,
                time: self.time,
                report: Some(&Mutex::new(&mut report)),
            };
            job::run(context, &job, dir.as_ref())
        })
    }

    pub(crate) fn source(&self, memory: u64, options: &Options) -> Result<ProblemSource> {
        self.moves.map_or(Ok(()), super::check_length)?;
        let file = Rereadable::new(&self.file, &options.disk)?;
        Ok(ProblemSource::File(ProblemFile {
            file,
            castling: self.castling,
            moves: self.moves,
            memory,
        }))
    }
}

pub enum ProblemSource {
    File(ProblemFile),
    /// One part for each first move of a mate.
    FirstMoves(Position, u8),
}

impl ProblemSource {
    fn open(&self) -> Result<Problems> {
        match *self {
            ProblemSource::File(ref file) => file.open(),
            ProblemSource::FirstMoves(position, moves) => {
                let part =
                    move |mv| Problem { first_move: Some(mv), ..Problem::new(position, moves) };
                Ok(Box::new(position.raw_moves().into_iter().map(part).map(Ok).map(Ok)))
            }
        }
    }
}

/// Each problem is a unit.
#[derive(Clone, Copy)]
pub struct SolveJob<'a, 'r> {
    pub source: &'a ProblemSource,
    pub time: Option<Duration>,
    pub report: Option<&'a Mutex<Report<'r>>>,
}

impl SolveJob<'_, '_> {
    fn units(&self, dir: &Path) -> Result<PhaseState> {
        let answers = Answers { dir, time: self.time };
        let mut state = PhaseState { phase: Phase::Solve, units: 0, missing: Vec::new() };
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
        let answers = Answers { dir, time: self.time };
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
        let solution = match kept {
            Some(solution) => solution,
            None => self.answers.solve(self.context, &problem)?,
        };
        if !cached {
            self.context.progress.advance(1.0 / f64::from(self.units.units));
        }
        let is_complete = solution.searched == problem.moves || solution.mated_in.is_some();
        let proof = solution.proof(&problem.position, is_complete);
        let sign = if problem.defender_moves { -1 } else { 1 };
        Ok(GradedProblem {
            line: problem.line,
            position: problem.position,
            claimed: problem.claimed.map(|length| sign * i32::from(length)),
            grade: grade(&problem, &proof),
            proof,
            cached,
            elapsed: start.elapsed(),
        })
    }
}

fn grade(problem: &Problem, proof: &MateProof) -> Grade {
    let shortest = proof.shortest().or(proof.mated_in);
    let is_refuted = |claimed: u8| match shortest {
        Some(shortest) => shortest != claimed,
        None => proof.no_mate_within >= claimed,
    };
    if problem.claimed.is_some_and(is_refuted) {
        return Grade::WrongLength;
    }
    if !proof.is_complete {
        return Grade::Unknown;
    }
    if shortest.is_none() {
        return Grade::NoMate;
    }
    // The defender has no keys, and any legal move of his loses.
    let is_right = |text: &&String| {
        let mv = problem.position.parse_move(text);
        mv.is_ok_and(|mv| problem.defender_moves || proof.keys.iter().any(|key| key.mv == mv))
    };
    match problem.claimed_keys.iter().find(|text| !is_right(text)) {
        Some(text) => Grade::WrongKey(crate::message::excerpt(text)),
        None => Grade::Solved,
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

    fn finish(&self, _: Seconds) -> Result<()> {
        self.advance_to(UnitId(self.units.units))
    }

    fn has_parallel_units(&self) -> bool {
        false
    }
}
